"""Tell a measured column from one that was set, by how it relates to the other columns.

An experimenter sets options independently of each other, and mostly to a few levels. A metric follows from the options
and takes a new value in almost every run.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np

from influence.core import LARGEST
from influence.formats.tables.column import Column
from influence.formats.tables.quantities import quantity

_FEW_LEVELS = 32
_EXPLAINED = 0.5
_MOST_ROWS = 2000
_FEWEST_ROWS = 12  # among fewer, whole numbers go with each other by chance


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share their mean rank. `scipy.stats` takes longer to import than most tables take to read."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]


def _renumbered(numbers: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """Numbers below `size` without the gaps between them, and how many differ. Marking them is faster than sorting."""
    if size > _FEW_LEVELS * len(numbers):
        found, numbers = np.unique(numbers, return_inverse=True)
        return numbers, len(found)
    present = np.zeros(size, bool)
    present[numbers] = True
    return (np.cumsum(present) - 1)[numbers], int(present.sum())


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the mean of its group."""
    return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Spearman's, over the rows in which both have a number; 0 where it is undefined."""
    both = ~np.isnan(one) & ~np.isnan(other)
    ranks = np.array([_ranks(one[both]), _ranks(other[both])])
    return float(np.corrcoef(ranks)[0, 1]) if both.sum() > 2 and np.ptp(ranks, axis=1).all() else 0.0


class ColumnStatistics:
    """What the values of a table's columns do. Each column is looked through once."""

    def __init__(self, cells: Mapping[str, Column], rows: int) -> None:
        self.cells, self.rows = cells, rows
        self.few = min(_FEW_LEVELS, self.rows / 2)
        self._count = cache(lambda columns: int(self.groups(columns).max(initial=-1)) + 1)
        self._parsed = cache(
            lambda name: np.array([(quantity(cell) or (math.nan,))[0] for cell in self.distinct(name)])
        )

    def codes(self, name: str) -> np.ndarray:
        """Each row's level, numbered in the order of first appearance."""
        return self.cells[name].codes

    def distinct(self, name: str) -> list[str]:
        return self.cells[name].distinct

    def levels(self, name: str) -> int:
        return len(self.distinct(name))

    def numeric_levels(self, name: str) -> int:
        return int((~np.isnan(self._parsed(name))).sum())

    def numbers(self, name: str) -> np.ndarray:
        """NaN where a cell holds none."""
        parsed = self._parsed(name)
        return np.where(np.abs(parsed) < LARGEST, parsed, np.nan)[self.codes(name)]

    def groups(self, columns: Iterable[str]) -> np.ndarray:
        """A number for each row, the same for rows that agree in these columns."""
        groups, size = np.zeros(self.rows, np.int64), 1
        for name in columns:
            if size > self.rows:
                groups, size = _renumbered(groups, size)
                if size == self.rows:
                    break
            groups, size = groups * self.levels(name) + self.codes(name), size * self.levels(name)
        return _renumbered(groups, size)[0]

    def count(self, columns: Iterable[str]) -> int:
        """How many combinations of these columns' values occur."""
        return self._count(frozenset(columns))

    def is_many_valued(self, name: str) -> bool:
        return self.numeric_levels(name) > max(2, self.rows / 2)

    def is_whole(self, name: str) -> bool:
        return not (np.nan_to_num(self._parsed(name)) % 1).any()

    def is_precise(self, name: str) -> bool:
        """Whether it has more values with several decimals than anyone would choose."""
        return sum(len(cell.partition(".")[2].rstrip("0")) > 1 for cell in self.distinct(name)) > 8

    def is_determined(self, name: str, by: Sequence[str]) -> bool:
        """Whether rows that agree in the columns `by` also agree in this one."""
        return self.count(by) == self.count([*by, name])

    def settings(self, columns: Iterable[str]) -> list[str]:
        """The columns that vary over a few levels."""
        return [name for name in columns if 1 < self.levels(name) <= self.few]

    def axes(self, columns: Iterable[str]) -> list[str]:
        """The settings that the other settings follow from, if most of their combinations occur. Else nothing."""
        axes: list[str] = []
        for name in sorted(self.settings(columns), key=self.levels):
            if not self.is_determined(name, axes):
                axes = [*(axis for axis in axes if not self.is_determined(axis, [name])), name]
                if 2 ** len(axes) > 2 * self.rows or self.count(axes) == self.rows:
                    break
        return axes if 4 * self.count(axes) >= 3 * math.prod(map(self.levels, axes)) else []

    def is_balanced(self, columns: Sequence[str]) -> bool:
        """Whether every combination of the columns' values occurs, and equally often."""
        counts = np.bincount(self.groups(columns))
        return len(counts) == math.prod(map(self.levels, columns)) and counts.min() == counts.max()

    def full_grid(self, columns: Iterable[str]) -> list[str]:
        """The axes, if there are several and all their combinations were run equally often. Else nothing."""
        axes = self.axes(columns)
        return axes if len(axes) > 1 and self.is_balanced(axes) else []

    def is_crossed(self, name: str, others: Iterable[str]) -> bool:
        """Whether each configuration of the others was run with each value of this column, as only a plan does."""
        settings = self.settings(others)
        return bool(settings) and self.count(settings) < self.count([*settings, name]) == (
            self.count(settings) * self.levels(name)
        )

    def follows_from(self, name: str, others: Sequence[str]) -> bool:
        """Whether the settings among the others account for this numeric column, and it has more levels than they."""
        own, axes = self.numeric_levels(name), self.axes(others)
        settings = axes or self.settings(others)
        # In a Latin square or a fractional design, an option too follows from the others, but has no more levels.
        if not settings or own <= max(2, *map(self.levels, settings)):
            return False
        if self.rows < _FEWEST_ROWS and self.is_whole(name) and len(self.full_grid(axes)) < 3:
            return False
        if len(axes) > 1 and self.is_determined(name, axes):
            return True
        # Constraints also tie an option with few levels to the others, but loosely.
        return self.explained(name, settings) > (0.9 if own <= self.few else _EXPLAINED)

    def depends_on(self, name: str, others: Sequence[str]) -> bool:
        """Weaker than `follows_from`, for a column that its name or its place already marks as measured."""
        settings = self.settings(others)
        if not settings or self.levels(name) < 2 or self.rows < _FEWEST_ROWS:
            return False
        if any(self.is_determined(name, [other]) for other in settings):
            return True
        if (axes := self.full_grid(settings)) and not self.is_balanced([name]):
            return not self.is_crossed(name, axes)
        return not all(self.is_balanced([name, other]) for other in settings) and (
            self.explained(name, settings) > _EXPLAINED
        )

    def explained(self, name: str, settings: Sequence[str]) -> float:
        """The share of the variance in a column's ranks that the settings explain; 0 if too few rows tell."""
        values = self.numbers(name)
        known = ~np.isnan(values)
        ranks = np.full(self.rows, (known.sum() + 1) / 2)
        ranks[known] = _ranks(values[known])
        if not settings or not ranks.var() > 0:
            return 0.0
        groups = self.groups(settings)
        if (spare := self.rows - groups.max() - 1) >= max(3, self.rows / 4):
            return float(1 - ((ranks - group_means(ranks, groups)) ** 2).sum() / spare / ranks.var(ddof=1))
        stride = math.ceil(self.rows / _MOST_ROWS)
        target = ranks[::stride]
        if 2 * sum(self.levels(setting) - 1 for setting in settings) >= len(target) or not target.var() > 0:
            return 0.0
        dummies = [self.codes(setting)[::stride, None] == np.arange(1, self.levels(setting)) for setting in settings]
        design = np.column_stack([np.ones(len(target)), *dummies])
        weights, _, rank, _ = np.linalg.lstsq(design, target)
        return float(1 - ((target - design @ weights) ** 2).sum() / (len(target) - rank) / target.var(ddof=1))

    def is_product(self, name: str, others: Iterable[str]) -> bool:
        """Whether this column is exactly a product of powers of others, as ranks are of nodes and ranks per node."""
        columns = [self.numbers(column)[:_MOST_ROWS] for column in (name, *self.settings(others))]
        if not (columns[0] > 0).all():
            return False
        target, *factors = (np.log(values) for values in columns if (values > 0).all())
        design = np.column_stack([np.ones(len(target)), *factors])
        return bool(np.abs(target - design @ np.linalg.lstsq(design, target)[0]).max() < 1e-9)
