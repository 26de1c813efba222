"""Planted formulas come back."""

import itertools

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space
from influence.model.formula import Formula
from influence.model.stepwise.ensemble import Ensemble

PLANTED = {"base": 800, "a": -300, "b": -400, "a * b": 250}


def minimal_rows(names, order):
    chosen = [on for size in range(order + 1) for on in itertools.combinations(names, size)]
    return pd.DataFrame([[name in on for name in names] for on in chosen], columns=list(names))


@pytest.mark.parametrize("names", ["ab", "abc", "abcdefghij"])
@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_the_planted_case_from_a_pair_wise_sample(names, learner, found):
    X = minimal_rows(names, 2)
    model = InfluenceRegressor(learner).fit(X, 800 - 300 * X.a - 400 * X.b + 250 * (X.a & X.b))
    assert found(model) == PLANTED


def test_a_feature_wise_sample_gives_the_differences(found):
    X = minimal_rows("abcd", 1)
    model = InfluenceRegressor().fit(X, 100 + 7 * X.a - 31 * X.b + 12 * X.c + 50 * X.d)
    assert found(model) == {"base": 100, "a": 7, "b": -31, "c": 12, "d": 50}


@pytest.mark.parametrize("seed", range(12))
def test_random_noiseless_formulas(seed, switches, found):
    rng = np.random.default_rng(seed)
    X = switches(80, 10, seed) if seed % 2 else minimal_rows([f"o{i}" for i in range(10)], 2)
    orders = [1, 1, 1, 2, 2, 2 + seed % 2]
    terms = {tuple(sorted(rng.choice(X.columns, order, replace=False))): rng.uniform(-99, 99) for order in orders}
    y = 700 + sum(weight * X[list(names)].all(axis=1) for names, weight in terms.items())
    expected = {"base": 700} | {" * ".join(names): weight for names, weight in terms.items()}
    assert found(InfluenceRegressor().fit(X, y)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (lambda X: 5 + 2 * X.n + 30 * X.on, {"base": 5, "n": 2, "on": 30}),
        (lambda X: 3 + 0.5 * X.n**2 + 64 / X.p, {"base": 3, "n^2": 0.5, "1/p": 64}),
        (lambda X: 9 + 2 * X.n * np.log2(X.n), {"base": 9, "n * log2(n)": 2}),
        (lambda X: 1 + 4 * X.n / X.p + 3 * np.log2(X.p) * X.on, {"base": 1, "n * 1/p": 4, "on * log2(p)": 3}),
        (lambda X: 20 + X.p + 15 * (X.n >= 37), {"base": 20, "p": 1, "n >= 37": 15}),
        (lambda X: -40 + X.n - 3 * X.p * X.on, {"base": -40, "n": 1, "on * p": -3}),
    ],
)
def test_numeric_shapes(truth, expected, grid, found):
    X = grid(on=[False, True], n=range(1, 61), p=[1, 2, 4, 8, 16]).sample(300, random_state=0)
    assert found(InfluenceRegressor().fit(X, truth(X))) == pytest.approx(expected)


def test_a_product_of_factors_is_multiplicative(switches, found):
    X = switches(40, 6)
    model = InfluenceRegressor().fit(X, 10 * 1.5**X.o0 * 0.5**X.o2 * 3.0**X.o5)
    assert model.formula_.multiplicative
    assert {name: np.exp(weight) for name, weight in found(model).items()} == pytest.approx(
        {"base": 10, "o0": 1.5, "o2": 0.5, "o5": 3}
    )


@pytest.mark.parametrize("one_hot", [False, True])
def test_a_many_levelled_choice_is_one_table(one_hot, grid):
    costs = {"a": 0, "b": 4, "c": 9, "d": 17, "e": 30, "f": -5}
    X = grid(kind=list(costs), simd=[False, True], n=[1, 2, 3])
    y = 50 + X.kind.map(costs) - 8 * X.simd
    model = InfluenceRegressor(max_terms=2).fit(pd.get_dummies(X, columns=["kind"]) if one_hot else X, y)
    assert model.terms_.term.tolist() == ["base", "table(kind)", "simd"]
    assert [level["coefficient"] for level in model.terms_.levels[1]] == [4, 9, 17, 30, -5]


def test_an_option_counts_only_where_it_is_active(found):
    options = {"sor": [False, True], "omega": {"min": 1, "max": 9, "when": "sor"}, "pre": [1, 2, 3]}
    space = Space.from_dict({"options": options})
    X = space.frame(space.listing(100))
    y = 10 + 2 * X.pre + 3 * X.omega.astype(float).fillna(0)
    assert found(InfluenceRegressor(space=space).fit(X, y)) == {"base": 10, "pre": 2, "omega": 3}


def test_noise_adds_no_terms_and_the_intervals_hold_the_truth(switches):
    X = switches(300, 30)
    truth = {"base": 900, "o3": 120, "o7": -80, "o3 * o20": 60, "o11 * o12": -150}
    y = 900 + 120 * X.o3 - 80 * X.o7 + 60 * (X.o3 & X.o20) - 150 * (X.o11 & X.o12)
    terms = InfluenceRegressor().fit(X, y * np.random.default_rng(0).normal(1, 0.02, 300)).terms_.set_index("term")
    assert set(terms.index) == set(truth)
    assert (abs(terms.coefficient - pd.Series(truth)[terms.index]) < 3 * terms.std_error).all()
    assert (terms.stability == 1).all()


@pytest.mark.parametrize(("rows", "options"), [(120, 1000), (320, 150), (3100, 20)])
def test_many_options_or_rows(rows, options, switches, found):
    X = switches(rows, options)
    y = (100 + 40 * X.o17 - 25 * X.o5 + 30 * (X.o17 & X.o19)) * np.random.default_rng(0).normal(1, 0.01, rows)
    assert set(found(InfluenceRegressor().fit(X, y))) == {"base", "o17", "o5", "o17 * o19"}


def test_a_member_far_above_the_others_does_not_carry_the_ensemble():
    """Guessing 1 costs at most 100% whichever member is right. Guessing 30 may cost 2,900%."""
    ensemble = Ensemble([], [Formula(1.0), Formula(30.0)], np.array([0.25, 0.75]), True, (-9.0, 9.0))
    assert ensemble.predict(np.zeros((1, 1))) == pytest.approx(1)


@pytest.mark.parametrize(("rows", "draw"), [(18, 4), (54, 2)])
@pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")
def test_a_small_sample_of_a_wide_ranging_metric_gives_no_wild_formula(rows, draw, public_data):
    table = pd.read_csv(public_data / "tables" / "bdbc.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    known = np.random.default_rng([rows, draw]).permutation(len(table))[:rows]
    predicted = InfluenceRegressor().fit(X.iloc[known], y.iloc[known]).predict(X)
    assert np.mean(np.abs(predicted / y - 1)) < 0.4


def test_a_short_formula_that_the_first_search_misses_is_found_from_the_guided_one():
    rng = np.random.default_rng(3)
    values = {"n": 2 ** np.arange(6, 12), "p": 2 ** np.arange(7), "block": [16, 32, 64, 128]}
    values |= {"tree": ["ring", "tree", "flat"], **dict.fromkeys(["simd", "pin", "debug"], (False, True))}
    X = pd.DataFrame({name: rng.choice(levels, 1500) for name, levels in values.items()}).drop_duplicates()
    messages = X.tree.map({"ring": 3, "tree": 0, "flat": 6}) * X.p + 20 * (X.tree == "tree") * np.log2(X.p)
    y = 50 + 0.01 * X.n**2 / X.p * (1 - 0.4 * X.simd) + messages + 30 * X.debug + X.n / X.block
    model = InfluenceRegressor().fit(X[:50], (y * rng.normal(1, 0.015, len(y)))[:50])
    assert np.mean(np.abs(model.predict(X) / y - 1)) < 0.03
