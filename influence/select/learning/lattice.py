"""Cutting the inputs into cells that rules can name: each measured value, and the stretches between them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from influence.select.selector import Test
from influence.select.timings import Timings, is_power_of_two

_MOST_VALUES = 64
_MOST_PARTS = 4  # of the stretch between two measured values
_MOST_POINTS = 16_000


class Lattice(NamedTuple):
    """Points that stand for the cells, the measured inputs first, and every test that tells two cells apart."""

    points: np.ndarray
    measured: int
    edges: dict[int, list[Test]]  # for each numeric input, rising


def make_lattice(timings: Timings, seed: int) -> Lattice:
    edges, samples = {}, []
    for column, option in enumerate(timings.space.options):
        values = np.unique(timings.points[:, column])
        if option.ordered:
            edges[column], values = _cells(timings, column, values, option.whole)
        elif len(values) == 1:
            values = option.codes
        samples.append(values)
    if math.prod(map(len, samples)) <= _MOST_POINTS:
        points = np.stack(np.meshgrid(*samples, indexing="ij"), axis=-1).reshape(-1, len(samples))
    else:
        # Too many to list: move measured inputs, in some of their columns, to other cells.
        rng = np.random.default_rng(seed)
        points = timings.points[rng.integers(len(timings), size=_MOST_POINTS)]
        for column, values in enumerate(samples):
            moved = rng.random(_MOST_POINTS) < (0.8 if column in edges else 0.1)
            points[moved, column] = rng.choice(values, moved.sum())
    measured = np.unique(timings.points, axis=0)
    both = np.vstack([measured, points])
    return Lattice(both[np.sort(np.unique(both, axis=0, return_index=True)[1])], len(measured), edges)


def _cells(timings: Timings, column: int, values: np.ndarray, whole: bool) -> tuple[list[Test], np.ndarray]:
    """The tests between a numeric input's cells, and at least one value in each cell."""
    if len(values) > _MOST_VALUES:
        values = values[np.linspace(0, len(values) - 1, _MOST_VALUES).astype(int)]
    low, high = float(values[0]), float(values[-1])
    cuts = [cut for pair in pairwise(values.tolist()) for cut in _cuts(*pair, whole)]
    edges = [Test(column, kind, value) for value in values.tolist() for kind in ("<", "<=")]
    edges = sorted([*edges, *(Test(column, "<=", cut) for cut in cuts)], key=lambda test: (test.code, test.kind))
    edges = edges[1:-1] or edges  # no rule may begin where the measurements end
    samples = [*values, *cuts, *(_middle(*pair, whole) for pair in pairwise(sorted([*values.tolist(), *cuts])))]
    if low == high:
        samples += [low - 1, high + 1]
    if column == timings.count and timings.mixed_counts:
        # Rules may ask for a power of two, so both kinds of count must stand in each stretch that holds both.
        powers = 2.0 ** np.arange(math.ceil(math.log2(high)) + 2)
        samples += [*powers[powers >= low / 2], *(powers[powers >= low] - 1), high + 1]
        samples += [value + 1 for value in samples if value < high and is_power_of_two(np.array(value))]
    return edges, np.unique(samples)


def _middle(low: float, high: float, whole: bool) -> float:
    middle = math.sqrt(low) * math.sqrt(high) if low > 0 else (low + high) / 2
    return float(round(middle)) if whole else middle


def _cuts(low: float, high: float, whole: bool) -> list[float]:
    """Round numbers that part a wide stretch, so that a crossover can lie inside it."""
    octaves = math.log2(high / low) if low > 0 else 1
    parts = 1 if octaves < 0.5 else min(max(round(octaves), 2), _MOST_PARTS)
    places = np.geomspace(low, high, parts + 1) if low > 0 else np.linspace(low, high, parts + 1)
    cuts = {round(cut) if whole and is_power_of_two(cut.round()) else float(f"{cut:.2g}") for cut in places[1:-1]}
    return sorted(
        {float(round(cut) if whole else cut) for cut in cuts if low + whole <= cut <= high - whole} - {low, high}
    )
