"""A table of past measurements as a runner."""

import math
import time
from collections.abc import Iterator, Sequence

from influence.measure.runner import Leftover, Task
from influence.measure.settings.sources import Source, with_metrics
from influence.space.option import Configuration
from influence.trials import Measurement, Result, identity, index_runs


class TableRunner:
    """Gives a configuration's rows one by one, as its repeats."""

    def __init__(self, rows: Sequence[Measurement], sources: Sequence[Source]) -> None:
        self._rows = {key: result.runs for key, result in index_runs(rows).items()}
        self._sources = sources
        self._started: list[Task] = []

    def wants_more(self, result: Result) -> bool:
        return len(result.runs) < len(self._rows.get(identity(result.configuration), ()))

    def leftovers(self) -> list[Leftover]:
        return []

    def claim(self, configuration: Configuration) -> bool:
        return True

    def start(self, tasks: Sequence[Task]) -> None:
        self._started += tasks

    def wait(self) -> Iterator[Measurement]:
        tasks, self._started = self._started, []
        return map(self._replay, tasks)

    def forget(self, task: Task) -> None:
        pass

    def discard_builds(self, configurations: Sequence[Configuration]) -> None:
        pass

    def close(self) -> str:
        return ""

    def _replay(self, task: Task) -> Measurement:
        configuration = task.request.configuration
        absent = Measurement(configuration, "failed", detail="the table has no row for this configuration")
        rows = self._rows.get(identity(configuration), (absent,))
        row = rows[task.repeat % len(rows)]
        detail = row.detail or ("" if row.status == "ok" else "so the table says")
        values = {name: value for name, value in row.metrics.items() if math.isfinite(value)}
        run = Measurement(
            configuration, row.status, values, task.request.purpose, time.time(), detail=detail, id=task.id
        )
        return with_metrics(run, self._sources) if run.status == "ok" else run
