import itertools
from collections import Counter

import numpy as np
import pytest

from influence import InfluenceError
from influence.search.sampling import draw
from samplers import Recipe
from samplers.designs.orthogonal import resolution_five

FLAG = [False, True]


@pytest.fixture
def points(space_of, plan):
    """A design on `k` numbers from -100 to 100."""

    def make(name, k, **settings):
        space = space_of(**{f"x{i}": {"min": -100, "max": 100} for i in range(k)})
        return [tuple(row.values()) for row in plan(space, name, **settings)]

    return make


def test_factorial_and_grid_cross_evenly_spread_values(points):
    assert set(points("factorial", 3)) == set(itertools.product((-100, 100), repeat=3))
    assert set(points("factorial", 2, levels=3)) == set(itertools.product((-100, 0, 100), repeat=2))
    assert set(points("grid", 2, share=0.025)) == set(itertools.product((-100, -50, 0, 50, 100), repeat=2))


def test_one_factor_at_a_time_moves_each_number_from_the_centre(points):
    assert points("one-factor-at-a-time", 2) == [(0, 0), (-100, 0), (0, -100), (100, 0), (0, 100)]


def test_central_composite_lies_on_a_sphere(points):
    centre, *others = points("central-composite", 3)
    assert centre == (0, 0, 0)
    assert Counter(np.count_nonzero(others, axis=1).tolist()) == {1: 6, 3: 8}
    assert np.linalg.norm(others, axis=1) == pytest.approx(100, abs=1)


def test_box_behnken_has_the_middles_of_the_edges(points):
    edges = {point for point in itertools.product((-100, 0, 100), repeat=3) if point.count(0) == 1}
    assert set(points("box-behnken", 3)) == edges | {(0, 0, 0)}


@pytest.mark.parametrize(("k", "runs"), [(3, 8), (5, 16), (6, 32), (8, 64), (11, 128)])
def test_a_fraction_keeps_effects_and_pairs_apart(k, runs):
    cube = resolution_five(k)
    effects = np.column_stack([cube, *(a * b for a, b in itertools.combinations(cube.T, 2))])
    assert len(cube) == runs
    assert (effects.T @ effects == runs * np.eye(effects.shape[1])).all()


@pytest.mark.parametrize(
    ("k", "levels", "n", "runs"),
    [
        (7, 2, None, 8),
        (11, 2, None, 12),
        (17, 2, None, 20),
        (4, 3, 9, 9),
        (5, 3, 81, 81),
        (6, 5, 25, 25),
        (3, 7, 49, 49),
    ],
)
def test_plackett_burman_holds_each_pair_of_levels_equally_often(points, k, levels, n, runs):
    rows = points("plackett-burman", k, levels=levels, n=n)
    assert len(rows) == runs
    for one, other in itertools.combinations(zip(*rows, strict=True), 2):
        assert list(Counter(zip(one, other, strict=True)).values()) == [runs // levels**2] * levels**2


@pytest.mark.parametrize("name", ["latin-hypercube", "sobol"])
def test_each_stratum_of_each_number_gets_one_point(space_of, plan, name):
    rows = plan(space_of(x={"min": 0.0, "max": 16.0}, y={"min": 0.0, "max": 16.0}, c=list("pqrs")), name, n=16)
    assert all(sorted(int(row[number]) for row in rows) == list(range(16)) for number in "xy")
    assert set(Counter(row["c"] for row in rows).values()) == {4}


def test_d_optimal_reaches_the_largest_determinant(space_of, plan):
    def determinant(rows):
        design = np.array([[1, x, y, x * x, y * y, x * y] for x, y in rows])
        return np.linalg.det(design.T @ design)

    rows = [tuple(row.values()) for row in plan(space_of(x=[-1, 0, 1], y=[-1, 0, 1]), "d-optimal", n=7)]
    every = itertools.combinations(itertools.product((-1, 0, 1), repeat=2), 7)
    assert determinant(rows) == pytest.approx(max(map(determinant, every)))


def test_distance_based_starts_at_both_ends_and_keeps_rows_apart(space_of, plan):
    rows = np.array([list(r.values()) for r in plan(space_of(**dict.fromkeys("abcdef", FLAG)), "distance-based", n=4)])
    assert rows[:2].sum(axis=1).tolist() == [0, 6]
    assert min((one != other).sum() for one, other in itertools.combinations(rows, 2)) == 3


def test_distribution_aware_follows_the_distribution_of_distances(space_of, plan):
    space = space_of(**{f"o{i}": FLAG for i in range(12)})

    def counts(distribution):
        return np.array(
            [sum(row.values()) for row in plan(space, "distribution-aware", n=60, distribution=distribution)]
        )

    assert set(counts("uniform")) == set(range(13))
    assert counts("binomial").std() < 2.2 < counts("uniform").std()
    assert counts("normal").mean() == pytest.approx(6, abs=1)
    assert counts("geometric").mean() < 3


def test_a_cross_is_every_pick_with_every_point_and_broken_points_move(space_of, plan):
    space = space_of("not a or x <= 6", a=FLAG, b=FLAG, x={"min": 0, "max": 10})
    rows = {tuple(row.values()) for row in plan(space, "feature-wise+factorial", levels=3)}
    assert rows == {(0, b, x) for b in FLAG for x in (0, 5, 10)} | {(1, 0, x) for x in (0, 5, 6)}


def test_a_conditional_number_gets_its_design_where_it_is_active(space_of, plan):
    numbers = {name: {"min": 0, "max": 4, "when": f"s == '{name}'"} for name in "uv"}
    rows = {tuple(row.values()) for row in plan(space_of(s=["u", "v"], **numbers), "all+factorial")}
    assert rows == {("u", 0, None), ("u", 4, None), ("v", None, 0), ("v", None, 4)}


def test_only_keeps_the_other_options_minimal(space_of):
    space = space_of("a <= c", **dict.fromkeys("abcd", FLAG))
    rows = draw(space, Recipe("all", only=("a", "b")))
    assert sorted(rows.tolist()) == [[0, 0, 0, 0], [0, 1, 0, 0], [1, 0, 1, 0], [1, 1, 1, 0]]


def test_all_of_a_few_options_needs_no_list_of_the_whole_space(space_of):
    space = space_of("o0 <= o1", **{f"o{i}": FLAG for i in range(40)})
    assert len(draw(space, Recipe("all", only=("o0", "o1", "o2")))) == 6


def test_levels_that_make_no_orthogonal_array_are_refused(points):
    with pytest.raises(InfluenceError, match="prime number of levels"):
        points("plackett-burman", 3, levels=4)


def test_a_short_d_optimal_plan_sees_every_level(space_of, plan):
    space = space_of(a=FLAG, s=["j", "g", "r"], x=list(range(5)), w={"min": 0.5, "max": 1.9, "when": "s == 'r'"})
    rows = plan(space, "d-optimal", n=6)
    assert {row["s"] for row in rows} == {"j", "g", "r"}
    assert all(len(repr(row["w"])) <= 7 for row in rows)
