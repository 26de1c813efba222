"""measurements.csv: the journal as a table, one row for each run."""

import csv
import io
import itertools
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from influence.core.files import decode, read_text, write_atomic
from influence.core.notices import Notice
from influence.formats.table_writer import table_text
from influence.measure.journal import MEASUREMENTS, Journal
from influence.measure.record import RUN_COLUMNS, Measurement


def write_measurements(journal: Journal, notify: Callable[[Notice], None]) -> None:
    """A table that holds anything which the new one lacks, such as the user's own notes, is kept beside it."""
    path, text = journal.path.with_name(MEASUREMENTS), table_text(_frame(journal))
    if path.is_file() and _holds_more(read_text(path), decode(text.encode(errors="replace")), journal.set_aside):
        kept = path.rename(_free_name(path))
        notify(Notice("table-kept", f"{MEASUREMENTS} held edits or runs that the journal lacks, so it is now {kept}."))
    write_atomic(path, text)


def _free_name(path: Path) -> Path:
    names = (path.with_suffix(f".kept-{number}.csv") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def _holds_more(old: str, new: str, set_aside: int) -> bool:
    """The failures up to run `set_aside` do not count: they belong to a false start, and stay in the journal."""
    if new.startswith(old):
        return False
    try:
        dropped = _rows(old) - _rows(new)
    except csv.Error:
        return True
    numbers = (dict(row).get("run_id", "") for row in dropped)
    return not all(number.isdecimal() and float(number) <= set_aside for number in numbers)


def _rows(text: str) -> set[frozenset[tuple[str, str]]]:
    """Each row's cells by column. Later repeats may change which runs are outliers, so that flag is left out."""
    return {
        frozenset((name, str(cell).removeprefix("outlier").strip()) for name, cell in row.items())
        for row in csv.DictReader(io.StringIO(text))
    }


def _frame(journal: Journal) -> pd.DataFrame:
    options, metrics = journal.space.names, [metric.name for metric in journal.metrics]
    objectives = [metric.name for metric in journal.objectives]
    repeated = (result for result in journal.results if len(result.runs) > 1)
    outliers = {run.id for result in repeated for name in objectives for run in result.outliers(name)}
    rows = [
        [*map(run.configuration.get, options), *map(run.metrics.get, metrics), *_bookkeeping(run, run.id in outliers)]
        for run in journal.measurements
    ]
    return pd.DataFrame(rows, columns=[*options, *metrics, *RUN_COLUMNS], dtype=object)


def _bookkeeping(run: Measurement, outlier: bool) -> tuple[object, ...]:
    flags = ("outlier " * outlier + "estimated" * run.estimated).strip()
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started))
    return run.status, run.id, run.purpose, started, round(run.seconds, 6), flags, run.detail
