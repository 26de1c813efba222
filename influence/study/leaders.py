"""Who leads among the measured configurations, how surely, and which to measure again to settle it."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from influence.optimize.front import non_dominated
from influence.search.evidence import EvidenceReader, is_ratio_scale
from influence.search.strategy import Observation, Problem, Proposal
from influence.space.option import Configuration, Value

FEWEST_RUNS = 3
MOST_RUNS = 10
_LEAST_ALLOWANCE = 12
_CONFIDENCE = 0.975  # one side of a 95% interval
_RIVALS = 7
_NEGLIGIBLE = 0.01  # a relative difference that is not worth more runs
_ESTIMATE_ERROR = 0.1  # a run that skips kernels may seem this much slower than it is
_MEDIAN_VARIANCE = 1.4  # of the median of a few runs, against that of their mean

Verdict = Literal["significant", "tie", "unrepeated", "none"]


@dataclass(frozen=True)
class Entry:
    """A measured configuration: the median of each metric, and the repeats of the first objective."""

    configuration: Configuration
    values: Mapping[str, float]
    value: float
    samples: tuple[float, ...]
    attempts: int  # failed repeats too
    estimated: bool

    @property
    def repeats(self) -> int:
        return len(self.samples)


@dataclass(frozen=True)
class SpeedUp:
    """How many times better the winner is, with a 95% interval where there are repeats."""

    ratio: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Noise:
    """The scatter between repeats, pooled over configurations: of logarithms if `relative`."""

    relative: bool
    variance: float
    freedom: int

    @classmethod
    def among(cls, entries: Sequence[Entry]) -> "Noise":
        relative = is_ratio_scale(np.array([sample for entry in entries for sample in entry.samples]))
        freedom = sum(entry.repeats - 1 for entry in entries)
        squares = sum(_squares(entry, relative) for entry in entries if entry.repeats > 1)
        return cls(relative, squares / max(freedom, 1), freedom)

    def difference(self, first: Entry, second: Entry) -> float:
        return math.log(first.value / second.value) if self.relative else first.value - second.value

    def margin(self, first: Entry, second: Entry) -> float:
        """Half the 95% interval of the difference of two medians."""
        if not self.freedom:
            return math.inf
        return float(stdtrit(self.freedom, _CONFIDENCE)) * math.sqrt(self._doubt(first) + self._doubt(second))

    def _doubt(self, entry: Entry) -> float:
        """The variance of the median. A configuration that scatters more than the others is judged by its own."""
        if entry.repeats < FEWEST_RUNS:
            return self.variance / entry.repeats
        own = _squares(entry, self.relative) / (entry.repeats - 1)
        return _MEDIAN_VARIANCE * max(self.variance, own) / entry.repeats


@dataclass(frozen=True)
class Standings:
    """The configurations within the bounds at one setting of the inputs, best first, and estimates last."""

    ranking: tuple[Entry, ...]
    inputs: Configuration
    front: tuple[Entry, ...]
    noise: Noise
    sign: int
    measured: tuple[Entry, ...] = field(repr=False)  # also those outside the bounds
    by_input: tuple["Standings", ...] = ()

    @property
    def winner(self) -> Entry | None:
        return self.ranking[0] if self.ranking else None

    @property
    def ties(self) -> tuple[Entry, ...]:
        """Those that are not significantly worse than the winner. Without repeats, those that equal it."""
        if not self.noise.freedom:
            return tuple(entry for entry in self.ranking[1:] if entry.value == self.ranking[0].value)
        return tuple(entry for entry in self.ranking[1:] if self.gap(entry) <= self.margin(entry))

    @property
    def verdict(self) -> Verdict:
        if not self.ranking:
            return "none"
        return "unrepeated" if not self.noise.freedom else "tie" if self.ties else "significant"

    @property
    def unit(self) -> float:
        """The gap that stands for the winner's whole value."""
        return 1.0 if self.noise.relative or self.winner is None else abs(self.winner.value)

    def gap(self, entry: Entry) -> float:
        """How far behind the winner an entry is, on the scale of the noise."""
        return self.sign * self.noise.difference(entry, self.ranking[0])

    def margin(self, entry: Entry) -> float:
        return self.noise.margin(entry, self.ranking[0])

    def entry(self, configuration: Configuration) -> Entry | None:
        return next((entry for entry in self.measured if entry.configuration == configuration), None)

    def speed_up(self, reference: Configuration) -> SpeedUp | None:
        entry, winner = self.entry(reference), self.winner
        if entry is None or winner is None or min(*entry.samples, *winner.samples) <= 0:
            return None
        ratio = (entry.value / winner.value) ** self.sign
        noise = self.noise if self.noise.relative else Noise.among([entry, winner])
        if not noise.freedom:
            return SpeedUp(ratio)
        factor = 1.0 if entry is winner else math.exp(min(noise.margin(entry, winner), 700))
        return SpeedUp(ratio, ratio / factor, ratio * factor)


def standings(problem: Problem, history: Sequence[Observation]) -> Standings:
    """The standings at the default's inputs, with those of every measured setting of the inputs in `by_input`."""
    space = problem.space
    groups: dict[tuple[Value | None, ...], list[tuple[Entry, bool]]] = {}
    for entry, feasible in _entries(problem, history):
        groups.setdefault(tuple(entry.configuration[name] for name in space.inputs), []).append((entry, feasible))
    if not space.inputs:
        return _rank(problem, {}, groups.get((), []))
    ranked = {key: _rank(problem, dict(zip(space.inputs, key, strict=True)), group) for key, group in groups.items()}
    usual = {name: space.default[name] for name in space.inputs}
    main = ranked.get(tuple(usual.values())) or next(iter(ranked.values()), None) or _rank(problem, usual, [])
    return replace(main, by_input=tuple(ranked[key] for key in sorted(ranked, key=lambda key: _order(problem, key))))


def next_repeat(problem: Problem, history: Sequence[Observation]) -> Proposal | None:
    """The configuration to measure once more, or None when the winner is significant or the tie has to stand."""
    if not problem.repeatable or any(seen.status == "pending" for seen in history):
        return None
    table = standings(problem, history)
    tables = table.by_input or (table,)
    default = problem.space.default
    needed = [entry for each in tables for entry in (each.winner, each.entry(default)) if entry is not None]
    wanted = [entry for each in tables for entry in _unproven(each)]
    wanted = wanted or [entry for entry in needed if _unconfirmed(entry)]
    if not wanted and _extra_runs(tables) < max(_LEAST_ALLOWANCE, len(history) // 2):
        most = min(MOST_RUNS, FEWEST_RUNS + len(history) // 2)  # a short search does not earn a long final
        wanted = [entry for each in tables for entry in _unsettled(each) if entry.attempts < most]
    # The fewest runs first, which also interleaves the repeats.
    entry = min(wanted, key=lambda entry: entry.attempts, default=None)
    return None if entry is None else Proposal(entry.configuration, "confirm", again=True)


def _unconfirmed(entry: Entry) -> bool:
    return entry.attempts < FEWEST_RUNS or (entry.estimated and entry.attempts < MOST_RUNS)


def _unproven(table: Standings) -> list[Entry]:
    """The best estimate that might win or lie on the front, which only a full run can show."""
    estimates = [entry for entry in table.ranking if entry.estimated and entry.attempts < MOST_RUNS]
    confirmed = sum(entry.attempts > entry.repeats for entry in table.ranking if not entry.estimated)
    doubt = _ESTIMATE_ERROR * table.unit if confirmed < FEWEST_RUNS else 0
    return [entry for entry in estimates if table.gap(entry) <= doubt or entry in table.front][:1]


def _unsettled(table: Standings) -> list[Entry]:
    if table.winner is None:
        return []
    if table.front:
        return [entry for entry in table.front if entry.attempts < FEWEST_RUNS]
    slack = _NEGLIGIBLE * table.unit
    rivals = [entry for entry in table.ties if table.margin(entry) - table.gap(entry) > slack][:_RIVALS]
    return [table.winner, *rivals] if rivals else []


def _extra_runs(tables: Iterable[Standings]) -> int:
    attempts = [entry.attempts for table in tables for entry in table.measured]
    return sum(attempts) - len(attempts) * min(attempts, default=0)


def _entries(problem: Problem, history: Sequence[Observation]) -> Iterable[tuple[Entry, bool]]:
    evidence, objective = EvidenceReader(problem).read(history), problem.metrics[0].name
    for at in np.flatnonzero(evidence.having("ok") & np.isfinite(evidence.values[objective])).tolist():
        seen = history[at]
        values = {name: float(statistics.median(repeats)) for name, repeats in seen.values.items() if len(repeats)}
        samples = tuple(seen.values[objective])
        attempts = max(seen.runs, len(samples))
        entry = Entry(seen.configuration, values, values[objective], samples, attempts, seen.estimated)
        yield entry, bool(evidence.feasible[at])


def _rank(problem: Problem, inputs: Configuration, group: Sequence[tuple[Entry, bool]]) -> Standings:
    sign, measured = problem.metrics[0].sign, tuple(entry for entry, _ in group)
    within = [entry for entry, feasible in group if feasible]
    ranking = tuple(sorted(within, key=lambda entry: (entry.estimated, sign * entry.value, -entry.repeats)))
    front: tuple[Entry, ...] = ()
    if len(problem.metrics) > 1 and ranking:
        costs = np.array([[metric.sign * entry.values[metric.name] for metric in problem.metrics] for entry in ranking])
        front = tuple(entry for entry, kept in zip(ranking, non_dominated(costs), strict=True) if kept)
    return Standings(ranking, inputs, front, Noise.among(measured), sign, measured)


def _order(problem: Problem, key: Sequence[Value | None]) -> list[float]:
    codes = (problem.space[name].code(value) for name, value in zip(problem.space.inputs, key, strict=True))
    return [math.inf if math.isnan(code) else code for code in codes]


def _squares(entry: Entry, relative: bool) -> float:
    samples = np.log(entry.samples) if relative else np.array(entry.samples)
    return float(np.var(samples - samples[0]) * len(samples))
