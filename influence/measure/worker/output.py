"""A stream of any length: all of it is searched for metrics, and its two ends are kept."""

import re
import signal
from collections.abc import Sequence

from influence.measure.worker.readers import Reader, Unreadable

KEPT = 1 << 19  # bytes at each end
_BLOCK = 1 << 20
_OVERLAP = 1 << 16  # the longest match that is sure to be found across two blocks
_SEARCH_SECONDS = 10  # of CPU time for one block
_SHOWN_LINES = 12
_SHOWN_BYTES = 1500
_ERROR_BYTES = 1 << 14  # at each end: a program that gives up says so at once, or last
_MOST_ERRORS = 8
_ERROR = re.compile(
    r"(?<![\w-])(\w*error|\w*exception|errors|fatal|fail(?:s|ed|ure)?|abort\w*|diverge[ds]|diverging|breakdown|traceback"
    r"|panic\w*|segmentation fault|killed|cannot|can't|could not|couldn't|unable to|invalid|illegal|unsupported|usage:"
    r"|unknown option|unrecogni[sz]ed|not (?:converge\w*|supported|implemented|found|available)|no convergence"
    r"|out of memory|no such file|denied|giving up|gave up|nan)(?![\w-])\W*([^\W\d]*)"
)
# Such as `L2 error: 1.3e-9`, `0 errors` and `failed = 0`.
_HARMLESS = re.compile(
    r"\berrors?\b[^\d,;]{0,24}(?:\d*\.\d|\de-)|\b(?:0|no|without) (?:\w+ )?(?:errors?|fail\w*)\b"
    r"|\b(?:errors?|fail\w*)\W{1,4}(?:0|none|false)\b"
)


class Capture:
    def __init__(self, readers: Sequence[Reader] = ()) -> None:
        self.readers = readers
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()
        self._unread = bytearray()
        self._too_slow = False

    def feed(self, data: bytes) -> None:
        self.size += len(data)
        room = KEPT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT]
        if self.readers and not self._too_slow:
            self._unread += data
            # Most programs never fill a block, so nothing is searched while their clock runs.
            if len(self._unread) >= _BLOCK:
                latest = len(self._unread) - _OVERLAP
                self._scan(self._unread.rfind(b"\n", latest - _OVERLAP, latest) + 1 or latest)

    def finish(self) -> None:
        if self._unread and not self._too_slow:
            self._scan(len(self._unread))
        if self._too_slow:
            raise Unreadable(f"searching the output took over {_SEARCH_SECONDS} s; start the pattern with fixed text")

    def _scan(self, cut: int) -> None:
        block, rest = _text(self._unread[:cut]), _text(self._unread[cut:])
        del self._unread[:cut]
        signal.signal(signal.SIGVTALRM, _give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, _SEARCH_SECONDS)
        try:
            for reader in self.readers:
                reader.scan(block + rest, len(block))
        except TimeoutError:
            self._too_slow = True
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def kept(self) -> bytes:
        lost = self.size - len(self._head) - len(self._tail)
        return bytes(self._head + (f"\n[{lost:,} bytes left out]\n".encode() if lost else b"") + self._tail)

    def last_lines(self) -> str:
        lines = _text((self._head[-_SHOWN_BYTES:] + self._tail)[-_SHOWN_BYTES:]).strip("\n").splitlines()
        return "\n".join(lines[-_SHOWN_LINES:])

    def errors(self) -> dict[str, str]:
        """The lines that report an error, by the words that do."""
        kept = self._head + self._tail
        ends = kept if len(kept) <= 2 * _ERROR_BYTES else kept[:_ERROR_BYTES] + b"\n" + kept[-_ERROR_BYTES:]
        found: dict[str, str] = {}
        for line in _text(ends).splitlines():
            line = line.strip()[:200]
            if len(found) < _MOST_ERRORS and (match := _ERROR.search(_HARMLESS.sub(" ", line.lower()))):
                found.setdefault(f"{match[1]} {match[2]}".strip(), line)
        return found


def _give_up(*_: object) -> None:
    raise TimeoutError


def _text(data: bytearray) -> str:
    text = data.decode(errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
