"""Every row, and random rows."""

from collections.abc import Iterator

import numpy as np

from samplers.task import Rounds, Task
from samplers.views import Row

_FIRST_BATCH = 16


def everything(task: Task) -> Rounds:
    """All rows; under a budget in random order, as a sorted list starts in one corner."""
    rows = task.space.listing(task.limit)
    if rows is None:
        task.expect(task.limit + 1)
        yield _stream(task)
    else:
        yield rows if task.recipe.n is None else task.rng.permutation(rows)


def random(task: Task) -> Rounds:
    yield _stream(task)


def _stream(task: Task) -> Iterator[Row]:
    """Batches do not depend on `n`, so a longer plan begins with the shorter one."""
    drawn = np.empty((0, len(task.space.factors)))
    while len(batch := task.space.random(max(_FIRST_BATCH, len(drawn) // 2), task.rng, drawn)):
        yield from batch
        drawn = np.vstack([drawn, batch])
