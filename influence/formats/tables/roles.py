"""Decide which columns of a table are options, inputs and metrics, and say so wherever it is a judgement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from influence.core.errors import InfluenceError, brief, did_you_mean, listed
from influence.core.notices import Notice
from influence.formats.tables import evidence, names
from influence.formats.tables.cells import is_absent, is_date, is_number
from influence.formats.tables.quantities import CLEAN_EXITS, holds_quantities, is_nearly_a_number, outcome
from influence.formats.tables.table import Table
from influence.formats.tables.units import unit_column

_OVERRIDE = "If that is wrong, list the options with --options."


@dataclass
class Roles:
    options: list[str] = field(default_factory=list)
    """In the table's order, inputs among them."""
    inputs: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    """The chosen ones first."""
    status: str | None = None
    notices: list[Notice] = field(default_factory=list)
    unit: str | None = None
    """The column that holds the chosen metric's unit."""


@dataclass(frozen=True)
class Wishes:
    """What the user, or a space, has said about the columns."""

    metrics: Sequence[str] = ()
    options: Sequence[str] | None = None
    inputs: Sequence[str] = ()
    space: Sequence[str] | None = None
    """The columns that are options of a given space."""
    needs_metric: bool = True


def assign_roles(table: Table, wishes: Wishes) -> Roles:
    return _Judge(table, wishes).roles()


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


class _Judge:
    def __init__(self, table: Table, wishes: Wishes) -> None:
        self.table, self.cells, self.wishes = table, table.cells, wishes
        self.inputs = [find_column(table, name) for name in wishes.inputs]
        self.fixed = {*self.inputs, *(wishes.space or ()), *(find_column(table, n) for n in wishes.options or ())}
        self.metrics = list(dict.fromkeys(find_column(table, name) for name in wishes.metrics))
        self.notices: list[Notice] = []
        if both := [name for name in self.metrics if name in self.fixed]:
            raise InfluenceError(
                f"{both[0]!r} is an option, not a metric", where=table.path, fix="Name another metric."
            )
        self.open = [name for name in table.columns if name not in self.fixed and name not in self.metrics]
        if wishes.space is not None and "root" in self.open and self._is_switch("root"):
            self._close(["root"])  # SPL Conqueror's tables have this column, and its models need not declare it.

    def roles(self) -> Roles:
        # Words tell more than an exit code, such as a time-out.
        outcomes = sorted(filter(self._is_status, reversed(self.open)), key=names.sounds_like_exit_code)
        status = self.table.status or next(iter(outcomes), None)
        self._close([self.table.status] if self.table.status else outcomes)
        unit = unit_column(self.table) if self.table.metrics is None else None
        unit = unit if unit in self.open else None
        self._close([unit] if unit else [])
        if self.table.metrics is not None:
            self._take_declared_metrics()
        else:
            self._take_sparse_metric()
            self._set_aside([name for name in self.open if self._is_bookkeeping(name)])
            self._choose_metric()
            self._find_other_metrics()
        if self.wishes.options is not None:
            self.open = []
        self._find_inputs()
        chosen = self.fixed.union(self.open)
        if not chosen:
            fix = "A table needs a column for each option, and one for what was measured."
            raise InfluenceError(
                f"no column is left for an option among {listed(self.cells)}", where=self.table.path, fix=fix
            )
        options = [name for name in self.table.columns if name in chosen]
        return Roles(options, self.inputs, self.metrics, status, self.notices, unit)

    def _close(self, columns: Sequence[str]) -> None:
        self.open = [name for name in self.open if name not in columns]

    def _note(self, kind: str, message: str, advice: str = "") -> None:
        self.notices.append(Notice(kind, f"{self.table.path}: {message}.", advice))

    def _is_status(self, name: str) -> bool:
        if names.sounds_like_exit_code(name):
            return self.cells[name].isin(CLEAN_EXITS).any()
        if not names.sounds_like_status(name) or holds_quantities(self.cells[name]):
            return False
        outcomes = {outcome(word) for word in self.cells[name].unique()}
        return "ok" in outcomes or set(self.cells[name]) <= {"failed", "timeout", "stopped"}

    def _is_bookkeeping(self, name: str) -> bool:
        column = self.cells[name]
        distinct = column.unique()
        if not any(distinct) or (names.sounds_like_remark(name) and not set(distinct) <= {"0", "1"}):
            return True
        if all(is_date(cell) or not cell for cell in distinct) and not names.sounds_like_input(name):
            return True
        if len(self.open) + len(self.fixed) + len(self.metrics) <= 2:
            return False
        is_label = len(distinct) == len(column) > 20 and not holds_quantities(column) and self._has_settings()
        if not names.sounds_like_counter(name):
            return is_label
        numbered = all(cell.isdigit() and is_number(cell) for cell in distinct) and len(distinct) > 1
        if not numbered or len(distinct) == len(column):
            return len(distinct) == len(column)
        numbers = sorted(float(cell) for cell in distinct)
        return numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1 and (numbers != [0, 1] or "re" in name)

    def _has_settings(self) -> bool:
        """Whether some column repeats its values, as an option does."""
        return any(2 * self.cells[other].nunique() <= len(self.cells) for other in self.table.columns)

    def _set_aside(self, columns: list[str]) -> None:
        self._close(columns)
        if (filled := [name for name in columns if any(self.cells[name])]) and self.wishes.options is None:
            self._note("unused-columns", f"not used, as labels, dates or remarks: {listed(filled)}", _OVERRIDE)

    def _take_declared_metrics(self) -> None:
        declared = [metric.name for metric in self.table.metrics or () if metric.name in self.open]
        if declared[1:] and not self.metrics and self.wishes.needs_metric:
            message = f"the metric is {declared[0]!r}; the file also has {listed(declared[1:])}"
            self._note("metric", message, "Choose another with --metric.")
        self.metrics += declared
        self._close(declared)
        if self.wishes.needs_metric and not self.metrics:
            raise self._no_metric()

    def _no_metric(self) -> InfluenceError:
        cause = f"no column holds measured numbers; the columns are {listed(self.cells)}"
        return InfluenceError(cause, where=self.table.path, fix="Add a column for the metric.")

    def _take_sparse_metric(self) -> None:
        """A last column such as `time` is the metric even if few runs gave a plain number, or none."""
        if self.metrics or not self.wishes.needs_metric or not self.open or not names.sounds_measured(self.open[-1]):
            return
        column = self.cells[self.open[-1]]
        distinct = column.unique()
        has_numbers = any(map(is_number, distinct)) or 2 * sum(map(is_nearly_a_number, distinct)) > len(column)
        if all(map(is_absent, distinct)) or (has_numbers and not holds_quantities(column)):
            self._take_metric(self.open[-1])

    def _choose_metric(self) -> None:
        if self.metrics:
            return
        numeric = [name for name in self.open if holds_quantities(self.cells[name]) and not self._is_switch(name)]
        last = numeric[-1] if numeric else None
        if self.open and last != self.open[-1]:
            # The table does not end with its metric, so a name is the better guide.
            named = [name for name in numeric if names.sounds_measured(name)]
            ends_in_numbers = holds_quantities(self.cells[self.open[-1]])
            last = named[-1] if named else self.open[-1] if ends_in_numbers else last
        if not self.wishes.needs_metric and (last is None or not self._could_be_the_metric(last)):
            return
        if last is None:
            raise self._no_metric()
        self._take_metric(last)

    def _take_metric(self, last: str) -> None:
        self.metrics.append(last)
        self._close([last])
        which = "the last column" if last == self.table.columns[-1] else "the last column that looks measured"
        if self.wishes.needs_metric:
            self._note("metric", f"the metric is {last!r}, {which}", "Choose another with --metric.")
        else:
            self._note("metric", f"{last!r}, {which}, is read as a metric, not as an option")

    def _could_be_the_metric(self, name: str) -> bool:
        """In a list of configurations, which need not have one."""
        column = self.cells[name]
        if not self._rest(name) or self._is_switch(name):
            return False
        return names.sounds_measured(name) or evidence.is_many_valued(column) or self._follows(name)

    def _is_switch(self, name: str) -> bool:
        return all(is_absent(cell) or cell in ("0", "1", "0.0", "1.0") for cell in self.cells[name].unique())

    def _rest(self, name: str) -> list[str]:
        return [other for other in (*sorted(self.fixed), *self.open) if other != name]

    def _follows(self, name: str) -> bool:
        return evidence.follows_from(self.cells, name, self._rest(name))

    def _find_other_metrics(self) -> None:
        if not self.metrics:
            return
        numeric = [name for name in self.open if holds_quantities(self.cells[name])]
        if self.wishes.options is not None:
            found = numeric
        elif self.wishes.space is not None:
            found = [name for name in numeric if not self._is_extra_input(name)]
        else:
            found = self._measured_among(numeric)
        self.metrics += found
        self._close(found)
        if found and self.wishes.options is None:
            self._note("other-metrics", f"read as further metrics, not as options: {listed(found)}", _OVERRIDE)

    def _is_extra_input(self, name: str) -> bool:
        """Whether a numeric column that the space lacks was varied on purpose, like the size of a problem."""
        if names.sounds_like_input(name):
            return True
        if names.sounds_measured(name) or evidence.is_many_valued(self.cells[name]):
            return False
        varied = not evidence.is_determined(self.cells, name, sorted(self.fixed))
        return varied and 4 * self.cells[name].nunique() <= len(self.cells) and not self._follows(name)

    def _measured_among(self, numeric: list[str]) -> list[str]:
        numeric = [name for name in numeric if not self._is_switch(name) and not names.sounds_like_input(name)]
        found = [name for name in numeric if names.sounds_measured(name) and self._bears_out_its_name(name)]
        if len(found) == len(self.open) and not self.fixed:
            found = found[1:]
        self._close(found)
        # Metrics stand together, so the search spreads from the chosen one and ends at the first option.
        at = self.table.columns.index(self.metrics[0])
        before, after = self.table.columns[:at], self.table.columns[at + 1 :]
        has_options_before = any(name in self.open or name in self.fixed for name in before)
        for side in (after, before[::-1]):
            for name in [name for name in side if name in self.open]:
                many = name in numeric and evidence.is_many_valued(self.cells[name])
                trails = many and side is after and has_options_before
                if name not in numeric or not self._rest(name) or not (trails or self._follows(name)):
                    break
                found.append(name)
                self._close([name])
        self._flag_doubts(numeric)
        return [name for name in self.table.columns if name in found]

    def _bears_out_its_name(self, name: str) -> bool:
        levels = self.cells[name].unique()
        precise = sum(len(cell.partition(".")[2].rstrip("0")) > 1 for cell in levels) > 8
        return evidence.is_many_valued(self.cells[name]) or precise or self._follows(name)

    def _flag_doubts(self, numeric: list[str]) -> None:
        kept = [name for name in numeric if name in self.open and self.cells[name].nunique() > 1]
        doubtful = [name for name in kept if names.sounds_measured(name) or evidence.is_many_valued(self.cells[name])]
        richest = max(kept, key=lambda name: self.cells[name].nunique(), default=None)
        if richest and not doubtful and evidence.follows_from(self.cells, richest, self._rest(richest), surely=False):
            doubtful = [richest]
        if doubtful and len(self.open) > 1:
            self._note(
                "doubtful-options", f"read as options, though they could be metrics: {listed(doubtful)}", _OVERRIDE
            )

    def _find_inputs(self) -> None:
        """With a space, any column that is left was varied from outside it."""
        if self.wishes.space is not None:
            self.inputs += self.open
            return
        found = [name for name in self.open if names.sounds_like_input(name) and self._is_text(name)]
        self.inputs += found if len(found) < len(self.open) else []

    def _is_text(self, name: str) -> bool:
        return not all(is_number(cell) or is_absent(cell) for cell in self.cells[name].unique())
