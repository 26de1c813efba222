"""Point-to-point messages.

Every message is sent, empty if it is skipped, so sends and receives match exactly as they do in a full run. A header
goes ahead of it with the sender's path. The receiver, who alone can time a transfer without the wait for its partner,
answers with a vote: how many such messages the sender may skip. No rank ever waits for a vote.
"""

import atexit
import sys
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from mpi4py import MPI

from influence.selective.mpi.collectives import MIN_SKIPPED_BYTES, world_ranks
from influence.selective.rule import Record
from influence.selective.run import MAX_SIGNATURES, CriticalPath, Run


class Header(NamedTuple):
    path: CriticalPath
    size: int  # 0 for a message that is never skipped
    skipped: bool


class Departure(NamedTuple):
    """A send that has begun. `seconds` is the receiver's mean time for it, once there is one."""

    record: Record
    start: float
    seconds: float | None
    skipped: bool


class Mailbox:
    """The headers or votes beside a program's own messages, on a communicator of their own. Sending never blocks."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()
        self._sending: deque[MPI.Request] = deque()
        self._sent = [0] * comm.size
        self._received = 0
        atexit.register(self._flush)

    def post(self, note: object, rank: int, tag: int = 0) -> None:
        while self._sending and self._sending[0].Test():
            self._sending.popleft()
        self._sending.append(self.comm.isend(note, rank, tag))
        self._sent[rank] += 1

    def collect(self, *, wait: bool = False) -> list[tuple[int, int, Any]]:
        """The source, tag and content of the notes that have arrived; with `wait`, of at least one."""
        notes = []
        status = MPI.Status()
        while message := (self.comm.mprobe if wait else self.comm.improbe)(status=status):
            notes.append((status.source, status.tag, message.recv()))
            wait = False
        self._received += len(notes)
        return notes

    def close(self) -> None:
        """Collective. A note left unread could be delivered to the next communicator that takes this one's place."""
        expected = sum(self.comm.alltoall(self._sent))
        while self._received < expected:
            self.collect(wait=True)
        self._flush()
        atexit.unregister(self._flush)
        self.comm.Free()

    def _flush(self) -> None:
        """Python frees the notes' buffers before MPI ends. After a crash, waiting would only delay the abort."""
        if not MPI.Is_finalized() and not hasattr(sys, "last_value"):
            MPI.Request.Waitall(list(self._sending))


class Messages:
    def __init__(self, comm: MPI.Intracomm, run: Run) -> None:
        self.run = run
        self.probed = False  # the program reads sizes off its messages, so it must get them whole
        self._headers, self._votes = Mailbox(comm), Mailbox(comm)
        self._arrived: list[tuple[int, int, Header]] = []
        self._allowance: dict[tuple[int, int], int] = {}
        self._means: dict[tuple[int, int], float] = {}
        world = world_ranks(comm, list(range(comm.size)))
        self._distance = [rank - world[comm.rank] for rank in world]

    def depart(self, size: int, dest: int, tag: int) -> Departure:
        """Decide whether a message is skipped, and send its header."""
        run = self.run
        run.events += 1
        path = run.path()
        size = size if size >= MIN_SKIPPED_BYTES and len(run.records) < MAX_SIGNATURES else 0
        for voter, _, (voted_size, allowance, mean) in self._votes.collect():
            self._allowance[voter, voted_size] = allowance
            self._means[voter, voted_size] = mean
        skipped = self._allowance.get((dest, size), 0) > 0 and Run.current is run
        if skipped:
            self._allowance[dest, size] -= 1
        self._headers.post(Header(path, size, skipped), dest, tag)
        run.move_to(path.seconds)
        return Departure(self._record("Send", size, dest), path.seconds, self._means.get((dest, size)), skipped)

    def complete(self, departure: Departure, before: float) -> None:
        """A send that the program began to wait for at path time `before` has ended."""
        run = self.run
        if departure.seconds is not None:
            # How long the receiver really kept us waiting says nothing about a full run.
            run.move_to(max(before, departure.start + departure.seconds))
        run.tally(departure.record, run.now() - before)
        departure.record.skipped += departure.skipped

    def receive(
        self, wait: Callable[[], float], transfer: Callable[[MPI.Status], Any], status: MPI.Status | None
    ) -> Any:
        """`wait` returns the timer's reading once the message is here, and `transfer` then fetches it."""
        run = self.run
        run.catch_up()
        before = run.now()
        status = MPI.Status() if status is None else status
        start = wait()
        result = transfer(status)
        header = self.arrive(status.source, status.tag, before, run.timer() - start)
        if header.skipped:
            status.Set_elements(MPI.BYTE, header.size)
        return result

    def arrive(self, source: int, tag: int, before: float, seconds: float | None) -> Header:
        """Account for a message that was received, in `seconds` if it could be timed."""
        run = self.run
        run.events += 1
        source, header = self._take_header(source, tag)
        record = self._record("Recv", header.size, source)
        joined = run.join(before, header.path)
        if header.skipped:
            run.skip(record)
            run.move_to(joined + record.mean)
            return header
        if header.size and seconds is not None:
            run.ran(record, seconds)
            if record.fresh.samples:
                allowance = record.stretch if run.may_skip(record) and not self.probed else 0
                self._votes.post((header.size, allowance, record.mean), source)
        else:
            run.tally(record, seconds or 0.0)
        run.move_to(joined + (seconds or 0.0))
        return header

    def announced(self, source: int, tag: int) -> bool:
        """Whether the header of such a message is here."""
        held = any(_matches(note, source, tag) == (True, True) for note in self._arrived)
        return held or self._headers.comm.Iprobe(source, tag)

    def close(self) -> None:
        self._headers.close()
        self._votes.close()

    def _take_header(self, source: int, tag: int) -> tuple[int, Header]:
        """Each message uses up one header that was sent before it, so waiting for any one header always ends."""
        self._arrived += self._headers.collect(wait=not self._arrived)
        best = 0
        for place, note in enumerate(self._arrived):
            match = _matches(note, source, tag)
            if match > _matches(self._arrived[best], source, tag):
                best = place
            if all(match):
                break
        sender, _, header = self._arrived.pop(best)
        return sender, header

    def _record(self, name: str, size: int, partner: int) -> Record:
        return self.run.record(f"{name}({f'{size} B, ' if size else ''}rank {self._distance[partner]:+d})", 1)


def _matches(note: tuple[int, int, Header], source: int, tag: int) -> tuple[bool, bool]:
    return source in (note[0], MPI.ANY_SOURCE), tag in (note[1], MPI.ANY_TAG)
