"""Taking back the winner's changes from the default: which to try without next, and what each that stays is worth.

This is probabilistic delta debugging. Each change has a chance of being needed, from a formula of the search's runs.
Those that are probably idle go in one run, and a run that is worse raises the chances of all that it left out. Each
proposal follows from the history alone. `Baseline.simplest` says whether a run has kept up with the best.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from influence.core import FEWEST_RUNS
from influence.optimize import Candidate
from influence.search import Problem, settings_across
from influence.space import Configuration, Space
from influence.study.findings.contest import SpeedUp
from influence.study.findings.leaders import Standings, standings
from influence.trials import Purpose, Result, Trial

_BUDGET_SHARE = 0.2
_LEFT_TO_RACE = 0.15  # of the repeats
_KNOWN_NOISE = 3  # degrees of freedom
_FEWEST_FITTED = 8
_MOST_TERMS = 20
_SUPPORTED, _WEAK = 0.9, 0.5  # the chance that a change is needed if the formula says so, beyond the noise or not
_OVERLOOKED = 0.7  # the expected number of needed changes that the formula lacks
_SUSPICION = 1.5  # log odds for each standard score of a change in the formula's residuals
_SUCCESS = 0.4  # the least chance that a group of changes can go
_MOST_TRIES = 40
_MOST_WEIGHED = 64


@dataclass(frozen=True)
class KeptChange:
    """One factor in which the winner differs from the default, and the winner `without` it.

    That is None if a constraint needs the change, and lacks the changes `along` too, which cannot stay alone. `worth`
    is the winner's speed-up over it, if that was measured.
    """

    factor: str
    along: tuple[str, ...]
    without: Candidate | None
    worth: SpeedUp | None


def changes_of(table: Standings, describe: Callable[[Configuration], Candidate]) -> list[KeptChange]:
    """The winner's changes, in the order of the space. Of very many, none is weighed."""
    baseline = table.contest.baseline
    if (
        table.winner is None
        or table.front
        or len(changes := baseline.changes(table.winner.configuration)) > _MOST_WEIGHED
    ):
        return []
    found, names = [], [factor.name for factor in baseline.space.factors if factor.name in dict(changes)]
    for name in names:
        if (other := baseline.without(table.winner.configuration, [name])) is None:
            found.append(KeptChange(name, (), None, None))
        else:
            left = {name, *dict(baseline.changes(other))}
            along = tuple(one for one in names if one not in left)
            found.append(KeptChange(name, along, describe(other), table.speed_up(other)))
    return found


class Ablation:
    """It may take `most` configurations of the budget, of which `held` are kept for it from the start.

    Without repeats, only a run that exactly equals the best can take its place. So nothing is held back then, until
    the runs have shown noise or such a tie.
    """

    def __init__(self, problem: Problem, *, wanted: bool) -> None:
        self._problem, space = problem, problem.space
        most = (len(space.factors) - len(space.inputs)) // 2 if wanted and len(problem.metrics) == 1 else 0
        most = most if problem.budget is None else min(most, int(_BUDGET_SHARE * problem.budget))
        self.most = most if problem.across == "each" else most - most % len(settings_across(problem))
        self.held = self.most * problem.repeatable
        self._fit: _Fit | None = None

    def is_due(self, history: Sequence[Result]) -> bool:
        """Whether it has begun, or the search must now leave room for it."""
        budget = self._problem.budget
        if not self.most or not history:
            return False
        if history[-1].purpose == Purpose.SIMPLIFY:
            return True
        return budget is not None and len(history) >= budget - self.most

    def propose(self, history: Sequence[Result]) -> Trial | None:
        """The next run, a new one or a repeat. The race ends it, until a larger budget brings new runs."""
        problem = self._problem
        if not self.most or not history or any(seen.status == "pending" for seen in history):
            return None
        raced = [run.id for seen in history for run in seen.runs if run.purpose in (Purpose.RACE, Purpose.FINAL)]
        if max(raced, default=0) > max(seen.runs[0].id for seen in history):
            return None
        overall, spent = standings(problem, history), [seen for seen in history if seen.purpose == Purpose.SIMPLIFY]
        tables = [overall] if problem.has_one_winner else overall.by_input or [overall]
        room = len(history) < problem.budget if problem.budget is not None else len(spent) < 2 * self.most
        for table in sorted(tables, key=lambda one: sum(one.inputs.items() <= s.configuration.items() for s in spent)):
            trial = _Step(problem, table, lambda: self._predictor(history)).next(room=room) if table.winner else None
            if trial and table.combination:
                trial = _on_all_inputs(trial, table, history, problem.budget or math.inf)
            if trial and problem.inputs.items() <= trial.configuration.items():
                return trial
        return None

    def _predictor(self, history: Sequence[Result]) -> "_Fit | None":
        """The formula of the search's own runs, which the runs since then leave as it is."""
        history = history[: self._problem.budget and self._problem.budget - self.most]
        metric, space = self._problem.metrics[0], self._problem.space
        known = [s for s in history if s.purpose != Purpose.SIMPLIFY and s.status == "ok" and s.values(metric.name)]
        if len(known) < _FEWEST_FITTED:
            return None
        matrix, y = space.encode(s.configuration for s in known), np.array([s.values(metric.name)[0] for s in known])
        if self._fit is None or not np.array_equal(self._fit.y, y):
            self._fit = _Fit(space, matrix, y, metric.sign)
        return self._fit


class _Fit:
    """A quick formula. Its costs are logarithms if the values are positive, and lower is better."""

    def __init__(self, space: Space, matrix: np.ndarray, y: np.ndarray, sign: int) -> None:
        from influence.model import Basis, Training, best_formula

        self.space, self.matrix, self.y, self._sign = space, matrix, y, sign
        training = Training(space, matrix, y, np.ones(len(y)))
        self._formula = best_formula(training, Basis.of(space, matrix), _MOST_TERMS).formula
        self.residuals = sign * training.levelled - self.costs(matrix)

    def costs(self, rows: np.ndarray) -> np.ndarray:
        values = self._formula.predict(rows)
        return self._sign * (np.log(np.maximum(values, self.y.min() / 10)) if (self.y > 0).all() else values)

    def chances(self, winner: Configuration, names: Sequence[str], without: np.ndarray) -> dict[str, float]:
        """That each change is needed, given the winner without it: (changes, options)."""
        rows, spread = np.vstack([self.space.encode([winner]), without]), self.residuals.std()
        costs, columns = self.costs(rows), {factor.name: list(factor.columns) for factor in self.space.factors}
        gains, scores = costs[1:] - costs[0], []
        for name in names:
            has = (self.matrix[:, columns[name]] == rows[0, columns[name]]).all(axis=1)
            contrast = has.mean() - has
            scores.append(contrast @ self.residuals / (spread * np.linalg.norm(contrast) or math.inf))
        odds = np.exp(_SUSPICION * np.clip(scores, -4, 4)) * (gains <= 0)
        unsupported = np.minimum(_OVERLOOKED * odds / max(odds.sum(), len(odds), 2.0), _WEAK)
        chances = np.select([gains > 2 * spread, gains > 0], [_SUPPORTED, _WEAK], unsupported)
        return dict(zip(names, chances.tolist(), strict=True))


class _Step:
    """The making of one proposal for one contest."""

    def __init__(self, problem: Problem, table: Standings, fit: Callable[[], _Fit | None]) -> None:
        self._problem, self._table, self._contest, self._fit = problem, table, table.contest, fit
        self._baseline, comparison = table.contest.baseline, table.contest.everything
        best = min(table.ranking, key=lambda one: (one.estimated, comparison.cost(one), -len(one.counted)))
        self._winner = self._baseline.simplest(best, table.ranking, comparison, last=False)
        self._changes = self._baseline.changes(self._winner.configuration)

    def next(self, *, room: bool) -> Trial | None:
        contest = self._contest
        if not self._changes or self._winner.estimated:
            return None
        if not (self._problem.repeatable or contest.noise.freedom or contest.ties):
            return None
        new = self._smaller() if room else None
        if (result := self._doubtful(opening=new is not None)) is not None:
            return Trial(result.configuration, purpose=Purpose.CONFIRM)
        return None if new is None else Trial(new, purpose=Purpose.SIMPLIFY)

    def _doubtful(self, *, opening: bool) -> Result | None:
        """The winner while its value may be luck, or a simpler one that it has neither beaten nor made way for."""
        table, contest, winner = self._table, self._contest, self._winner
        noise, comparison = contest.noise, contest.everything
        affordable = table.for_race(table.left) > _LEFT_TO_RACE * table.earned
        if not self._problem.repeatable or not affordable or (noise.freedom and not noise.variance):
            return None
        if opening and winner.attempts < FEWEST_RUNS and noise.freedom < _KNOWN_NOISE:
            return winner
        for one in reversed(contest.ranking if noise.freedom else ()):
            close = one.attempts < FEWEST_RUNS and comparison.gap(one, winner) <= 2 * comparison.error(one, winner)
            if close and self._is_simpler(one):
                return winner if winner.attempts < one.attempts else one
        return None

    def _is_simpler(self, result: Result) -> bool:
        changes = self._baseline.changes(result.configuration)
        return changes < self._changes or (result.purpose == Purpose.SIMPLIFY and len(changes) < len(self._changes))

    def _smaller(self) -> Configuration | None:
        """The winner without the changes that are least likely to be needed. At last, without each one alone."""
        baseline, winner, space = self._baseline, self._winner.configuration, self._problem.space
        changed = dict(self._changes)
        names = [factor.name for factor in space.factors if factor.name in changed]
        fit = self._fit() if len(names) > 2 else None
        chances = dict.fromkeys(names, _WEAK)
        if fit:
            # A change is needed too if a constraint ties it to one that is. Of very many, that takes the solver long.
            rows = baseline.reset(winner, [[name] for name in names])
            for at in np.flatnonzero(~space.valid(rows)) if len(names) <= _MOST_WEIGHED else ():
                if exact := baseline.without(winner, [names[at]]):
                    rows[at] = space.encode([exact])[0]
            chances = fit.chances(winner, names, rows)
        # At a target, a run without a change that clearly helps may take longer than the whole search.
        names = [name for name in names if not self._problem.target or chances[name] < _SUPPORTED]
        for group in sorted(self._refuted(), key=len):
            _refute(chances, group)
        tried = {space.key(result.configuration) for result in self._contest.results}
        for _ in range(_MOST_TRIES):
            if not names:
                break
            group = _likely_idle(sorted(names, key=chances.__getitem__), chances)
            found = baseline.without(winner, group)
            if found is not None and space.key(found) not in tried:
                return found
            _refute(chances, group)
            names = [name for name in names if [name] != group]
        return None

    def _refuted(self) -> Iterator[list[str]]:
        """The groups of the winner's changes that a simpler configuration lacked, and did not win."""
        for result in filter(self._is_simpler, self._contest.results):
            yield sorted(dict(self._changes - self._baseline.changes(result.configuration)))


def _likely_idle(names: list[str], chances: dict[str, float]) -> list[str]:
    together = np.cumprod([1 - chances[name] for name in names])
    return names[: max(1, int((together >= _SUCCESS).sum()))]


def _refute(chances: dict[str, float], group: Sequence[str]) -> None:
    """Bayes' rule, given that some change of the group is needed."""
    some = 1 - math.prod(1 - chances[name] for name in group)
    for name in group:
        chances[name] = min(chances[name] / some, 1.0) if some else 1 / len(group)


def _on_all_inputs(trial: Trial, table: Standings, history: Sequence[Result], budget: float) -> Trial | None:
    """The next run of a pass over the inputs, if the budget has room for the whole pass."""
    assert table.combination is not None
    if trial.purpose.is_repeat:
        return table.combination.next_run(trial)
    space, known = table.contest.baseline.space, [seen.configuration for seen in history]
    parts = (
        space.normalise(trial.configuration | one) for one in (*table.combination.counted, *table.combination.hopeless)
    )
    lacking = [one for one in parts if one not in known and space.is_valid(one)]
    return Trial(lacking[0], purpose=trial.purpose) if 0 < len(lacking) <= budget - len(history) else None
