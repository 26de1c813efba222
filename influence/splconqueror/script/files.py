"""The files that a script reads and writes, its log among them."""

from __future__ import annotations

import os
from pathlib import Path

from influence.core import InfluenceError, write_atomic
from influence.measure import JOURNAL


class Files:
    """Paths are relative to the running script. Nothing that was read, and no study's runs, is ever written over."""

    def __init__(self) -> None:
        self.folder = Path()
        self.written: dict[Path, None] = {}
        self._read: set[str] = set()

    def path(self, text: str) -> Path:
        if not text or "\0" in text:
            raise InfluenceError("the command needs a file", fix="Name one after it.")
        return self.folder / text.replace("\\", "/")  # many scripts were written on Windows

    def input(self, text: str) -> Path:
        path = self.path(text)
        self._read.add(os.path.realpath(path))
        return path

    def write(self, path: Path, text: str) -> None:
        real = os.path.realpath(path)
        folder, name = os.path.split(real)
        of_a_study = name in (JOURNAL, "measurements.csv") and os.path.exists(os.path.join(folder, JOURNAL))
        if of_a_study or (real in self._read and path not in self.written):
            raise InfluenceError(
                "the output would overwrite an input or measurements", where=path, fix="Name another file."
            )
        write_atomic(path, text)
        self.written[path] = None


class Log:
    """Lines go to the file that `log` names, and before that to `unfiled`. Reports go to a second file beside it."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._path: Path | None = None
        self.unfiled: list[str] = []
        self._lines = self.unfiled
        self._errors: list[str] = []

    def open(self, path: Path) -> None:
        if self._path:
            self.flush()
            self._errors = []
        else:
            self.unfiled = self.unfiled[:-1]  # the echo of this command says nothing on its own
        self._path, self._lines = path, []

    def line(self, text: str) -> None:
        self._lines.append(text)

    def error(self, text: str) -> None:
        self._errors.append(text)

    def flush(self) -> None:
        if self._path:
            for path, lines in ((self._path, self._lines), (Path(f"{self._path}_error"), self._errors)):
                self._files.write(path, "".join(f"{line}\n" for line in lines))
