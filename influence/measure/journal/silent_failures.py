"""Runs that exit with status 0 and have failed all the same."""

import math
import re
from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

from influence.core import LARGEST, SECONDS_IN, SHORTEST_TIME, Metric, is_sentinel
from influence.trials import Inputs, Trial, problem_of

_BELOW_MEDIAN = 3.0  # times sooner than the typical run, where it is also in the fastest quarter,
_BELOW_FASTEST = 2.0  # or than the very fastest

Errors = frozenset[str]
Ranked = tuple[float, int]


def errors_of(run: Trial) -> Errors:
    return frozenset(run.extra.get("errors", ()))


def with_real_values(run: Trial, metrics: Sequence[Metric]) -> Trial:
    """The run, or a failure if it gave a number that stands for no value."""
    for metric in metrics if run.status == "ok" else ():
        value = run.metrics.get(metric.name, 0.0)
        if is_sentinel(value) or (value and value < SHORTEST_TIME and _is_duration(metric)):
            return _failed(run, "metric", f"metric {metric.name!r}: {value:g} cannot be a measurement")
        if 0 < abs(value) < 1 / LARGEST:  # such as a residual that underflows, which no learner can scale
            run = replace(run, metrics=run.metrics | {metric.name: 0.0})
    return run


@cache
def _is_duration(metric: Metric) -> bool:
    named = re.fullmatch(r"(?i)(?:(?:wall|cpu|run|solve|total|exec)[_ -]?)?(?:time|latency|seconds)", metric.name)
    return bool(named) or (metric.unit in SECONDS_IN and not re.search("(?i)diff|delta|offset|skew|slack", metric.name))


@dataclass
class _Group:
    """The runs with the same errors: their durations and their costs, each in rising order and with its position."""

    seconds: list[Ranked] = field(default_factory=list)
    costs: list[Ranked] = field(default_factory=list)

    def without(self, positions: Collection[int]) -> "_Group":
        kept = ([one for one in ranked if one[1] not in positions] for ranked in (self.seconds, self.costs))
        return _Group(*kept) if positions else self


class EarlyExits:
    """Finds the runs that reported an error which others did not, and ended far sooner than they.

    A run that was cut short is one of the others: it took at least as long as it ran.
    """

    def __init__(self, runs: Iterable[Trial], objective: Metric, inputs: Sequence[str]) -> None:
        self._objective, self._inputs = objective, inputs
        self._runs: list[Trial] = []
        self._groups: dict[Inputs, dict[Errors, _Group]] = {}
        for run in runs:
            self._file(run)
        self._found = {problem: self._find(groups) for problem, groups in self._groups.items()}

    def add(self, run: Trial) -> bool:
        """Whether this changes the verdict on an earlier run."""
        self._file(run)
        problem = problem_of(run.configuration, self._inputs)
        before, self._found[problem] = self._found.get(problem, {}), self._find(self._groups[problem])
        return before != {at: usual for at, usual in self._found[problem].items() if at != len(self._runs) - 1}

    def judged(self, at: int) -> Trial:
        """The run at this position, or a failure if it gave up early."""
        run = self._runs[at]
        if (usual := self._found[problem_of(run.configuration, self._inputs)].get(at)) is None:
            return run
        line = next(line for words, line in run.extra["errors"].items() if words not in usual)
        failed = _failed(run, "output", "it reported an error and ended far sooner than other runs")
        return replace(failed, extra=run.extra | {"output": line})

    def _file(self, run: Trial) -> None:
        groups = self._groups.setdefault(problem_of(run.configuration, self._inputs), {})
        if run.status in ("ok", "stopped"):
            group = groups.setdefault(errors_of(run), _Group())
            insort(group.seconds, (run.seconds, len(self._runs)))
            if (cost := _cost(run, self._objective)) != math.inf:
                insort(group.costs, (cost, len(self._runs)))
        self._runs.append(run)

    def _find(self, groups: dict[Errors, _Group]) -> dict[int, Errors]:
        """The position of each early exit, with the errors that the others reported too."""
        found: dict[int, Errors] = {}
        early: dict[Errors, set[int]] = {}
        for errors in sorted(groups, key=len):  # so that runs which gave up are no yardstick for others
            fewer = {other: groups[other].without(gone) for other, gone in early.items() if other < errors}
            others = {other: group for other, group in fewer.items() if group.seconds}
            usual, own, early[errors] = frozenset[str]().union(*others), groups[errors], set()
            if others and errors - usual:
                quick = _far_below(own.seconds, [group.seconds for group in others.values()])
                cheap = _far_below(own.costs, [group.costs for group in others.values()])
                early[errors] = {at for _, at in quick + cheap if self._runs[at].status == "ok"}
                found |= dict.fromkeys(early[errors], usual)
        return found


def _cost(run: Trial, objective: Metric) -> float:
    """A program that times itself shows an early exit there, however long it takes to start."""
    value = run.metrics.get(objective.name, 0.0)
    return value if objective.goal == "min" else 1 / value if value > 0 else math.inf


def _far_below(own: list[Ranked], others: Sequence[list[Ranked]]) -> list[Ranked]:
    ordered = others[0] if len(others) == 1 else sorted(chain(*others))
    if not (count := len(ordered)) or ordered[0][0] < 0:
        return []
    median = (ordered[(count - 1) // 2][0] + ordered[count // 2][0]) / 2
    limit = max(min(median / _BELOW_MEDIAN, ordered[count // 4][0]), ordered[0][0] / _BELOW_FASTEST)
    return own[: bisect_left(own, (limit, -1))]


def _failed(run: Trial, cause: str, detail: str) -> Trial:
    return replace(run, status="failed", metrics={}, cause=cause, detail=detail, estimated=False)
