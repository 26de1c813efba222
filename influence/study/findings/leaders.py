"""The standings of a study: a contest for each setting of the inputs, and the runs that it may spend on repeats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from influence.optimize import non_dominated
from influence.search import HistoryReader, Problem
from influence.space import Configuration, Space
from influence.study.findings.across import Combination
from influence.study.findings.changes import Baseline
from influence.study.findings.contest import Contest, SpeedUp
from influence.trials import Result, problem_of

FEWEST_PAIRS = 2
_MOST_PAIRS = 10
_FINAL_SHARE = 0.27  # of the allowance
_LEAST_ALLOWANCE = 12

Verdict = Literal["significant", "tie", "unrepeated", "none"]
Ending = Literal["clear", "negligible", "spent"]


@dataclass(frozen=True)
class Standings:
    """The contest at one setting of the inputs, or with a `combination`, across all of them.

    It has `earned` repeats by its search, and may use the `spare` budget that the search left instead.
    """

    contest: Contest = field(repr=False)
    inputs: Configuration
    front: tuple[Result, ...]
    earned: int
    spare: int
    by_input: tuple["Standings", ...] = ()
    combination: Combination | None = field(default=None, repr=False)

    def default(self, space: Space) -> Configuration:
        return self.combination.default if self.combination else space.closest(self.inputs) or space.default

    def chosen(self, result: Result) -> Configuration:
        return chosen(result.configuration, self.contest.baseline.space, across=self.combination is not None)

    @property
    def ranking(self) -> tuple[Result, ...]:
        """The configurations within the bounds, the winner first."""
        return self.contest.ranking

    @property
    def winner(self) -> Result | None:
        return self.contest.winner

    @property
    def ties(self) -> tuple[Result, ...]:
        """Those that are not significantly worse than the winner. Without repeats, those that equal it."""
        return tuple(tie.result for tie in self.contest.ties)

    @property
    def verdict(self) -> Verdict:
        if self.winner is None:
            return "none"
        return "unrepeated" if not self.contest.noise.freedom else "tie" if self.contest.ties else "significant"

    @property
    def ending(self) -> Ending | None:
        """Why no more repeats are made. None if there was no race to the end."""
        if self.verdict != "tie":
            return "clear" if self.verdict == "significant" else None
        if not self.contest.rivals:
            return "negligible"
        return "spent" if self.contest.final and not self.front and self.for_race(self.left) < 2 else None

    @property
    def shortfall(self) -> float | None:
        """By what share of the winner's value a tie may yet be better."""
        contest = self.contest
        if self.verdict != "tie" or not contest.unit:
            return None
        most = max(tie.margin - tie.gap for tie in contest.ties) / contest.unit
        return abs(math.expm1(min(-contest.metric.sign * most, 700))) if contest.noise.relative else most

    @property
    def left(self) -> int:
        return max(self.earned, self.spare) - sum(run.purpose.is_repeat for run in self.contest.runs)

    @property
    def pairs(self) -> int:
        """The rounds that are held back for the final."""
        return max(FEWEST_PAIRS, min(int(_FINAL_SHARE * max(self.earned, self.spare) / 2), _MOST_PAIRS))

    def for_race(self, left: int) -> int:
        return left - 2 * self.pairs

    def find(self, configuration: Configuration) -> Result | None:
        return next((result for result in self.contest.measured if result.configuration == configuration), None)

    def reported(self, result: Result) -> Result:
        """The runs whose median is its value: those of the final, if it was in that."""
        return self.contest.in_final(result) or result

    def values(self, result: Result) -> dict[str, float]:
        """Its medians. Only the objective's can be lucky, and the others must stay those that met the bounds."""
        name = self.contest.metric.name
        return {**result.medians, name: self.reported(result).medians[name]}

    def speed_up(self, reference: Configuration) -> SpeedUp | None:
        result = self.find(reference)
        return None if result is None else self.contest.speed_up(result)


def chosen(configuration: Configuration, space: Space, *, across: bool) -> Configuration:
    """What the user is given. A configuration for all inputs has no values for them."""
    return {name: value for name, value in configuration.items() if not across or name not in space.inputs}


def standings(problem: Problem, history: Sequence[Result]) -> Standings:
    """Those at the target, across the inputs, or else at the default's. `by_input` has every measured setting's."""
    space, observed = problem.space, HistoryReader(problem).read(history)
    groups: dict[tuple[Any, ...], list[tuple[Result, bool]]] = {}
    for result, feasible in zip(history, observed.feasible.tolist(), strict=True):
        groups.setdefault(problem_of(result.configuration, space.inputs), []).append((result, feasible))
    measured = np.flatnonzero(observed.having("ok") & np.isfinite(observed.values[problem.metrics[0].name]))
    keys = dict.fromkeys(problem_of(history[at].configuration, space.inputs) for at in measured.tolist())
    spare = 0 if problem.budget is None else max(problem.budget - len(history), 0)

    def rank(key: tuple[Any, ...]) -> Standings:
        group, shares = groups.get(key, []), 1 if problem.target else max(len(keys), 1)
        earned = max(_LEAST_ALLOWANCE // shares, len(group) // 2)
        inputs, allowance = dict(zip(space.inputs, key, strict=True)), (earned, spare // shares)
        baseline = Baseline(space, inputs, problem.metrics)
        contest = Contest(problem.metrics[0], [one for one, _ in group], [one for one, ok in group if ok], baseline)
        return Standings(contest, inputs, _front(problem, contest), *((0, 0) if problem.hurried else allowance))

    if not space.inputs:
        return rank(())
    ranked, usual = {key: rank(key) for key in keys}, problem_of(space.default, space.inputs)
    if problem.target:
        main = ranked.get(aim := problem_of(problem.target, space.inputs)) or rank(aim)
    elif problem.across != "each":
        combination, runs = Combination(problem, observed), max(len(keys), 1)  # in one pass
        baseline = Baseline(space, combination.default, problem.metrics)
        contest = Contest(problem.metrics[0], combination.results, combination.eligible, baseline)
        earned, spare = (0, 0) if problem.hurried else (max(_LEAST_ALLOWANCE, len(history) // 2), spare)
        main = Standings(contest, {}, (), earned // runs, spare // runs, combination=combination)
    else:
        main = ranked.get(usual) or next(iter(ranked.values()), None) or rank(usual)
    return replace(main, by_input=tuple(ranked[key] for key in sorted(ranked, key=lambda key: _order(problem, key))))


def _front(problem: Problem, contest: Contest) -> tuple[Result, ...]:
    if len(problem.metrics) == 1 or not (ranking := contest.ranking):
        return ()
    costs = np.array([[one.sign * result.medians[one.name] for one in problem.metrics] for result in ranking])
    return tuple(result for result, kept in zip(ranking, non_dominated(costs), strict=True) if kept)


def _order(problem: Problem, key: Sequence[Any]) -> list[float]:
    codes = (problem.space[name].code(value) for name, value in zip(problem.space.inputs, key, strict=True))
    return [math.inf if math.isnan(code) else code for code in codes]
