"""What a study leaves behind: its folder, its journal, or the table of its runs."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from influence.formats.measurements import csv_table
from influence.formats.source import Source
from influence.formats.tables.evidence import combinations
from influence.formats.tables.table import Run, Table, table_of_runs
from influence.measure import JOURNAL, read_journal
from influence.trials import RUN_COLUMNS

_STATUS, *_BOOKKEEPING = RUN_COLUMNS


def recognises(source: Source) -> bool:
    if source.is_json:
        return source.path.name == JOURNAL
    return all(name in source.head.partition("\n")[0] for name in _BOOKKEEPING[:2])


def read(source: Source) -> Table:
    return read_folder(source.path.parent) if source.is_json else _read_runs(source)


def read_folder(folder: Path) -> Table:
    journal = read_journal(folder)
    runs = [Run(run.configuration, run.metrics, run.status) for result in journal.results for run in result.counted]
    metrics = list(dict.fromkeys([*journal.objectives, *journal.metrics]))
    return replace(table_of_runs(folder, runs, metrics, "run"), space=journal.space).with_stated_goals()


def _read_runs(source: Source) -> Table:
    """The rows may have been edited, so a journal beside them only says what the columns are."""
    whole = csv_table.read(source)
    table = replace(whole, cells=whole.cells.drop(columns=_BOOKKEEPING, errors="ignore"))
    study = read_folder(source.path.parent) if source.path.with_name(JOURNAL).is_file() else None
    if study is None or study.space is None or set(study.columns) != set(table.columns):
        return table
    table = replace(study, path=table.path, cells=table.cells, place=table.place)
    if "run_flags" not in whole.cells:
        return table
    # As in the journal, full runs replace estimates.
    estimated = whole.cells["run_flags"].str.contains("estimated")
    full = (whole.cells[_STATUS] == "ok") & ~estimated
    replaced = estimated & full.groupby(combinations(whole.cells, study.space.names)).transform("any")
    return table.rows(~replaced.to_numpy())
