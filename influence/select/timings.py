"""What a selector learns from: each algorithm's time at each measured input."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from influence.model import Training, choose_shape, complete
from influence.select.selector import is_power_of_two
from influence.space import ChoiceOption, Space


@dataclass(frozen=True, eq=False)
class Timings:
    """One row for each encoded input and batch of runs, one column for each algorithm.

    `logs` holds log times, NaN where there is none. `default` is a column of it; `count` and `size` are of `points`.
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


def fill_in(timings: Timings, seed: int) -> tuple[Timings, float]:
    """For algorithms that were measured at different inputs: complete the table with a tensor model.

    Each algorithm gets a time throughout the range in which it ran. Also returns the model's held-out error.
    """
    rows, columns = np.nonzero(timings.ran)
    choice = ChoiceOption("_".join(timings.space.names) + "_algorithm", timings.algorithms)
    space = Space([*timings.space.options, choice])
    training = Training(
        space, np.column_stack([timings.points[rows], columns]), timings.logs[rows, columns], np.ones(len(rows))
    )
    trial = choose_shape(training, seed)
    model = complete(training, trial.shape, seed)
    logs = np.where(timings.ran, timings.logs, np.nan)
    for algorithm in np.unique(columns):
        own = timings.points[timings.ran[:, algorithm]]
        covered = ~timings.failed[:, algorithm]
        for column in timings.numeric:
            # A random sample falls short of the ends of its range by about one row's share.
            below = np.sort(timings.points[:, column]).searchsorted
            slack = 5 * len(timings) / len(own) if len(np.unique(own[:, column])) > len(own) / 4 else 0
            place = below(timings.points[:, column])
            covered &= (below(own[:, column].min()) - slack <= place) & (place <= below(own[:, column].max()) + slack)
        for column in timings.categorical:
            covered &= np.isin(timings.points[:, column], own[:, column])
        logs[covered, algorithm] = model(np.column_stack([timings.points[covered], np.full(covered.sum(), algorithm)]))
    return replace(timings, logs=logs), trial.error
