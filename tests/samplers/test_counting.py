import pytest

from influence.space.sat import counting

FLAG = [False, True]


def test_the_fixed_options_match_brute_force(small):
    space, valid = small
    booleans = [option.name for option in space.options if option.kind == "boolean"]
    assert counting.fixed_options(space) == (
        [name for name in booleans if not any(row[name] for row in valid)],
        [name for name in booleans if all(row[name] for row in valid)],
    )


def test_what_only_follows_from_several_constraints_is_found(space_of):
    rules = "a or b", "a or not b", "not (c and a and d)", "c <= d"
    space = space_of(*rules, **dict.fromkeys("abcd", FLAG), depth={"values": [1, 2], "when": "c"})
    assert counting.fixed_options(space) == (["c", "depth"], ["a"])


def test_a_count_is_exact_beyond_floats_and_zero_on_a_clash(space_of):
    options = {f"o{i}": FLAG for i in range(200)}
    assert space_of(*(f"o{i} or o{i + 1}" for i in range(0, 200, 2)), **options).count() == 3**100
    assert space_of("a", "not a", a=FLAG).count() == 0


def test_ganak_agrees_with_brute_force(small):
    pytest.importorskip("pyganak")
    space, valid = small
    if space.rows is None:
        assert counting._ask_ganak(space.cnf) == len(valid)
    assert space.count() == len(valid)


@pytest.mark.parametrize("ganak", ["raise ImportError", "import os; os.kill(os.getpid(), 9)"])
def test_a_count_needs_no_ganak(space_of, tmp_path, monkeypatch, ganak):
    (tmp_path / "pyganak.py").write_text(ganak)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    space = space_of("x * y <= 500", x={"min": 1, "max": 100}, y={"min": 1, "max": 100})
    assert counting._ask_ganak(space.cnf) is None
    assert space.count() == sum(min(100, 500 // x) for x in range(1, 101))


def test_a_range_too_wide_for_clauses_is_counted_by_trying(space_of):
    options = {"x": {"min": 1, "max": 5000}, "y": {"values": [1, 2, 3], "when": "a"}, "a": FLAG, "b": FLAG, "c": FLAG}
    space = space_of("not a or x % y == 0", "b or c", **options)
    assert not space.cnf.exact
    assert space.count() == (5000 + 5000 + 2500 + 1666) * 3
    assert space_of("x < y", x={"min": 1, "max": 10**6}, y={"min": 1, "max": 10**6}).count() is None
