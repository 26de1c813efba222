"""The CPU time of a proposal after 100 runs of 20 options, beside Optuna's; and how it grows with runs and inputs."""

import json
import math
import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import Trials, parser, table, write_report

OPTIONS, RUNS, TIMED = 20, 100, 20
PEERS = {"Optuna TPE": "TPESampler", "Optuna GP": "GPSampler"}
KINDS: dict[str, Any] = {
    "switch": [False, True],
    "size": [1, 2, 4, 8, 16, 32, 64, 128],
    "choice": ["a", "b", "c", "d"],
    "count": {"min": 0, "max": 20},
    "real": {"min": 0.0, "max": 1.0},
}
SPACES = {"mixed": list(KINDS), "switches": ["switch"], "integers": ["count"], "continuous": ["real"]}
AIMS = ("each", "across", "target")

Configuration = dict[str, Any]


def options_of(space: str, count: int = OPTIONS) -> dict[str, Any]:
    kinds = SPACES[space]
    return {f"x{at}": KINDS[kinds[at % len(kinds)]] for at in range(count)}


def seconds_of(options: dict[str, Any], configuration: Configuration) -> float:
    """A planted time: each option has a best value and less weight than the last, and neighbours interact."""
    places = np.array(
        [
            values.index(configuration[name]) / (len(values) - 1)
            if isinstance(values, list)
            else configuration[name] / values["max"]
            for name, values in options.items()
        ]
    )
    rng = np.random.default_rng(0)
    gaps, weights = places - rng.random(len(places)), 1.5 * 0.85 ** np.arange(len(places))
    return math.exp(weights @ gaps**2 + weights[1:] @ (gaps[1:] * gaps[:-1]) / 2) * 2 * configuration.get("n", 1)


def ours(space: str, seed: int) -> dict[str, Any]:
    """A study's first runs, and the seconds that it takes to ask for and be told each later one."""
    from influence import Space, Study

    options, runs, spent = options_of(space), [], []
    study = Study(Space.from_dict({"options": options}), budget=2 * RUNS, seed=seed)
    for _ in range(RUNS + TIMED):
        started = time.process_time()
        runs.append(configuration := study.ask())
        assert configuration is not None
        study.tell(configuration, value := seconds_of(options, configuration), seconds=value)
        spent.append(time.process_time() - started)
    return {"runs": runs[:RUNS], "seconds": spent[RUNS:]}


def optuna_seconds() -> None:
    """The same for a sampler that is given those runs, in the peers' Python. Its first proposal is free."""
    import optuna
    from optuna import distributions as kinds

    sampler, space, seed, runs = json.load(sys.stdin)
    options, spent = options_of(space), []
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(optuna.samplers, sampler)(seed=seed))
    wanted = {
        name: kinds.CategoricalDistribution(values)
        if isinstance(values, list)
        else (kinds.IntDistribution if type(values["max"]) is int else kinds.FloatDistribution)(*values.values())
        for name, values in options.items()
    }
    for run in runs:
        value = math.log(seconds_of(options, run))
        study.add_trial(optuna.trial.create_trial(params=run, distributions=wanted, value=value))
    for _ in range(1 + TIMED // 4):
        started, trial = time.process_time(), study.ask(wanted)
        study.tell(trial, math.log(seconds_of(options, trial.params)))
        spent.append(time.process_time() - started)
    print(json.dumps(spent[1:]))


def theirs(python: str, *job: Any) -> list[float]:
    command = [python, "-W", "ignore", "-c", "import proposals; proposals.optuna_seconds()"]
    settings = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(
        subprocess.check_output(command, input=json.dumps(job), text=True, env=settings, cwd=Path(__file__).parent)
    )


def proposer(model: str, runs: int, inputs: int) -> Callable[[], object]:
    """The first proposal of a strategy that is given so many random runs of ten options."""
    from influence import Space
    from influence.core import Metric
    from influence.drift import DriftTracker
    from influence.search import Problem, make_strategy, with_aim
    from influence.trials import Trial, group_runs

    options, rng = options_of(*(("integers", 3) if model == "listed" else ("mixed", 10))), np.random.default_rng(0)
    sizes = {"n": {"values": list(range(1, inputs + 1)), "role": "input"}} if model in AIMS else {}
    space = Space.from_dict({"options": options | sizes})

    def measured(configurations: list[Configuration]) -> list[Trial]:
        load = np.exp(0.1 * np.sin(np.arange(len(configurations)) / 5) + rng.normal(0, 0.01, len(configurations)))
        values = [float(factor * seconds_of(options, one)) for one, factor in zip(configurations, load, strict=True)]
        return [
            Trial(one, id=at + 1, status="ok", metrics={"time": value}, seconds=value, started=1000.0 * at)
            for at, (one, value) in enumerate(zip(configurations, values, strict=True))
        ]

    def drawn(count: int) -> list[Configuration]:
        return space.decode(space.random(count, rng))

    if model == "drift":  # every fourth run is of one reference
        reference = space.default
        trials = measured([one if at % 4 else reference for at, one in enumerate(drawn(runs))])
        return lambda: DriftTracker().adjust(space, trials)
    earlier = tuple(tuple(group_runs(measured(drawn(runs)))) for _ in range(inputs * (model == "transfer")))
    history = group_runs(measured(drawn(1 if earlier else runs)))
    aim = "geomean" if model == "across" else "each", {"n": inputs} if model == "target" else {}

    def propose() -> object:
        problem = with_aim(Problem(space, (Metric("time"),), earlier=earlier), *aim)
        return make_strategy("auto", problem).propose(history)

    return propose


def cost(model: str, runs: int, inputs: int) -> tuple[float, float]:
    """The least seconds of three tries, and the most megabytes that are allocated at once."""
    propose, spent = proposer(model, runs, inputs), []
    for _ in range(3):
        started = time.process_time()
        propose()
        spent.append(time.process_time() - started)
    tracemalloc.start()
    propose()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(spent), peak / 1e6


def growth(trials: Trials) -> str:
    def cell(model: str, *sizes: tuple[int, int]) -> str:
        own, *smaller = (trials.result({"model": model, "size": one}, partial(cost, model, *one)) for one in sizes)
        ratios = "".join(f" ({own[0] / one[0]:.1f} and {own[1] / one[1]:.1f} times)" for one in smaller)
        return f"{own[0]:.3f} s, {own[1]:.1f} MB{ratios}"

    rows = [
        [
            model,
            cell(model, (50, 3)),
            cell(model, (500, 3), (50, 3)),
            cell(model, (5000, 3), (500, 3)),
            None if model in ("auto", "listed", "drift") else cell(model, (50, 30), (50, 3)),
        ]
        for model in ("auto", "listed", *AIMS, "transfer", "drift")
    ]
    return table(["model", "50 runs, 3 inputs", "500 runs", "5,000 runs", "50 runs, 30 inputs"], rows)


def main() -> None:
    arguments = parser(__doc__, data=False, resume="FILE")
    arguments.add_argument("--peers", metavar="PYTHON", help="a Python that has Optuna and PyTorch")
    arguments.add_argument("--seeds", type=int, default=2)
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    trials, peers, rows = Trials(given.resume), PEERS if given.peers else {}, []
    for space in SPACES:
        spent: dict[str, list[float]] = {tuner: [] for tuner in ("Influence", *peers)}
        for seed in range(given.seeds):
            own = trials.result({"space": space, "seed": seed}, partial(ours, space, seed))
            spent["Influence"] += own["seconds"]
            for tuner, sampler in peers.items():
                run = partial(theirs, given.peers, sampler, space, seed, own["runs"])
                spent[tuner] += trials.result({"space": space, "seed": seed, "tuner": tuner}, run)
        rows.append([space, *(f"{np.mean(each):.3f} ({max(each):.3f})" for each in spent.values())])
    sections = [
        f"## After {RUNS} runs of {OPTIONS} options",
        "CPU seconds on one thread to ask for a run and be told its value: the mean, and in brackets the longest. "
        "The aim is under 0.1.",
        table(["options", *spent], rows),
        f"Influence makes the first {RUNS} runs of a planted function, with a budget of {2 * RUNS}, and the next "
        f"{TIMED} are timed. It is told each run's duration too, so it also fits its model of what a run costs. "
        f"Optuna's samplers, as they come, are given the same {RUNS} runs, and {TIMED // 4} of their proposals are "
        "timed. The mixed space has switches, sizes, choices, integers and continuous options in equal parts. "
        f"Seeds: {given.seeds}.",
        "## Growth",
        "The first proposal of a resumed study of ten mixed options, with all that it has to prepare: its CPU time, "
        "and the most memory that it allocates. In brackets, both against the size that is a tenth as large. The aim "
        "is at most ten times.",
        growth(trials),
        "`auto` has no inputs, and `each`, `across` and `target` are its aims where there are some. `listed` is `auto` "
        "on three integers, whose 9,261 configurations are all scored. For `transfer` the inputs are earlier studies, "
        "each with that many runs. `drift` is no proposal, but the estimate of the machine's part in every run.",
        "These are the costs of one step. A study takes a step for each run, so the sum of its proposals grows faster "
        "than its runs, most of all up to the 500 that the surrogate takes.",
    ]
    write_report(given.out, "proposals", "The time of a proposal", sections, "--peers PYTHON" * bool(peers))


if __name__ == "__main__":
    main()
