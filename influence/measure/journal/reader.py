"""Reading a study's journal: one JSON object on each line, only ever appended to.

A `study` line holds what changed in the header, and the first holds all of it. A `run` line is a Trial and a
`notice` line a Notice. A `revision` line turns to another version of the program, and a `recheck` line says what
measuring the leaders again has shown.
"""

import gc
import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import msgspec

from influence.core import (
    LARGEST,
    Goal,
    InfluenceError,
    Metric,
    Notice,
    PathLike,
    brief,
    check_version,
    located,
    read_bytes,
)
from influence.measure.journal.diagnosis import drift_notices, noise_notices
from influence.measure.journal.migration import mark_retries, with_purpose
from influence.measure.journal.revision import Revision, Scaling
from influence.measure.settings import read_settings
from influence.space import Configuration, Space
from influence.trials import Identity, Result, Trial

JOURNAL = "journal.jsonl"
MEASUREMENTS = "measurements.csv"
KIND, VERSION = "journal", 2
OPENING = b'{"format": "influence-journal"'

_RUN_OPENING = b'{"type": "run"'
_RUN_DECODER = msgspec.json.Decoder(Trial)
_HEADER_TYPES: dict[str, type] = {
    **dict.fromkeys(("space", "meaning", "commands", "resources", "files", "machine", "versions"), dict),
    **dict.fromkeys(("metrics", "objectives"), list),
    **dict.fromkeys(("study", "study_path", "executor", "created", "updated"), str),
    **dict.fromkeys(("seed", "planned", "repeats"), int),
    "resumed": float,
}
_LATER_TYPES: dict[str, type] = {"other_files": dict, "written": list, "rewritten": dict, "suspect": str}
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError, msgspec.ValidationError)
_REPAIR = "Restore the journal from a copy, or delete that line."


@dataclass
class Journal:
    """What a journal holds, with the properties of its current revision.

    `length` counts the bytes of its whole lines, which a torn one may follow.
    """

    folder: Path | None
    """None if it is in memory alone."""
    revisions: list[Revision] = field(default_factory=lambda: [Revision(1)])
    number: int = 1
    last_id: int = 0
    length: int = 0

    @property
    def path(self) -> Path:
        return (self.folder or Path()) / JOURNAL

    @property
    def revision(self) -> Revision:
        return self.revisions[self.number - 1]

    @property
    def header(self) -> dict[str, Any]:
        return self.revision.header

    @property
    def space(self) -> Space:
        return self.revision.space

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return self.revision.metrics

    @property
    def objectives(self) -> tuple[Metric, ...]:
        return self.revision.objectives

    @property
    def measurements(self) -> list[Trial]:
        return self.revision.measurements

    @property
    def by_identity(self) -> dict[Identity, Result]:
        return self.revision.by_identity

    @property
    def results(self) -> list[Result]:
        return self.revision.results

    @property
    def ids(self) -> set[int]:
        """Those of every run, in any revision."""
        return {run.id for revision in self.revisions for run in revision.runs}

    @property
    def notices(self) -> list[Notice]:
        replayed = "table" in self.header["meaning"]
        found = [] if replayed else noise_notices(self.results, self.objectives[0], self.header["precision"])
        noted = self.revision.noted
        lost = [notice for notice in noted if notice.kind == "lost"]
        if len(lost) > 1:
            lost = [Notice("lost", f"{len(lost)} runs were lost and started again.", "No configuration was blamed.")]
        return [*(notice for notice in noted if notice.kind != "lost"), *lost, *found]

    @property
    def drift_notices(self) -> list[Notice]:
        return drift_notices(self.revision.adjusted[0][0].drift if self.measurements else ())

    def command_line(self, configuration: Configuration) -> str | None:
        """What to type to run a configuration. None for a table, and where only templates make the build."""
        try:
            return read_settings(self.header["commands"], {}, self.space, self.path.parent).command_line(configuration)
        except InfluenceError:
            return None

    def take(self, entry: dict[str, Any]) -> None:
        """Add one line's content, which this may alter. The revision is left to be settled."""
        kind, revision = entry.pop("type"), self.revision
        if kind == "run":
            revision.runs.append(msgspec.convert(with_purpose(entry), Trial))
        elif kind == "notice":
            revision.noted.append(Notice(*(str(entry[key]) for key in ("kind", "message", "advice"))))
        elif kind == "revision":
            self._turn_to(msgspec.convert(entry["number"], int), msgspec.convert(entry["runs"], set[int]))
        elif kind == "recheck":
            revision.rechecks |= msgspec.convert(entry["runs"], set[int])
            if entry["factors"]:
                revision.scalings.append(msgspec.convert(entry, Scaling))
        elif kind == "study":
            if entry.pop("fresh", False):  # how version 1 left a false start behind
                self._turn_to(len(self.revisions) + 1, set())
            if "version" in entry:
                mark_retries(self.revision)
            self.revision.describe(entry)
        else:
            raise ValueError(f"unknown type {brief(kind)}")

    def _turn_to(self, number: int, moved: set[int]) -> None:
        """The `moved` runs are those of the recheck that found the change, so they ran the new program."""
        left = self.revision
        if not 1 <= number <= len(self.revisions) + 1:
            raise ValueError(f"there is no revision {number}")
        if number > len(self.revisions):
            runs = [run for run in left.runs if run.id in moved]
            self.revisions.append(Revision(number, dict(left.header), runs, rechecks=moved))
            left.runs = [run for run in left.runs if run.id not in moved]
        self.number = number


def default_folder(study: PathLike) -> Path:
    """Where a study file's results go without --out."""
    return Path(study).with_suffix(".influence")


def read_journal(folder: PathLike) -> Journal:
    """Read the journal in a study's folder, also while the study runs."""
    path = Path(folder) / JOURNAL
    journal = load_journal(path) if path.is_file() else Journal(path.parent)
    if not journal.header:
        fix = "Name the folder that `tune` or `measure` wrote, such as study.influence."
        raise InfluenceError("there is no study here", where=folder, fix=fix)
    return journal


@contextmanager
def _without_collection() -> Iterator[None]:
    """The cycle collector would walk a long journal many times while it is being built, to no end."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_without_collection()
def load_journal(path: Path) -> Journal:
    """The header is empty if the first line was never finished."""
    data = read_bytes(path)
    journal, end = Journal(path.parent, length=len(data)), 0
    for number, line in enumerate(io.BytesIO(data), 1):
        end += len(line)
        entry = _parse(line)
        if type(entry) is Trial and journal.header:
            journal.revision.runs.append(entry)
        elif entry is None and not line.strip():
            continue
        elif entry is None and not data[end:].strip() and (journal.header or _could_open(line)):
            journal.length = end - len(line)
            break
        else:
            _take(journal, entry, number)
    for revision in journal.revisions if journal.header else ():
        with located(path):
            _check_and_settle(revision)
        journal.last_id = max(journal.last_id, max((run.id for run in revision.runs), default=0))
    return journal


def _parse(line: bytes) -> Trial | dict[str, Any] | None:
    """A sound run, as we write it, is decoded and checked in one step. None is a line that is no JSON object."""
    if line.startswith(_RUN_OPENING):
        try:
            return _RUN_DECODER.decode(line)
        except (ValueError, RecursionError, msgspec.DecodeError):
            pass
    try:
        entry = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return entry if type(entry) is dict else None


def _take(journal: Journal, entry: object, number: int) -> None:
    if not journal.header:
        check_version(entry, KIND, VERSION, journal.path)
    elif isinstance(entry, dict) and "version" in entry:  # a later release went on with it
        check_version(journal.header | entry, KIND, VERSION, journal.path)
    try:
        if not isinstance(entry, dict):
            raise ValueError("it is not a JSON object")
        journal.take(entry)
    except _DAMAGE as error:
        where = f"{journal.path}, line {number}"
        raise InfluenceError(f"the line is damaged ({error})", where=where, fix=_REPAIR) from None


def _could_open(line: bytes) -> bool:
    return b"\r" not in line and OPENING.startswith(line.rstrip(b"\0\n")[: len(OPENING)])


def _check_and_settle(revision: Revision) -> None:
    try:
        _check_header(revision)
        _check_runs(revision)
        mark_retries(revision)
        revision.settle()
    except _DAMAGE as error:
        raise InfluenceError(f"the journal is damaged ({error})", fix="Restore it from a copy.") from None


def _check_header(revision: Revision) -> None:
    header = revision.header
    for key, kind in (_HEADER_TYPES | {key: kind for key, kind in _LATER_TYPES.items() if key in header}).items():
        if type(header[key]) is not kind:
            raise ValueError(f"{key} is {brief(header[key])}")
    sound = all(type(m.name) is type(m.unit) is str and m.goal in get_args(Goal) for m in revision.metrics)
    if not sound or not revision.objectives:
        raise ValueError("the metrics are incomplete")
    if (precision := header["precision"]) and not all(0 < precision[key] < 1 for key in ("share", "confidence")):
        raise ValueError(f"precision is {brief(precision)}")
    if not all(0 < factor < LARGEST for scaling in revision.scalings for factor in scaling.factors.values()):
        raise ValueError("a recheck's factor is out of range")


def _check_runs(revision: Revision) -> None:
    """They must belong to its space, though its values may have been narrowed since."""
    names = set(revision.space.names)
    settings: set[tuple[str, Any]] = set()
    for run in revision.runs:
        if run.configuration.keys() != names or run.status == "pending" or (run.status == "ok" and not run.metrics):
            raise ValueError(f"run {run.id} has other options than the study, or no outcome")
        times = (run.started, run.seconds, run.build_seconds, run.other_seconds)
        if run.drift or not (min(times) >= 0 and sum(times) < 1e11 and all(map(math.isfinite, run.metrics.values()))):
            raise ValueError(f"a number of run {run.id} is out of range")
        settings.update(run.configuration.items())
    for name, value in () if revision.space_edited else settings:
        if revision.space[name].parse(value) != value:
            raise ValueError(f"{name} is {brief(value)} in a run")
