"""The one shape in which every measurement format hands over its rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from influence.core import Goal, InfluenceError, Metric, Notice
from influence.formats.limits import check_size
from influence.formats.tables.cells import cell_text, clean
from influence.formats.tables.column import Column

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
    """Columns of text cells, and what the format knows about the columns."""

    path: Path
    cells: Mapping[str, Column]
    lines: np.ndarray
    """Each row's place in the file."""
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
        return list(self.cells)

    def where(self, line: object) -> str:
        return f"{self.path}, {self.place} {line}"

    def first_place(self, rows: np.ndarray) -> str:
        """The first row of a mask, as in `line 7`."""
        return f"{self.place} {self.lines[rows.argmax()]}"

    def where_first(self, rows: np.ndarray) -> str:
        return f"{self.path}, {self.first_place(rows)}"

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells by their columns."""
        for line, *cells in zip(self.lines.tolist(), *self.cells.values(), strict=True):
            yield line, dict(zip(self.cells, cells, strict=True))

    def without(self, columns: Collection[str]) -> Table:
        return replace(self, cells={name: column for name, column in self.cells.items() if name not in columns})

    def with_stated_goals(self) -> Table:
        """For a format that stores the goals of its metrics."""
        return replace(self, goals={metric.name: metric.goal for metric in self.metrics or ()})

    def rows(self, keep: np.ndarray) -> Table:
        if keep.all():
            return self
        cells = {name: column.rows(keep) for name, column in self.cells.items()}
        return replace(self, cells=cells, lines=self.lines[keep])

    def succeeded(self) -> np.ndarray:
        """The rows whose status is `ok`. None are, where the format has no status."""
        return self.cells[self.status].isin("ok") if self.status else np.zeros(len(self.lines), bool)

    def first(self, column: str, cell: str) -> str:
        """Where a column first holds this text."""
        return self.where_first(self.cells[column].isin(cell))

    def require(self, metrics: Sequence[str]) -> None:
        """Refuse metrics that some successful runs lack: the best may be among those."""
        for name in filter(self.gaps.__contains__, metrics):
            if (lacking := self.cells[name].isin("") & self.succeeded()).any():
                raise InfluenceError(self.gaps[name].cause, where=self.where_first(lacking), fix=self.gaps[name].fix)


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
    cells = {name: Column.of([cell_text(run.options.get(name)) for run in runs]).rewritten(clean) for name in options}
    cells |= {metric.name: Column.of([cell_text(run.metrics.get(metric.name)) for run in runs]) for metric in metrics}
    status = status_name(cells)
    cells[status] = Column.of([run.status for run in runs])
    lines = np.array([position if run.number is None else run.number for position, run in enumerate(runs, 1)])
    return Table(path, cells, lines, place, tuple(metrics), status, notices=tuple(notices))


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
