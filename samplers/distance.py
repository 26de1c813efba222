"""Samplers that go by the distance between rows."""

from collections.abc import Callable, Iterator

import numpy as np

from influence.core import InfluenceError
from samplers.candidates import coordinates, pool
from samplers.task import Rounds, Task
from samplers.views import Row


def _binomial(steps: np.ndarray) -> np.ndarray:
    logs = np.concatenate([[0.0], np.cumsum(np.log(steps[:0:-1] / steps[1:]))])
    return np.exp(logs - logs.max())


# The weight of each distance, given their positions 0, 1, 2, ... from the nearest to the farthest.
DISTRIBUTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "uniform": np.ones_like,
    "binomial": _binomial,
    "normal": lambda steps: np.exp(-0.5 * ((steps - steps.mean()) / (len(steps) / 6)) ** 2),
    "geometric": lambda steps: 0.5**steps,
}


def _from_minimal(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pool, its coordinates, and each row's distance from the minimal row."""
    rows, base = pool(task), task.space.base
    points = coordinates(task.space, rows)
    return rows, points, np.abs(points - coordinates(task.space, base[None])).sum(axis=1)


def distance_based(task: Task) -> Rounds:
    """From the minimal row on, always the row that is farthest from the nearest one taken."""
    rows, points, start = _from_minimal(task)

    def picks() -> Iterator[Row]:
        nearest, total = np.full(len(rows), np.inf), np.zeros(len(rows))
        pick = int(start.argmin())
        for _ in range(len(rows)):
            yield rows[pick]
            distances = np.abs(points - points[pick]).sum(axis=1)
            nearest, total = np.minimum(nearest, distances), total + distances
            nearest[pick] = -1
            pick = int(np.where(nearest >= nearest.max() - 1e-6, total, -1).argmax())

    yield picks()


def distribution_aware(task: Task) -> Rounds:
    """Draw a distance from the minimal row, then a row at that distance (Kaltenecker et al., 2019)."""
    name = task.recipe.distribution or "uniform"
    if name not in DISTRIBUTIONS:
        raise InfluenceError(f"unknown distribution {name!r}", fix=f"Use one of: {', '.join(DISTRIBUTIONS)}.")
    rows, _, distances = _from_minimal(task)
    _, bucket = np.unique(np.rint(distances), return_inverse=True)
    buckets = [np.flatnonzero(bucket == b).tolist() for b in range(bucket.max() + 1)]
    weights = DISTRIBUTIONS[name](np.arange(len(buckets), dtype=float)) + 1e-300

    def picks() -> Iterator[Row]:
        while weights.any():
            b = task.rng.choice(len(buckets), p=weights / weights.sum())
            yield rows[buckets[b].pop()]
            weights[b] *= bool(buckets[b])

    yield picks()
