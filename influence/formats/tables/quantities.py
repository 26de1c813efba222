"""Read a measured column: numbers, numbers with units, and the words that stand for a failed run."""

import math
import re
from dataclasses import dataclass

import numpy as np

from influence.core import SECONDS_IN, InfluenceError, brief
from influence.formats.tables.cells import NUMBER, is_number
from influence.formats.tables.column import Column
from influence.formats.tables.table import Table

_WITH_UNIT = re.compile(rf"({NUMBER})\s*((?![eE]$)[^\W\d_]{{1,8}}(?:/s)?|%)")
_CLOCK = re.compile(r"(?:([0-9]{1,6}):)?([0-9]{1,2}):([0-9]{2}(?:\.[0-9]+)?)")
# As pandas and Slurm write them.
_DAYS = re.compile(r"([0-9]{1,6})(?: days?,? |-)([0-9]{1,2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]+)?)")
_FORTRAN = re.compile(r"([+-]?[0-9]*\.[0-9]+)[dD]([+-][0-9]{1,3})")
_SHELL_TIME = re.compile(r"([0-9]{1,6})m([0-9]{1,2}(?:\.[0-9]+)?)s")
_NEARLY_A_NUMBER = re.compile(r"[-+~<≈(=$€£'\"]*\s*[.,]?[0-9]")
_TIMEOUT = re.compile(r"time[ds]?[-_ ]?(out|limit)|t/?o$|tle$|>\s*[0-9]", re.IGNORECASE)
_SUCCESS = re.compile(
    r"ok(ay)?|good|success(ful)?|succeeded|pass(ed)?|done|completed?|finished|converged(_\w+)?|optimal|valid|correct"
    r"|solved|verified|(un)?sat(isfiable)?",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"fail|crash|error|abort|kill|segfault|segv|oom|mem_?out|out.of.mem|diverge|invalid|incorrect|wrong|cancel|stopped",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Quantities:
    values: np.ndarray
    """NaN where a cell holds no finite number."""
    unit: str


def quantity(cell: str) -> tuple[float, str] | None:
    """The number in a cell and its unit, if it has one."""
    if is_number(cell):
        return float(cell), ""
    if match := _FORTRAN.fullmatch(cell):
        return float(f"{match[1]}e{match[2]}"), ""
    if match := _WITH_UNIT.fullmatch(cell):
        return float(match[1]), match[2]
    if (match := _CLOCK.fullmatch(cell)) and (match[1] or "." in cell):  # `1:30` could be hours or minutes
        return int(match[1] or 0) * 3600 + int(match[2]) * 60 + float(match[3]), "s"
    if match := _DAYS.fullmatch(cell):
        return (int(match[1]) * 24 + int(match[2])) * 3600 + int(match[3]) * 60 + float(match[4]), "s"
    if match := _SHELL_TIME.fullmatch(cell):
        return int(match[1]) * 60 + float(match[2]), "s"
    return None


def is_nearly_a_number(cell: str) -> bool:
    return _NEARLY_A_NUMBER.match(cell) is not None


def holds_quantities(cells: Column) -> bool:
    """Whether a column could be a metric: most of its different cells are numbers, or it has many."""
    distinct = [cell for cell in cells.distinct[:1000] if cell]
    numbers = sum(quantity(cell) is not None for cell in distinct)
    return numbers > 0 and (2 * numbers >= len(distinct) or numbers > 20)


def read_quantities(table: Table, column: str) -> Quantities:
    """A word is a missing value. A damaged number, or a mix of units that cannot be converted, is an error."""
    positions, distinct = table.cells[column].codes, table.cells[column].distinct
    parsed = [quantity(cell) for cell in distinct]
    for cell, found in zip(distinct, parsed, strict=True):
        if found is None and is_nearly_a_number(cell):
            raise InfluenceError(
                f"{brief(cell)} in column {column!r} is not a plain number",
                where=table.first(column, cell),
                fix="Write it like 1234.5, or write NA for a failed run.",
            )
    units = {found[1]: cell for cell, found in zip(distinct, parsed, strict=True) if found}
    if len(units) > 1 and not units.keys() <= SECONDS_IN.keys():
        one, other = list(units.values())[:2]
        raise InfluenceError(
            f"column {column!r} mixes units, as in {brief(one)} and {brief(other)}",
            where=table.first(column, other),
            fix="Give all its values in one unit.",
        )
    scale = SECONDS_IN if len(units) > 1 else {}
    numbers = np.array([found[0] * scale.get(found[1], 1) if found else math.nan for found in parsed])
    numbers[~np.isfinite(numbers)] = math.nan
    return Quantities(numbers[positions], "s" if scale else next(iter(units), ""))


def is_failure_word(word: str) -> bool:
    return bool(_FAILURE.search(word) or _TIMEOUT.match(word))


def outcome(word: str) -> str:
    """The status that a word stands for, in a status column or in place of a number."""
    word = re.sub(r"^\w+\.(?=[A-Z_]+$)", "", word)  # as Python prints a member of an enumeration
    if _SUCCESS.fullmatch(word):
        return "ok"
    if word == "stopped":
        return word
    return "timeout" if _TIMEOUT.match(word) else "failed"
