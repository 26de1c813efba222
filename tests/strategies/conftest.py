import math
from dataclasses import replace

import pytest

from influence import Space
from influence.core.metric import Metric
from influence.search.problem import Problem
from influence.search.strategies import make_strategy
from influence.trials import Result, Trial


@pytest.fixture(scope="session")
def solver_space():
    """A made-up solver with 1,632 configurations."""
    options = {
        "simd": [False, True],
        "smoother": ["jacobi", "gs", "sor"],
        "omega": {"values": [0.8, 1.2, 1.6], "when": "smoother == 'sor'"},
        "pre": {"min": 0, "max": 4},
        "post": {"min": 0, "max": 6},
        "tile": {"min": 8, "max": 128, "factor": 2},
    }
    return Space.from_dict({"options": options, "constraints": {"smooths": "pre + post > 0"}})


@pytest.fixture(scope="session")
def solver_time():
    def time(c):
        sweeps = c["pre"] + c["post"]
        method = {"jacobi": 1.6, "gs": 1.25, "sor": 1 + 3 * ((c["omega"] or 0) - 1.2) ** 2}[c["smoother"]]
        cache = 1 + 0.08 * (math.log2(c["tile"]) - 5) ** 2
        return (sweeps + 9 / sweeps) * (1 + 0.05 * c["pre"]) * method * cache * (0.6 if c["simd"] else 1)

    return time


@pytest.fixture(scope="session")
def pose():
    return lambda space, **more: Problem(space, **({"metrics": (Metric("time"),)} | more))


@pytest.fixture(scope="session")
def timed():
    def result(configuration, time, **more):
        return Result(configuration, (Trial(configuration, "ok", {"time": time}, **more),))

    return result


@pytest.fixture(scope="session")
def drive():
    """Run a strategy on a function that gives a time, a dict of metrics, or a status. Returns the history."""

    def run(name, problem, function, runs, until=None):
        strategy, history = make_strategy(name, problem), []
        while len(history) < runs and (proposal := strategy.propose(history)) is not None:
            told = function(proposal.configuration)
            values = {} if isinstance(told, str) else told if isinstance(told, dict) else {"time": told}
            status = told if isinstance(told, str) else "ok"
            history.append(Result(proposal.configuration, (replace(proposal, status=status, metrics=values),)))
            if until is not None and values and values["time"] <= until:
                break
        return history

    return run
