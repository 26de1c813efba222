"""Small steps from one valid configuration to others."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from influence.space.factors import Factor
from influence.space.options.values import Configuration
from influence.space.space import Space

_ENOUGH_MOVES, _FEWEST_MOVES = 1000, 6  # of all numbers together, and of each


def single_moves(
    space: Space, rows: Sequence[np.ndarray], factors: Sequence[Factor], rng: np.random.Generator
) -> list[np.ndarray]:
    """For each row, those that differ in one of these factors, valid or not. Of many numbers, each makes only some."""
    numbers = sum(factor.options[0].ordered for factor in factors)
    most = max(_ENOUGH_MOVES // max(numbers, 1), _FEWEST_MOVES)
    return [space.settle(_moves_from(row, factors, most, rng)) for row in rows]


def _moves_from(row: np.ndarray, factors: Sequence[Factor], most: int, rng: np.random.Generator) -> np.ndarray:
    current = row.tolist()
    moves = [_alternatives(factor, current, most, rng) for factor in factors]
    codes = np.concatenate([np.empty(0), *moves])
    counts = list(map(len, moves))
    trials = np.tile(row, (len(codes), 1))
    trials[np.arange(len(codes)), np.repeat([factor.columns[0] for factor in factors], counts).astype(int)] = codes
    for factor, end, count in zip(factors, accumulate(counts), counts, strict=True):
        if factor.grouped:
            trials[end - count : end, factor.columns] = codes[end - count : end, None] == np.arange(len(factor.columns))
    return trials


def repaired(space: Space, row: np.ndarray, trials: np.ndarray, keep: Configuration | None = None) -> np.ndarray:
    """For each trial where there is one, a valid row near `row` that has the trial's changes and holds `keep`."""
    found = []
    for trial, wanted in zip(trials, space.decode(trials), strict=True):
        changed = np.flatnonzero((trial != row) & ~np.isnan(trial) & ~np.isnan(row))
        found.append(
            space.complete({space.names[at]: wanted[space.names[at]] for at in changed} | (keep or {}), wanted)
        )
    return space.encode(configuration for configuration in found if configuration is not None)


def _alternatives(factor: Factor, row: list[float], most: int, rng: np.random.Generator) -> np.ndarray:
    """The factor's other codes. That of a group is the member that is on, or their number if none is."""
    now = [row[column] for column in factor.columns]
    if all(map(math.isnan, now)):
        return np.empty(0)
    if factor.grouped:
        return np.flatnonzero((np.eye(len(now) + 1, len(now)) != now).any(axis=1))
    codes = factor.options[0].moves(now[0], rng)
    codes = codes[codes != now[0]]
    if len(codes) <= most or not factor.option.ordered:
        return codes
    # Both ends, and one from each stretch between them.
    inner = 1 + (np.arange(most - 2) + rng.random()) * (len(codes) - 2) / (most - 2)
    return codes[[0, *inner.astype(int), -1]]
