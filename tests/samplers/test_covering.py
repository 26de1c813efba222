import itertools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from influence import InfluenceError, Space
from samplers.covering import combinations, shrinking

FLAG = [False, True]
words = st.tuples(st.sampled_from(["", "not "]), st.sampled_from("abcdefg")).map("".join)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(shrinking, "_PATIENCE", 200)


def held(rows, t):
    return {some for row in rows for some in itertools.combinations(row.items(), min(t, len(row)))}


@pytest.mark.parametrize("t", [1, 2, 3])
def test_every_valid_combination_is_covered(small, plan, t):
    space, valid = small
    assert held(plan(space, "covering", t=t, levels=40), t) == held(valid, t)


@settings(max_examples=15)
@given(st.lists(st.lists(words, min_size=1, max_size=3).map(" or ".join), max_size=10), st.integers(2, 3))
def test_any_clauses_are_covered(plan, rules, t):
    space = Space.from_dict({"options": dict.fromkeys("abcdefg", FLAG), "constraints": {r: r for r in rules}})
    valid = space.decode(space.listing(128))
    assume(valid)
    assert held(plan(space, "covering", t=t), t) == held(valid, t)


@pytest.mark.parametrize(("options", "values", "least"), [(10, FLAG, 6), (4, list("pqr"), 9)])
def test_the_known_optimum_is_reached(space_of, plan, monkeypatch, options, values, least):
    monkeypatch.setattr(shrinking, "_PATIENCE", 1500)
    assert len(plan(space_of(**{f"o{i}": values for i in range(options)}), "covering")) == least


def test_too_many_combinations_are_refused(space_of, plan, monkeypatch):
    monkeypatch.setattr(combinations, "MAX_COMBINATIONS", 1000)
    with pytest.raises(InfluenceError, match="smaller -t"):
        plan(space_of(**{f"o{i}": FLAG for i in range(20)}), "covering", t=3)


def test_too_many_values_are_refused(space_of, plan):
    with pytest.raises(InfluenceError, match="17,000 values"):
        plan(space_of(**{f"o{i}": {"min": 1, "max": 1000} for i in range(17)}), "covering", levels=1000)
