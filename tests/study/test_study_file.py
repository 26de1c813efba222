import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from influence import Space
from influence.formats.study_file import study_text

EVERY_KIND = """
[options]
simd     = [false, true]
smoother = ["jacobi", "gs", "sor"]
cores    = [64, 256, 1024]
pre      = { min = 0, max = 6, default = 3 }
post     = { min = 0, max = 6 }
tile     = { min = 8, max = 512, factor = 2 }
omega    = { min = 0.5, max = 1.9, step = 0.1, when = "smoother == 'sor'" }
size     = { values = [128, 256], role = "input" }

[constraints]
smooths = "pre + post > 0"
fits    = "not simd or tile % 16 == 0"
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "study.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_space_counts_every_kind_of_option(cli, write):
    described = cli("space", write(EVERY_KIND), "--json").json
    assert described["options"] == 8
    assert described["configurations"] == (7 + 6) * (2 + 15) * 3 * (49 - 1) * 2
    assert described["default"]["pre"] == 3 and described["default"]["omega"] is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    clean = Space.load(write(EVERY_KIND)).to_dict()
    assert Space.load(write(EVERY_KIND.replace("\n", "\r\n").encode(encoding))).to_dict() == clean


def test_a_range_of_a_trillion_values_is_counted_without_listing(cli, write):
    path = write("[options]\nn = { min = 1, max = 1_000_000_000_000 }\nb = [false, true]")
    assert cli("space", path, "--json").json["configurations"] == 2 * 10**12


def test_a_continuous_space_has_no_count(cli, write):
    path = write("[options]\nx = { min = 0.0, max = 1.0 }")
    assert cli("space", path, "--json").json["configurations"] is None
    assert "infinitely many" in cli("space", path).out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[option]\na = [1, 2]", ["unknown key 'option'", "Did you mean 'options'"]),
        ("[options]\na = { mn = 1, max = 2 }", ["option 'a'", "Did you mean 'min'"]),
        ("[options]\na = { min = 'one', max = 2 }", ["option 'a'", "must be a number"]),
        ("[options]\na = { min = 3, max = 2 }", ["option 'a'", "Swap"]),
        ("[options]\na = { min = 1, max = 2, step = 0 }", ["option 'a'", "above 0"]),
        ("[options]\na = { values = [1, 2], default = 3 }", ["option 'a'", "3 is not one of its values"]),
        ("[options]\na = [1, 1]", ["option 'a'", "twice"]),
        ("[options]\na = 4", ["option 'a'", "must be a list"]),
        ("[options]\na = [nan]", ["option 'a'", "finite"]),
        ("[options]\na = [True, False]", ["line 2", "lower case"]),
        ("[options]\na = [“x”]", ["line 2", "curly"]),
        ("[options]\na = " + "[" * 10_000, ["nested"]),
        ("a" + ".a" * 10_000 + " = 1", ["nested"]),
        ("[options]\na = {values=[1,2], when='b > 1'}\nb = {values=[1,2], when='a > 1'}", ["circle"]),
        ("[options]\na = [1, 2]\n[constraints]\nlow = 'a < 2'\nhigh = 'a > 1'", ["low", "high", "together"]),
        ("[options]\na = [1, 2]\n[tune]\nbudget = 'ten'", ["[tune]", "whole number"]),
        ("[options]\na = [1, 2]\n[tune]\nbounds = [3]", ["[tune]", "bounds must be a list of texts", "memory < 2000"]),
        ("groups = ['a']\n[options]\na = [1, 2]", ["groups must be lists of names", '[["cg", "gmres"]]']),
        ("version = 2\n[options]\na = [1, 2]", ["version 2", "Upgrade"]),
    ],
    ids=range(19),
)
def test_bad_input_gets_one_clear_error(cli, write, text, words):
    call = cli("space", write(text))
    assert call.code == 2 and not call.out
    assert all(word in call.err for word in ["study.toml", *words]), call.err


names = st.text(min_size=1, max_size=6).filter(str.strip)
options = st.one_of(
    st.lists(st.integers(-99, 99), min_size=1, max_size=4, unique=True),
    st.lists(st.text(max_size=5), min_size=1, max_size=4, unique=True),
    st.permutations([False, True]),
    st.fixed_dictionaries({"min": st.just(1), "max": st.integers(2, 10**9)}, optional={"log": st.booleans()}),
    st.fixed_dictionaries(
        {"min": st.just(0.5), "max": st.floats(1, 9)}, optional={"step": st.just(0.1), "unit": names}
    ),
)


@given(st.dictionaries(names, options, min_size=1, max_size=4))
def test_a_written_space_reads_back_the_same(spec):
    space = Space.from_dict({"options": spec})
    assert Space.from_dict(tomllib.loads(study_text(space))).options == space.options


def test_init_writes_a_valid_study_with_its_schema_and_never_overwrites(cli, tmp_path):
    import jsonschema

    path = tmp_path / "study.toml"
    assert cli("init", path).code == 0
    assert cli("space", path, "--json").json["configurations"] == 72
    validator = jsonschema.Draft7Validator(json.loads((tmp_path / "study.schema.json").read_text()))
    assert validator.is_valid(tomllib.loads(path.read_text())) and validator.is_valid(tomllib.loads(EVERY_KIND))
    for wrong in ({"options": {"a": {"mn": 1}}}, {"groups": ["a"]}, {"tune": {"budget": 0}}, {"run": {"setup": [1]}}):
        assert not validator.is_valid(wrong)
    path.write_text("mine")
    assert cli("init", path).code == 2 and path.read_text() == "mine"
