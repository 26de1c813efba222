"""D-optimal designs: the rows that pin down the weights of a quadratic formula best."""

import itertools

import numpy as np

from samplers.candidates import pool
from samplers.task import Rounds, Task
from samplers.views import View

_MOST_TERMS = 300  # with more than this, products of options are left out
_PRIOR = 1e-2  # keeps a design with fewer rows than terms comparable
_MINOR = 0.25  # such a design sees to the options themselves before their squares and products
_SWEEPS = 5
_MOST_CELLS = 1_000_000  # of the candidates' design matrix, which each exchange runs through


def terms(space: View, rows: np.ndarray, minor: float = 1.0) -> np.ndarray:
    """A constant, each option, each number's square, and if they are few the products of two options.

    Squares and products are scaled by `minor`.
    """
    blocks, squares = [], []
    for factor, codes in zip(space.factors, rows.T, strict=True):
        if factor.option.items and factor.wide:
            blocks.append(2 * factor.option.pairs(codes) - 1)
        elif factor.categorical:
            blocks.append(np.column_stack([codes == level for level in factor.levels]) - 1 / len(factor.levels))
        else:
            blocks.append(np.nan_to_num(2 * factor.place(codes) - 1)[:, None])
        if factor.ordered:
            squares.append(blocks[-1] ** 2)
    widths = np.array([block.shape[1] for block in blocks])
    pairs = itertools.combinations(blocks, 2) if (widths.sum() ** 2 - widths @ widths) / 2 <= _MOST_TERMS else ()
    products = [(one[:, :, None] * other[:, None, :]).reshape(len(rows), -1) for one, other in pairs]
    return np.hstack([np.ones((len(rows), 1)), *blocks, *(minor * block for block in (*squares, *products))])


class Information:
    """What a design knows of the weights, and so the variance of its prediction for each candidate."""

    def __init__(self, design: np.ndarray) -> None:
        self._design = design
        self._covariance = np.eye(design.shape[1]) / _PRIOR
        self.variance = (design**2).sum(axis=1) / _PRIOR

    def update(self, candidate: int, sign: int = 1) -> None:
        """Add a candidate to the design, or with a sign of -1 take it out."""
        direction = self._covariance @ self._design[candidate]
        gain = sign / (1 + sign * self._design[candidate] @ direction)
        self._covariance -= gain * np.outer(direction, direction)
        self.variance -= gain * (self._design @ direction) ** 2

    def add_best(self, free: np.ndarray) -> int:
        """Add the free candidate that raises the determinant most, and mark it as taken."""
        best = int(np.where(free, self.variance.round(7), -np.inf).argmax())
        self.update(best)
        free[best] = False
        return best


def d_optimal(task: Task) -> Rounds:
    """Built greedily; then each row in turn is exchanged for the best candidate until none changes."""
    rows = pool(task)
    width = terms(task.space, rows[:1]).shape[1]
    size = min(len(rows), task.recipe.n or width + 5)
    rows = rows[: max(2 * size, _MOST_CELLS // width)]
    information, free = Information(terms(task.space, rows, _MINOR)), np.ones(len(rows), bool)
    chosen = [information.add_best(free) for _ in range(size)]
    for _ in range(_SWEEPS):
        before = list(chosen)
        for position, old in enumerate(before):
            information.update(old, -1)
            free[old] = True
            chosen[position] = information.add_best(free)
        if chosen == before:
            break
    yield rows[chosen]
