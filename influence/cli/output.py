"""What a command prints: its result on standard output, and all else on standard error."""

import io
import json
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Notice, printable, say, terminal


class Output:
    """Notes are shown once, as they come, and `--json` lists them all under `notices`."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.notices: list[Notice] = []

    def note(self, *notices: Notice) -> None:
        for notice in notices:
            if notice not in self.notices:
                self.notices.append(notice)
                say(f"note: {notice}")

    def result(self, facts: Mapping[str, Any], text: str, *, is_file: bool = False) -> None:
        """Print `facts` or `text`. A text that `is_file` goes down a pipe just as `--output` would write it."""
        if sys.stdout is None:  # it was closed, as by `>&-`
            return
        if self.as_json:
            notices = [asdict(notice) for notice in self.notices]
            _print(json.dumps(plain_data({**facts, "notices": notices}), allow_nan=False))
        elif is_file and not sys.stdout.isatty():
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
            _print(text.removesuffix("\n"))
        else:
            _print(printable(text.removesuffix("\n")))


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        with terminal.writing():
            print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        # Python would try the rest of the buffer again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` has seen enough. The command may still have files to write.
        if not isinstance(error, BrokenPipeError):
            cause = f"cannot be written ({error.strerror})"
            raise InfluenceError(cause, where="standard output", fix="Check the free space.") from None


def plain_data(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, Mapping):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if hasattr(value, "tolist"):
        return plain_data(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value
