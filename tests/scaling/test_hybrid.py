import itertools

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, load_model

pytestmark = pytest.mark.filterwarnings("ignore::influence.InfluenceWarning")


def grid(**values):
    return pd.DataFrame(itertools.product(*values.values()), columns=list(values))


def weights(model):
    return {row["term"]: row["coefficient"] for row in model.learner_.details()["terms"]}


def test_planted_weights_come_back_and_hold_far_outside(cli, tmp_path):
    rows = grid(m=[8, 32, 128], n=[8, 32, 128], k=[8, 64])
    rows.eval("time = 2e-9 * m * n * k + 5e-8 * m * n + 1e-5").to_csv(tmp_path / "runs.csv", index=False)
    flags = ("--terms", "m*n*k, m*n, max(m, k)", "--max-terms", 3, "-o", tmp_path / "model.json", "--json")
    found = cli("fit", tmp_path / "runs.csv", *flags)
    wanted = {"constant": 1e-5, "m*n*k": 2e-9, "m*n": 5e-8, "max(m, k)": 0}
    assert {row["term"]: row["coefficient"] for row in found.json["terms"]} == pytest.approx(wanted, rel=1e-3)
    assert "weight 0: max(m, k)" in found.err
    assert load_model(tmp_path / "model.json").predict(grid(m=[1e4], n=[1e4], k=[1e4])) == pytest.approx(2005, rel=1e-3)


def test_a_cost_term_may_ask_about_an_ordering():
    X = grid(n=[8, 32, 128], order=[",".join(order) for order in itertools.permutations("ijk")])
    late = X.order.str.index("k") < X.order.str.index("j")
    model = InfluenceRegressor(terms="n, before(order, 'k', 'j') * n").fit(X, 1 + 2 * X.n + 5 * late * X.n)
    assert list(weights(model).values()) == pytest.approx([1, 2, 5], rel=1e-3)


def test_weights_stay_non_negative_where_least_squares_would_not():
    rows = grid(n=range(1, 6))
    found = weights(InfluenceRegressor(terms="n*n, n").fit(rows, rows["n"] ** 2 - 0.8 * rows["n"]))
    assert found["n"] == found["constant"] == 0 < found["n*n"]


def test_the_correction_fades_but_a_flags_effect_stays():
    rows = grid(n=np.geomspace(10, 1000, 30).round(), fast=[False, True])
    times = rows["n"] * np.where(rows["n"] > 500, 1.5, 1) * np.where(rows["fast"], 0.5, 1)
    model = InfluenceRegressor(terms="n").fit(rows, times)
    assert np.abs(np.log(model.predict(rows) / times)).mean() < 0.02
    slow, fast = (model.predict(grid(n=[1001, 1e12], fast=[on])) / [1001, 1e12] for on in (False, True))
    assert slow[0] == pytest.approx(1.5, rel=0.05)
    assert slow[1] < 1.2
    assert fast / slow == pytest.approx(0.5, rel=0.03)


def test_shipped_costs_give_latency_and_bandwidth_for_each_algorithm():
    rows = grid(p=[2, 3, 8, 20], size=[8, 1000, 10**6], kind=["tree", "ring"])
    tree = np.ceil(np.log2(rows["p"])) * (2e-6 + 1e-9 * rows["size"])
    ring = 2 * (rows["p"] - 1) * (3e-6 + 4e-9 * rows["size"] / rows["p"])
    terms = "(kind == 'tree') * bcast_binomial(p, size), (kind == 'ring') * allreduce_ring(p, size)"
    model = InfluenceRegressor(terms=terms).fit(rows, tree.where(rows["kind"] == "tree", ring))
    assert list(weights(model).values())[1:] == pytest.approx([2e-6, 1e-9, 3e-6, 4e-9], rel=1e-3)


@pytest.mark.parametrize(
    ("terms", "said"),
    [
        ("size*m", "unknown option 'm'"),
        ("size^2", "**"),
        ("size - 2", "negative at size = 1"),
        ("1 / abs(size - 2)", "not finite at size = 2"),
        ("size * kind", "computes with the choice"),
        ("'text'", "not a number"),
        ("bcast_binomal(size, size)", "bcast_binomial"),
        ("bcast_binomial(size)", "two arguments"),
    ],
)
def test_a_bad_term_is_named(cli, tmp_path, terms, said):
    grid(size=[1, 2, 3], kind=["a", "b"]).assign(time=[1.5, 2.5, 3.1, 4.2, 5.3, 6.4]).to_csv(
        tmp_path / "r.csv", index=False
    )
    result = cli("fit", tmp_path / "r.csv", "--terms", terms)
    assert result.code == 2
    assert said in result.err
