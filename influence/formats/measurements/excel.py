"""Excel workbooks: the first sheet that holds a table."""

import datetime
import io
import warnings
import zipfile
from dataclasses import replace
from typing import Any

from influence.core import MAX_BYTES, InfluenceError, Notice, brief, listed
from influence.formats.limits import check_size
from influence.formats.source import Source, refuse_entities
from influence.formats.tables.cells import cell_text, clean
from influence.formats.tables.grid import Row, table_from_grid
from influence.formats.tables.quantities import holds_quantities
from influence.formats.tables.table import Table

_FIX = "Save it as .xlsx without a password, or as CSV."
_MAX_ROWS = 1 << 20  # Excel's own limit


def recognises(source: Source) -> bool:
    return source.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read(source: Source) -> Table:
    sheets = {name: rows for name, rows in _sheets(source).items() if rows}
    faults = []
    for name, rows in sheets.items():
        try:
            table = table_from_grid(source.path, rows, place=f"sheet {brief(name)}, row")
        except InfluenceError as error:
            faults.append(error)
            continue
        is_cover = len(table.columns) < 2 or not any(holds_quantities(table.cells[c]) for c in table.columns)
        if is_cover and name != list(sheets)[-1]:
            continue
        if others := [brief(other) for other in sheets if other != name]:
            message = f"{source.path}: sheet {brief(name)} is read, not {listed(others)}."
            table = replace(table, notices=(*table.notices, Notice("sheets", message, "Move another first to use it.")))
        return table
    raise faults[0] if faults else InfluenceError("the workbook is empty", fix="Put a table on its first sheet.")


def _sheets(source: Source) -> dict[str, list[Row]]:
    import openpyxl

    try:
        _check_archive(source)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(source.data), read_only=True, data_only=True, keep_links=False)
            return {sheet.title: _rows(sheet, source) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except InfluenceError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes
        raise InfluenceError(f"not a readable .xlsx workbook ({brief(str(error))})", fix=_FIX) from None


def _check_archive(source: Source) -> None:
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise InfluenceError("this archive is no .xlsx workbook", fix="Unpack it, or save it as .xlsx or CSV.")
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise InfluenceError(f"unpacks to more than the limit of {MAX_BYTES >> 20:,} MB", fix="Split it.")
        for part in archive.infolist():
            with archive.open(part) as file:
                if b"<!DOCTYPE" in file.read(1 << 16).replace(b"\0", b""):
                    refuse_entities()


def _rows(sheet: Any, source: Source) -> list[Row]:
    sheet.reset_dimensions()  # some programs write a wrong size
    rows: dict[int, dict[int, str]] = {}  # only the filled cells, until the size is known
    width = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > _MAX_ROWS:
            raise InfluenceError(f"a sheet has more than {_MAX_ROWS:,} rows", fix=_FIX)
        if values.count(None) < len(values):
            rows[number] = {at: _text(value) for at, value in enumerate(values) if value is not None}
            width = max(width, len(values))
            check_size(source.path, len(rows), width)
    return [(number, [cells.get(at, "") for at in range(width)]) for number, cells in rows.items()]


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()} s"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return clean(cell_text(value))
