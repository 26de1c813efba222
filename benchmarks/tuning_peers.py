"""Runs other tuners on replayed tables, for `tuning.py`, in an environment of their own that needs no Influence.

Usage: python tuning_peers.py CACHE. CACHE holds a NAME.table.json for each system, which names the seeds that each peer
gets. Each finished search adds a file, so that a second call resumes.
"""

import json
import logging
import math
import random
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

CAP = 150
STARTS = 10

Row = tuple[int, ...]

_SEARCH_SPACES: dict[tuple[Row, ...], Any] = {}  # listing one takes Kernel Tuner longer than a search


class Finished(Exception):
    """The search is near the best, or at the cap."""


class Replay:
    """A table of level positions. Only the first visit to a row costs a run."""

    def __init__(self, table: dict[str, Any]) -> None:
        self.names = [f"p{index}" for index in range(len(table["levels"]))]
        self.levels: list[int] = table["levels"]
        self.ordered: list[bool] = table["ordered"]
        self.when: list[tuple[int, list[int]] | None] = table["when"]
        self.goal, self.sampled = table["goal"], table["sampled"]
        self.values: dict[Row, float | None] = dict(zip(map(tuple, table["rows"]), table["values"], strict=True))
        self.positions = {row: at for at, row in enumerate(self.values)}
        self._matrix = np.array(table["rows"])
        self.seen: dict[Row, float | None] = {}
        self.free = 0

    def is_active(self, column: int, picked: Sequence[int]) -> bool:
        return (when := self.when[column]) is None or picked[when[0]] in when[1]

    def settled(self, picked: Sequence[int]) -> Row:
        """An inactive option is at level 0."""
        return tuple(int(level) * self.is_active(column, picked) for column, level in enumerate(picked))

    def measure(self, row: Row) -> float | None:
        value = self.values.get(row)
        if not self.is_new(row):
            self.free += 1
            return value
        self.seen[row] = value
        if len(self.seen) >= CAP or (value is not None and value <= self.goal):
            raise Finished
        return value

    def is_new(self, row: Row) -> bool:
        return row in self.values and row not in self.seen

    def must_move(self, row: Row, free_picks: int) -> bool:
        """Tuners can repeat themselves for ever; and where a table is a sample, nearly every pick misses it."""
        return not self.is_new(row) and (self.sampled or self.free >= free_picks)

    def worst(self) -> float | None:
        """What a tuner is told of an invalid or failed pick, so that it learns to stay away."""
        return max((value for value in self.seen.values() if value is not None), default=None)

    def nearest_new(self, row: Row, rng: np.random.Generator) -> Row:
        steps = np.abs(self._matrix - row)
        distance = np.where(self.ordered, steps / np.array(self.levels), steps > 0).sum(axis=1)
        distance[[self.positions[seen] for seen in self.seen]] = np.inf
        return tuple(self._matrix[rng.choice(np.flatnonzero(distance == distance.min()))].tolist())


def random_search(replay: Replay, seed: int) -> None:
    rows = list(replay.values)
    for index in np.random.default_rng(seed).permutation(len(rows)):
        replay.measure(rows[index])


def optuna_search(sampler: str, free_picks: int, replay: Replay, seed: int) -> None:
    """TPE is asked for the active options only. The Gaussian process would draw the others at random, and gets all."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    settings = {"deterministic_objective": True} if sampler == "GPSampler" else {}
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed, **settings))
    rng = np.random.default_rng(seed)

    def ask() -> tuple[optuna.Trial, Row]:
        trial, picked = study.ask(), []
        for column, (name, levels) in enumerate(zip(replay.names, replay.levels, strict=True)):
            if sampler == "TPESampler" and not replay.is_active(column, picked):
                picked.append(0)
            elif replay.ordered[column]:
                picked.append(trial.suggest_int(name, 0, levels - 1))
            else:
                picked.append(trial.suggest_categorical(name, range(levels)))
        return trial, replay.settled(picked)

    while True:
        trial, row = ask()
        if replay.must_move(row, free_picks):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            study.enqueue_trial(dict(zip(replay.names, replay.nearest_new(row, rng), strict=True)))
            trial, row = ask()
        value = replay.measure(row) or replay.worst()
        if value is None:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, math.log(value))


def smac_search(free_picks: int, replay: Replay, seed: int) -> None:
    from ConfigSpace import Categorical, Configuration, ConfigurationSpace, InCondition, Integer
    from smac import HyperparameterOptimizationFacade as Facade
    from smac import Scenario
    from smac.model.random_forest import RandomForest
    from smac.runhistory import TrialInfo, TrialValue

    space, rng = ConfigurationSpace(seed=seed), np.random.default_rng(seed)
    for name, levels, ordered in zip(replay.names, replay.levels, replay.ordered, strict=True):
        space.add(Integer(name, (0, levels - 1)) if ordered else Categorical(name, range(levels)))
    for name, when in zip(replay.names, replay.when, strict=True):
        if when:
            space.add(InCondition(space[name], space[replay.names[when[0]]], when[1]))
    # The facade's own forest, without the room for a million leaves that costs most of its time.
    forest = {"n_trees": 10, "ratio_features": 1.0, "min_samples_split": 2, "min_samples_leaf": 1}
    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(space, deterministic=True, n_trials=100 * CAP, seed=seed, output_directory=Path(folder))
        smac = Facade(
            scenario,
            model=RandomForest(space, log_y=True, seed=seed, n_jobs=1, max_leaf_nodes=4096, **forest),
            initial_design=Facade.get_initial_design(scenario, n_configs=STARTS),
            acquisition_maximizer=Facade.get_acquisition_maximizer(scenario, challengers=1000),
            config_selector=Facade.get_config_selector(scenario, retries=1000),
            logging_level=False,
        )
        while True:
            trial = smac.ask()
            row = tuple(int(trial.config.get(name, 0)) for name in replay.names)
            if replay.must_move(row, free_picks):
                row = replay.nearest_new(row, rng)
                active = {name: row[at] for at, name in enumerate(replay.names) if replay.is_active(at, row)}
                trial = TrialInfo(Configuration(space, active), seed=trial.seed)
            value = replay.measure(row) or replay.worst()
            if value is not None:
                smac.tell(trial, TrialValue(value), save=False)  # SMAC takes the logarithm itself


def kernel_tuner_search(strategy: str, settings: dict[str, Any], replay: Replay, seed: int) -> None:
    import kernel_tuner
    from kernel_tuner.searchspace import Searchspace
    from kernel_tuner.strategies import bayes_opt
    from kernel_tuner.util import RuntimeFailedConfig
    from scipy.stats.qmc import LatinHypercube

    def run(rows: Sequence[Sequence[int]], _: object) -> list[dict[str, Any]]:
        values = [replay.measure(tuple(map(int, row))) for row in rows]
        # Its exploration factor divides by the best value, so the logarithms are shifted to be positive.
        return [
            dict(zip(replay.names, row, strict=True))
            | ({"__error__": RuntimeFailedConfig()} if value is None else {"time": math.log(value * 1e3)})
            for row, value in zip(rows, values, strict=True)
        ]

    class Replayed:
        def tune(self, space: object, runner: Any, options: object) -> None:
            runner.run = run
            while True:
                kernel_tuner.interface.strategy_map[strategy].tune(space, runner, options)

    def listed_once(*arguments: Any, **keywords: Any) -> Any:
        if (key := tuple(replay.values)) not in _SEARCH_SPACES:
            _SEARCH_SPACES[key] = Searchspace(*arguments, **keywords, framework="bruteforce")
        return _SEARCH_SPACES[key]

    kernel_tuner.interface.Searchspace = listed_once
    bayes_opt.LatinHypercube = partial(LatinHypercube, rng=seed)  # its own is never seeded
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002  (Kernel Tuner draws from the global generators)
    kernel_tuner.tune_kernel(
        "kernel",
        "void kernel() {}",
        1,
        [],
        {name: list(range(levels)) for name, levels in zip(replay.names, replay.levels, strict=True)},
        restrictions=lambda **picked: tuple(picked[name] for name in replay.names) in replay.values,
        lang="C",
        simulation_mode=True,
        strategy=Replayed(),
        strategy_options={"max_fevals": 10 * CAP} | settings,
        quiet=True,
        seed=seed,
    )


PEERS: dict[str, Callable[[Replay, int], None]] = {
    "random": random_search,
    "Optuna TPE": partial(optuna_search, "TPESampler", 500),
    "Optuna GP": partial(optuna_search, "GPSampler", 50),
    "SMAC": partial(smac_search, 150),
    "KT Bayes": partial(kernel_tuner_search, "bayes_opt", {"popsize": STARTS}),
    "KT genetic": partial(kernel_tuner_search, "genetic_algorithm", {}),
}


def run_path(cache: Path, system: str, tuner: str, seed: int) -> Path:
    return cache / f"{system}.{tuner}.{seed}.run.json"


def search(peer: str, table: dict[str, Any], seed: int) -> list[int]:
    """The positions in the table of the rows that it ran."""
    replay = Replay(table)
    with suppress(Finished):
        PEERS[peer](replay, seed)
    return [replay.positions[row] for row in replay.seen]


def main(cache: Path) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    tables = {path.name.partition(".")[0]: json.loads(path.read_text()) for path in sorted(cache.glob("*.table.json"))}
    wanted = [(seed, name, peer) for name in tables for peer, n in tables[name]["seeds"].items() for seed in range(n)]
    for seed, name, peer in sorted(wanted):
        if not (path := run_path(cache, name, peer, seed)).exists():
            started, rows = time.process_time(), search(peer, tables[name], seed)
            print(f"{name}, {peer}, seed {seed}: {len(rows)} in {time.process_time() - started:.1f} s", flush=True)
            path.with_suffix(".tmp").write_text(json.dumps(rows))
            path.with_suffix(".tmp").replace(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
