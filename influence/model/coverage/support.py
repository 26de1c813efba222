"""What the measurements cover, and what to say of a configuration beyond it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from influence.core import InfluenceError, Notice, brief, listed
from influence.model import hyperparameters as hp
from influence.model.formula import Formula
from influence.space import Expression, Option, Relation, Space, quote_name, quote_value, value_text


@dataclass(frozen=True)
class Support:
    """For each option, the measured codes of a choice, or else the least and the greatest measured code.

    `inactive` names the options that were empty in some measurement.
    """

    codes: Mapping[str, tuple[float, ...]]
    inactive: frozenset[str]

    @classmethod
    def of(cls, space: Space, matrix: np.ndarray) -> Support:
        codes = {}
        for option, column in zip(space.options, matrix.T, strict=True) if len(matrix) else ():
            seen = np.unique(column[~np.isnan(column)]).tolist()
            codes[option.name] = tuple(seen if option.categorical else seen[:1] + seen[-1:])
        return cls(codes, frozenset(compress(space.names, np.isnan(matrix).any(axis=0))))

    def require_levels(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> None:
        """Refuse a level that has no measured value."""
        for name, unseen in self._unseen(space, matrix):
            if unseen.any():
                row = int(unseen.argmax())
                level = space[name].value(matrix[row, space.index(name)])
                known = self.range_text(space, name) if self.codes[name] else "none"
                raise InfluenceError(
                    f"the level {brief(level)} of {brief(name)} was never measured, or only in runs that failed",
                    where=where(row),
                    fix=f"Measure it and fit again, or use a measured level: {known}.",
                )

    def unknown_level(self, space: Space, matrix: np.ndarray) -> np.ndarray:
        """The rows that `require_levels` refuses."""
        return np.any([np.zeros(len(matrix), bool), *(unseen for _, unseen in self._unseen(space, matrix))], axis=0)

    def _unseen(self, space: Space, matrix: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        for name, seen in self.codes.items():
            if space[name].nominal or (space[name].items and not seen):
                column = matrix[:, space.index(name)]
                yield name, ~np.isin(column, seen) & ~np.isnan(column)

    def notices(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        """Tell of values outside the measured range."""
        return [*self._beyond(space, matrix), *self._empty(space, matrix, where)]

    def extrapolation_error(self, space: Space, formula: Formula, matrix: np.ndarray) -> np.ndarray:
        """The mean error of each row's logarithm that leaving the measured range adds to a formula's: (rows,).

        The formula's growth from the edge may be wrong in part, and a change point may lie anywhere on the way.
        """
        edge, distance = matrix.copy(), np.zeros(len(matrix))
        for column, low, high in self.ranges(space):
            codes = matrix[:, column]
            edge[:, column] = nearest = np.clip(codes, low, high)
            out = np.flatnonzero((codes < low) | (codes > high))
            steps = np.log1p(np.abs(codes - nearest)[out] / (high - low or abs(high) or 1.0))
            if low > 0:
                steps = np.where(codes[out] > 0, np.abs(np.log(np.abs(codes[out]) / nearest[out] + 1e-300)), steps)
            distance[out] += steps
        growth = np.abs(np.log((np.abs(formula.predict(matrix)) + 1e-300) / (np.abs(formula.predict(edge)) + 1e-300)))
        error = np.hypot(hp.EXTRAPOLATION.growth_error * growth, hp.EXTRAPOLATION.drift * distance)
        return np.where(formula.at_floor(matrix), np.maximum(growth, error), error)

    def ranges(self, space: Space) -> list[tuple[int, float, float]]:
        """The column of each number that was measured, with its least and greatest measured value."""
        numbers = ((name, seen) for name, seen in self.codes.items() if seen and space[name].ordered)
        return [(space.index(name), seen[0], seen[-1]) for name, seen in numbers]

    def rules(self, space: Space) -> dict[str, Expression]:
        """For each option that can leave what was measured, the condition that keeps it there."""
        rules = {}
        for name, seen in self.codes.items():
            option, spelt = space[name], quote_name(name)
            values = list(map(quote_value, option.values_of(np.array(seen))))
            tests = []
            if not seen:
                tests = [f"not active({spelt})"]
            elif option.items:
                tests = [relation.rule(name, option.items) for relation in _always(option, seen)]
            elif option.categorical and len(seen) < option.size:
                tests = [f"{spelt} in [{', '.join(values)}]"]
            elif not option.categorical and (seen[0] > option.low or seen[-1] < option.high):
                within = f"{spelt} == {values[0]}" if len(seen) == 1 else f"{values[0]} <= {spelt} <= {values[1]}"
                tests = [f"(not active({spelt}) or {within})"]
            if name not in self.inactive and (option.when is not None or name in space.gapped):
                tests.append(f"active({spelt})")
            if tests:
                rules[name] = Expression(" and ".join(tests))
        return rules

    def range_text(self, space: Space, name: str) -> str:
        """What was measured of an option, such as `1 to 6`."""
        if always := _always(option := space[name], self.codes[name]):
            return f"always {listed(relation.label(name, option.items)[len(name) + 2 :] for relation in always)}"
        values = map(value_text, space[name].values_of(np.array(self.codes[name])))
        return (listed(values) if space[name].categorical else " to ".join(values)) or "never"

    def _empty(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        always = [name for name in self.codes if name not in self.inactive]
        empty = np.isnan(matrix[:, [space.index(name) for name in always]])
        if not empty.any():
            return []
        rows, names = np.flatnonzero(empty.any(axis=1)), listed(compress(always, empty.any(axis=0)), 5)
        message = f"Every measurement had a value for {names}, but {len(rows):,} of {len(matrix):,} rows have none."
        return [Notice("extrapolation", message, f"Their predictions mean little; the first is {where(rows[0])}.")]

    def _beyond(self, space: Space, matrix: np.ndarray) -> list[Notice]:
        outside, names = np.zeros(len(matrix), dtype=bool), []
        for name, seen in self.codes.items():
            option, column = space[name], matrix[:, space.index(name)]
            if option.items:
                kept = [relation.evaluate(option.places(column)) for relation in _always(option, seen)]
                beyond = ~np.isnan(column) & ~np.all(kept, axis=0)
            elif option.categorical:
                continue
            else:
                beyond = (column < seen[0]) | (column > seen[-1]) if seen else ~np.isnan(column)
            if beyond.any():
                names.append(f"{name} (measured: {self.range_text(space, name)})")
                outside |= beyond
        if not names:
            return []
        message = f"{outside.sum():,} of {len(matrix):,} rows lie outside the measured range of {listed(names, 5)}."
        return [Notice("extrapolation", message, "Even a wide interval may not hold there: measure one of them.")]

    def to_dict(self) -> dict[str, Any]:
        return {name: [*seen, None] if name in self.inactive else list(seen) for name, seen in self.codes.items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Support:
        codes = {name: tuple(float(code) for code in seen if code is not None) for name, seen in stored.items()}
        for name, seen in codes.items():
            space[name].values_of(np.array(seen))  # raises on a code that is no level
        return cls(codes, frozenset(name for name, seen in stored.items() if None in seen))


def _always(option: Option, seen: tuple[float, ...]) -> list[Relation]:
    """The pairs of items that stood in one order in every measurement. Any other ordering is within the range."""
    places = option.places(np.array(seen, float))
    pairs = np.argwhere((places[:, :, None] < places[:, None, :]).all(axis=0)).tolist() if seen else []
    return [Relation("before", *pair) for pair in pairs]


def floor_notices(formula: Formula, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
    """Tell of the rows whose prediction is only the formula's floor."""
    if not len(rows := np.flatnonzero(formula.at_floor(matrix))):
        return []
    message = (
        f"For {len(rows):,} of {len(matrix):,} rows the formula falls below {formula.floor:g}, far under every "
        f"measurement, and is held there; the first is {where(rows[0])}."
    )
    return [Notice("extrapolation", message, "Those predictions mean nothing: measure one of them.")]
