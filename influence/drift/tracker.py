"""A study's runs with their machine factors, kept up to date as runs come in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from influence.space import Space
from influence.trials import Drift, Identity, Result, Trial, identity, index_runs

if TYPE_CHECKING:
    from influence.drift.estimate import DriftModel

_GROWTH = 8  # hyperparameters are learned anew when the runs have grown by one part in this many


class DriftTracker:
    """What it gives depends on the runs alone, not on what it was asked before, so a resumed study goes on alike."""

    def __init__(self) -> None:
        self._space: Space | None = None
        self._fitted: list[Trial] = []
        self._models: list[DriftModel] = []
        self._seen: list[Trial] = []
        self._runs: list[Trial] = []
        self._results: dict[Identity, Result] = {}

    def adjust(self, space: Space, runs: list[Trial]) -> tuple[list[Trial], dict[Identity, Result]] | None:
        """The runs with their `drift`, and their results. None if the machine has moved no metric."""
        if (first := runs[: _last_fit(len(runs))]) != self._fitted or space is not self._space:
            self._space, self._fitted, self._models, self._seen = space, first, self._fit(space, first), []
        if not self._models:
            return None
        if runs != self._seen:
            self._runs, self._seen = list(self._adjusted(runs)), list(runs)
            # A result whose runs are as they were keeps the medians that it has worked out.
            known, self._results = self._results, index_runs(self._runs)
            for key, result in self._results.items():
                if key in known and known[key].runs == result.runs:
                    self._results[key] = known[key]
        return self._runs, self._results

    def _fit(self, space: Space, runs: Sequence[Trial]) -> list[DriftModel]:
        if not (metrics := _unsteady(runs)):
            return []
        from influence.drift.estimate import DriftModel
        from influence.drift.process import Axes
        from influence.drift.timeline import Timeline
        from influence.gp import one_thread

        timeline, axes = Timeline(runs), Axes(space)
        with one_thread():
            return [model for metric in metrics if (model := DriftModel.fit(timeline, axes, metric))]

    def _adjusted(self, runs: Sequence[Trial]) -> Iterator[Trial]:
        from influence.drift.timeline import Timeline
        from influence.gp import one_thread

        timeline = Timeline(runs)
        drifts: dict[int, dict[str, Drift]] = {id(run): {} for run in runs}
        with one_thread():
            for model in self._models:
                for run, drift in zip(timeline.runs, model.drifts(timeline), strict=False):
                    drifts[id(run)][model.metric] = drift
        for at, run in enumerate(runs):
            same = at < len(self._seen) and self._seen[at] is run and self._runs[at].drift == drifts[id(run)]
            yield self._runs[at] if same else replace(run, drift=drifts[id(run)])


def _last_fit(count: int) -> int:
    size = 0
    while (larger := size + 1 + size // _GROWTH) <= count:
        size = larger
    return size


def _unsteady(runs: Sequence[Trial]) -> list[str]:
    """The metrics in which two runs of one configuration differ."""
    first: dict[Identity, dict[str, float]] = {}
    found: dict[str, None] = {}
    for run in runs:
        if run.status == "ok" and (known := first.setdefault(identity(run.configuration), run.metrics)) != run.metrics:
            found |= {name: None for name, value in run.metrics.items() if known.get(name, value) != value}
    return list(found)
