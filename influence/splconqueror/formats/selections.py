"""Rows that name the binary options that are on, and give each numeric option's value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from influence.core import InfluenceError, Metric, brief
from influence.formats.limits import check_size
from influence.formats.tables.cells import is_number
from influence.formats.tables.names import plain_name
from influence.formats.tables.table import RawRun, Table, table_of_runs
from influence.splconqueror.formats.arithmetic import ROOT

KEY_SEPARATOR = "%;%"


def with_point(cell: str) -> str:
    """Published files mix decimal commas and points, whatever they declare. None has thousands separators."""
    return plain if is_number(plain := cell.replace(",", ".")) else cell


@dataclass
class SelectedOptions:
    on: list[str] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict)

    def select(self, names: Iterable[str]) -> None:
        self.on += [name for name in map(plain_name, names) if name not in ("", ROOT)]

    def set_numbers(self, text: str) -> None:
        """Pairs such as `jobs;2,size 64`. A piece that is only digits is the rest of a decimal number."""
        for pair in filter(str.strip, re.sub(r"(?<=[0-9]),(?=[0-9]+\s*(?:,|$))", ".", text).split(",")):
            words = pair.replace(";", " ").split()
            if len(words) != 2 or not plain_name(words[0]):
                raise InfluenceError(f"{brief(pair.strip())} is not a name and a value", fix="Write it like jobs;2.")
            self.values[plain_name(words[0])] = words[1]

    def add_key(self, key: str) -> None:
        """A key such as `root%;%lz%;%jobs;2%;%`."""
        for part in key.split(KEY_SEPARATOR):
            if ";" in part:
                self.set_numbers(part)
            else:
                self.select([part])


def selection_table(
    path: Path, rows: Sequence[tuple[SelectedOptions, RawRun]], metrics: Sequence[Metric], place: str
) -> Table:
    """Each run gets its options from its selection."""
    switches = sorted({name for selection, _ in rows for name in selection.on})
    if both := [name for selection, _ in rows for name in selection.values if name in selection.on]:
        raise InfluenceError(f"{both[0]!r} is both a binary and a numeric option", fix="List it as one of them.")
    off = dict.fromkeys(switches, "0")
    runs = (replace(run, options=off | dict.fromkeys(chosen.on, "1") | chosen.values) for chosen, run in rows)
    check_size(path, len(rows), len(switches))
    return replace(table_of_runs(path, runs, metrics, place), selections=tuple(switches))
