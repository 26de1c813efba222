"""Appending to a journal: a line is on the disk before anything else happens."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Metric, Notice
from influence.measure.journal.reader import JOURNAL, KIND, VERSION, Journal, load_journal
from influence.measure.journal.revision import Scaling
from influence.trials import Trial

_RESERVE_BYTES = 1 << 18
_SETTLING = ("space", "metrics", "objectives")  # the parts of the header that decide which runs count


class JournalWriter:
    """The folder's journal, for whoever holds its lock. `journal` stays equal to the file."""

    def __init__(self, folder: Path | None) -> None:
        self.journal = load_journal(folder / JOURNAL) if folder and (folder / JOURNAL).exists() else Journal(folder)
        self.trouble: OSError | None = None
        """Set once a line needed the reserve: the study must stop."""
        self._reserve = self.journal.path.with_name(".reserve")
        self._file: int | None = None

    @property
    def current(self) -> bool:
        """Whether nobody else has written to the journal."""
        path = self.journal.path
        return self.journal.folder is None or (path.exists() and path.stat().st_size == self.journal.length)

    def open(self) -> None:
        if self.journal.folder is None:
            return
        path = self.journal.path
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        if not self.journal.length:
            folder = os.open(path.parent, os.O_RDONLY)
            with suppress(OSError):  # some network file systems cannot sync a folder
                os.fsync(folder)
            os.close(folder)
        self._repair(self._file)

    def reserve(self) -> None:
        """Take room that is given back when the disk fills, so that runs which have finished can still be recorded."""
        if self._file is not None:
            self._reserve.write_bytes(os.urandom(_RESERVE_BYTES))

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
            self._reserve.unlink(missing_ok=True)

    def describe(self, header: Mapping[str, Any]) -> None:
        """Record what is new in the header."""
        known, header = self.journal.header, {"format": f"influence-{KIND}", "version": VERSION, **header}
        if news := {key: value for key, value in header.items() if key not in known or known[key] != value}:
            self._enter({**news, "type": "study"}, settle=not news.keys().isdisjoint(_SETTLING))

    def declare(self, metrics: Iterable[Metric]) -> None:
        """Add those that are new. A function may give other metrics than its objectives."""
        known = {metric.name: metric for metric in self.journal.metrics}
        if new := {metric.name: metric for metric in metrics if metric.name not in known}:
            self.describe({"metrics": [asdict(metric) for metric in (known | new).values()]})

    def turn_to(self, number: int, moved: Collection[int] = ()) -> None:
        """Begin a revision or return to one. The runs of a recheck can be `moved` to a new one."""
        left = self.journal.revision
        self._enter({"type": "revision", "number": number, "runs": sorted(moved)}, settle=False)
        left.settle()
        self.journal.revision.settle()

    def close_recheck(self, counted: Collection[int], scaling: Scaling) -> None:
        self._enter({"type": "recheck", "runs": sorted(counted), **asdict(scaling)}, settle=True)

    def add(self, run: Trial) -> bool:
        """Whether this run changes the status of another configuration."""
        self._append({"type": "run", "id": run.id, **{key: value for key, value in vars(run).items() if value}})
        self.journal.last_id = max(self.journal.last_id, run.id)
        return self.journal.revision.add(run)

    def note(self, notice: Notice) -> None:
        if notice not in self.journal.revision.noted:
            self._enter({"type": "notice", **asdict(notice)}, settle=False)

    def _enter(self, entry: dict[str, Any], *, settle: bool) -> None:
        self._append(entry)
        self.journal.take(entry)
        if settle:
            self.journal.revision.settle()

    def _repair(self, file: int) -> None:
        """Set a torn last line aside, and end a whole one that lacks only its line break."""
        length = self.journal.length
        if torn := os.pread(file, os.fstat(file).st_size - length, length):
            with open(self.journal.path.with_suffix(".torn"), "ab") as aside:
                aside.write(torn + b"\n")
            os.ftruncate(file, length)
        if length and os.pread(file, 1, length - 1) != b"\n":
            self._write(b"\n")

    def _append(self, entry: Mapping[str, Any]) -> None:
        if self.journal.folder is None:
            return
        assert self._file is not None
        line = json.dumps(entry, allow_nan=False).encode() + b"\n"
        if os.fstat(self._file).st_size != self.journal.length:
            raise self._tampered("something else wrote to it")
        try:
            self._write(line)
        except OSError as error:
            self.trouble = error
            self._reserve.unlink(missing_ok=True)
            self._write(line)
        # After the write, so that a journal which has moved takes the line along. In other cases the ticket has it.
        path = self.journal.path
        if not path.exists() or not os.path.samestat(os.fstat(self._file), path.stat()):
            raise self._tampered("it was moved, replaced or deleted")

    def _tampered(self, how: str) -> InfluenceError:
        fix = "Run the same command again to resume; if the folder has moved, name it with --out."
        return InfluenceError(f"{how} while the study ran", where=self.journal.path, fix=fix)

    def _write(self, data: bytes) -> None:
        assert self._file is not None
        try:
            written = 0
            while written < len(data):
                written += os.write(self._file, data[written:])
            os.fsync(self._file)
            self.journal.length += len(data)
        except BaseException:
            os.ftruncate(self._file, self.journal.length)
            raise
