"""Find the table in a grid of cells as people lay it out: under a title, with gaps, row names and a footer."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, Notice, split_stated
from influence.formats.limits import check_size
from influence.formats.tables.cells import is_absent, truth
from influence.formats.tables.column import Column
from influence.formats.tables.numerals import plain_numbers
from influence.formats.tables.plausibility import objection
from influence.formats.tables.table import Table
from influence.formats.tables.writer import unprotect

Row = tuple[int, list[str]]
"""A line number and the line's cleaned cells."""

HEADER_WITHIN = 100
_NUMERIC = re.compile(r"[+-]?[.,]?[0-9][0-9.,'\s]*(?:[eE][+-]?[0-9]+)?")
_RULE = re.compile(r"[-:=+ ]{3,}|")
_UNNAMED = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
_UNIT = re.compile(r"[-–—]?|[\[(].*[\])]|[nuµμm]?s|secs?|seconds|min|h|%|[kKMGT]?(i?B|Hz|J|W|FLOPS?)(/s)?")


def table_from_grid(path: Path, rows: list[Row], *, separator: str = "", place: str = "line") -> Table:
    """Make a table of the rows; anything left out that could be data is named in a notice."""
    rows = [row for row in rows if not all(map(_RULE.fullmatch, row[1]))]
    if not rows:
        raise InfluenceError("the file is empty", where=path, fix="Check that it was saved.")
    start = _header_position(path, rows, place)
    header = rows[start][1]
    body = [row for row in rows[start + 1 :] if row[1] != header and not _is_comment(row[1])]
    if header[0].startswith("# "):
        header = [header[0][1:].strip(), *header[1:]]
    elif header[0] == "#" and separator == " " and all(_extent(cells) < _extent(header) for _, cells in body):
        header = header[1:]  # gnuplot's and NumPy's header is a comment
    body, notices = _without_footer(path, body, _extent(header), place)
    units = body.pop(0)[1] if _is_units_row(body) else []
    if not body:
        raise InfluenceError("the table has a header but no rows", where=path, fix="Add a row for each run.")
    if _has_row_names(header, body):
        header = ["", *header]
    check_size(path, len(body), len(header))
    if separator and (why := objection(header, [cells for _, cells in body], separator, path.suffix)):
        fix = "A table has a row of column names, and then a row of values for each run."
        raise InfluenceError(f"this is not a table: {why}", where=f"{path}, {place} {rows[start][0]}", fix=fix)
    stated = [split_stated(name) for name in header]
    header, goals = [name for name, _ in stated], {name: goal for name, goal in stated if goal}
    cells, more = _named_columns(path, header, body, place)
    named_units = {name: unit.strip("[]()") for name, unit in zip(header, units, strict=False) if unit.strip("-–—")}
    lines = np.array([line for line, _ in body])
    table = Table(path, cells, lines, place, units=named_units, notices=(*notices, *more), goals=goals)
    return plain_numbers(table, separator)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "##", "```")) or (cells[0].startswith("#") and _filled(cells) == 1)


def _has_values(cells: list[str]) -> bool:
    return any(_NUMERIC.fullmatch(cell) for cell in cells)


def _header_position(path: Path, rows: list[Row], place: str) -> int:
    """The first row that names about as many columns as the rows below it fill, and holds no number."""
    top = [cells for _, cells in rows[: 2 * HEADER_WITHIN]]
    plain = [cells for cells in top if not _is_comment(cells)] or top
    widths = Counter(_filled(cells) for cells in [cells for cells in plain if _has_values(cells)] or plain)
    width = max(widths, key=lambda count: (widths[count] * count, count))
    for position, cells in enumerate(top[:HEADER_WITHIN]):
        below = top[position + 1] if position + 1 < len(top) else []
        if _filled(cells) < max(width - 1, min(width, 2)) or (_is_comment(cells) and not _has_values(below)):
            continue
        if _has_values(cells):
            if _filled(cells) < width or _is_comment(cells):
                continue
            raise InfluenceError(
                "the table starts with numbers, not with a header",
                where=f"{path}, {place} {rows[position][0]}",
                fix="Put a row of column names above them.",
            )
        if _filled(cells) < _filled(below) and not _has_values(below) and not any(map(truth, below)):
            continue  # A title, or names for groups of columns.
        return position
    raise InfluenceError(
        f"no row of column names was found in the first {HEADER_WITHIN} {place}s",
        where=str(path),
        fix="A table needs a name above every column.",
    )


def _without_footer(path: Path, body: list[Row], width: int, place: str) -> tuple[list[Row], list[Notice]]:
    """Drop closing remarks and a row of totals."""
    end = len(body)
    while end > max(1, len(body) - HEADER_WITHIN) and _is_footer(body[end - 1][1], body[: min(end - 1, 1000)], width):
        end -= 1
    notices = [
        Notice("footer", f"{path}, {place} {line}: {cells[0]!r} is read as a remark below the table, not as a row")
        for line, cells in body[end:][:3]
    ]
    return body[:end], notices


def _is_footer(cells: list[str], above: list[Row], width: int) -> bool:
    first = cells[0]
    if not first or _NUMERIC.fullmatch(first) or truth(first) is not None or is_absent(first):
        return False
    is_remark = len(cells) == 1 < width or (_filled(cells) == 1 < width and " " in first)
    # `sum` or `mean` could be the level of an option, but hardly in a row with gaps, or below numbers.
    stands_out = "total" in first.lower() or _filled(cells) < width or _NUMERIC.fullmatch(above[0][1][0])
    is_summary = _SUMMARY.fullmatch(first) is not None and stands_out
    return bool(is_remark or is_summary) and all(row[0] != first for _, row in above)


def _is_units_row(body: list[Row]) -> bool:
    if len(body) < 2 or not _has_values(body[1][1]):
        return False
    return all(_UNIT.fullmatch(cell) for cell in body[0][1])


def _has_row_names(header: list[str], body: list[Row]) -> bool:
    """R's write.table leaves out the header's cell above the row names."""
    longer = all(len(cells) == len(header) + 1 for _, cells in body) and any(cells[-1] for _, cells in body)
    return longer and len(body) > 1 and all(cells[0].isdigit() for _, cells in body) and _all_differ(body, 0)


def _all_differ(body: list[Row], column: int) -> bool:
    return len({cells[column] for _, cells in body}) == len(body)


def _named_columns(
    path: Path, header: list[str], body: list[Row], place: str
) -> tuple[dict[str, Column], list[Notice]]:
    notices = _fit_to_header(path, header, body, place)
    columns: dict[str, Column] = {}
    for position, name in enumerate(map(unprotect, header)):
        cells = [row[position] for _, row in body]
        if _UNNAMED.fullmatch(name):
            # Unnamed columns on the left are the row labels that R and pandas write.
            if any(cells) and (columns or not (_all_differ(body, position) or all(map(str.isdigit, cells)))):
                notices.append(Notice("unnamed-column", f"{path}: column {position + 1} has no name and is not used"))
        elif name in columns:
            raise InfluenceError(f"two columns are named {name!r}", where=str(path), fix="Rename or delete one.")
        else:
            columns[name] = Column.of(cells).rewritten(unprotect)
    if not columns:
        raise InfluenceError("no column has a name", where=str(path), fix="Put a row of column names above the data.")
    return columns, notices


def _fit_to_header(path: Path, header: list[str], body: list[Row], place: str) -> list[Notice]:
    """Refuse rows with more cells than there are names, and pad those with fewer."""
    width, short = _extent(header), []
    for line, cells in body:
        if any(cells[len(header) :]):
            raise InfluenceError(
                f"the row has {_extent(cells)} cells, but the header names {width} columns",
                where=f"{path}, {place} {line}",
                fix="Quote a value that holds the separator, such as a number with a decimal comma.",
            )
        if len(cells) < width:
            short.append(line)
        cells.extend([""] * (len(header) - len(cells)))
    if not short:
        return []
    message = (
        f"{path}: {len(short)} of the rows end early, first on {place} {short[0]}; the missing cells count as empty"
    )
    return [Notice("short-rows", message)]
