"""Small steps from one valid configuration to others."""

import math
from itertools import accumulate

import numpy as np

from influence.space.factors import Factor
from influence.space.options.values import Configuration
from influence.space.space import Space


def single_moves(space: Space, row: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows that differ from `row` in one factor, valid or not."""
    current = row.tolist()
    moves = [_alternatives(factor, current, rng) for factor in space.factors]
    codes = np.concatenate([np.empty(0), *moves])
    counts = list(map(len, moves))
    trials = np.tile(row, (len(codes), 1))
    trials[np.arange(len(codes)), np.repeat([factor.columns[0] for factor in space.factors], counts).astype(int)] = (
        codes
    )
    for factor, end, count in zip(space.factors, accumulate(counts), counts, strict=True):
        if factor.grouped:
            trials[end - count : end, factor.columns] = codes[end - count : end, None] == np.arange(len(factor.columns))
    return space.settle(trials)


def repaired(space: Space, row: np.ndarray, trials: np.ndarray, keep: Configuration | None = None) -> np.ndarray:
    """For each trial where there is one, a valid row near `row` that has the trial's changes and holds `keep`."""
    found = []
    for trial, wanted in zip(trials, space.decode(trials), strict=True):
        changed = np.flatnonzero((trial != row) & ~np.isnan(trial) & ~np.isnan(row))
        found.append(
            space.complete({space.names[at]: wanted[space.names[at]] for at in changed} | (keep or {}), wanted)
        )
    return space.encode(configuration for configuration in found if configuration is not None)


def _alternatives(factor: Factor, row: list[float], rng: np.random.Generator) -> np.ndarray:
    """The factor's other codes. That of a group is the member that is on, or their number if none is."""
    now = [row[column] for column in factor.columns]
    if all(map(math.isnan, now)):
        return np.empty(0)
    if factor.grouped:
        return np.flatnonzero((np.eye(len(now) + 1, len(now)) != now).any(axis=1))
    codes = factor.options[0].moves(now[0], rng)
    return codes[codes != now[0]]
