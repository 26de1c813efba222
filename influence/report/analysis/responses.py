"""What the model predicts on average when one or two options are set and the others are left as measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from influence.report.analysis.subject import Subject
from influence.space import Factor, Space, matching

_ROWS = 40
_DENSE = 0.5


@dataclass(frozen=True)
class Response:
    """Arrays with an axis for each factor. They are NaN where no valid configuration has those levels together."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def response(subject: Subject, factors: Sequence[Factor], levels: Sequence[np.ndarray]) -> Response:
    """The average prediction and the average 90% interval. Averages are geometric where errors are relative."""
    space, model = subject.space, subject.model
    rows = _base(subject, factors)
    columns = [column for factor in factors for column in factor.columns]
    possible = _in_table if space.rows is not None and _is_dense(space.rows, factors) else _within_rules
    cells = []
    for codes in product(*levels):
        changed = rows
        for factor, code in zip(factors, codes, strict=True):
            changed = _with_level(changed, factor, code)
        kept = matching(space.settle(changed), columns, changed[0, columns])
        cells.append(kept if len(kept) and possible(space, kept, columns) else kept[:0])
    everything = np.concatenate(cells)
    starts = np.cumsum([len(cell) for cell in cells])[:-1]
    shape = [len(codes) for codes in levels]
    parts = [np.empty(0)] * 3
    if len(everything):
        parts = [model.predict_codes(everything), *model.interval_codes(everything)]
    geometric = model.intervals_.relative and bool((parts[0] > 0).all())
    means = ([_mean(cell, geometric) for cell in np.split(part, starts)] for part in parts)
    return Response(*(np.reshape(values, shape) for values in means))


def _base(subject: Subject, factors: Sequence[Factor]) -> np.ndarray:
    """Measured rows in which the factors are active, so that setting them has a meaning."""
    measured = np.concatenate([subject.sample, subject.model.training_.matrix])
    active = ~np.isnan(measured[:, [factor.columns[0] for factor in factors]]).any(axis=1)
    return (measured[active] if active.any() else measured)[: min(_ROWS, len(subject.sample))]


def _is_dense(table: np.ndarray, factors: Sequence[Factor]) -> bool:
    """Whether a table holds so many of the factors' combinations that one which it lacks is likely to be invalid."""
    codes = np.column_stack([factor.codes(table) for factor in factors])
    codes = codes[~np.isnan(codes).any(axis=1)]
    return len(np.unique(codes, axis=0)) >= _DENSE * math.prod(len(np.unique(column)) for column in codes.T)


def _in_table(space: Space, rows: np.ndarray, columns: list[int]) -> bool:
    return space.rows is not None and bool(len(matching(space.rows, columns, rows[0, columns])))


def _within_rules(space: Space, rows: np.ndarray, columns: list[int]) -> bool:
    if space.rules.satisfied(rows).any():
        return True
    allowed = (space.options[at].nearest(rows[0, [at]]) for at in columns)
    partial = {space.names[at]: space.options[at].value(code[0]) for at, code in zip(columns, allowed, strict=True)}
    return space.complete(partial) is not None


def _mean(values: np.ndarray, geometric: bool) -> float:
    if not len(values):
        return np.nan
    return float(np.exp(np.log(values).mean()) if geometric else values.mean())


def _with_level(matrix: np.ndarray, factor: Factor, code: float) -> np.ndarray:
    """A copy of the rows with the factor at one level."""
    changed = matrix.copy()
    changed[:, factor.columns] = np.arange(len(factor.columns)) == code if factor.grouped else code
    return changed
