"""Which option gets the credit, and how much of the ranking and the formula a summary shows."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space, Study
from influence.model import steps_between
from influence.report import fit_text, summary
from influence.study import of_models


def shares(model):
    return {" ".join(credit.options): credit.share for credit in model.ranking_.credits}


def flowing(text):
    return " ".join(text.split())


def switches(rows, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((rows, len(names))) < 0.5, columns=list(names))


@pytest.mark.parametrize("tree", ["when", "constraint", "empty cells", "fixed cells"])
def test_a_parent_gets_what_its_switch_does_however_the_tree_is_given(tree):
    rows = [(t, True, r) for t in range(1, 9) for r in range(1, 6)] + [(t, False, 0) for t in range(1, 9)]
    X = pd.DataFrame(rows, columns=["threads", "pre", "relax"])
    y = np.where(X.pre, 3 * 1.02**X.relax, 15) * 0.95**X.threads
    options, space = {"threads": range(1, 9), "pre": [False, True]}, None
    if tree == "when":
        space = Space.from_dict({"options": options | {"relax": {"min": 1, "max": 5, "when": "pre"}}})
    if tree == "constraint":
        rule = {"only with pre": "pre == (relax > 0)"}
        space = Space.from_dict({"options": options | {"relax": range(6)}, "constraints": rule})
    X = X.assign(relax=X.relax.where(X.pre)) if tree in ("when", "empty cells") else X
    model = InfluenceRegressor(space=space).fit(X, y)
    # The mean absolute effects on the logarithm. The child is active half of the time, and splits that with its parent.
    sizes = {"pre": np.log(5 / 1.02**3) / 2, "threads": -2 * np.log(0.95), "relax": 1.2 * np.log(1.02) * 3 / 8}
    assert shares(model) == pytest.approx({name: size / sum(sizes.values()) for name, size in sizes.items()}, abs=0.003)
    (step,) = steps_between(model, model.space_.encode(X.iloc[[0, 40]]))
    assert (step.options, step.children, step.difference) == (("pre",), ("relax",), pytest.approx(y[0] - y[40]))


def test_a_table_s_empty_cells_give_grandchildren_and_children_of_two_parents():
    X = switches(150, "abcde").assign(n=np.arange(150) % 5, m=np.arange(150) % 7).astype({"b": object})
    X = X.assign(b=X.b.where(X.a), n=X.n.where(X.a & X.b), m=X.m.where(X.c | X.d))
    model = InfluenceRegressor().fit(X, 10 + 40 * X.n.notna() + X.n.fillna(0) / 4 + 9 * X.m.notna() + X.m.fillna(0) / 9)
    found = shares(model)
    assert min(found["a"], found["b"]) > 0.15 and min(found["c"], found["d"]) > 0.1
    assert max(found["n"], found["m"]) < 0.03 and "e" not in found


def test_a_one_hot_group_under_a_switch_is_its_child():
    X = switches(90, ["zip", "x", "y", "z"])
    level = np.where(X["zip"], np.arange(90) % 3, -1)
    X = X.assign(**{f"codec_{name}": level == at for at, name in enumerate(("lzo", "gz", "xz"))})
    found = shares(InfluenceRegressor().fit(X, np.array([50, 52, 55, 10])[level] * 1.2**X.x))
    assert list(found) == ["zip", "x", "codec"] and found["zip"] > 0.8


@pytest.mark.parametrize("declared", [True, False])
def test_parts_of_a_whole_are_ranked_and_changed_together(declared):
    options = {name: range(7) for name in "abc"} | {"simd": [False, True]}
    space = Space.from_dict({"options": options, "constraints": {"whole": "a + b + c == 6"}})
    X = space.frame(space.random(30, np.random.default_rng(0)))
    y = (10 + (X.a - 1) ** 2 + 2 * X.b - X.simd).rename("loss")
    model = InfluenceRegressor(space=space if declared else None).fit(X, y)
    assert list(shares(model)) == ["a b c", "simd"]
    text = flowing(summary(of_models({"loss": model})))
    assert "a, b and c, which only change together" in text
    settings = re.findall(r"with a = (\d), b = (\d) and c = (\d)", text)
    assert [sum(map(int, setting)) for setting in settings] == [6, 6]


def test_a_level_is_not_compared_with_itself():
    options = {"mode": ["a", "b", "c"], "instance": {"values": ["x", "y"], "role": "input"}}
    study = Study(Space.from_dict({"options": options}))
    times = {"ax": 1, "by": 1, "ay": 50, "bx": 50}
    study.optimize(lambda c: times.get(c["mode"] + c["instance"], 2), progress=False)
    text = flowing(summary(study.outcome()))
    assert "2 with c, against 7.07 with a." in text and "These are geometric means" in text
    assert "4.64 with any value. Its effect depends on mode." in text


@pytest.mark.parametrize(("apart", "noise", "twins"), [(0, 0.0, True), (1, 0.2, True), (3, 0.01, False)])
def test_options_that_changed_together_share_the_credit_unless_a_run_tells_them_apart(apart, noise, twins):
    X = switches(90, "acdefgh")
    X.insert(1, "b", X.a ^ (X.index < apart))
    y = 100 * 1.3**X.a * 1.15**X.c * np.exp(np.random.default_rng(0).normal(0, noise, len(X)))
    model = InfluenceRegressor(space=Space.from_dict({"options": {name: [False, True] for name in X}})).fit(X, y)
    text = flowing(fit_text(model, all_terms=False))
    assert next(iter(shares(model))) == ("a b" if twins else "a")
    assert ("a or b" in text) == twins
    assert bool(re.search(r"a \(or b\)|b \(or a\)", text)) == ("The runs cannot tell a from b" in text) == twins


def test_a_summary_leaves_out_unstable_terms_and_gives_their_share():
    X, rng = switches(45, "abcdefghijklmn"), np.random.default_rng(0)
    y = 100 * 3**X.a * np.exp(X.to_numpy() @ rng.normal(0, 0.08, 14) + rng.normal(0, 0.05, 45))
    model = InfluenceRegressor().fit(X, y)
    terms = model.terms_[1:]
    unstable = terms[terms.stability < 0.5]
    assert len(unstable) and terms.stability[1] == 1
    short, full = (fit_text(model, all_terms=every) for every in (False, True))
    printed = [[int(one) for one in re.findall(r"(\d+)% +\d+\.\d%$", text, re.MULTILINE)] for text in (short, full)]
    assert min(printed[0]) >= 50 and list(map(len, printed)) == [len(terms) - len(unstable), len(terms)]
    assert f"with a stability under 50%: a share of {unstable.share.sum():.1%}" in short


def test_a_real_term_is_stable_in_any_spelling_and_noise_is_not():
    options = {"solver": ["cg", "sor", "lu"], "omega": {"min": 1.0, "max": 1.1, "when": "solver == 'sor'"}}
    space = Space.from_dict({"options": options | {"n": range(10, 60), "idle": range(9)}})
    X, rng = space.frame(space.random(40, np.random.default_rng(0))), np.random.default_rng(0)
    noise = np.exp(rng.normal(0, 0.1, 40))
    terms = InfluenceRegressor(space=space).fit(X, np.where(X.solver == "sor", 3, 1) * X.n**0.7 * noise).terms_[1:]
    assert (terms.stability[terms.share > 0.1] >= 0.85).all() and (terms.share > 0.1).sum() >= 2
    assert not (InfluenceRegressor(space=space).fit(X, noise).terms_.stability[1:] >= 0.85).any()


@pytest.mark.parametrize(("rows", "ranked"), [(12, False), (200, True)])
def test_a_small_study_ranks_nothing(rows, ranked):
    X, weights = switches(rows, "abcdefgh"), np.array([0.5, 0.4, 0.3, 0.2, 0.2, 0.2, 0.1, 0.1])
    y = np.exp(X.to_numpy() @ weights + np.random.default_rng(0).normal(0, 0.1, rows))
    text = flowing(fit_text(InfluenceRegressor().fit(X, y), all_terms=False))
    assert ("too small to rank the options" not in text) == ranked
    assert re.findall(r"(\w) \(\d+%\)", text) == ["a", "b", "c"] * ranked


@pytest.mark.skipif("INFLUENCE_DATA" not in os.environ, reason="needs the public data")
def test_the_smoother_of_a_multigrid_solver_is_not_mistaken_for_its_weight():
    runs = pd.read_csv(Path(os.environ["INFLUENCE_DATA"]) / "tuning" / "multigrid_sample.csv").dropna(subset="time")
    found = shares(InfluenceRegressor().fit(runs.drop(columns=["time", "status"]), runs.time))
    assert list(found)[:3] == ["coarsening", "smoother", "cycle"] and found.get("omega", 0) < 0.03
