"""Collectives: the ranks meet, take the longest path, and skip only if every one of them votes to."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

from mpi4py import MPI

from influence.selective.run import MAX_SIGNATURES, CriticalPath, Run

# A shorter message costs less than the vote on it, and often holds a size or a flag that steers the program.
MIN_SKIPPED_BYTES = 1024

Ballot = tuple[CriticalPath, bool]


class Collectives:
    def __init__(self, shadow: MPI.Intracomm, run: Run) -> None:
        self._shadow = shadow
        self._run = run
        # The stride tells a row of a process grid from a column, which may cross more nodes.
        first = world_ranks(shadow, [0, min(1, shadow.size - 1)])
        self._layout = f"{shadow.size} ranks, stride {first[1] - first[0]}"

    def call(self, name: str, size: int, operation: Callable[[], Any]) -> Any:
        """Run or skip a collective of `size` bytes."""
        run = self._run
        run.events += 1
        own = run.path()
        skippable = size >= MIN_SKIPPED_BYTES and len(run.records) < MAX_SIGNATURES and Run.current is run
        record = run.record(f"{name}({f'{size} B, ' if skippable else ''}{self._layout})", 1)
        longest, unanimous = self._shadow.allreduce((own, skippable and run.may_skip(record)), _combine)
        joined = run.join(own.seconds, longest)
        if unanimous:
            run.skip(record)
            run.move_to(joined + record.mean)
            return None
        run.move_to(joined)
        start = run.timer()
        result = operation()
        (run.ran if skippable else run.tally)(record, run.timer() - start)
        return result


def world_ranks(comm: MPI.Intracomm, ranks: list[int]) -> list[int]:
    group, world = comm.Get_group(), MPI.COMM_WORLD.Get_group()
    translated = group.Translate_ranks(ranks, world)
    group.Free()
    world.Free()
    return translated


def _combine(first: Ballot, second: Ballot) -> Ballot:
    longest = max(first[0], second[0], key=lambda path: path.seconds)
    return longest._replace(tainted=first[0].tainted or second[0].tainted), first[1] and second[1]


def message_bytes(spec: Any) -> int:
    """The bytes of `data`, `[data, type]` or `[data, counts, displacements, type]`; 0 for what is not a buffer."""
    data, *rest = spec if isinstance(spec, list | tuple) and spec else (spec,)
    try:
        view = data if hasattr(data, "nbytes") else memoryview(data)
    except TypeError:
        return 0
    datatype = rest.pop() if rest and isinstance(rest[-1], MPI.Datatype | str) else None
    counts = rest[0] if rest else None
    if isinstance(counts, tuple) and len(rest) == 1 and len(counts) == 2:
        counts = counts[0]  # the pair (counts, displacements)
    if counts is None:
        return int(view.nbytes)
    item = datatype.size if isinstance(datatype, MPI.Datatype) else getattr(view, "itemsize", 1)
    return int(counts if isinstance(counts, Integral) else sum(counts)) * item
