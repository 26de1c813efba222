import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from influence import InfluenceError, InfluenceRegressor, InfluenceWarning, Space, load_model
from influence.model.fitting import fit_model

LEARNERS = ["stepwise", "blend"]


def error_pct(predicted, measured):
    return 100 * np.mean(np.abs(predicted / measured - 1))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    check_estimator(InfluenceRegressor(max_terms=2))


@pytest.mark.parametrize("learner", LEARNERS)
def test_far_better_than_trees_on_unseen_rows(learner, solver, fitted):
    X, y = solver
    numbers = pd.get_dummies(X)
    trees = np.exp(ExtraTreesRegressor(30, random_state=0).fit(numbers[:60], np.log(y[:60])).predict(numbers[60:]))
    assert error_pct(fitted[learner].predict(X[60:]), y[60:]) < min(5.5, error_pct(trees, y[60:]) / 1.5)


def test_clone_pipeline_and_cross_validation(switches):
    X = switches(60, 5)
    pipeline = make_pipeline(FunctionTransformer(), clone(InfluenceRegressor(max_terms=5)))
    assert cross_val_score(pipeline, X, 5 + 2 * X.o0 + X.o1, cv=3) == pytest.approx(1)


def test_the_order_of_the_rows_and_columns_asked_about_does_not_matter(solver, fitted):
    X, y = solver
    again = InfluenceRegressor().fit(X[:60][::-1], y[:60][::-1])
    assert again.formula_ == fitted["stepwise"].formula_
    assert again.predict(X[X.columns[::-1]].assign(note="x")).tolist() == again.predict(X.to_numpy()).tolist()
    assert again.predict(X.iloc[0].to_dict()) == again.predict(X[:1])


@pytest.mark.parametrize("learner", LEARNERS)
def test_max_terms_bounds_the_formula(learner, solver):
    X, y = solver
    model = InfluenceRegressor(learner, max_terms=3).fit(X[:40], y[:40])
    assert len(model.formula_.groups()) == 3
    assert error_pct(model.formula_.predict(model.space_.encode(X)), y) < 20


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("shift", [0, -3, -50])
def test_zero_and_negative_metrics(learner, shift, switches):
    X = switches(40, 5)
    truth = shift + 4.0 * X.o0 + 2 * X.o1
    y = truth + (truth != 0) * np.random.default_rng(0).normal(0, 0.1, 40)
    assert InfluenceRegressor(learner).fit(X, y).predict(X) == pytest.approx(truth.to_numpy(), abs=0.25)


@pytest.mark.parametrize("learner", LEARNERS)
def test_wild_outliers_are_set_aside_and_named(learner, solver):
    X, y = solver
    spoilt = y[:70] * ([40, 0.01, 1000] + [1] * 67)
    model = InfluenceRegressor(learner).fit(X[:70], spoilt)
    assert error_pct(model.predict(X[70:]), y[70:]) < 6
    assert set(model.training_.y[model.outliers_]) == set(spoilt[:3])
    assert "3 of 70 configurations" in next(str(notice) for notice in model.notices_ if notice.kind == "outliers")


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("rows", "varied"), [(1, True), (2, True), (3, True), (6, True), (9, False)])
def test_tiny_and_constant_samples_give_a_whole_model(learner, rows, varied, switches, tmp_path):
    X = switches(rows, 12).assign(same=7)
    y = 10 + varied * np.random.default_rng(0).random(rows)
    model = InfluenceRegressor(learner).fit(X, y)
    assert model.predict(X) == pytest.approx(y, abs=1)
    assert "base" in str(model)
    assert "few-rows" in [notice.kind for notice in model.notices_]
    model.save(tmp_path / "model.json")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("spoil", [lambda y: y**12, lambda y: y * 1e-40, lambda y: y.mask(y == y.max(), -1)])
def test_extreme_values_give_finite_predictions_in_order(learner, spoil, solver):
    X, y = solver
    predicted = InfluenceRegressor(learner).fit(X[:40], spoil(y[:40])).predict(X[40:])
    assert pd.Series(predicted).corr(y[40:].reset_index(drop=True), method="spearman") > 0.9


def test_repeats_count_once_and_noisy_rows_for_less():
    space = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})
    repeats = [[10, 10.1, 9.9], [20, 20.1, 900], [30, 30.3, 29.8], [40.0], []]
    model = fit_model(space, np.array([[1.0], [2], [3], [4], [4]]), repeats, "time")
    assert model.training_.y.tolist() == [10, 20.1, 30, 40]
    assert model.training_.weights.argmin() == 1


def test_beyond_the_measurements(grid):
    space = Space.from_dict({"options": {"n": {"min": 1, "max": 99}, "kind": ["a", "b", "c"]}})
    X = grid(n=[1, 2, 3, 4, 5], kind=["a", "b"])
    model = InfluenceRegressor(space=space).fit(X, 3 * X.n + 1)
    with pytest.warns(InfluenceWarning, match=r"n \(measured: 1 to 5\)"):
        assert model.predict({"n": 50, "kind": "a"}) == pytest.approx(151)
    with pytest.raises(InfluenceError, match=r"row 2.*'c' of 'kind' was never measured"):
        model.predict_interval(pd.DataFrame({"n": [1, 1], "kind": ["a", "c"]}))
    with pytest.raises(InfluenceError, match="unknown level 'z'"):
        model.predict({"n": 1, "kind": "z"})


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"learner": "blnd"}, [1, 2, 3], "Did you mean 'blend'"),
        ({"max_terms": 0}, [1, 2, 3], "max_terms cannot be 0"),
        ({"random_state": "x"}, [1, 2, 3], "random_state"),
        ({"learner": "blend", "terms": "a"}, [1, 2, 3], "takes no analytical terms"),
        ({}, [1, np.nan, 3], "NaN or infinite"),
        ({}, [1, 1e300, 3], "in magnitude"),
        ({}, ["1", "slow", "3"], "must hold numbers"),
    ],
)
def test_bad_arguments(settings, y, message):
    with pytest.raises(InfluenceError, match=message):
        InfluenceRegressor(**settings).fit(pd.DataFrame({"a": [1, 2, 3]}), y)


def test_an_unfitted_model_says_so():
    assert str(InfluenceRegressor()) == "InfluenceRegressor()"
    with pytest.raises(NotFittedError):
        InfluenceRegressor().save("never.json")


def test_an_empty_cell_is_pointed_out_unless_some_were_measured(grid, tmp_path):
    X = grid(tile=[1, 2, 4], omega=[1.0, 2.0, None])
    InfluenceRegressor().fit(X, 5 + X.tile).save(tmp_path / "model.json")
    with pytest.warns(InfluenceWarning, match=r"had a value for tile, but 1 of 2 rows have none.*row 2"):
        load_model(tmp_path / "model.json").predict([{"tile": 1, "omega": None}, {"tile": None, "omega": 1.0}])


def test_durations_are_seconds(grid):
    X = grid(tile=[1, 2, 4, 8])
    model = InfluenceRegressor().fit(X, pd.to_timedelta(500 * X.tile, "ms"))
    assert model.predict(X) == pytest.approx([0.5, 1, 2, 4])


def test_fitting_again_forgets_all_of_the_first_fit(switches):
    X = switches(20, 3)
    model, fresh = InfluenceRegressor().fit(X, 5 + X.o0 + X.index % 2), InfluenceRegressor().fit(X, 2 + 3 * X.o1)
    assert str(model) != str(fresh)
    assert str(model.fit(X, 2 + 3 * X.o1)) == str(fresh)


@pytest.mark.parametrize("name", ["terms_", "cv_error_pct_", "space_"])
def test_an_unfitted_model_has_no_fitted_attributes(name):
    with pytest.raises(NotFittedError):
        getattr(InfluenceRegressor(), name)
