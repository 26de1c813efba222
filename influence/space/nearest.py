"""The valid configuration that holds a partial selection and lies nearest to a target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.space.options.values import Configuration, Value
from influence.space.rows import assigned, differ, rows_with

if TYPE_CHECKING:
    from influence.space.space import Space

_FEW_OPTIONS = 40  # the solver takes up to so many as quickly together as in parts
_FEW_PARTS = 8


@dataclass(frozen=True, eq=False)
class Preference:
    """A code for every option, and what it costs to leave each. Without `costs`, any row that leans to it will do."""

    target: np.ndarray
    costs: np.ndarray | None


def prefer_values(space: Space, values: Mapping[str, Any] | None, *, exact: bool) -> Preference:
    """These values, and the defaults of the other options."""
    target = space.defaults.copy()
    for name, value in (values or {}).items():
        if value is not None:
            target[space.index(name)] = space[name].code(value)
    return Preference(target, np.ones(len(target), int) if exact else None)


def prefer_end(space: Space, values: Sequence[Value | None]) -> Preference:
    """A value for each option. Ties go to the valid row nearest to them, so two answers differ only as they must."""
    plain = prefer_values(space, dict(zip(space.names, values, strict=True)), exact=True)
    base = find(space, {}, plain)
    left = np.zeros(len(values), int) if base is None else (space.encode([base])[0] != plain.target).astype(int)
    return Preference(plain.target, left.sum() + 1 - left)


def find(space: Space, partial: Mapping[str, Any], preference: Preference) -> Configuration | None:
    partial = space.accept(partial)
    target = assigned(space, preference.target, partial)
    direct = space.settle(target[None])
    found: np.ndarray | None
    if rows_with(space, direct, partial)[0] and space.valid(direct)[0]:
        found = direct[0]
    elif space.rows is not None:
        found = _among(space, space.rows[rows_with(space, space.rows, partial)], target, preference.costs)
    elif len(space.options) > _FEW_OPTIONS and space.parts:
        found = _solve_parts(space, partial, target, preference.costs, direct[0])
    else:
        found = _solve(space, partial, target, preference.costs)
    return None if found is None else space.decode(found[None])[0]


def _solve(space: Space, partial: Configuration, target: np.ndarray, costs: np.ndarray | None) -> np.ndarray | None:
    return space.solver.complete(partial, target) if costs is None else space.solver.closest(partial, target, costs)


def _solve_parts(
    space: Space, partial: Configuration, target: np.ndarray, costs: np.ndarray | None, row: np.ndarray
) -> np.ndarray | None:
    """Only the parts in which `row`, the settled target, is invalid or lacks a value of `partial` take the solver."""
    wrong, given = space.rules.outside(row[None])[0], [space.index(name) for name in partial]
    wrong[given] |= differ(row[given], target[given])
    unfit, broken = set(np.flatnonzero(wrong).tolist()), set(space.rules.broken(row))
    parts = [one for one in space.parts if unfit & set(one.columns) or one.space.constraints.keys() & broken]
    if len(parts) > _FEW_PARTS:
        return _solve(space, partial, target, costs)
    for columns, part in parts:
        own = {name: value for name, value in partial.items() if name in part}
        if (found := _solve(part, own, target[columns], None if costs is None else costs[columns])) is None:
            return None
        row[columns] = found
    return row


def _among(space: Space, rows: np.ndarray, target: np.ndarray, costs: np.ndarray | None) -> np.ndarray | None:
    """The row whose differing options cost least, and of those the one whose numbers are nearest."""
    if not len(rows):
        return None
    totals = ((rows != target) & ~np.isnan(rows)) @ (np.ones(len(target)) if costs is None else costs.astype(float))
    tied = rows[totals == totals.min()]
    spans = np.array([option.span for option in space.options])
    return tied[np.argmin(np.nansum(np.abs(tied - target) / spans, axis=1))]
