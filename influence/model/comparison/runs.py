"""How the runs behind two models differ: the configurations that both tried, the best of each, and the failures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from influence.core import Noise
from influence.model.comparison.terms import FALSE_ALARMS, matching
from influence.model.uncertainty.cross_validation import log_errors
from influence.space import Expression
from influence.trials import FAILED

if TYPE_CHECKING:
    from influence.model.model import Model
    from influence.space import Configuration

    Winners = dict[tuple[Any, ...], tuple[int, Configuration, float]]

_LEAST_CHANGE = 0.1  # one configuration drifts by this much between two days
_FEW_WINNERS = 4  # more, one for each setting of the inputs, are tested like any other configurations
_REGION_LEVEL = 0.05
_FEWEST_PAIRS = 6  # to tell the noise from their differences
_PAIRS_IN_A_BAND, _MOST_BANDS = 12, 8
_EFFICIENCY = 0.7  # of the robust scale in small samples, against the standard deviation
_HEAVY = 4  # timings have tails like Student's t with this many degrees of freedom
_GAP = 3.0


@dataclass(frozen=True)
class Pair:
    """A configuration on both sides. A status is None where it was not run, and a value NaN where it gave none.

    `changed`: its values differ beyond the noise, or it fails on one side only. `explained`: by as much as the two
    models' predictions do.
    """

    configuration: Configuration
    before: float
    after: float
    status_before: str | None
    status_after: str | None
    changed: bool = False
    explained: bool = False

    @property
    def broke(self) -> bool:
        return self.status_after in FAILED and self.status_before not in (None, *FAILED)

    @property
    def mended(self) -> bool:
        return self.status_before in FAILED and self.status_after not in (None, *FAILED)


@dataclass(frozen=True)
class BestPair:
    """The best measured configuration of each side, for one setting of the inputs."""

    inputs: Configuration
    first: Pair
    second: Pair


@dataclass(frozen=True)
class Region:
    """A part of the space in which most runs of one side fail, and significantly fewer of the other's."""

    condition: str
    failed_before: int
    tried_before: int
    failed_after: int
    tried_after: int


@dataclass(frozen=True)
class RunComparison:
    """`shared` counts the configurations that both sides ran, and `valued` those with a value on both.

    `threshold` is the difference that usually counts: a factor if `relative`. `moved` are beyond it, the largest first.
    """

    shared: int
    valued: int
    relative: bool
    threshold: float
    moved: list[Pair]
    broke: list[Pair]
    mended: list[Pair]
    regions: list[Region]
    best: list[BestPair]

    @property
    def failures_changed(self) -> bool:
        """A program that fails at random does so on other configurations each time, about as often."""
        broke, mended = len(self.broke), len(self.mended)
        if self.regions or not (broke and mended) or any(best.first.broke for best in self.best):
            return bool(self.regions or broke or mended)
        return bool(stats.binomtest(broke, broke + mended).pvalue < FALSE_ALARMS)


def compare_runs(first: Model, second: Model, shared: np.ndarray, excused: float) -> RunComparison:
    """`shared` is from `shared_rows`. All values may have moved by the factor `excused` without that being a change."""
    one, other = shared.T
    old, new = first.measured_.at(first.measured_.matrix[one]), second.measured_.at(second.measured_.matrix[other])
    valued = old.ok & new.ok
    relative = all((model.measured_.values[model.measured_.ok] > 0).all() for model in (first, second))

    def gaps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log(after / before / excused) if relative else after - before

    shifts = gaps(old.values, new.values)
    size = 1.0 if relative else float(np.median(np.abs(old.values[valued]))) if valued.any() else 0.0
    inputs = [name for name in first.space_.inputs if name in second.space_ and name in _varied(first, second)]
    winners = [_winners(model, inputs, first.metric_.sign) for model in (first, second)]
    variance = sum(_own_noise(model, relative).variance for model in (first, second))
    fallback = Noise(relative, variance, first.rows_ + second.rows_)
    won = np.isin(one, [at for at, _, _ in winners[0].values()]) & (len(winners[0]) <= _FEW_WINNERS)
    noise = _noise_limits(np.where(valued, shifts, np.nan), old.values, won, fallback)
    limit = np.maximum(noise, math.log1p(_LEAST_CHANGE) * size)
    usual = float(np.median(limit)) if len(limit) else math.inf
    # A stopped run gave a lower bound, which can only show that its side is the higher.
    informative = valued | (old.ok & (shifts > 0)) | (new.ok & (shifts < 0))
    digit = _last_digit(np.concatenate([old.values[valued], new.values[valued]]))
    moved = informative & (np.abs(shifts) > limit) & (np.abs(new.values - old.values) > 1.5 * digit)
    explained = np.abs(shifts - gaps(first.predict_codes(old.matrix), second.predict_codes(new.matrix))) <= limit
    columns = (old.values, new.values, old.status, new.status, moved | (old.failed != new.failed), explained)
    pairs = list(map(Pair, first.space_.decode(old.matrix), *(column.tolist() for column in columns)))
    by_row = [dict(zip(rows.tolist(), pairs, strict=True)) for rows in (one, other)]
    return RunComparison(
        len(pairs),
        int(valued.sum()),
        relative,
        (math.exp(usual) if usual < 700 else math.inf) if relative else usual,
        [pairs[at] for at in np.argsort(-np.abs(shifts), kind="stable") if moved[at]],
        [pair for pair in pairs if pair.broke],
        [pair for pair in pairs if pair.mended],
        list(_regions(first, second)),
        list(_best(inputs, winners, by_row)),
    )


def _varied(first: Model, second: Model) -> set[str]:
    """An option that varies on neither side is a label, such as the release."""
    varied: set[str] = set()
    for model in (first, second):
        codes = np.nan_to_num(model.measured_.matrix, nan=np.inf)
        varied.update(name for name, own in zip(model.space_.names, codes.T, strict=True) if (own != own[:1]).any())
    return varied


def shared_rows(first: Model, second: Model) -> np.ndarray:
    """The two positions of each configuration that both ran."""
    names = sorted(_varied(first, second))
    if not all(name in model.space_ for name in names for model in (first, second)):
        return np.empty((0, 2), int)
    sides = (model.space_.decode(model.measured_.matrix) for model in (first, second))
    return matching(*([{name: row[name] for name in names} for row in rows] for rows in sides))


def _regions(first: Model, second: Model) -> Iterator[Region]:
    patterns = {one.rule: one for model in (second, first) for one in model.neighbours_.regions if one.conditions}
    for pattern in patterns.values():
        rule = Expression(pattern.rule)
        if all(name in model.space_ for name in rule.names for model in (first, second)):
            sides = [m.measured_.failed[rule.holds(m.space_.columns(m.measured_.matrix))] for m in (first, second)]
            table = [[int(lost.sum()), int((~lost).sum())] for lost in sides]
            if stats.fisher_exact(table).pvalue < _REGION_LEVEL:
                yield Region(pattern.text, table[0][0], len(sides[0]), table[1][0], len(sides[1]))


def _best(inputs: list[str], winners: list[Winners], by_row: list[dict[int, Pair]]) -> Iterator[BestPair]:
    (old, new), (of_first, of_second) = winners, by_row
    for setting in (setting for setting in old if setting in new):
        (one, was, before), (other, now, after) = old[setting], new[setting]
        yield BestPair(
            dict(zip(inputs, setting, strict=True)),
            of_first.get(one) or Pair(was, before, math.nan, "ok", None),
            of_second.get(other) or Pair(now, math.nan, after, None, "ok"),
        )


def _winners(model: Model, inputs: list[str], sign: int) -> Winners:
    """For each setting of the inputs, the best measured row's position, configuration and value."""
    measured = model.measured_
    order = [at for at in np.argsort(sign * measured.values, kind="stable").tolist() if measured.ok[at]]
    winners: Winners = {}
    for at, row in zip(order, model.space_.decode(measured.matrix[order]), strict=True):
        winners.setdefault(tuple(row[name] for name in inputs), (at, row, float(measured.values[at])))
    return winners


def _noise_limits(shifts: np.ndarray, levels: np.ndarray, singled_out: np.ndarray, fallback: Noise) -> np.ndarray:
    """For each difference between two measurements, the size that noise is unlikely to reach.

    `levels` are the first values. A pair that is `singled_out` in advance needs no allowance for the number of pairs.
    `fallback` serves when the pairs are few. A NaN shift is left out. All arrays are (pairs,).
    """
    known = np.flatnonzero(np.isfinite(shifts))
    share = FALSE_ALARMS / 2 / max(len(known), 1)
    if len(known) < _FEWEST_PAIRS:
        limit = fallback.deviation * stats.t.isf(share, _EFFICIENCY * fallback.freedom)
        return np.full(len(shifts), math.inf if math.isnan(limit) else limit)

    def deviation(pairs: np.ndarray) -> float:
        return Noise.of_differences(shifts[pairs].tolist(), relative=fallback.relative).deviation

    scales = np.full(len(shifts), deviation(known))
    # Short runs are often the noisier ones.
    bands = min(max(len(known) // _PAIRS_IN_A_BAND, 1), _MOST_BANDS)
    for band in np.array_split(known[np.argsort(levels[known], kind="stable")], bands):
        scales[band] = np.maximum(scales[band], deviation(band))
    free = _EFFICIENCY * len(known)
    normal, heavy = (stats.t.isf(share, each) for each in (free, min(free, _HEAVY)))
    scores = np.sort(np.abs(shifts[known] - np.median(shifts[known])) / np.maximum(scales[known], 1e-100))
    # Between the limits for normal and for heavy tails, a shift counts if it stands well clear of the third largest.
    many = np.clip(_GAP * scores[-3], normal, heavy)
    return scales * np.where(singled_out, min(many, stats.t.isf(FALSE_ALARMS / 2, min(free, _HEAVY))), many)


def _own_noise(model: Model, relative: bool) -> Noise:
    """That of the repeats, or without any that of the held-out errors, which include the noise."""
    y = model.training_.y
    if model.noise_pct_ is not None:
        return Noise(relative, (model.noise_pct_ / 100 * (1.0 if relative else float(np.abs(y).mean()))) ** 2, len(y))
    errors = log_errors(model.held_out_, y) if relative else model.held_out_ - y
    return Noise.of_residuals(errors.tolist(), relative=relative)


def _last_digit(values: np.ndarray) -> float:
    """The unit that all the values are multiples of: a clock that ticks in 0.01 s turns 0.01 into 0.02 by chance."""
    units = (10.0**-digits for digits in range(7))
    return next((unit for unit in units if np.allclose(values / unit, np.rint(values / unit), 0, 1e-6)), 0.0)
