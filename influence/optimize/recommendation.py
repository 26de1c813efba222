"""The configurations to recommend: what was measured beats what is predicted, and nothing that fails is among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from influence.optimize.goal import Goal
from influence.optimize.optimum import TIME_LIMIT, Optimum, find_optimum
from influence.optimize.ranking import best_rows
from influence.space import Expression, Space
from influence.trials import FAILED

if TYPE_CHECKING:
    from influence.model import Model

_GAIN = 0.01  # a smaller promise is not worth a run
_DISTURBED = 0.25  # a measurement this far from its prediction, and outside the interval, may have been disturbed
_SETTLED = 3  # runs, whose median one disturbed run does not move

Kind = Literal["failed", "disturbed", "likely-failure", "outside"]
Search = Callable[[Goal], Optimum]

_CAVEATS = {
    "disturbed": "one that is predicted to be better measured far worse, in too few runs to be sure",
    "likely-failure": "one that is predicted to be better is likely to fail, but was not run",
    "outside": "one outside the measured range is predicted to be better",
}


@dataclass(frozen=True)
class Recommendation:
    """`passed_over` has, for each reason, the row with the best prediction among those that would have won."""

    optimum: Optimum
    best_measured: np.ndarray | None = None
    passed_over: dict[Kind, np.ndarray] = field(default_factory=dict)

    @property
    def caveat(self) -> str | None:
        """Why another valid configuration may have a better value. None if it is proven that none has."""
        return self.optimum.caveat or next((_CAVEATS[kind] for kind in self.passed_over if kind in _CAVEATS), None)


def recommend(
    goal: Goal,
    top: int = 1,
    *,
    extrapolate: bool = False,
    distinct: bool = False,
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
) -> Recommendation:
    """The best rows by measured value, or by prediction where there is none.

    Unless `extrapolate`, they lie within the measured range in every option for which the goal's space allows that.
    A likely failure is among them only if there is nothing else, and a known one never.
    """
    model = _leading(goal)
    tried = model.measured_.matrix[goal.space.valid(model.measured_.matrix)]
    anywhere = replace(goal, experienced=True, avoid=partial(_fails, goal, FAILED))
    rivals = tried[~_fails(goal, FAILED, tried)]
    safe = without_failures(anywhere)
    chosen = safe if extrapolate else _within_range(safe)
    search = partial(find_optimum, rivals=rivals, distinct=distinct, time_limit=time_limit, seed=seed)
    optimum = search(chosen, top)
    if not len(optimum.rows) and chosen.avoid is not anywhere.avoid:
        optimum = search(anywhere if extrapolate else _within_range(anywhere), top)
    passed = _passed_over(anywhere, safe, chosen, optimum.rows, tried, partial(search, time_limit=time_limit / 4))
    measured = best_rows(anywhere, rivals[model.measured_.at(rivals).ok], 1)
    return Recommendation(optimum, measured[0] if len(measured) else None, dict(passed))


def without_failures(goal: Goal) -> Goal:
    """The goal without the rows that failed or are likely to. Whole regions become constraints, for the solver."""
    models = [goal.models[name] for name in goal.metrics if goal.models[name].measured_.failed.any()]
    if not models:
        return goal
    rules = dict.fromkeys(f"not ({region.rule})" for model in models for region in model.neighbours_.regions)
    space = _narrowed(goal.space, list(map(Expression, rules)))
    return replace(goal, space=space, avoid=partial(_fails, goal, (*FAILED, "likely")))


def _leading(goal: Goal) -> Model:
    return goal.models[goal.metrics[0]]


def _fails(goal: Goal, verdicts: Sequence[str], rows: np.ndarray) -> np.ndarray:
    return np.any([np.isin(goal.models[name].neighbours_.failures(rows), verdicts) for name in goal.metrics], axis=0)


def _within_range(goal: Goal) -> Goal:
    models = (goal.models[name] for name in goal.metrics)
    rules = {rule.text: rule for model in models for rule in model.support_.rules(goal.space).values()}
    return replace(goal, space=_narrowed(goal.space, list(rules.values())))


def _narrowed(space: Space, rules: Sequence[Expression]) -> Space:
    """The space under those of the rules that leave it a configuration: what the user asks for comes first."""
    narrowed = space.restrict(where=rules)
    if not rules or narrowed.complete({}) is not None:
        return narrowed
    half = len(rules) // 2
    return _narrowed(_narrowed(space, rules[:half]), rules[half:]) if half else space


def _passed_over(
    anywhere: Goal, safe: Goal, chosen: Goal, answer: np.ndarray, tried: np.ndarray, search: Search
) -> Iterator[tuple[Kind, np.ndarray]]:
    model, predicted = _leading(anywhere), replace(anywhere, experienced=False, avoid=None)
    groups: dict[Kind, np.ndarray] = {
        "failed": tried[_fails(anywhere, FAILED, tried)],
        "disturbed": tried[_disturbed(model, tried)],
    }
    if safe is not anywhere:
        rows = search(_within_range(anywhere)).rows
        groups["likely-failure"] = rows[_fails(anywhere, ("likely",), rows)]
    if chosen.space is not safe.space:
        rows = search(safe).rows
        groups["outside"] = rows[~chosen.space.valid(rows) & ~safe.was_run(rows)]
    bars = anywhere.costs(answer)
    for kind, rows in groups.items():
        for row in best_rows(predicted, rows, 1):
            if (predicted.costs(row[None]) < bars - _GAIN * np.abs(bars)).any(axis=1)[: _rivals(anywhere)].all():
                yield kind, row
                break


def _rivals(goal: Goal) -> int | None:
    """How many rows of the answer a better one has to beat: the first, or each of a front in some objective."""
    return 1 if len(goal.signs) == 1 else None


def _disturbed(model: Model, rows: np.ndarray) -> np.ndarray:
    if not len(rows):
        return np.zeros(0, bool)
    known, predicted = model.measured_.at(rows), model.predict_codes(rows)
    low, high = model.interval_codes(rows)
    far = np.abs(known.values - predicted) > _DISTURBED * np.abs(predicted)
    return known.ok & (known.runs < _SETTLED) & far & ((known.values < low) | (known.values > high))
