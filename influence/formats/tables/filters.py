"""Keep the rows of a table that meet the user's conditions."""

import re
from collections.abc import Sequence

import numpy as np

from influence.core import InfluenceError, brief, listed, located
from influence.formats.tables.cells import is_number, truth
from influence.formats.tables.quantities import holds_quantities, read_quantities
from influence.formats.tables.table import Table
from influence.formats.tables.values import typed
from influence.space import Expression, quote_name, quote_value


def matching_rows(table: Table, conditions: Sequence[str], metrics: Sequence[str]) -> np.ndarray:
    """A condition may name any column, also a metric or one that is not used."""
    keep = np.ones(len(table.lines), bool)
    for text in conditions:
        condition = _condition(text, table)
        quoted = [node.value for node in condition.tree.walk() if node.op == "const" and isinstance(node.value, str)]
        keep &= condition.holds({name: _column(table, name, name in metrics, quoted) for name in condition.names})
        if not keep.any():
            seen = "; ".join(
                f"{name} holds {listed(map(repr, table.cells[name].distinct), 6)}" for name in condition.names
            )
            fix = f"Check the condition; text needs quotes. {seen}."
            raise InfluenceError(f"no row is left after {brief(text)}", where=table.path, fix=fix)
    return keep


def filtered_columns(table: Table, conditions: Sequence[str]) -> list[str]:
    return [name for text in conditions for name in _condition(text, table).names]


def _condition(text: str, table: Table) -> Expression:
    with located("--where"):
        condition = Expression(_spelt_out(text, table))
        condition.check_names(dict.fromkeys(table.columns), "column")
    return condition


def _spelt_out(text: str, table: Table) -> str:
    """A shell eats quotes, so `revision=2.4.0` will do where that is a column and one of its cells."""
    name, _, value = (part.strip() for part in text.replace("==", "=", 1).partition("="))
    if name not in table.cells or not value or value in table.cells or (is_number(value) and "==" in text):
        return text
    is_word = "==" not in text and re.fullmatch(r"[^\W\d][\w.:/]*", value) and truth(value) is None
    return f"{quote_name(name)} == {quote_value(value)}" if is_word or value in table.cells[name].distinct else text


def _column(table: Table, name: str, is_metric: bool, quoted: list[str]) -> np.ndarray:
    cells = table.cells[name]
    if is_metric and holds_quantities(cells):
        return read_quantities(table, name).values
    if not set(quoted).isdisjoint(cells.distinct):  # `release == '2.4'` means the text, though it looks like a number
        return cells.map(lambda cell: cell or None)
    values = typed(cells)
    if any(isinstance(value, str) for value in values):  # `threads == 4` still holds beside `auto`
        return np.array([float(v) if v and is_number(v) else v for v in values], object)[cells.codes]
    return np.array(values, float)[cells.codes]
