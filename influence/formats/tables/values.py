"""Give the columns of a table their types, where no space says what they are."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from influence.core import Notice
from influence.formats.tables.cells import is_absent, is_finite_number, is_number, number, truth
from influence.formats.tables.column import Column
from influence.formats.tables.table import Table


def typed(column: Column) -> list[Any]:
    """The value of each different cell: booleans, numbers or text, with None for an empty one."""
    given = [cell for cell in column.distinct if not is_absent(cell)]
    read: Callable[[str], Any] = str
    if all(map(is_finite_number, given)):
        read = str if _are_versions(given) else float if any(float(cell) % 1 for cell in given) else number
    elif all(truth(cell) is not None or cell in ("0", "1") for cell in given):
        read = _boolean
    return [None if is_absent(cell) else read(cell) for cell in column.distinct]


def _boolean(cell: str) -> bool:
    return truth(cell) or cell == "1"


def _are_versions(cells: list[str]) -> bool:
    """`1.1` beside `1.10`, and no other padded number: two labels, not two spellings of one number."""
    present = set(cells)
    padded = [cell for cell in cells if cell.endswith("0") and len(cell.partition(".")[2]) > 1]
    return any(cell.endswith(".10") and cell[:-1] in present for cell in padded) and all(
        cell.endswith((".10", ".20", ".30")) for cell in padded
    )


def doubts(table: Table, name: str, values: Sequence[Any]) -> list[Notice]:
    """Point out what looks like a typo in a column that was read as a choice."""
    levels = [level for level in values if isinstance(level, str)]
    words = [level for level in levels if not is_number(level) and truth(level) is None]
    if 0 < len(words) <= 2 <= len(levels) - len(words) and len(levels) > 2 * len(words):
        message = f"{table.first(name, words[0])}: {words[0]!r} makes column {name!r} a choice between labels."
        return [Notice("mixed-column", message, "If that is a typo, correct the cell.")]
    spellings: dict[str, str] = {}
    for level in levels:
        if len(level) > 1 and (other := spellings.setdefault(_bare(level), level)) != level:
            message = f"{table.first(name, level)}: {level!r} and {other!r} in column {name!r} count as different."
            return [Notice("mixed-column", message, "If they are the same, spell them alike.")]
    return []


def without_typos(table: Table) -> Table:
    """A word that occurs once, and else often but for its case or a stray sign, is that word."""
    cells, notices = dict(table.cells), list(table.notices)
    for name, column in table.cells.items():
        counts = column.counts()
        words = [level for level, count in counts.most_common() if count >= 3 and level[:2].isalpha() and level[1:]]
        usual = {_bare(level): level for level in reversed(words)}
        rare = [level for level, count in counts.items() if count == 1] if usual else []
        if typos := {level: usual[_bare(level)] for level in rare if _bare(level) in usual}:
            typo, level = next(iter(typos.items()))
            message = f"{table.first(name, typo)}: {typo!r} in column {name!r} is read as {level!r}."
            notices.append(Notice("spelling", message))
            cells[name] = Column.of([typos.get(cell, cell) for cell in column])
    return replace(table, cells=cells, notices=tuple(notices))


def _bare(level: str) -> str:
    """Without what people vary by accident: letter case and width, the kind of gap, and stray signs at the ends."""
    text = unicodedata.normalize("NFKC", level).casefold().strip(".,;:*_'\"` ")
    return re.sub(r"(?<=\w)[-_\s]+", " ", text) or level
