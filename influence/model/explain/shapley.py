"""Shapley values of a prediction, where a player that is left out takes its value from a background row.

`matrix` and `background` hold encoded rows, (rows, options). The values are (rows of `matrix`, players).
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from influence.model.formula import Formula, product

Predict = Callable[[np.ndarray], np.ndarray]
Players = Sequence[Sequence[int]]  # the columns of each

_FEWEST_PERMUTATIONS = 8
_MOST_PERMUTATIONS = 2000
_CHUNK_CELLS = 1 << 22


def of_sum(formula: Formula, matrix: np.ndarray, background: np.ndarray, players: Players) -> np.ndarray:
    """Exact values for the sum of a formula's terms, each of which is a small game of its own."""
    owner = {column: player for player, columns in enumerate(players) for column in columns}
    values = np.zeros((len(matrix), len(players)))
    for term in formula.terms:
        involved = sorted({owner[block.column] for block in term.blocks})
        worth = []
        for present in _coalitions(len(involved)):
            given = [block for block in term.blocks if present[involved.index(owner[block.column])]]
            rest = [block for block in term.blocks if block not in given]
            worth.append(term.weight * product(given, matrix) * product(rest, background).mean())
        values[:, involved] += np.transpose(worth) @ _shares(len(involved))
    return values


def of_function(
    predict: Predict, matrix: np.ndarray, background: np.ndarray, players: Players, budget: int
) -> np.ndarray:
    """Exact values if `budget` predictions suffice. Otherwise sampled ones, which still add up."""
    if not players or not len(matrix):
        return np.zeros((len(matrix), len(players)))
    if len(matrix) * len(background) * 2 ** len(players) <= 3 * budget:
        present = _coalitions(len(players))
        masks = np.repeat(_masks(present, players, matrix.shape[1]), len(background), axis=0)
        worth = _mixed(predict, matrix, np.tile(background, (len(present), 1)), masks)
        return worth.reshape(len(matrix), len(present), -1).mean(axis=2) @ _shares(len(players))
    pairs = min(max(budget // (len(matrix) * len(players)), _FEWEST_PERMUTATIONS), _MOST_PERMUTATIONS) // 2
    rng = np.random.default_rng(0)
    usual = predict(background)
    starts = np.argsort(usual, kind="stable")[((np.arange(pairs) + 0.5) / pairs * len(usual)).astype(int)]
    values = np.zeros((len(matrix), len(players)))
    for start in starts:
        forward = rng.permutation(len(players))
        for turns in (forward, len(players) - 1 - forward):
            masks = _masks(turns < np.arange(len(players) + 1)[:, None], players, matrix.shape[1])
            worth = _mixed(predict, matrix, np.tile(background[start], (len(masks), 1)), masks)
            values += np.diff(worth, axis=1)[:, turns] / (2 * pairs)
    # The permutations use only some of the background. The gap to its mean is shared out by mean absolute value.
    missing = predict(matrix) - usual.mean() - values.sum(axis=1)
    moved = np.abs(values).mean(axis=0) + 1e-300
    return values + missing[:, None] * moved / moved.sum()


def _coalitions(count: int) -> np.ndarray:
    return (np.arange(2**count)[:, None] >> np.arange(count)) & 1 == 1


def _shares(count: int) -> np.ndarray:
    """How the worth of each coalition enters the value of each player: (2 ** count, count)."""
    present = _coalitions(count)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0.0])
    sizes = present.sum(axis=1, keepdims=True)
    return np.where(present, weights[sizes - 1], -weights[sizes])


def _masks(present: np.ndarray, players: Players, width: int) -> np.ndarray:
    """The columns taken from the explained row. Those of no player always are."""
    masks = np.ones((len(present), width), dtype=bool)
    for player, columns in enumerate(players):
        masks[:, list(columns)] = present[:, [player]]
    return masks


def _mixed(predict: Predict, matrix: np.ndarray, others: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """A prediction for each row of `matrix` mixed with each row of `others`."""
    total, step = len(matrix) * len(others), max(_CHUNK_CELLS // matrix.shape[1], 1)
    pieces = []
    for start in range(0, total, step):
        rows, mixes = np.divmod(np.arange(start, min(start + step, total)), len(others))
        pieces.append(predict(np.asfortranarray(np.where(masks[mixes], matrix[rows], others[mixes]))))
    return np.concatenate(pieces).reshape(len(matrix), len(others))
