"""Running one program: timing it, draining its output, and leaving none of its processes behind."""

import ctypes
import errno
import math
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

Sink = Callable[[bytes], None]

_SET_CHILD_SUBREAPER = 36  # from linux/prctl.h
_CHUNK = 1 << 16
_LARGEST_PIPE = 1 << 20
_PAUSE = 0.005
_FIRST_LOOK, _LOOK_GROWTH = 0.25, 1.2  # for a later limit; seldom, so as not to disturb the run
_DRAIN_SECONDS = 0.05  # how long a finished program's children may go on writing
_LAST_CHANCE = 0.25  # once the driver has gone, for a program that is about to finish
_LAST_CHECK = 10.0  # and for the check of one that has finished
_UNKILLABLE = 30.0  # a process that is stuck inside the kernel outlasts even KILL
_BYTES_PER_RSS = 1 if sys.platform == "darwin" else 1024


class Abandoned(Exception):
    """The driver has gone, or the scheduler has ended or suspended this job."""


class Ending(NamedTuple):
    """`code` is negative for a signal, and None if the time ran out. Memory is in MiB."""

    code: int | None
    wall_time: float
    cpu_time: float
    peak_memory: float


class Supervisor:
    """Runs programs one after another. It takes over this process's signals; `lifeline` ends with the driver."""

    def __init__(self, lifeline: int) -> None:
        self._lifeline = lifeline
        self.told_to_stop = False
        self.suspended = False  # it was stopped for a while, and the clock ran on
        self._pipes: dict[int, Sink] = {}
        self._wake, waker = os.pipe()
        os.set_blocking(waker, False)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note_stop)
        signal.signal(signal.SIGCONT, self._note_suspension)
        if sys.platform == "linux":  # orphans become our children, even those that left the process group
            ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def _note_stop(self, *_: object) -> None:
        self.told_to_stop = True

    def _note_suspension(self, *_: object) -> None:
        self.suspended = True

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdin: str,
        sinks: Sequence[Sink],
        limit: float,
        grace: float,
        later_limit: Callable[[], float | None] | None = None,
        is_check: bool = False,
    ) -> Ending:
        """Run `argv` for at most `limit` seconds. `sinks` take its standard output and standard error.

        `later_limit` is asked now and then, until it gives one. Once the driver has gone, only a check is started.
        """
        if not is_check and self._lifeline in self._ready(0, self._lifeline):
            raise Abandoned
        program = _locate(argv[0], env)
        _forget_peak_memory()
        pid = None
        try:
            pid, began = self._spawn(program, argv, env, stdin, sinks)
            return self._wait(pid, began, limit, later_limit, _LAST_CHECK if is_check else _LAST_CHANCE)
        finally:
            if pid is not None:
                self._end_all(pid, grace)
            for pipe in self._pipes:
                os.close(pipe)
            self._pipes.clear()

    def linger(self, seconds: float) -> None:
        """Wait this long, or until we are told to stop."""
        end = time.perf_counter() + seconds
        while not self.told_to_stop and (left := end - time.perf_counter()) > 0:
            self._watch(left)

    def raise_if_disturbed(self) -> None:
        """A program that was disturbed together with us may still exit with 0, but its time means nothing."""
        if self.told_to_stop or self.suspended:
            raise Abandoned

    def _spawn(
        self, program: str, argv: Sequence[str], env: Mapping[str, str], stdin: str, sinks: Sequence[Sink]
    ) -> tuple[int, float]:
        given = [os.open(stdin, os.O_RDONLY)]
        try:
            for sink in sinks:
                reading, writing = os.pipe()
                self._pipes[reading] = sink
                given.append(writing)
            actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in enumerate(given)]
            restored = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and a child would inherit that
            encoded = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
            began = time.perf_counter()
            return os.posix_spawn(
                program, list(argv), encoded, file_actions=actions, setpgroup=0, setsigdef=restored
            ), began
        finally:
            for descriptor in given:
                os.close(descriptor)

    def _wait(
        self, pid: int, began: float, limit: float, later_limit: Callable[[], float | None] | None, last_chance: float
    ) -> Ending:
        look, leave_at = _FIRST_LOOK if later_limit else math.inf, math.inf
        while True:
            watched = [self._lifeline] if leave_at == math.inf else []
            ready = self._ready(min(min(began + min(limit, look), leave_at) - time.perf_counter(), 3600), *watched)
            found, status, usage = os.wait4(pid, os.WNOHANG)
            elapsed = time.perf_counter() - began
            if found:
                self._drain()
                self.raise_if_disturbed()
                memory = usage.ru_maxrss * _BYTES_PER_RSS / 2**20
                return Ending(os.waitstatus_to_exitcode(status), elapsed, usage.ru_utime + usage.ru_stime, memory)
            if self._lifeline in ready:
                ready.remove(self._lifeline)
                leave_at = began + elapsed + last_chance
            self.raise_if_disturbed()
            if began + elapsed >= leave_at:
                raise Abandoned
            if later_limit and elapsed >= look:
                later = later_limit()
                limit, look = (min(limit, later), math.inf) if later else (limit, elapsed * _LOOK_GROWTH)
            if elapsed >= limit:
                return Ending(None, elapsed, math.nan, math.nan)
            self._read(ready)

    def _ready(self, seconds: float, *others: int) -> list[int]:
        return select.select([self._wake, *self._pipes, *others], [], [], max(seconds, 0))[0]

    def _read(self, ready: Sequence[int]) -> None:
        for descriptor in ready:
            data = os.read(descriptor, _CHUNK)
            if descriptor == self._wake:
                continue
            if data:
                self._pipes[descriptor](data)
            else:
                os.close(descriptor)
                del self._pipes[descriptor]

    def _watch(self, seconds: float) -> None:
        self._read(self._ready(seconds))

    def _drain(self) -> None:
        end = time.perf_counter() + _DRAIN_SECONDS
        while self._pipes and (left := end - time.perf_counter()) > 0:
            self._watch(left)

    def _end_all(self, group: int, grace: float) -> None:
        """TERM, and after `grace` seconds KILL, for whatever the program left."""
        if _any_left(group):
            _signal_all(group, signal.SIGTERM)
            kill_at = time.perf_counter() + grace
            while _any_left(group) and (now := time.perf_counter()) < kill_at + _UNKILLABLE:
                if now >= kill_at:
                    _signal_all(group, signal.SIGKILL)
                self._watch(_PAUSE)
        # Every writer is gone, so what remains is at most one pipe's worth, however loaded the machine is.
        for _ in range(_LARGEST_PIPE // _CHUNK + 1 if self._pipes else 0):
            self._watch(0)


def _locate(name: str, env: Mapping[str, str]) -> str:
    """Search the path before the clock starts."""
    if os.sep in name:
        return name
    for folder in os.get_exec_path(env):
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    raise FileNotFoundError(errno.ENOENT, "it is not on the PATH", name)


def _forget_peak_memory() -> None:
    """A child starts with our own peak, which an earlier flood of output may have raised."""
    with suppress(OSError), open("/proc/self/clear_refs", "wb", buffering=0) as file:
        file.write(b"5")


def _any_left(group: int) -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        try:
            os.killpg(group, 0)
        except OSError:
            return False
    return True


def _signal_all(group: int, number: int) -> None:
    """The group comes first: a program that finished while /proc was read would be taken for one that was ended."""
    with suppress(OSError):
        os.killpg(group, number)
    for stray in (pid for pid, its_group in _descendants() if its_group != group):
        with suppress(OSError):
            os.kill(stray, number)


def _descendants() -> list[tuple[int, int]]:
    """The process id and group of everything below this process, where there is a /proc to tell."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in os.listdir("/proc") if sys.platform == "linux" else ():
        if name.isdigit():
            with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                _, parent, group = file.read().rpartition(b")")[2].split()[:3]
                children.setdefault(int(parent), []).append((int(name), int(group)))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:
        found.extend(children.pop(pid, ()))
    return found
