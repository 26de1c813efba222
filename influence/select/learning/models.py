"""Each algorithm's time where it was not measured: by kernel regression on nearby inputs, or by tensor completion."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from influence.model import Training, choose_shape, complete
from influence.select.timings import Timings
from influence.space import ChoiceOption, Space

_NEIGHBOURS = 32
_CHUNK_CELLS = 1 << 22
_HALF_WEIGHT = 0.05  # the distance at which a measured input counts half as much as at the input itself
_OTHER_REACH = 0.5  # along inputs other than the process count, in usual gaps between measured values
_OTHER_LEVEL = 6.0  # the distance between two levels of a choice
_OTHER_PARITY = 1.0  # the distance between a power of two and another count


class Smoothing(NamedTuple):
    """How far a measurement carries along the process count, in usual gaps, and in which directions.

    With a drift of 0 a crossover stays at one size as processes are added; with 1 it stays at one size per process.
    """

    reach: float = 1.5
    drifts: tuple[float, ...] = (0.0, 0.5, 1.0)


class ExpectedLoss(NamedTuple):
    """Of shape (points, algorithms): the neighbours' mean loss, its deviation, and the share of them that ran it."""

    loss: np.ndarray
    spread: np.ndarray
    support: np.ndarray


class Embedding:
    """Coordinates in which the sum of absolute differences is the distance between two inputs."""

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
        """With `inside`, a number beyond the measured range samples at its edge, so that no drift is extrapolated."""
        timings = self._timings
        numbers = np.clip(points, self._lowest, timings.points.max(axis=0)) if inside else points
        levels = [points[:, [c]] == np.unique(timings.points[:, c]) for c in timings.categorical]
        parity = timings.powers(points) * _OTHER_PARITY
        return np.column_stack([self.numbers(numbers, drift), parity, *(part * _OTHER_LEVEL / 2 for part in levels)])


def forecast(timings: Timings, points: np.ndarray, smoothing: Smoothing) -> ExpectedLoss:
    embed = Embedding(timings, smoothing.reach)
    losses = np.nan_to_num(timings.losses)
    observed = np.hstack([timings.ran, losses, losses**2])
    means = np.mean([_neighbour_means(embed, timings, points, drift, observed) for drift in smoothing.drifts], axis=0)
    support, first, second = np.split(means, 3, axis=1)
    loss = first / np.maximum(support, 1e-300)
    spread = np.sqrt(np.maximum(second / np.maximum(support, 1e-300) - loss**2, 0))
    return ExpectedLoss(np.where(support > 0, loss, np.inf), spread, support)


def _neighbour_means(
    embed: Embedding, timings: Timings, points: np.ndarray, drift: float, observed: np.ndarray
) -> np.ndarray:
    from scipy.spatial import KDTree

    known, asked = embed(timings.points, drift), embed(points, drift, inside=True)
    tree, ranks = KDTree(known), list(range(1, min(_NEIGHBOURS, len(known)) + 1))
    means, count = [], timings.count
    # With one measured count, nothing says where its crossovers lie at another. A narrow win there is not copied.
    single = count is not None and not np.ptp(timings.points[:, count])
    blurred = points[:, count] != timings.points[0, count] if single else np.zeros(len(points), bool)
    for part in np.array_split(np.arange(len(asked)), 1 + len(asked) * len(ranks) * observed.shape[1] // _CHUNK_CELLS):
        distances, near = tree.query(asked[part], k=ranks, p=1)
        # Dividing by the distance makes the mean pass through the measurements, and run almost straight between them.
        weights = np.exp(distances[:, :1] - distances) / np.where(blurred[part, None], 1, distances + _HALF_WEIGHT)
        means.append(np.einsum("pk,pka->pa", weights / weights.sum(axis=1, keepdims=True), observed[near]))
    return np.vstack(means)


def fill_in(timings: Timings, seed: int) -> tuple[Timings, float]:
    """For algorithms that were measured at different inputs: complete the table with a tensor model.

    Each algorithm gets a time throughout the range in which it ran. Also returns the model's held-out error.
    """
    rows, columns = np.nonzero(timings.ran)
    choice = ChoiceOption("_".join(timings.space.names) + "_algorithm", timings.algorithms)
    space = Space([*timings.space.options, choice])
    training = Training(
        space, np.column_stack([timings.points[rows], columns]), timings.logs[rows, columns], np.ones(len(rows))
    )
    trial = choose_shape(training, seed)
    model = complete(training, trial.shape, seed)
    logs = np.where(timings.ran, timings.logs, np.nan)
    for algorithm in np.unique(columns):
        own = timings.points[timings.ran[:, algorithm]]
        covered = ~timings.failed[:, algorithm]
        for column in timings.numeric:
            # A random sample falls short of the ends of its range by about one row's share.
            below = np.sort(timings.points[:, column]).searchsorted
            slack = 5 * len(timings) / len(own) if len(np.unique(own[:, column])) > len(own) / 4 else 0
            place = below(timings.points[:, column])
            covered &= (below(own[:, column].min()) - slack <= place) & (place <= below(own[:, column].max()) + slack)
        for column in timings.categorical:
            covered &= np.isin(timings.points[:, column], own[:, column])
        logs[covered, algorithm] = model(np.column_stack([timings.points[covered], np.full(covered.sum(), algorithm)]))
    return replace(timings, logs=logs), trial.error
