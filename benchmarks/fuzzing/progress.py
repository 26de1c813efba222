"""How far one parser has been fuzzed, and the inputs that failed, in a folder that a later run goes on from."""

import ctypes
import json
import multiprocessing
import re
from pathlib import Path

from influence.core.files import write_atomic

_SAVE_EVERY_SECONDS = 5


class Counts(ctypes.Structure):
    """In shared memory, so that they outlive a process that an input kills."""

    _fields_ = (
        ("tried", ctypes.c_long),
        ("accepted", ctypes.c_long),
        ("cpu", ctypes.c_double),
        ("slowest", ctypes.c_double),
        ("reading", ctypes.c_double),  # the part of `cpu` that did not go into making inputs
    )


class Progress:
    def __init__(self, root: Path, name: str) -> None:
        self.name, self._folder = name, root / name
        self._folder.mkdir(parents=True, exist_ok=True)
        self._file = self._folder / "counts.json"
        saved = json.loads(self._file.read_text()) if self._file.exists() else {}
        self.counts = multiprocessing.RawValue(Counts, *saved.values())

    def save(self) -> None:
        write_atomic(self._file, json.dumps({name: getattr(self.counts, name) for name, _ in Counts._fields_}))

    def count(self, data: bytes, making: float, reading: float, *, accepted: bool) -> None:
        counts, spent = self.counts, making + reading
        counts.accepted += accepted
        counts.cpu += spent
        counts.reading += reading
        if reading > counts.slowest:
            counts.slowest = reading
            (self._folder / "slowest").write_bytes(data)
        if counts.cpu % _SAVE_EVERY_SECONDS < spent:
            self.save()

    def record(self, fault: str, data: bytes) -> None:
        """Keep the shortest input for each kind of fault."""
        path = self._folder / (re.sub(r"\W+", "-", fault.partition(": ")[0]) + ".input")
        if not path.exists() or len(data) < path.stat().st_size:
            write_atomic(path.with_suffix(".fault"), fault)
            path.write_bytes(data)

    def forget(self, failed: Path) -> None:
        failed.unlink()
        failed.with_suffix(".fault").unlink()

    def failed_inputs(self) -> list[Path]:
        return sorted(self._folder.glob("*.input"))

    def faults(self) -> list[str]:
        return [path.with_suffix(".fault").read_text() for path in self.failed_inputs()]
