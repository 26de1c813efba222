"""From repeated runs to one value and one weight for each configuration."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from influence.core import TOLERATED, InfluenceError
from influence.model.coverage.measured import Measured, Repeats
from influence.model.training import Training

if TYPE_CHECKING:
    from influence.space import Space

_POOLED_RUNS = 4  # a row's own variance is mixed with the usual one, as if that came from this many runs
_MAGNITUDES = 1e-100, 1e100


def successes(
    measured: Measured, matrix: np.ndarray, repeats: Repeats, status: Sequence[str] | np.ndarray | None
) -> tuple[np.ndarray, Repeats]:
    """The runs to learn from: those that succeeded, of the configurations that did not fail."""
    if status is None:
        return matrix, repeats
    ok = np.asarray(status, str) == "ok"
    kept = np.flatnonzero(ok & measured.at(matrix).ok)
    if ok.any() and not len(kept):
        cause = f"every configuration failed in more than {TOLERATED:.0%} of its runs"
        raise InfluenceError(cause, fix="To learn from the runs that succeeded all the same, leave out the others.")
    return matrix[kept], [repeats[row] for row in kept.tolist()]


def gather(space: Space, matrix: np.ndarray, repeats: Repeats) -> tuple[Training, float | None]:
    """The distinct rows in a fixed order, each with the median of its runs; and the usual noise of a run, in %."""
    counts = [len(runs) for runs in repeats]
    if not sum(counts):
        raise InfluenceError("there is no successful measurement to learn from", fix="Measure some configurations.")
    values = np.concatenate([np.asarray(runs, dtype=float) for runs in repeats])
    _check(values)
    rows = np.repeat(np.asarray(matrix, dtype=float), counts, axis=0)
    _, first, owner = np.unique(np.nan_to_num(rows, nan=-np.inf), axis=0, return_index=True, return_inverse=True)
    order = np.lexsort((values, owner.ravel()))
    values, sizes = values[order], np.bincount(owner.ravel())
    starts = np.cumsum(sizes) - sizes
    y = (values[starts + (sizes - 1) // 2] + values[starts + sizes // 2]) / 2
    spread = np.log(values) if (values > 0).all() else values / (np.abs(values).mean() or 1.0)
    squares = np.add.reduceat((spread - np.repeat(np.add.reduceat(spread, starts) / sizes, sizes)) ** 2, starts)
    weights, noise = _weights(squares, sizes)
    return Training(space, rows[first], y, weights), noise


def _weights(squares: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float | None]:
    repeated = sizes > 1
    if not repeated.any():
        return np.ones(len(sizes)), None
    variances = squares[repeated] / (sizes[repeated] - 1)
    usual = float(np.minimum(variances, 25 * np.median(variances)).mean())
    if usual < 1e-24:
        return np.ones(len(sizes)), 0.0
    own = (squares + _POOLED_RUNS * usual) / (sizes - 1 + _POOLED_RUNS)
    # No formula is perfect, so repeating a row cannot make it count without limit.
    weights = np.maximum(1 / (1 + own / sizes / usual), 0.02)
    return weights / weights.mean(), 100 * usual**0.5


def _check(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InfluenceError("a measured value is NaN or infinite", fix="Leave out the runs that failed.")
    magnitudes = np.abs(values[values != 0])
    if len(magnitudes) and not _MAGNITUDES[0] <= magnitudes.min() <= magnitudes.max() <= _MAGNITUDES[1]:
        raise InfluenceError(
            f"measured values must be 0 or lie between {_MAGNITUDES[0]:g} and {_MAGNITUDES[1]:g} in magnitude",
            fix="Change the metric's unit, or leave out the runs that failed.",
        )
