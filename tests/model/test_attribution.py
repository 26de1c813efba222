import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space
from influence.model.explain import shapley
from influence.model.explain.attribution import shap_values
from influence.model.explain.population import Population


@pytest.fixture(scope="module")
def small(grid):
    X = grid(a=[0.0, 1.0], b=[0.0, 1.0], n=[1.0, 2.0, 3.0, 4.0], idle=[0.0, 1.0])
    wavy = 9 + np.sin(X.n * (1 + X.a) + X.b) + np.random.default_rng(0).normal(0, 0.05, len(X))
    return X, {
        "sum": InfluenceRegressor().fit(X, 8 + 3 * X.a - 2 * X.b + X.a * X.b * X.n + X.n),
        "product": InfluenceRegressor().fit(X, 5 * 2**X.a * 0.7**X.b * X.n**1.3),
        "blend": InfluenceRegressor("blend").fit(X, wavy),
    }


@pytest.mark.parametrize("kind", ["sum", "product", "blend"])
def test_values_agree_with_shaps_exact_explainer(kind, small):
    shap = pytest.importorskip("shap")
    X, model = small[0], small[1][kind]
    assert model.exact_ == (kind != "blend")
    assert kind == "blend" or model.formula_.multiplicative == (kind == "product")
    exact = shap.ExactExplainer(model.predict_codes, X.to_numpy())(X.to_numpy()[::5], silent=True)
    ours = model.shap_values(X[::5])
    assert ours.values == pytest.approx(exact.values, abs=1e-8)
    assert ours.base_values == pytest.approx(exact.base_values)


def test_shaps_plots_accept_the_explanation(solver, fitted):
    shap = pytest.importorskip("shap")
    import matplotlib.pyplot as plt

    explanation = fitted["stepwise"].shap_values(solver[0][:20])
    for draw, given in [(shap.plots.waterfall, explanation[0]), (shap.plots.beeswarm, explanation)]:
        draw(given, show=False)
        assert "smoother" in " ".join(label.get_text() for axes in plt.gcf().axes for label in axes.get_yticklabels())
        plt.close("all")


def test_sampled_values_add_up_and_lie_near_the_exact_ones(switches):
    rows = switches(30, 9).to_numpy(float)
    population = Population(Space.from_dict({"options": {name: [False, True] for name in "abcdefghi"}}), rows, range(9))

    def predict(matrix):
        return np.exp(matrix @ np.linspace(-0.4, 0.5, 9))

    exact, sampled = (
        shapley.of_function(predict, population, range(9), rows[:4], rows, budget) for budget in (10**6, 5000)
    )
    assert sampled.sum(axis=1) == pytest.approx(predict(rows[:4]) - predict(rows).mean())
    assert 0 < np.abs(sampled - exact).max() < 0.1 * np.abs(exact).max()


def test_a_one_hot_group_is_one_player(grid):
    X = grid(kind=list("xyz"), simd=[False, True], n=[1, 2, 3])
    hot = pd.get_dummies(X, columns=["kind"])
    model = InfluenceRegressor().fit(hot, 10 + 5 * (X.kind == "y") + 2 * X.simd)
    rows = model.space_.encode(hot)
    found = shap_values(model, rows[[9]], rows[[0]])
    assert dict(zip(found.names, found.values[0], strict=True)) == {"simd": 2, "n": 0, "kind": 5}
