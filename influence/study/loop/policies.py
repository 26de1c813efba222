"""The loop's decisions: when to repeat, and when to cut a run short."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from influence.core import SECONDS_IN
from influence.measure import Settings, as_columns, uncertainty
from influence.space import Expression
from influence.trials import Result, Trial, problem_of

if TYPE_CHECKING:  # `status` uses this module, and starts without the search
    from influence.search import Problem

_SHORTEST_CUT = 0.5  # seconds; below this, a hiccup of the machine would cut good runs


def wants_more(settings: Settings, result: Result) -> bool:
    """Whether a configuration needs another run. A failure ends its repeats."""
    if result.runs[-1].status != "ok" or result.status != "ok":
        return False
    run, done = settings.run, [measurement.status for measurement in result.runs].count("ok")
    if done < run["repeats"] or "precision" not in run or done >= run["max_repeats"]:
        return done < run["repeats"]
    return any(uncertainty(result.values(m.name), run["confidence"]) > run["precision"] for m in settings.objectives)


def meets(result: Result, bounds: Sequence[Expression]) -> bool:
    """Whether the bounds hold. One on a metric that has no value does not."""
    values = as_columns(result.configuration) | dict(result.medians) if bounds else {}
    return all(values.keys() >= set(bound.names) and bound.holds(values) for bound in bounds)


class Cutter:
    """Knows the best time for each problem input, and how long a run takes beyond the time that it reports."""

    def __init__(self, settings: Settings, problem: "Problem") -> None:
        self._problem = problem
        self._factor = settings.run.get("cutoff")
        self._metric = settings.objectives[0]
        self._inputs = problem.space.inputs
        self._best: dict[tuple[object, ...], float] = {}
        self._overhead: dict[tuple[object, ...], float] = {}

    def learn(self, result: Result) -> None:
        if result.status != "ok" or (value := result.value(self._metric.name)) is None:
            return
        problem = problem_of(result.configuration, self._inputs)
        if value < self._best.get(problem, math.inf) and self._may_win(result):
            self._best[problem] = value
        if self._factor:
            unit = SECONDS_IN[self._metric.unit]
            beyond = (
                run.seconds - run.metrics[self._metric.name] * unit
                for run in result.counted
                if self._metric.name in run.metrics
            )
            self._overhead[problem] = max(self._overhead.get(problem, 0.0), *beyond)

    def _may_win(self, result: Result) -> bool:
        """One that is ruled out or breaks a bound is no yardstick, however fast."""
        return meets(result, self._problem.bounds) and self._problem.space.is_valid(result.configuration)

    def cut_wrongly(self, result: Result) -> bool:
        """Whether a run that was cut short might be the best after all, as the one that it lost to no longer counts."""
        bound = max(result.values(self._metric.name), default=None)
        best = self._best.get(problem_of(result.configuration, self._inputs))
        return bound is None or best is None or self._metric.goal == "max" or bound < best

    def limits(self, trial: Trial) -> tuple[float, float | None]:
        """After how many seconds to stop this run, and what its objective then is at least."""
        problem = problem_of(trial.configuration, self._inputs)
        if not self._factor or trial.purpose.is_decisive or problem not in self._best:
            return 0.0, trial.bound
        unit, overhead = SECONDS_IN[self._metric.unit], self._overhead[problem]
        seconds = max(max(self._factor * self._best[problem], trial.bound or 0) * unit + overhead, _SHORTEST_CUT)
        return seconds, (seconds - overhead) / unit
