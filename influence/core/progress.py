"""Progress, on standard error. Any layer may name its work, and nothing shows unless a command or a study asks.

A terminal has one line that is redrawn, and a notebook a bar. A log gets a line after each tenth of the runs, and
after a silence: of two seconds at first, and then of half the time so far.
"""

import os
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from html import escape
from time import monotonic
from typing import Protocol, TypeVar

from influence.core.console import printable, say, terminal
from influence.core.duration import duration_text

T = TypeVar("T")

TICK = 1.0  # seconds; redrawing takes a core from the program being timed, so it is rare
_SILENCE = 1.9  # ticks
_LOG_LINES = 10
_BAR = 16  # letters


class Clock(Protocol):
    limit: float
    replayed: bool

    @property
    def used(self) -> float: ...


class Update(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


@dataclass(eq=False)
class _Task:
    """With a `clock`, it shows the time used and left, and follows the time where that is further on than the work."""

    label: str
    total: int | None = None
    clock: Clock | None = None
    done: int | None = None
    note: str = ""
    began: float = 0.0
    resumed: int = 0  # work from before, which says nothing about the pace
    left: float = 0.0

    def update(self, done: int, note: str = "") -> None:
        if self.done is None:
            self.began, self.resumed = monotonic(), done
        elif self.total and done > self.done:
            self.left = (monotonic() - self.began) / (done - self.resumed) * (self.total - done)
        self.done, self.note = done, note

    @property
    def share(self) -> float | None:
        shares = [(self.done or 0) / self.total] if self.total else []
        shares += [self.clock.used / self.clock.limit] if self.clock else []
        return min(max(shares), 1.0) if shares else None

    def text(self, bar: str = "") -> str:
        count = "" if self.done is None else f"{self.done}/{self.total}" if self.total else f"{self.done} tried"
        seconds = {"so far": round(monotonic() - self.began), "left": round(self.left)}
        times = ", ".join(f"{duration_text(span)} {word}" for word, span in seconds.items() if span > 1)
        if clock := self.clock:
            spans = (duration_text(s if clock.replayed else round(s)) for s in (clock.used, clock.limit - clock.used))
            times = "{} used, {} left".format(*spans)
        return ", ".join(filter(None, (" ".join(filter(None, (self.label, bar, count))), self.note, times)))


class _Display:
    def __init__(self, label: str) -> None:
        self.tasks, self._logged = [_Task(label, began=monotonic())], 0
        self._redraws = sys.stderr is not None and sys.stderr.isatty()
        self._cell = None
        if "ipykernel" in sys.modules:
            from IPython.display import HTML, display

            self._cell = display(HTML(""), display_id=True)

    def tick(self) -> None:
        """Show the outermost task that counts its work, or else the innermost."""
        tasks, now = list(self.tasks), monotonic()
        task = next((one for one in tasks if one.done is not None), tasks[-1])
        if self._redraws:
            filled = round(_BAR * (task.share or 0))
            bar = f"[{'=' * filled:{_BAR}}]" * (task.share is not None)
            terminal.draw(printable(task.text(bar))[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])
        elif not self._cell and now - terminal.last_output > max(_SILENCE * TICK, (now - tasks[0].began) / 2):
            say(task.text())

    def after_run(self, task: _Task) -> None:
        if self._cell:
            from IPython.display import HTML

            bar = "" if task.share is None else f'<progress value="{task.share:.3f}"></progress> '
            self._cell.update(HTML(bar + escape(task.text())))
        elif not self._redraws:
            step = (task.done or 0) // _LOG_LINES if task.share is None else int(_LOG_LINES * task.share + 1e-9)
            if step > self._logged:
                say(task.text())
            self._logged = step


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing_progress(label: str) -> Iterator[_Display]:
    """Until a stage says more, a wait shows the label and the time so far."""
    if outer := _display.get():
        yield outer
        return
    display, ended = _Display(label), threading.Event()

    def tick() -> None:
        while not ended.wait(TICK):
            with suppress(OSError, ValueError):  # nobody is reading any more
                display.tick()

    terminal.last_output = monotonic()
    ticker, token = threading.Thread(target=tick, daemon=True), _display.set(display)
    ticker.start()
    try:
        yield display
    finally:
        _display.reset(token)
        ended.set()
        ticker.join()
        with suppress(OSError):
            terminal.draw("")


@contextmanager
def _working(task: _Task) -> Iterator[None]:
    tasks = display.tasks if (display := _display.get()) else []
    task.began = monotonic()
    tasks.append(task)
    try:
        yield
    finally:
        tasks.remove(task)


@contextmanager
def stage(doing: str, total: int | None = None) -> Iterator[Update]:
    """Name some work, as in `writing the report`. If it has a `total`, tell `update(done)` how far it is."""
    display = _display.get()
    task = _Task(f"{display.tasks[0].label}: {doing}" if display else doing, total, done=0 if total else None)
    with _working(task):
        yield task.update


def tracked(items: Collection[T], doing: str) -> Iterator[T]:
    """The items, as a stage that counts them."""
    with stage(doing, len(items)) as update:
        for done, item in enumerate(items, 1):
            yield item
            update(done)


@contextmanager
def progress_bar(total: int | None, label: str, *, shown: bool = True, clock: Clock | None = None) -> Iterator[Update]:
    """Show a study's runs. The first call of `update(done, note)` says how many were made before."""
    task = _Task(label, total, clock)
    if not shown:
        yield task.update
        return
    with showing_progress(label) as display, _working(task):

        def update(done: int, note: str = "") -> None:
            task.update(done, note)
            display.after_run(task)

        yield update
