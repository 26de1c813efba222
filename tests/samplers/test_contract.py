"""What every sampler promises."""

import zlib

import pytest

from influence import InfluenceError
from influence.search.sampling import SAMPLERS
from samplers.covering import shrinking

CROSSES = [
    "pair-wise+box-behnken",
    "covering+plackett-burman",
    "uniform+sobol",
    "all+full-factorial",
    "random+d-optimal",
]
every_sampler = pytest.mark.parametrize("name", [*SAMPLERS, *CROSSES])


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(shrinking, "_PATIENCE", 30)


def check(rows, valid):
    assert rows
    assert all(row in valid for row in rows)
    assert len({tuple(row.values()) for row in rows}) == len(rows)


def rough(configuration):
    """Values with no pattern, and some failures."""
    number = zlib.crc32(repr(configuration).encode())
    return None if number % 7 == 0 else 1 + number % 100


@every_sampler
def test_a_plan_is_valid_distinct_seeded_and_within_n(small, plan, name):
    space, valid = small
    rows = plan(space, name, seed=3)
    check(rows, valid)
    few = plan(space, name, n=4, seed=3)
    check(few, valid)
    assert min(4, len(rows)) <= len(few) <= 4
    assert few == plan(space, name, n=4, seed=3)


@every_sampler
def test_a_strategy_gives_valid_rows_and_resumes_where_it_was(small, rounds, name):
    space, valid = small
    rows = [row for batch in rounds(space, name, rough, budget=30) for row in batch]
    check(rows, valid)
    half = len(rows) // 2
    assert [row for batch in rounds(space, name, rough, budget=30, done=rows[:half]) for row in batch] == rows[half:]


@pytest.mark.parametrize(
    "name", ["all", "full-factorial", "all+full-factorial", "latin-hypercube", "sobol", "d-optimal"]
)
def test_a_large_n_gives_the_whole_space(small, plan, name):
    space, valid = small
    assert len(plan(space, name, n=len(valid) + 5)) == len(valid)


@pytest.mark.parametrize("name", [name for name, sampler in SAMPLERS.items() if sampler.endless])
def test_an_endless_sampler_ends_with_the_space(small, rounds, name):
    space, valid = small
    assert sum(map(len, rounds(space, name, rough))) == len(valid)


@every_sampler
def test_ranges_too_wide_to_list_are_sampled(space_of, plan, name):
    space = space_of(
        "not fast or rate < 0.5",
        fast=[False, True],
        size={"min": 1, "max": 10**12},
        rate={"min": 0.01, "max": 1.0},
        damp={"min": 0.0, "max": 2.0, "when": "fast"},
    )
    if name == "all+full-factorial":
        with pytest.raises(InfluenceError, match="more than"):
            plan(space, name)
        return
    rows = plan(space, name, n=6, levels=3) if name == "covering" else plan(space, name, n=6)
    assert len({tuple(row.values()) for row in rows}) == 6
    for row in rows:
        assert 1 <= row["size"] <= 10**12 and 0.01 <= row["rate"] <= 1
        assert (row["rate"] < 0.5 and 0 <= row["damp"] <= 2) if row["fast"] else row["damp"] is None


@pytest.mark.parametrize("name", ["all", "full-factorial", "factorial", "grid", "pair-wise", "t-wise"])
def test_a_plan_past_the_limit_is_refused_but_a_part_of_it_is_not(space_of, plan, name):
    space = space_of(**{f"o{i}": [False, True] for i in range(400)})
    with pytest.raises(InfluenceError, match="Ask for fewer with -n"):
        plan(space, name)
    assert len(plan(space, name, n=10)) == 10
