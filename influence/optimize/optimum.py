"""Finding the best configurations of a goal by the strongest method that applies."""

import time
from dataclasses import dataclass

import numpy as np

from influence.optimize.goal import Goal
from influence.optimize.local_search import LocalSearch
from influence.optimize.ranking import best_rows
from influence.space import Configuration, TooLargeError, assigned, distinct_rows

TIME_LIMIT = 30.0
_LISTED_CELLS = 2_000_000
_DRAWN, _DRAWN_CELLS = 4000, 200_000
_FEW_OPTIONS = 3  # of which the drawn rows leave no wide gap
_BEAM, _FRONT_BEAM = 8, 32
_PATIENCE, _MOST_ROUNDS = 3, 200


@dataclass(frozen=True)
class Optimum:
    """Rows, best first. `caveat` says why they are not proven best, and is None when they are."""

    rows: np.ndarray
    method: str
    caveat: str | None = None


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
    caveat: str | None
    if len(goal.signs) > 1:
        caveat = "the space is too large to list for a front"
    elif space.wide_permutations:
        caveat = f"{min(space.wide_permutations)} has too many orderings to try them all"
    elif not goal.exact:
        caveat = "only a formula can be solved exactly, and the space is too large to list"
    else:
        # Some of the time is kept back, for the local search to improve on an unproven answer.
        rows, caveat = _solve(goal, top, leading, deadline - 0.2 * time_limit, distinct=distinct)
        if caveat is None:
            return Optimum(best(rows), "cp-sat")
        starts = np.vstack([starts, rows])
    # Ties are wanted only to fill a list in which they count.
    rows = _search_locally(goal, starts, goal.idle if distinct or top == 1 else {}, top, deadline, seed)
    return Optimum(best(rows), "local search", caveat)


def _solve(
    goal: Goal, top: int, rivals: np.ndarray, deadline: float, *, distinct: bool
) -> tuple[np.ndarray, str | None]:
    """The solver's rows, and why they are not proven best, if they are not.

    Of a wide range it sees only a grid. Then its best row is just a start, which a local search does not need
    for few options, or for ranges that no rule ties.
    """
    space = goal.space
    involved = space.rules.mentioned | set(goal.relevant)
    wide = space.cnf.coarse & involved
    on_grid = f"{min(wide)} has too many values to try them all" if wide else None
    if wide and (len(involved) <= _FEW_OPTIONS or (involved == wide and not space.rules.mentioned)):
        return rivals[:0], on_grid
    from influence.optimize.exact import solve

    try:
        rows, caveat = solve(goal, 1 if wide else top, rivals, deadline, distinct=distinct)
    except TooLargeError:
        return rivals[:0], "its terms multiply too many numeric values for the solver"
    return rows, caveat or on_grid


def _search_locally(
    goal: Goal, starts: np.ndarray, fixed: Configuration, top: int, deadline: float, seed: int
) -> np.ndarray:
    """Good valid rows, found by stepping from the best of `starts` and of random rows until nothing improves."""
    space, rng = goal.space, np.random.default_rng(seed)
    rows = np.vstack([starts, space.random(min(_DRAWN, max(50, _DRAWN_CELLS // len(space.options))), rng)])
    rows = assigned(space, rows, fixed)
    units = goal.costs(rows).std(axis=0) + 1e-300
    previous, stalled = None, 0

    def score(rows: np.ndarray) -> np.ndarray:
        """The bounds come first. Then each objective counts with a random weight, which varies the steps on a front."""
        excess, costs = goal.excess(rows), goal.costs(rows) @ (rng.exponential(size=len(units)) / units)
        return -1e3 * np.where(excess > 0, 1e3 * excess, np.arcsinh(costs))

    search = LocalSearch(space, score, rng, fixed, rows[:0])
    for _ in range(_MOST_ROUNDS):
        rows = distinct_rows(rows)
        leaders = best_rows(goal, rows, max(top, _BEAM), distinct=True)
        beam = leaders[:_BEAM] if len(units) == 1 else rng.permutation(leaders)[:_FRONT_BEAM]
        if len(beam) < _BEAM:
            beam = distinct_rows(np.vstack([beam, rows[np.argsort(-score(rows))[:_BEAM]]]))[:_BEAM]
        # Progress is judged on six digits, or a continuous option would creep on for ever.
        judged = (leaders[:top] if len(units) == 1 else leaders) if len(leaders) else beam[:1]
        standing = np.column_stack([goal.costs(judged), goal.excess(judged)]).astype(np.float32).tobytes()
        stalled, previous = stalled + 1 if standing == previous else 0, standing
        if stalled == _PATIENCE or time.monotonic() > deadline:
            break
        groups = [beam] if len(units) == 1 else beam[:, None]  # each draws its own weights
        near = [reached for group in groups for reached, _ in search.steps(list(group))]
        rows = np.vstack([leaders, beam, best_rows(goal, rows, top), *near])
    return rows
