"""measurements.csv: the journal as a table, one row for each run."""

import csv
import io
import itertools
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from influence.core import Notice, decode, read_text, write_atomic
from influence.formats import table_text
from influence.measure import MEASUREMENTS, Journal
from influence.trials import RUN_COLUMNS, Trial, identity

_FLAGS = re.compile("outlier|retry| ")
_LONG, _GROWTH = 50, 1.1  # from so many rows, the table is written whole when it has grown by this factor


def write_measurements(journal: Journal, notify: Callable[[Notice], None]) -> None:
    """A table that holds anything which the new one lacks, such as the user's own notes, is kept beside it."""
    path, revision = journal.path.with_name(MEASUREMENTS), journal.revision
    if _extend(path, journal):
        return
    text = table_text(_columns(journal, revision.judged))
    if path.is_file() and _holds_more(read_text(path), text, journal):
        kept = path.rename(_free_name(path))
        notify(Notice("table-kept", f"{MEASUREMENTS} held edits or runs that the journal lacks, so it is now {kept}."))
    write_atomic(path, text)
    revision.exported = _stamp(path), len(revision.runs), len(revision.runs)


def _extend(path: Path, journal: Journal) -> bool:
    """Add the new rows to a long table that is as we left it, as `Study.tell` cannot afford to write it each time."""
    revision = journal.revision
    stamp, rows, whole = revision.exported
    new = revision.judged[rows:]
    if whole < _LONG or len(revision.runs) > _GROWTH * whole or stamp != _stamp(path):
        return False
    results = filter(None, (journal.by_identity.get(identity(run.configuration)) for run in new))
    if any(result.outliers(metric.name) for result in results for metric in journal.objectives):
        return False
    with open(path, "ab") as file:
        head, text = (table_text(_columns(journal, runs, flagged=False)) for runs in ([], new))
        file.write(text.removeprefix(head).encode(errors="backslashreplace"))
    revision.exported = _stamp(path), len(revision.runs), whole
    return True


def _stamp(path: Path) -> object:
    return path.is_file() and ((found := path.stat()).st_ino, found.st_size, found.st_mtime_ns)


def _free_name(path: Path) -> Path:
    names = (path.with_suffix(f".kept-{number}.csv") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


def _holds_more(old: str, new: str, journal: Journal) -> bool:
    """A later run can show that an earlier one had failed, so a row may also stand as the journal has it."""
    if (new := _as_read(new)).startswith(old):
        return False
    try:
        as_journaled = table_text(_columns(journal, journal.revision.runs))
        return bool(_rows(old) - _rows(new) - _rows(_as_read(as_journaled)))
    except csv.Error:
        return True


def _as_read(text: str) -> str:
    return decode(text.encode(errors="replace"))


def _rows(text: str) -> set[frozenset[tuple[str, str]]]:
    """Each row's filled cells by column, as a new metric adds empty ones. Later runs may change the flags too."""
    rows = (
        row | {"run_flags": _FLAGS.sub("", row.get("run_flags") or "")} for row in csv.DictReader(io.StringIO(text))
    )
    return {frozenset((name, str(cell)) for name, cell in row.items() if cell) for row in rows}


def _columns(journal: Journal, runs: Sequence[Trial], flagged: bool = True) -> dict[str, list[object]]:
    options, metrics = journal.space.names, [metric.name for metric in journal.metrics]
    objectives = [metric.name for metric in journal.objectives]
    repeated = (result for result in (journal.results if flagged else ()) if len(result.runs) > 1)
    outliers = {run.id for result in repeated for name in objectives for run in result.outliers(name)}
    rows = [
        [*map(run.configuration.get, options), *map(run.metrics.get, metrics), *_bookkeeping(run, run.id in outliers)]
        for run in runs
    ]
    return {name: [row[at] for row in rows] for at, name in enumerate((*options, *metrics, *RUN_COLUMNS))}


def _bookkeeping(run: Trial, outlier: bool) -> tuple[object, ...]:
    flags = (
        "outlier " * outlier + "estimated " * run.estimated + "doubtful " * run.doubtful + "retry" * run.retry
    ).strip()
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started))
    return run.status, run.id, run.source or str(run.purpose), started, round(run.seconds, 6), flags, run.detail
