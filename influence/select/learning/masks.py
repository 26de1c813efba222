"""Where an algorithm can be used, judged from where it ran, where it was left out and where it failed."""

import numpy as np

from influence.select.learning.models import Embedding
from influence.select.timings import Timings, is_power_of_two

_SUPPORT = 0.5
_GAP = 2.0  # the usual distance between neighbouring measured inputs


def applicable(timings: Timings, points: np.ndarray, support: np.ndarray) -> np.ndarray:
    """A mask of points by algorithms. At least one is allowed, and so is a default that has never failed."""
    from scipy.spatial import KDTree

    embed = Embedding(timings, 1 / _GAP)
    known, asked = embed(timings.points), embed(points)
    measured = KDTree(known).query(asked, p=1)[0] == 0
    allowed = support > _SUPPORT
    for algorithm in np.flatnonzero(timings.ran.any(axis=0)):
        ran = timings.ran[:, algorithm]
        to_good, nearest = KDTree(known[ran]).query(asked, p=1)
        allowed[:, algorithm] = np.where(measured, to_good == 0, allowed[:, algorithm])
        allowed[:, algorithm] &= _like_its_runs(timings, ran, points)
        # Failures that the patterns explain say nothing about the points that fit the patterns.
        failed = timings.failed[:, algorithm] & ~ran & _like_its_runs(timings, ran, timings.points, ranges=False)
        if failed.any():
            # The limit may lie anywhere between a good run and a failed one, so no step is taken towards a failure.
            failures = KDTree(known[failed])
            clearance = np.minimum(failures.query(known[ran], p=1)[0][nearest], _GAP)
            allowed[:, algorithm] &= failures.query(asked, p=1)[0] - to_good >= 0.99 * clearance
    if timings.default is not None:
        # An input that never varied gives no ground to leave the default at another value. Counts are the exception.
        for column in np.flatnonzero(np.ptp(timings.points, axis=0) == 0):
            if column != timings.count:
                allowed[points[:, column] != timings.points[0, column]] = False
        allowed[:, timings.default] |= not timings.failed[:, timings.default].any()
    none = np.flatnonzero(~allowed.any(axis=1))
    allowed[none] = np.isclose(support[none], support[none].max(axis=1, keepdims=True))
    return allowed


def _like_its_runs(timings: Timings, ran: np.ndarray, points: np.ndarray, *, ranges: bool = True) -> np.ndarray:
    """Keep to the levels and sizes in which an algorithm ran, and to powers of two if it ran on no other count."""
    own, fits = timings.points[ran], np.ones(len(points), bool)
    for column in timings.categorical:
        fits &= np.isin(points[:, column], own[:, column])
    for column in timings.numeric if ranges else ():
        values, seen = points[:, column], timings.points[:, column]
        if column != timings.count:
            fits &= (values >= own[:, column].min()) | (own[:, column].min() == seen.min())
            fits &= (values <= own[:, column].max()) | (own[:, column].max() == seen.max())
    if timings.mixed_counts and is_power_of_two(own[:, timings.count]).all():
        fits &= timings.powers(points)
    return fits
