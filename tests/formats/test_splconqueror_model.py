"""SPL Conqueror's XML, with the meaning that SPL Conqueror gives it."""

import itertools
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import InfluenceError, Space
from influence.formats.space_readers import read_space

BOTH = (False, True)


def binary(name, optional=True, parent="", implies=(), excludes=()):
    lists = {"impliedOptions": implies, "excludedOptions": excludes}
    inner = "".join(
        f"<{tag}>{''.join(f'<options>{n}</options>' for n in names)}</{tag}>" for tag, names in lists.items()
    )
    return f"<o><name>{name}</name><parent>{parent}\n</parent><optional>{optional}</optional>{inner}</o>"


def numeric(name="x", **tags):
    return f"<o><name>{name}</name>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in tags.items())}</o>"


def vm(binaries=(), numerics=(), rest=""):
    text = f"<binaryOptions>{''.join(binaries)}</binaryOptions><numericOptions>{''.join(numerics)}</numericOptions>"
    return f"<vm name='m'>{text}{rest}</vm>"


def test_the_fixture(fixtures, valid):
    space = Space.load(fixtures / "press.xml")
    rows = itertools.product([True], BOTH, BOTH, BOTH, BOTH, [1, 2, 4, 8], [0, 3, 9])
    assert valid(space) == {
        (codec, fast, tight, verify, sign, jobs, level)
        for codec, fast, tight, verify, sign, jobs, level in rows
        if fast != tight and (not sign or (verify and tight)) and jobs * level < 70 and not (fast and level)
    }
    assert [space[name].flag for name in ("codec", "fast", "jobs", "level")] == ["", "--fast", "-j{}", "--level {}"]
    assert space.groups == (("fast", "tight"),)


@st.composite
def trees(draw):
    size = draw(st.integers(2, 5))
    others = [st.lists(st.sampled_from([m for m in range(size) if m != n]), max_size=2) for n in range(size)]
    return [(draw(st.booleans()), draw(st.integers(-1, n - 1)), draw(others[n]), draw(others[n])) for n in range(size)]


def allowed(options, on):
    for n, (optional, parent, implies, excludes) in enumerate(options):
        above = parent < 0 or on[parent]
        siblings = {m for m in excludes if options[m][1] == parent}
        rivals = {m for m in siblings if not optional and not options[m][0]}
        barred = {m for m in excludes if m not in siblings or (optional and options[m][0])}
        if on[n] and (not above or (implies and not any(on[m] for m in implies)) or any(on[m] for m in barred)):
            return False
        if above and not optional and (rivals or not excludes) and sum(on[m] for m in {n, *rivals}) != 1:
            return False
    return True


@given(trees())
def test_parents_implications_and_exclusions(write, valid, options):
    elements = [
        binary(
            f"o-{n}",
            optional,
            f"o{parent}" if parent >= 0 else "root",
            [" | ".join(f"o{m}" for m in implies)],
            [f"o{m}" for m in excludes],
        )
        for n, (optional, parent, implies, excludes) in enumerate(options)
    ]
    space = read_space(write(vm(elements[::-1])))[0]
    expected = {on for on in itertools.product(BOTH, repeat=len(options)) if allowed(options, on)}
    assert valid(space, [f"o{n}" for n in range(len(options))]) == expected


@pytest.mark.parametrize(
    ("tags", "values"),
    [
        ({"minValue": 1, "maxValue": 6, "stepFunction": "x * 2"}, [1, 2, 4, 8]),
        ({"minValue": 1, "maxValue": 6, "stepFunction": "n + 2"}, [1, 3, 5, 7]),
        ({"minValue": "0,1", "maxValue": "0,4", "stepFunction": "x + 0,1"}, [0.1, 0.2, 0.3, 0.4]),
        ({"minValue": 1, "maxValue": 2, "stepFunction": "x + 1 / 3"}, [1, 1.333, 1.666, 1.999, 2.332]),
        ({"stepFunction": "x + 5"}, [0, 5, 10]),
        ({"minValue": 0, "maxValue": 1, "values": "8; 2;0,5;"}, [0.5, 2, 8]),
        ({"minValue": 1, "maxValue": 2, "stepFunction": "x + 1", "deselectedFlag": -1}, [-1, 1, 2]),
    ],
)
def test_numeric_values(write, tags, values):
    assert list(read_space(write(vm(numerics=[numeric(**tags)])))[0]["x"].values) == values


def test_a_long_even_range_is_not_walked(write):
    assert (
        Space.load(write(vm(numerics=[numeric(minValue=1, maxValue="1E12", stepFunction="x + 1")]))).count() == 10**12
    )


@pytest.mark.parametrize(
    ("section", "attributes", "text", "holds"),
    [
        ("boolean", "", "!a | -b", lambda a, b, x: not (a and b)),
        ("boolean", "", "a & !b | b & root", lambda a, b, x: a or b),
        ("boolean", "", "!(a & b) => (a | b)", lambda a, b, x: a or b),
        ("nonBoolean", "", "8 / x * 2 = 2", lambda a, b, x: x == 2),
        ("nonBoolean", "", "4 / x < 1", lambda a, b, x: x == 0),
        ("nonBoolean", "", "log10(x) * -2 + 10 - 3 >= 7", lambda a, b, x: x <= 1),
        ("mixed", "req='all'", "a * b * x = 2", lambda a, b, x: not (a and b) or x == 2),
        ("mixed", "req='all' exprKind='neg'", "a * x > 0", lambda a, b, x: not a or x == 0),
        ("mixed", "req='none'", "a * x + b = 1", lambda a, b, x: a * x + b == 1),
        ("mixed", "r='none' k='neg'", "a + x != 1", lambda a, b, x: a + x == 1),
    ],
)
def test_constraints(write, valid, section, attributes, text, holds):
    rest = f"<{section}Constraints><constraint {attributes}>{escape(text)}</constraint></{section}Constraints>"
    space = read_space(write(vm([binary("a"), binary("b")], [numeric(values="0;1;2")], rest)))[0]
    assert valid(space) == {row for row in itertools.product(BOTH, BOTH, [0, 1, 2]) if holds(*row)}


def test_a_model_as_other_tools_write_it(write):
    rules = "<nonBooleanConstraints><c>block-size - 1 &gt; 0</c></nonBooleanConstraints>"
    text = vm(numerics=[numeric("block-size", values="1;2", outputString="--size=")], rest=rules)
    space = Space.load(write(f'<?xml version="1.0"?>\n<!DOCTYPE vm SYSTEM "vm.dtd">\n{text}'))
    assert (space["blocksize"].flag, space.count()) == ("--size={}", 1)


def test_quirks_are_pointed_out(write):
    text = vm([binary("a", excludes=["b"]), binary("b", "true")], [numeric(minValue=1, maxValue=6, stepFunction="x*2")])
    said = " ".join(map(str, read_space(write(text))[1]))
    for part in ("no effect: a excludes b", "only True makes an option optional", "reaches 8, past its maxValue"):
        assert part in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (vm([binary("a", parent="b"), binary("b", parent="a")]), "circle"),
        (vm([binary("crc", implies=["crd"])]), "option 'crc': unknown option 'crd'"),
        (vm(numerics=[numeric(minValue=0, stepFunction="x * 2")]), "leads from 0 to 0"),
        (vm(numerics=[numeric(minValue=1, stepFunction="x ^ 2")]), r"unexpected '\^'"),
        (vm(numerics=[numeric(stepFunction="(" * 10_000 + "x")]), "levels of brackets"),
        (vm([binary("a")], rest="<booleanConstraints><c>a | ?</c></booleanConstraints>"), "unexpected '.'"),
    ],
    ids=range(6),
)
def test_a_faulty_model_is_named(write, text, message):
    with pytest.raises(InfluenceError, match=message):
        Space.load(write(text))


def test_a_study_file_names_a_model_and_runs_with_its_output_strings(fixtures, tmp_path, cli):
    command = "press {codec} {fast} {tight} {jobs} {level}"
    (tmp_path / "study.toml").write_text(f"space = '{fixtures / 'press.xml'}'\n[run]\ncommand = 'echo {command}'\n")
    call = cli("measure", tmp_path / "study.toml", fixtures / "press-list.txt", "--dry-run")
    assert "press --tight -j4 --level 3" in call.out


@pytest.mark.parametrize(("name", "count"), [("exastencils", 86_058), ("hipacc", 13_485), ("apache-energy", 640)])
def test_public_counts(public_data, name, count):
    assert Space.load(public_data / "splconqueror" / name / "FeatureModel.xml").count() == count
