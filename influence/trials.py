"""The one record of a run, from proposal to result, and what the runs of one configuration add up to."""

import math
import re
import statistics
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from influence.core import MAD_TO_DEVIATION, unreliable
from influence.space import Configuration

Status = Literal["ok", "failed", "timeout", "stopped", "pending"]
FAILED = ("failed", "timeout")

# The columns of measurements.csv that follow the options and the metrics.
RUN_COLUMNS = ("status", "run_id", "run_purpose", "run_started", "run_seconds", "run_flags", "run_detail")

_OUTLIER_SCORE = 5.0  # robust standard deviations from the median
_OUTLIER_SHARE = 0.1  # and this far from it in any case, as a few repeats can agree by chance


class Purpose(StrEnum):
    """Why a run is made."""

    GIVEN = ""  # nobody asked for it: it was told, or read from a table
    PLAN = "plan"
    DEFAULT = "default"
    START = "start"  # the initial design, before there is a surrogate
    SEARCH = "search"
    REFINE = "refine"  # to improve the formula
    CHECK = "check"  # the formula predicts it to be the best
    ACROSS = "across"  # the leader for all inputs, on one that it has not been run on
    SIMPLIFY = "simplify"  # the leader without some of its changes from the default
    CONFIRM = "confirm"  # a repeat of a leader outside the rounds, such as the full run of an estimate
    RACE = "race"  # a repeat in the rounds that choose the winner
    FINAL = "final"  # a repeat of the chosen winner or the default, from which their values are reported
    REFERENCE = "reference"  # a repeat that shows drift of the machine
    RECHECK = "recheck"  # a repeat that shows whether the program has changed

    @property
    def is_repeat(self) -> bool:
        """Whether it is one more run of a configuration that has had its repeats."""
        return self in (Purpose.CONFIRM, Purpose.RACE, Purpose.FINAL, Purpose.REFERENCE, Purpose.RECHECK)

    @property
    def is_decisive(self) -> bool:
        """Whether a verdict rests on the run, so that it may be neither cut short nor estimated."""
        return self.is_repeat or self in (Purpose.DEFAULT, Purpose.CHECK, Purpose.ACROSS)


class Drift(NamedTuple):
    """The `factor` by which the machine moved one value of a run, and the standard `error` of its logarithm."""

    factor: float
    error: float


# A Trial or Result is replaced, never altered. They are not frozen, as that would slow the loading of a long journal.
@dataclass
class Trial:
    """One run of one configuration. A strategy proposes it as `pending`, and the journal keeps it once it has ended."""

    configuration: Configuration
    status: Status = "pending"
    metrics: dict[str, float] = field(default_factory=dict)
    purpose: Purpose = Purpose.GIVEN
    source: str = ""
    """Which sampler or surrogate proposed it, where a strategy has several."""
    bound: float | None = None
    """The value of the objective at which it may be cut short. If it was `stopped`, its metrics hold this bound too.

    A strategy may propose one, below which the study does not cut it. With infinity it is left to finish.
    """
    id: int = 0
    started: float = 0.0
    """Seconds since the epoch."""
    seconds: float = 0.0
    """How long it took. While it is pending: after how long it is to be cut short, or 0."""
    cause: str = ""
    """The step that failed: build, submit, start, exit, timeout, metric, check, output or exception.

    Or what stopped it, and while it is pending what is to: cutoff, or the study's deadline.
    """
    detail: str = ""
    estimated: bool = False
    """Whether its metrics were worked out rather than measured, as when kernels were skipped."""
    retry: bool = False
    """Whether it was asked for after failures, which then no longer count."""
    doubtful: bool = False
    """Whether it overlapped an edit of the program, and so belongs to neither version."""
    extra: dict[str, Any] = field(default_factory=dict)
    drift: dict[str, Drift] = field(default_factory=dict)
    """By metric, where the machine's speed varied. It is estimated from the other runs, and never stored."""
    build_seconds: float = 0.0
    """Of the build, if this run made one."""
    other_seconds: float = 0.0
    """Of its other untimed steps, such as warm-ups and the check."""

    @property
    def cost(self) -> float:
        """The seconds for which it held the machine."""
        return self.seconds + self.build_seconds + self.other_seconds

    @property
    def adjusted(self) -> dict[str, float]:
        """The metrics at the machine's average speed during the study. `metrics` has them as measured."""
        if not self.drift:
            return self.metrics
        return {name: v / self.drift[name].factor if name in self.drift else v for name, v in self.metrics.items()}

    @property
    def awaits_limit(self) -> bool:
        """Whether this pending run of a search has no cut-off so far."""
        searching = self.purpose in (Purpose.START, Purpose.SEARCH, Purpose.REFINE)
        return searching and (not self.seconds or self.cause == "deadline")

    def cut_short(self, objective: str) -> "Trial":
        """This pending run, stopped at its limit."""
        why = "as the study's time was up" if self.cause == "deadline" else "far slower than the best"
        detail = f"cut short after {self.seconds:.3g} s, {why}"
        metrics = {} if self.bound is None else {objective: self.bound}
        return replace(self, status="stopped", metrics=metrics, cause=self.cause or "cutoff", detail=detail)

    def again(self) -> "Trial":
        """A proposal of another run like this one."""
        return Trial(self.configuration, purpose=self.purpose, source=self.source)


@dataclass
class Result:
    """Every trial of one configuration, oldest first. The last may be pending. Its values are the adjusted ones."""

    configuration: Configuration
    runs: tuple[Trial, ...]

    @property
    def purpose(self) -> Purpose:
        return self.runs[0].purpose

    @property
    def attempts(self) -> int:
        """The runs that have ended, in any way."""
        return sum(run.status != "pending" for run in self.runs)

    @property
    def failures(self) -> list[Trial]:
        """The failed runs since the last retry."""
        since = max((at for at, run in enumerate(self.runs) if run.retry), default=0)
        return [run for run in self.runs[since:] if run.status in FAILED]

    @cached_property
    def status(self) -> Status:
        """A configuration that fails too often has failed, whatever its other runs gave. So has one wrong answer."""
        if len(self.runs) == 1 or self.runs[-1].status == "pending":
            return self.runs[-1].status
        failures, good = self.failures, sum(run.status == "ok" for run in self.runs)
        if unreliable(len(failures), len(failures) + good) or any(run.cause == "check" for run in failures):
            return failures[-1].status
        return "ok" if good else self.runs[-1].status

    @property
    def counted(self) -> tuple[Trial, ...]:
        """The runs behind the values. Full runs replace estimates."""
        if len(self.runs) == 1:
            return self.runs
        status = "ok" if self.status == "pending" else self.status
        runs = tuple(run for run in self.runs if run.status == status)
        if status == "stopped":  # only the highest bound says anything
            return (max(runs, key=lambda run: max(run.metrics.values(), default=-math.inf)),)
        return tuple(run for run in runs if not run.estimated) or runs or self.runs[-1:]

    @property
    def estimated(self) -> bool:
        return self.counted[0].estimated

    @property
    def quickest(self) -> Trial:
        """The run that shows best how long the configuration takes, as a busy machine only ever slows one."""
        return min(self.counted, key=lambda run: run.seconds)

    @property
    def turnaround(self) -> float:
        """The seconds that its next run is likely to take, from the submission to the end."""
        return statistics.median_high(r.seconds + r.other_seconds + r.extra.get("queued", 0) for r in self.counted)

    @cached_property
    def _repeats(self) -> dict[str, tuple[float, ...]]:
        runs = [run.adjusted for run in self.counted]
        names = dict.fromkeys(name for run in runs for name in run)
        return {name: tuple([run[name] for run in runs if name in run]) for name in names}

    @cached_property
    def medians(self) -> Mapping[str, float]:
        """Each metric's median over the repeats, which one disturbed run does not move."""
        return {name: float(statistics.median(values)) for name, values in self._repeats.items()}

    def values(self, metric: str) -> tuple[float, ...]:
        return self._repeats.get(metric, ())

    def value(self, metric: str) -> float | None:
        return self.medians.get(metric)

    def unadjusted(self, metric: str) -> float | None:
        """The median as measured, if `value` has another because the machine drifted."""
        runs = [run for run in self.counted if metric in run.drift and metric in run.metrics]
        return statistics.median(run.metrics[metric] for run in runs) if runs else None

    def outliers(self, metric: str) -> tuple[Trial, ...]:
        """The runs far from the others, by median absolute deviation. They are flagged, never dropped."""
        runs = [run for run in self.counted if metric in run.metrics]
        if len(runs) < 3:
            return ()
        middle = self.medians[metric]
        gaps = [abs(value - middle) for value in self.values(metric)]
        limit = max(_OUTLIER_SCORE * MAD_TO_DEVIATION * statistics.median(gaps), _OUTLIER_SHARE * abs(middle))
        return tuple(run for run, gap in zip(runs, gaps, strict=True) if gap > limit)


Identity = Hashable
Inputs = tuple[Any, ...]


def identity(configuration: Configuration) -> Identity:
    """What tells a configuration from the others of its space, whatever the order of its keys."""
    return _values_by_name(tuple(configuration))(configuration)


@lru_cache(maxsize=16)
def _values_by_name(names: tuple[str, ...]) -> Callable[[Configuration], Identity]:
    return itemgetter(*sorted(names)) if names else len


def problem_of(configuration: Configuration, inputs: Sequence[str]) -> Inputs:
    """The values of the inputs. Only runs on the same problem compete."""
    return tuple(configuration[name] for name in inputs)


def failure_kind(run: Trial, message: str) -> tuple[str, ...]:
    """Equal for runs that failed alike. Numbers in the message do not make another kind, but the exit status does."""
    return run.status, run.detail if run.cause == "exit" else run.cause, re.sub(r"\d[\d.e+-]*", "0", message)


def group_runs(trials: Iterable[Trial]) -> list[Result]:
    """One result for each distinct configuration, in the order of their first runs."""
    return list(index_runs(trials).values())


def index_runs(trials: Iterable[Trial]) -> dict[Identity, Result]:
    groups: dict[Identity, list[Trial]] = {}
    for run in trials:
        groups.setdefault(identity(run.configuration), []).append(run)
    return {key: Result(runs[0].configuration, tuple(runs)) for key, runs in groups.items()}
