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


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}
_NUMERAL = re.compile(r"[+\-.,0-9][0-9.,'’\seE+-]*")


def plain_numbers(table: Table, separator: str) -> Table:
    """Rewrite every column of numbers. A cell such as `1,234` is read as the rest of the file suggests."""
    numerals = {name: list(filter(_NUMERAL.fullmatch, column.distinct)) for name, column in table.cells.items()}
    marked = {name: cells for name, cells in numerals.items() if not all(cell.isdigit() for cell in cells)}
    if separator != ";" and not any(re.search(r"[,'’\s]|\.[0-9]*\.", "|".join(cells)) for cells in marked.values()):
        return table
    marks = {name: [mark for mark in ".," if _all_match(mark, cells)] for name, cells in marked.items()}
    certain = {found[0] for found in marks.values() if len(found) == 1}
    columns, notices = dict(table.cells), list(table.notices)
    for name, cells in marked.items():
        found = marks[name]
        if found == [","] and "." in certain and name != table.columns[-1]:
            continue  # Beside decimal points, `8,16` is a label such as a block shape.
        if len(found) == 2:
            doubtful = next((cell for cell in cells if _plain(cell, ".") != _plain(cell, ",")), None)
            if len(certain) == 1:
                found = list(certain)
            elif doubtful is not None:
                found, doubts = _guess(doubtful, name, table.first(name, doubtful), separator)
                notices += doubts
        if found:
            columns[name] = columns[name].rewritten(partial(_plain, mark=found[0]))
    return replace(table, cells=columns, notices=tuple(notices))


def _all_match(mark: str, cells: Iterable[str]) -> bool:
    return all(_NOTATIONS[mark].fullmatch(cell) for cell in cells if any(sign.isdigit() for sign in cell))


def _plain(cell: str, mark: str) -> str:
    if not _NOTATIONS[mark].fullmatch(cell):
        return cell
    return re.sub(rf"[^0-9eE+\-{mark}]", "", cell).replace(",", ".")


def _guess(cell: str, name: str, where: str, separator: str) -> tuple[list[str], list[Notice]]:
    """Settle a column in which every mark is followed by three digits, and nothing else in the file decides."""
    mark = "," if "," in cell else "."
    doubt = f"{cell} in column {name!r} could mean {_plain(cell, '.')} or {_plain(cell, ',')}"
    fix = "Save the table without thousands separators and with decimal points."
    if separator == ";":
        return [mark], [Notice("ambiguous-number", f"{where}: {doubt}; it is read as {_plain(cell, mark)}", fix)]
    if mark == ",":
        raise InfluenceError(doubt, where=where, fix=fix)
    return ["."], []
