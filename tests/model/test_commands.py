import re

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, load_model
from influence.model.comparison.terms import compare


@pytest.fixture
def runs(grid, tmp_path):
    X = grid(a=[0, 1], b=[0, 1], mode=["fast", "safe"], n=[1, 2, 4])
    table = X.assign(time=800 - 300 * X.a - 400 * X.b + 250 * X.a * X.b, energy=5.0 * X.n + 7 * (X["mode"] == "safe"))
    table.to_csv(tmp_path / "runs.csv", index=False)
    return tmp_path / "runs.csv"


@pytest.fixture
def model(cli, runs):
    path = runs.with_name("model.json")
    assert cli("fit", runs, "--metric", "time", "--options", "a,b,mode,n", "-o", path).code == 0
    return path


def test_fit_prints_and_saves_the_formula(cli, runs, tmp_path):
    flags = ["--metric", "time", "--options", "a,b,mode,n", "--where", "n < 4", "--maximize"]
    result = cli("fit", runs, *flags, "-o", tmp_path / "m.json", "--json").json
    assert (result["rows"], result["cv_error_pct"]) == (16, pytest.approx(0, abs=1e-6))
    terms = {(term["term"], term["coefficient"], *term["options"]) for term in result["terms"]}
    assert terms == {("base", 800), ("a", -300, "a"), ("b", -400, "b"), ("a * b", 250, "a", "b")}
    assert load_model(tmp_path / "m.json").metric_.goal == "max"
    assert "a * b    +250" in cli("explain", tmp_path / "m.json").out


def test_fit_takes_a_space(cli, runs, tmp_path):
    space = tmp_path / "study.toml"
    space.write_text('[options]\na = [false, true]\nb = [false, true]\nmode = ["safe", "fast"]\nn = [1, 2, 4, 8]\n')
    terms = cli("fit", runs, "--space", space, "--metric", "energy", "--json").json["terms"]
    assert {term["term"]: term["coefficient"] for term in terms} == pytest.approx(
        {"base": 7, "n": 5, "mode == fast": -7}
    )


def test_fit_does_not_overwrite_its_input(cli, runs):
    before = runs.read_text()
    assert cli("fit", runs, "-o", runs).code == 2
    assert runs.read_text() == before


def test_predict_keeps_rows_and_columns(cli, model, tmp_path):
    (tmp_path / "ask.csv").write_text("note,n,mode,b,a\nlast,1,fast,1,1\n007,64,safe,0,0\nlast,1,fast,1,1\n")
    call = cli("predict", model, tmp_path / "ask.csv", "-o", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv", dtype={"note": str})
    assert list(out.columns) == ["note", "n", "mode", "b", "a", "predicted", "low", "high", "measured"]
    assert (out.note.tolist(), out.predicted.tolist()) == (["last", "007", "last"], [350, 800, 350])
    assert "1 of 3 rows lie outside the measured range of n" in call.err


def test_predict_names_an_unknown_level(cli, model, tmp_path):
    (tmp_path / "ask.csv").write_text("a,b,mode,n\n0,0,fast,1\n0,0,saef,1\n")
    call = cli("predict", model, tmp_path / "ask.csv", "-o", tmp_path / "out.csv")
    assert call.code == 2
    assert "line 3" in call.err and "Did you mean 'safe'" in call.err
    assert not (tmp_path / "out.csv").exists()


def test_explain_goes_term_by_term(cli, model, tmp_path):
    (tmp_path / "two.csv").write_text("a,b,mode,n\n0,1,fast,1\n1,1,fast,1\n")
    for flags in (["--fix", "b=1", "--against", "a=1"], [tmp_path / "two.csv"]):
        result = cli("explain", model, *flags, "--json").json
        assert (result["this"]["predicted"], result["other"]["predicted"]) == (400, 350)
        assert [(part["term"], part["difference"]) for part in result["terms"]] == [("a", 300), ("a * b", -250)]
    assert "predicted to be 400 lower" in cli("explain", model, "--fix", "b=1").out
    assert "Did you mean 'mode'" in cli("explain", model, "--against", "mood=safe").err


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_the_parts_of_a_difference_add_up(learner, cli, fitted, tmp_path):
    fitted[learner].save(tmp_path / "m.json")
    result = cli("explain", tmp_path / "m.json", "--fix", "smoother=ilu", "--fix", "cores=8", "--json").json
    assert sum(part["difference"] for part in result["terms"]) == pytest.approx(result["difference"])


@pytest.mark.parametrize(("extra", "changed"), [(0, []), (1, ["o1", "o2 * o3"])])
def test_compare_finds_what_changed_and_nothing_else(extra, changed, cli, switches, tmp_path):
    for seed, name in enumerate(["old", "new"]):
        X = switches(50, 6, seed)
        y = 100 + 80 * X.o0 + 40 * X.o1 + extra * seed * (25 * X.o1 + 50 * (X.o2 & X.o3))
        noisy = y * np.random.default_rng(seed).normal(1, 0.01, 50)
        InfluenceRegressor().fit(X[X.columns[:: 1 - 2 * seed]], noisy).save(tmp_path / f"{name}.json")
    result = cli("compare", tmp_path / "old.json", tmp_path / "new.json", "--json").json
    assert sorted(" * ".join(sorted(term.split(" * "))) for term in result["changed"]) == changed
    shifted = next(term for term in result["terms"] if term["term"] == "o1")
    assert shifted["low"] - 1 < 25 * extra < shifted["high"] + 1


@pytest.mark.parametrize("same_rows", [False, True])
def test_compare_tells_a_change_from_a_formulas_lack_of_fit(same_rows, grid):
    X = grid(level=range(1, 10), threads=[1, 2, 4, 8], long=[False, True], window=range(18, 26))
    y = np.exp(0.35 * X.level) / X.threads**0.8 * (1 + 0.2 * X.long) * (0.64 + 0.02 * X.window) + 1
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X))

    def fit(values, first):
        known = rows[:60] if first or same_rows else rows[60:120]
        return InfluenceRegressor().fit(X.iloc[known], values.iloc[known] * rng.normal(1, 0.015, 60))

    old = fit(y, first=True)
    assert not [change for change in compare(old, fit(y, first=False)).changes if change.changed]
    slower = compare(old, fit(y * (1 + 0.3 * X.long), first=False))
    assert any(change.changed and "long" in change.options for change in slower.changes)


@pytest.mark.parametrize(
    ("values", "rate", "shown"),
    [
        (range(0, 60_000, 5000), np.log(2) / 10_000, "x2 per 10,000"),
        (np.arange(12) / 200, np.log(3) * 100, "x3 per 0.01"),
    ],
)
def test_a_factor_is_shown_for_an_amount_within_its_terms_range(cli, grid, tmp_path, values, rate, shown):
    X = grid(a=[0, 1], b=[0, 1], n=list(values))
    X.assign(time=5 * 1.5**X.a * 2.0**X.b * np.exp(rate * X.n)).to_csv(tmp_path / "runs.csv", index=False)
    path, factor = tmp_path / "model.json", shown.split()[0]
    fitted = cli("fit", tmp_path / "runs.csv", "-o", path).out
    assert cli("report", path, "-o", tmp_path / "model.md").code == 0
    for text in (fitted, cli("explain", path).out, (tmp_path / "model.md").read_text("utf-8").replace("×", "x")):
        assert re.search(rf"n\W+{shown}\W+{factor} to {factor}\b", text), text
    assert re.search(rf"{shown} +{shown}", cli("compare", path, path).out)
