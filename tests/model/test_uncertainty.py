import numpy as np
import pytest

from influence import InfluenceError, InfluenceRegressor, Space


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_intervals_cover_unseen_rows(learner, solver, fitted):
    X, y = solver
    # The coverage after one draw of 60 rows scatters by six points.
    draws = [(fitted[learner], np.s_[60:]), (InfluenceRegressor(learner).fit(X[-60:], y[-60:]), np.s_[:-60])]
    for level, least, most in [(0.5, 0.35, 0.75), (0.9, 0.82, 0.99)]:
        ends = [(*model.predict_interval(X[unseen], level), y[unseen]) for model, unseen in draws]
        assert least < np.mean([(low <= truth) & (truth <= high) for low, high, truth in ends]) < most
    with pytest.raises(InfluenceError, match="between 0 and 1"):
        fitted[learner].predict_interval(X, 90)


def test_intervals_are_wider_where_the_noise_is(switches):
    X = switches(250, 10)
    y = (50 + 30 * X.o0) * np.exp(np.random.default_rng(0).normal(0, np.where(X.o1, 0.1, 0.01)))
    low, high = InfluenceRegressor(max_terms=2).fit(X, y).predict_interval(X)
    width = np.log(high / low)
    assert width[X.o1].mean() > 3 * width[~X.o1].mean()


def test_cross_validation_is_not_fooled_by_selection(switches):
    X, y = switches(25, 20), np.random.default_rng(0).lognormal(0, 0.3, 25)
    best_constant = min(100 * np.mean(np.abs(guess / y - 1)) for guess in y)
    model = InfluenceRegressor().fit(X, y)
    assert model.cv_error_pct_ > 0.85 * best_constant


def test_standard_errors_and_shares_of_a_balanced_design(grid):
    X = grid(**{name: [False, True] for name in "abcdef"})
    y = -100 + 30 * X.a + 10 * X.b + np.random.default_rng(1).normal(0, 1, 64)
    model = InfluenceRegressor().fit(X, y)
    terms, noise = model.terms_, np.sqrt(np.sum((y - model.predict(X)) ** 2) / 61)
    assert terms.term.tolist() == ["base", "a", "b"]
    assert terms.std_error[1:].tolist() == pytest.approx([noise * np.sqrt(2 / 32)] * 2)
    assert (terms.high - terms.coefficient).tolist() == pytest.approx((1.9996 * terms.std_error).tolist(), rel=1e-4)
    assert terms.share.tolist() == pytest.approx([0, 0.9, 0.1], abs=0.01)


def test_aliased_terms_are_pruned_and_the_telling_run_is_named(grid):
    space = Space.from_dict({"options": {name: [False, True] for name in "abcde"}})
    X = grid(**{name: [False, True] for name in "acde"}).assign(b=lambda rows: rows.a)
    model = InfluenceRegressor(space=space).fit(X, 100 + 40 * X.a + 9 * X.c)
    assert model.terms_.term.tolist() == ["base", "a", "c"]
    (notice,) = model.notices_
    assert "`a` from `b`" in notice.message
    assert "a=true, b=false" in notice.advice or "a=false, b=true" in notice.advice


def test_terms_that_the_constraints_tie_together_need_no_run(grid):
    space = Space.from_dict({"options": {name: [False, True] for name in "abcde"}, "constraints": {"tied": "a == b"}})
    X = grid(**{name: [False, True] for name in "acde"}).assign(b=lambda rows: rows.a)
    assert InfluenceRegressor(space=space).fit(X, 100 + 40 * X.a + 9 * X.c).notices_ == []


def test_the_learning_curve_falls(fitted):
    curve = fitted["stepwise"].learning_curve()
    assert curve.rows.is_monotonic_increasing
    assert curve.error_pct.iloc[-1] == fitted["stepwise"].cv_error_pct_ < curve.error_pct.iloc[0] / 2
