"""Large spaces whose constraints fall into independent parts, against brute force on each part."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from influence import Space
from influence.space import ContinuousOption

PAIRS = [(x, y) for x, y in itertools.product([1, 2, 4, 8], range(3)) if x * y <= 2]


@pytest.fixture(scope="module")
def pairs():
    options = {f"{name}{at}": values for at in range(25) for name, values in (("x", [1, 2, 4, 8]), ("y", range(3)))}
    options |= {"on": [False, True], "level": {"values": [0.5, 3, 7], "when": "on"}}
    constraints = {f"r{at}": f"x{at} * y{at} <= 2" for at in range(25)} | {"low": "level < 7"}
    return Space.from_dict({"options": options, "constraints": constraints})


def test_draws_are_uniform_and_independent_where_hardly_any_whole_row_is_valid(pairs):
    rows = pairs.random(3000, np.random.default_rng(0))
    assert len(np.unique(np.nan_to_num(rows), axis=0)) == 3000
    counts = Counter(map(tuple, rows[:, :4].tolist()))
    assert set(counts) == {one + other for one in PAIRS for other in PAIRS}
    assert chisquare(list(counts.values())).pvalue > 0.001
    assert {(one["on"], one["level"]) for one in pairs.decode(rows)} == {(False, None), (True, 0.5), (True, 3)}
    assert not {*map(bytes, pairs.random(5, np.random.default_rng(0), rows))} & {*map(bytes, rows)}


def test_a_repair_changes_only_the_part_that_needs_it(pairs):
    (start,) = pairs.decode(pairs.random(1, np.random.default_rng(1)))
    start |= {"x3": 1, "y3": 2, "on": False, "level": None}
    for find in (pairs.closest, pairs.complete):
        assert find({"x3": 8}, start) == start | {"x3": 8, "y3": 0}
        assert find({"level": 3}, start) == start | {"on": True, "level": 3}
        assert find({"x3": 8, "y3": 1}, start) is None
        assert find({"level": 7}, start) is None
    assert pairs.violations(start | {"x3": 8, "on": True, "level": 7}) == ["r3", "low"]
    assert pairs.violations(start | {"x3": 5}) == ["the values of x3", "r3"]


def test_shares_that_sum_to_one_leave_other_ranges_continuous():
    options = dict.fromkeys("abcd", {"min": 0.0, "max": 1.0})  # noqa: RUF024
    space = Space.from_dict({"options": options, "constraints": {"whole": "a + b + c == 1"}})
    rows = space.random(2000, np.random.default_rng(0))
    assert np.allclose(rows[:, :3].sum(axis=1), 1) and len(np.unique(rows[:, 3])) > 1900
    assert np.allclose(rows.mean(axis=0), [1 / 3, 1 / 3, 1 / 3, 1 / 2], atol=0.03)


@pytest.mark.parametrize(("low", "high", "digits"), [(0, 1, 5), (-3e8, 4e8, -3), (1e-30, 5e-30, 35)])
def test_a_continuous_number_is_cut_as_python_rounds_it(low, high, digits):
    codes = np.random.default_rng(0).uniform(low, high, 500)
    rounded = ContinuousOption("x", bounds=(low, high)).rounded(codes)
    assert rounded.tolist() == [round(code, digits) for code in codes.tolist()]


def test_a_value_off_the_grid_is_completed_only_where_the_grid_has_the_rest():
    options = {"a": {"min": 0.0, "max": 1.0}, "b": [0.1, 0.25], "c": [0.3, 0.5, 0.6]}
    space = Space.from_dict({"options": options, "constraints": {"whole": "a + b + c == 1"}})
    for b, c in itertools.product(options["b"], options["c"]):
        assert space.complete({"a": round(1 - b - c, 2)}) == {"a": round(1 - b - c, 2), "b": b, "c": c}
    assert space.complete({"a": 0.123}) is None
