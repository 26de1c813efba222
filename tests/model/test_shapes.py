"""Plateaus, powers of a size, tables of many levels, and times that stay positive."""

import runpy

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, InfluenceWarning, Space, load_model
from influence.report.export import to_python

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")

POWERS = {"cg": 3.0, "direct": 3.5, "ilu": 2.6, "multigrid": 2.0}


def noisy(values, noise=0.01):
    return pd.Series(values * np.random.default_rng(0).normal(1, noise, len(values)), name="time")


@pytest.mark.parametrize(
    "truth",
    [
        lambda p, n: 5 + n * (0.01 + 0.03 * (n >= 800)) + 0.5 * np.minimum(p, 120) * (p >= 32),
        lambda p, n: 20 + n / 100 + np.maximum(p - 90, 0) / 2,
        lambda p, n: 2 + n / np.minimum(p, 48),
        lambda p, n: 20 + n / 100 + np.clip(p, 10, 60),
    ],
    ids=["two change points", "flat then rising", "speed-up", "three regimes"],
)
def test_a_change_point_is_found_between_measured_values_and_holds_beyond(truth, grid):
    X = grid(p=2 ** np.arange(1, 9), n=100 * 2 ** np.arange(6))
    model = InfluenceRegressor().fit(X, noisy(truth(X.p, X.n)))
    ask = pd.DataFrame({"p": [96, 192, 320, 512], "n": 100})
    assert model.predict(ask) == pytest.approx(truth(ask.p, ask.n), rel=0.03)
    assert len(model.formula_.terms) <= 3


def test_an_exact_plateau_comes_back_exactly_and_is_saved(grid, found, tmp_path):
    X = grid(p=2 ** np.arange(8), simd=[False, True])
    InfluenceRegressor().fit(X, 10 + 2 * np.minimum(X.p, 24) - 3 * X.simd).save(tmp_path / "model.json")
    assert found(load_model(tmp_path / "model.json")) == pytest.approx({"base": 10, "min(p, 24)": 2, "simd": -3})


def solvers(grid, sizes):
    X = grid(solver=POWERS, threads=[1, 2, 4], n=sizes)
    power = X.solver.map(POWERS)
    return X, (X.n / 100) ** power * 4 ** (power - 2) ** 0.5 / 9 ** (power - 2) / X.threads**0.8


@pytest.mark.parametrize("sizes", [[100, 200], [100, 200, 400]])
@pytest.mark.parametrize("declared", [False, True])
def test_each_solver_gets_its_own_power_of_the_size(sizes, declared, grid):
    (X, y), (far, true) = solvers(grid, sizes), solvers(grid, [800])
    options = {"solver": list(POWERS), "threads": [1, 2, 4], "n": {"values": [*sizes, 800], "role": "input"}}
    model = InfluenceRegressor(space=Space.from_dict({"options": options}) if declared else None).fit(X, noisy(y))
    assert model.predict(far) == pytest.approx(true, rel=0.08)


def test_optimize_names_the_best_solver_at_a_larger_size_and_says_how_far_that_is(grid, cli, tmp_path):
    X, y = solvers(grid, [100, 200])
    model, path = InfluenceRegressor().fit(X, noisy(y)), tmp_path / "model.json"
    model.save(path)
    assert cli("optimize", path, "--fix", "n=100", "--json").json["best"]["configuration"]["solver"] == "direct"
    best = cli("optimize", path, "--fix", "n=1600", "--json").json["best"]
    assert best["configuration"] == {"solver": "multigrid", "threads": 4, "n": 1600}
    assert best["beyond"] == {"n": {"value": 1600, "nearest_measured": 200}}
    assert best["interval"][0] < 16**2 / 4**0.8 < best["interval"][1]
    assert "n=1600 is 8 times the largest measured value" in cli("optimize", path, "--fix", "n=1600").out
    assert cli("optimize", path, "--fix", "n=-1").code != 0
    low, high = model.predict_interval(pd.DataFrame({"solver": "cg", "threads": 1, "n": [200, 250, 800]}))
    assert 1 < high[0] / low[0] < 1.2 < high[1] / low[1] < high[2] / low[2]


@pytest.mark.parametrize("multiplied", [False, True])
def test_a_choice_of_many_levels_is_one_table(multiplied, switches):
    rng = np.random.default_rng(1)
    X = switches(1500, 3).assign(o3=2 ** rng.integers(6, size=1500), o4=2 ** rng.integers(6, size=1500))
    level, entries = rng.integers(50, size=1500), rng.random(50)
    X["kind"] = [f"k{one}" for one in level]
    y = 100 + 30 * X.o0 - 20 * X.o1 + 25 * (X.o0 & X.o2) + 2 * X.o3 + 80 * entries[level]
    if multiplied:
        y = 1.3**X.o0 * 0.8**X.o1 * 1.25 ** (X.o0 & X.o2) * X.o3**0.2 * 3 ** entries[level]
    model = InfluenceRegressor().fit(X, noisy(y, 0.02))
    terms = [model.formula_.terms[group[0]].options for group in model.formula_.groups()]
    assert sorted(terms) == [("kind",), ("o0",), ("o0", "o2"), ("o1",), ("o3",)]
    assert len(model.formula_.terms) == 4 + 49
    assert np.mean(np.abs(model.predict(X) / y - 1)) < 0.01


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_a_time_is_never_negative(learner, grid, cli, tmp_path):
    X = grid(p=range(1, 9), simd=[False, True])
    path = tmp_path / "model.json"
    InfluenceRegressor(learner).fit(X, (100 - 10 * X.p - 5 * X.simd).rename("time")).save(path)
    model, far = load_model(path), {"p": 50, "simd": True}
    with pytest.warns(InfluenceWarning, match="is held there"):
        assert model.predict(far).tolist() == [0.01]
    low, high = model.predict_interval(far)
    assert 0 < low[0] < 0.01 and high[0] > 15
    (tmp_path / "formula.py").write_text(to_python(model))
    assert runpy.run_path(tmp_path / "formula.py")["predict"](far) == 0.01
    assert cli("optimize", path, "--fix", "p=50", "--json").json["best"]["predicted"] == 0.01


def test_a_metric_that_crosses_zero_has_no_floor(grid):
    X = grid(p=range(1, 9))
    assert InfluenceRegressor().fit(X, 30 - 10 * X.p).predict({"p": 50}) == pytest.approx(-470)


def test_powers_of_one_number_print_as_one(grid):
    X = grid(n=range(1, 13), fast=[False, True])
    assert list(InfluenceRegressor().fit(X, 3 + 2 * X.n**4).terms_.term) == ["base", "n^4"]
