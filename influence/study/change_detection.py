"""What it means when configurations that are measured again give other values."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from influence.core import Metric, Noise
from influence.trials import Result

RUNS = 3  # of each configuration, where the first does not agree

_CONFIDENCE = 0.998  # for each pair, as a false alarm costs a whole budget
_EXACT = 0.01  # the least change that counts, in a metric that repeats exactly
_NOISY = math.log(1.1)  # and in one that does not: two sessions differ by more than two runs
_SAME_ORDER = math.log(1.5)  # where the order is as it was, or all have moved
_DISTURBED = math.log(6)  # by which a single run may have been slowed, as when its threads shared a core

Pair = tuple[Result, Result]
"""One configuration, before and now."""


@dataclass(frozen=True)
class Verdict:
    """Whether the program has `changed`; if not, the `factors` by which the machine has moved all values alike."""

    changed: bool
    factors: dict[str, float] = field(default_factory=dict)


class _Comparison:
    """One metric as costs: logarithms, or shares of the largest value where some are not positive."""

    def __init__(self, pairs: Sequence[Pair], repeated: Sequence[Result], metric: Metric) -> None:
        results = [*repeated, *(result for pair in pairs for result in pair)]
        values = [value for result in results for value in result.values(metric.name)]
        self.relative = min(values) > 0
        scale = max(map(abs, values)) or 1.0

        def costs(result: Result) -> list[float]:
            return [metric.sign * (math.log(v) if self.relative else v / scale) for v in result.values(metric.name)]

        self.old, self.new = ([costs(pair[side]) for pair in pairs] for side in (0, 1))
        self.moves = [statistics.median(b) - statistics.median(a) for a, b in zip(self.old, self.new, strict=True)]
        self._noise = Noise.of((*map(costs, repeated), *self.new), relative=False)
        self.noise = self._noise.deviation
        self.least = _NOISY if self.noise else _EXACT

    def margin(self, *positions: int) -> float:
        groups = (side[at] for at in positions for side in (self.old, self.new))
        return self._noise.margin(*groups, confidence=_CONFIDENCE) if self.noise else 0.0

    def reordered(self, worse: int, better: int) -> bool:
        """Whether one has fallen behind the other. A busy machine only ever slows a run, so the best of each tells."""
        rise = min(self.new[worse]) - statistics.median(self.old[worse])
        fall = min(self.old[better]) - statistics.median(self.new[better])
        was_ahead = statistics.median(self.old[worse]) <= statistics.median(self.old[better])
        is_behind = min(self.new[worse]) > statistics.median(self.new[better])
        least = self.least
        if self.noise:
            least = self.least if was_ahead and is_behind and not self.alike else _SAME_ORDER
            # Load does not slow all configurations equally, and one earlier run may have been disturbed.
            least = max(least, self.alike * min(map(abs, self.moves)))
            least = max(least, _DISTURBED) if len(self.old[better]) == 1 and fall > self.least else least
        return rise + fall > max(least, self.margin(worse, better))

    @property
    def alike(self) -> bool:
        """Whether all have moved, and to the same side."""
        return min(self.moves) > self.least / 2 or max(self.moves) < -self.least / 2

    @property
    def common_move(self) -> float:
        """How far all have moved, if that is beyond the noise."""
        middle, margin = statistics.median(self.moves), self.margin(*range(len(self.moves))) / len(self.moves)
        return middle if self.alike and abs(middle) > max(self.least, margin) else 0.0


def agrees(pairs: Sequence[Pair], repeated: Sequence[Result], objectives: Sequence[Metric]) -> bool:
    """Whether one run of each gave what it gave before. `repeated` shows the noise."""
    if any(now.status != "ok" for _, now in pairs):
        return False
    comparisons = (_Comparison(pairs, repeated, metric) for metric in objectives)
    return all(abs(move) <= max(one.least / 2, 3 * one.noise) for one in comparisons for move in one.moves)


def judge(
    pairs: Sequence[Pair], repeated: Sequence[Result], objectives: Sequence[Metric], metrics: Sequence[Metric]
) -> Verdict:
    """The verdict after `RUNS` runs of each, of which some have succeeded."""
    if any(all(run.status != "ok" for run in now.runs) for _, now in pairs):
        return Verdict(changed=True)
    pairs = [(old, Result(now.configuration, tuple(r for r in now.runs if r.status == "ok"))) for old, now in pairs]
    factors = {}
    for metric in (m for m in metrics if all(result.values(m.name) for pair in pairs for result in pair)):
        comparison = _Comparison(pairs, repeated, metric)
        move = comparison.common_move
        if metric in objectives:
            reordered = any(comparison.reordered(*two) for two in permutations(range(len(pairs)), 2))
            if reordered or (move and not comparison.relative):
                return Verdict(changed=True)
        if move and comparison.relative:
            factors[metric.name] = math.exp(metric.sign * move)
    return Verdict(changed=False, factors=factors if any(m.name in factors for m in objectives) else {})
