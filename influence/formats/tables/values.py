"""Give the columns of a table their types, where no space says what they are."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from influence.core import Notice
from influence.formats.tables.cells import is_absent, is_number, number, truth
from influence.formats.tables.table import Table


def map_cells(column: pd.Series, read: Callable[[str], Any], dtype: type = object) -> np.ndarray:
    """Read each different cell once."""
    positions, distinct = pd.factorize(column)
    return np.array([read(cell) for cell in distinct], dtype)[positions]


def typed(column: pd.Series) -> np.ndarray:
    """Booleans, numbers or text, with None for an empty cell."""
    given = [cell for cell in column.unique() if not is_absent(cell)]
    read: Callable[[str], Any] = str
    if all(is_number(cell) and math.isfinite(float(cell)) for cell in given):
        read = str if _are_versions(given) else number
    elif all(truth(cell) is not None or cell in ("0", "1") for cell in given):
        read = _boolean
    return map_cells(column, lambda cell: None if is_absent(cell) else read(cell))


def _boolean(cell: str) -> bool:
    return truth(cell) or cell == "1"


def _are_versions(cells: list[str]) -> bool:
    """`1.1` beside `1.10`, and no other padded number: two labels, not two spellings of one number."""
    present = set(cells)
    padded = [cell for cell in cells if cell.endswith("0") and len(cell.partition(".")[2]) > 1]
    return any(cell.endswith(".10") and cell[:-1] in present for cell in padded) and all(
        cell.endswith((".10", ".20", ".30")) for cell in padded
    )


def doubts(table: Table, name: str, values: np.ndarray) -> list[Notice]:
    """Point out what looks like a slip of the keyboard in a column that was read as a choice."""
    levels = [level for level in pd.unique(values) if isinstance(level, str)]
    words = [level for level in levels if not is_number(level) and truth(level) is None]
    if 0 < len(words) <= 2 <= len(levels) - len(words) and len(levels) > 2 * len(words):
        message = f"{table.first(name, words[0])}: {words[0]!r} makes column {name!r} a choice between labels."
        return [Notice("mixed-column", message, "If that is a slip, correct the cell.")]
    spellings: dict[str, str] = {}
    for level in levels:
        if len(level) > 1 and (other := spellings.setdefault(_bare(level), level)) != level:
            message = f"{table.first(name, level)}: {level!r} and {other!r} in column {name!r} count as different."
            return [Notice("mixed-column", message, "If they are the same, spell them alike.")]
    return []


def without_slips(table: Table, columns: Sequence[str]) -> Table:
    """A word that occurs once, and else often but for its case or a stray sign, is that word."""
    for name in columns:
        counts = table.cells[name].value_counts()
        usual = {_bare(level): level for level in counts.index[counts >= 3][::-1] if level[:2].isalpha() and level[1:]}
        rare = counts.index[counts == 1] if usual else []
        slips = {level: usual[_bare(level)] for level in rare if _bare(level) in usual}
        if slips:
            slip, level = next(iter(slips.items()))
            notice = Notice("spelling", f"{table.first(name, slip)}: {slip!r} in column {name!r} is read as {level!r}.")
            cells = table.cells.copy()
            cells[name] = cells[name].replace(slips)
            table = replace(table, cells=cells, notices=(*table.notices, notice))
    return table


def _bare(level: str) -> str:
    """Without what people vary by accident: letter case and width, the kind of gap, and stray signs at the ends."""
    text = unicodedata.normalize("NFKC", level).casefold().strip(".,;:*_'\"` ")
    return re.sub(r"(?<=\w)[-_\s]+", " ", text) or level
