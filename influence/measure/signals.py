"""Stopping cleanly on Ctrl-C, SIGTERM and a closed terminal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupted(BaseException):
    """A signal stopped the study. The text says what was kept and how to resume."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number
        self.code = 128 + number
        self.text = f"Stopped by {signal.Signals(number).name}."

    def __str__(self) -> str:
        return self.text


class Signals:
    """Inside `with`, a stopping signal raises Interrupted, except while it is `held`. Nested ones are one."""

    def __init__(self) -> None:
        self._holds = 0
        self._waiting: int | None = None
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> "Signals":
        if outer := _active():
            return outer
        for number in _STOPPING if _in_main_thread() else ():
            handler = signal.getsignal(number)
            if number != signal.SIGHUP or handler != signal.SIG_IGN:  # under nohup, it must stay ignored
                self._before[number] = handler
                signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in reversed(self._before.items()):  # SIGINT last, as its usual handler raises
            signal.signal(number, handler or signal.SIG_DFL)

    def _handle(self, number: int, _: object) -> None:
        if not self._holds:
            raise Interrupted(number)
        self._waiting = number

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if self._waiting and not self._holds:
                number, self._waiting = self._waiting, None
                raise Interrupted(number)


@contextmanager
def signals_as_usual(*, held: bool = False) -> Iterator[None]:
    """For a caller in Python: once the block has tidied up, a signal does what it would have done without us.

    If they are `held`, the block is not interrupted at all.
    """
    signals = Signals()
    try:
        with (_active() or signals).held() if held else nullcontext(), signals:
            yield
    except Interrupted as stop:
        number = stop.number
    else:
        return
    signals.__exit__()  # the signal may have come while the handlers were being changed
    signal.raise_signal(number)
    raise KeyboardInterrupt


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _active() -> Signals | None:
    owner = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    return owner if isinstance(owner, Signals) and _in_main_thread() else None


def _restore_in_child() -> None:
    """A process that a study's function forks must die of SIGTERM as usual: `multiprocessing` ends its pools so."""
    if signals := _active():
        signals.__exit__()


os.register_at_fork(after_in_child=_restore_in_child)
