"""SPL Conqueror's lists without a header: what `printconfigs` writes, and selected names followed by a value."""

import re

from influence.core import InfluenceError, Metric, located
from influence.formats.source import Source
from influence.formats.tables.table import RawRun, Table
from influence.splconqueror.formats.selections import KEY_SEPARATOR, SelectedOptions, selection_table, with_point

_NAMES_AND_VALUE = re.compile(r"(?:\s*[^\W\d][\w.-]*\s*;)++\s*[-+]?[0-9][-+0-9.,eE]*\s*+;?\s*+")


def recognises(source: Source) -> bool:
    lines = [line for line in source.head.split("\n", 20)[:20] if line.strip()]
    if not lines or source.is_xml or source.is_json:
        return False
    if _key(lines[0]):
        return True
    # With the same number of names on every line, it could as well be a table of choices that lacks its header.
    varied = len({line.count(";") for line in lines}) > 1 or all(line.startswith("root;") for line in lines)
    return varied and all(_NAMES_AND_VALUE.fullmatch(line) for line in lines)


def _key(line: str) -> str:
    return next((part for part in line.split('"')[1::2] if KEY_SEPARATOR in part), "")


def read(source: Source) -> Table:
    lines = [(number, line) for number, line in enumerate(source.text.split("\n"), 1) if line.strip()]
    printed = bool(_key(lines[0][1]))
    rows = []
    for number, line in lines:
        selection, metrics = SelectedOptions(), {}
        with located(f"line {number}"):
            if printed and not _key(line):
                raise InfluenceError("there is no configuration in quotes", fix='Write one like "root%;%lz%;%".')
            if printed:
                selection.add_key(_key(line))
            else:
                *names, value = line.strip().removesuffix(";").split(";")
                selection.select(names)
                metrics["value"] = with_point(value.strip())
        rows.append((selection, RawRun({}, metrics, number=number)))
    return selection_table(source.path, rows, [] if printed else [Metric("value")], "line")
