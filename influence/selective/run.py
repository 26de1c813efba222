"""One process's tuning run: its records, and the time along the longest path that ends in it."""

import time
from _thread import get_ident
from collections.abc import Callable, Hashable
from typing import NamedTuple

from influence.selective.profile import Entry, Profile
from influence.selective.rule import POLICIES, Record, check_rule

MAX_SIGNATURES = 10_000

_UNKNOWN = Entry()


class CriticalPath(NamedTuple):
    """The length of a chain of dependent work, and the calls and seconds of each signature on it."""

    seconds: float
    kernels: dict[str, tuple[int, float]]
    tainted: bool


class Run:
    """Path time is the time that has passed plus `ahead`, so unmarked code counts as it is."""

    current: "Run | None" = None

    def __init__(
        self, tolerance: float, policy: str, profile: Profile, timer: Callable[[], float] = time.perf_counter
    ) -> None:
        check_rule(tolerance, policy)
        self.tolerance = tolerance
        self.count = POLICIES[policy]
        self.profile = profile
        self.timer = timer
        self.thread = get_ident()
        self.records: dict[str, Record] = {}
        self.by_key: dict[Hashable, Record] = {}  # spares a call the spelling of its signature
        self.inherited_path: dict[str, tuple[int, float]] = {}  # signatures that only other ranks call
        self.watchers: list[Callable[[], None]] = []  # called before the path is read or extended
        self.events = 0
        self.ahead = 0.0
        self.tainted = False  # something was skipped, here or on a rank that sent data here
        self.on_first_skip: Callable[[], None] | None = None
        self.clock_read = False
        self.origin = timer()

    def elapsed(self) -> float:
        return self.timer() - self.origin

    def now(self) -> float:
        return self.timer() - self.origin + self.ahead

    def move_to(self, seconds: float) -> None:
        """Set the path time, which drops whatever real time has passed since it was last right."""
        self.ahead = seconds - self.elapsed()

    def record(self, signature: str, warmup: int) -> Record:
        if signature not in self.records:
            record = Record(signature, warmup, *self.profile.get(signature, _UNKNOWN))
            record.path_calls, record.path_seconds = self.inherited_path.pop(signature, (0, 0.0))
            self.records[signature] = record
        return self.records[signature]

    def catch_up(self) -> None:
        for watcher in tuple(self.watchers):
            watcher()

    def may_skip(self, record: Record) -> bool:
        return record.streak < record.stretch and self.count(record) > record.threshold

    def skip(self, record: Record) -> None:
        """Charge a call its mean."""
        if self.on_first_skip is not None:
            self.on_first_skip()
            self.on_first_skip = None
        mean = record.mean
        self.ahead += mean
        self.tainted = True
        record.streak += 1
        record.skipped += 1
        record.skipped_seconds += mean
        record.calls += 1
        record.path_calls += 1
        record.path_seconds += mean

    def ran(self, record: Record, seconds: float) -> None:
        """Count a call that ran, and learn from it."""
        record.sample(seconds, self.tolerance)
        self.tally(record, seconds)

    def tally(self, record: Record, seconds: float) -> None:
        record.calls += 1
        record.path_calls += 1
        record.path_seconds += seconds

    def path(self) -> CriticalPath:
        self.catch_up()
        seconds = self.now()
        own = {name: (r.path_calls, r.path_seconds) for name, r in self.records.items() if r.path_calls}
        return CriticalPath(seconds, self.inherited_path | own, self.tainted)

    def join(self, seconds: float, other: CriticalPath) -> float:
        """Continue from the longer of this path, which is `seconds` long, and another rank's. Returns its length."""
        self.tainted |= other.tainted
        if other.seconds <= seconds:
            return seconds
        self.inherited_path = dict(other.kernels)
        for signature, record in self.records.items():
            record.path_calls, record.path_seconds = self.inherited_path.pop(signature, (0, 0.0))
        return other.seconds


def clock() -> float:
    """Seconds from an arbitrary start, as if nothing had been skipped. Time a program's phases with this.

    Outside a tuning run it is `time.perf_counter`.

    Example:
        >>> start = clock()
        >>> ordered = sorted(range(1000))
        >>> clock() - start >= 0
        True
    """
    run = Run.current
    if run is None:
        return time.perf_counter()
    run.clock_read = True
    run.catch_up()
    return run.timer() + run.ahead


def exact() -> bool:
    """Whether this process's results can be trusted: no call that they may depend on has been skipped.

    Example:
        >>> if exact():
        ...     print("the residual is worth checking")
        the residual is worth checking
    """
    return Run.current is None or not Run.current.path().tainted
