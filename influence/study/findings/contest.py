"""Who has won among the configurations of one problem, how surely, and by how much."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from influence.core import Metric, Noise
from influence.space import Configuration
from influence.study.findings.changes import Baseline
from influence.study.findings.rounds import ALONGSIDE, Comparison, Round, members, rounds_of
from influence.trials import Purpose, Result, Trial, identity

NEGLIGIBLE = 0.01  # a relative difference that is not worth more runs


@dataclass(frozen=True)
class SpeedUp:
    """How many times better the winner is, with a 95% interval where there are repeats."""

    ratio: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Tie:
    """One that the runs cannot tell from the winner. It is `gap` behind, give or take `margin`."""

    result: Result
    gap: float
    margin: float


class Contest:
    """`results` are all of one setting of the inputs, failed ones too. The `eligible` ones may win.

    The race chooses the winner, and the final measures it. So the choice rests on the runs before the final, and the
    reported values on the final alone. A final is over once any other run follows, and its runs are then like any.
    """

    def __init__(
        self, metric: Metric, results: Sequence[Result], eligible: Sequence[Result], baseline: Baseline
    ) -> None:
        self.metric, self.results, self._eligible, self.baseline = metric, results, eligible, baseline
        self.measured = [result for result in results if result.values(metric.name) and _succeeded(result)]
        self.noise = Noise.of(result.values(metric.name) for result in self.measured)
        ended = (run for result in results for run in result.runs if run.status != "pending")
        self.runs = sorted((run for run in ended if run.purpose not in ALONGSIDE), key=lambda run: run.id)
        self.rounds = rounds_of(self.runs)
        self.raced = any(one[0].purpose == Purpose.RACE for one in self.rounds)
        self.everything = self.evidence = Comparison(metric, self.measured, self.rounds, self.noise)
        self.winner = self.choice(self.everything)
        self.final: list[Round] = []
        self.finalist: Configuration | None = None
        self.overturned = False
        """Whether there is a final, but its winner has since failed, been ruled out, or been beaten."""
        start = len(self.runs)
        while start and self.runs[start - 1].purpose == Purpose.FINAL and not self.runs[start - 1].estimated:
            start -= 1
        if start < len(self.runs):
            self._take_final(self.runs[start:])

    def _take_final(self, runs: Sequence[Trial]) -> None:
        """Its first run is the winner's."""
        before, after, self.finalist = self.before(runs[0]), self.everything, runs[0].configuration
        chosen = next((one for one in self._eligible if one.configuration == self.finalist), None)
        if chosen is None or (choice := self.choice(before)) is None:
            self.overturned = True
            return
        # A choice may look a little worse in hindsight. One that looks much worse was made for another goal.
        outdated = self._doubted(before, chosen) - self._doubted(before, choice) > before.error(chosen, choice)
        others = (one for one in self._eligible if not one.estimated and after.gap(chosen, one) > 0)
        self.overturned = outdated or any(after.gap(chosen, one) > after.margin(chosen, one) for one in others)
        if not self.overturned:
            self.winner, self.evidence, self.final = chosen, before, rounds_of(runs)

    def before(self, run: Trial) -> Comparison:
        """As things stood before a run. Until there is a race, only later runs can tell the noise."""
        noise = self.noise
        if any(one[0].purpose == Purpose.RACE and one[0].id < run.id for one in self.rounds):
            earlier = ([value for one, value in self._runs(result) if one.id < run.id] for result in self.measured)
            noise = Noise.of(earlier, relative=noise.relative)
        return Comparison(self.metric, self.measured, self.rounds, noise, run.id)

    def _runs(self, result: Result) -> list[tuple[Trial, float]]:
        runs = [run for run in result.counted if self.metric.name in run.metrics]
        return list(zip(runs, result.values(self.metric.name), strict=True))

    def _doubted(self, comparison: Comparison, result: Result) -> float:
        """After a race, a cost counts as one standard error worse, so that a lucky single run does not win."""
        return comparison.cost(result) + (comparison.error(result) if self.raced else 0)

    def choice(self, comparison: Comparison) -> Result | None:
        def order(result: Result) -> tuple[bool, float, int]:
            return result.estimated, self._doubted(comparison, result), -len(result.counted)

        best = min(self._eligible, key=order, default=None)
        return best and self.baseline.simplest(best, self._eligible, comparison)

    @cached_property
    def ranking(self) -> tuple[Result, ...]:
        """The winner, then the others from the best, and estimates last."""
        cost = self.evidence.cost
        return tuple(
            sorted(self._eligible, key=lambda r: (r is not self.winner, r.estimated, cost(r), -len(r.counted)))
        )

    @property
    def unit(self) -> float:
        """The gap that stands for the winner's whole value."""
        return 1.0 if self.noise.relative or self.winner is None else abs(self.winner.medians[self.metric.name])

    @cached_property
    def ties(self) -> tuple[Tie, ...]:
        """Those that were not clearly behind when the winner was chosen, or that the final has put ahead of it."""
        ties, beaten = [], self._beaten_in_final()
        for result in self.ranking[1:]:
            winner = self.ranking[0]
            comparison = self.everything if self.everything.gap(result, winner) < 0 else self.evidence
            tie = Tie(result, comparison.gap(result, winner), comparison.margin(result, winner))
            if tie.gap <= tie.margin and result is not beaten and (self.noise.freedom or not tie.gap):
                ties.append(tie)
        return tuple(ties)

    def _beaten_in_final(self) -> Result | None:
        others = members(run for one in self.final for run in one) if self.raced else ()
        other = next((one for one in self.ranking[1:] if identity(one.configuration) in others), None)
        gain = other and self.speed_up(other)
        return other if gain and gain.low and gain.low > 1 else None

    @property
    def rivals(self) -> list[Tie]:
        """The ties that may be better than the winner by enough to matter."""
        return [tie for tie in self.ties if tie.margin - tie.gap > NEGLIGIBLE * self.unit]

    @cached_property
    def _final_runs(self) -> set[int]:
        return {id(run) for one in self.final for run in one}

    def in_final(self, result: Result) -> Result | None:
        """Its runs since the winner was chosen. Where all repeats agree exactly, these are no better than others."""
        final = self._final_runs
        runs = tuple(run for run in result.counted if id(run) in final and self.metric.name in run.metrics)
        return Result(result.configuration, runs) if runs and self.noise.variance else None

    def speed_up(self, reference: Result) -> SpeedUp | None:
        """The ratio of the two medians. In a final, the interval comes from the ratio in each round."""
        if (winner := self.winner) is None:
            return None
        name, sign = self.metric.name, self.metric.sign
        if not (own := Noise.of(one.values(name) for one in (reference, winner))).relative:
            return None
        noise = self.noise if self.noise.relative else own
        if reference is winner:
            return SpeedUp(1.0, 1.0, 1.0) if noise.freedom else SpeedUp(1.0)
        if gaps := self._paired(reference, winner):
            one, other = (self.in_final(one) or one for one in (reference, winner))
            ratio = (one.medians[name] / other.medians[name]) ** sign
            pooled = self.everything.within if self.noise.relative else own
            variance = max(2 * pooled.variance, Noise.of([gaps], relative=False).variance)
            middle, margin = statistics.fmean(gaps), pooled.quantile(0.95) * math.sqrt(variance / len(gaps))
            return SpeedUp(ratio, min(_exp(middle - margin), ratio), max(_exp(middle + margin), ratio))
        winner = self.in_final(winner) or winner
        ratio = (reference.medians[name] / winner.medians[name]) ** sign
        if not noise.freedom:
            return SpeedUp(ratio)
        factor = _exp(noise.margin(reference.values(name), winner.values(name)))
        return SpeedUp(ratio, ratio / factor, ratio * factor)

    def _paired(self, reference: Result, winner: Result) -> list[float]:
        """The logarithm of the speed-up in each round of the final that has both, as they were measured."""
        name, gaps = self.metric.name, []
        for one in self.final if self.noise.variance else ():
            good = [run for run in one if run.status == "ok" and name in run.metrics]
            sides = [
                [math.log(run.metrics[name]) for run in good if run.configuration == result.configuration]
                for result in (reference, winner)
            ]
            if all(sides):
                gaps.append(self.metric.sign * (statistics.median(sides[0]) - statistics.median(sides[1])))
        return gaps


def _succeeded(result: Result) -> bool:
    """One whose repeat is under way keeps what is known of it."""
    return result.status in ("ok", "pending")


def _exp(power: float) -> float:
    return math.exp(max(-700, min(power, 700)))
