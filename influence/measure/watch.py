"""Noticing an edit of the program, and telling it from the files that the program itself writes."""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from influence.measure.program_files import ProgramFiles

_LARGEST_HASHED = 64 << 20
_END_BYTES = 1 << 20  # of a larger file, only these at each end are read
_REWRITES = 3  # a file that changes in the first run of this many starts in a row is the program's own work


class ProgramChanged(Exception):
    """The study has to start again, from its folder. It was `measured` if a recheck found the change."""

    def __init__(self, *, measured: bool = False) -> None:
        self.measured = measured


class Watch:
    """The program's files as they were when the study was started. `before` is the journal's header until then."""

    def __init__(self, find: Callable[[], ProgramFiles], before: Mapping[str, Any]) -> None:
        self._find = find
        self._files = find()
        self._written: set[str] = set(before.get("written", ()))
        self._rewritten: dict[str, int] = dict(before.get("rewritten", {}))
        self._paths = {name: path for name, path in self._files.paths.items() if name not in self._written}
        self._stamps = {name: _stamp(path) for name, path in self._paths.items()}
        self._contents = {name: content for name, path in self._paths.items() if (content := _content(path))}
        self._first = True

    @property
    def header(self) -> dict[str, Any]:
        others = {name: content for name, content in self._contents.items() if name in self._files.others}
        files = {name: content for name, content in self._contents.items() if name not in others}
        return {"files": files, "other_files": others, **self.learned}

    @property
    def learned(self) -> dict[str, Any]:
        return {"written": sorted(self._written), "rewritten": dict(self._rewritten)}

    def edited(self, *, failed: bool) -> bool:
        """Whether someone has edited the program. To be asked whenever a run has ended."""
        if failed and self._source_is_gone():
            return True  # the configuration is not to blame
        first, self._first = self._first, False
        changed = [name for name in self._contents if name not in self._written and self._differs(name)]
        if first:
            self._written |= {name for name in changed if name not in self._files.sources}
            if self._written.issuperset(changed):  # what came into being without an edit is a product
                self._written |= self._find().paths.keys() - self._files.paths.keys()
        counts = {name: self._rewritten.get(name, 0) + 1 for name in changed if first or name in self._files.others}
        if first:
            self._rewritten = {name: count for name, count in self._rewritten.items() if name in self._files.others}
        self._rewritten |= {name: count for name, count in counts.items() if name not in self._written}
        self._written |= {name for name, count in counts.items() if count >= _REWRITES}
        return not self._written.issuperset(changed)

    def note_writes(self, spans: Collection[tuple[int, int]], before: Mapping[str, Any]) -> None:
        """As after a first run, for runs that `edited` did not see. `before` is the header under which they began."""
        known = before.get("other_files", {}) | before["files"]
        for name, path in self._paths.items():
            during = (stamp := _stamp(path)) and any(began <= stamp[1] <= ended for began, ended in spans)
            if during and name not in self._files.sources and _content(path) != known.get(name):
                self._written.add(name)

    def _source_is_gone(self) -> bool:
        sources = self._files.sources.keys() & self._contents.keys() - self._written
        return not all(self._paths[name].exists() for name in sources)

    def _differs(self, name: str) -> bool:
        """A file that is gone for a moment, as when an editor saves it, is looked at again after the next run."""
        stamp = _stamp(self._paths[name])
        if stamp is None or stamp == self._stamps[name]:
            return False
        self._stamps[name] = stamp
        return _content(self._paths[name]) not in (None, self._contents[name])


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def _content(path: Path) -> str | None:
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= _LARGEST_HASHED:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
            ends = (os.pread(file.fileno(), _END_BYTES, start) for start in (0, size - _END_BYTES))
            return hashlib.sha256(str(size).encode() + b"".join(ends)).hexdigest()[:16]
    except OSError:
        return None
