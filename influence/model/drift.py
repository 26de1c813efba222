"""How far a configuration's value may move between two sets of runs of one and the same program."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

if TYPE_CHECKING:
    from influence.model.estimator import InfluenceRegressor

FALSE_ALARMS = 0.01  # the chance of one among all the configurations, and of one among all the terms
_FEWEST_PAIRS = 6  # to tell the noise from their differences
_PAIRS_IN_A_BAND, _MOST_BANDS = 12, 8
_MOST_SCALED = 2000
_EFFICIENCY = 0.7  # of the robust scale in small samples, against the standard deviation
_HEAVY = 4  # timings have tails like Student's t with this many degrees of freedom
_GAP = 3.0
_MAD = 1.4826


def noise_limits(
    shifts: np.ndarray, levels: np.ndarray, singled_out: np.ndarray, fallback: tuple[float, int]
) -> np.ndarray:
    """For each difference between two measurements, the size that noise is unlikely to reach.

    `levels` are the first values. A pair that is `singled_out` in advance needs no allowance for the number of pairs.
    `fallback` is a standard deviation and the rows behind it, for when the pairs are few. A NaN shift is no evidence.
    """
    known = np.flatnonzero(np.isfinite(shifts))
    share = FALSE_ALARMS / 2 / max(len(known), 1)
    if len(known) < _FEWEST_PAIRS:
        limit = fallback[0] * stats.t.isf(share, _EFFICIENCY * fallback[1])
        return np.full(len(shifts), math.inf if math.isnan(limit) else limit)
    scales = np.full(len(shifts), _scale(shifts[known]))
    # Short runs are often the noisier ones.
    bands = min(max(len(known) // _PAIRS_IN_A_BAND, 1), _MOST_BANDS)
    for band in np.array_split(known[np.argsort(levels[known], kind="stable")], bands):
        scales[band] = np.maximum(scales[band], _scale(shifts[band]))
    free = _EFFICIENCY * len(known)
    normal, heavy = (stats.t.isf(share, each) for each in (free, min(free, _HEAVY)))
    scores = np.sort(np.abs(shifts[known] - np.median(shifts[known])) / np.maximum(scales[known], 1e-100))
    # Between the limits for normal and for heavy tails, a shift counts if it stands well clear of the third largest.
    many = np.clip(_GAP * scores[-3], normal, heavy)
    return scales * np.where(singled_out, min(many, stats.t.isf(FALSE_ALARMS / 2, min(free, _HEAVY))), many)


def _scale(shifts: np.ndarray) -> float:
    """Rousseeuw and Croux's Qn. It needs no centre, so it holds even if half of the configurations have moved."""
    from statsmodels.robust.scale import qn_scale

    return float(qn_scale(shifts[:: math.ceil(len(shifts) / _MOST_SCALED)]))


def own_noise(model: InfluenceRegressor, relative: bool) -> float:
    """The standard deviation of repeats, or without any that of the held-out errors, which include the noise."""
    y = model.training_.y
    if model.noise_pct_ is not None:
        return model.noise_pct_ / 100 * (1.0 if relative else float(np.abs(y).mean()))
    misses = np.log(np.maximum(model.held_out_ / y, 0.01)) if relative else model.held_out_ - y
    return _MAD * float(np.median(np.abs(misses))) if len(y) else math.nan


def last_digit(values: np.ndarray) -> float:
    """The unit that all the values are multiples of: a clock that ticks in 0.01 s turns 0.01 into 0.02 by chance."""
    units = (10.0**-digits for digits in range(7))
    return next((unit for unit in units if np.allclose(values / unit, np.rint(values / unit), 0, 1e-6)), 0.0)
