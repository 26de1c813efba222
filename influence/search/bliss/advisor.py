"""Asking a member of the pool for a run, or for a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from influence.gp import Coordinates
from influence.search.bliss.pool import FittedMember, Member
from influence.search.bliss.portability import PortabilityAid
from influence.search.candidates import Candidates
from influence.search.evidence import Evidence
from influence.search.scale import Scale
from influence.search.strategy import Problem
from influence.space import row_keys

_MOST_CANDIDATES = 1024
_REJECTIONS = 10


@dataclass(frozen=True)
class Guess:
    """A row with a predicted value. It informs the members, and never leaves the strategy."""

    row: np.ndarray
    value: float


class Advisor:
    def __init__(self, problem: Problem) -> None:
        self._space, self._metric = problem.space, problem.metrics[0]
        self._axes = Coordinates(problem.space)
        self._candidates = Candidates(problem)
        self._aid = PortabilityAid(problem)
        listed = self._candidates.listed
        self._draws = _MOST_CANDIDATES if listed is None else int(np.clip(len(listed) // 2, 1, _MOST_CANDIDATES))

    def pick(
        self, member: Member | None, evidence: Evidence, guesses: Sequence[Guess], rng: np.random.Generator
    ) -> Guess | None:
        """The member's choice among random rows that are neither run nor guessed; any of them without a member."""
        taken = np.vstack([evidence.matrix, *(guess.row for guess in guesses)])
        draws = (self._candidates.drawn(self._draws, taken, rng, at) for at in self._candidates.turns(evidence, rng))
        rows = next((rows for rows in draws if len(rows)), None)
        if rows is None:
            return None
        rows = rng.permutation(rows)
        if member is None or not evidence.feasible.any() or not self._space.factors:
            return Guess(self._passable(rows, rng), np.nan)
        fitted, scale = self._fit(member, evidence, guesses)
        appeal = fitted.appeal(self._axes(rows), len(evidence), len(self._space.factors))
        row = self._passable(rows[np.argsort(-appeal, kind="stable")], rng)
        return Guess(row, float(scale.values(fitted.predict(self._axes(row[None])))[0]))

    def predict(self, member: Member, evidence: Evidence, guesses: Sequence[Guess], row: np.ndarray) -> float:
        if not evidence.feasible.any():
            return np.nan
        fitted, scale = self._fit(member, evidence, guesses)
        return float(scale.values(fitted.predict(self._axes(row[None])))[0])

    def _passable(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        passable = (row for row in rows[:_REJECTIONS] if not self._aid.rejects(row))
        return next(passable, rows[rng.integers(len(rows))])

    def _fit(self, member: Member, evidence: Evidence, guesses: Sequence[Guess]) -> tuple[FittedMember, Scale]:
        """Runs that failed or broke a bound count as the worst so far, and those under way as the median."""
        run = set(row_keys(evidence.matrix))
        guesses = [guess for guess in guesses if row_keys(guess.row[None])[0] not in run]
        values = np.append(evidence.values[self._metric.name], [guess.value for guess in guesses])
        known = np.append(evidence.feasible | evidence.having("stopped"), np.ones(len(guesses), bool))
        known &= np.isfinite(values)
        scale = Scale.of(values[known], self._metric.sign, stretch=False)
        costs = np.full(len(values), scale.costs(values[known]).max())
        costs[known] = scale.costs(values[known])
        costs[np.flatnonzero(evidence.having("pending"))] = np.median(costs[known])
        matrix = np.vstack([evidence.matrix, *(guess.row for guess in guesses)])
        return FittedMember(member, self._axes(matrix), costs), scale
