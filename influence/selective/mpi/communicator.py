"""A subclass of the program's communicator, whose methods hand over to the collectives and the messages."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NoReturn

from mpi4py import MPI

from influence.selective.errors import SelectiveError
from influence.selective.mpi.collectives import Collectives, message_bytes
from influence.selective.mpi.messages import Messages
from influence.selective.mpi.requests import ReceiveRequest, SendRequest
from influence.selective.run import Run

Method = Callable[..., Any]

_NOTHING = [bytearray(0), MPI.BYTE]


class Tracked:
    """`_plain` is the same communicator without the tracking."""

    _plain: MPI.Intracomm
    _shadow: MPI.Intracomm
    _collectives: Collectives
    _messages: Messages

    def Recv(
        self, buf: Any, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> None:
        self._receive(self._plain.Recv, buf, source, tag, status)

    def recv(
        self, buf: Any = None, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, status: MPI.Status | None = None
    ) -> Any:
        return self._receive(self._plain.recv, buf, source, tag, status)

    def Free(self) -> None:
        self._messages.close()
        self._shadow.Free()
        super().Free()  # type: ignore[misc]

    def free(self) -> None:
        if self and self._plain not in (MPI.COMM_WORLD, MPI.COMM_SELF):
            self.Free()

    def _receive(self, receive: Method, buf: Any, source: int, tag: int, status: MPI.Status | None) -> Any:
        if source == MPI.PROC_NULL:
            return receive(buf, source, tag, status)

        def wait() -> float:
            self._plain.Probe(source, tag)
            return self._messages.run.timer()

        return self._messages.receive(wait, partial(receive, buf, source, tag), status)


def _holds_buffers(name: str) -> bool:
    """In mpi4py, methods in lower case send Python objects, which may steer the program and are never skipped."""
    return name[0].isupper()


def _collective(name: str) -> Method:
    def method(self: Tracked, *arguments: Any, **keywords: Any) -> Any:
        buffers = (*arguments[:2], *keywords.values()) if _holds_buffers(name) else ()
        operation = partial(getattr(self._plain, name), *arguments, **keywords)
        return self._collectives.call(name, max(map(message_bytes, buffers), default=0), operation)

    return method


def _send(name: str) -> Method:
    def send(self: Tracked, data: Any, dest: int, tag: int) -> Any:
        plain, messages = getattr(self._plain, name), self._messages
        if not 0 <= dest < self._plain.size:  # PROC_NULL, or a mistake for MPI to report
            return plain(data, dest, tag)
        departure = messages.depart(message_bytes(data) if _holds_buffers(name) else 0, dest, tag)
        request = plain(_NOTHING if departure.skipped else data, dest, tag)
        if request is not None:
            return SendRequest.of(request, messages, departure)
        return messages.complete(departure, departure.start)

    if _holds_buffers(name):
        return lambda self, buf, dest, tag=0: send(self, buf, dest, tag)
    return lambda self, obj, dest, tag=0: send(self, obj, dest, tag)


def _post_receive(name: str) -> Method:
    def method(self: Tracked, buf: Any = None, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG) -> MPI.Request:
        request = getattr(self._plain, name)(buf, source, tag)
        return request if source == MPI.PROC_NULL else ReceiveRequest.of(request, self._messages, source, tag)

    return method


def _exchange(name: str) -> Method:
    post, receive = ("Isend", "Recv") if _holds_buffers(name) else ("isend", "recv")

    def method(
        self: Tracked,
        sendbuf: Any = None,
        dest: int = MPI.PROC_NULL,
        sendtag: int = 0,
        recvbuf: Any = None,
        source: int = MPI.ANY_SOURCE,
        recvtag: int = MPI.ANY_TAG,
        status: MPI.Status | None = None,
        *,
        sendobj: Any = None,
    ) -> Any:
        request = getattr(self, post)(sendbuf if sendobj is None else sendobj, dest, sendtag)
        result = getattr(self, receive)(recvbuf, source, recvtag, status)
        request.Wait()
        return result

    return method


def _probe(name: str) -> Method:
    def method(self: Tracked, *arguments: Any, **keywords: Any) -> Any:
        self._messages.probed = True
        return getattr(self._plain, name)(*arguments, **keywords)

    return method


def _derive(name: str) -> Method:
    def method(self: Tracked, *arguments: Any, **keywords: Any) -> Any:
        def create() -> Any:
            comm = getattr(self._plain, name)(*arguments, **keywords)
            return tracked(comm, self._messages.run) if comm else comm

        # Only the members of the group call Create_group, so the whole communicator cannot meet there.
        return create() if name == "Create_group" else self._collectives.call(name, 0, create)

    return method


def _refuse(name: str) -> Method:
    def method(*arguments: Any, **keywords: Any) -> NoReturn:
        raise SelectiveError(f"a wrapped communicator has no {name}. Use the unwrapped one, on every rank involved.")

    return method


# Methods that are not here, such as non-blocking collectives, run as they are and count as unmarked code.
_METHODS: dict[Callable[[str], Method], str] = {
    _collective: """Barrier Bcast Reduce Allreduce Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall
        Alltoallv Reduce_scatter Reduce_scatter_block Scan Exscan
        barrier bcast reduce allreduce gather scatter allgather alltoall scan exscan""",
    _send: "Send Ssend Bsend Rsend Isend Issend Ibsend Irsend send ssend bsend isend issend ibsend",
    _post_receive: "Irecv irecv",
    _exchange: "Sendrecv sendrecv",
    _probe: "Probe Iprobe probe iprobe",
    _derive: "Dup Dup_with_info Clone Split Split_type Create Create_group Create_cart Sub",
    # These would send without a header, or leave one behind.
    _refuse: """Send_init Ssend_init Bsend_init Rsend_init Recv_init Sendrecv_replace Isendrecv Isendrecv_replace
        Mprobe Improbe mprobe improbe Idup Idup_with_info""",
}


@cache
def _subclass(kind: type) -> type:
    methods = {name: make(name) for make, names in _METHODS.items() for name in names.split() if hasattr(kind, name)}
    return type(kind.__name__, (Tracked, kind), methods)


def tracked(comm: MPI.Intracomm, run: Run) -> Any:
    """Collective: wrap `comm` for `run`."""
    kind: type = type(comm)
    self = _subclass(kind)(comm)
    self._plain, self._shadow = comm, comm.Dup()
    self._collectives, self._messages = Collectives(self._shadow, run), Messages(comm, run)
    return self
