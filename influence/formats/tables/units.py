"""Columns that give the unit of the metric beside them."""

import re

import numpy as np

from influence.core import SECONDS_IN, InfluenceError, is_time, listed
from influence.formats.tables.names import words
from influence.formats.tables.quantities import Quantities
from influence.formats.tables.table import Table, UnclearTableError
from influence.space import quote_name, quote_value

_NAME = re.compile(r"(\w+[ _])?units?", re.IGNORECASE)
_UNIT = re.compile(r"\S{1,12}/\w{1,6}|[nuµμm]?s|secs?|(nano|micro|milli)?seconds|%|[kKMGT]?(i?B|Hz|J|W|(?i:flops?))|")


def unit_column(table: Table) -> str | None:
    for name in filter(_NAME.fullmatch, table.columns):
        cells = table.cells[name].distinct
        if 2 * sum(bool(cell and _UNIT.fullmatch(cell)) for cell in cells) >= max(1, sum(map(bool, cells))):
            return name
    return None


def has_unit_in(table: Table, name: str, metric: str) -> bool:
    """Whether the column of units `name` is this metric's. In `size,unit,time` with KB and MB, it is an option's."""
    if owner := words(name)[:-1]:
        return set(owner) <= set(words(metric))
    is_beside = table.columns.index(name) == table.columns.index(metric) + 1
    return is_beside or all(is_time("", unit) for unit in table.cells[name].distinct if unit)


def in_one_unit(table: Table, name: str, quantities: Quantities) -> Quantities:
    """The metric with the unit that the column `name` gives each row. Different units of time are converted."""
    column = table.cells[name]
    units = [unit for unit in column.rows(~np.isnan(quantities.values)).distinct if unit]
    if len(units) < 2:
        return Quantities(quantities.values, next(iter(units), ""))
    if not set(units) <= SECONDS_IN.keys():
        raise _mixed(table, name, units)
    return Quantities(quantities.values * column.map(lambda unit: SECONDS_IN.get(unit, np.nan), float), "s")


def _mixed(table: Table, name: str, cells: list[str]) -> InfluenceError:
    return UnclearTableError(
        f"the rows measure different things: column {name!r} holds {listed(cells, 6)}",
        where=table.first(name, cells[1]),
        fix=f'Keep one kind, as with --where "{quote_name(name)} == {quote_value(cells[0])}".',
    )
