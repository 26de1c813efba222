"""A formula is judged over the whole space, and not only on the rows at hand."""

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space
from influence.model.stepwise.distillation import misfit
from influence.model.stepwise.unmeasured import Unmeasured
from influence.model.training import Training


def ratios(model, X, y):
    """Of the formula's own sum, without the floor that hides a negative one."""
    total = model.formula_.linear(model.space_.encode(X))
    return (np.exp(total) if model.formula_.multiplicative else total) / np.asarray(y)


def test_the_misfit_is_severe_on_both_sides():
    assert misfit(np.array([1, 21, 0.05, -3]), np.ones(4)) == pytest.approx([0, 20, np.log(20), np.log(100)])


@pytest.mark.parametrize("seed", range(6))
def test_a_sum_does_not_fall_to_zero_in_a_corner(seed, grid):
    X = grid(**{name: [False, True] for name in "abcdefgh"})
    y = (1 + 14 * X.a) * 0.7**X.b * 0.8**X.c * 0.8**X.d * 0.85**X.e * 1.2**X.f + 0.1
    rng = np.random.default_rng(seed)
    known = rng.permutation(len(X))[:16]
    model = InfluenceRegressor().fit(X.iloc[known], y.iloc[known] * rng.lognormal(0, 0.1, len(known)))
    assert ratios(model, X, y).min() > 0.2
    assert ratios(model, X, y).max() < 5


def test_a_number_seen_only_near_zero_does_not_explode():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((25, 3)) < 0.5, columns=list("abc")).assign(n=np.arange(25) % 4 + 1)
    X["threshold"] = [0.01] * 2 + [0.0] * 2 + [np.nan] * 21
    y = 20 * 2.0**X.a * 1.5**X.b * X.n * np.where(X.threshold > 0, 2, 1) * rng.lognormal(0, 0.1, 25)
    model = InfluenceRegressor().fit(X, y)
    assert ratios(model, X[:2].assign(threshold=0.08), y[:2]).max() < 5


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_a_small_fast_region_is_not_taken_for_outliers(learner, grid):
    X = grid(**{name: [False, True] for name in "abcdefghij"})
    cell = X[list("abcde")] @ 2 ** np.arange(5)
    y = 10 * 3.0**X.a * 2.0**X.b * np.random.default_rng(0).lognormal(0, 0.2, 32)[cell]
    fast = (cell == 20).to_numpy()
    y[fast] = 0.1
    rng = np.random.default_rng(1)
    known = [*rng.choice(np.flatnonzero(fast), 2, replace=False), *rng.choice(np.flatnonzero(~fast), 78, replace=False)]
    model = InfluenceRegressor(learner).fit(X.iloc[known], y.iloc[known] * rng.lognormal(0, 0.02, 80))
    assert not model.outliers_.any()
    assert np.median(model.predict(X[fast])) < 1


def test_unmeasured_rows_are_valid_and_reach_the_lowest_corner():
    options = {f"o{at}": [False, True] for at in range(16)}
    space = Space.from_dict({"options": options, "constraints": {"apart": "not (o0 and o1)"}})
    matrix = space.random(20, np.random.default_rng(0))
    unmeasured = Unmeasured(Training(space, matrix, np.ones(20), np.ones(20)), 0)
    lowest = unmeasured.lowest(lambda rows: -rows @ np.linspace(2, 1, 16))
    assert space.valid(np.vstack([unmeasured.rows, lowest])).all()
    assert lowest[0].sum() == 15
