"""A formula is judged over the whole space, and not only on the rows at hand."""

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space
from influence.model.formula import Block, Formula, Term
from influence.model.stepwise.distillation import misfit
from influence.model.stepwise.unmeasured import Unmeasured
from influence.model.training import Training


def ratios(model, X, y):
    """Of the formula's own sum, without the floor that hides a negative one."""
    total = model.formula_.linear(model.space_.encode(X))
    return (np.exp(total) if model.formula_.multiplicative else total) / np.asarray(y)


def test_the_misfit_is_severe_on_both_sides():
    assert misfit(np.array([1, 21, 0.05, -3]), np.ones(4)) == pytest.approx([0, 20, np.log(20), np.log(100)])


def test_rare_large_terms_do_not_spill_over_the_space(grid):
    X = grid(**{name: [False, True] for name in "abcdefgh"})
    y = 0.3 + 1.0 * X.a * X.b + 8 * X.c * X.d * X.e + 300 * X.a * X.f * ~X.g + 20 * X.f * X.h
    worst = []
    for rng in map(np.random.default_rng, range(8)):
        known = rng.permutation(len(X))[:30]
        model = InfluenceRegressor().fit(X.iloc[known], y.iloc[known] * rng.lognormal(0, 0.03, 30))
        assert ratios(model, X, y).min() > 0
        worst.append(ratios(model, X, y).max())
    assert np.median(worst) < 120  # the metric spans a factor of 1,000, and the rows leave some regions open


@pytest.mark.parametrize("other", [0.0, np.nan])
def test_a_number_seen_only_near_zero_does_not_explode(other):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((25, 3)) < 0.5, columns=list("abc")).assign(n=np.arange(25) % 4 + 1)
    X["threshold"] = [0.01] * 2 + [other] * 2 + [np.nan] * 21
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
    known = [rng.choice(np.flatnonzero(fast)), *rng.choice(np.flatnonzero(~fast), 59, replace=False)]
    model = InfluenceRegressor(learner).fit(X.iloc[known], y.iloc[known] * rng.lognormal(0, 0.02, 60))
    assert not model.outliers_.any()
    assert np.median(model.predict(X[fast])) < 6  # and 10 by the other rows


def test_unmeasured_rows_are_valid_and_reach_the_lowest_corner():
    options = {f"o{at}": [False, True] for at in range(16)}
    space = Space.from_dict({"options": options, "constraints": {"apart": "not (o0 and o1)"}})
    matrix = space.random(20, np.random.default_rng(0))
    unmeasured = Unmeasured(Training(space, matrix, np.ones(20), np.ones(20)), 0)
    lowest = unmeasured.lowest(lambda rows: -rows @ np.linspace(2, 1, 16))
    assert space.valid(np.vstack([unmeasured.rows, lowest])).all()
    assert lowest[0].sum() == 15


def test_a_true_formula_may_leave_the_measured_range():
    space = Space.from_dict({"options": {"threads": {"min": 1, "max": 100}, "block": [16, 32, 64, 128, 256, 512]}})
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"threads": rng.integers(20, 101, 45), "block": rng.choice([16, 32, 64, 128, 256, 512], 45)})
    y = (1 + 200 / X.threads + X.block / 8) * rng.lognormal(0, 1e-5, 45)
    model = InfluenceRegressor(space=space).fit(X, y)
    assert sorted(model.terms_.term) == ["1/threads", "base", "block"]


@pytest.mark.parametrize(("learner", "noise"), [("stepwise", 0), ("stepwise", 1e-4), ("blend", 0)])
def test_an_exact_fit_of_clustered_runs_is_not_believed_elsewhere(learner, noise):
    space = Space.from_dict({"options": {name: range(8) for name in "abcd"}})
    X = space.frame(space.listing(5000)).astype(int)
    y = np.exp(0.2 * X.a + 0.5 * np.sin(0.25 * X.b * X.c) + 0.3 * np.cos(0.3 * X.a * X.d))
    rng, corner = np.random.default_rng(2), (X <= 2).all(axis=1)
    known = [*rng.permutation(np.flatnonzero(corner))[:48], *rng.permutation(np.flatnonzero(~corner))[:12]]
    model = InfluenceRegressor(learner, space=space).fit(X.iloc[known], y.iloc[known] * rng.lognormal(0, noise, 60))
    assert np.mean(np.abs(model.predict_codes(space.encode(X)) / y - 1)) < 0.6


def test_a_product_is_judged_where_measured_numbers_make_it_largest():
    space = Space.from_dict({"options": {"rare": [False, True], "pad": [0, 200, 400], "n": [1, 2]}})
    matrix = np.array([[1, 200, 2], [1, 400, 1], [0, 0, 1], [0, 400, 1], [0, 200, 2]], float)
    rare, pad, n = Block(0, "rare", "==", 1), Block(1, "pad", "inverse1p"), Block(2, "n", "linear")
    formula = Formula(1.0, (Term(10.0, (rare, pad)), Term(1.0, (rare, n)), Term(1.0, (pad,))), multiplicative=True)
    assert Unmeasured(Training(space, matrix, np.ones(5), np.ones(5)), 0).peaks(formula).tolist() == [[1, 0, 2]]


def test_a_term_of_two_runs_does_not_explode_in_a_corner(public_data):
    frame = pd.read_csv(public_data / "tables" / "hipacc.csv")
    known = frame.iloc[np.random.default_rng([261, 1]).permutation(len(frame))[:261]]
    found = ratios(
        InfluenceRegressor().fit(known.iloc[:, :-1], known.iloc[:, -1]), frame.iloc[:, :-1], frame.iloc[:, -1]
    )
    assert found.min() > 0.1 and found.max() < 10
