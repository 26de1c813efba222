"""Local search: the fallback for models and spaces whose optimum cannot be proven."""

import time

import numpy as np

from influence.optimize.front import non_dominated
from influence.optimize.goal import Goal
from influence.space import distinct_rows, neighbours, row_keys

_STARTS = 4000
_START_CELLS = 200_000
_BEAM = 8
_FRONT_BEAM = 32
_KEPT = 2000
_PATIENCE = 3
_MAX_ROUNDS = 200


def climb(goal: Goal, starts: np.ndarray, top: int, deadline: float, seed: int) -> np.ndarray:
    """Good valid rows, found by stepping from the best of `starts` and of random rows until nothing improves."""
    space, rng = goal.space, np.random.default_rng(seed)
    pool = np.vstack([starts, space.random(min(_STARTS, max(50, _START_CELLS // len(space.options))), rng)])
    previous: set[bytes] = set()
    stalled = 0
    for _ in range(_MAX_ROUNDS):
        pool, leading = _order(goal, distinct_rows(pool))
        pool = pool[: max(_KEPT, top, leading)]
        beam = pool[:_BEAM]
        if leading > _BEAM:
            beam = pool[rng.permutation(leading)[:_FRONT_BEAM]]
        standing = set(row_keys(_summary(goal, pool[: max(leading, top)])))
        stalled, previous = stalled + 1 if standing == previous else 0, standing
        if stalled == _PATIENCE or time.monotonic() > deadline:
            break
        pool = np.vstack([pool, *(neighbours(space, row, rng, repairs=4) for row in beam)])
    return pool


def _summary(goal: Goal, rows: np.ndarray) -> np.ndarray:
    """Progress is judged on six digits, or a continuous option would creep on for ever."""
    return np.column_stack([goal.costs(rows), goal.excess(rows)]).astype(np.float32).astype(float)


def _order(goal: Goal, rows: np.ndarray) -> tuple[np.ndarray, int]:
    """Best first, rows that only repeat another's costs last, and how many rows are unbeaten."""
    costs, excess = goal.costs(rows), goal.excess(rows)
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(np.column_stack([costs, excess]), axis=0, return_index=True)[1]] = False
    unbeaten = (excess == 0) & ~repeated
    unbeaten[unbeaten] = non_dominated(costs[unbeaten])
    return rows[np.lexsort((costs[:, 0], ~unbeaten, excess, repeated))], int(unbeaten.sum())
