"""Spaces as a Python program builds them."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from influence import InfluenceError, InfluenceRegressor, Space, Study, load_model


@pytest.mark.parametrize("values", [range(8, 0, -2), np.array([8, 6, 4, 2]), (8, np.int64(6), 4, 2)])
def test_ranges_arrays_and_tuples_are_lists(values):
    space = Space.from_dict({"options": {"n": values}})
    assert (space.count(), space.default) == (4, {"n": 8})
    assert [n for n in range(10) if space.is_valid({"n": n})] == [2, 4, 6, 8]


def test_a_misspelt_section_is_refused_and_a_whole_study_is_not():
    with pytest.raises(InfluenceError, match="Did you mean 'constraints'"):
        Space.from_dict({"options": {"n": [1, 2]}, "constraint": {"big": "n > 1"}})
    assert Space.from_dict(tomllib.loads("[options]\nn = [1, 2]\n[tune]\nbudget = 2")).count() == 2


def test_one_text_stands_for_a_list_of_one():
    space = Space.from_table(pd.DataFrame({"size": [1, 2, 4], "tile": [8, 8, 16]}), inputs="size")
    assert space.inputs == ("size",)
    assert space.restrict(where="size > 1").count() == 2


def test_the_public_space_keeps_its_class_and_a_plain_one_serves_too(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text("[options]\nn = { min = 1, max = 20 }\n")
    X = pd.DataFrame({"n": range(1, 9)})
    made = [Space.load(path), Space.load(path).restrict(where="n < 5"), Space.from_table(X)]
    assert [(type(space), space.count()) for space in made] == [(Space, 20), (Space, 4), (Space, 8)]
    InfluenceRegressor(space=path).fit(X, 3 * X.n + 1).save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert isinstance(model, InfluenceRegressor)
    assert model.space_.count() == 20
    assert Study(model.space_, budget=5).ask() == {"n": 1}


def test_a_model_s_space_is_a_space():
    frame = pd.DataFrame({"n": [1, 2, 3, 4]})
    assert isinstance(InfluenceRegressor().fit(frame, 2.0 * frame["n"]).space_, Space)
