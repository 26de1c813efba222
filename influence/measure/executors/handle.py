"""Our end of a worker process."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from influence.measure.worker.store import Document

# Without site packages (-S) it starts in a few milliseconds and stays small.
_START = "import sys; sys.path.append(sys.argv.pop(1)); from influence.measure.worker.serve import serve; serve()"


class Worker:
    """It has its own session, so Ctrl-C and a kill of the driver's group reach it only as the end of its input."""

    def __init__(self, cores: Collection[int] = (), lock: int | None = None) -> None:
        inherited = [] if lock is None else [lock]
        command = [sys.executable, "-S", "-P", "-c", _START, str(Path(__file__).parents[3])]
        self._process = subprocess.Popen(
            [*command, *map(str, inherited)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=inherited,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._jobs, self._outcomes = self._process.stdin, self._process.stdout
        if cores:
            os.sched_setaffinity(self._process.pid, cores)

    def fileno(self) -> int:
        return self._outcomes.fileno()

    def send(self, job: Document) -> None:
        with suppress(BrokenPipeError):  # `receive` reports it
            self._jobs.write(json.dumps(job).encode() + b"\n")
            self._jobs.flush()

    def receive(self) -> Document:
        line = self._outcomes.readline()
        return json.loads(line) if line.endswith(b"\n") else {"status": "lost", "detail": "its worker was killed"}

    def dismiss(self, *, at_once: bool = False) -> None:
        """Tell it to end its program and go."""
        if at_once:
            self._process.terminate()
        with suppress(BrokenPipeError):
            self._jobs.close()

    def close(self) -> None:
        self.dismiss()
        if self._process.wait():  # it was killed, so its program may still be running
            for pid in psutil.pids():
                with suppress(OSError):
                    if os.getsid(pid) == self._process.pid:
                        os.kill(pid, signal.SIGKILL)
        self._outcomes.close()
