"""Turn a design's points into valid rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from influence.space.rows import differ
from samplers.views import Row, View

_BATCH = 64
_MOST_TRIED = 1024  # values of one number
_CONTINUOUS = 65


def repaired(space: View, points: np.ndarray, keep: Sequence[int] = (), exact: bool = True) -> Iterator[Row | None]:
    """Each point if it is valid, else the nearest valid row with the same codes in the factors `keep`."""
    mend, kept = space.closest if exact else space.complete, list(keep)
    for start in range(0, len(points), _BATCH):
        batch = points[start : start + _BATCH]
        rows = space.settle(batch).copy()
        good = _fits(space, rows, batch, kept)
        if not good.all():
            rows[~good], good[~good] = _nudged(space, batch[~good], kept)
        for point, row, fine in zip(batch, rows, good, strict=True):
            yield row if fine else mend({f: point[f] for f in kept}, point)


def _fits(space: View, rows: np.ndarray, points: np.ndarray, keep: list[int]) -> np.ndarray:
    return ~differ(rows[:, keep], points[:, keep]).any(axis=1) & space.valid(rows)


def _nudged(space: View, points: np.ndarray, keep: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Mend points by the smallest move of one number, and say where that worked."""
    rows, least = points.copy(), np.full(len(points), np.inf)
    for f, factor in enumerate(space.factors):
        if not factor.ordered or f in keep:
            continue
        codes = factor.thinned(_MOST_TRIED if factor.size else _CONTINUOUS)
        trials = np.repeat(points, len(codes), axis=0)
        trials[:, f] = np.tile(codes, len(points))
        settled = space.settle(trials)
        moves = np.nan_to_num(np.abs(factor.place(codes) - factor.place(points[:, [f]])), nan=1)
        moves[~_fits(space, settled, trials, keep).reshape(moves.shape)] = np.inf
        better = np.flatnonzero(moves.min(axis=1) < least)
        rows[better] = settled[better * len(codes) + moves[better].argmin(axis=1)]
        least[better] = moves[better].min(axis=1)
    return rows, np.isfinite(least)
