"""Runs that exit with status 0 and have failed all the same."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from influence.core import LARGEST, SECONDS_IN, Metric, is_sentinel
from influence.trials import Trial, problem_of

_BELOW_MEDIAN = 3.0  # times sooner than the typical run, where it is also in the fastest quarter,
_BELOW_FASTEST = 2.0  # or than the very fastest
_SHORTEST = 1e-30  # of a duration; the smallest floats lie below it

Errors = frozenset[str]


def errors_of(run: Trial) -> Errors:
    return frozenset(run.extra.get("errors", ()))


def with_real_values(run: Trial, metrics: Sequence[Metric]) -> Trial:
    """The run, or a failure if it gave a number that stands for no value."""
    for metric in metrics if run.status == "ok" else ():
        value = run.metrics.get(metric.name, 0.0)
        if is_sentinel(value) or (value and value < _SHORTEST and _is_duration(metric)):
            return _failed(run, "metric", f"metric {metric.name!r}: {value:g} cannot be a measurement")
        if 0 < abs(value) < 1 / LARGEST:  # such as a residual that underflows, which no learner can scale
            run = replace(run, metrics=run.metrics | {metric.name: 0.0})
    return run


@cache
def _is_duration(metric: Metric) -> bool:
    named = re.fullmatch(r"(?i)(?:(?:wall|cpu|run|solve|total|exec)[_ -]?)?(?:time|latency|seconds)", metric.name)
    return bool(named) or (metric.unit in SECONDS_IN and not re.search("(?i)diff|delta|offset|skew|slack", metric.name))


def with_early_exits(runs: Sequence[Trial], objective: Metric, inputs: Sequence[str]) -> list[Trial]:
    """The runs, with a failure for each that reported an error which others did not, and ended far sooner than they.

    A run that was cut short is one of the others: it took at least as long as it ran.
    """
    problems: dict[tuple[object, ...], dict[Errors, list[int]]] = {}
    for at, run in enumerate(runs):
        if run.status in ("ok", "stopped"):
            problem = problems.setdefault(problem_of(run.configuration, inputs), {})
            problem.setdefault(errors_of(run), []).append(at)
    judged = list(runs)
    for groups in problems.values():
        for errors in sorted(groups, key=len):  # so that runs which gave up are no yardstick for others
            fewer = (judged[at] for other, group in groups.items() if other < errors for at in group)
            if not (others := [run for run in fewer if run.status != "failed"]):
                continue
            usual = frozenset().union(*map(errors_of, others))
            seconds = _far_below(run.seconds for run in others)
            cost = _far_below(_cost(run, objective) for run in others)
            for at in groups[errors] if errors - usual else ():
                run = runs[at]
                if run.status == "ok" and (run.seconds < seconds or _cost(run, objective) < cost):
                    line = next(line for words, line in run.extra["errors"].items() if words not in usual)
                    judged[at] = _failed(run, "output", "it reported an error and ended far sooner than other runs")
                    judged[at].extra = run.extra | {"output": line}
    return judged


def _cost(run: Trial, objective: Metric) -> float:
    """A program that times itself shows an early exit there, however long it takes to start."""
    value = run.metrics.get(objective.name, 0.0)
    return value if objective.goal == "min" else 1 / value if value > 0 else float("inf")


def _far_below(values: Iterable[float]) -> float:
    ordered = sorted(value for value in values if value != float("inf"))
    if not ordered or ordered[0] < 0:
        return -float("inf")
    return max(min(statistics.median(ordered) / _BELOW_MEDIAN, ordered[len(ordered) // 4]), ordered[0] / _BELOW_FASTEST)


def _failed(run: Trial, cause: str, detail: str) -> Trial:
    return replace(run, status="failed", metrics={}, cause=cause, detail=detail, estimated=False)
