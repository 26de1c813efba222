"""A search by the clock: the time that is left becomes a budget, so that the study ends as one with a budget does."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from influence.search import Problem, settings_across
from influence.study.findings.leaders import FEWEST_PAIRS
from influence.study.findings.rounds import ALONGSIDE
from influence.study.loop.clock import Clock
from influence.study.search import Search
from influence.trials import Inputs, Purpose, Result, Trial, problem_of


@dataclass(frozen=True)
class PacingParameters:
    """The tuned numbers of `PacedSearch`. Shares are of the whole time."""

    first_budget: int = 60  # until a run has ended
    most_ahead: int = 5000  # configurations
    fewest_recent: int = 5  # configurations, or the last third of all, give the pace
    tolerance: float = 0.3  # by which the runs that are left may change before the search is planned anew
    overhead: float = 0.1  # seconds between two real runs
    final_share: float = 0.35  # a final comparison that takes longer is left out
    race_share: float = 0.1
    fewest_raced: int = 12  # runs, or half as many as there are configurations
    reopening_share: float = 0.1  # with less to spare, a search that has closed stays so
    checks: int = 3  # each needs a formula
    passes: float = 2.5  # of each input's quickest run, to confirm one winner across them
    # The models and the report
    first_probe: int = 10  # configurations, at which a formula is timed; and again whenever they have doubled
    first_fit: float = 0.25  # seconds, until then
    fits: float = 14.0  # the time of so many formulas, for each metric
    drawing: float = 4.0  # and these seconds, on a machine that is not busy
    least_report_share: float = 0.01
    most_report_share: float = 0.5
    least_kept: float = 0.8  # of their time, once the final comparison has begun


PACING = PacingParameters()
_OPEN = (Purpose.DEFAULT, Purpose.START, Purpose.SEARCH, Purpose.REFINE, Purpose.PLAN, Purpose.GIVEN)


class PacedSearch:
    """`make` gives the search of a problem. `fit` fits all models to a history, if that is to follow in the time."""

    def __init__(
        self,
        problem: Problem,
        clock: Clock,
        make: Callable[[Problem], Search],
        fit: Callable[[Sequence[Result]], object] | None,
    ) -> None:
        self.problem, self._clock, self._make, self._fit = problem, clock, make, fit
        self._least = 1 if problem.across == "each" else len(settings_across(problem)) + 1
        self._search = make(replace(problem, budget=problem.budget or max(PACING.first_budget, 6 * self._least)))
        self.within = self._search.within
        self._planned = False
        self._probe = 0, 0.0  # for so many configurations, a fit's seconds of CPU
        self._spent = np.full(2, 0.1)  # on our own work: seconds by the clock, and of CPU

    def propose(self, history: Sequence[Result], *, patient: bool = True) -> Trial | None:
        began = _moment()
        trial = self._propose(history, patient)
        self._spent += _moment() - began
        return trial

    def _propose(self, history: Sequence[Result], patient: bool) -> Trial | None:
        clock, within = self._clock, self.within(history)
        self._plan(within)
        if _last_purpose(within) == Purpose.FINAL:  # rather use the report's margin than leave the final half done
            clock.for_report *= PACING.least_kept
        if clock.left <= 0:
            return None
        trial = self._search.propose(history, patient=patient)
        if trial and not trial.purpose.is_repeat and not clock.allows(trial, None, ()):  # choosing it took the time
            self._replan(len(within), hurried=self._search.problem.hurried)
            trial = self._search.propose(history, patient=patient)
        known = next((seen for seen in history if trial and seen.configuration == trial.configuration), None)
        return trial if trial and clock.allows(trial, known, ()) else None

    def _plan(self, history: Sequence[Result]) -> None:
        clock, count = self._clock, len(history)
        ended = [seen for seen in history if seen.attempts]
        clock.for_report = self._report_seconds(ended)
        if not ended:
            return
        final, repeat = self._final_seconds(ended)
        race = min(max(PACING.fewest_raced, count / 2) * repeat, PACING.race_share * clock.limit)
        owed, owed_seconds = self._owed(ended)
        clock.for_final, clock.for_closing = final, final + race + owed_seconds
        spare = clock.left - clock.for_closing - PACING.checks * self._probe[1] * self._slowness
        ahead = int(min(max(spare, 0) / self._pace(ended), PACING.most_ahead)) + owed
        before = (self._search.problem.budget or 0) - count
        last = _last_purpose(history)
        if last not in _OPEN and spare < PACING.reopening_share * clock.limit:
            # The checks that were planned are made while there is time for them.
            room = clock.left - final > repeat and last not in (Purpose.RACE, Purpose.FINAL)
            ahead = (max(before, 0) if self._planned else ahead) * room
        budget, hurried = count + ahead, clock.left < final + 2 * repeat
        if not self._planned or hurried != self._search.problem.hurried or _differs(ahead, before):
            self._replan(budget, hurried=hurried)

    def _replan(self, budget: int, *, hurried: bool) -> None:
        """What a small space leaves of a budget goes to repeats, so the clock gives it no more than the usual one."""
        if budget > PACING.first_budget and (whole := self.problem.space.listing(budget)) is not None:
            budget = max(len(whole), PACING.first_budget)
        budget = max(min(budget, self.problem.budget or budget), self._least)
        if (problem := self._search.problem).budget != budget or problem.hurried != hurried:
            self._search = self._make(replace(self.problem, budget=budget, hurried=hurried))
        self._planned = True

    def _pace(self, ended: Sequence[Result]) -> float:
        """Seconds on the clock for the next configuration, whatever the repeats, parallel jobs and queues."""
        clock = self._clock
        overhead = 1e-12 if clock.replayed else PACING.overhead
        costs = [seen.runs[0].cost + overhead for seen in ended]
        usual = costs
        if self.problem.across != "each":  # the default and the leaders go to every input, the search to cheap ones
            usual = [cost for cost, seen in zip(costs, ended, strict=True) if not seen.purpose.is_decisive]
        recent = statistics.fmean(usual[-max(PACING.fewest_recent, len(usual) // 3) :] or [min(costs)])
        timed = [cost for cost, seen in zip(costs, ended, strict=True) if seen.runs[0].id > clock.first]
        return recent * max(clock.used / sum(timed), 1e-3) if len(timed) >= PACING.fewest_recent else recent

    def _owed(self, ended: Sequence[Result]) -> tuple[int, float]:
        """The runs without which there is no winner, and their seconds. The search's pace is that of cheap inputs."""
        problem, quickest = self.problem, dict[Inputs, float]()
        if problem.across == "each":
            return int(not any(problem.target.items() <= seen.configuration.items() for seen in ended)), 0.0
        for seen in sorted((seen for seen in ended if seen.status == "ok"), key=lambda seen: -seen.turnaround):
            quickest[problem_of(seen.configuration, problem.space.inputs)] = seen.turnaround
        return self._least - 1, min(PACING.passes * sum(quickest.values()), PACING.final_share * self._clock.limit)

    def _final_seconds(self, ended: Sequence[Result]) -> tuple[float, float]:
        """Those of the shortest final comparison, and of one repeat of a leader."""
        problem, metric = self.problem, self.problem.metrics[0]
        space, groups = problem.space, dict[Inputs, list[Result]]()
        for seen in ended if problem.repeatable else ():
            if metric.name in seen.medians and seen.status == "ok":
                groups.setdefault(problem_of(seen.configuration, space.inputs), []).append(seen)
        if problem.target:
            groups = {key: group for key, group in groups.items() if key == problem_of(problem.target, space.inputs)}
        leaders, defaults = [], []
        for group in groups.values():
            leaders.append(min(group, key=lambda seen: metric.sign * seen.medians[metric.name]).turnaround)
            usual = [seen for seen in group if seen.purpose == Purpose.DEFAULT]
            defaults.append(max(seen.turnaround for seen in usual or group))
        each = 2 * PACING.overhead * len(groups)
        final = 1.2 * FEWEST_PAIRS * (sum(leaders) + sum(defaults) + each)
        repeat = statistics.fmean(leaders) + PACING.overhead if leaders else 0.0
        return final if final < PACING.final_share * self._clock.limit else 0.0, repeat

    @property
    def _slowness(self) -> float:
        """How many times longer our own work takes for the others on this machine."""
        return max(float(self._spent[0] / self._spent[1]), 1.0)

    def _report_seconds(self, ended: Sequence[Result]) -> float:
        if self._fit is None or self._clock.replayed:
            return 0.0
        if len(ended) >= max(PACING.first_probe, 2 * self._probe[0]) and self._clock.left > self._clock.for_closing:
            import_module("influence.model.fitting")  # which would be timed too
            began = time.thread_time()
            self._fit(ended)
            self._probe = len(ended), time.thread_time() - began
        rows, took = self._probe
        fit = took * len(ended) / rows if rows else PACING.first_fit
        seconds = self._slowness * (PACING.drawing + PACING.fits * fit)
        limit = self._clock.limit
        return min(max(seconds, PACING.least_report_share * limit), PACING.most_report_share * limit)


def _last_purpose(history: Sequence[Result]) -> Purpose:
    runs = (run for seen in history for run in seen.runs if run.purpose not in ALONGSIDE)
    return max(((run.id, run.purpose) for run in runs), default=(0, Purpose.GIVEN))[1]


def _moment() -> np.ndarray:
    return np.array([time.perf_counter(), time.thread_time()])


def _differs(ahead: int, before: int) -> bool:
    return abs(ahead - before) > PACING.tolerance * before
