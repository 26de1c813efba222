"""Read the rows of a table as configurations of a given space, and account for those that do not fit."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from influence.core import InfluenceError, Notice, brief, did_you_mean, listed
from influence.formats.tables.cells import clean, is_absent
from influence.formats.tables.column import Column
from influence.formats.tables.names import plain_name
from influence.formats.tables.table import Table
from influence.space import Option, Space

_MOST_ENUMERATED = 6
_MOST_CAUSES = 5


@dataclass(frozen=True)
class Misfit:
    """Rows that do not fit the space, for one cause."""

    rows: np.ndarray
    cause: str
    fix: str = ""


def match_columns(table: Table, space: Space) -> dict[str, str]:
    """The column of each option that has one. SPL Conqueror drops punctuation from names, so it may differ."""
    known = set(space.names)
    spare = {plain_name(column): column for column in table.columns if column not in known}
    found = {name: name if name in table.cells else spare.pop(plain_name(clean(name)), None) for name in space.names}
    return {name: column for name, column in found.items() if column is not None}


def bind(table: Table, space: Space) -> tuple[np.ndarray, list[Misfit]]:
    """The rows as a matrix (rows, options), and those among them that cannot be read as configurations at all."""
    columns = match_columns(table, space)
    matrix = np.full((len(table.lines), len(space.options)), math.nan)
    misfits: list[Misfit] = []
    for position, option in enumerate(space.options):
        if option.name in columns:
            matrix[:, position] = _codes(table.cells[columns[option.name]], option, misfits)
    misfits += _unknown_selections(table, set(columns.values()))
    _fill_absent_columns(table, space, matrix, [option for option in space.options if option.name not in columns])
    settled = space.settle(matrix)
    unread = np.logical_or.reduce([misfit.rows for misfit in misfits], initial=False)
    for name in columns:
        at, option = space.index(name), space[name]
        if option.when is None and space.rows is not None and np.isnan(space.rows[:, at]).any():
            continue  # The space's own table has gaps there.
        empty = np.isnan(matrix[:, at]) & (~np.isnan(settled[:, at]) | (option.when is None)) & ~unread
        if option.constant:
            settled[empty, at] = option.code(option.default)
        elif empty.any():
            misfits.append(Misfit(empty, f"option {brief(name)} has no value", f"It takes {option.domain}."))
    return settled, misfits


def _codes(column: Column, option: Option, misfits: list[Misfit]) -> np.ndarray:
    codes = np.full(len(column.distinct), math.nan)
    faults: dict[int, InfluenceError] = {}
    aliases = _aliases(option)
    for position, cell in enumerate(column.distinct):
        try:
            codes[position] = option.code(option.parse(aliases.get(cell, cell)))
        except InfluenceError as error:
            if not is_absent(cell):
                faults[position] = error
    if faults:
        first = next(iter(faults.values()))
        others = f" (or one of {len(faults) - 1:,} other such values)" if len(faults) > 1 else ""
        cause = f"{option.place}: {first.cause}{others}"
        misfits.append(Misfit(np.isin(column.codes, list(faults)), cause, first.fix or ""))
    return codes[column.codes]


def _aliases(option: Option) -> dict[str, str]:
    """What the tidying of cells and numbers makes of a choice's levels, such as `8.16` of the block shape `8,16`."""
    named = option.categorical and not option.wide
    levels = [level for level in option.values if isinstance(level, str)] if named else []
    tidied = {alias: level for level in levels for alias in (clean(level).replace(",", "."), clean(level))}
    return tidied | {level: level for level in levels}


def _unknown_selections(table: Table, matched: set[str]) -> list[Misfit]:
    """Rows that switch on an option which the space does not have."""
    unknown = [name for name in table.selections if name not in matched]
    return [Misfit(table.cells[name].isin("1"), f"the space has no option {brief(name)}") for name in unknown]


def _fill_absent_columns(table: Table, space: Space, matrix: np.ndarray, absent: list[Option]) -> None:
    """Tables often leave out options that the others decide: constants, and the headings of a feature tree."""
    unknown = []
    for option in absent:
        if option.constant:
            matrix[:, space.index(option.name)] = option.code(option.default)
        elif table.selections and option.boolean:
            matrix[:, space.index(option.name)] = 0
        else:
            unknown.append(option)
    if unknown and not _derive(space, matrix, unknown):
        spare = [column for column in table.columns if column not in space.names]
        near = did_you_mean(unknown[0].name, spare)
        raise InfluenceError(
            f"there is no column for {listed(brief(option.name) for option in unknown)}",
            where=table.path,
            fix=near if near.startswith("Did") else "Add one for each option, or check that this is the right space.",
        )


def _derive(space: Space, matrix: np.ndarray, unknown: list[Option]) -> bool:
    """Fill in the options if no row has more than one valid completion."""
    if any(not option.boolean for option in unknown):
        return False
    positions = [space.index(option.name) for option in unknown]
    if len(unknown) > _MOST_ENUMERATED:
        return _solve(space, matrix, positions)
    trial, completions = matrix.copy(), np.zeros(len(matrix), int)
    for codes in itertools.product((0, 1), repeat=len(unknown)):
        trial[:, positions] = codes
        valid = space.valid(space.settle(trial))
        matrix[np.ix_(valid, np.array(positions))] = codes
        completions += valid
    return bool(completions.max() == 1)


def _solve(space: Space, matrix: np.ndarray, positions: list[int]) -> bool:
    """Ask the solver for each row's completion, leaning once to off and once to on."""
    unknown = [space.names[position] for position in positions]
    for row, configuration in zip(matrix, space.decode(matrix), strict=True):
        known = {name: value for name, value in configuration.items() if value is not None}
        try:
            low, high = (space.complete(known, dict.fromkeys(unknown, leaning)) for leaning in (False, True))
        except InfluenceError:
            return False
        if low is None or low != high:
            return False
        row[positions] = space.encode([low])[0, positions]
    return True


def ambiguous_groups(space: Space, matrix: np.ndarray) -> list[Misfit]:
    """Rows that switch on two alternatives at once, which no model of the space can express."""
    crowded = [(group, np.nansum(matrix[:, [space.index(n) for n in group]], axis=1) > 1) for group in space.groups]
    return [Misfit(rows, f"more than one of {listed(group, 4)} is on") for group, rows in crowded if rows.any()]


def invalid_rows(space: Space, matrix: np.ndarray) -> list[Misfit]:
    """Rows that can be read, but that the space does not allow."""
    invalid = ~space.valid(matrix)
    if not invalid.any():
        return []
    misfits = []
    for option, codes in zip(space.options, matrix.T, strict=True):
        if (outside := ~option.allows(codes) & ~np.isnan(codes)).any():
            value = option.value(codes[outside][0])
            misfits.append(Misfit(outside, f"{option.place} has a value such as {value}, but takes {option.domain}"))
    columns = space.columns(matrix)
    for name, constraint in space.constraints.items():
        if (broken := ~constraint.allows(columns) & invalid).any():
            misfits.append(Misfit(broken, f"the constraint {brief(name)} is broken"))
    return misfits or [Misfit(invalid, "the configuration is not among those of the space's table")]


def report(table: Table, misfits: list[Misfit], fate: str) -> list[Notice]:
    """One notice that counts the rows, in all and for each cause."""
    if not misfits:
        return []
    misfits = sorted(misfits, key=lambda misfit: -misfit.rows.sum())
    lines = [
        f"\n  {misfit.rows.sum():,}, first on {table.first_place(misfit.rows)}: {misfit.cause}."
        + f" {misfit.fix}".rstrip()
        for misfit in misfits[:_MOST_CAUSES]
    ]
    more = f"\n  and {len(misfits) - _MOST_CAUSES:,} more causes." if len(misfits) > _MOST_CAUSES else ""
    count = np.logical_or.reduce([misfit.rows for misfit in misfits]).sum()
    head = f"{table.path}: {count:,} of {len(table.lines):,} rows do not fit the space and are {fate}:"
    return [Notice("misfit-rows", head + "".join(lines) + more)]
