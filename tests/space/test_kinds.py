"""What every kind of option promises, and that a new kind needs only its class and its place in the table."""

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, Space, Study, load_model
from influence.core.keys import Key
from influence.space.options import kinds
from influence.space.options.choice import ChoiceOption

ENTRIES = [
    [False, True],
    {"values": [1, 0], "kind": "boolean"},
    ["cg", 2, "lu"],
    {"values": [4, 2], "kind": "choice"},
    [8, 0.5, 2],
    {"min": 1, "max": 10**9, "log": True},
    {"min": 0.1, "max": 0.7, "step": 0.2},
    {"min": 1, "max": 64, "factor": 2, "default": 8},
    {"min": -1.0, "max": 1.0, "unit": "m"},
    {"min": 1e-9, "max": 1e-3, "log": True},
    {"permutation": ["i", "j", "k"], "default": "k,i,j"},
    {"permutation": list(range(18))},
    {"permutation": ["i", "j", "k"], "values": ["k,j,i", "(i, j, k)"]},
    {"values": [8, 2], "flag": ["-O -x", ""]},
]


def test_every_kind_has_an_example():
    assert {type(kinds.read_option("x", entry)) for entry in ENTRIES} == set(kinds.KINDS)


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_a_kind_reads_back_what_it_writes_draws_and_steps_to(entry):
    option, rng = kinds.read_option("x", entry), np.random.default_rng(0)
    assert kinds.read_option("x", kinds.write_option(option)) == option
    assert option.boolean + option.categorical + option.ordered == 1
    codes = np.concatenate([option.spread(rng.random(20)), option.moves(option.code(option.default), rng)])
    assert option.allows(codes).all()
    values = option.values_of(codes)
    assert [option.accept(str(value)) for value in values] == values
    np.testing.assert_array_equal(option.encode_column(pd.Series([*values, None])), [*codes, np.nan])
    with pytest.raises(InfluenceError, match="option 'x'"):
        option.accept("nonsense")


class LetterOption(ChoiceOption):
    kind = "letter"
    keys = {"letters": Key(str, "the letters to choose from")}  # noqa: RUF012

    @classmethod
    def matches(cls, entry):
        return "letters" in entry

    @classmethod
    def read(cls, entry):
        return {"values": list(entry["letters"])}

    def write(self):
        return {"letters": "".join(self.values)}


def test_a_new_kind_is_searched_modelled_stored_and_reported(monkeypatch, tmp_path):
    monkeypatch.setattr(kinds, "KINDS", (*kinds.KINDS, LetterOption))
    monkeypatch.setattr(kinds, "OPTION_KEYS", kinds.OPTION_KEYS | LetterOption.keys)
    space = Space.from_dict({"options": {"x": {"letters": "abc"}, "n": [1, 2, 3, 4]}, "constraints": {"c": "x != 'c'"}})
    study = Study(space, budget=8, folder=tmp_path / "out")
    study.optimize(lambda c: 10 + c["n"] - 5 * (c["x"] == "b"))
    assert study.best == {"x": "b", "n": 1}
    study.model().save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").space_["x"] == space["x"]
    study.report(tmp_path / "report.md")
    assert "| `x == b` | -5 |" in (tmp_path / "report.md").read_text()
