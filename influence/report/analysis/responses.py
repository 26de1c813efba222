"""Means over the valid configurations in which some options have given values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from influence.model import floor_of
from influence.report.analysis.subject import Subject
from influence.space import Factor, differ

_CELL_ROWS = 64  # for each point of a figure
_FORMULA_CELLS = 1 << 21  # of all the rows for one sentence
_MOST_ROWS = 20_000
_COSTLY_ROWS = 4000

Cells = list[tuple[np.ndarray, np.ndarray]]  # rows and their weights


@dataclass(frozen=True)
class Response:
    """Arrays with an axis for each factor. They are NaN where no valid configuration has those levels together."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def response(subject: Subject, factors: Sequence[Factor], levels: Sequence[np.ndarray]) -> Response:
    """The mean prediction and the mean 90% interval."""
    model, shape = subject.model, [len(codes) for codes in levels]
    cells = _cells(subject, factors, product(*levels), _CELL_ROWS * (4 if model.exact_ else 1))
    rows = np.concatenate([rows for rows, _ in cells])
    parts = [model.predict_codes(rows), *model.interval_codes(rows)] if len(rows) else [np.empty(0)] * 3
    return Response(*(_means(subject, cells, part).reshape(shape) for part in parts))


def means(subject: Subject, factors: Sequence[Factor], settings: np.ndarray) -> tuple[np.ndarray, bool]:
    """The mean for each of the settings (settings, factors), and whether any is over several configurations.

    A measurement stands in place of its prediction, and a configuration that failed is left out.
    """
    if not len(settings):
        return np.empty(0), False
    model = subject.model
    most = min(_MOST_ROWS if model.exact_ else _COSTLY_ROWS, _FORMULA_CELLS // len(subject.space.names))
    cells = _cells(subject, factors, settings, max(-(-most // len(settings)), _CELL_ROWS))
    if model.measured_.failed.any():
        cells = [(rows[kept], weights[kept]) for rows, weights in cells for kept in [~model.measured_.at(rows).failed]]
    rows = np.concatenate([rows for rows, _ in cells])
    known = model.measured_.at(rows)
    values = np.where(known.ok, known.values, model.predict_codes(rows))
    return _means(subject, cells, values), any(differ(rows, rows[:1]).any() for rows, _ in cells)


def _cells(subject: Subject, factors: Sequence[Factor], settings: Iterable[Sequence[float]], count: int) -> Cells:
    def columns(factor: Factor, code: float) -> np.ndarray:
        return 1.0 * (np.arange(len(factor.columns)) == code) if factor.grouped else np.array([code])

    places = [subject.space.factors.index(factor) for factor in factors]
    wanted = [dict(zip(places, map(columns, factors, codes), strict=True)) for codes in settings]
    return subject.model.population_.having(wanted, count)


def _means(subject: Subject, cells: Cells, values: np.ndarray) -> np.ndarray:
    """Geometric for a positive metric."""
    floor = floor_of(subject.model, subject.sample)
    levelled = values if floor is None else np.log(np.maximum(values, floor))
    parts = np.split(levelled, np.cumsum([len(rows) for rows, _ in cells])[:-1])
    found = [
        np.average(part, weights=cell[1]) if len(part) else np.nan for part, cell in zip(parts, cells, strict=True)
    ]
    return np.array(found) if floor is None else np.exp(found)
