"""What a search keeps so as not to compute it again. None of it changes a result."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

_MOST_CELLS = 1 << 23
_MOST_FITS = 96  # more than a study has sources

T = TypeVar("T")


class FitCache:
    """The latest fits, by all that each was made from. Keys are compared, as runs cannot be hashed."""

    def __init__(self) -> None:
        self._fits: deque[tuple[object, Any]] = deque(maxlen=_MOST_FITS)

    def get(self, key: object, fit: Callable[[], T]) -> T:
        for known, found in reversed(self._fits):
            if known == key:
                return found
        self._fits.append((key, found := fit()))
        return found


def frozen(rows: np.ndarray) -> np.ndarray:
    """A read-only view, for rows that are scored at every proposal."""
    view = rows.view()
    view.flags.writeable = False
    return view


class RowCache:
    """Keeps its results for `frozen` rows, and for the latest others, which several models may score in turn."""

    def __init__(self, function: Callable[[np.ndarray], np.ndarray]) -> None:
        self._function = function
        self._kept: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._latest: tuple[bytes, np.ndarray] | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if rows.flags.writeable:
            key = rows.tobytes()
            if self._latest is None or self._latest[0] != key:
                self._latest = key, self._function(rows)
            return self._latest[1]
        if id(rows) not in self._kept or self._kept[id(rows)][0] is not rows:
            if sum(result.size for _, result in self._kept.values()) > _MOST_CELLS:
                self._kept.clear()
            self._kept[id(rows)] = rows, self._function(rows)
        return self._kept[id(rows)][1]
