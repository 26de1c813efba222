"""The settings of a space's inputs, and configurations moved from one to another."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from influence.space import Configuration, Space, input_settings, row_keys

MOST_SETTINGS = 256


class InputSettings:
    """s settings, which are known by their positions. Arrays of rows have the shape (m, options)."""

    def __init__(self, space: Space, values: Sequence[Configuration]) -> None:
        self.space, self.values = space, list(values)
        self.columns = [space.index(name) for name in space.inputs]
        self.codes = np.array([[space[name].code(one[name]) for name in space.inputs] for one in values], float)
        self._positions = {key: at for at, key in enumerate(row_keys(self.codes))}

    def __len__(self) -> int:
        return len(self.values)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The setting of each row, (m,), or -1 where it has another."""
        return np.array([self._positions.get(key, -1) for key in row_keys(rows[:, self.columns])], int)

    def moved(self, rows: np.ndarray, at: int) -> np.ndarray:
        """The same configurations at one setting, valid or not."""
        rows = rows.copy()
        rows[:, self.columns] = self.codes[at]
        return self.space.settle(rows)

    def spread(self, rows: np.ndarray) -> np.ndarray:
        """Each configuration at every setting, (m, s, options)."""
        spread = np.repeat(rows[:, None], len(self), axis=1)
        spread[:, :, self.columns] = self.codes
        return self.space.settle(spread.reshape(-1, rows.shape[1])).reshape(spread.shape)

    def merged(self, spread: np.ndarray) -> np.ndarray:
        """One row for each configuration: at the first setting, but with the options that only others make active."""
        first = np.argmax(~np.isnan(spread), axis=1)
        first[:, self.columns] = 0
        return np.take_along_axis(spread, first[:, None], axis=1)[:, 0]

    def valid_everywhere(self, rows: np.ndarray) -> np.ndarray:
        valid = np.ones(len(rows), bool)
        for at in range(len(self)):
            valid[valid] = self.space.valid(self.moved(rows[valid], at))
        return valid

    @cached_property
    def shared_default(self) -> np.ndarray | None:
        """The default as one row, or else a near one that is valid at every setting. None if none is found."""
        space = self.space
        for closest in filter(None, map(space.closest, self.values)):
            if self.valid_everywhere(row := space.encode([closest]))[0]:
                return row[0]
        rows = space.listing(1 << 16)
        rows = space.random(2048, np.random.default_rng(0)) if rows is None else rows
        rows = self.moved(rows[self.valid_everywhere(rows)], 0)
        return min(rows, key=lambda row: np.sum(row != space.defaults), default=None)


@lru_cache(maxsize=4)
def all_settings(space: Space) -> InputSettings | None:
    """Every setting, the default's first, or None if there are too many."""
    values = input_settings(space, MOST_SETTINGS, whole=MOST_SETTINGS)
    return None if values is None else InputSettings(space, values)
