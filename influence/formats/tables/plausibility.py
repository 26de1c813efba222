"""Tell a table from other text that happens to split into cells: code, settings, logs and prose."""

import re
from collections.abc import Sequence

from influence.formats.tables.quantities import quantity

SUFFIXES = (".csv", ".tsv")

_SAMPLE = 1000
_STATEMENT = re.compile(r"\s:?=|=\s|[;{\\]$|^(?:#[!a-z]|//|/\*|\"\"\"|[-*>] |\[[^\]]*\]$)|^[=|{}]$")
_NAME = re.compile(r"[^\W\d][\w.\-/ ]*(?:[(\[][^()\[\]]{1,12}[)\]])?|-{1,2}\w[\w.\-]*")
_KEY = re.compile(r"[^=:]+[=:]")


def objection(header: Sequence[str], rows: Sequence[Sequence[str]], separator: str, suffix: str) -> str | None:
    """Why these lines of text are no table, if they are not. A file that is named as one gets the benefit of doubt."""
    names, rows = [name for name in header if name], rows[:_SAMPLE]
    unclosed = [sum(map(name.count, "([{")) - sum(map(name.count, ")]}")) for name in names]
    if min(unclosed, default=0) < 0 < max(unclosed):
        return f"{names[unclosed.index(max(unclosed))]!r} would be the name of a column"
    columns = [[row[at] for row in rows if at < len(row) and row[at]] for at, name in enumerate(header) if name]
    for name, cells in zip(names, columns, strict=True):
        if (key := _KEY.match(name)) and 2 * sum(cell.startswith(key[0]) for cell in cells) > len(rows):
            return f"every line has {key[0]!r}, and none has the names of columns"
    if suffix.lower() in SUFFIXES:
        return None
    full = sum(len(row) >= len(names) and not any(row[len(header) :]) for row in rows) / len(rows)
    has_numbers = any(2 * sum(quantity(cell) is not None for cell in cells) > len(cells) for cells in columns)
    # Any text has blanks and lines, so those alone are weak evidence.
    is_loose = separator == " " or len(names) == 1
    if is_loose or not has_numbers:
        odd = [name for name in names if _STATEMENT.search(name) or (is_loose and name.endswith(":"))]
        odd += [name for name in names if is_loose and not has_numbers and not _is_name(name)]
        if odd:
            return f"{odd[0][:60]!r} would be the name of a column"
    if full < (1 if not has_numbers else 0.5 if is_loose else 0):
        return "its lines differ in their number of cells"
    if not has_numbers and sum(name.count(" ") for name in names) > 2 * len(names):
        return "its first line reads like a sentence"
    if is_loose and not has_numbers and not _holds_levels(columns):
        return "it has neither separators nor a column of numbers"
    return None


def _is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None and text.count(" ") < 3


def _holds_levels(columns: list[list[str]]) -> bool:
    """The levels of several options repeat. Those of a single one are short."""
    if len(columns) > 1:
        return all(len(set(cells)) < len(cells) for cells in columns)
    return all(cell.startswith("-") or (cell.count(" ") < 3 and not _STATEMENT.search(cell)) for cell in columns[0])
