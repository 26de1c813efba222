"""Text for a terminal's standard error."""

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class _Terminal:
    """Its last line may show progress, which another thread draws."""

    def __init__(self) -> None:
        self.last_output, self._drawn, self._lock = monotonic(), 0, threading.RLock()

    def draw(self, line: str) -> None:
        with self._lock:
            if line or self._drawn:
                print(f"\r{' ' * self._drawn}\r{line}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keep the progress out of the way."""
        with self._lock:
            self.draw("")
            yield
            self.last_output = monotonic()


terminal = _Terminal()


def say(text: str) -> None:
    """Print anything that is not the result."""
    if sys.stderr is not None:  # it was closed, as by `2>&-`
        with terminal.writing():
            print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Spell out control characters, so that a name or a program's output cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
