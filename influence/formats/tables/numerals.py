"""Rewrite numbers with decimal commas or thousands separators in plain notation."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from influence.core import InfluenceError, Notice
from influence.formats.tables.table import Table


def _notation(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’\u00a0\u202f\u2009][0-9]{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?")


AMBIGUOUS = "ambiguous-number"

_FIX = "Save the table without thousands separators and with decimal points."
_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_NUMERAL = re.compile(r"[+\-.,0-9][0-9.,'’\seE+-]*")


def plain_numbers(table: Table, separator: str) -> Table:
    """Rewrite every column of numbers. A cell such as `1,234` is read as the rest of the file suggests."""
    numerals = {name: list(filter(_NUMERAL.fullmatch, column.distinct)) for name, column in table.cells.items()}
    marked = {name: cells for name, cells in numerals.items() if not all(cell.isdigit() for cell in cells)}
    if separator != ";" and not any(re.search(r"[,'’\s]|\.[0-9]*\.", "|".join(cells)) for cells in marked.values()):
        return table
    marks = {name: [mark for mark in ".," if _all_match(mark, cells)] for name, cells in marked.items()}
    shown = {found[0] for found in marks.values() if len(found) == 1}
    # Beside decimal points, `8,16` is a label such as a block shape.
    labels = {name for name in table.columns[:-1] if marks.get(name) == [","] and "." in shown}
    certain = {found[0] for name, found in marks.items() if len(found) == 1 and name not in labels}
    columns, notices = dict(table.cells), list(table.notices)
    for name in (name for name in marked if marks[name] and name not in labels):
        mark = marks[name][0]
        if marks[name][1:] and (cell := next((c for c in marked[name] if _plain(c, ".") != _plain(c, ",")), None)):
            where = table.first(name, cell)
            doubt = f"{cell} in column {name!r} could mean {_plain(cell, '.')} or {_plain(cell, ',')}"
            if not (mark := _likely_mark(cell, certain, separator)):
                raise InfluenceError(doubt, where=where, fix=_FIX)
            if ("." in cell and "," in shown) or (separator == ";" and not certain):
                notices.append(Notice(AMBIGUOUS, f"{where}: {doubt}; it is read as {_plain(cell, mark)}", _FIX))
        columns[name] = columns[name].rewritten(partial(_plain, mark=mark))
    return replace(table, cells=columns, notices=tuple(notices))


def _all_match(mark: str, cells: Iterable[str]) -> bool:
    return all(_NOTATIONS[mark].fullmatch(cell) for cell in cells if any(sign.isdigit() for sign in cell))


def _plain(cell: str, mark: str) -> str:
    if not _NOTATIONS[mark].fullmatch(cell):
        return cell
    return re.sub(rf"[^0-9eE+\-{mark}]", "", cell).replace(",", ".")


def _likely_mark(cell: str, certain: set[str], separator: str) -> str:
    """The decimal mark of a column in which three digits follow every mark, or nothing if the file does not tell."""
    if certain:
        return "" if len(certain) > 1 else next(iter(certain))
    return "." if "," not in cell else "," if separator == ";" else ""
