"""Corrections to a prediction, and expected failures, from a configuration's own runs and its neighbours'."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from influence.core import Notice
from influence.model.coverage.failure_patterns import Condition, Pattern, find_patterns
from influence.model.coverage.measured import Measured
from influence.space import Expression, Space, row_keys, spread_out
from influence.trials import FAILED

_MOST_CELLS = 64  # into which the values of one number are divided
_FEWEST_FAILURES = 3  # to expect failure where no option value explains it
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The measured configurations, by cell. Methods take encoded rows (rows, options) and give (rows,).

    The neighbours in one cell differ only in options outside `relevant`, or in numbers that are nearest to the same
    measured value. The residuals and failures of those that were run are expected of the others.
    """

    space: Space
    measured: Measured
    predict: Callable[[np.ndarray], np.ndarray]
    relevant: Collection[str]

    def values(self, rows: np.ndarray, sign: int) -> np.ndarray:
        """The measured value, or else the predicted one, made worse by as much as the row's neighbours fell short.

        `sign` turns the metric into lower is better.
        """
        predicted = self.predict(rows)
        if not len(self.measured):
            return predicted
        known = self.measured.at(rows)
        residuals = np.array([self._residuals.get(key, np.nan) for key in self.cell_keys(rows)])
        shortfall = np.nan_to_num(np.maximum(sign * residuals, 0) + _TIE * (np.abs(predicted) + np.abs(residuals)))
        cases = [known.ok, known.status == "stopped"]
        return np.select(cases, [known.values, np.fmax(known.values, predicted)], predicted + sign * shortfall)

    def failures(self, rows: np.ndarray) -> np.ndarray:
        """For each row `failed` or `timeout` if it did, `likely` if it was not run and would fail, and else ""."""
        if not self.measured.failed.any():
            return np.full(len(rows), "")
        known = self.measured.at(rows)
        likely = self._in_regions(rows) | self.cell_failed(rows)
        return np.select([known.failed, likely & (known.status == "")], [known.status, "likely"], "")

    def reason(self, row: np.ndarray) -> str:
        """Why a likely failure is one."""
        columns = self.space.columns(row[None])
        for region, rule in zip(self.regions, self._rules, strict=True):
            if rule.holds(columns).all():
                return region_reason(region)
        return self._failing[self.cell_keys(row[None])[0]][1]

    def check(self, rows: np.ndarray, where: Callable[[int], str]) -> Iterator[Notice]:
        """Tell of the rows that failed, and of those that are likely to."""
        failures = self.failures(rows)
        if len(lost := np.flatnonzero(np.isin(failures, FAILED))):
            message = f"{len(lost):,} of {len(rows):,} rows failed when they were run; the first is {where(lost[0])}."
            yield Notice("known-failure", message, "A prediction holds only for a run that succeeds.")
        if len(likely := np.flatnonzero(failures == "likely")):
            message = f"{len(likely):,} of {len(rows):,} rows are likely to fail; the first is {where(likely[0])}."
            yield Notice("likely-failure", message, f"The reason: {self.reason(rows[likely[0]])}.")

    @cached_property
    def regions(self) -> list[Pattern]:
        """The parts of the space in which most configurations failed."""
        measured = self.measured
        lost = int(measured.failed.sum())
        if not lost:
            return []
        kinds = sorted((np.flatnonzero(measured.status == how) for how in FAILED), key=len, reverse=True)
        found = find_patterns(self.space, measured.matrix, [kind for kind in kinds if len(kind)])
        regions = [
            one
            for one in found or [Pattern((), "true", lost, len(measured))]
            if 2 * one.failed > one.tried and (one.conditions or one.failed >= _FEWEST_FAILURES)
        ]
        return sorted(dict.fromkeys([*regions, *self._without_success()]), key=lambda one: not one.conditions)

    def _without_success(self) -> Iterator[Pattern]:
        """The levels that only ever failed, and the ends of a range at which two or more did."""
        for factor in self.space.factors:
            codes = factor.codes(self.measured.matrix)
            bad, good = (codes[rows & ~np.isnan(codes)] for rows in (self.measured.failed, ~self.measured.failed))
            groups = []
            if factor.option.any_order:
                continue  # most orderings are run once, if at all
            if not factor.ordered:
                groups = [("==", level, (bad == level).sum()) for level in np.setdiff1d(bad, good)]
            elif len(good):
                ends = ((">=", np.min, bad[bad > good.max()]), ("<=", np.max, bad[bad < good.min()]))
                groups = [(test, nearest(beyond), len(beyond)) for test, nearest, beyond in ends if len(beyond) > 1]
            for test, level, count in groups:
                text, rule = Condition.of(factor, test, level)
                yield Pattern((text,), rule, int(count), int(count))

    @cached_property
    def _rules(self) -> list[Expression]:
        return [Expression(region.rule) for region in self.regions]

    def _in_regions(self, rows: np.ndarray) -> np.ndarray:
        inside, columns = np.zeros(len(rows), bool), self.space.columns(rows)
        for rule in self._rules:
            inside |= rule.holds(columns)
        return inside

    @cached_property
    def axes(self) -> dict[int, np.ndarray | None]:
        """The columns that define a cell. A number has its borders, halfway between the values that were run."""
        axes: dict[int, np.ndarray | None] = {}
        for column, option in enumerate(self.space.options):
            if option.name in self.relevant:
                codes = self.measured.matrix[:, column]
                run = spread_out(np.unique(codes[~np.isnan(codes)]), _MOST_CELLS)
                borders = np.sqrt(run[1:] * run[:-1]) if option.log and (run > 0).all() else (run[1:] + run[:-1]) / 2
                axes[column] = borders if option.ordered else None
        return axes

    def cells(self, column: int, codes: np.ndarray) -> np.ndarray:
        """What neighbours have in common in one of the `axes`. An inactive option gives infinity."""
        borders = self.axes[column]
        return np.where(np.isnan(codes), np.inf, codes if borders is None else np.searchsorted(borders, codes))

    def cell_keys(self, rows: np.ndarray) -> list[bytes]:
        cells = [self.cells(column, rows[:, column]) for column in self.axes]
        return row_keys(np.array(cells).reshape(len(cells), len(rows)).T)

    def cell_failed(self, rows: np.ndarray) -> np.ndarray:
        return np.array([key in self._failing for key in self.cell_keys(rows)], bool)

    def _by_cell(self, rows: np.ndarray, numbers: np.ndarray) -> dict[bytes, list[float]]:
        cells: dict[bytes, list[float]] = {}
        for key, number in zip(self.cell_keys(rows), numbers.tolist(), strict=True):
            cells.setdefault(key, []).append(number)
        return cells

    @cached_property
    def _residuals(self) -> dict[bytes, float]:
        """For each cell, the median of measured less predicted. A lower bound counts if it is the higher."""
        measured = self.measured
        residuals = measured.values - self.predict(measured.matrix)
        informative = measured.ok | (residuals > 0)
        cells = self._by_cell(measured.matrix[informative], residuals[informative])
        return {key: median(cell) for key, cell in cells.items()}

    @property
    def failing_cells(self) -> list[tuple[np.ndarray, str]]:
        """One row of each cell that is likely to fail, and the reason."""
        return list(self._failing.values())

    @cached_property
    def _failing(self) -> dict[bytes, tuple[np.ndarray, str]]:
        """The cells in which most failed, for no reason that a region gives."""
        outside = ~self._in_regions(self.measured.matrix)
        rows, lost = self.measured.matrix[outside], self.measured.failed[outside]
        examples = dict(zip(self.cell_keys(rows[lost]), rows[lost], strict=True))
        return {
            key: (examples[key], _failed(int(sum(cell)), len(cell), "most like it"))
            for key, cell in self._by_cell(rows, lost).items()
            if 2 * sum(cell) > len(cell)
        }


def region_reason(region: Pattern) -> str:
    return _failed(region.failed, region.tried, f"with {region.text}" if region.conditions else "like it")


def _failed(failed: int, tried: int, which: str) -> str:
    share = "the one configuration" if tried == 1 else f"{failed:,} of the {tried:,} configurations"
    return f"{share} {which} failed"
