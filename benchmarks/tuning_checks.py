"""The rest of the tuning benchmark: noise, and the formula that a search leaves."""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Trials, error_pct, influence
from tuning_systems import VariedSystem

from influence import Study, load_model

BUDGET = 100
NOISE = 0.05
SEEDS = 5


def noisy_winner(system: VariedSystem, seed: int) -> list[float]:
    """How far the winner's true value is above the optimum, in percent, and the runs made with repeats."""
    study, rng, runs = Study(system.space, budget=BUDGET, seed=seed, repeatable=True), np.random.default_rng(seed), 0
    for configuration in iter(study.ask, None):
        study.tell(configuration, system.value(configuration) * (1 + NOISE * rng.normal()))
        runs += 1
    return [100 * (system.value(study.best) / system.best - 1), runs]


def formula_error(system: VariedSystem, seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        study, out = Path(name) / "study.toml", Path(name) / "out"
        study.write_text(f"[run]\ntable = {json.dumps(str(system.path.resolve()))}\n")
        influence("tune", study, "--budget", BUDGET, "--seed", seed, "--out", out)
        predicted = load_model(out / "model.json").predict(system.frame.iloc[:, :-1])
    return [error_pct(predicted, system.values)]


def sections(trials: Trials, hsmgp: VariedSystem) -> list[str]:
    def each_seed(system: VariedSystem, label: str, run: Callable[[VariedSystem, int], list[Any]]) -> list[list[Any]]:
        place = {"system": system.name, "check": label}
        return [trials.result(place | {"seed": seed}, partial(run, system, seed)) for seed in range(SEEDS)]

    gaps, runs = np.array(each_seed(hsmgp, "noisy", noisy_winner)).T
    errors = np.array(each_seed(hsmgp, "formula", formula_error))
    return [
        f"## Noise\n\nOn HSMGP with {NOISE:.0%} normal noise on every run and a budget of {BUDGET}, the winner's true "
        f"value is **{np.median(gaps):.1f}%** above the optimum in the median of {SEEDS} seeds (at worst "
        f"{gaps.max():.1f}%); the aim is 3%. Measuring the leaders again took {np.median(runs) - BUDGET:.0f} more runs "
        "in the median.",
        f"## The formula that a search leaves\n\nAfter `tune --budget {BUDGET}` on HSMGP, the model's mean error over "
        f"the whole table is **{errors.mean():.1f}%** ({errors.min():.1f}% to {errors.max():.1f}% by seed); the aim "
        "is 4%.",
    ]
