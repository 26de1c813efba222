"""When a run is cut short: once it can no longer win, or much later if it is made for the formula."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from influence.core import SECONDS_IN, Noise, is_time
from influence.measure import WALL_TIME, Settings
from influence.search import Problem, is_sampler
from influence.study.loop.clock import Clock
from influence.study.loop.policies import meets
from influence.trials import Identity, Inputs, Purpose, Result, Trial, identity, problem_of


@dataclass(frozen=True)
class CutoffParameters:
    """The tuned numbers of `Cutter`. Factors are relative to the best value at the same inputs."""

    factor: float = 1.5  # on a quiet machine
    deviations: float = 3.5  # of a run's logarithm, drift included, where that gives a larger factor
    prior_deviation: float = 0.2  # until repeats have shown the noise
    prior_freedom: int = 2
    doubt: float = 2.0  # deviations above the best, within which a stopped run is made again
    hiccup: float = 0.25  # seconds by which any real run may be late

    # A time that the program prints
    fewest_timed: int = 4  # configurations that must have finished
    most_timed: int = 200  # the latest, which give the pace
    unexplained: float = 0.25  # of the spread of their durations, at most
    printed_hiccup: float = 0.5  # longer, as one outside the timed part would not have spoiled the value
    rest_margin: float = 2.0  # on the part of a run that the time leaves out, and on its spread

    # Runs for the formula
    late_from: float = 0.4  # of the study. Earlier ones only serve to leave a plateau
    fewest_early: int = 24  # configurations
    late_factor: float = 6.0  # for the search's own runs from then on
    all_from: float = 0.75  # of the study, from when those count as the formula's too
    formula_factor: float = 12.0  # at first, and at least
    most_factor: float = 500.0
    growth: float = 3.0  # after each that is stopped
    finishing: int = 8  # so many that finish take that back, so that this many finish for each that is stopped
    usual_budget: int = 60  # stands for the size of a study that has no end


CUTOFF = CutoffParameters()


class Pace(NamedTuple):
    """A run whose objective is v takes at most `slope * v + rest` seconds. `sure` if the runs bear that out."""

    slope: float
    rest: float = 0.0
    sure: bool = True

    def value(self, seconds: float) -> float:
        """The least objective of a run that lasts so long."""
        return (seconds - self.rest) / self.slope


def printed_pace(runs: Sequence[tuple[float, float]]) -> Pace | None:
    """From pairs of a value and the seconds of its run. The value may be of a part, a step, or all threads together."""
    values, seconds = zip(*runs, strict=True)
    if min(values) == max(values) or (slope := statistics.linear_regression(values, seconds).slope) <= 0:
        return None
    rests = [took - slope * value for value, took in runs]
    spread = max(rests) - min(rests)
    sure = len(runs) >= CUTOFF.fewest_timed and spread <= CUTOFF.unexplained * (max(seconds) - min(seconds))
    return Pace(slope, CUTOFF.rest_margin * (max(*rests, 0) + spread), sure)


class Cutter:
    """All that it knows follows from the results that it has been shown.

    Unless the study is `tuning`, only a factor that the user has set cuts runs.
    """

    def __init__(self, settings: Settings, problem: Problem, clock: Clock, *, tuning: bool) -> None:
        self._settings, self._problem, self._clock = settings, problem, clock
        self._metric, self._inputs = settings.objectives[0], problem.space.inputs
        given = settings.run.get("cutoff", True)
        self._fixed: float | None = None if isinstance(given, bool) else given
        self._by_default = given is True and tuning and len(settings.objectives) == 1 and self._metric.goal == "min"
        self._finished: dict[Inputs, dict[Identity, Result]] = {}
        self._values: dict[Inputs, dict[Identity, float]] = {}  # of those that may win
        self._leaders: dict[Inputs, Identity | None] = {}  # until a result may have changed that
        self._paces: dict[Inputs, Pace | None] = {}  # likewise
        self._noises: dict[Identity, Noise] = {}  # of those that were repeated
        self.stopped: dict[Identity, None] = {}
        self._seen: set[Identity] = set()
        self._searched, self._formula_factor = False, CUTOFF.formula_factor
        self._latest: tuple[int, float] = (0, 1.0)  # the id of the last repeat, and how slow the machine was then

    def learn(self, result: Result) -> None:
        """Take in a configuration's runs, as they were measured."""
        key, name = identity(result.configuration), self._metric.name
        if key not in self._seen:
            self._follow(result.runs[0])
            self._seen.add(key)
        if result.status == "stopped":
            self.stopped[key] = None
        else:
            self.stopped.pop(key, None)
        if result.status != "ok" or (value := result.value(name)) is None:
            return
        problem = problem_of(result.configuration, self._inputs)
        self._finished.setdefault(problem, {})[key] = result
        self._values.setdefault(problem, {})[key] = value
        if (leader := self._leaders.get(problem)) is None or value <= self._values[problem][leader]:
            self._leaders.pop(problem, None)
        self._paces.pop(problem, None)
        if len(values := result.values(name)) > 1 and min(values) > 0:
            self._noises[key] = Noise.of([values])
            self.__dict__.pop("_noise", None)
            self._latest = max(self._latest, (result.counted[-1].id, values[-1] / statistics.median(values[:-1])))

    def _follow(self, run: Trial) -> None:
        """The formula's limit follows a high quantile of its runs, by stochastic approximation."""
        if self._by_default and run.status in ("ok", "stopped") and self._is_for_formula(run):
            step = CUTOFF.growth if run.status == "stopped" else CUTOFF.growth ** (-1 / CUTOFF.finishing)
            self._formula_factor = min(max(self._formula_factor * step, CUTOFF.formula_factor), CUTOFF.most_factor)
        self._searched |= run.purpose in (Purpose.START, Purpose.SEARCH)

    def _is_for_formula(self, trial: Trial) -> bool:
        if trial.purpose.is_decisive or trial.purpose == Purpose.GIVEN:
            return False
        # The winner across inputs may be far from the best at one of them, so its rivals get as much room.
        if is_sampler(trial.source) or self._problem.across != "each":
            return True
        return self._done >= CUTOFF.all_from or (
            trial.purpose == Purpose.REFINE and (self._is_late or not self._searched)
        )

    @property
    def _done(self) -> float:
        return max(len(self._seen) / self._size, self._clock.used / self._clock.limit)

    @property
    def _is_late(self) -> bool:
        return self._done >= CUTOFF.late_from and len(self._seen) >= CUTOFF.fewest_early

    @cached_property
    def _size(self) -> float:
        budget = self._problem.budget
        if (whole := self._problem.space.listing(budget or CUTOFF.usual_budget)) is not None:
            return max(len(whole), 1)
        return budget or (math.inf if self._clock.limited else CUTOFF.usual_budget)

    def limited(self, trial: Trial, earlier: Result | None, allowance: float) -> Trial:
        """With the value at which to stop it, and after how many seconds that is.

        `earlier` are its runs so far, and the `allowance` is the seconds that the study's clock leaves it.
        """
        trial = self._by_value(trial, earlier)
        # A repeat that the clock overtakes is dropped instead, as half a run says nothing new.
        if allowance >= (trial.seconds or math.inf) or (
            earlier and earlier.status == "ok" and not self._settings.table
        ):
            return trial
        bound = self._bound_after(trial, allowance)
        if self._settings.in_python and (bound or math.inf) >= (trial.bound or math.inf):
            return trial
        return replace(trial, seconds=allowance, bound=bound, cause="deadline")

    def _by_value(self, trial: Trial, earlier: Result | None) -> Trial:
        unlimited = replace(trial, seconds=0.0, bound=None)
        if trial.purpose.is_decisive or (earlier and earlier.status == "ok") or trial.bound == math.inf:
            return unlimited
        problem = problem_of(trial.configuration, self._inputs)
        if not (self._fixed or self._by_default) or (best := self._best(problem)) is None or best <= 0:
            return unlimited
        # Where it was stopped before, the limit at least doubles, so that this cannot go on for ever.
        before = earlier.values(self._metric.name) if earlier else ()
        bound = max(best * self._factor(trial), trial.bound or 0, *(2 * value for value in before))
        if self._settings.in_python:
            return replace(unlimited, bound=bound)
        if (pace := self._pace(problem)) is None or not pace.sure:
            return unlimited
        if self._settings.program:
            bound = max(bound, best + (CUTOFF.printed_hiccup if pace.rest else CUTOFF.hiccup) / pace.slope)
        return replace(trial, seconds=pace.slope * bound + pace.rest, bound=bound)

    def _bound_after(self, trial: Trial, seconds: float) -> float | None:
        """What its objective is at least if it lasts so long, where that is known."""
        timed = len(self._settings.objectives) == 1 and self._metric.goal == "min"
        pace = self._pace(problem_of(trial.configuration, self._inputs)) if timed else None
        return pace.value(seconds) if pace and pace.sure and pace.value(seconds) > 0 else None

    def doubtful(self, stopped: Iterable[Identity], results: Mapping[Identity, Result]) -> list[Result]:
        """Those of the `stopped` ones that might win after all. The `results` are freed of the machine's drift.

        The one that they lost to may no longer count or may have been lucky, the machine may have been slow, or the
        printed time may have turned out to say less of a run's duration.
        """
        name, found = self._metric.name, []
        margin = 1.0 if self._fixed else math.exp(min(CUTOFF.doubt * self._noise.deviation, 50))
        for result in map(results.__getitem__, stopped):
            problem = problem_of(result.configuration, self._inputs)
            bound, leader = max(result.values(name), default=None), self._leader(problem)
            if bound is not None and self._settings.program and not self._fixed:
                pace = self._pace(problem)
                bound = pace and min(bound, pace.value(result.runs[-1].seconds))
            best = None if leader is None else results[leader].value(name) or self._values[problem][leader]
            if bound is None or best is None or self._metric.goal == "max" or bound < best * margin:
                found.append(result)
        return found

    def _factor(self, trial: Trial) -> float:
        if self._fixed:
            return self._fixed
        noise = self._noise
        # Where nothing is run again, a run that is slower than the best has lost, whatever the noise.
        prior = CUTOFF.prior_freedom * self._problem.repeatable
        squares = noise.variance * noise.freedom + prior * CUTOFF.prior_deviation**2
        deviation = math.sqrt(squares / max(noise.freedom + prior, 1))
        factor = max(CUTOFF.factor * max(self._latest[1], 1), math.exp(min(CUTOFF.deviations * deviation, 50)))
        return max(factor, self._formula_factor if self._is_for_formula(trial) else CUTOFF.late_factor * self._is_late)

    @cached_property
    def _noise(self) -> Noise:
        freedom = sum(one.freedom for one in self._noises.values())
        return Noise(True, sum(one.variance * one.freedom for one in self._noises.values()) / max(freedom, 1), freedom)

    def _leader(self, problem: Inputs) -> Identity | None:
        if problem not in self._leaders:
            self._leaders[problem] = self._find_leader(problem)
        return self._leaders[problem]

    def _find_leader(self, problem: Inputs) -> Identity | None:
        """One that is ruled out or breaks a bound is no yardstick, however fast."""
        values = self._values.get(problem, {})
        while values:
            result = self._finished[problem][key := min(values, key=values.__getitem__)]
            if meets(result, self._problem.bounds) and self._problem.space.is_valid(result.configuration):
                return key
            del values[key]
        return None

    def _best(self, problem: Inputs) -> float | None:
        return None if (key := self._leader(problem)) is None else self._values[problem][key]

    def _pace(self, problem: Inputs) -> Pace | None:
        if problem not in self._paces:
            self._paces[problem] = self._find_pace(problem)
        return self._paces[problem]

    def _find_pace(self, problem: Inputs) -> Pace | None:
        """None where the objective is not the run's time."""
        metric, settings = self._metric, self._settings
        source = next(source for source in settings.sources if source.metric == metric)
        if source.builtin == WALL_TIME or (settings.table and metric.unit in SECONDS_IN):
            return Pace(SECONDS_IN[metric.unit])
        # A run that waits, for the disk or for a busy machine, spends no CPU time.
        timed = is_time(metric.name, metric.unit) and not source.builtin and not re.search("(?i)cpu|user", metric.name)
        if not (self._fixed or settings.in_python or (timed and settings.program and "selective" not in settings.run)):
            return None
        runs = [
            [(run.metrics[metric.name], run.seconds) for run in result.counted if metric.name in run.metrics]
            for result in islice(reversed(self._finished.get(problem, {}).values()), CUTOFF.most_timed)
        ]
        if not runs:
            return None
        if self._fixed:  # the user vouches for the unit
            unit = SECONDS_IN[metric.unit]
            return Pace(unit, max(0.0, *(took - unit * value for each in runs for value, took in each)))
        return printed_pace([min(each, key=lambda run: run[1]) for each in runs])
