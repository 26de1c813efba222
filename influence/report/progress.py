"""The progress of a long command, on standard error."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from html import escape
from time import monotonic
from typing import TYPE_CHECKING, Protocol

from influence.core import duration_text, printable, say

if TYPE_CHECKING:
    from influence.study import Clock

_LOG_LINES = 10


class Update(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


@contextmanager
def progress_bar(total: int | None, label: str, *, shown: bool = True, clock: Clock | None = None) -> Iterator[Update]:
    """Yield `update(done, note)`. A terminal or a notebook gets a bar, a log file a few plain lines.

    With a `clock`, they show the time used and left, and follow the time where that is further on than the work.
    """
    if not shown:
        yield lambda done, note="": None
        return
    if "ipykernel" in sys.modules:
        yield _in_notebook(total, label, clock)
        return
    if not sys.stderr.isatty():
        yield _line_by_line(total, label) if clock is None else _lines_by_time(total, label, clock)
        return
    if clock is not None:
        with _bar_by_time(total, label, clock) as timed:
            yield timed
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


def _share(done: int, total: int | None, clock: Clock) -> float:
    return min(max(done / total if total else 0.0, clock.used / clock.limit), 1.0)


def _timed_line(done: int, total: int | None, note: str, clock: Clock) -> str:
    used, left = (duration_text(s if clock.replayed else round(s)) for s in (clock.used, clock.limit - clock.used))
    return ", ".join(filter(None, (f"{done}/{total}" if total else f"{done} tried", note, f"{used} used, {left} left")))


@contextmanager
def _bar_by_time(total: int | None, label: str, clock: Clock) -> Iterator[Update]:
    """It moves on during a long run, too."""
    from rich.console import Console
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    latest = 0, ""

    def line() -> Table:
        (done, note), row = latest, Table.grid(padding=(0, 1))
        bar = ProgressBar(1.0, _share(done, total, clock), width=12)
        row.add_row(label, bar, Text(_timed_line(done, total, printable(note), clock)))
        return row

    def update(done: int, note: str = "") -> None:
        nonlocal latest
        latest = done, note

    with Live(console=Console(stderr=True), transient=True, refresh_per_second=1, get_renderable=line):
        yield update


def _lines_by_time(total: int | None, label: str, clock: Clock) -> Update:
    shown = 0

    def update(done: int, note: str = "") -> None:
        nonlocal shown
        if (step := int(_LOG_LINES * _share(done, total, clock))) > shown:
            shown = step
            say(f"{label} {_timed_line(done, total, note, clock)}")

    return update


def _in_notebook(total: int | None, label: str, clock: Clock | None) -> Update:
    from IPython.display import HTML, display

    handle = display(HTML(""), display_id=True)

    def update(done: int, note: str = "") -> None:
        bar = f'<progress value="{done}" max="{total}"></progress> {done}/{total}' if total else str(done)
        if clock:
            bar, note = (
                f'<progress value="{_share(done, total, clock):.3f}"></progress>',
                _timed_line(done, total, note, clock),
            )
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
