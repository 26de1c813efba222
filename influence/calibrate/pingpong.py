"""The MPI program behind `calibrate --launcher`. Rank 0 writes the one-way times to the file that it is given."""

import statistics
import sys
from itertools import combinations
from time import perf_counter
from typing import Any

import numpy as np

from influence.calibrate.hierarchy import MAX_PROCESSES, find_hierarchy
from influence.core import InfluenceError

COLUMNS = ("source", "target", "bytes", "seconds")
REDUCTION = "reduce_per_byte"

_SIZES = [2**power for power in range(3, 23)]
_PAIRS_FOR_SIZES = 3  # in each level
_TURN_TAG = 1


def _one_way(world: Any, pair: tuple[int, int], size: int) -> float:
    """Half of the median round trip. Both ranks of the pair call this."""
    buffer, first = np.ones(size, np.uint8), world.rank == pair[0]
    steps, other = (world.Send, world.Recv) if first else (world.Recv, world.Send), pair[first]
    trips = []
    for _ in range(int(np.clip(2**24 // size, 12, 60))):
        start = perf_counter()
        for step in steps:
            step(buffer, other)
        trips.append(perf_counter() - start)
    return statistics.median(trips[len(trips) // 4 :]) / 2


def _in_turn(world: Any, pairs: list[tuple[int, int]], sizes: list[int]) -> list[tuple[int, int, int, float]]:
    """Time one pair at a time, so that no other traffic disturbs it. Rank 0 gets all the rows."""
    rows = []
    for at, pair in enumerate(pairs):
        if world.rank == pair[0] and at and pairs[at - 1][0] != pair[0]:
            world.recv(source=pairs[at - 1][0], tag=_TURN_TAG)
        if world.rank in pair:
            times = [(*pair, size, _one_way(world, pair, size)) for size in sizes]
            rows += times if world.rank == pair[0] else []
        if world.rank == pair[0] and at + 1 < len(pairs) and pairs[at + 1][0] != pair[0]:
            world.send(None, dest=pairs[at + 1][0], tag=_TURN_TAG)
    return [row for part in world.gather(rows) or () for row in part]


def _samples(processes: int, rows: list[tuple[int, int, int, float]]) -> list[tuple[int, int]]:
    """A few pairs from each level. A fine tolerance makes sure that any coarser one finds pairs in its levels."""
    first, second, _, seconds = (np.array(column) for column in zip(*rows, strict=True))
    latency = np.zeros((processes, processes))
    latency[first, second] = latency[second, first] = seconds
    levels = find_hierarchy(latency, 0.1).level_of(first, second)
    rng = np.random.default_rng(0)
    picks = [rng.permutation(np.flatnonzero(levels == level))[:_PAIRS_FOR_SIZES] for level in np.unique(levels)]
    return [(int(first[at]), int(second[at])) for at in np.sort(np.concatenate(picks))]


def _addition() -> float:
    """The time for each byte to add two buffers, which is the work of a reduction."""
    left, right = np.ones((2, _SIZES[-1] // 8))
    times = []
    for _ in range(9):
        start = perf_counter()
        left += right
        times.append(perf_counter() - start)
    return statistics.median(times) / _SIZES[-1]


def main(path: str) -> None:
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    if not 2 <= world.size <= MAX_PROCESSES:
        raise InfluenceError(f"the launcher started {world.size:,} rank(s), not 2 to {MAX_PROCESSES:,}")
    rows = _in_turn(world, list(combinations(range(world.size), 2)), _SIZES[:1])
    pairs = world.bcast(_samples(world.size, rows) if world.rank == 0 else None)
    rows += _in_turn(world, pairs, _SIZES[1:])
    if world.rank == 0:
        from influence.core import write_atomic
        from influence.formats import table_text

        columns = dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))
        write_atomic(path, table_text(columns | {REDUCTION: [_addition()] * len(rows)}))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except InfluenceError as error:
        sys.exit(str(error))
