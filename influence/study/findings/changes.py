"""How configurations differ from the default, and the simplest of those that measure alike."""

import math
import statistics
from collections.abc import Collection, Sequence
from functools import cached_property

from influence.core import Metric
from influence.space import Configuration, Space, Value
from influence.study.findings.rounds import Comparison
from influence.trials import Result

Changes = frozenset[tuple[str, tuple[Value | None, ...]]]  # each changed factor's name, and its options' values

_ROUNDING = 1e-12
_LEAST_TOLERANCE, _MOST_TOLERANCE = 0.01, 0.02  # relative; between them, a simpler one may seem a standard error behind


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

    def reset(self, configuration: Configuration, factors: Collection[str]) -> Configuration:
        """With these factors as in the default, whether or not that is valid."""
        return self.space.normalise(configuration | {n: self._usual[n] for one in factors for n in self._factors[one]})

    def without(self, configuration: Configuration, factors: Collection[str]) -> Configuration | None:
        """With these changes taken back, and any others that cannot stay then. None if that takes a new change."""
        space, changes, found = self.space, self.changes(configuration), self.reset(configuration, factors)
        if not space.is_valid(found):
            free = {name for factor, _ in changes if factor not in factors for name in self._factors[factor]}
            free |= {*space.rules.conditions, *space.gapped} - {name for one in factors for name in self._factors[one]}
            held = {name: value for name, value in found.items() if name not in free and value is not None}
            if (nearest := space.closest(held, found)) is None:
                return None
            found = nearest
        return found if self.changes(found) < changes else None

    def simplest(self, best: Result, others: Sequence[Result], comparison: Comparison) -> Result:
        """The one with the fewest changes that the runs show to be as good as the `best`."""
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
        changes = {id(one): self.changes(one.configuration) for one in (best, *tied)}
        chosen = best
        for one in sorted(tied, key=lambda one: (-len(changes[id(one)]), comparison.cost(one))):
            own = changes[id(one)]
            saved = len(changes[id(chosen)]) - len(own)
            fuller = {id(other): len(changes[id(other)] - own) for other in tied if changes[id(other)] > own}
            if saved > 0 and noisy and fuller and len(one.counted) > 1:
                pool, extra = [other for other in tied if id(other) in fuller], statistics.fmean(fuller.values())
                gap, error = _gap(one, best, pool, 1 - 1 / extra, comparison)
                tolerance = min(max(error, _LEAST_TOLERANCE * unit), _MOST_TOLERANCE * unit)
                # That many changes are idle is likelier than that one is, and there is more to be gained.
                chosen = one if gap <= (2 - 1 / saved) * tolerance else chosen
            elif saved > 0 and not noisy:
                chosen = one
        return chosen


def _gap(
    simple: Result, best: Result, fuller: Sequence[Result], pooling: float, comparison: Comparison
) -> tuple[float, float]:
    """How far it is behind the best, once that is rid of its luck, and the standard error.

    If its changes are all that matter, the `fuller` ones differ from it by noise alone. The more further changes they
    have, the likelier that is, and so their mean takes the share `pooling` of the best's place.
    """
    weights = [1 / max(comparison.error(one), _ROUNDING) ** 2 for one in fuller]
    mean = statistics.fmean(map(comparison.cost, fuller), weights)
    gap = comparison.cost(simple) - pooling * mean - (1 - pooling) * comparison.cost(best)
    errors = comparison.error(simple), pooling / math.sqrt(sum(weights)), (1 - pooling) * comparison.error(best)
    return gap, math.hypot(*errors)
