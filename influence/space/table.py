"""What a table of configurations says about its options. The order of its rows has no effect."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.expr.syntax import quote_name, quote_value
from influence.space.factors import shared_stem
from influence.space.options.base import Option
from influence.space.options.choice import ChoiceOption
from influence.space.options.kinds import KINDS
from influence.space.options.values import from_numpy, is_blank, kind_of, show_value, whole_if_possible

if TYPE_CHECKING:
    import pandas as pd

_MOST_PARENT_LEVELS = 32
_MAX_STEPS = 200_000
_MAX_PAIRS = 2_000_000  # each column that may be a parent is compared with all the others
_CHANCE = 0.01  # accepted risk that independent columns pass for a group


def options_of(frame: pd.DataFrame, inputs: Collection[str]) -> list[Option]:
    names = [str(name) for name in frame.columns]
    if frame.empty:
        raise InfluenceError("the table has no rows or no columns", fix="Give one row for each configuration.")
    if unknown := [name for name in inputs if name not in names]:
        raise InfluenceError(f"no column {brief(unknown[0])}", fix=did_you_mean(unknown[0], names))
    return [
        option_of(name, column.unique(), is_input=name in inputs, labels=column.dtype.name == "category")
        for name, (_, column) in zip(names, frame.items(), strict=True)
    ]


def option_of(name: str, cells: Iterable[Any], *, is_input: bool, labels: bool = False) -> Option:
    """The option of a column with these cells. With `labels`, numbers have no order."""
    values = [_plain(cell) for cell in cells if not is_blank(_plain(cell))]
    if not values:
        raise InfluenceError(f"column {brief(name)} is empty", fix="Remove it, or fill it in.")
    if any(isinstance(value, float) and math.isinf(value) for value in values):
        raise InfluenceError(f"column {brief(name)} holds an infinite number", fix="Use finite numbers.")
    labels = labels and kind_of(values) == "numeric"
    kind = ChoiceOption if labels else next(kind for kind in KINDS if kind.can_hold(values))
    values = sorted({show_value(value): value for value in values}.values(), key=lambda v: (type(v) is str, v))
    return kind(name, values, role="input" if is_input else "option")


def _plain(cell: Any) -> Any:
    cell = from_numpy(cell)
    if isinstance(cell, float):
        return whole_if_possible(cell)
    return cell if isinstance(cell, int | str) or is_blank(cell) else str(cell)


def with_conditions(options: Sequence[Option], rows: np.ndarray) -> list[Option]:
    """Give an option with empty cells a `when`, where one other option's value tells which cells are empty."""
    blank = np.isnan(rows)
    parents = [c for c, option in enumerate(options) if option.size <= _MOST_PARENT_LEVELS and not blank[:, c].any()]
    result = list(options)
    for column in np.flatnonzero(blank.any(axis=0)).tolist():
        for parent in parents:
            active = np.unique(rows[~blank[:, column], parent])
            if not np.isin(rows[blank[:, column], parent], active).any():
                values = ", ".join(map(quote_value, options[parent].values_of(active)))
                result[column] = replace(options[column], when=f"{quote_name(options[parent].name)} in [{values}]")
                break
    return result


def groups_of(options: Sequence[Option], rows: np.ndarray) -> list[tuple[str, ...]]:
    """Sets of booleans of which exactly one is on: in every row, or in just the rows where another one is on."""
    columns = [c for c, option in enumerate(options) if option.boolean and option.size == 2]
    names = [options[column].name for column in columns]
    search = _ExactCover(names, rows[:, columns] == 1)
    for target in (search.everything, *search.bits[: _MAX_PAIRS // max(1, len(names))]):
        search.cover(target)
    return [tuple(names[column] for column in group) for group in sorted(search.found)]


def group_rules(names: Sequence[str], groups: Sequence[Sequence[str]], rows: np.ndarray) -> dict[str, str]:
    """The constraints that keep a table's groups one-hot once its rows are dropped."""
    rules = {}
    for group in groups:
        on = (rows[:, [names.index(name) for name in group]] == 1).sum(axis=1)
        parents = [name for name, column in zip(names, rows.T, strict=True) if (column == on).all()]
        total = "== 1" if on.all() else f"== {quote_name(parents[0])}" if parents else "<= 1"
        rules[f"one of {group[0]} to {group[-1]}"] = f"{' + '.join(map(quote_name, group))} {total}"
    return rules


class _ExactCover:
    """Exact covers of a set of rows. A column is the set of rows where it is on, as the bits of an integer."""

    def __init__(self, names: Sequence[str], on: np.ndarray) -> None:
        self.names = names
        self.bits = [int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in on.T]
        self.everything = (1 << len(on)) - 1
        self.found: list[tuple[int, ...]] = []
        self._used: set[int] = set()
        self._steps = _MAX_STEPS

    def cover(self, target: int) -> None:
        inside = [column for column, rows in enumerate(self.bits) if rows != target and not rows & ~target]
        # Neighbours come first: they are the likeliest group, and need no search.
        for group in self._neighbours(inside, target):
            self._consider(group, target, tries=len(self.bits))
        inside = [column for column in inside if column not in self._used]
        for group in self._covers(inside, target):
            self._consider(group, target, tries=math.comb(len(self.bits), len(group)))

    def _consider(self, group: tuple[int, ...], target: int, tries: int) -> None:
        if self._used.intersection(group):
            return
        counts = np.array([self.bits[column].bit_count() for column in group])
        shares = counts / self.everything.bit_count()
        none_on = np.prod(1 - shares)
        one_on = none_on * np.sum(shares / (1 - shares))
        outside = (self.everything ^ target).bit_count()
        by_chance = math.log(tries) + counts.sum() * math.log(one_on) + outside * math.log(none_on)
        stem = shared_stem([self.names[column] for column in group])
        # A stem that other columns share too, such as `opt` in opt1 to opt30, says nothing.
        named = len(stem) > 1 and sum(name.startswith(stem) and name != stem for name in self.names) == len(group)
        if named or by_chance < math.log(_CHANCE):
            self.found.append(tuple(sorted(group)))
            self._used.update(group)

    def _neighbours(self, columns: list[int], target: int) -> Iterator[tuple[int, ...]]:
        for start in range(len(columns)):
            covered = 0
            for end in range(start, len(columns)):
                if covered & self.bits[columns[end]]:
                    break
                covered |= self.bits[columns[end]]
                if covered == target:
                    yield tuple(columns[start : end + 1])

    def _covers(self, columns: list[int], target: int) -> Iterator[tuple[int, ...]]:
        stack: list[tuple[tuple[int, ...], int, list[int]]] = [((), target, columns)]
        while stack and self._steps > 0:
            chosen, left, candidates = stack.pop()
            if not left:
                yield chosen
                continue
            self._steps -= len(candidates)
            fitting = [column for column in candidates if not self.bits[column] & ~left and column not in self._used]
            first = left & -left
            stack += [((*chosen, c), left ^ self.bits[c], fitting) for c in reversed(fitting) if self.bits[c] & first]
