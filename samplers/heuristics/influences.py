"""What measured rows say about the features: how much each matters, and which interact."""

from collections.abc import Iterable, Sequence

import numpy as np

from influence.space.rows import differ, first_rows, row_key
from samplers.heuristics.features import Combination, Features
from samplers.task import Task
from samplers.views import Row

_DEVIATIONS = 2  # a difference counts from this many standard deviations
_USUAL_NOISE = 0.01  # of one run, relative; the most that is assumed without repeats
_ROUNDING = 1e-9
_QUARTILE = 0.3186  # the lower quartile of the size of a standard normal number


class Influences:
    """The sum of single features' influences that explains the feature-wise rows, and departures from it."""

    def __init__(self, task: Task, features: Features, rows: Iterable[Row | None]) -> None:
        self._task, self._features = task, features
        good = [row for row in rows if np.isfinite(task.value(row))]
        matrix = first_rows(np.array(good).reshape(len(good), len(features.base)))
        self._singles = {row_key(row) for row in matrix}
        self._values = np.array([task.value(row) for row in matrix])
        self._inverse = np.linalg.pinv(self._design(matrix))
        self._repeats = [task.repeats(row) for row in matrix]
        sizes = np.abs(self._inverse @ self._values)[1:]
        # An influence of nothing still leaves a little weight: two idle features may matter together.
        self.strength = sizes + 0.05 * sizes.max(initial=0) + np.finfo(float).eps
        self.strength[[not np.isfinite(task.value(features.row(i))) for i in range(len(features))]] = 0

    def _design(self, rows: np.ndarray) -> np.ndarray:
        features = self._features
        changes = features.held(rows) & ~features.held(features.base)
        return np.concatenate([np.ones((*rows.shape[:-1], 1)), changes], axis=-1)

    def residual(self, row: Row | None, other: Row | None) -> tuple[float, float]:
        """How far the step from `other` to `row` is from the sum of influences, and that figure's noise at 100%."""
        if row is None or other is None:
            return np.nan, np.nan
        ends = np.array([self._task.value(row), self._task.value(other)])
        weights = (self._design(row) - self._design(other)) @ self._inverse
        scale = np.linalg.norm([*ends, *(weights * self._values)])
        return float(ends[0] - ends[1] - weights @ self._values), float(scale)

    def margins(self, residuals: Sequence[tuple[float, float]]) -> np.ndarray:
        """How large each residual can be from noise alone.

        Repeats show the noise. Without them the smallest residuals do, as most features do not interact.
        """
        sizes, scales = np.abs(np.array(residuals).reshape(-1, 2)).T
        spreads = [np.var(r, ddof=1) / np.mean(r) ** 2 / len(r) for r in self._repeats if len(r) > 1 and np.mean(r)]
        usable = (scales > 0) & np.isfinite(sizes)
        if spreads:
            noise = float(np.sqrt(np.mean(spreads)))
        elif usable.any():
            noise = min(_USUAL_NOISE, float(np.quantile(sizes[usable] / scales[usable], 0.25)) / _QUARTILE)
        else:
            noise = _USUAL_NOISE
        return _DEVIATIONS * max(noise, _ROUNDING) * scales

    def interactions(self, pairs: Iterable[Combination]) -> dict[Combination, float]:
        """The size of each interaction among these measured pairs that is more than noise."""
        features = self._features
        rows = {pair: row for pair in pairs if (row := features.row(*pair)) is not None}
        # Where one feature brings the other, nothing tells them apart.
        rows = {pair: row for pair, row in rows.items() if row_key(row) not in self._singles}
        order = sorted(rows, key=lambda pair: (int(differ(rows[pair], features.base).sum()), pair))
        residuals = [self.residual(rows[pair], features.base) for pair in order]
        found: dict[Combination, float] = {}
        between = np.zeros((len(features), len(features)))
        for pair, (size, _), margin in zip(order, residuals, self.margins(residuals), strict=True):
            held = np.flatnonzero(features.held(rows[pair]))
            own = size - between[np.ix_(held, held)].sum()  # a constraint may bring in a pair that is known
            if abs(own) > margin:
                found[pair] = between[pair] = own
        return found
