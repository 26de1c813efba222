"""Reading a study's journal: one JSON object on each line, only ever appended to.

A `study` line holds what changed in the header, and the first holds all of it. A `run` line is a Measurement and a
`notice` line a Notice. A study line with `fresh` sets the earlier runs aside: all of them had failed.
"""

import gc
import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import msgspec

from influence.core.errors import InfluenceError, brief, located
from influence.core.files import PathLike, check_version, read_bytes
from influence.core.metric import Goal, Metric
from influence.core.notices import Notice
from influence.measure.noise import noise_notices
from influence.measure.record import Identity, Measurement, Result, identity, index_runs
from influence.measure.settings import read_settings
from influence.space.option import Configuration
from influence.space.space import Space

JOURNAL = "journal.jsonl"
MEASUREMENTS = "measurements.csv"
KIND, VERSION = "journal", 1
OPENING = b'{"format": "influence-journal"'

_RUN_OPENING = b'{"type": "run"'
_RUN_DECODER = msgspec.json.Decoder(Measurement)
_HEADER_TYPES: dict[str, type] = {
    **dict.fromkeys(("space", "meaning", "commands", "resources", "files", "machine", "versions"), dict),
    **dict.fromkeys(("metrics", "objectives"), list),
    **dict.fromkeys(("study", "study_path", "executor", "created", "updated"), str),
    **dict.fromkeys(("seed", "planned", "repeats"), int),
    "resumed": float,
}
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError, msgspec.ValidationError)
_REPAIR = "Restore the journal from a copy, or delete that line."


@dataclass
class Journal:
    """What a journal holds. `length` counts the bytes of its whole lines, which a torn one may follow."""

    path: Path
    header: dict[str, Any] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)
    by_identity: dict[Identity, Result] = field(default_factory=dict)
    noted: list[Notice] = field(default_factory=list)
    last_id: int = 0
    set_aside: int = 0
    """The id of the last run before the study started afresh."""
    length: int = 0

    @cached_property
    def space(self) -> Space:
        return Space.from_dict(self.header["space"])

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(Metric(**entry) for entry in self.header["metrics"])

    @property
    def objectives(self) -> tuple[Metric, ...]:
        return tuple(metric for metric in self.metrics if metric.name in self.header["objectives"])

    @property
    def results(self) -> list[Result]:
        return list(self.by_identity.values())

    @property
    def notices(self) -> list[Notice]:
        replayed = "table" in self.header["meaning"]
        found = [] if replayed else noise_notices(self.results, self.objectives[0], self.header["precision"])
        lost = [notice for notice in self.noted if notice.kind == "lost"]
        if len(lost) > 1:
            lost = [Notice("lost", f"{len(lost)} runs were lost and started again.", "No configuration was blamed.")]
        return [*(notice for notice in self.noted if notice.kind != "lost"), *lost, *found]

    def command_line(self, configuration: Configuration) -> str | None:
        """What to type to run a configuration. None for a table, and where only templates make the build."""
        try:
            return read_settings(self.header["commands"], {}, self.space, self.path.parent).command_line(configuration)
        except InfluenceError:
            return None

    def take(self, entry: dict[str, Any]) -> None:
        """Add one line's content, which this may alter. Runs are left for `load_journal` to group."""
        kind = entry.pop("type")
        if kind == "run":
            self.measurements.append(msgspec.convert(entry, Measurement))
        elif kind == "notice":
            self.noted.append(Notice(*(str(entry[key]) for key in ("kind", "message", "advice"))))
        elif kind == "study":
            if entry.pop("fresh", False):
                self.last_id = self.set_aside = max([self.last_id, *(run.id for run in self.measurements)])
                self.measurements.clear()
                self.noted.clear()
                self.by_identity.clear()
            if "space" in entry:
                self.__dict__.pop("space", None)
            self.header |= entry
        else:
            raise ValueError(f"unknown type {brief(kind)}")

    def add(self, run: Measurement) -> None:
        self.measurements.append(run)
        self.last_id = max(self.last_id, run.id)
        known = self.by_identity.get(key := identity(run.configuration))
        self.by_identity[key] = Result(run.configuration, (*known.runs, run) if known else (run,))


def default_folder(study: PathLike) -> Path:
    """Where a study file's results go without --out."""
    return Path(study).with_suffix(".influence")


def read_journal(folder: PathLike) -> Journal:
    """Read the journal in a study's folder, also while the study runs."""
    path = Path(folder) / JOURNAL
    journal = load_journal(path) if path.is_file() else Journal(path)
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
    journal, end = Journal(path, length=len(data)), 0
    for number, line in enumerate(io.BytesIO(data), 1):
        end += len(line)
        entry = _parse(line)
        if type(entry) is Measurement and journal.header:
            journal.measurements.append(entry)
        elif entry is None and not line.strip():
            continue
        elif entry is None and not data[end:].strip() and (journal.header or _could_open(line)):
            journal.length = end - len(line)
            break
        else:
            _take(journal, entry, number)
    if journal.header:
        with located(path):
            _check_content(journal)
    journal.last_id = max(journal.last_id, max((run.id for run in journal.measurements), default=0))
    journal.by_identity = index_runs(journal.measurements)
    return journal


def _parse(line: bytes) -> Measurement | dict[str, Any] | None:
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
    try:
        if not isinstance(entry, dict):
            raise ValueError("it is not a JSON object")
        journal.take(entry)
    except _DAMAGE as error:
        where = f"{journal.path}, line {number}"
        raise InfluenceError(f"the line is damaged ({error})", where=where, fix=_REPAIR) from None


def _could_open(line: bytes) -> bool:
    return b"\r" not in line and OPENING.startswith(line.rstrip(b"\0\n")[: len(OPENING)])


def _check_content(journal: Journal) -> None:
    """Check the header, and that the runs belong to its space."""
    header = journal.header
    try:
        for key, kind in _HEADER_TYPES.items():
            if type(header[key]) is not kind:
                raise ValueError(f"{key} is {brief(header[key])}")
        sound = all(type(m.name) is type(m.unit) is str and m.goal in get_args(Goal) for m in journal.metrics)
        if not sound or not journal.objectives:
            raise ValueError("the metrics are incomplete")
        if (precision := header["precision"]) and not all(0 < precision[key] < 1 for key in ("share", "confidence")):
            raise ValueError(f"precision is {brief(precision)}")
        names, metrics = set(journal.space.names), {metric.name for metric in journal.metrics}
        settings: set[tuple[str, Any]] = set()
        for run in journal.measurements:
            if run.configuration.keys() != names or (run.status == "ok" and run.metrics.keys() != metrics):
                raise ValueError(f"run {run.id} has other options or metrics than the study")
            if not (
                0 <= run.started < 1e11 and 0 <= run.seconds < 1e11 and all(map(math.isfinite, run.metrics.values()))
            ):
                raise ValueError(f"a number of run {run.id} is out of range")
            settings.update(run.configuration.items())
        for name, value in settings:
            if journal.space[name].parse(value) != value:
                raise ValueError(f"{name} is {brief(value)} in a run")
    except _DAMAGE as error:
        raise InfluenceError(f"the journal is damaged ({error})", fix="Restore it from a copy.") from None
