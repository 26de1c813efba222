"""Stopping cleanly on Ctrl-C, SIGTERM and a closed terminal."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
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
        mine = _STOPPING if threading.current_thread() is threading.main_thread() else ()
        if mine and (outer := _active()):
            return outer
        # Under nohup, SIGHUP is ignored and must stay so.
        wanted = [n for n in mine if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
        self._before = {number: signal.signal(number, self._handle) for number in wanted}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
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


def _active() -> Signals | None:
    owner = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    return owner if isinstance(owner, Signals) else None


def _restore_in_child() -> None:
    """A process that a study's function forks must die of SIGTERM as usual: `multiprocessing` ends its pools so."""
    if signals := _active():
        signals.__exit__()


os.register_at_fork(after_in_child=_restore_in_child)
