from itertools import product

import numpy as np
import pytest

from influence import Space, Study
from influence.core import Metric
from influence.report.terminal.brief import brief
from influence.search.auto.hypervolume import expected_volume, runs_since_gain, undominated_boxes


def random_front(objectives, seed):
    """Whole numbers from 0 to 5, with ties and dominated points."""
    return np.random.default_rng(seed).integers(6, size=(7, objectives)).astype(float)


@pytest.mark.parametrize(("objectives", "seed"), list(product((2, 3, 4), range(3))))
def test_the_boxes_hold_each_undominated_cell_once(objectives, seed):
    front = random_front(objectives, seed)
    lower, upper = undominated_boxes(front, np.full(objectives, 6.0), 1000)
    cells = np.array(list(product(np.arange(-0.5, 7), repeat=objectives)))[:, None]
    free = ~(front < cells).all(axis=2).any(axis=1) & (cells < 6).all(axis=(1, 2))
    assert (((lower < cells) & (cells < upper)).all(axis=2).sum(axis=1) == free).all()


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_expected_volume_is_the_mean_over_draws(objectives):
    rng, front = np.random.default_rng(0), random_front(objectives, 1)
    mean, std = np.full(objectives, 1.5), np.linspace(0.5, 1, objectives)
    draws, points = rng.normal(mean, std, (200_000, objectives)), rng.uniform(-3, 6, (200_000, objectives))
    added = (draws < points).all(axis=1) & ~(front < points[:, None]).all(axis=2).any(axis=1)
    boxes = undominated_boxes(front, np.full(objectives, 6.0), 1000)
    assert expected_volume(mean[None], std[None], boxes)[0] == pytest.approx(9**objectives * added.mean(), rel=0.05)


def test_many_objectives_keep_a_limited_number_of_boxes():
    front = np.random.default_rng(0).dirichlet(np.ones(8), 60)
    assert undominated_boxes(front, np.ones(8), 50).shape == (2, 50, 8)


def test_a_gain_in_any_part_of_the_front_counts():
    costs = np.array([[1, 9], [9, 1], [4, 4], [3.99, 4], [np.inf, np.inf], [5, 5]])
    assert runs_since_gain(costs, 0.01) == 3
    assert runs_since_gain(costs[:, :1], 0.01) == 5


def test_the_runs_spread_along_a_concave_front(pose, drive):
    """A weighted sum of the objectives would find only its ends."""
    space = Space.from_dict({"options": {"angle": {"min": 0, "max": 90}, "waste": {"min": 0, "max": 4}}})

    def measure(c):
        radius, angle = 1 + 0.1 * abs(c["waste"] - 1), np.radians(c["angle"])
        return {"time": np.exp(radius * np.cos(angle)), "size": np.exp(radius * np.sin(angle))}

    history = drive("auto", pose(space, metrics=(Metric("time"), Metric("size"))), measure, 24)
    angles = sorted(seen.configuration["angle"] for seen in history if seen.configuration["waste"] == 1)
    assert np.diff([0, *angles, 90]).max() <= 20


def test_the_smallest_screen_shows_both_ends_of_the_front(monkeypatch):
    monkeypatch.setenv("LINES", "24")
    study = Study(
        Space.from_dict({"options": {"level": {"min": 1, "max": 20}}}), metrics={"time": "min", "size": "min"}
    )
    for level in range(1, 21):
        study.tell({"level": level}, {"time": level, "size": 900 - 7 * level})
    rows = [line.split() for line in brief(study.outcome()).splitlines()]
    assert {"893", "760"} <= {row[1] for row in rows if len(row) > 1}
