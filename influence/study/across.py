"""A model's best configuration for all inputs at once, for a study that was tuned across them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from influence.core import InfluenceError
from influence.optimize import Answer, Candidate, Goal, answer_for, candidate_of
from influence.search import Problem, combined, settings_across


@dataclass(frozen=True)
class _GoalAcross(Goal):
    """A row stands for its configuration at each of the `counted` settings. A bound has to hold at all of them."""

    problem: Problem = field(kw_only=True)
    counted: list[int] = field(kw_only=True)

    @property
    def exact(self) -> bool:
        return False

    def spread(self, rows: np.ndarray) -> list[np.ndarray]:
        return [settings_across(self.problem).moved(rows, at) for at in self.counted]

    def combine(self, values: Any, sign: int) -> float:
        return combined(self.problem.across, list(values), sign)

    def costs(self, rows: np.ndarray) -> np.ndarray:
        ((name, sign),) = self.signs.items()
        values = np.column_stack([self.values(name, moved) for moved in self.spread(rows)])
        return sign * np.array([self.combine(one, sign) for one in values.tolist()]).reshape(-1, 1)

    def excess(self, rows: np.ndarray) -> np.ndarray:
        return np.sum([Goal.excess(self, moved) + ~self.problem.space.valid(moved) for moved in self.spread(rows)], 0)

    def candidate(self, row: np.ndarray) -> Candidate:
        """It has measured values only if it was run on every input."""
        first, *_ = parts = [candidate_of(self.models, moved[0]) for moved in self.spread(row[None])]
        signs = {name: self.signs.get(name, model.metric_.sign) for name, model in self.models.items()}
        predicted = {name: self.combine((one.predicted[name] for one in parts), signs[name]) for name in signs}
        ran = all(one.status == "ok" for one in parts)
        known = [name for name in signs if ran and all(name in one.measured for one in parts)]
        measured = {name: self.combine((one.measured[name] for one in parts), signs[name]) for name in known}
        risk = next(filter(None, (one.risk for one in parts)), None)
        return Candidate(first.configuration, predicted, measured, "ok" if ran else None, 0, risk, first.outside)


def answer_across(goal: Goal, problem: Problem, top: int, **search: Any) -> Answer:
    """Like `answer_for`. Configurations hold the first setting. One at which all runs failed does not count."""
    ((name, sign),), settings = goal.signs.items(), settings_across(problem)
    runs = goal.models[name].measured_
    at = settings.of(runs.matrix)
    counted = [one for one in range(len(settings)) if runs.ok[at == one].any() or one not in at]
    if not counted:
        raise InfluenceError("every run with these inputs has failed", fix="Allow others.")
    across = _GoalAcross(goal.space, goal.models, goal.signs, goal.bounds, problem=problem, counted=counted)
    answer = answer_for(across, settings.values[counted[0]], top, **search)
    if not answer.candidates:
        cause = "no configuration is expected to succeed on every input, within any bounds"
        raise InfluenceError(cause, fix="Loosen the bounds, or name one input with --fix.")
    tried = runs.matrix[at == counted[0]]
    tried = tried[np.all([runs.at(moved).ok for moved in across.spread(tried)], axis=0)]
    measured = map(across.candidate, tried[replace(across, experienced=True).excess(tried) == 0])
    return replace(
        answer,
        candidates=list(map(across.candidate, goal.space.encode(one.configuration for one in answer.candidates))),
        best_measured=min(measured, key=lambda one: sign * one.measured[name], default=None),
        passed_over={},
        caveat="the space is too large to list" if answer.method == "local search" else answer.caveat,
    )
