"""A Python function as a runner, and the values that it or the caller of `tell` gives."""

import math
import numbers
import statistics
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from influence.core import InfluenceError, brief, listed
from influence.measure.runner import Runner
from influence.space import Configuration
from influence.trials import Trial

_SHOWN_FRAMES = 4


class Stopped(Exception):
    """Tell, return or raise this for a run that you cut short. It counts as slower than its value, not as failed.

    Args:
        value: What the objective would have been at least. By default the limit that `Study.limit` gave.

    Example:
        >>> study = Study(Space.from_dict({"options": {"n": [1, 2]}}))
        >>> study.tell({"n": 1}, 4.0)
        >>> study.tell({"n": 2}, Stopped(9.0))
        >>> list(study.measurements["status"]), study.best
        (['ok', 'stopped'], {'n': 1})
    """

    def __init__(self, value: float | None = None) -> None:
        super().__init__(value)
        self.value = value


class FunctionRunner(Runner):
    """Calls the function in this process, one trial at a time. `read` makes trials of what it returns."""

    def __init__(self, function: Callable[[Configuration], Any], read: Callable[[Trial, Any], list[Trial]]) -> None:
        self._function, self._read = function, read
        self._started: list[Trial] = []
        self._unread: tuple[Trial, float, Any, Exception | None] | None = None
        self._ended: list[Trial] = []

    def start(self, trials: Sequence[Trial]) -> None:
        self._started += trials

    def wait(self, until: float) -> Iterator[Trial]:
        trial, began = replace(self._started.pop(0), started=time.time()), time.perf_counter()
        # Python handles no signal between a return and an assignment, so Ctrl-C cannot lose a finished run.
        try:
            self._unread = trial, began, self._function(dict(trial.configuration)), None
        except Stopped as stopped:
            self._unread = trial, began, stopped, None
        except Exception as error:
            self._unread = trial, began, None, error
        return (run for run, _ in self.leftovers())

    def leftovers(self) -> list[tuple[Trial, bool]]:
        if self._unread:
            trial, began, value, error = self._unread
            trial = replace(trial, seconds=time.perf_counter() - began)
            self._ended, self._unread = self._read(trial, value) if error is None else [_raised(trial, error)], None
        return [(run, False) for run in self._ended]

    def forget(self, trial: Trial) -> None:
        self._ended.remove(trial)


def _raised(trial: Trial, error: Exception) -> Trial:
    detail = f"the function raised {brief(error, 200)}"
    frames = error.__traceback__ and error.__traceback__.tb_next
    output = "".join(traceback.format_exception(type(error), error, frames, -_SHOWN_FRAMES, chain=False))
    return replace(trial, status="failed", cause="exception", detail=detail, extra={"output": output.strip()})


def told_trials(trial: Trial, told: Any, objectives: Sequence[str], bounded: Sequence[str]) -> list[Trial]:
    """A trial for each repeat in a number, a list, a dict of those by metric, or None. They share the trial's time.

    A repeat without a finite value for every objective has failed.
    """
    if isinstance(told, Stopped):
        return [_stopped(trial, told.value, objectives[0])]
    trial = replace(trial, bound=None, cause="")
    # A pandas Series holds metrics if it is labelled with names, and else repeats.
    named = hasattr(told, "keys") and all(isinstance(name, str) for name in told.keys())  # noqa: SIM118
    by_metric = dict(told) if named else {objectives[0]: told}
    needed = list(dict.fromkeys((*objectives, *bounded)))
    if told is not None and (missing := [name for name in needed if name not in by_metric]):
        raise InfluenceError(f"no value for {listed(map(brief, missing))}", fix=f"Give a dict with the keys {needed}.")
    repeats = {name: _repeats(value) for name, value in by_metric.items()}
    count = len(repeats[objectives[0]])
    trials = []
    for at in range(count):
        values = {name: found[at] if len(found) == count else _median(found) for name, found in repeats.items()}
        metrics = {name: value for name, value in values.items() if math.isfinite(value)}
        run = replace(trial, id=0 if at else trial.id, status="ok", metrics=metrics, seconds=trial.seconds / count)
        if lacking := [name for name in objectives if name not in metrics]:
            run = replace(run, status="failed", metrics={}, cause="metric", detail=f"it gave no {listed(lacking)}")
        trials.append(run)
    return trials


def _stopped(trial: Trial, value: Any, objective: str) -> Trial:
    bound = trial.bound if value is None else value
    if bound is None:
        raise InfluenceError("this run had no limit", fix="Let it finish, or say how far it got, as in Stopped(12.5).")
    if not isinstance(bound, numbers.Real) or not math.isfinite(bound):
        raise InfluenceError(f"a run cannot be stopped at {brief(bound)}", fix="Give a finite number.")
    return replace(trial, bound=float(bound)).cut_short(objective)


def _repeats(value: Any) -> list[float]:
    value = value.tolist() if hasattr(value, "tolist") else value
    items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    if not all(item is None or isinstance(item, numbers.Real) for item in items):
        raise InfluenceError(f"{brief(value)} is not a number", fix="Give a number, or None for a failed run.")
    return [math.nan if item is None else float(item) for item in items] or [math.nan]


def _median(values: Sequence[float]) -> float:
    return statistics.median(list(filter(math.isfinite, values)) or [math.nan])
