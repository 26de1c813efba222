"""One run-time model for each algorithm: its time over the best, as a weighted mean of the nearest measured inputs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from influence.select.timings import Timings

_NEIGHBOURS = 32
_CHUNK_CELLS = 1 << 22
_AT_HOME = 0.05  # the distance at which a measured input counts half as much as at the input itself
_OTHER_REACH = 0.5  # along inputs other than the process count, in usual gaps between measured values
_OTHER_LEVEL = 6.0  # the distance between two levels of a choice
_OTHER_PARITY = 1.0  # the distance between a power of two and another count


class Smoothing(NamedTuple):
    """How far a measurement carries along the process count, in usual gaps, and in which directions.

    With a drift of 0 a crossover stays at one size as processes are added; with 1 it stays at one size per process.
    """

    reach: float = 1.5
    drifts: tuple[float, ...] = (0.0, 0.5, 1.0)


class Forecast(NamedTuple):
    """For each point and algorithm: the loss, how far the neighbours disagree, and the share of them it ran in."""

    loss: np.ndarray
    spread: np.ndarray
    support: np.ndarray


class Ruler:
    """Coordinates in which the sum of absolute differences says how little two inputs tell of each other."""

    def __init__(self, timings: Timings, reach: float = 1.0) -> None:
        self._timings = timings
        self._lowest = timings.points.min(axis=0)
        self._units = {}
        varied = [column for column in timings.numeric if np.ptp(timings.points[:, column]) or column == timings.count]
        for column in varied:
            values = np.unique(self._scaled(timings.points, column))
            # Scattered values lie close along one input, but their neighbours in all inputs do not.
            least = np.ptp(values) / (2 * len(timings) ** (1 / len(varied)))
            gap = max(np.median(np.diff(values)), least) if len(values) > 1 else 1.0
            self._units[column] = gap * (reach if column == timings.count else _OTHER_REACH)

    def _scaled(self, points: np.ndarray, column: int) -> np.ndarray:
        lowest, values = self._lowest[column], points[:, column]
        if lowest > 0:
            return np.log2(np.maximum(values, lowest / 16))
        return np.log2(1 + np.maximum(values, 0)) if lowest == 0 and column == self._timings.size else values

    def numbers(self, points: np.ndarray, drift: float = 0.0) -> np.ndarray:
        count, size = self._timings.count, self._timings.size
        scaled = {column: self._scaled(points, column) for column in self._units}
        if count in scaled and size in scaled and self._lowest[count] > 0 and self._lowest[size] >= 0:
            scaled[size] = scaled[size] - drift * scaled[count]
        return np.column_stack([np.empty((len(points), 0)), *(scaled[c] / unit for c, unit in self._units.items())])

    def __call__(self, points: np.ndarray, drift: float = 0.0, *, inside: bool = False) -> np.ndarray:
        """With `inside`, a number beyond the measured range stands at its edge, so that no drift is extrapolated."""
        timings = self._timings
        numbers = np.clip(points, self._lowest, timings.points.max(axis=0)) if inside else points
        levels = [points[:, [c]] == np.unique(timings.points[:, c]) for c in timings.categorical]
        parity = timings.powers(points) * _OTHER_PARITY
        return np.column_stack([self.numbers(numbers, drift), parity, *(part * _OTHER_LEVEL / 2 for part in levels)])


def forecast(timings: Timings, points: np.ndarray, smoothing: Smoothing) -> Forecast:
    ruler = Ruler(timings, smoothing.reach)
    losses = np.nan_to_num(timings.losses)
    observed = np.hstack([timings.ran, losses, losses**2])
    means = np.mean([_neighbour_means(ruler, timings, points, drift, observed) for drift in smoothing.drifts], axis=0)
    support, first, second = np.split(means, 3, axis=1)
    loss = first / np.maximum(support, 1e-300)
    spread = np.sqrt(np.maximum(second / np.maximum(support, 1e-300) - loss**2, 0))
    return Forecast(np.where(support > 0, loss, np.inf), spread, support)


def _neighbour_means(
    ruler: Ruler, timings: Timings, points: np.ndarray, drift: float, observed: np.ndarray
) -> np.ndarray:
    from scipy.spatial import KDTree

    known, asked = ruler(timings.points, drift), ruler(points, drift, inside=True)
    tree, ranks = KDTree(known), list(range(1, min(_NEIGHBOURS, len(known)) + 1))
    means = []
    for part in np.array_split(asked, 1 + len(asked) * len(ranks) * observed.shape[1] // _CHUNK_CELLS):
        distances, near = tree.query(part, k=ranks, p=1)
        # Dividing by the distance makes the mean pass through the measurements, and run almost straight between them.
        weights = np.exp(distances[:, :1] - distances) / (distances + _AT_HOME)
        means.append(np.einsum("pk,pka->pa", weights / weights.sum(axis=1, keepdims=True), observed[near]))
    return np.vstack(means)
