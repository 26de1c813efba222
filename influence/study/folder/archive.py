"""Clearing a study's folder of what speaks for an earlier program or an earlier goal."""

import shutil
from collections.abc import Callable
from itertools import chain, count
from pathlib import Path

from influence.core import Notice
from influence.measure import MEASUREMENTS, PROFILE, Journal
from influence.study.folder.record import model_files, read_record, write_record
from influence.study.folder.table import write_measurements

REVISIONS = "revisions"
_REPORTS = ("report.html", "report.md", "report-figures")


def archive(journal: Journal, notify: Callable[[Notice], None]) -> Path | None:
    """Move the current revision's table, models and report to a folder of their own. A false start leaves none."""
    out = journal.path.parent
    write_measurements(journal, notify)
    _drop_forecasts(out)
    if not journal.revision.succeeded:
        (out / MEASUREMENTS).unlink()
        return None
    names = chain([str(journal.number)], (f"{journal.number}-{again}" for again in count(2)))
    folder = next(path for name in names if not (path := out / REVISIONS / name).exists())
    folder.mkdir(parents=True)
    for path in filter(Path.exists, (out / MEASUREMENTS, out / PROFILE, *_answers(out))):
        path.rename(folder / path.name)
    return folder.relative_to(out)


def withdraw(journal: Journal) -> None:
    """The models and the report can be made again from the journal, for the goal that holds now."""
    out = journal.path.parent
    _drop_forecasts(out)
    for path in _answers(out):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _answers(out: Path) -> list[Path]:
    return [*model_files(out), *(out / name for name in _REPORTS)]


def _drop_forecasts(out: Path) -> None:
    choices, forecasts, _ = read_record(out)
    if choices and forecasts:
        write_record(out, choices, [])
