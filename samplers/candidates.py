"""A pool of valid rows to choose from, and their coordinates."""

import numpy as np

from influence.space.rows import first_rows
from samplers.heuristics.features import Features
from samplers.repair import repaired
from samplers.task import Task
from samplers.views import View

_LISTED = 20_000
_LEAST = 1_000
_PER_ROW = 3


def pool(task: Task) -> np.ndarray:
    """Every row of a small space, shuffled. Of a large one, rows with any share of features from none to all."""
    space, rng = task.space, task.rng
    task.expect(task.size)
    if (rows := space.listing(min(task.limit, max(_LISTED, 2 * task.size)))) is not None:
        return rng.permutation(rows)
    count = min(task.limit, max(_LEAST, _PER_ROW * task.size))
    # Random rows nearly all have half of their features on, so each point gets a density of its own.
    density = rng.random(count)
    columns = [
        rng.random(count) < density if factor.boolean else factor.option.spread(rng.random(count))
        for factor in space.factors
    ]
    features = Features(space)
    found = [row for row in repaired(space, np.column_stack(columns).astype(float), exact=False) if row is not None]
    rows = first_rows(np.array([features.base, features.maximal, *found]))
    return np.vstack([rows, space.random(max(0, task.size - len(rows)), rng, rows)])


def coordinates(space: View, rows: np.ndarray) -> np.ndarray:
    """Points whose Manhattan distance is at most 1 for each factor in which two rows differ."""
    columns = []
    for factor, codes in zip(space.factors, rows.T, strict=True):
        if factor.option.items:
            pairs = factor.option.pairs(codes)
            columns.append(pairs / pairs.shape[1])
        elif factor.categorical:
            columns += [(codes == level) / 2 for level in factor.levels]
        else:
            columns.append(np.nan_to_num(factor.place(codes)))
    return np.column_stack(columns).astype(np.float32)
