"""What a study leaves behind: its folder, its journal, or the table of its runs."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError
from influence.formats.measurements import csv_table
from influence.formats.source import Source
from influence.formats.tables.cells import is_number
from influence.formats.tables.column import Column
from influence.formats.tables.table import RawRun, Table, table_of_runs
from influence.trials import RUN_COLUMNS

if TYPE_CHECKING:
    from influence.measure import Journal

_BOOKKEEPING = list(RUN_COLUMNS[1:])


def recognises(source: Source) -> bool:
    if source.is_json:
        from influence.measure import JOURNAL

        return source.path.name == JOURNAL
    return all(name in source.head.partition("\n")[0] for name in _BOOKKEEPING[:2])


def read(source: Source) -> Table:
    return read_folder(source.path.parent) if source.is_json else _read_runs(source)


def read_folder(folder: Path) -> Table:
    from influence.measure import read_journal

    return _of_journal(read_journal(folder))


def _of_journal(journal: Journal) -> Table:
    runs = [RawRun(run.configuration, run.adjusted, run.status) for result in journal.results for run in result.counted]
    metrics = list(dict.fromkeys([*journal.objectives, *journal.metrics]))
    table = table_of_runs(journal.path.parent, runs, metrics, "run", journal.drift_notices)
    return replace(table, space=journal.space).with_stated_goals()


def _read_runs(source: Source) -> Table:
    """The rows may have been edited, so a journal beside them only says what the columns are, and which runs count."""
    from influence.measure import JOURNAL, read_journal

    whole = csv_table.read(source)
    table = whole.without(_BOOKKEEPING)
    journal = read_journal(source.path.parent) if source.path.with_name(JOURNAL).is_file() else None
    if journal is None or set((study := _of_journal(journal)).columns) != set(table.columns):
        return table
    ids, cells = _numbers(whole.cells["run_id"]), dict(table.cells)
    known = np.isin(ids, [run.id for run in journal.revision.runs])
    for scaling in journal.revision.scalings:
        for name, factor in scaling.factors.items():
            scaled = factor * np.where(known & (ids < scaling.before), _numbers(cells[name]), np.nan)
            pairs = zip(cells[name], scaled.tolist(), strict=True)
            cells[name] = Column.of([cell if math.isnan(value) else str(value) for cell, value in pairs])
    counts = ~known | np.isin(ids, [run.id for result in journal.results for run in result.counted])
    if not counts.any():
        fix = "Name the study's folder, which has the runs that do."
        raise InfluenceError("none of these runs counts in the journal beside them", fix=fix)
    return replace(study, path=table.path, cells=cells, lines=table.lines, place=table.place, notices=()).rows(counts)


def _numbers(column: Column) -> np.ndarray:
    return column.map(lambda cell: float(cell) if is_number(cell) else math.nan, float)
