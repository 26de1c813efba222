"""One driver to a folder, with nothing to tidy after a kill.

`flock` decides where it works. Shared file systems often lack it or keep it to one host, so the lock file also names
its owner, who touches it now and then.
"""

import fcntl
import json
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO
from weakref import WeakSet

import psutil

from influence.core import InfluenceError, stage
from influence.measure.worker import store

_LOCK, _WORKERS = ".lock", ".workers"
_BEAT_SECONDS = 15
_SILENT_SECONDS = 90
_WORKERS_WAIT = 120

_files: WeakSet[IO[bytes]] = WeakSet()


def _close_in_child() -> None:
    """A process that a study's function forks may outlive the study, and must not keep its folder locked."""
    for file in _files:
        file.close()


os.register_at_fork(after_in_child=_close_in_child)


@dataclass(frozen=True)
class Owner:
    host: str
    pid: int
    born: float
    inode: int  # tells a copy of the folder from the folder

    def __str__(self) -> str:
        return f"process {self.pid} on {self.host}"


def owner_of(folder: Path) -> Owner | None:
    """The driver that is at work in this folder."""
    try:
        owner, found = Owner(**store.load(folder / _LOCK) or {}), (folder / _LOCK).stat()
        if owner.inode != found.st_ino:
            return None
        if owner.host != platform.node():
            return owner if time.time() - found.st_mtime < _SILENT_SECONDS else None
        process = psutil.Process(owner.pid)
        return owner if abs(process.create_time() - owner.born) < 2 and process.status() != "zombie" else None
    except (OSError, TypeError, ValueError, psutil.Error):
        return None


@contextmanager
def locked(folder: Path, *, brief: bool = False) -> Iterator[int]:
    """Hold the folder. The descriptor is for workers to inherit: the next driver waits until they have ended.

    A `brief` hold ends long before its owner would seem to have fallen silent.
    """
    with open(folder / _LOCK, "ab", buffering=0) as lock, open(folder / _WORKERS, "ab") as workers:
        _files.update((lock, workers))
        free = _try_lock(lock.fileno())
        owner = owner_of(folder)
        if free is False or (owner and (free is None or owner.host != platform.node())):
            raise _in_use(folder, owner)
        me = Owner(platform.node(), os.getpid(), psutil.Process().create_time(), os.fstat(lock.fileno()).st_ino)
        try:
            lock.truncate(0)
            lock.write(json.dumps(asdict(me)).encode())
            with nullcontext() if brief else _heartbeat(lock.fileno()):
                _await_workers(folder, workers.fileno())
                yield workers.fileno()
        finally:
            lock.truncate(0)


def _try_lock(file: int) -> bool | None:
    """Whether the lock is now ours; None where the file system has no locks."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        return None
    return True


@contextmanager
def _heartbeat(file: int) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_SECONDS):
            with suppress(OSError):
                os.utime(file)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@stage("waiting for the runs of the last start to end")
def _await_workers(folder: Path, file: int) -> None:
    end = time.monotonic() + _WORKERS_WAIT
    while _try_lock(file) is False:
        if time.monotonic() > end:
            cause = "this folder is in use: a run of the last session is still being ended"
            raise InfluenceError(cause, where=folder, fix="Try again in a while.")
        time.sleep(0.02)


def _in_use(folder: Path, owner: Owner | None) -> InfluenceError:
    fix = f"Watch it with `influence status {folder}`, stop it, or choose another --out folder."
    if owner and owner.host != platform.node():
        fix += f" If it was killed, the folder is free after {_SILENT_SECONDS} seconds."
    return InfluenceError(
        f"this folder is in use by another study run ({owner or 'just starting'})", where=folder, fix=fix
    )
