"""The progress of a long command, on standard error."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from time import monotonic
from typing import Protocol

from influence.core import printable, say

_LOG_LINES = 10


class Update(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


@contextmanager
def progress_bar(total: int | None, label: str, *, shown: bool = True) -> Iterator[Update]:
    """Yield `update(done, note)`. A terminal or a notebook gets a bar, a log file a few plain lines."""
    if not shown:
        yield lambda done, note="": None
        return
    if "ipykernel" in sys.modules:
        yield _in_notebook(total, label)
        return
    if not sys.stderr.isatty():
        yield _line_by_line(total, label)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.fields[note]}", markup=False),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    # Redrawing takes a core from the program being timed, so it is rare. Runs can be hours apart.
    with bars.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=1, speed_estimate_period=math.inf
    ) as bar:
        task = bar.add_task(label, total=total, note="")
        begun = False

        def update(done: int, note: str = "") -> None:
            nonlocal begun
            # The first call may bring runs from before a resume, which say nothing about the pace.
            (bar.update if begun else bar.reset)(task, completed=done, note=printable(note))
            begun = True

        yield update


def _in_notebook(total: int | None, label: str) -> Update:
    from IPython.display import HTML, display

    handle = display(HTML(""), display_id=True)

    def update(done: int, note: str = "") -> None:
        bar = f'<progress value="{done}" max="{total}"></progress> {done}/{total}' if total else str(done)
        handle.update(HTML(f"{escape(label)} {bar} {escape(note)}"))

    return update


def _line_by_line(total: int | None, label: str) -> Update:
    stride = max(1, total // _LOG_LINES) if total else _LOG_LINES
    first: tuple[int, float] | None = None
    shown = 0

    def update(done: int, note: str = "") -> None:
        nonlocal first, shown
        first = first or (done, monotonic())
        if done // stride == shown // stride:
            return
        shown = done
        parts = [f"{label} {done}/{total}" if total else f"{label} {done}", note]
        if total and first[0] < done < total:
            left = (monotonic() - first[1]) / (done - first[0]) * (total - done)
            parts.append(f"{timedelta(seconds=round(left))} left")
        say(", ".join(filter(None, parts)))

    return update
