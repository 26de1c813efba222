"""Whether the machine moves a metric, and by what factor in each run. A long study is taken a window at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from influence.drift.parameters import PARAMETERS
from influence.drift.process import Axes, JointProcess
from influence.drift.repeats import Repeats
from influence.drift.timeline import Series, Timeline
from influence.trials import Drift

_WHOLE = 240  # runs that are solved at once
_BLOCK, _MARGIN = 100, 20


def sample_of(series: Series) -> np.ndarray:
    """The rows that hyperparameters are learned from. Of many: repeats, one stretch, and some from all over."""
    rows = np.arange(len(series))
    if len(rows) <= _WHOLE:
        return rows
    middle = rows[len(rows) // 2 :][: _BLOCK // 2]
    return np.unique([*series.repeated(), *middle, *rows[:: len(rows) // _MARGIN]])


@dataclass(eq=False)
class DriftModel:
    """One metric's process. Every window holds the runs with the ids in `anchors`, so that all share one level."""

    metric: str
    axes: Axes
    process: JointProcess
    anchors: list[int]
    _windows: dict[bytes, list[Drift]] = field(default_factory=dict)

    @classmethod
    def fit(cls, timeline: Timeline, axes: Axes, metric: str) -> DriftModel | None:
        """None unless the repeats allow for drift, and all runs together show it."""
        series = timeline.series(metric)
        if series is None or len(series.returns) < PARAMETERS.fewest_returns:
            return None
        repeats = Repeats.of(series)
        if repeats is None or repeats.evidence < PARAMETERS.repeats_evidence:
            return None
        if repeats.variation.systematic < (PARAMETERS.least_deviation / 2) ** 2:
            return None
        sample = series.take(sample_of(series))
        points = axes.points(sample, timeline.runs)
        process = JointProcess.fit(points, sample.y, repeats.variation, axes)
        if process.evidence(points, sample.y) < PARAMETERS.joint_evidence:
            return None
        parts, _ = process.factors(points, sample.y, np.arange(len(sample)), series.points[:0])
        if parts.std() < PARAMETERS.least_deviation:
            return None
        return cls(metric, axes, process, [timeline.runs[place].id for place in sample.places])

    def drifts(self, timeline: Timeline) -> list[Drift]:
        """One for each run of the timeline, which may have grown since the fit. Only changed windows are solved."""
        if (series := timeline.series(self.metric)) is None:
            return []
        ids = np.array([run.id for run in timeline.runs])
        anchored, known, self._windows = np.isin(ids[series.places], self.anchors), self._windows, {}
        for block, rows in _windows(series, len(ids), np.flatnonzero(anchored)):
            window = series.take(rows)
            others = np.setdiff1d(block, window.places)
            key = b"".join(part.tobytes() for part in (block, window.points, window.y, timeline.points[others]))
            if key not in known:
                points, usual = self.axes.points(window, timeline.runs), np.flatnonzero(anchored[rows])
                parts, errors = self.process.factors(points, window.y, usual, timeline.points[others])
                places = np.append(window.places, others)
                chosen = np.argsort(places)[np.isin(np.sort(places), block)]
                known[key] = list(map(Drift, np.exp(parts[chosen]).tolist(), errors[chosen].tolist()))
            self._windows[key] = known[key]
        return [drift for drifts in self._windows.values() for drift in drifts]


def _windows(series: Series, count: int, anchors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of places in the timeline, each with the rows of the series that tell of them."""
    size = count if len(series) <= _WHOLE else _BLOCK
    for start in range(0, count, size):
        near = np.arange(*np.searchsorted(series.places, [start - _MARGIN, start + size + _MARGIN]))
        rows = np.union1d(anchors, np.append(near, series.previous[near]))
        yield np.arange(start, min(start + size, count)), rows
