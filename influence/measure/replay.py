"""A table of past measurements as a runner."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from influence.measure.journal.reader import Journal
from influence.measure.runner import Runner
from influence.measure.settings.sources import MetricSource, with_metrics
from influence.trials import Result, Trial, identity, index_runs


class TableRunner(Runner):
    """Gives a configuration's rows one by one, as its repeats. The journal says how many it has had."""

    def __init__(self, rows: Sequence[Trial], sources: Sequence[MetricSource], journal: Journal) -> None:
        self._rows = {key: result.runs for key, result in index_runs(rows).items()}
        self._sources, self._journal = sources, journal
        self._started: list[Trial] = []

    def more_rows(self, result: Result) -> bool:
        return len(result.runs) < len(self._rows.get(identity(result.configuration), ()))

    def start(self, trials: Sequence[Trial]) -> None:
        self._started += trials

    def wait(self) -> Iterator[Trial]:
        trials, self._started = self._started, []
        return map(self._replay, trials)

    def _replay(self, trial: Trial) -> Trial:
        key = identity(trial.configuration)
        absent = replace(trial, status="failed", detail="the table has no row for this configuration")
        rows, known = self._rows.get(key, (absent,)), self._journal.by_identity.get(key)
        row = rows[len(known.runs) % len(rows) if known else 0]
        detail = row.detail or ("" if row.status == "ok" else "so the table says")
        values = {name: value for name, value in row.metrics.items() if math.isfinite(value)}
        run = replace(trial, status=row.status, metrics=values, started=time.time(), seconds=0.0, detail=detail)
        return with_metrics(run, self._sources) if run.status == "ok" else run
