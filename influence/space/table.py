"""What a table of configurations says about its options. The order of its rows has no effect."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.expr.syntax import quote_name, quote_value
from influence.space.groups import find_groups
from influence.space.options.base import Option
from influence.space.options.choice import ChoiceOption
from influence.space.options.kinds import KINDS
from influence.space.options.values import from_numpy, is_blank, kind_of, show_value, whole_if_possible

if TYPE_CHECKING:
    import pandas as pd

_MOST_PARENT_LEVELS = 32


def options_of(frame: pd.DataFrame, inputs: Collection[str]) -> list[Option]:
    names = [str(name) for name in frame.columns]
    if frame.empty:
        raise InfluenceError("the table has no rows or no columns", fix="Give one row for each configuration.")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InfluenceError(f"two columns are named {brief(twice[0])}", fix="Rename one.")
    if unknown := [name for name in inputs if name not in names]:
        raise InfluenceError(f"no column {brief(unknown[0])}", fix=did_you_mean(unknown[0], names))
    return [_option(name, column, name in inputs) for name, (_, column) in zip(names, frame.items(), strict=True)]


def _option(name: str, column: pd.Series, is_input: bool) -> Option:
    values = [_plain(cell) for cell in column.unique() if not is_blank(_plain(cell))]
    if not values:
        raise InfluenceError(f"column {brief(name)} is empty", fix="Remove it, or fill it in.")
    if any(isinstance(value, float) and math.isinf(value) for value in values):
        raise InfluenceError(f"column {brief(name)} holds an infinite number", fix="Use finite numbers.")
    labels = column.dtype.name == "category" and kind_of(values) == "numeric"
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
    columns = [c for c, option in enumerate(options) if option.boolean and option.size == 2]
    return find_groups([options[column].name for column in columns], rows[:, columns] == 1)


def group_rules(names: Sequence[str], groups: Sequence[Sequence[str]], rows: np.ndarray) -> dict[str, str]:
    """The constraints that keep a table's groups one-hot once its rows are dropped."""
    rules = {}
    for group in groups:
        on = (rows[:, [names.index(name) for name in group]] == 1).sum(axis=1)
        parents = [name for name, column in zip(names, rows.T, strict=True) if (column == on).all()]
        total = "== 1" if on.all() else f"== {quote_name(parents[0])}" if parents else "<= 1"
        rules[f"one of {group[0]} to {group[-1]}"] = f"{' + '.join(map(quote_name, group))} {total}"
    return rules
