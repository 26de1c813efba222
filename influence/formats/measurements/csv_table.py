"""Tables as text: separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice

from influence.core import InfluenceError
from influence.formats.limits import MAX_CELLS, check_size
from influence.formats.source import Source
from influence.formats.tables.cells import clean, is_number
from influence.formats.tables.grid import HEADER_WITHIN, Row, table_from_grid
from influence.formats.tables.plausibility import SUFFIXES
from influence.formats.tables.table import Table

# Where two fit equally well the comma loses, since it is also a decimal mark.
_SEPARATORS = "\t;|,"
_LINE = re.compile(r"^[^\S\n]*+\S.*+\n?", re.MULTILINE)
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]")


def recognises(source: Source) -> bool:
    """A header may start like markup, as with a column named `<script>`. Then the file's name decides."""
    is_markup = (source.is_json or source.is_xml) and source.path.suffix.lower() not in SUFFIXES
    return not is_markup and not _BINARY.search(source.head[:4096])


def has_header(source: Source, *patterns: str) -> bool:
    """Whether this is a table with a line near its top in which each pattern is found, in any letter case."""
    lines = source.head.split("\n")[:HEADER_WITHIN] if recognises(source) else []
    return any(all(re.search(pattern, line, re.IGNORECASE) for pattern in patterns) for line in lines)


def read(source: Source) -> Table:
    rows, separator = _rows(source)
    return table_from_grid(source.path, rows, separator=separator)


def _rows(source: Source) -> tuple[list[Row], str]:
    """The cleaned cells of every line, and the separator between them."""
    text = source.text
    sample = _sample(text)
    check_size(source.path, 1, max(map(_width, sample), default=0))
    if declared := re.match(r'"?sep=(.)"?[ ,;]*(?=[\r\n])', text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = _separator("".join(sample))
    # Rows that end early are filled up to the header's width.
    widest = max((_width(line, separator) for line in sample), default=0)
    check_size(
        source.path, sum(1 for _ in _LINE.finditer(text)) if widest * text.count("\n") > MAX_CELLS else 1, widest
    )
    rows: list[Row] = []
    cleaned = cache(clean)
    try:
        for line, cells in _split(text, separator):
            rows.append((line, list(map(cleaned, cells))))
    except csv.Error as error:
        raise InfluenceError(
            f"this cannot be read as a table ({error})",
            where=f"{source.path}, line {rows[-1][0] + 1 if rows else 1}",
            fix="Look for a quotation mark that is never closed.",
        ) from None
    return rows, separator


def _split(text: str, separator: str) -> Iterator[Row]:
    if separator == " ":
        text = re.sub(r"(?m)^[ \t]+", "", text).replace("\t", " ")
    # One more line after the end shows whether a quotation mark swallowed the rest of the file.
    reader = csv.reader(io.StringIO(text + "\n\n", newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and cells[-1].endswith("\n\n") and reader.line_num > text.count("\n"):
            raise csv.Error("a quoted value never ends")
        yield line, cells
        line = reader.line_num + 1


def _sample(text: str) -> list[str]:
    lines = (found[0] for found in _LINE.finditer(text))
    return list(islice((line for line in lines if not line.startswith("# ")), 2 * HEADER_WITHIN))


def _width(line: str, separators: str = _SEPARATORS) -> int:
    """The number of cells in a line, without making them."""
    bare = re.sub(r'"[^"]*"', "x", line)
    count = 0 if separators == " " else max(map(bare.count, separators))
    return 1 + count if count or separators not in (" ", _SEPARATORS) else sum(1 for _ in re.finditer(r"\S+", bare))


def _separator(sample: str) -> str:
    """The separator that cuts the most lines into the same number of cells, a line of names among them."""
    scores = {separator: _agreement(sample, separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__) if any(scores.values()) else ","
    # Under a lone name, blanks belong to the levels, as in `-O2 -g`.
    is_one_column = re.match(r"[^\s#]+\n", sample) and not any(map(is_number, sample.split()))
    return best if scores[best] > 0.5 or is_one_column or _agreement(sample, " ") <= max(scores[best], 0.5) else " "


def _agreement(sample: str, separator: str) -> float:
    rows = []
    try:
        for _, cells in _split(sample, separator):
            if cells:
                rows.append(cells)
    except csv.Error:
        pass  # The sample may end inside a quoted value; reading the whole file reports a real fault.
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if widths.total() < 2:  # it would have to be in the header and in a row
        return 0.0
    width, count = widths.most_common(1)[0]
    near = sum(times for other, times in widths.items() if abs(other - width) == 1)
    return (count + 0.75 * near) / len(rows)
