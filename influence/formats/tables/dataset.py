"""Measurements in memory, whatever file they came from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from influence.core import Goal, Metric, Notice, located, pick, undecided
from influence.formats.tables.column import factorize
from influence.formats.tables.table import status_name
from influence.space import Space, row_keys
from influence.trials import Trial

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Dataset:
    """Runs in a space, failed ones too: `matrix` is (runs, options), `values` (runs, metrics), `status` (runs,)."""

    path: Path
    space: Space
    metrics: tuple[Metric, ...]
    """The chosen metric first."""
    matrix: np.ndarray
    values: np.ndarray
    """One column for each metric; NaN where a run gave no value."""
    status: np.ndarray
    notices: tuple[Notice, ...] = ()
    conflict: str = ""
    """Why the chosen metric's goal is in doubt, if it is."""

    def objective(self, goal: Goal | None = None, fix: str = "Pass --maximize or --minimize.") -> Metric:
        """The chosen metric, for work that depends on its direction. `goal` is the user's word on it."""
        if goal is None and self.conflict:
            with located(self.path):
                raise undecided(self.metrics[0].name, self.conflict, fix)
        return replace(self.metrics[0], goal=goal or self.metrics[0].goal)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The options, the metrics and the status of each run."""
        import pandas as pd

        measured = pd.DataFrame(self.values, columns=[metric.name for metric in self.metrics])
        frame = pd.concat([self.space.frame(self.matrix), measured], axis=1)
        return pd.concat([frame, pd.Series(self.status, name=status_name(frame.columns))], axis=1)

    @cached_property
    def measurements(self) -> list[Trial]:
        names = [metric.name for metric in self.metrics]
        runs = zip(self.space.decode(self.matrix), self.status.tolist(), self.values.tolist(), strict=True)
        return [
            Trial(configuration, status, {name: v for name, v in zip(names, values, strict=True) if v == v})
            for configuration, status, values in runs
        ]

    def observed(self, metric: str | None = None) -> tuple[np.ndarray, list[np.ndarray]]:
        """The distinct configurations that gave a value, in the order of their first runs, and each one's repeats."""
        positions = {known.name: position for position, known in enumerate(self.metrics)}
        values = self.values[:, 0 if metric is None else pick(positions, metric, "metric")]
        good = (self.status == "ok") & ~np.isnan(values)
        matrix, values = self.matrix[good], values[good]
        if not good.any():
            return matrix, []
        groups = factorize(row_keys(matrix))[0]
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        return matrix[order[starts]], np.split(values[order], starts[1:])
