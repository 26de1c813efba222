"""The page in a real browser."""

import itertools
import random
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceRegressor, Space, load_model
from influence.core.metric import Metric
from influence.model.fitting import model_from_formula
from influence.model.formula import Block, Formula, Term
from influence.report.analysis.subject import Subject, level_texts
from influence.report.document import Document, Section
from influence.report.sections import what_if
from influence.report.write import write_document

PICK = """(picks) => picks.map((pick) => {
  for (const control of document.querySelectorAll("#picks [data-option]")) {
    const text = pick[control.dataset.option];
    if (text === "inactive") continue;
    if (control.options) control.selectedIndex = [...control.options].findIndex((one) => one.textContent === text);
    else control.value = text;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const shown = document.querySelector("#result .prediction");
  return {
    values: shown && ["predicted", "low", "high"].map((key) => Number(shown.dataset[key])),
    problems: [...document.querySelectorAll("#result .problem")].map((line) => line.textContent),
    near: Boolean(document.querySelector("#result .near")),
  };
})"""


def ask(page, space, rows):
    return page.evaluate(PICK, [level_texts(space, configuration) for configuration in space.decode(rows)])


def predicted(cli, model_path, space, rows, folder):
    space.frame(rows).iloc[:, ::-1].to_csv(folder / "rows.csv", index=False)
    call = cli("predict", model_path, folder / "rows.csv", "-o", folder / "out.csv")
    assert call.code == 0, call.err
    return pd.read_csv(folder / "out.csv")[["predicted", "low", "high"]].to_numpy()


def calculator_page(model, path):
    write_document(Document("", "", [Section("what_if", "What if", list(what_if.blocks(Subject(model))))]), [path])
    return path


def test_the_page_is_whole_and_users_text_stays_text(tuned, open_page):
    path = tuned[0] / "report.html"
    page = open_page(path)
    assert path.stat().st_size < 3_000_000
    assert page.evaluate("window.broken") is None
    assert page.inner_text("h1") == "</title><script>window.broken = 1</script> $x$"
    assert page.locator("h2").all_inner_texts() == [
        *("The answer", "The formula", "Interactions", "Numeric options", "SHAP"),
        *("Trust", "The machine", "The search", "Failures", "What if", "Provenance"),
    ]
    assert "</pre><script>window.broken = 2</script> | $x$ \\x1b[31m" in page.text_content("#failures")
    figures = page.evaluate(
        "[...document.querySelectorAll('figure')].map((one) => "
        "[one.firstElementChild.naturalWidth, one.firstElementChild.alt, one.lastElementChild.textContent])"
    )
    assert len(figures) >= 15
    assert all(width > 0 and len(alt) > 20 and len(caption) > 20 for width, alt, caption in figures)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_terms_sort_by_number_in_both_directions(tuned, outcome, open_page):
    page = open_page(tuned[0] / "report.html")
    table = page.locator("#formula table").first
    terms = outcome.model.terms_[1:].sort_values("coefficient").term.tolist()
    for expected in (terms, terms[::-1]):
        table.get_by_role("button", name="effect").click()
        assert table.locator("tbody td:first-child").all_text_contents() == [*expected, "base"]


def test_what_if_agrees_with_predict_on_50_configurations(tuned, open_page, cli, tmp_path):
    path = tuned[0] / "model.json"
    space = load_model(path).space_
    rows = space.random(50, np.random.default_rng(1))
    assert len(rows) == 50 and np.isnan(rows).any()
    answers = ask(open_page(tuned[0] / "report.html"), space, rows)
    assert not any(answer["problems"] for answer in answers)
    np.testing.assert_allclose([a["values"] for a in answers], predicted(cli, path, space, rows, tmp_path), rtol=1e-6)


def test_what_if_names_a_broken_constraint_and_disables_inactive_options(tuned, open_page):
    page = open_page(tuned[0] / "report.html")
    page.get_by_role("button", name="Default", exact=True).click()
    controls = page.locator("#picks select")
    assert controls.nth(3).is_disabled() and not page.locator("#result .problem").count()
    controls.nth(0).select_option(label="a|b")
    controls.nth(2).select_option(label="true")
    assert controls.nth(3).is_enabled()
    assert "breaks <b>small</b>" in page.inner_text("#result .problem")


def test_what_if_compares_with_the_default_on_the_same_problem(open_page, tmp_path):
    space = Space.from_dict({"options": {"on": [False, True], "size": {"values": [1, 2], "role": "input"}}})
    terms = Term(100.0, (Block(1, "size", "linear", 0.0),)), Term(-50.0, (Block(0, "on", "==", 1.0),))
    model = model_from_formula(space, Formula(0.0, terms, False), Metric("time"))
    page = open_page(calculator_page(model, tmp_path / "page.html"))
    page.evaluate(PICK, [{"on": "true", "size": "2"}])
    assert "25% below the default" in page.inner_text("#result")


def test_what_if_shows_what_was_measured_and_what_fails(open_page, cli, tmp_path):
    options = {"threads": [1, 2, 4, 8], "tile": [8, 16, 32, 64], "x": {"min": 1.0, "max": 9.0, "log": True}}
    space = Space.from_dict({"options": options | {"idle": [False, True]}})
    X = pd.DataFrame(itertools.product([1, 2, 4, 8], [8, 16, 32, 64], [1, 3, 9], [False]), columns=space.names)
    y = (100 / X.threads + 64 / X.tile + X.x).rename("time")
    y[(X.threads == 8) & (X.tile == 32) & (X.x == 1)] = 99
    failed = ((X.threads >= 4) & (X.tile == 64)) | ((X.threads == 2) & (X.tile == 16) & (X.x == 3))
    model = InfluenceRegressor(space=space).fit(X, y, failed=failed)
    page = open_page(calculator_page(model, tmp_path / "page.html"))

    def shown(threads, tile, x, idle=False):
        page.evaluate(PICK, [level_texts(space, {"threads": threads, "tile": tile, "x": x, "idle": idle})])
        return " ".join(page.inner_text("#result").split())

    assert page.inner_text("#result .value") == "16.2"  # 100 / 8 + 64 / 32 + x, with x nearer to 3 than to the slow 1
    assert shown(8, 64, 1) == "This configuration failed when it was run."
    assert shown(8, 32, 1).startswith("Measured time (lower is better) 99 predicted 15.5")
    for likely in (shown(8, 64, 2), shown(2, 16, 4, True)):
        assert likely.startswith("Likely to fail") and "default" not in likely
    assert shown(2, 16, 6).startswith("Predicted time") and "below the default: better" in shown(2, 16, 6)


def test_what_if_knows_every_kind_of_block(every_block, open_page, tmp_path):
    space = every_block.space_
    rows = space.random(50, np.random.default_rng(0)).round(3)
    rows[:5, 2] = 0
    answers = ask(open_page(calculator_page(every_block, tmp_path / "page.html")), space, rows)
    np.testing.assert_allclose([answer["values"][0] for answer in answers], every_block.predict_codes(rows), rtol=1e-9)


@pytest.mark.parametrize("learner", ["stepwise", "blend"])
def test_what_if_is_exact_on_a_table_with_a_group(learner, one_hot, open_page, cli, tmp_path):
    model = InfluenceRegressor(learner).fit(*one_hot)
    model.save(tmp_path / "model.json")
    space = model.space_
    page = open_page(calculator_page(load_model(tmp_path / "model.json"), tmp_path / "page.html"))
    answers = ask(page, space, space.rows)
    expected = predicted(cli, tmp_path / "model.json", space, space.rows, tmp_path)
    np.testing.assert_allclose([answer["values"] for answer in answers], expected, rtol=1e-6)
    assert not any(answer["near"] or answer["problems"] for answer in answers)
    (outside,) = page.evaluate(PICK, [{"solver": "lu", "threads": "8", "a": "0", "b": "0"}])
    assert "Not a row of the table" in outside["problems"][0]
    assert outside["near"] == (not model.exact_)


def test_the_page_reads_random_constraints_as_the_space_does(open_page, tmp_path):
    rng = random.Random(0)

    def number(depth):
        if not depth:
            return rng.choice(["n", "x", "on", "deep", "0", "2", "0.1", "-3", "0.3"])
        a, b = number(depth - 1), number(rng.randrange(depth))
        forms = [f"({a} {op} {b})" for op in ("+", "-", "*", "/", "//", "%", "**")]
        forms += [f"{name}({a})" for name in ("abs", "sqrt", "log", "log2", "log10", "exp", "floor", "ceil")]
        return rng.choice([*forms, f"min({a}, {b})", f"max({a}, {b})", f"({a} if {truth(0)} else {b})"])

    def truth(depth):
        if not depth:
            return rng.choice(
                ["on", "deep", "active(x)", "(kind == 'a')", "(kind != 'b')", "(x > 0.2)", "(n in [0, 2])"]
            )
        a, b = truth(depth - 1), truth(depth - 1)
        compared = f"({number(depth)} {rng.choice(['==', '!=', '<', '<=', '>', '>='])} {number(1)})"
        return rng.choice([f"({a} and {b})", f"({a} or {b})", f"(not {a})", f"({a} implies {b})", *[compared] * 5])

    options = {
        "on": [False, True],
        "deep": {"values": [False, True], "when": "on"},
        "kind": {"values": ["a", "b"], "when": "n > -2"},
        "n": [-2, 0, 2, 7],
        "x": {"values": [-0.5, 0.1, 0.3], "when": "kind == 'a'"},
    }
    space = Space.from_dict({"options": options, "constraints": {f"c{at}": truth(2) for at in range(400)}})
    rows = space.settle(np.array(list(itertools.product([0, 1], [0, 1], [0, 1], [-2, 0, 2, 7], [-0.5, 0.1, 0.3]))))
    data = {
        "options": list(map(what_if._option, space.options)),
        "constraints": [[name, "", what_if._tree(rule.tree, space)] for name, rule in space.constraints.items()],
    }
    scripts = (files("influence.report").joinpath("page", name).read_text() for name in ("expressions.js", "model.js"))
    (tmp_path / "blank.html").write_text('<script id="calculator-data" type="application/json"></script>')
    broken = open_page(tmp_path / "blank.html").evaluate(
        '([given, rows]) => { document.getElementById("calculator-data").textContent = JSON.stringify(given);\n'
        + "\n".join(scripts)
        + "return rows.map((row) => brokenConstraints(row).map(([name]) => name)); }",
        [data, list(map(what_if._codes, rows))],
    )
    for name, rule in space.constraints.items():
        allowed = np.broadcast_to(rule.allows(space.columns(rows)), len(rows))
        assert [name not in names for names in broken] == allowed.tolist(), rule.text
