"""The one shape in which every measurement format hands over its rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from influence.core import Goal, InfluenceError, Metric, Notice
from influence.formats.limits import check_size
from influence.formats.tables.cells import cell_text, clean

if TYPE_CHECKING:
    from influence.formats.tables.suite import Suite
    from influence.space import Space


class UnclearTableError(InfluenceError):
    """A table of measurements that can be read in two ways."""


@dataclass(frozen=True)
class Gap:
    """Why a format has no value of a metric for some runs that succeeded, and how to get one."""

    cause: str
    fix: str


@dataclass(frozen=True)
class Table:
    """Rows of text cells, indexed by their place in the file, and what the format knows about the columns."""

    path: Path
    cells: pd.DataFrame
    place: str = "line"
    metrics: tuple[Metric, ...] | None = None
    """The measured columns, objective first, where the format names them. All others are then options."""
    status: str | None = None
    """The column that holds `ok`, `failed`, `timeout` or `stopped`, where the format has one."""
    units: Mapping[str, str] = field(default_factory=dict)
    space: Space | None = None
    """The space that the rows were measured in, where the format keeps it."""
    selections: tuple[str, ...] = ()
    """The boolean columns, where rows name only the options that are on, so that one with no column is off."""
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    """The metrics in which an empty cell is no failed run, but a value that the file does not hold."""
    notices: tuple[Notice, ...] = ()
    goals: Mapping[str, Goal] = field(default_factory=dict)
    """The directions that the file states. Those of other metrics are read from their names and units."""
    inputs: tuple[str, ...] = ()
    """The columns that describe the problem or the machine, where the format tells them from the options."""
    suite: Suite | None = None
    """Where the rows may belong to several benchmarks: what makes the table of the chosen one."""

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def where(self, row: object) -> str:
        return f"{self.path}, {self.place} {row}"

    def with_stated_goals(self) -> Table:
        """For a format that stores the goals of its metrics."""
        return replace(self, goals={metric.name: metric.goal for metric in self.metrics or ()})

    def rows(self, keep: np.ndarray) -> Table:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def first(self, column: str, cell: str) -> str:
        """Where a column first holds this text."""
        return self.where(self.cells.index[self.cells[column] == cell][0])

    def require(self, metrics: Sequence[str]) -> None:
        """Refuse metrics that some successful runs lack: the best may be among those."""
        for name in filter(self.gaps.__contains__, metrics):
            lacking = self.cells.index[(self.cells[name] == "") & (self.cells[self.status] == "ok")]
            if len(lacking):
                raise InfluenceError(self.gaps[name].cause, where=self.where(lacking[0]), fix=self.gaps[name].fix)


@dataclass(frozen=True)
class RawRun:
    """One run as a format with named fields records it, before its values are checked."""

    options: Mapping[str, object]
    metrics: Mapping[str, object]
    status: str = "ok"
    number: int | None = None
    """Its place in the file, where that is not its place among the runs."""


def table_of_runs(
    path: Path, runs: Iterable[RawRun], metrics: Sequence[Metric], place: str, notices: Iterable[Notice] = ()
) -> Table:
    """Lay runs out as a table. `metrics` has the objective first; a run may lack any option or metric."""
    runs = list(runs)
    if not runs:
        raise InfluenceError("the file holds no measurements", where=path, fix="Name a file with at least one run.")
    options = list(dict.fromkeys(name for run in runs for name in run.options))
    check_size(path, len(runs), len(options) + len(metrics))
    if clash := [metric.name for metric in metrics if metric.name in options]:
        raise InfluenceError(f"{clash[0]!r} is both an option and a metric", where=str(path), fix="Rename one of them.")
    columns = {name: [clean(cell_text(run.options.get(name))) for run in runs] for name in options}
    columns |= {metric.name: [cell_text(run.metrics.get(metric.name)) for run in runs] for metric in metrics}
    status = status_name(columns)
    columns[status] = [run.status for run in runs]
    index = [position if run.number is None else run.number for position, run in enumerate(runs, 1)]
    cells = pd.DataFrame(columns, index=index, dtype=object)
    return Table(path, cells, place, tuple(metrics), status, notices=tuple(notices))


def ranked_metrics(runs: Sequence[RawRun], objectives: Sequence[str], units: Mapping[str, str]) -> list[Metric]:
    """For a format that names them: the objectives, then all else that the runs measured."""
    names = dict.fromkeys([*objectives, *(name for run in runs for name in run.metrics)])
    return [Metric(name, unit=units.get(name, "")) for name in names]


def status_name(taken: Iterable[str]) -> str:
    """`status`, unless the user has a column of that name."""
    name, taken = "status", set(taken)
    while name in taken:
        name = "run_" + name
    return name
