"""T1 and ConfigSpace."""

import itertools
import json
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats.space_readers import read_space
from influence.formats.spaces.t1 import python_values


def test_t1(fixtures, valid):
    space = Space.load(fixtures / "kernel-t1.json")
    rows = itertools.product([1, 2, 4, 8, 16, 32], [1, 2, 3], ["row", "column"])
    assert valid(space) == {
        (x, y, order) for x, y, order in rows if 4 <= x * y <= 32 and (order == "row" or x % 8 == 0)
    }
    assert (space.name, space["bx"].default) == ("blur", 8)


@given(st.integers(-5, 5), st.integers(0, 12), st.integers(1, 3), st.integers(2, 4))
def test_t1_values_are_what_python_computes(low, high, step, base):
    text = f"[{low}] + [{base}**i - j for i in range(0, {high}, {step}) if i % 2 == 0 and i < 9 for j in (1, 2)]"
    assert python_values(text) == [low] + [
        base**i - j for i in range(0, high, step) if i % 2 == 0 and i < 9 for j in (1, 2)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "[9**9**9]",
        "list(range(10**12))",
        "[1 for a in range(9999) for b in range(9999)]",
        "['a' * 10**9]",
        "[" * 10_000 + "]" * 10_000,
        "-" * 100_000 + "1",
        "__import__('os').getpid()",
        "[1 / 0]",
    ],
    ids=lambda text: text[:20],
)
def test_t1_values_are_never_run_as_code_or_without_end(text):
    with pytest.raises(InfluenceError, match="cannot be computed"):
        python_values(text)


def test_configspace_json(fixtures, valid):
    space = Space.load(fixtures / "solver-space.json")
    expected = {("cg", effort, None, 1) for effort in ("low", "medium", "high")}
    expected |= {("mg", "low", None, sweeps) for sweeps in (1, 2, 3)}
    expected |= {("mg", e, n, s) for e in ("medium", "high") for n in range(1, 5) for s in (1, 2, 3) if n >= s}
    assert valid(space, ["method", "effort", "levels", "sweeps"]) == expected
    assert (space["method"].default, space["levels"].default) == ("mg", 3)


def test_configspace_yaml(fixtures):
    space, notices = read_space(fixtures / "solver-space.yaml")
    assert (space["omega"].bounds, space["omega"].log) == ((0.5, 1.9), True)
    assert space.is_valid({"method": "None", "omega": None})
    assert "priors" in str(notices[0])


TESTS = {"EQ": int.__eq__, "NEQ": int.__ne__, "LT": int.__lt__, "GT": int.__gt__}
FORBIDDEN = {"EQUALS": int.__eq__, "CLAUSE_LE": int.__le__, "CLAUSE_GE": int.__ge__}


@given(st.sampled_from(list(TESTS)), st.integers(1, 3), st.sampled_from(list(FORBIDDEN)), st.integers(1, 3))
def test_configspace_conditions_activate_and_forbiddens_exclude(write, valid, test, at, forbidden, value):
    document = {
        "hyperparameters": [{"type": "uniform_int", "name": name, "lower": 1, "upper": 3} for name in "ab"],
        "conditions": [{"type": test, "child": "b", "parent": "a", "value": at}],
        "forbiddens": [{"type": forbidden, "name": "b", "value": value}],
    }
    rows = {(a, b if TESTS[test](a, at) else None) for a in (1, 2, 3) for b in (1, 2, 3)}
    expected = {(a, b) for a, b in rows if b is None or not FORBIDDEN[forbidden](b, value)}
    assert valid(Space.load(write(json.dumps(document)))) == expected


def test_an_inactive_parent_differs_from_every_value(write, valid):
    document = {
        "hyperparameters": [{"type": "uniform_int", "name": name, "lower": 1, "upper": 2} for name in "abc"],
        "conditions": [
            {"type": "EQ", "child": "b", "parent": "a", "value": 1},
            {"type": "NEQ", "child": "c", "parent": "b", "value": 1},
        ],
    }
    assert {row for row in valid(Space.load(write(json.dumps(document)))) if row[0] == 2} == {
        (2, None, 1),
        (2, None, 2),
    }


RELATIONS = {"LT": operator.lt, "LE": operator.le, "EQ": operator.eq, "GT": operator.gt, "GE": operator.ge}
TEXTS = [("ordinal", ["low", "mid", "high"]), ("categorical", ["mid", "auto"])]
NUMBERS = [("categorical", [4, 1, 2]), ("ordinal", [4, 1, 2]), ("ordinal", [1, 2, 3]), ("categorical", [True, False])]


def hyperparameter(name, kind, values):
    return {"type": kind, "name": name, "sequence" if kind == "ordinal" else "choices": values}


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("kinds", [TEXTS, NUMBERS], ids=["text", "numbers"])
def test_configspace_relations_compare_the_values_of_active_hyperparameters(write, valid, relation, kinds):
    for left, right in itertools.product(kinds, repeat=2):
        parameters = [("a", *left), ("b", *right), ("use", "categorical", ["yes", "no"])]
        document = {
            "hyperparameters": [hyperparameter(*parameter) for parameter in parameters],
            "conditions": [{"type": "EQ", "child": "b", "parent": "use", "value": "yes"}],
            "forbiddens": [{"type": f"RELATION_{relation}", "left": "a", "right": "b"}],
        }
        rows = itertools.product(left[1], [*right[1], None])
        expected = {(a, b) for a, b in rows if b is None or not RELATIONS[relation](a, b)}
        assert valid(Space.load(write(json.dumps(document))), "ab") == expected, (left, right)


def test_configspace_text_and_numbers_are_never_equal_and_have_no_order(write):
    document = {"hyperparameters": [hyperparameter("a", *TEXTS[0]), hyperparameter("b", *NUMBERS[2])]}
    equal, less = ({"forbiddens": [{"type": f"RELATION_{op}", "left": "b", "right": "a"}]} for op in ("EQ", "LT"))
    assert Space.load(write(json.dumps(document | equal))).count() == 9
    with pytest.raises(InfluenceError, match="forbidden 1: 'a' and 'b' mix text and numbers"):
        Space.load(write(json.dumps(document | less)))


def test_an_inactive_boolean_is_not_false_in_configspace(write, valid):
    document = {
        "hyperparameters": [hyperparameter(name, "categorical", [True, False]) for name in "abc"],
        "conditions": [
            {"type": "EQ", "child": "b", "parent": "a", "value": True},
            {"type": "EQ", "child": "c", "parent": "b", "value": False},
        ],
        "forbiddens": [{"type": "EQUALS", "name": "c", "value": False}],
    }
    assert valid(Space.load(write(json.dumps(document)))) == {(0, None, None), (1, 1, None), (1, 0, 1)}


def test_configspace_yaml_as_people_type_it(write):
    space = Space.load(
        write(
            "hyperparameters:\n- {type: uniform_float, name: tol, lower: 1e-9, upper: 1e-3, default_value: 1e-6}\n"
            "- {type: categorical, name: pc, choices: [ilu, null], default_value: null}\n"
            "conditions:\n- {type: LT, child: pc, parent: tol, value: 1e-5}\n"
        )
    )
    assert (space["tol"].bounds, space.default) == ((1e-9, 1e-3), {"tol": 1e-6, "pc": "None"})
    assert space.is_valid({"tol": 1e-4, "pc": None})


def test_yaml_aliases_cannot_multiply_a_file(write):
    layers = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
    with pytest.raises(InfluenceError, match="aliases"):
        Space.load(write(f"l0: &l0 [1]\n{layers}hyperparameters: [*l11]\n"))
