"""A study's runs as the machine saw them: in order, on which node, and beside how many others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from influence.trials import Trial, identity

CONFIGURATION, POSITION, NODE, OVERLAP = range(4)  # the columns of `Timeline.points`
COLUMNS = 4

_PAUSE_SECONDS, _PAUSE_RUNS = 60, 10  # a pause is longer than both, the second in usual runs
_PAUSE_LENGTH = 1000  # runs that it counts as: the machine's speed after it is a new draw
_STRETCHES, _STRETCH = 4, 15


class Timeline:
    """`runs` are in the order of their starts, and so are all arrays. A failed run only takes up its place."""

    def __init__(self, runs: Sequence[Trial]) -> None:
        self.runs = sorted(runs, key=lambda run: (run.started, run.id))

    @cached_property
    def points(self) -> np.ndarray:
        """(runs, COLUMNS). Configurations and nodes are numbered. An estimate is no repeat of a full run."""
        starts, seconds = np.array([(run.started, run.seconds) for run in self.runs]).T
        configurations = _numbered([(identity(run.configuration), run.estimated) for run in self.runs])
        nodes = _numbered([str(run.extra.get("node")) for run in self.runs])
        overlaps = np.zeros(len(starts))
        for node in range(nodes.max() + 1):
            overlaps[nodes == node] = _overlaps(starts[nodes == node], seconds[nodes == node])
        return np.column_stack([configurations, _positions(starts, seconds), nodes, overlaps])

    def series(self, metric: str) -> "Series | None":
        """None unless the metric has values, and all are positive: a factor means nothing otherwise."""
        values = np.array([run.metrics.get(metric, np.nan) if run.status == "ok" else np.nan for run in self.runs])
        known = np.flatnonzero(~np.isnan(values))
        if not len(known) or values[known].min() <= 0:
            return None
        return Series(known, self.points[known], np.log(values[known]))


@dataclass(frozen=True, eq=False)
class Series:
    """Some runs that gave a metric: their `places` in the timeline, their `points`, and the logarithms `y`."""

    places: np.ndarray
    points: np.ndarray
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: np.ndarray) -> "Series":
        return Series(self.places[rows], self.points[rows], self.y[rows])

    @cached_property
    def groups(self) -> np.ndarray:
        """Each run's configuration, numbered from 0 without gaps."""
        return np.unique(self.points[:, CONFIGURATION], return_inverse=True)[1]

    @cached_property
    def previous(self) -> np.ndarray:
        """The row of the same configuration's run before, or for a first run its own."""
        order, rows = np.argsort(self.groups, kind="stable"), np.arange(len(self))
        follows = np.diff(self.groups[order]) == 0
        rows[order[1:][follows]] = order[:-1][follows]
        return rows

    @property
    def returns(self) -> np.ndarray:
        """The rows of runs that came back to a configuration after others, with another value. They show drift."""
        return np.flatnonzero((np.arange(len(self)) - self.previous > 1) & (self.y != self.y[self.previous]))

    def repeated(self) -> np.ndarray:
        """The rows of configurations with several runs. Of many, a few stretches, each run with the one before it."""
        later = np.flatnonzero(self.previous < np.arange(len(self)))
        if len(later) > 2 * _STRETCHES * _STRETCH:
            starts = np.linspace(0, len(later) - _STRETCH, _STRETCHES).astype(int)
            later = later[np.add.outer(starts, np.arange(_STRETCH)).ravel()]
        return np.union1d(later, self.previous[later])


def _numbered(keys: Sequence[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _positions(starts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """One step for each run: the clock also counts builds and queues, and runs need not take the time they report."""
    idle = starts[1:] - np.maximum.accumulate(starts + seconds)[:-1]
    usual = float(np.median(np.diff(starts))) if len(idle) else 0.0
    paused = idle > max(_PAUSE_SECONDS, _PAUSE_RUNS * usual)
    return np.cumsum([0, *np.where(paused, _PAUSE_LENGTH, 1)])


def _overlaps(starts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """How many other runs went on beside each, on average. Repeats that were told at once share one interval."""
    distinct, owner = np.unique((starts - starts[0]) + 1j * seconds, return_inverse=True)
    begins, ends = distinct.real, distinct.real + distinct.imag
    times = np.concatenate([begins, ends])
    order = np.argsort(times, kind="stable")
    running = np.cumsum(np.repeat([1, -1], len(begins))[order])
    work = np.cumsum([0, *(running[:-1] * np.diff(times[order]))])
    during = np.interp(ends, times[order], work) - np.interp(begins, times[order], work)
    return np.maximum(during / np.maximum(distinct.imag, 1e-3) - 1, 0).round(1)[owner]
