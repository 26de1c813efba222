"""Who leads among the measured configurations, how surely, and which to measure again to settle it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from influence.core import FEWEST_RUNS, Metric, Noise
from influence.optimize import non_dominated
from influence.search import HistoryReader, Problem
from influence.space import Configuration
from influence.trials import Purpose, Result, Trial, problem_of

MOST_RUNS = 10
_LEAST_ALLOWANCE = 12
_RIVALS = 7
_NEGLIGIBLE = 0.01  # a relative difference that is not worth more runs
_ESTIMATE_ERROR = 0.1  # an estimate may seem this much worse than it is

Verdict = Literal["significant", "tie", "unrepeated", "none"]


@dataclass(frozen=True)
class SpeedUp:
    """How many times better the winner is, with a 95% interval where there are repeats."""

    ratio: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Standings:
    """The configurations within the bounds at one setting of the inputs, best first, and estimates last."""

    metric: Metric
    ranking: tuple[Result, ...]
    inputs: Configuration
    front: tuple[Result, ...]
    noise: Noise
    measured: tuple[Result, ...] = field(repr=False)  # also those outside the bounds
    by_input: tuple["Standings", ...] = ()

    @property
    def winner(self) -> Result | None:
        return self.ranking[0] if self.ranking else None

    @property
    def ties(self) -> tuple[Result, ...]:
        """Those that are not significantly worse than the winner. Without repeats, those that equal it."""
        if not self.noise.freedom:
            return tuple(result for result in self.ranking[1:] if not self.gap(result))
        return tuple(result for result in self.ranking[1:] if self.gap(result) <= self.margin(result))

    @property
    def verdict(self) -> Verdict:
        if not self.ranking:
            return "none"
        return "unrepeated" if not self.noise.freedom else "tie" if self.ties else "significant"

    @property
    def unit(self) -> float:
        """The gap that stands for the winner's whole value."""
        return 1.0 if self.noise.relative or self.winner is None else abs(self.winner.medians[self.metric.name])

    def gap(self, result: Result) -> float:
        """How far behind the winner a result is, on the scale of the noise."""
        return self.metric.sign * self.noise.difference(*self._beside_winner(result))

    def margin(self, result: Result) -> float:
        return self.noise.margin(*self._beside_winner(result))

    def _beside_winner(self, result: Result) -> tuple[Sequence[float], Sequence[float]]:
        return result.values(self.metric.name), self.ranking[0].values(self.metric.name)

    def find(self, configuration: Configuration) -> Result | None:
        return next((result for result in self.measured if result.configuration == configuration), None)

    def speed_up(self, reference: Configuration) -> SpeedUp | None:
        result, winner = self.find(reference), self.winner
        if result is None or winner is None or not (own := Noise.of(self._beside_winner(result))).relative:
            return None
        noise, name = self.noise if self.noise.relative else own, self.metric.name
        ratio = (result.medians[name] / winner.medians[name]) ** self.metric.sign
        if not noise.freedom:
            return SpeedUp(ratio)
        factor = 1.0 if result is winner else math.exp(min(noise.margin(*self._beside_winner(result)), 700))
        return SpeedUp(ratio, ratio / factor, ratio * factor)


def standings(problem: Problem, history: Sequence[Result]) -> Standings:
    """The standings at the default's inputs, with those of every measured setting of the inputs in `by_input`."""
    space, observed = problem.space, HistoryReader(problem).read(history)
    groups: dict[tuple[Any, ...], list[tuple[Result, bool]]] = {}
    for at in np.flatnonzero(observed.having("ok") & np.isfinite(observed.values[problem.metrics[0].name])).tolist():
        groups.setdefault(problem_of(history[at].configuration, space.inputs), []).append(
            (history[at], bool(observed.feasible[at]))
        )
    if not space.inputs:
        return _rank(problem, {}, groups.get((), []))
    ranked = {key: _rank(problem, dict(zip(space.inputs, key, strict=True)), group) for key, group in groups.items()}
    usual = {name: space.default[name] for name in space.inputs}
    main = ranked.get(tuple(usual.values())) or next(iter(ranked.values()), None) or _rank(problem, usual, [])
    return replace(main, by_input=tuple(ranked[key] for key in sorted(ranked, key=lambda key: _order(problem, key))))


def next_repeat(problem: Problem, history: Sequence[Result]) -> Trial | None:
    """The configuration to measure once more, or None when the winner is significant or the tie has to stand."""
    if not problem.repeatable or any(seen.status == "pending" for seen in history):
        return None
    table = standings(problem, history)
    tables = [each for each in table.by_input or (table,) if problem.inputs.items() <= each.inputs.items()]
    needed = [result for each in tables for result in (each.winner, each.find(problem.space.default)) if result]
    wanted = [result for each in tables for result in _unproven(each)]
    wanted = wanted or [
        result for result in needed if result.attempts < (MOST_RUNS if result.estimated else FEWEST_RUNS)
    ]
    if not wanted and _extra_runs(tables) < max(_LEAST_ALLOWANCE, len(history) // 2):
        most = min(MOST_RUNS, FEWEST_RUNS + len(history) // 2)  # a short search does not earn a long final
        wanted = [result for each in tables for result in _unsettled(each) if result.attempts < most]
    # The fewest runs first, which also interleaves the repeats.
    result = min(wanted, key=lambda result: result.attempts, default=None)
    return None if result is None else Trial(result.configuration, purpose=Purpose.CONFIRM)


def _unproven(table: Standings) -> list[Result]:
    """The best estimate that might win or lie on the front, which only a full run can show."""
    estimates = [result for result in table.ranking if result.estimated and result.attempts < MOST_RUNS]
    confirmed = sum(result.attempts > len(result.counted) for result in table.ranking if not result.estimated)
    error = _ESTIMATE_ERROR * table.unit if confirmed < FEWEST_RUNS else 0
    return [result for result in estimates if table.gap(result) <= error or result in table.front][:1]


def _unsettled(table: Standings) -> list[Result]:
    if table.winner is None:
        return []
    if table.front:
        return [result for result in table.front if result.attempts < FEWEST_RUNS]
    slack = _NEGLIGIBLE * table.unit
    rivals = [result for result in table.ties if table.margin(result) - table.gap(result) > slack][:_RIVALS]
    return [table.winner, *rivals] if rivals else []


def _extra_runs(tables: Iterable[Standings]) -> int:
    attempts = [result.attempts for table in tables for result in table.measured]
    return sum(attempts) - len(attempts) * min(attempts, default=0)


def _rank(problem: Problem, inputs: Configuration, group: Sequence[tuple[Result, bool]]) -> Standings:
    metric, measured = problem.metrics[0], tuple(result for result, _ in group)
    within = [result for result, feasible in group if feasible]
    ranking = tuple(sorted(within, key=lambda r: (r.estimated, metric.sign * r.medians[metric.name], -len(r.counted))))
    front: tuple[Result, ...] = ()
    if len(problem.metrics) > 1 and ranking:
        costs = np.array([[one.sign * result.medians[one.name] for one in problem.metrics] for result in ranking])
        front = tuple(result for result, kept in zip(ranking, non_dominated(costs), strict=True) if kept)
    return Standings(metric, ranking, inputs, front, Noise.of(r.values(metric.name) for r in measured), measured)


def _order(problem: Problem, key: Sequence[Any]) -> list[float]:
    codes = (problem.space[name].code(value) for name, value in zip(problem.space.inputs, key, strict=True))
    return [math.inf if math.isnan(code) else code for code in codes]
