"""Rows drawn so that every valid one is exactly as likely as any other."""

import random
from collections.abc import Iterator

import numpy as np

from influence.core import InfluenceError
from influence.space.rows import row_key
from influence.space.sat.numbering import number_models
from samplers.task import Rounds, Task
from samplers.views import Row, SampledFactor

_LISTED = 2_000
_BATCH = 256
_HITS = 4  # this many valid rows in a trial batch make rejection worth it
_LONG_TRIAL = 2_000  # batches, where rejection is the only exact way


def uniform(task: Task) -> Rounds:
    yield _without_replacement(task)


def _without_replacement(task: Task) -> Iterator[Row]:
    """Draw while most rows are new, and shuffle a listing once the space is small enough to run out."""
    seen: set[bytes] = set()
    draws, limit = _draws(task), _LISTED
    while (rows := task.space.listing(limit)) is None:
        while 2 * len(seen) < limit:
            seen.add(row_key(row := next(draws)))
            yield row
        limit *= 8
    yield from task.rng.permutation(rows)


def _draws(task: Task) -> Iterator[Row]:
    """Independent draws. The trial only chooses between two exact methods, and its rows are not used."""
    if len(_accepted(task)) < _HITS:
        cnf = task.space.cnf()
        if cnf is None:
            table = task.space.listing(np.iinfo(np.int32).max)
            assert table is not None, "a space without clauses is a list"
            yield from task.rng.permutation(table)
        elif cnf.exact:
            if (numbering := number_models(cnf.clauses, cnf.variables)) is None:
                raise InfluenceError(
                    "the constraints are too tangled to sample exactly uniformly", fix="Use random instead."
                )
            chance = random.Random(int(task.rng.integers(2**63)))
            while True:
                yield from cnf.decode(numbering.models([chance.randrange(numbering.total) for _ in range(_BATCH)]))
        elif sum(len(_accepted(task)) for _ in range(_LONG_TRIAL)) < _HITS:
            raise InfluenceError(
                "the constraints leave too little of a wide or continuous range to sample it exactly uniformly",
                fix="Give the range a larger step, or use random instead.",
            )
    while True:
        yield from _accepted(task)


def _accepted(task: Task) -> np.ndarray:
    rows = np.column_stack([_codes(factor, task.rng) for factor in task.space.factors])
    return rows[task.space.valid(rows)]


def _codes(factor: SampledFactor, rng: np.random.Generator) -> np.ndarray:
    """Being inactive is one more value. Emptying cells afterwards would favour the rows that have empty ones."""
    size = factor.size or len(factor.levels)
    positions = rng.integers(size + factor.optional, size=_BATCH)
    codes = (
        factor.option.codes_at(np.minimum(positions, size - 1))
        if factor.size
        else factor.option.spread(rng.random(_BATCH))
    )
    return np.where(positions == size, np.nan, codes)
