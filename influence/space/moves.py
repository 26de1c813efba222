"""Small steps from one valid configuration to others."""

import math

import numpy as np

from influence.space.factors import Factor
from influence.space.options.values import Configuration
from influence.space.space import Space


def single_moves(space: Space, row: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows that differ from `row` in one factor, valid or not."""
    current = row.tolist()
    changes = [(factor, codes) for factor in space.factors for codes in _alternatives(factor, current, rng)]
    trials = np.tile(row, (len(changes), 1))
    changed = [at for at, (_, codes) in enumerate(changes) for _ in codes]
    columns = [column for factor, _ in changes for column in factor.columns]
    trials[changed, columns] = [code for _, codes in changes for code in codes]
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


def _alternatives(factor: Factor, row: list[float], rng: np.random.Generator) -> list[list[float]]:
    """Other codes for the factor's columns."""
    now = [row[column] for column in factor.columns]
    if all(map(math.isnan, now)):
        return []
    codes = np.eye(len(now) + 1)[:, :-1] if factor.grouped else factor.option.moves(now[0], rng)[:, None]
    return [other for other in codes.tolist() if other != now]
