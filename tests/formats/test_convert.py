"""Round trips through every format that is written."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from influence import InfluenceError, InfluenceRegressor, Space, load_model
from influence.formats.measurement_readers import read_configurations, read_dataset
from influence.formats.space_readers import read_space
from influence.formats.spaces.dimacs import dimacs_text
from influence.model.formula import Block, Formula, Term
from influence.splconqueror.formats.formula_reader import read_formula
from influence.splconqueror.formats.formula_writer import formula_text
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.formats.model_writer import splconqueror_text

OPTIONS = {
    "a": [False, True],
    "use-b": [False, True],
    "kind": ["x", "y.z", "w"],
    "n": [1, 2, 4],
    "m": {"values": [-2, 0.5], "when": "kind != 'w'"},
    "deep": {"values": [False, True], "when": "a and m > 0"},
}
RULES = [
    "a or `use-b`",
    "not a or n * n - 2 > 1",
    "a or n % 2 == 0",
    "kind != 'x' or `use-b`",
    "n + m > 0",
    "n - (1 - n) <= 3",
    "a + `use-b` + deep == 1",
    "active(deep) implies n == 4",
    "not (a and kind == 'w' and n == 2)",
]
spaces = st.lists(st.sampled_from(RULES), max_size=3).map(
    lambda rules: Space.from_dict({"options": OPTIONS, "constraints": {rule: rule for rule in rules}})
)


@settings(max_examples=30)
@given(spaces)
def test_splconqueror_xml_holds_the_same_configurations(write, valid, space):
    def spelt(a, b, kind, n, m, deep):
        levels = (kind == "x", kind == "y.z", kind == "w", deep is not None, deep is False, deep is True)
        return a, b, *levels, n, -3 if m is None else m

    names = ["a", "useb", "kind_x", "kind_y_z", "kind_w", "deep", "deep_false", "deep_true", "n", "m"]
    back, notices = read_space(write(splconqueror_text(space)[0]))
    assert (valid(back, names), notices) == ({spelt(*row) for row in valid(space)}, [])
    assert len(valid(back)) == len(valid(space))


@settings(max_examples=30)
@given(spaces)
def test_dimacs_holds_the_same_configurations(write, valid, space):
    def spelt(a, b, *others):
        shown = ["inactive" if value is None else str(value).lower() for value in others]
        return frozenset(["a"] * a + ["use-b"] * b + [f"{n}={v}" for n, v in zip(space.names[2:], shown, strict=True)])

    back = Space.load(write(dimacs_text(space)[0]))
    assert {frozenset(itertools.compress(back.names, row)) for row in valid(back)} == {spelt(*r) for r in valid(space)}


@pytest.mark.parametrize("name", ["press.xml", "bike.uvl", "kernel-t1.json"])
def test_a_model_survives_a_study_file_and_splconqueror_xml(cli, fixtures, tmp_path, valid, name):
    space = Space.load(fixtures / name)
    assert cli("convert", fixtures / name, "-o", tmp_path / "study.toml", "--json").json["lost"] == []
    assert Space.load(tmp_path / "study.toml").to_dict() == space.to_dict()
    assert cli("convert", tmp_path / "study.toml", "-o", tmp_path / "model.xml").code == 0
    back = Space.load(tmp_path / "model.xml")
    assert (back.count(), len(back.factors)) == (space.count(), len(space.factors))
    if name == "press.xml":
        assert (back.options, valid(back)) == (space.options, valid(space))


def test_convert_says_what_the_target_cannot_hold(cli, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(
        '[options]\nw = { min = 0.5, max = 1.5 }\nk = { values = [1, 2], role = "input" }\n[run]\ncommand = "true"'
    )
    said = " ".join(cli("convert", study, "-o", tmp_path / "out.cnf", "--json").json["lost"])
    for part in ("not [run]", "each value has a variable: w, k", "no input roles: k", "only a grid"):
        assert part in said
    call = cli("convert", tmp_path / "out.cnf", "-o", study)
    assert (call.code, "[run]" in study.read_text()) == (2, True)
    assert "does not tell which format" in cli("convert", study, "-o", tmp_path / "out.dat").err


def test_measurements_and_lists_go_both_ways(cli, fixtures, tmp_path):
    model, space = fixtures / "press.xml", Space.load(fixtures / "press.xml")

    def converted(source, name, *flags):
        assert cli("convert", source, "--space", model, "-o", tmp_path / name, *flags).code == 0
        return tmp_path / name

    table = converted(fixtures / "press-runs.xml", "runs.csv")
    pd.testing.assert_frame_equal(
        *(read_dataset(path, space=space).frame for path in (table, fixtures / "press-runs.xml"))
    )
    lines = converted(table, "theirs.csv", "--format", "splconqueror-csv").read_text().splitlines()
    assert lines[:2] == ["root;codec;fast;tight;verify;sign;jobs;level;time", "1;1;1;0;0;0;1;0;8"]
    assert "overwrite measurements" in cli("convert", fixtures / "runs.csv", "-o", table).err
    plan = converted(fixtures / "press-list.txt", "plan.csv")
    expected = (fixtures / "press-list.txt").read_text().replace("press ", "prefix ").replace("in.dat", "postfix")
    assert converted(plan, "list.txt").read_text() == expected
    assert np.array_equal(
        read_configurations(plan, space).matrix, read_configurations(tmp_path / "list.txt", space).matrix
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12.5 * root + -3 * verify + 0.4 * tight * jobs * jobs", lambda t, v, j, n: 12.5 - 3 * v + 0.4 * t * j * j),
        ("7,5 * codec + 2 * log10(jobs) + 7 * 1 / jobs", lambda t, v, j, n: 7.5 + 2 * np.log10(j) + 7 / j),
        ("1.5E-05 * ( 8 - jobs ) * level + 1E+2 * verify", lambda t, v, j, n: 1.5e-5 * (8 - j) * n + 100 * v),
        ("3 * jobs / level + 2 * log10(level)", lambda t, v, j, n: 3 * j / n + 2 * np.log10(n) if n else 0),
        ("2 * log10( jobs * level * verify )", lambda t, v, j, n: 2 * np.log10(j * n) if n and v else 0),
        ("8 * 1 / jobs * jobs + 1 * ( 3 - verify )", lambda t, v, j, n: 8 / j**2 + 2 * v),
        ("6 / ( 1 + level )", lambda t, v, j, n: 6 / (1 + n)),
        ("2 * Enabledlevel * jobs + 5 * Disabledlevel", lambda t, v, j, n: 2 * j if n else 5),
    ],
)
def test_an_imported_formula_predicts_what_its_text_says(fixtures, text, value):
    space = Space.load(fixtures / "press.xml")
    matrix = space.listing(100)
    expected = [value(row["tight"], row["verify"], row["jobs"], row["level"]) for row in space.decode(matrix)]
    assert read_formula(text, OptionLayout(space)).predict(matrix) == pytest.approx(expected)


def test_a_formula_that_no_model_can_hold_is_refused(fixtures):
    with pytest.raises(InfluenceError, match="not a product of functions of single options"):
        read_formula("1 / ( jobs + level )", OptionLayout(Space.load(fixtures / "press.xml")))


BLOCKS = [Block(0, "a", "==", code) for code in (0.0, 1.0)] + [Block(2, "kind", kind, 1.0) for kind in ("==", "!=")]
BLOCKS += [Block(3, "n", kind, 2.0) for kind in ("linear", "square", "log", "inverse", "sqrt", ">=", "log1p")]
BLOCKS += [Block(4, "m", "linear"), Block(4, "m", "inactive"), Block(5, "deep", "==", 0.0), Block(5, "deep", "active")]


@given(
    st.lists(st.tuples(st.floats(-1e18, 1e18), st.lists(st.sampled_from(BLOCKS), min_size=1, max_size=3)), max_size=3)
)
def test_an_exported_formula_reads_back_with_the_same_predictions(write, terms):
    space = Space.from_dict({"options": OPTIONS})
    formula, matrix = Formula(3.5, tuple(Term(weight, tuple(blocks)) for weight, blocks in terms)), space.listing(1000)
    text, layout = formula_text(formula, OptionLayout(space)), OptionLayout(space)
    theirs = Space.load(write(splconqueror_text(space)[0]))
    rows = np.column_stack([layout.by_name[name].values(matrix) for name in theirs.names])
    close = pytest.approx(formula.predict(matrix), abs=1e-9 * np.abs(formula.weights).max())
    assert read_formula(text, OptionLayout(theirs)).predict(rows) == close


def test_formulas_through_the_command(cli, fixtures, tmp_path):
    log = tmp_path / "learn.log"
    log.write_text("command: start\n1;9 * root;3;3;\n2;7 * codec + 2 * tight * jobs;1;1;\nFinished\n")
    arguments = ("--space", fixtures / "press.xml", "--metric", "time", "-o", tmp_path / "model.json")
    assert cli("convert", log, *arguments).code == 0
    assert Space.load(tmp_path / "model.json").names == Space.load(fixtures / "press.xml").names
    assert "tight * jobs" in str(load_model(tmp_path / "model.json"))
    assert cli("optimize", tmp_path / "model.json", "--maximize", "--json").json["best"]["predicted"] == 23
    assert cli("convert", tmp_path / "model.json", "-o", tmp_path / "formula.txt", "--json").json["lost"] == []
    assert (tmp_path / "formula.txt").read_text() == "7 * root + 2 * tight * jobs\n"


def test_a_product_of_factors_is_exported_as_a_fitted_sum(cli, tmp_path):
    frame = pd.DataFrame(itertools.product([0, 1], repeat=4), columns=list("abcd"))
    y = 10 * 2.0**frame.a * 3.0**frame.b * 0.5**frame.c
    model = InfluenceRegressor().fit(frame, y)
    model.save(tmp_path / "model.json")
    assert "was fitted" in cli("convert", tmp_path / "model.json", "-o", tmp_path / "f.txt", "--json").json["lost"][0]
    formula = read_formula((tmp_path / "f.txt").read_text(), OptionLayout(model.space_))
    assert formula.predict(frame.to_numpy(float)) == pytest.approx(y)
