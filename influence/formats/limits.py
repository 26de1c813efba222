"""The largest table that is read, and how a larger one is told before it is held in memory."""

import re
from collections.abc import Iterable
from pathlib import Path

from influence.core import InfluenceError

MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000

_FIX = "Split it, or leave columns out."
_QUOTED = re.compile(rb'"[^"\r\n]*"')
_BLANKS = bytes(32 if byte in b" \t\r\n" else 120 for byte in range(256))


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InfluenceError(
            f"a table of {rows:,} rows and {columns:,} columns is past the limit "
            f"of {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells",
            where=str(path),
            fix=_FIX,
        )


def check_cells(path: Path, chunks: Iterable[bytes]) -> None:
    """Count the cells of a text table as its bytes go by."""
    cells = 0
    for chunk in chunks:
        bare = _QUOTED.sub(b"x", chunk)
        lines = max(bare.count(b"\n"), bare.count(b"\r"))
        separators = max(map(bare.count, b"\t;|,"))
        cells += lines + separators if 2 * separators > lines else bare.translate(_BLANKS).count(b" x")
        if cells > MAX_CELLS:
            raise InfluenceError(f"the table is past the limit of {MAX_CELLS:,} cells", where=path, fix=_FIX)
