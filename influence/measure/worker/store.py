"""The small files through which the driver and a worker hand over jobs and outcomes."""

import json
import os
from contextlib import suppress
from typing import Any

Document = dict[str, Any]


def save(path: str | os.PathLike[str], document: Document, *, sync: bool) -> None:
    """Make the file appear whole. Without `sync` it survives a killed process, but not a power cut."""
    scratch = f"{path}.{os.getpid()}.tmp"
    try:
        with open(scratch, "w", encoding="ascii") as file:
            file.write(json.dumps(document))
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError:
        with suppress(OSError):
            os.unlink(scratch)
        raise


def load(path: str | os.PathLike[str]) -> Document | None:
    """None if the file is missing or damaged, as by a power cut."""
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
