"""Covering arrays: few rows that hold every valid combination of the values of any `t` options.

A setting is one value of one factor, and a combination is `t` settings. Rows are packed greedily; then the least
needed row is dropped, again and again, for as long as a local search can find room for what only that row held.
"""

from collections.abc import Iterator

import numpy as np

from samplers.covering.combinations import candidates
from samplers.covering.oracle import oracle_for
from samplers.covering.packing import most_new_first, pack_rows
from samplers.covering.shrinking import shrink
from samplers.task import Rounds, Task
from samplers.views import Row


def covering(task: Task) -> Rounds:
    yield _rows(task)


def _rows(task: Task) -> Iterator[Row]:
    with oracle_for(task.space, task.recipe.levels, task.rng) as oracle:
        combinations = candidates(oracle, task.recipe.t or 2)
        solutions, combinations = pack_rows(oracle, combinations, task)
        solutions = shrink(oracle, combinations, solutions, task.rng)
        rows = oracle.decode(np.array(most_new_first(oracle, combinations, solutions, task.rng)))
    yield from rows
