"""Which of a table's numeric columns were measured, and which of those is the metric."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from influence.formats.tables import names
from influence.formats.tables.cells import canonical, is_absent
from influence.formats.tables.column import Column
from influence.formats.tables.quantities import holds_quantities
from influence.formats.tables.roles.statistics import ColumnStatistics, correlation

_MOST_RESULTS = 20


def is_switch(column: Column) -> bool:
    return all(is_absent(cell) or canonical(cell) in ("0", "1") for cell in column.distinct)


class MetricFinder:
    """`settings` are known to be options, `metrics` to be measured, and `undecided` could be either."""

    def __init__(
        self, stats: ColumnStatistics, settings: Sequence[str], metrics: Sequence[str], undecided: Sequence[str]
    ) -> None:
        self.stats, self.cells = stats, stats.cells
        self.settings, self.metrics, self.undecided = settings, list(metrics), list(undecided)
        self.numeric = [
            name for name in undecided if not is_switch(self.cells[name]) and holds_quantities(self.cells[name])
        ]

    def rest(self, name: str) -> list[str]:
        return [other for other in (*self.settings, *self.undecided) if other != name]

    def looks_measured(self, name: str) -> bool:
        stats, rest = self.stats, self.rest(name)
        if stats.is_many_valued(name) or stats.follows_from(name, rest):
            return True
        return names.sounds_measured(name) and (stats.is_precise(name) or stats.depends_on(name, rest))

    def in_a_plan(self, stated: Sequence[str]) -> str | None:
        """The metric of a table that may list configurations only, in which an option can have many values too."""
        for name in reversed(self.candidates(stated)):
            is_named = names.sounds_measured(name)
            if name == self.numeric[-1] and self.rest(name) and (is_named or self.looks_measured(name)):
                return name
            is_planned = bool(self.stats.full_grid(self.rest(name)))
            if (
                self.stats.follows_from(name, self.rest(name))
                or names.is_named(name, names.WHOLE_RUN)
                or (is_named and is_planned)
            ):
                return name
        return None

    def candidates(self, stated: Sequence[str]) -> list[str]:
        """The column that is the metric, or several if the table does not tell. `stated` have a stated direction."""
        has_name = any(map(names.sounds_measured, self.numeric))
        varied = [
            name for name in self.numeric if not has_name or self.stats.levels(name) > 1 or names.sounds_measured(name)
        ]
        main = [name for name in varied if name in stated or not self.describes_another(name)] or varied
        if not main:
            return []
        stats, last = self.stats, main[-1]
        named = [name for name in main if names.sounds_measured(name) or name in stated]
        measured = [name for name in named if self.looks_measured(name)]
        was_set = bool(stats.settings([last])) and stats.is_crossed(last, self.rest(last))
        if last in named and not was_set and (last in measured or not measured or not stats.settings([last])):
            return [*self._with_error_bar(last, measured), last]
        is_result = not was_set and self.looks_measured(last)
        if measured:
            # The table ends with an option, or with a result of which nothing is known.
            is_last = set(self.undecided[self.undecided.index(last) :]) <= set(self.numeric)
            return [*measured, last] if is_result and is_last else measured
        if was_set:
            richest = self._richest(main)
            found = [name for name in main if name in richest and stats.follows_from(name, self.rest(name))]
            if found or (not named and stats.is_balanced([last])):
                return found
        return named[-1:] if named and not is_result else [last]

    def _richest(self, columns: Sequence[str]) -> list[str]:
        """A result has more levels than the options, so among thousands of columns only these need a look."""
        return sorted(columns, key=self.stats.levels)[-_MOST_RESULTS:]

    def describes_another(self, name: str) -> bool:
        """Whether this is the spread, the least or the most of the runs whose mean stands in another column."""
        kind, is_spread = names.statistic(name)[0], names.sounds_like_spread(name)
        if not (is_spread or kind in ("deviation", "extreme")) or self.stats.is_crossed(name, self.rest(name)):
            return False
        centres = (
            other
            for other in (*self.metrics, *self._richest(self.numeric))
            if other != name and names.statistic(other)[0] in ("", "centre") and not names.sounds_like_spread(other)
        )
        return any(self._describes(name, other) and self._is_result(other) for other in centres)

    def _is_result(self, name: str) -> bool:
        is_named = names.sounds_measured(name) and not self.stats.settings([name])
        return name in self.metrics or is_named or self.looks_measured(name)

    def _describes(self, name: str, other: str) -> bool:
        (kind, quantity), (other_kind, other_quantity) = names.statistic(name), names.statistic(other)
        values, centre = self.stats.numbers(name), self.stats.numbers(other)
        if names.sounds_like_spread(name):
            return not (values < 0).any()
        is_kin = quantity == other_quantity or (other_kind == "centre" and not quantity)
        is_bare = not quantity and names.sounds_measured(other)
        if kind == "extreme":
            is_bound = not (values < centre).any() or not (values > centre).any()
            return (is_kin or is_bare) and is_bound and correlation(values, centre) > 0.5
        # A `sigma` may be an option, and a bare `error` that of the result.
        is_small = ((values >= 0) & (values < np.abs(centre))).sum() >= 0.8 * (~np.isnan(values)).sum()
        is_set = bool(self.stats.settings([name]))
        return not is_set and is_small and (is_kin or (is_bare and "err" not in name.lower()))

    def _with_error_bar(self, last: str, measured: list[str]) -> list[str]:
        """`error` after `time` may be the error of the result or that of the time, if its size would do for both."""
        if names.statistic(last) != ("deviation", ()) or len(measured) < 2:
            return []
        error, value = (np.abs(self.stats.numbers(name)) for name in (last, measured[-2]))
        return measured[-2:-1] if ((1e-4 * value < error) & (error < value / 2)).mean() > 0.8 else []

    def further(self) -> tuple[list[str], list[str]]:
        """The other measured columns, and those that could as well be options, with another answer."""
        self.numeric = [name for name in self.numeric if not names.sounds_like_input(name)]
        known = len(self.metrics)
        named = [name for name in self.numeric if names.sounds_measured(name) and self.looks_measured(name)]
        for name in [*filter(self.describes_another, self.numeric), *reversed(named)]:
            self._take(name)
        while neighbour := next(filter(self._continues_the_results, self._neighbours()), None):
            self._take(neighbour)
        doubtful = []
        for name in self._richest(self.numeric):
            rest = self.rest(name)
            if not self.stats.follows_from(name, rest) or self.stats.is_product(name, rest):
                continue
            if self.stats.full_grid(rest):
                self._take(name)
            elif self.stats.is_precise(name):  # Sizes are often chosen to suit the other options, but are whole.
                doubtful.append(name)
        found = set(self.metrics[known:])
        return [name for name in self.cells if name in found], doubtful

    def _take(self, name: str) -> None:
        if name in self.undecided and self.rest(name):
            self.metrics.append(name)
            self.undecided.remove(name)
            self.numeric.remove(name)

    def _in_order(self) -> list[str]:
        """The columns, read from the end at which the options stand."""
        used = {*self.settings, *self.undecided, *self.metrics}
        order = [name for name in self.cells if name in used]
        return order[::-1] if order[0] in self.metrics and order[-1] not in self.metrics else order

    def _neighbours(self) -> list[str]:
        """The numeric columns that stand beside a result."""
        order, metrics = self._in_order(), set(self.metrics)
        beside = {name for pair in pairwise(order) if not metrics.isdisjoint(pair) for name in pair}
        return [name for name in reversed(self.numeric) if name in beside and self.rest(name)]

    def _continues_the_results(self, name: str) -> bool:
        """Results stand together, and mostly after the options."""
        order, rest = self._in_order(), self.rest(name)
        before = order[: order.index(name)]
        follows_result = bool(before) and before[-1] in self.metrics
        if self.stats.follows_from(name, rest):
            return True
        earlier = [column for column in before if column not in self.metrics]
        if not earlier or self.stats.levels(name) < 2:
            return False
        if follows_result or self._stands_behind_a_result(earlier):
            is_trailing = follows_result and self.stats.is_many_valued(name)
            return is_trailing or self.stats.depends_on(name, earlier)
        # A count that grows with an option further left, as a circuit's multipliers do with its parallelism.
        values = self.stats.numbers(name)
        return any(
            self.stats.is_determined(name, [other]) and correlation(values, self.stats.numbers(other)) > 0.999
            for other in self.stats.settings(earlier[:-1])
            if self.stats.levels(other) > 2
        ) and not self.stats.is_determined(name, earlier[-1:])

    def _stands_behind_a_result(self, earlier: Sequence[str]) -> bool:
        """Whether the numeric columns at the end of these hold one that follows from those before it."""
        for at in range(len(earlier) - 1, max(0, len(earlier) - _MOST_RESULTS), -1):
            if earlier[at] not in self.numeric:
                break
            if self.stats.follows_from(earlier[at], earlier[:at]):
                return True
        return False
