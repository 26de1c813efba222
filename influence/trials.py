"""The one record of a measurement, and what the runs of one configuration add up to."""

import statistics
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from operator import itemgetter
from typing import Any, Literal

from influence.core.failures import unreliable
from influence.space.option import Configuration

Status = Literal["ok", "failed", "timeout", "stopped"]

# The columns of measurements.csv that follow the options and the metrics.
RUN_COLUMNS = ("status", "run_id", "run_purpose", "run_started", "run_seconds", "run_flags", "run_detail")
REFERENCE, RECHECK, CHECK = "reference", "recheck", "check"
FAILED = ("failed", "timeout")

_DECISIVE = ("default", CHECK, "confirm", REFERENCE)
_OUTLIER_SCORE = 5.0  # robust standard deviations from the median
_OUTLIER_SHARE = 0.1  # and this far from it in any case, as a few repeats can agree by chance


# Measurement and Result are never altered. They are not frozen, as that would slow the loading of a long journal.
@dataclass
class Measurement:
    """One run of one configuration. A `stopped` run was cut short, so its metrics are lower bounds.

    `cause` is the step that failed: build, submit, start, exit, timeout, cutoff, metric, check or output.
    A `retry` was asked for after failures, which then no longer count. A `doubtful` run overlapped an edit of the
    program, so it belongs to neither version.
    """

    configuration: Configuration
    status: Status = "ok"
    metrics: dict[str, float] = field(default_factory=dict)
    purpose: str = ""
    started: float = 0.0
    seconds: float = 0.0
    detail: str = ""
    estimated: bool = False
    extra: dict[str, Any] = field(default_factory=dict)
    id: int = 0
    cause: str = ""
    retry: bool = False
    doubtful: bool = False


@dataclass
class Result:
    """Every run of one configuration, oldest first."""

    configuration: Configuration
    runs: tuple[Measurement, ...]

    @property
    def failures(self) -> list[Measurement]:
        """The failed runs since the last retry."""
        since = max((at for at, run in enumerate(self.runs) if run.retry), default=0)
        return [run for run in self.runs[since:] if run.status in FAILED]

    @property
    def status(self) -> Status:
        """A configuration that fails too often has failed, whatever its other runs gave. So has one wrong answer."""
        if len(self.runs) == 1:
            return self.runs[0].status
        failures, good = self.failures, sum(run.status == "ok" for run in self.runs)
        if unreliable(len(failures), len(failures) + good) or any(run.cause == "check" for run in failures):
            return failures[-1].status
        return "ok" if good else self.runs[-1].status

    @property
    def counted(self) -> tuple[Measurement, ...]:
        """The runs behind the values. Full runs replace estimates."""
        if len(self.runs) == 1:
            return self.runs
        status = self.status
        runs = tuple(run for run in self.runs if run.status == status)
        return tuple(run for run in runs if not run.estimated) or runs

    @property
    def estimated(self) -> bool:
        return self.counted[0].estimated

    def values(self, metric: str) -> tuple[float, ...]:
        return tuple([run.metrics[metric] for run in self.counted if metric in run.metrics])

    def value(self, metric: str) -> float | None:
        """The median of the repeats, which one disturbed run does not move."""
        values = self.values(metric)
        return statistics.median(values) if values else None

    def outliers(self, metric: str) -> tuple[Measurement, ...]:
        """The runs far from the others, by median absolute deviation. They are flagged, never dropped."""
        runs = [run for run in self.counted if metric in run.metrics]
        if len(runs) < 3:
            return ()
        middle = statistics.median(run.metrics[metric] for run in runs)
        gaps = [abs(run.metrics[metric] - middle) for run in runs]
        limit = max(_OUTLIER_SCORE * 1.4826 * statistics.median(gaps), _OUTLIER_SHARE * abs(middle))
        return tuple(run for run, gap in zip(runs, gaps, strict=True) if gap > limit)


@dataclass(frozen=True)
class Request:
    """A configuration to measure: up to the study's repeats, or once more if `again`.

    Where the study allows it, a run is stopped once its objective must exceed `cutoff`.
    """

    configuration: Configuration
    purpose: str = ""
    again: bool = False
    cutoff: float | None = None

    @property
    def full(self) -> bool:
        """Whether a verdict rests on this run, so that it may be neither cut short nor estimated."""
        return self.again or self.purpose in _DECISIVE


Identity = Hashable


def identity(configuration: Configuration) -> Identity:
    """What tells a configuration from the others of its space, whatever the order of its keys."""
    return _values_by_name(tuple(configuration))(configuration)


@lru_cache(maxsize=16)
def _values_by_name(names: tuple[str, ...]) -> Callable[[Configuration], Identity]:
    return itemgetter(*sorted(names)) if names else len


def group_runs(measurements: Iterable[Measurement]) -> list[Result]:
    """One result for each distinct configuration, in the order of their first runs."""
    return list(index_runs(measurements).values())


def index_runs(measurements: Iterable[Measurement]) -> dict[Identity, Result]:
    groups: dict[Identity, list[Measurement]] = {}
    for run in measurements:
        groups.setdefault(identity(run.configuration), []).append(run)
    return {key: Result(runs[0].configuration, tuple(runs)) for key, runs in groups.items()}
