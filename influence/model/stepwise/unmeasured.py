"""How a sample lies in its space, and unmeasured configurations of the kind that a model will be asked about."""

import math

import numpy as np

from influence.model.training import Training

_EXPECTED_MEETINGS = 4.0  # two values that would have met this often by chance, and never did, exclude each other
_MOST_LEVELS = 32
_MOST_SOLVED = 100  # with more options, drawing thousands of valid rows takes the solver too long
_SWEEPS = 3
_MOST_DESIGNED_ROWS = 42


def knows_more(training: Training) -> bool:
    """Whether the space says more about what is valid than the measured rows do."""
    return training.space.rows is None or len(training.space.rows) > 2 * len(training)


def plausible_rows(training: Training, count: int, rng: np.random.Generator) -> np.ndarray:
    """Valid rows (at most count, options). Where the space is only the measured table, they mix its rows."""
    space = training.space
    if knows_more(training) and (len(space.options) <= _MOST_SOLVED or not space.constraints):
        return space.random(count, rng)
    return _mixtures(training, count, rng)


def _mixtures(training: Training, count: int, rng: np.random.Generator) -> np.ndarray:
    """Start from measured rows and keep taking one factor's setting from another, where nothing speaks against it."""
    space, measured = training.space, training.matrix
    levels, clashes = _levels_and_clashes(training)
    rows = np.arange(count) % len(measured)
    matrix, current = measured[rows], levels[rows]
    for _ in range(_SWEEPS):
        for position in rng.permutation(len(space.factors)):
            donors = rng.integers(len(measured), size=count)
            rivals = np.flatnonzero(clashes[np.unique(levels[:, position])].any(axis=0))
            partners = np.flatnonzero(np.isin(levels, rivals).any(axis=0)) if len(rivals) else np.empty(0, int)
            free = np.flatnonzero(~clashes[levels[donors, position][:, None], current[:, partners]].any(axis=1))
            columns = list(space.factors[position].columns)
            matrix[np.ix_(free, columns)] = measured[np.ix_(donors[free], columns)]
            current[free, position] = levels[donors[free], position]
    return matrix


def _levels_and_clashes(training: Training) -> tuple[np.ndarray, np.ndarray]:
    """A number for each factor's setting in each row, and which pairs of those numbers exclude each other."""
    columns, total = [], 0
    for factor in training.space.factors:
        codes = factor.codes(training.matrix)
        seen, level = np.unique(codes, return_inverse=True)
        level = np.isnan(codes) * 1 if len(seen) > _MOST_LEVELS else level
        columns.append(total + level)
        total += level.max() + 1
    levels = np.array(columns, dtype=int).T.reshape(len(training), len(columns))
    member = np.zeros((len(training), total), dtype=np.float32)
    np.put_along_axis(member, levels, 1, axis=1)
    counts = member.sum(axis=0)
    clashes = (member.T @ member == 0) & (np.outer(counts, counts) >= _EXPECTED_MEETINGS * len(training))
    owner = np.zeros(total, dtype=int)
    owner[levels] = np.arange(len(columns))
    return levels, clashes & (owner[:, None] != owner)


def is_designed(training: Training) -> bool:
    """Whether the rows are every combination, or a base with each factor changed alone and perhaps in pairs."""
    if len(training) > _MOST_DESIGNED_ROWS or not training.space.factors:
        return False
    codes = np.nan_to_num([factor.codes(training.matrix) for factor in training.space.factors], nan=-np.inf).T
    levels = np.array([len(set(column)) for column in codes.T])
    changes = (codes[:, None] != codes).sum(axis=2)
    bases = (changes <= 2).all(axis=1) & ((changes == 1).sum(axis=1) == (levels - 1).sum())
    return bool(bases.any()) or math.prod(levels.tolist()) == len(codes)
