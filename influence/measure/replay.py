"""A table of past measurements as a runner."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from influence.core import SECONDS_IN, Metric
from influence.measure.journal.reader import Journal
from influence.measure.runner import Runner
from influence.measure.settings import Settings
from influence.measure.settings.sources import with_metrics
from influence.trials import Result, Trial, identity, index_runs

_CUT = ("cutoff", "deadline")
_LONGEST = 1e9  # seconds; a larger number stands for a failure


def replayed_time(settings: Settings) -> Metric | None:
    """The objective that says how long a row's run took."""
    return next((metric for metric in settings.objectives if metric.unit in SECONDS_IN), None)


class TableRunner(Runner):
    """Gives a configuration's rows one by one, as its repeats. The journal says how many it has had.

    Where an objective has a unit of time, a row takes that long, and is cut short as the program would be.
    """

    def __init__(self, rows: Sequence[Trial], settings: Settings, journal: Journal) -> None:
        self._rows = {key: result.runs for key, result in index_runs(rows).items()}
        self._settings, self._journal, self._time = settings, journal, replayed_time(settings)
        self._started: list[Trial] = []

    def more_rows(self, result: Result) -> bool:
        rows = self._rows.get(identity(result.configuration), ())
        return result.runs[-1].cause not in _CUT and _used(result) < len(rows)

    def start(self, trials: Sequence[Trial]) -> None:
        self._started += trials

    def wait(self, until: float) -> Iterator[Trial]:
        trials, self._started = self._started, []
        return map(self._replay, trials)

    def _replay(self, trial: Trial) -> Trial:
        key, trial = identity(trial.configuration), replace(trial, started=time.time())
        absent = replace(trial, status="failed", detail="the table has no row for this configuration")
        rows, known = self._rows.get(key, (absent,)), self._journal.by_identity.get(key)
        row = rows[_used(known) % len(rows) if known else 0]
        detail = row.detail or ("" if row.status == "ok" else "so the table says")
        values = {name: value for name, value in row.metrics.items() if math.isfinite(value)}
        run = replace(trial, status=row.status, metrics=values, bound=None, cause="", detail=detail)
        run = with_metrics(run, self._settings.sources) if run.status == "ok" else run
        seconds = run.metrics.get(self._time.name, 0.0) * SECONDS_IN[self._time.unit] if self._time else 0.0
        seconds = seconds if 0 < seconds < _LONGEST else 0.0
        if 0 < trial.seconds < seconds:
            return trial.cut_short(self._settings.objectives[0].name)
        return replace(run, seconds=seconds)


def _used(result: Result) -> int:
    """A row that was cut short is given again."""
    return sum(run.cause not in _CUT for run in result.runs)
