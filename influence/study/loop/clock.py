"""A study's time limit: how much of it is used, and how long a run may still take."""

import math
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from influence.core import InfluenceError
from influence.measure import Journal
from influence.trials import Purpose, Result, Trial

_ROUNDING = 1e-9


class TimeIsUp(Exception):
    """What still runs has to be left, so that the result is there in time."""


@dataclass(frozen=True)
class Reading:
    """In the journal's header: the clock showed `used` at the moment `since`, and began after run `first`."""

    revision: int
    first: int
    used: float
    since: float
    limit: float


def stored_reading(journal: Journal) -> Reading | None:
    try:
        reading = msgspec.convert(journal.header.get("clock"), Reading | None)
    except msgspec.ValidationError as error:
        cause = f"the journal's clock is damaged ({error})"
        raise InfluenceError(cause, where=journal.path, fix="Restore it from a copy.") from None
    return reading if reading and reading.revision == journal.number else None


class Clock:
    """It runs while a study with a limit does, so a resumed one has what was left. A replay's is the sum of its rows.

    Of the time, `for_report` is kept from all runs, `for_final` from all but the closing repeats, and `for_closing`,
    which includes that, from the search.
    """

    def __init__(self, limit: float | None = None) -> None:
        self.limit, self.limited = limit or math.inf, limit is not None
        self.for_report = self.for_final = self.for_closing = 0.0
        self.first, self.replayed = 0, False
        self._before, self._since = 0.0, math.nan
        self._journal: Journal | None = None

    def follow(self, journal: Journal) -> None:
        """Take up what the journal has used, unless this is already running."""
        self._journal, self.replayed = journal, "table" in journal.header["meaning"]
        if self.limited and math.isnan(self._since):
            self.first, self._before = journal.last_id, 0.0
            if reading := stored_reading(journal):
                # A study that was killed has used the time until its last run ended.
                last = max((run.started + run.seconds for run in journal.revision.runs), default=0.0)
                self.first, self._before = reading.first, reading.used + max(last - reading.since, 0.0)

    def start(self, at: float | None = None) -> None:
        self._since = (at or time.time()) if math.isnan(self._since) else self._since

    def stop(self) -> None:
        self._before, self._since = self.used, math.nan

    @property
    def reading(self) -> dict[str, Any]:
        """What the journal's header has to hold."""
        if not self.limited or self._journal is None:
            return {}
        since = time.time() if math.isnan(self._since) else self._since
        return {"clock": asdict(Reading(self._journal.number, self.first, self._before, since, self.limit))}

    @property
    def used(self) -> float:
        if not self.limited:
            return 0.0
        if self.replayed and self._journal:
            return sum(run.seconds for run in self._journal.revision.runs if run.id > self.first)
        return self._before + (0.0 if math.isnan(self._since) else time.time() - self._since)

    @property
    def left(self) -> float:
        """For runs."""
        return self.limit - self.used - self.for_report

    def allowance(self, trial: Trial, running: Collection[Trial]) -> float:
        """The seconds that this run may take."""
        if not self.limited:
            return math.inf
        left = self.left - (sum(run.seconds for run in running) if self.replayed else 0.0)
        if trial.purpose.is_repeat and trial.purpose != Purpose.REFERENCE:
            return left
        if self._journal and trial.purpose == Purpose.DEFAULT and not self._journal.measurements:
            return left / 2  # it may be the one configuration that hangs
        decides = trial.purpose.is_decisive and trial.purpose != Purpose.REFERENCE
        return left - (self.for_final if decides else self.for_closing)

    def allows(self, trial: Trial, earlier: Result | None, running: Collection[Trial]) -> bool:
        """One that has been run needs at least as long as it took then."""
        return not self.limited or self.allowance(trial, running) > (earlier.turnaround if earlier else 0) + _ROUNDING
