"""The solver, the listing and the counter against brute force in plain Python."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysat.solvers import Glucose4

from influence import InfluenceError, Space
from influence.space.sat import translate

DOMAINS = {"a": [False, True], "b": [False, True], "s": ["x", "y", "z"], "m": [0, 1, 2, 3], "n": [1, 2, 4, 8]}

numbers = st.recursive(
    st.sampled_from(["a", "b", "m", "n", "1", "2", "5"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("({} {} n)".format, inner, st.sampled_from(["%", "//"])),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("({} if s == 'x' else {})".format, inner, inner),
    ),
    max_leaves=5,
)
conditions = st.recursive(
    st.one_of(
        st.sampled_from(["a", "b", "s == 'y'", "s != 'z'", "s in ['x', 'z']", "n not in [2, 8]", "0 < m < n"]),
        st.builds("{} {} {}".format, numbers, st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), numbers),
    ),
    lambda inner: st.one_of(
        st.builds("(not {})".format, inner),
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
    ),
    max_leaves=4,
)
rule_lists = st.lists(conditions, min_size=1, max_size=3)


def build(rules, options=DOMAINS):
    return Space.from_dict({"options": options, "constraints": {f"r{at}": rule for at, rule in enumerate(rules)}})


def brute_force(rules):
    """The expressions above are Python too, so Python itself is the independent answer."""
    every = (dict(zip(DOMAINS, values, strict=True)) for values in itertools.product(*DOMAINS.values()))
    codes = [compile(rule, "rule", "eval") for rule in rules]
    return [row for row in every if all(eval(code, dict(row)) for code in codes)]  # noqa: S307


def keys(space, configurations):
    return sorted(map(repr, map(space.key, configurations)))


def models(space):
    with Glucose4(bootstrap_with=space.cnf.clauses) as solver:
        solver.add_clause([space.cnf.variables, -space.cnf.variables, 1])
        solver.solve([space.cnf.variables])
        return [space.cnf.decode(model) for model in solver.enum_models()]


@given(rule_lists)
def test_every_view_of_validity_agrees_with_python(rules):
    space, expected = build(rules), brute_force(rules)
    assert keys(space, space.decode(space.listing(1000))) == keys(space, expected)
    assert keys(space, models(space)) == keys(space, expected)
    assert keys(space, space.decode(space.random(1000, np.random.default_rng(0)))) == keys(space, expected)
    assert space.count() == len(expected)


def assert_splitting_keeps_the_meaning(rules):
    options = DOMAINS | {"m": {"values": DOMAINS["m"], "when": "a or s == 'y'"}}
    expected = build(rules, options).listing(1000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(translate, "_SMALL_TABLE", 1)
        patch.setattr(translate, "_FEW_AXES", 2)
        space = build(rules, options)
        assert keys(space, models(space)) == keys(space, space.decode(expected))


@given(rule_lists)
def test_arithmetic_split_into_parts_means_the_same(rules):
    assert_splitting_keeps_the_meaning([*rules[1:], f"{rules[0]} or n / (m - 1) + b > 2"])


@given(
    st.lists(st.sampled_from([1, 1, 1, -1, 3, -2, 0.1, 0.7, 1e12]), min_size=5, max_size=5),
    st.sampled_from(["==", "!=", "<", "<=", ">", ">="]),
    st.sampled_from(["0", "1", "2", "-3", "0.8", "9", "b", "n - m", "1 / (m - 1)"]),
    st.sampled_from(["{0} {1} {2}", "{2} {1} {0}", "not ({0} {1} {2})"]),
)
def test_a_long_sum_whose_settled_totals_are_merged_means_the_same(weights, comparison, other, form):
    parts = ["a", "m", "(s == 'x')", "4 / (n - 2)", "b"]
    rule = form.format(" + ".join(f"{w} * {part}" for w, part in zip(weights, parts, strict=True)), comparison, other)
    assert_splitting_keeps_the_meaning([rule])


@pytest.mark.parametrize(("bound", "on"), [("== 1", 1), ("== 3", 3), ("> 1198", 1199)])
def test_a_bound_on_how_many_options_are_on_takes_a_few_clauses_for_each(bound, on):
    options = {f"x{at}": [False, True] for at in range(1200)}
    space = build([" + ".join(options) + bound, "not x5"], options)
    assert len(space.cnf.clauses) < 30 * len(options)
    assert sum(space.complete({"x7": True}).values()) == on


@given(rule_lists, st.sampled_from([{}, {"a": True}, {"n": 4}, {"s": "z", "m": 2}]))
def test_minimal_changes_as_few_options_as_possible(rules, partial):
    space = build(rules)
    fitting = [row for row in brute_force(rules) if partial.items() <= row.items()]

    def raised(row):
        return sum(row[name] != values[0] for name, values in DOMAINS.items())

    found, completed = space.minimal(partial), space.complete(partial)
    if not fitting:
        assert found is None and completed is None
    else:
        assert found in fitting and completed in fitting
        assert raised(found) == min(map(raised, fitting))


def test_a_clash_names_only_the_constraints_involved():
    space = build(["a or b", "m > 2", "s != 'x'", "m * n < 3"])
    with pytest.raises(InfluenceError, match=r"r1 .* r3 .* together") as caught:
        space.check()
    assert "r0" not in str(caught.value) and "r2" not in str(caught.value)


def test_a_needle_in_a_huge_space_is_found_without_listing():
    options = {f"x{at}": [False, True] for at in range(50)}
    space = build([" + ".join(options) + " == 2", "x7"], options)
    rows = space.random(200, np.random.default_rng(1))
    assert len(rows) == 49 == space.count()
    assert (rows.sum(axis=1) == 2).all() and rows[:, 7].all()


def test_wide_and_continuous_ranges_are_solved_on_a_grid():
    wide = {"min": 1, "max": 10**12}
    options = {"x": wide, "y": wide, "z": wide, "w": {"min": 0.0, "max": 1.0}}
    space = build(["x * y * z <= 4096", "x > 5", "w > 0.25"], options)
    found = space.complete({"y": 77, "w": 0.3141})
    assert found["y"] == 77 and found["w"] == 0.3141 and found["x"] > 5 and found["x"] * 77 * found["z"] <= 4096
    assert space.complete({"y": 1000}) is None
    assert space.valid(space.random(20, np.random.default_rng(0))).sum() == 20
    assert space.listing(1000) is None and space.count() is None


def test_a_wide_range_that_its_own_constraint_narrows_is_counted_exactly():
    space = build(["n % 1000 == 0"], {"n": {"min": 1, "max": 100_000}, "free": {"min": 1, "max": 10**12}})
    assert space.count() == 100 * 10**12


def test_an_inactive_option_is_none_and_escapes_constraints():
    options = {"s": ["cg", "sor"], "omega": {"min": 0.5, "max": 0.8, "step": 0.1, "when": "s == 'sor'"}}
    space = build(["omega > 0.6"], options)
    assert space.decode(space.listing(10)) == [
        {"s": "cg", "omega": None},
        {"s": "sor", "omega": 0.7},
        {"s": "sor", "omega": 0.8},
    ]
    assert space.complete({"omega": "0.8"}) == {"s": "sor", "omega": 0.8}
    assert space.violations({"s": "sor", "omega": 0.5}) == ["r0"]
    assert not space.is_valid({"s": "cg", "omega": 0.7})
    assert space.restrict({"omega": 0.7}).count() == 1
