"""The small files through which the driver and a worker hand over jobs and outcomes."""

import json
import os
from typing import Any

from influence.core.atomic import replace_file

Document = dict[str, Any]


def save(path: str | os.PathLike[str], document: Document, *, sync: bool) -> None:
    replace_file(path, json.dumps(document).encode("ascii"), sync=sync)


def load(path: str | os.PathLike[str]) -> Document | None:
    """None if the file is missing or damaged, as by a power cut."""
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
