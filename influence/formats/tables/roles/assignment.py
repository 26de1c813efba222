"""Decide which columns of a table are options, inputs and metrics, and stop where the table does not tell."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from influence.core import InfluenceError, Notice, brief, did_you_mean, listed
from influence.formats.tables import names
from influence.formats.tables.cells import is_absent, is_number
from influence.formats.tables.quantities import holds_quantities, is_nearly_a_number, outcome
from influence.formats.tables.roles import bookkeeping
from influence.formats.tables.roles.failures import UnknownCodeError, outcomes_in
from influence.formats.tables.roles.metrics import MetricFinder, is_switch
from influence.formats.tables.roles.statistics import ColumnStatistics
from influence.formats.tables.table import Table, UnclearTableError
from influence.formats.tables.units import has_unit_in, unit_column
from influence.space import quote_name

_OVERRIDE = "If that is wrong, list the options with --options."


@dataclass
class ColumnRoles:
    options: list[str] = field(default_factory=list)
    """In the table's order, inputs among them."""
    inputs: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    """The chosen ones first."""
    outcomes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The columns that tell how runs ended, and the status that each of their cells stands for."""
    notices: list[Notice] = field(default_factory=list)
    unit: str | None = None
    """The column that holds the chosen metric's unit."""


@dataclass(frozen=True)
class ColumnHints:
    """What the user, or a space, has said about the columns."""

    metrics: Sequence[str] = ()
    options: Sequence[str] | None = None
    inputs: Sequence[str] = ()
    space: Sequence[str] | None = None
    """The columns that are options of a given space."""
    needs_metric: bool = True
    filtered: Sequence[str] = ()
    """The columns by which rows are selected."""


def assign_roles(table: Table, hints: ColumnHints) -> ColumnRoles:
    return _RoleAssigner(table, hints).roles()


def find_column(table: Table, name: str) -> str:
    """The column that the user means: case and a unit in brackets may be left out where that is unambiguous."""
    if name in table.cells:
        return name
    alike = [c for c in table.columns if name.casefold() in (c.casefold(), names.split_unit(c)[0].casefold())]
    if len(alike) != 1:
        raise InfluenceError(
            f"there is no column {brief(name)}", where=table.path, fix=did_you_mean(name, table.columns)
        )
    return alike[0]


class _RoleAssigner:
    def __init__(self, table: Table, hints: ColumnHints) -> None:
        self.table, self.cells, self.hints = table, table.cells, hints
        self.stats = ColumnStatistics(table.cells, len(table.lines))
        self.inputs = [find_column(table, name) for name in hints.inputs]
        self.fixed = {*self.inputs, *(hints.space or ()), *(find_column(table, n) for n in hints.options or ())}
        self.metrics = list(dict.fromkeys(find_column(table, name) for name in hints.metrics))
        self.notices: list[Notice] = []
        if both := [name for name in self.metrics if name in self.fixed]:
            raise InfluenceError(
                f"{both[0]!r} is an option, not a metric", where=table.path, fix="Name another metric."
            )
        self.open = [name for name in table.columns if name not in self.fixed and name not in self.metrics]
        if hints.space is not None and "root" in self.open and is_switch(self.cells["root"]):
            self._close(["root"])  # SPL Conqueror's tables have this column, and its models need not declare it.

    def roles(self) -> ColumnRoles:
        outcomes, unit = self._take_outcomes(), None
        if self.table.metrics is not None:
            self._take_declared_metrics()
        else:
            if (unit := unit_column(self.table)) not in self.open:
                unit = None
            self._close([unit] if unit else [])
            self._take_sparse_metric()
            clocks = self._set_bookkeeping_aside()
            self._choose_metric(clocks)
            self._find_other_metrics()
            owners = [name for name in self.metrics if unit and has_unit_in(self.table, unit, name)]
            self.open += [unit] if unit and not owners else []
            unit = unit if owners[:1] == self.metrics[:1] else None
        if self.hints.options is not None:
            self.open = []
        self._find_inputs()
        chosen = self.fixed.union(self.open)
        if not chosen:
            fix = "A table needs a column for each option, and one for what was measured."
            raise InfluenceError(
                f"no column is left for an option among {listed(self.cells)}", where=self.table.path, fix=fix
            )
        options = [name for name in self.table.columns if name in chosen]
        return ColumnRoles(options, self.inputs, self.metrics, outcomes, self.notices, unit)

    def _close(self, columns: Sequence[str]) -> None:
        closed = set(columns)
        self.open = [name for name in self.open if name not in closed]

    def _note(self, kind: str, message: str, advice: str = "") -> None:
        self.notices.append(Notice(kind, f"{self.table.path}: {message}.", advice))

    def _rest(self, name: str) -> list[str]:
        return [other for other in (*sorted(self.fixed), *self.open) if other != name]

    def _finder(self) -> MetricFinder:
        return MetricFinder(self.stats, sorted(self.fixed), self.metrics, self.open)

    def _take_outcomes(self) -> dict[str, dict[str, str]]:
        if status := self.table.status:
            self._close([status])
            return {status: {word: outcome(word) for word in self.stats.distinct(status) if word}}
        outcomes, columns = {}, [*sorted(self.fixed), *self.open]
        for name in self.open:
            try:
                if found := outcomes_in(self.stats, name, columns):
                    outcomes[name] = found
            except UnknownCodeError:
                outcomes[name] = {}
                if name not in self.hints.filtered and self.hints.needs_metric:
                    codes = [code for code, _ in self.cells[name].counts().most_common()]
                    raise UnclearTableError(
                        f"column {name!r} tells how the runs ended, but not which of {listed(codes, 6)} means success",
                        where=self.table.path,
                        fix=f'Keep the good runs, as with --where "{quote_name(name)} == {codes[0]}".',
                    ) from None
        self._close(list(outcomes))
        return outcomes

    def _set_bookkeeping_aside(self) -> list[str]:
        """Returns the columns that could be clocks or metrics."""
        before, doubtful = self.open, []
        self._close([name for name in self.open if bookkeeping.is_label(self.stats, name)])
        for name in [name for name in self.open if bookkeeping.could_count(self.stats, name)]:
            others = [*self._rest(name), *self.metrics]
            is_clock = bookkeeping.is_clock(self.stats, name, others)
            doubtful += [name] * (is_clock is None)
            if is_clock or bookkeeping.is_counter(self.stats, name, others):
                self._close([name])
        kept = set(self.open)
        unused = [name for name in before if name not in kept and any(self.cells[name].distinct)]
        if unused and self.hints.options is None:
            self._note("unused-columns", f"not used, as labels, counters, seeds or clocks: {listed(unused)}", _OVERRIDE)
        return doubtful

    def _take_declared_metrics(self) -> None:
        declared = [metric.name for metric in self.table.metrics or () if metric.name in self.open]
        if declared[1:] and not self.metrics and self.hints.needs_metric:
            message = f"the metric is {declared[0]!r}; the file also has {listed(declared[1:])}"
            self._note("metric", message, "Choose another with --metric.")
        self.metrics += declared
        self._close(declared)
        if self.hints.needs_metric and not self.metrics:
            raise self._no_metric()

    def _no_metric(self) -> InfluenceError:
        cause = f"no column holds measured numbers; the columns are {listed(self.cells)}"
        return InfluenceError(cause, where=self.table.path, fix="Add a column for the metric.")

    def _take_sparse_metric(self) -> None:
        """A last column such as `time` is the metric even if few runs gave a plain number, or none."""
        if self.metrics or not self.hints.needs_metric or not self.open:
            return
        last = self.open[-1]
        if not names.sounds_measured(last) or names.sounds_like_spread(last) or names.statistic(last)[0] == "deviation":
            return
        distinct = self.stats.distinct(last)
        has_numbers = any(map(is_number, distinct)) or 2 * sum(map(is_nearly_a_number, distinct)) > self.stats.rows
        is_sparse = (
            has_numbers and not holds_quantities(self.cells[last]) and not bookkeeping.is_label(self.stats, last)
        )
        if is_sparse or all(map(is_absent, distinct)):
            self._take_metric(last)

    def _choose_metric(self, clocks: list[str]) -> None:
        if self.metrics:
            return
        finder = self._finder()
        stated = list(self.table.goals)
        if not self.hints.needs_metric:
            if found := finder.in_a_plan(stated):
                self._take_metric(found)
            return
        candidates = finder.candidates(stated)
        if not finder.numeric:
            candidates = [name for name in self.open[-1:] if holds_quantities(self.cells[name])]
        if not candidates and finder.numeric:
            raise UnclearTableError(
                f"no column looks measured: each value of {finder.numeric[-1]!r} occurs with every configuration",
                where=self.table.path,
                fix="Add a column for the metric, or name it with --metric.",
            )
        if not candidates:
            raise self._no_metric()
        why = ""
        if candidates[-1] in clocks:
            why = f"; {candidates[-1]!r} only ever rises, as a running clock does"
            candidates = [name for name in finder.numeric if name in candidates or finder.looks_measured(name)]
        if candidates[1:]:
            raise UnclearTableError(
                f"the metric could be any of {listed(map(repr, candidates))}{why}",
                where=self.table.path,
                fix=f"Name it, as with --metric {candidates[0]!r}.",
            )
        self._take_metric(candidates[0])

    def _take_metric(self, name: str) -> None:
        self.metrics.append(name)
        self._close([name])
        which = "the last column" if name == self.table.columns[-1] else "the last column that looks like a result"
        if self.hints.needs_metric:
            self._note("metric", f"the metric is {name!r}, {which}", "Choose another with --metric.")
        else:
            self._note("metric", f"{name!r}, {which}, is read as a metric, not as an option")

    def _find_other_metrics(self) -> None:
        if not self.metrics:
            return
        found = [name for name in self.open if holds_quantities(self.cells[name])]
        doubtful: list[str] = []
        if self.hints.options is None and self.hints.space is not None:
            found = [name for name in found if not self._is_extra_input(name)]
        elif self.hints.options is None:
            found, doubtful = self._finder().further()
        self.metrics += found
        self._close(found)
        if doubtful and self.hints.needs_metric:
            without = ",".join(name for name in self.open if name not in doubtful)
            raise UnclearTableError(
                f"{listed(map(repr, doubtful))} could be set, or be a result: it goes with the other options",
                where=self.table.path,
                fix=f"Pass --options {','.join(self.open)!r} if it was set, or else --options {without!r}.",
            )
        scattered = [name for name in self.open if self.stats.is_many_valued(name)]
        if scattered and self.hints.options is None and self.stats.full_grid(self.open):
            self._note(
                "doubtful-options", f"read as options, though they could be metrics: {listed(scattered)}", _OVERRIDE
            )
        if found and self.hints.options is None:
            self._note("other-metrics", f"read as further metrics, not as options: {listed(found)}", _OVERRIDE)

    def _is_extra_input(self, name: str) -> bool:
        """Whether a numeric column that the space lacks was varied on purpose, like the size of a problem."""
        if names.sounds_like_input(name):
            return True
        if names.sounds_measured(name) or self.stats.is_many_valued(name):
            return False
        varied = not self.stats.is_determined(name, sorted(self.fixed))
        is_few = 4 * self.stats.levels(name) <= self.stats.rows
        return varied and is_few and not self.stats.follows_from(name, self._rest(name))

    def _find_inputs(self) -> None:
        """With a space, any column that is left was varied from outside it."""
        if self.hints.space is not None:
            self.inputs += self.open
            return
        found = [name for name in self.open if names.sounds_like_input(name) and self._is_text(name)]
        found = [name for name in self.open if name in self.table.inputs] or found
        self.inputs += found if len(found) < len(self.open) else []

    def _is_text(self, name: str) -> bool:
        return not all(is_number(cell) or is_absent(cell) for cell in self.stats.distinct(name))
