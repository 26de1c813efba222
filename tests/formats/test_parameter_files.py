"""PCS, irace and HyperMapper.

ConfigSpace 1.2.2 wrote `solver-classic.pcs` and `solver-typed.pcs`. `irace-valid.csv` holds the distinct configurations
among 20,000 that irace 4.4.1 drew from `irace.txt`.
"""

import csv
import itertools
import json
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats import read_space

TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">": operator.gt}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def test_pcs_has_ranges_scales_and_defaults(write):
    classic = "decay [0.5,0.99][0.9]\nrestart{luby,geom}[luby] # why\nunit [10,1e3][100] il\nConditionals:\n"
    typed = "decay real [0.5, 0.99] [0.9]\nrestart categorical {luby, geom} [luby]\nunit integer [10, 1000] [100] log\n"
    one, other = (Space.load(write(text + "unit|restart in {luby}\n")) for text in (classic, typed))
    assert one.to_dict() == other.to_dict()
    assert (one["decay"].bounds, one["unit"].log, one["unit"].size) == ((0.5, 0.99), True, 991)
    assert one.default == {"decay": 0.9, "restart": "luby", "unit": 100}
    assert one.is_valid({"decay": 0.6, "restart": "geom", "unit": None})


def test_pcs_as_configspace_writes_it(fixtures):
    """The counts are those of the distinct configurations that ConfigSpace draws."""
    assert [Space.load(fixtures / f"solver-{name}.pcs").count() for name in ("classic", "typed")] == [78, 98]


def test_levels_keep_their_spelling(write):
    space = Space.load(write("v {3.9, 3.10} [3.10]\nm {01, 2} [2]\nk {4, 1} [1]\no ordinal {1, 2, 8} [2]\n"))
    assert [option.values for option in space.options] == [("3.9", "3.10"), ("01", "2"), (4, 1), (1, 2, 8)]
    assert [option.ordered for option in space.options] == [False, False, False, True]


def test_pcs_advanced_forbidden_clauses(fixtures, valid):
    space, order = Space.load(fixtures / "solver-advanced.pcs"), ["small", "medium", "large"]
    expected = set()
    for n, size, cache in itertools.product(range(-2, 4), order, order):
        is_active = (n > 0 and size != "medium") or n == -2
        if n != -1 and not (is_active and order.index(cache) > order.index(size) and n * n > 1) and size != "large":
            expected.add((n, size, cache if is_active else None))
    assert valid(space.restrict({"tol-max": 0.001}), ["n", "size", "cache"]) == expected


LEVELS = {"a-1": ["lo", "mid", "hi"], "@b:x": ["1", "2", "3"]}
TEST = st.tuples(st.sampled_from(list(LEVELS)), st.sampled_from([*TESTS, "in"]), st.integers(0, 2))


@given(st.lists(st.lists(TEST, min_size=1, max_size=2), min_size=1, max_size=3), st.integers(0, 2), st.integers(0, 2))
def test_pcs_conditions_against_brute_force(write, valid, alternatives, parent, forbidden):
    def spell(name, op, at):
        return f"{name} in {{{','.join(LEVELS[name][: at + 1])}}}" if op == "in" else f"{name} {op} {LEVELS[name][at]}"

    text = (
        "a-1 ordinal {lo, mid, hi} [lo]\n@b:x integer [1, 3] [1]\nc {x, y} [x]\n"
        f"c | {' || '.join(' && '.join(spell(*test) for test in tests) for tests in alternatives)}\n"
        f"@b:x | a-1 != {LEVELS['a-1'][parent]}\n{{c=y, @b:x={forbidden + 1}}}\n"
    )
    expected = set()
    for a, b, c in itertools.product(range(3), range(3), "xy"):
        at = {"a-1": a, "@b:x": None if a == parent else b}
        is_active = any(
            all(at[name] is not None and TESTS.get(op, operator.le)(at[name], to) for name, op, to in tests)
            for tests in alternatives
        )
        if not (is_active and c == "y" and at["@b:x"] == forbidden):
            expected.add((LEVELS["a-1"][a], None if a == parent else b + 1, c if is_active else None))
    assert valid(Space.load(write(text))) == expected


def test_irace_allows_what_irace_draws(fixtures, valid):
    space, notices = read_space(fixtures / "irace.txt")
    drawn = list(csv.reader((fixtures / "irace-valid.csv").read_text().splitlines()))[1:]
    expected = {tuple(None if c == "NA" else o.parse(c) for o, c in zip(space.options, r, strict=True)) for r in drawn}
    assert valid(space) == expected
    assert (space["ants"].log, space["ants"].flag, space["search"].flag) == (True, "--ants={}", "--search {}")
    assert space["algorithm"].flag == ("--as", "--mmas", "--max min")
    assert "as.numeric(search)" in str(notices[0])


def test_irace_rounds_to_the_digits_that_the_file_states(write):
    text = 'rho "" r (0.01, 1)\nlow "" r ("rho / 2", 1)\n'
    assert Space.load(write(text))["low"].bounds == (0.005, 1)
    assert Space.load(write('rho "" r (0.01, 1)\n[global]\ndigits = 2\n')).count() == 100


def trees(leaves, operators):
    return st.recursive(leaves, lambda inner: st.tuples(st.sampled_from(operators), inner, inner), max_leaves=4)


SUMS = trees(st.sampled_from(["a", "b", 1, 2]), list(ARITHMETIC))
NUMBERS = st.one_of(SUMS, st.tuples(st.just("*"), SUMS, st.tuples(st.just("%"), SUMS, st.just(3))))
COMPARED = st.tuples(st.sampled_from(list(TESTS)), NUMBERS, NUMBERS)
BINDING = {"|": 1, "&": 2, "!": 3, **dict.fromkeys(TESTS, 4), "+": 5, "-": 5, "*": 6}


def written(tree, binding, signs, least=0):
    """With only the brackets that the language needs."""
    if not isinstance(tree, tuple):
        return str(tree)
    op, left, right = tree
    rank, sign = binding[op], signs.get(op, op)
    first = written(left, binding, signs, rank)
    text = f"{sign}{first}" if op == "!" else f"{first} {sign} {written(right, binding, signs, rank + 1)}"
    return text if rank >= least else f"({text})"


def computed(tree, values):
    """R's rules for a missing value, here None."""
    if not isinstance(tree, tuple):
        return values.get(tree, tree)
    op, (left, right) = tree[0], (computed(part, values) for part in tree[1:])
    if op in "&|":
        decisive = op == "|"
        return decisive if decisive in (left, right) else None if None in (left, right) else not decisive
    if op == "in":
        return left in (1, 3)
    if op == "!":
        return None if left is None else not left
    return None if None in (left, right) else (TESTS | ARITHMETIC | {"%": operator.mod})[op](left, right)


@given(trees(COMPARED | st.tuples(st.just("in"), st.sampled_from("ab"), st.just("c(1, 3)")), "&|!"), st.booleans())
def test_irace_conditions_against_brute_force(write, valid, tree, forbids):
    text = written(tree, BINDING | {"%": 7, "in": 7}, {"%": "%%", "in": "%in%"})
    ending = f'c "" c (x)\n[forbidden]\n{text}\n' if forbids else f'c "" c (x) | {text}\n'
    space = Space.load(write(f'a "" i (1, 3)\nb "" i (1, 3) | a > 1\n{ending}'))
    rows = {(a, b if a > 1 else None) for a in (1, 2, 3) for b in (1, 2, 3)}
    holds = {(a, b) for a, b in rows if computed(tree, {"a": a, "b": b})}
    expected = {(*row, "x") for row in rows - holds} if forbids else {(*r, "x" if r in holds else None) for r in rows}
    assert valid(space) == expected


def scenario(**parameters):
    return json.dumps({"input_parameters": parameters})


@given(trees(COMPARED, "&|!"))
def test_hypermapper_constraints_against_brute_force(write, valid, tree):
    text = written(tree, BINDING | dict.fromkeys(TESTS, 0) | {"%": 6, "!": 7}, {"!": "~"})
    a, b = {"parameter_type": "integer", "values": [1, 3]}, {"parameter_type": "ordinal", "values": [1, 2, 4]}
    expected = {(x, y) for x in (1, 2, 3) for y in (1, 2, 4) if computed(tree, {"a": x, "b": y})}
    assert valid(Space.load(write(scenario(a=a, b=b | {"constraints": [text]})))) == expected


def test_hypermapper(fixtures, valid):
    space, notices = read_space(fixtures / "hypermapper.json")
    rows = itertools.product((2, 4, 8), range(1, 5), ("static", "dynamic"), itertools.permutations(range(3)))
    assert valid(space) == {
        (chunk, unroll, sched, ",".join(map(str, p)))
        for chunk, unroll, sched, p in rows
        if unroll < chunk and (unroll % 2 == 0 or sched != "static")
        if (p.index(0) < p.index(2) and p[1] != 1) or p[0] + 1 > p[1] * 2 + 2
    }
    assert space.default == {"chunk": 4, "unroll": 2, "sched": "static", "p": "1,0,2"}
    assert space["chunk"].log and "priors" in str(notices[0])


PCS, IRACE = "a {x, y} [x]\nn [1, 9] [2]i\n", 'a "" c (x, y)\nn "" i (1, 9)\n'
WHOLE = {"parameter_type": "integer", "values": [1, 3]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PCS + "b [1, 2\n", "line 3: .* is no parameter"),
        (PCS + "n | a in {z}\n", "line 3: 'a' is never 'z'"),
        (PCS + "m | a in {x}\n", "line 3: unknown parameter 'm'"),
        (PCS + "n | a > x\n", "line 3: .* have no order"),
        (PCS + "n | a == x\na | n > 2\n", "form a circle"),
        (PCS + "a {u} [u]\n", "line 3: two parameters"),
        (PCS + "b [0, 1] [0.5]l\n", "line 3.*minimum above 0"),
        (PCS + "b [1, 2] [7]\n", "line 3.*not one of its values"),
        (PCS + "{ sin(n) > 0 }\n", "line 3: the function 'sin'"),
        (PCS + "{" + "(" * 5000 + "n" + ")" * 5000 + " > 1}\n", "line 3: nested deeper"),
        (PCS + "{n" + " * n" * 5000 + " > 1}\n", "line 3: nested deeper"),
        (PCS + "{n" + " % 2" * 60 + " > 1}\n", "line 3: expands"),
        (PCS + "{n" + " + n" * 50_000 + " > 1}\n", "line 3: a condition may have"),
        (IRACE + 'b "" x (1, 2)\n', "line 3: .* is no parameter"),
        (IRACE + 'b "" i (1, 2) | system("ls")\n', "line 3: the function 'system'"),
        (IRACE + 'b "" i (1, 2) | n %in% 1:999999999\n', "line 3: the file's sequences"),
        (IRACE + 'b "" i (1, 2) | n == c(1, 2)\n', "line 3: a list of values"),
        (IRACE + 'b "" i (1, "c")\nc "" i (1, "b")\n', "line 3: .* circle"),
        (IRACE + 'b "" i (1, "a")\n', "line 3: unknown numeric parameter 'a'"),
        (IRACE + 'b "" r (0, "1 / (n - 5)")\n', "line 3: .* no bounds"),
        (scenario(a=WHOLE | {"constraints": ["a > 1 & a < 3"]}), "parameter 'a': comparisons are chained"),
        (scenario(a=WHOLE | {"constraints": ["b > 1"]}), "constraint 1: unknown parameter 'b'"),
        (scenario(a=WHOLE | {"values": [1, 2, 3]}), "lowest and the highest"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_fault_is_named_with_its_place(write, text, message):
    with pytest.raises(InfluenceError, match=message):
        Space.load(write(text))
