"""Choosing the best of many rows."""

import numpy as np

from influence.optimize.front import non_dominated
from influence.optimize.goal import Goal


def best_rows(goal: Goal, rows: np.ndarray, top: int, *, distinct: bool = False) -> np.ndarray:
    """The `top` rows within the bounds, best first, or with several objectives their whole Pareto front.

    Of equal rows a measured one wins, then the one nearest to the default. With `distinct` it is the only one kept.
    """
    rows = rows[goal.excess(rows) == 0] if len(rows) else rows
    if not len(rows):
        return rows
    costs = _rounded(goal.costs(rows))
    changes = (np.abs(rows - goal.space.defaults) > 0).sum(axis=1)
    order = np.lexsort((changes, ~goal.was_run(rows), *costs.T[::-1]))
    several = costs.shape[1] > 1
    if distinct or several:
        order = order[np.append(True, (np.diff(costs[order], axis=0) != 0).any(axis=1))]
    return rows[order[non_dominated(costs[order])] if several else order[:top]]


def _rounded(costs: np.ndarray) -> np.ndarray:
    """Drop the last bits, in which equal predictions differ by the order of their sums."""
    fractions, exponents = np.frexp(costs)
    return np.ldexp(np.round(fractions * 2**44) / 2**44, exponents)
