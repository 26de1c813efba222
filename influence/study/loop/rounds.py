"""The order of runs: every open configuration once, in shuffled order, before any of them again."""

import random
from collections import deque
from collections.abc import Callable

from influence.trials import Trial


class Rounds:
    """Without a `shuffler`, trials keep their order."""

    def __init__(self, shuffler: random.Random | None) -> None:
        self._shuffler = shuffler
        self._current: deque[Trial] = deque()
        self._following: list[Trial] = []

    def __len__(self) -> int:
        return len(self._current) + len(self._following)

    def add(self, trial: Trial) -> None:
        self._following.append(trial)

    def take(self, can_start: Callable[[Trial], bool]) -> Trial | None:
        """The next trial that can start. The next round opens early rather than leave a slot idle."""
        position = 0
        while position < len(self._current) or self._open_next():
            trial = self._current[position]
            if can_start(trial):
                del self._current[position]
                return trial
            position += 1
        return None

    def remove(self, unwanted: Callable[[Trial], bool]) -> list[Trial]:
        gone = [trial for trial in (*self._current, *self._following) if unwanted(trial)]
        self._current = deque(trial for trial in self._current if trial not in gone)
        self._following = [trial for trial in self._following if trial not in gone]
        return gone

    def _open_next(self) -> bool:
        following, self._following = self._following, []
        if self._shuffler:
            self._shuffler.shuffle(following)
        self._current += following
        return bool(following)
