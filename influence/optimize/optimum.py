"""Finding the best configurations of a goal by the strongest method that applies."""

import time
from dataclasses import dataclass

import numpy as np

from influence.optimize.climb import climb
from influence.optimize.goal import Goal
from influence.optimize.ranking import best_rows
from influence.space import TooLargeError

TIME_LIMIT = 30.0
_LISTED_CELLS = 2_000_000


@dataclass(frozen=True)
class Optimum:
    """Rows, best first. `doubt` says why they are not proven best, and is None when they are."""

    rows: np.ndarray
    method: str
    doubt: str | None = None

    @property
    def proven(self) -> bool:
        return self.doubt is None


def find_optimum(
    goal: Goal,
    top: int = 1,
    *,
    rivals: np.ndarray | None = None,
    distinct: bool = False,
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
) -> Optimum:
    """The `top` best rows, or the Pareto front of several objectives. With `distinct`, ties count once.

    `rivals` compete too, even from outside the goal's space. They must include the valid rows that `goal.was_run`.
    """
    space = goal.space
    rivals = np.empty((0, len(space.options))) if rivals is None else rivals

    def best(rows: np.ndarray) -> np.ndarray:
        return best_rows(goal, np.vstack([rivals, rows[~goal.was_run(rows)]]), top, distinct=distinct)

    deadline = time.monotonic() + time_limit
    listed = space.rows if space.rows is not None else space.listing(_LISTED_CELLS // max(20, len(space.options)))
    if listed is not None:
        return Optimum(best(listed), "listing")
    leading = best(rivals[:0])
    starts = np.vstack([space.encode([space.default]), leading[space.valid(leading)]])
    doubt: str | None
    if len(goal.signs) > 1:
        doubt = "the space is too large to list for a front"
    elif not goal.exact:
        doubt = "only a formula can be solved exactly, and the space is too large to list"
    else:
        from influence.optimize.exact import solve

        try:
            # Some of the time is kept back, for the fallback to improve on an unproven answer.
            rows, doubt = solve(goal, top, leading, deadline - 0.2 * time_limit, distinct=distinct)
            if doubt is None:
                return Optimum(best(rows), "cp-sat")
            starts = np.vstack([starts, rows])
        except TooLargeError:
            doubt = "its terms multiply too many numeric values for the solver"
    rows = climb(goal, starts, top, deadline, seed)
    return Optimum(best(rows), "local search", doubt)
