"""Fails when a learner or the search gets clearly worse on planted problems. It counts errors and runs, never time.

Each limit leaves room for a change that only draws other random numbers. The benchmarks measure smaller changes.
"""

import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space, Study
from influence.model import hyperparameters

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")

NOISE = 0.02
BUDGET = 40


def switches(c):
    """A few of many switches matter, some only together."""
    return 100 - 20 * c["o1"] + 45 * c["o4"] - 50 * c["o2"] * c["o7"] + 60 * c["o4"] * c["o5"] - 12 * c["o8"]


def solver(c):
    """Smooth, with an optimum inside the ranges. No short formula is exact."""
    work = {"gs": 1.0, "jacobi": 0.7, "sor": 1.2, "ilu": 2.5}[c["smoother"]] * (c["pre"] + 12 / c["pre"] ** 0.8)
    cache = 1 + 0.1 * (math.log2(c["tile"]) - 5) ** 2
    return cache * work * (1 - 0.3 * c["simd"]) / c["cores"] ** 0.7 + 0.15 * c["cores"]


def kernel(c):
    """Parallel work, a cost for each thread, and a cliff where a block leaves the cache."""
    return 400 / c["threads"] * (1.5 - 0.5 * c["simd"]) + 2 * c["threads"] + 240 / c["block"] + 40 * (c["block"] > 48)


OPTIONS = {
    switches: {f"o{i}": [False, True] for i in range(10)},
    solver: {
        "simd": [False, True],
        "smoother": ["gs", "jacobi", "sor", "ilu"],
        "pre": [1, 2, 3, 5, 8, 12],
        "cores": [1, 2, 4, 8, 16, 32],
        "tile": [8, 16, 32, 64, 128],
    },
    kernel: {
        "threads": [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64],
        "block": [2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128],
        "simd": [False, True],
        "idle": ["a", "b", "c"],
    },
}


def everything(problem):
    options = OPTIONS[problem]
    X = pd.DataFrame(itertools.product(*options.values()), columns=list(options))
    return X, np.array([problem(c) for c in X.to_dict("records")])


def error_pct(learner, problem, rows):
    """The mean relative error over the whole space, after learning from noisy random rows: the median over seeds."""
    X, y = everything(problem)
    errors = []
    for seed in range(1 if learner == "tensor" else 3):  # its fits are slow, and vary little
        rng = np.random.default_rng(seed)
        known = rng.permutation(len(X))[:rows]
        model = InfluenceRegressor(learner).fit(X.iloc[known], y[known] * rng.lognormal(0, NOISE, rows))
        errors.append(100 * np.abs(model.predict(X) / y - 1).mean())
    return np.median(errors)


def runs_to_optimum(strategy, problem, seed):
    """How many noisy runs it takes to try a configuration within 5% of the best; the budget if none is."""
    study = Study(Space.from_dict({"options": OPTIONS[problem]}), strategy, BUDGET, seed)
    rng, best = np.random.default_rng(seed), everything(problem)[1].min()
    for run in range(1, BUDGET):
        configuration = study.ask()
        if problem(configuration) <= 1.05 * best:
            return run
        study.tell(configuration, problem(configuration) * rng.lognormal(0, NOISE))
    return BUDGET


def mean_runs(strategy, problem):
    return np.mean([runs_to_optimum(strategy, problem, seed) for seed in range(5)])


# The learner, the problem, the rows to learn from, and the most error in %: about twice the usual one.
ERROR_LIMITS = [
    ("stepwise", switches, 50, 1.5),
    ("stepwise", solver, 60, 7.0),
    ("stepwise", kernel, 60, 1.5),
    ("blend", solver, 40, 10.0),
    ("tensor", solver, 150, 3.0),
]
# The most runs, on average: between what the search needs (12, 27 and 14) and what random sampling does.
RUN_LIMITS = {switches: 20, solver: 34, kernel: 21}


@pytest.mark.parametrize(("learner", "problem", "rows", "limit"), ERROR_LIMITS)
def test_a_learner_predicts_the_whole_space(learner, problem, rows, limit):
    assert error_pct(learner, problem, rows) < limit


@pytest.mark.parametrize("problem", RUN_LIMITS)
def test_the_search_comes_near_the_optimum_in_few_runs(problem):
    assert mean_runs("auto", problem) < RUN_LIMITS[problem]


def test_a_learner_without_interactions_would_fail(monkeypatch):
    monkeypatch.setattr(hyperparameters, "SEARCH", replace(hyperparameters.SEARCH, max_order=1))
    for learner, problem, rows, limit in ERROR_LIMITS[:3]:
        assert error_pct(learner, problem, rows) > limit


@pytest.mark.parametrize("problem", RUN_LIMITS)
def test_a_search_that_draws_at_random_would_fail(problem):
    assert mean_runs("random", problem) > RUN_LIMITS[problem]
