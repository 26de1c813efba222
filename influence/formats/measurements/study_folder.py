"""What a study leaves behind: its folder, its journal, or the table of its runs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from influence.formats.measurements import csv_table
from influence.formats.source import Source
from influence.formats.tables.table import RawRun, Table, table_of_runs
from influence.measure import JOURNAL, Journal, read_journal
from influence.trials import RUN_COLUMNS

_BOOKKEEPING = list(RUN_COLUMNS[1:])


def recognises(source: Source) -> bool:
    if source.is_json:
        return source.path.name == JOURNAL
    return all(name in source.head.partition("\n")[0] for name in _BOOKKEEPING[:2])


def read(source: Source) -> Table:
    return read_folder(source.path.parent) if source.is_json else _read_runs(source)


def read_folder(folder: Path) -> Table:
    return _of_journal(read_journal(folder))


def _of_journal(journal: Journal) -> Table:
    runs = [RawRun(run.configuration, run.adjusted, run.status) for result in journal.results for run in result.counted]
    metrics = list(dict.fromkeys([*journal.objectives, *journal.metrics]))
    table = table_of_runs(journal.path.parent, runs, metrics, "run", journal.drift_notices)
    return replace(table, space=journal.space).with_stated_goals()


def _read_runs(source: Source) -> Table:
    """The rows may have been edited, so a journal beside them only says what the columns are, and which runs count."""
    whole = csv_table.read(source)
    table = replace(whole, cells=whole.cells.drop(columns=_BOOKKEEPING, errors="ignore"))
    journal = read_journal(source.path.parent) if source.path.with_name(JOURNAL).is_file() else None
    if journal is None or set((study := _of_journal(journal)).columns) != set(table.columns):
        return table
    ids, cells = pd.to_numeric(whole.cells["run_id"], errors="coerce"), table.cells.copy()
    known = ids.isin([run.id for run in journal.revision.runs])
    for scaling in journal.revision.scalings:
        for name, factor in scaling.factors.items():
            scaled = factor * pd.to_numeric(cells[name], errors="coerce").where(known & (ids < scaling.before))
            cells[name] = scaled.map(str).where(scaled.notna(), cells[name])
    counts = ~known | ids.isin([run.id for result in journal.results for run in result.counted])
    return replace(study, path=table.path, cells=cells, place=table.place, notices=()).rows(counts.to_numpy())
