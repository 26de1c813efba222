"""How configurations differ from the default, and the simplest of those that measure alike."""

import math
import statistics
from collections.abc import Collection, Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from influence.core import Metric
from influence.space import Configuration, Space, Value
from influence.study.findings.rounds import Comparison
from influence.trials import Result

Changes = frozenset[tuple[str, tuple[Value | None, ...]]]  # each changed factor's name, and its options' values

_ROUNDING = 1e-12
_MOST_SLACK = 3  # tolerances
_SEVERAL = 6  # changes
_FALSE_ALARMS = 0.15  # the chance that one idle change is kept as helpful; for a group of them it is less
# Relative. Between these, a simpler one may seem a standard error behind.
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.005, 0.015


class Baseline:
    """The default that has the `given` values, such as a contest's inputs.

    An option that is inactive in it is compared with its own default. With several `objectives`, a change that does
    nothing for the first may serve another, so simpler is not better.
    """

    def __init__(self, space: Space, given: Configuration, objectives: Sequence[Metric]) -> None:
        self.space, self._given, self._simplifies = space, given, len(objectives) == 1
        self._factors = {f.name: [o.name for o in f.options] for f in space.factors if f.name not in space.inputs}
        self._owners = {name: factor for factor, names in self._factors.items() for name in names}

    @cached_property
    def _usual(self) -> Configuration:
        default = self.space.closest(self._given) or self.space.default
        return {name: self.space[name].default if value is None else value for name, value in default.items()}

    def changes(self, configuration: Configuration) -> Changes:
        """An inactive option is no change."""
        changed = (name for name, value in configuration.items() - self._usual.items() if value is not None)
        factors = {self._owners[name] for name in changed if name in self._owners}
        return frozenset((one, tuple(map(configuration.get, self._factors[one]))) for one in factors)

    def reset(self, configuration: Configuration, groups: Sequence[Collection[str]]) -> np.ndarray:
        """For each group of factors, the row that has them as in the default, valid or not: (groups, options)."""
        space = self.space
        own, usual = space.encode([configuration, self._usual])
        rows = np.tile(own, (len(groups), 1))
        for row, factors in zip(rows, groups, strict=True):
            columns = [space.index(name) for factor in factors for name in self._factors[factor]]
            row[columns] = usual[columns]
        return space.settle(rows)

    def without(self, configuration: Configuration, factors: Collection[str]) -> Configuration | None:
        """With these changes taken back, and any others that cannot stay then. None if that takes a new change."""
        space, changes = self.space, self.changes(configuration)
        found = space.decode(self.reset(configuration, [factors]))[0]
        if not space.is_valid(found):
            free = {name for factor, _ in changes if factor not in factors for name in self._factors[factor]}
            free |= {*space.rules.conditions, *space.gapped} - {name for one in factors for name in self._factors[one]}
            held = {name: value for name, value in found.items() if name not in free and value is not None}
            if (nearest := space.closest(held, found)) is None:
                return None
            found = nearest
        return found if self.changes(found) < changes else None

    def simplest(self, best: Result, others: Sequence[Result], comparison: Comparison, *, last: bool = True) -> Result:
        """The one with the fewest changes that the runs show to be as good as the `best`.

        In the `last` choice, one that saves dozens of changes gets the benefit of the doubt. Before, there are still
        runs to look for a change that it may lack.
        """
        if not self._simplifies:
            return best
        unit = 1.0 if comparison.noise.relative else abs(comparison.cost(best))
        noisy = bool(comparison.noise.variance)
        tied = [
            one
            for one in others
            if one.estimated == best.estimated
            and comparison.gap(one, best) <= (comparison.margin(one, best) if noisy else _ROUNDING * unit)
        ]
        if len(tied) < 2:
            return best
        chosen, *rivals = (
            _Rival(one, self.changes(one.configuration), comparison.cost(one), max(comparison.error(one), _ROUNDING))
            for one in (best, *tied)
        )
        leader = chosen
        for one in sorted(rivals, key=lambda one: (-len(one.changes), one.cost)):
            saved = len(chosen.changes) - len(one.changes)
            slack = 1 + _MOST_SLACK * last * _many(max(saved, 1)) ** 2
            if saved > 0 and (not noisy or _keeps_up(one, chosen, leader, rivals, unit, slack)):
                chosen = one
        return chosen.result


class _Rival(NamedTuple):
    result: Result
    changes: Changes
    cost: float
    error: float


def _keeps_up(simple: _Rival, chosen: _Rival, best: _Rival, tied: Sequence[_Rival], unit: float, slack: float) -> bool:
    """Whether it may take the place of the one `chosen` so far.

    If its changes are all that matter, the tied ones that have them and more differ from it by noise alone. The more
    further changes they have, the likelier that is, and the more their mean stands in for the `best`, which had luck.
    """
    fuller = [one for one in tied if one.changes > simple.changes]
    if not fuller or len(simple.result.counted) < 2:
        return False
    pooling = _many(statistics.fmean(len(one.changes - simple.changes) for one in fuller))
    mean, scatter = _mean(fuller)
    gap = simple.cost - pooling * mean - (1 - pooling) * best.cost
    error = math.hypot(simple.error, pooling * scatter, (1 - pooling) * best.error)
    tolerance = min(max(error, _LEAST_TOLERANCE * unit), _MOST_TOLERANCE * unit)
    if gap > slack * tolerance:
        return False
    dropped = chosen.changes - simple.changes
    score = statistics.NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(dropped) ** 1.5)
    return not any(_helps(change, [simple, *fuller], score, unit) for change in dropped)


def _many(count: float) -> float:
    """0 for one change, and towards 1 for dozens."""
    return (count - 1) / (count - 1 + _SEVERAL)


def _helps(change: Hashable, rivals: Sequence[_Rival], score: float, unit: float) -> bool:
    """Whether those that have the change are better than the others, by so many standard errors."""
    having, lacking = ([one for one in rivals if (change in one.changes) == has] for has in (True, False))
    if not having:
        return False
    (own, own_error), (other, other_error) = _mean(having), _mean(lacking)
    return other - own > max(score * math.hypot(own_error, other_error), _LEAST_TOLERANCE * unit)


def _mean(rivals: Sequence[_Rival]) -> tuple[float, float]:
    """That of their costs, and its standard error."""
    weights = [one.error**-2 for one in rivals]
    return statistics.fmean([one.cost for one in rivals], weights), sum(weights) ** -0.5
