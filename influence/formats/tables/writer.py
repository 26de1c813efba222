"""Write a table as CSV that is safe to open in a spreadsheet and that `csv_table` reads back unchanged."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from influence.core import InfluenceError, write_atomic
from influence.formats.tables.cells import cell_text, is_number

if TYPE_CHECKING:
    import pandas as pd

Columns: TypeAlias = "Mapping[str, Collection[Any]] | pd.DataFrame"

# A spreadsheet computes a cell that starts with one of these signs, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".xml", ".toml", ".parquet", ".gz", ".zip")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + text if _FORMULA.match(text) and not is_number(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) and not is_number(text[1:]) else text


def table_text(table: Columns, separator: str = ",") -> str:
    """The table as CSV: booleans are 0 and 1, and a missing or inactive value is an empty cell."""
    out, names, columns = io.StringIO(), list(table), [cells for _, cells in table.items()]
    # With one column no separator shows, and a reader could take any sign in the text for it.
    alone = len(names) == 1 and any(re.search(r"[\s;|]", str(cell)) for cell in [*names, *columns[0]])
    writer = csv.writer(
        out, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL if alone else csv.QUOTE_MINIMAL
    )
    writer.writerow(protect(str(name)) for name in names)
    # Columns mostly repeat a few values.
    spelt = lru_cache(4096, typed=True)(lambda cell: protect(cell_text(cell)))
    writer.writerows(zip(*(map(spelt, column) for column in columns), strict=True))
    return out.getvalue()


def write_table(path: str | Path, table: Columns) -> None:
    """A frame is written without its index. A reader sees the old file or the new one, never a part."""
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InfluenceError(f"tables are written as CSV, not as {suffix}", where=path, fix="End the name in .csv.")
    write_atomic(path, table_text(table, "\t" if suffix == ".tsv" else ","))
