"""SPL Conqueror's measurements as XML."""

from itertools import zip_longest
from xml.etree.ElementTree import Element

from influence.core import InfluenceError, Metric, located
from influence.formats.source import Source
from influence.formats.tables.cells import is_number
from influence.formats.tables.names import sounds_like_input
from influence.formats.tables.table import RawRun, Table
from influence.splconqueror.formats.selections import SelectedOptions, selection_table, with_point

# Old files describe how the program was started in these columns.
_UNUSED = ("CompilerOptions", "ConfigFileOptions", "ParameterOptions", "ProgramName", "StartupBegin", "StartupEnd")


def recognises(source: Source) -> bool:
    return source.has_root("results")


def read(source: Source) -> Table:
    rows = []
    for number, row in enumerate(source.xml, 1):
        with located(f"row {number}"):
            rows.append(_row(row, source.xml))
    names = dict.fromkeys(name for _, columns in rows for name in columns)
    numeric = {name for _, columns in rows for name, cells in columns.items() if any(map(is_number, cells))}
    runs = []
    for number, (selection, columns) in enumerate(rows, 1):
        selection.values |= {name: cells[0] for name, cells in columns.items() if name not in numeric and cells[0]}
        repeats = list(zip_longest(*columns.values())) or [()]
        runs += [(selection, RawRun({}, dict(zip(columns, values, strict=True)), number=number)) for values in repeats]
    metrics = [Metric(name) for name in names if name in numeric]
    # As in a table, the last column is the metric unless another is asked for.
    return selection_table(source.path, runs, metrics[-1:] + metrics[:-1], "row")


def _row(row: Element, results: Element) -> tuple[SelectedOptions, dict[str, list[str]]]:
    """The configuration, and the repeats in each other column. Attributes count by position, not by name."""
    selection, columns = SelectedOptions(), {}
    repeated = next(iter(row.attrib.values()), "").lower() == "true"
    separator, decimal = ((results.get(key) or ",")[0] for key in ("separator", "decimalDelimiter"))
    for data in row:
        name, text = next(iter(data.attrib.values()), "").strip(), (data.text or "").strip()
        if not name:
            raise InfluenceError(f"a <{data.tag}> names no column", fix='Write <data column="NAME">.')
        if name in ("Configuration", "BinaryOptions"):
            selection.select(text.split(","))
        elif name in ("Variable Features", "NumericOptions"):
            selection.set_numbers(text)
        elif name == "ConfigID":
            selection.add_key(text.replace("_", "%;%") if repeated and "%;%" not in text else text)
        elif sounds_like_input(name):
            selection.values[name] = text
        elif name not in _UNUSED:
            cells = [cell.strip() for cell in text.rstrip(separator).split(separator)] if repeated else [text]
            columns[name] = [with_point(cell.replace(decimal, ".") if cell[:1].isdigit() else cell) for cell in cells]
    return selection, columns
