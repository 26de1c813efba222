"""What a selector learns from: each algorithm's time at each measured input."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space import Space


def is_power_of_two(numbers: np.ndarray) -> np.ndarray:
    return (np.frexp(numbers)[0] == 0.5) & (numbers >= 1)


def numeric_column(inputs: Space, name: str | None, flag: str) -> int | None:
    """That of the input which a flag names."""
    numeric = {option.name: at for at, option in enumerate(inputs.options) if option.ordered}
    if name is not None and name not in numeric:
        raise InfluenceError(f"{flag} {brief(name)} is not a numeric input", fix=did_you_mean(name, numeric))
    return None if name is None else numeric[name]


@dataclass(frozen=True, eq=False)
class Timings:
    """One row for each encoded input and batch of runs, one column for each algorithm.

    `points` has shape (rows, inputs), and `count` and `size` are columns of it. `logs` and `failed` have shape
    (rows, algorithms), and `default` is a column of those. `logs` holds log times, NaN where there is none.
    """

    space: Space
    algorithms: tuple[str, ...]
    points: np.ndarray
    logs: np.ndarray
    failed: np.ndarray
    default: int | None
    count: int | None
    size: int | None

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: np.ndarray) -> Timings:
        return replace(self, points=self.points[rows], logs=self.logs[rows], failed=self.failed[rows])

    @cached_property
    def ran(self) -> np.ndarray:
        return ~np.isnan(self.logs)

    @cached_property
    def losses(self) -> np.ndarray:
        """Log time over the best at the same input. That takes out the common growth, and the drift between batches."""
        return self.logs - np.nanmin(self.logs, axis=1, keepdims=True)

    @cached_property
    def numeric(self) -> list[int]:
        return [column for column, option in enumerate(self.space.options) if option.ordered]

    @cached_property
    def categorical(self) -> list[int]:
        return [column for column in range(self.points.shape[1]) if column not in self.numeric]

    @cached_property
    def mixed_counts(self) -> bool:
        """Whether some process counts are powers of two and some are not. Many algorithms treat the two apart."""
        return self.count is not None and len(np.unique(is_power_of_two(self.points[:, self.count]))) > 1

    def powers(self, points: np.ndarray) -> np.ndarray:
        """Where the process count is a power of two, if the measurements can show that this matters."""
        return is_power_of_two(points[:, self.count]) if self.mixed_counts else np.zeros(len(points), bool)

    def folds(self, most: int, fewest: int = 2) -> tuple[int, list[np.ndarray]]:
        """The count, or else a number with enough values, and a mask of the rows left out in each turn."""
        order = [] if self.count is None else [self.count]
        for column in [*order, *self.numeric]:
            values, which = np.unique(self.points[:, column], return_inverse=True)
            if len(values) >= fewest:
                turns = min(len(values), most)
                return column, [which % turns == turn for turn in range(turns)]
        return 0, []
