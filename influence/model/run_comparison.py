"""How the runs behind two models differ: the configurations that both tried, the best of each, and the failures."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from influence.model.measured import FAILURES
from influence.space.expression import Expression

if TYPE_CHECKING:
    from influence.model.estimator import InfluenceRegressor
    from influence.space.option import Configuration

LEAST_CHANGE = 0.1  # one configuration drifts by this much between two days
_FALSE_ALARMS = 0.01  # the chance of one among all the configurations, if the noise is normal
_FEWEST_PAIRS = 6  # to tell the noise from their differences
_MOST_SCALED = 2000
_EFFICIENCY = 0.5  # of the robust scale in small samples, against the standard deviation
_TAIL, _HEAVIEST = 0.9, 2.0
_MAD = 1.4826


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
        return self.status_after in FAILURES and self.status_before not in (None, *FAILURES)

    @property
    def mended(self) -> bool:
        return self.status_before in FAILURES and self.status_after not in (None, *FAILURES)


@dataclass(frozen=True)
class Best:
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

    `threshold` is the least difference that counts: a factor if `relative`. `moved` are beyond it, the largest first.
    """

    shared: int
    valued: int
    relative: bool
    threshold: float
    moved: list[Pair]
    broke: list[Pair]
    mended: list[Pair]
    regions: list[Region]
    best: list[Best]

    @property
    def failures_changed(self) -> bool:
        """A program that fails at random does so on other configurations each time, about as often."""
        broke, mended = len(self.broke), len(self.mended)
        if self.regions or not (broke and mended) or any(best.first.broke for best in self.best):
            return bool(self.regions or broke or mended)
        return bool(stats.binomtest(broke, broke + mended).pvalue < _FALSE_ALARMS)


def compare_runs(first: InfluenceRegressor, second: InfluenceRegressor) -> RunComparison:
    one, other = _shared(first, second).T
    old, new = first.measured_.at(first.measured_.matrix[one]), second.measured_.at(second.measured_.matrix[other])
    valued = old.ok & new.ok
    relative = all((model.measured_.values[model.measured_.ok] > 0).all() for model in (first, second))

    def gaps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log(after / before) if relative else after - before

    shifts = gaps(old.values, new.values)
    size = 1.0 if relative else float(np.median(np.abs(old.values[valued]))) if valued.any() else 0.0
    limit = max(_noise_limit(shifts[valued], first, second, relative), math.log1p(LEAST_CHANGE) * size)
    # A stopped run gave a lower bound, which can only show that its side is the higher.
    telling = valued | (old.ok & (shifts > 0)) | (new.ok & (shifts < 0))
    digit = _last_digit(np.concatenate([old.values[valued], new.values[valued]]))
    moved = telling & (np.abs(shifts) > limit) & (np.abs(new.values - old.values) > 1.5 * digit)
    explained = np.abs(shifts - gaps(first.predict_codes(old.matrix), second.predict_codes(new.matrix))) <= limit
    columns = (old.values, new.values, old.status, new.status, moved | (old.failed != new.failed), explained)
    pairs = list(map(Pair, first.space_.decode(old.matrix), *(column.tolist() for column in columns)))
    by_row = [dict(zip(rows.tolist(), pairs, strict=True)) for rows in (one, other)]
    return RunComparison(
        len(pairs),
        int(valued.sum()),
        relative,
        math.exp(min(limit, 700)) if relative else limit,
        [pairs[at] for at in np.argsort(-np.abs(shifts), kind="stable") if moved[at]],
        [pair for pair in pairs if pair.broke],
        [pair for pair in pairs if pair.mended],
        list(_regions(first, second)),
        list(_best(first, second, *by_row)),
    )


def _shared(first: InfluenceRegressor, second: InfluenceRegressor) -> np.ndarray:
    """The two positions of each configuration that both ran. An option that varies on neither side is a label."""
    varied: set[str] = set()
    for model in (first, second):
        codes = np.nan_to_num(model.measured_.matrix, nan=np.inf)
        varied.update(name for name, own in zip(model.space_.names, codes.T, strict=True) if (own != own[:1]).any())
    names = sorted(varied)
    if not all(name in model.space_ for name in names for model in (first, second)):
        return np.empty((0, 2), int)
    one, other = (
        {tuple(row[name] for name in names): at for at, row in enumerate(model.space_.decode(model.measured_.matrix))}
        for model in (first, second)
    )
    return np.array([(at, other[key]) for key, at in one.items() if key in other], int).reshape(-1, 2)


def _noise_limit(shifts: np.ndarray, first: InfluenceRegressor, second: InfluenceRegressor, relative: bool) -> float:
    """What noise alone is unlikely to move any of the configurations by."""
    from statsmodels.robust.scale import qn_scale

    if len(shifts) >= _FEWEST_PAIRS:
        # Qn needs no centre, so it holds even if half of the configurations have moved.
        scale = float(qn_scale(shifts[:: math.ceil(len(shifts) / _MOST_SCALED)]))
        # Timings have a longer tail than normal noise. But a long one may be the change itself.
        tail = np.quantile(np.abs(shifts - np.median(shifts)), _TAIL) / stats.norm.ppf((1 + _TAIL) / 2)
        scale, free = float(np.clip(tail, scale, _HEAVIEST * scale)), _EFFICIENCY * len(shifts)
    else:
        scale = math.hypot(*(_own_noise(model, relative) for model in (first, second)))
        free = _EFFICIENCY * (first.rows_ + second.rows_)
    limit = float(scale * stats.t.isf(_FALSE_ALARMS / 2 / max(len(shifts), 1), free))
    return math.inf if math.isnan(limit) else limit


def _own_noise(model: InfluenceRegressor, relative: bool) -> float:
    """The scatter of repeats, or without any the held-out error, which includes it."""
    y = model.training_.y
    if model.noise_pct_ is not None:
        return model.noise_pct_ / 100 * (1.0 if relative else float(np.abs(y).mean()))
    misses = np.log(np.maximum(model.held_out_ / y, 0.01)) if relative else model.held_out_ - y
    return _MAD * float(np.median(np.abs(misses))) if len(y) else math.nan


def _last_digit(values: np.ndarray) -> float:
    """The unit that all the values are multiples of: a clock that ticks in 0.01 s turns 0.01 into 0.02 by chance."""
    units = (10.0**-digits for digits in range(7))
    return next((unit for unit in units if np.allclose(values / unit, np.rint(values / unit), 0, 1e-6)), 0.0)


def _regions(first: InfluenceRegressor, second: InfluenceRegressor) -> Iterator[Region]:
    patterns = {one.rule: one for model in (second, first) for one in model.experience_.regions if one.conditions}
    for pattern in patterns.values():
        rule = Expression(pattern.rule)
        if all(name in model.space_ for name in rule.names for model in (first, second)):
            sides = [m.measured_.failed[rule.holds(m.space_.columns(m.measured_.matrix))] for m in (first, second)]
            table = [[int(lost.sum()), int((~lost).sum())] for lost in sides]
            if stats.fisher_exact(table).pvalue < 5 * _FALSE_ALARMS:
                yield Region(pattern.text, table[0][0], len(sides[0]), table[1][0], len(sides[1]))


def _best(
    first: InfluenceRegressor, second: InfluenceRegressor, of_first: dict[int, Pair], of_second: dict[int, Pair]
) -> Iterator[Best]:
    inputs = [name for name in first.space_.inputs if name in second.space_]
    old, new = (_winners(model, inputs, first.metric_.sign) for model in (first, second))
    for setting in (setting for setting in old if setting in new):
        (one, was, before), (other, now, after) = old[setting], new[setting]
        yield Best(
            dict(zip(inputs, setting, strict=True)),
            of_first.get(one) or Pair(was, before, math.nan, "ok", None),
            of_second.get(other) or Pair(now, math.nan, after, None, "ok"),
        )


def _winners(
    model: InfluenceRegressor, inputs: list[str], sign: int
) -> dict[tuple[Any, ...], tuple[int, Configuration, float]]:
    """For each setting of the inputs, the best measured row's position, configuration and value."""
    measured = model.measured_
    order = [at for at in np.argsort(sign * measured.values, kind="stable").tolist() if measured.ok[at]]
    winners: dict[tuple[Any, ...], tuple[int, Configuration, float]] = {}
    for at, row in zip(order, model.space_.decode(measured.matrix[order]), strict=True):
        winners.setdefault(tuple(row[name] for name in inputs), (at, row, float(measured.values[at])))
    return winners
