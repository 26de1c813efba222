import json

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceRegressor, Space, load_model
from influence.model.tensor.axes import make_axes
from influence.model.tensor.mode import Mode
from influence.report.plots import factors

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")


def problems(count, seed, low=32, high=512):
    rng = np.random.default_rng(seed)
    m, n = np.exp(rng.uniform(np.log([low, 32]), np.log([high, 512]), (count, 2))).round().astype(int).T
    return pd.DataFrame({"m": m, "n": n, "kernel": rng.choice(["plain", "blocked", "vector"], count)})


def planted(rows):
    """Two costs, and a cache that only the plain kernel falls out of."""
    speed = rows["kernel"].map({"plain": 1.0, "blocked": 0.8, "vector": 1.3})
    spill = 1 + (rows["kernel"] == "plain") / (1 + (128 / rows["n"]) ** 4)
    return ((rows["m"] * rows["n"] + 2000) * speed * spill).to_numpy()


def error(model, rows):
    return np.abs(np.log(model.predict(rows) / planted(rows))).mean()


@pytest.fixture(scope="module")
def model():
    rows = problems(400, 0)
    noise = np.random.default_rng(1).lognormal(0, 0.03, len(rows))
    noise[:8] *= 5
    return InfluenceRegressor(learner="tensor", max_terms=4).fit(rows, planted(rows) * noise)


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("tensor") / "model.json"
    model.save(path)
    return path


@pytest.mark.parametrize("column", ["m", "kernel"])
def test_the_banded_solve_equals_dense_least_squares(column):
    rows, rng = problems(60, 0), np.random.default_rng(0)
    space = Space.from_table(rows)
    matrix = space.encode(rows)
    axis = next(axis for axis in make_axes(space.factors, matrix, 6) if axis.factor.name == column)
    others, target, scales, ridges = rng.normal(size=(60, 2)), rng.normal(size=60), rng.random(60), np.array([0.3, 2])
    eye = np.eye(axis.size)
    if column == "m":
        rough = np.diff(eye, axis=0).T @ (np.diff(eye, axis=0) / np.diff(axis.position(axis.nodes))[:, None])
    else:
        rough = 12 * (eye - 1 / axis.size) / axis.size
    design = np.einsum("ni,nr->nir", axis.read(eye, matrix), others).reshape(60, -1) * scales[:, None]
    normal = design.T @ design + np.kron(eye / axis.size + 0.2 * rough, np.diag(ridges))
    wanted = np.linalg.solve(normal, design.T @ (target * scales))
    assert Mode(axis, matrix, 0.2).solve(others, target, scales, ridges).ravel() == pytest.approx(wanted)


def test_it_finds_a_planted_interaction_despite_outliers(model):
    assert error(model, problems(300, 2)) < 0.03


def test_it_extrapolates_eight_times_past_the_range_with_wider_intervals(model):
    far, near = problems(100, 3, 2048, 4096), problems(100, 3)
    assert error(model, far) < 0.15
    widths = [np.median(np.divide(*model.predict_interval(rows)[::-1])) for rows in (near, far)]
    assert widths[1] > widths[0]


def test_predictions_do_not_jump_at_the_edge(model):
    edge = problems(400, 0)["m"].max()
    inside, outside = model.predict(pd.DataFrame({"m": [edge, edge + 0.01], "n": 100, "kernel": "plain"}))
    assert outside == pytest.approx(inside, rel=1e-3)


def test_a_saved_model_predicts_the_same_and_can_be_optimized(model, saved, cli):
    rows = problems(50, 4, 8, 4096)
    assert load_model(saved).predict(rows).tolist() == model.predict(rows).tolist()
    best = cli("optimize", saved, "--json").json["best"]["configuration"]
    measured = problems(400, 0)
    assert planted(pd.DataFrame([best]))[0] < 1.1 * planted(measured).min()


def test_a_damaged_table_is_refused(saved, tmp_path):
    text = saved.read_text()
    (tmp_path / "bad.json").write_text(text.replace('"table": [[', '"table": [[1, 2], [', 1))
    assert json.loads((tmp_path / "bad.json").read_text()) != json.loads(text)
    with pytest.raises(InfluenceError, match="damaged"):
        load_model(tmp_path / "bad.json")


@pytest.mark.parametrize(
    "damage",
    [
        lambda models: [],
        lambda models: [model | {"share": 0} for model in models],
        lambda models: [models[0] | {"share": -1}, models[0] | {"share": 2}],
        lambda models: [model | {"log_factors": [[] for _ in model["log_factors"]]} for model in models],
    ],
)
def test_damaged_trends_are_refused_before_a_row_needs_them(saved, tmp_path, damage):
    document = json.loads(saved.read_text())
    trends = document["predictor"]["trends"]
    trends["models"] = damage(trends["models"])
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(InfluenceError, match="damaged"):
        load_model(tmp_path / "bad.json")


def test_the_factor_plot_shows_the_planted_growth(model):
    x, y = factors(model, "m").lines[0].get_data()
    ends = [np.log(planted(problems(500, 5).assign(m=m))).mean() for m in (x[0], x[-1])]
    assert np.log(y[-1] / y[0]) == pytest.approx(ends[1] - ends[0], abs=0.15)


def test_an_inactive_number_has_a_row_of_its_own():
    rows = pd.DataFrame([(n, tile) for n in (10, 20, 40, 80, 160) for tile in (None, 2, 4, 8)], columns=["n", "tile"])
    times = rows["n"] * (10 / rows["tile"]).fillna(0.5)
    assert InfluenceRegressor(learner="tensor").fit(rows, times).predict(rows) == pytest.approx(times, rel=0.02)


@pytest.mark.parametrize("times", [[3.0], [1.0, 2.0], [5.0] * 8])
def test_a_few_rows_or_a_flat_metric_fit(times):
    rows = pd.DataFrame({"n": range(1, len(times) + 1), "flag": [at % 2 for at in range(len(times))]})
    assert InfluenceRegressor(learner="tensor").fit(rows, times).predict(rows) == pytest.approx(times, rel=0.02)


def test_a_metric_of_zero_is_refused():
    with pytest.raises(InfluenceError, match="above 0"):
        InfluenceRegressor(learner="tensor").fit(pd.DataFrame({"n": [1, 2, 3]}), [0, 1, 2])
