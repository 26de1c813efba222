"""What the measurements cover, and what to say of a configuration beyond it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core.errors import InfluenceError, brief, listed
from influence.core.notices import Notice
from influence.space.option import show_value

if TYPE_CHECKING:
    from influence.space.space import Space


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
            codes[option.name] = tuple(seen if option.kind == "choice" else seen[:1] + seen[-1:])
        return cls(codes, frozenset(compress(space.names, np.isnan(matrix).any(axis=0))))

    def check(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        """Refuse a level that was never measured, and tell of values outside the measured range."""
        return [*self._beyond(space, matrix, where), *self._empty(space, matrix, where)]

    def _empty(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        always = [name for name in self.codes if name not in self.inactive]
        empty = np.isnan(matrix[:, [space.index(name) for name in always]])
        if not empty.any():
            return []
        rows, names = np.flatnonzero(empty.any(axis=1)), listed(compress(always, empty.any(axis=0)), 5)
        message = f"Every measurement had a value for {names}, but {len(rows):,} of {len(matrix):,} rows have none."
        return [Notice("extrapolation", message, f"Their predictions mean little; the first is {where(rows[0])}.")]

    def _beyond(self, space: Space, matrix: np.ndarray, where: Callable[[int], str]) -> list[Notice]:
        outside, names = np.zeros(len(matrix), dtype=bool), []
        for name, seen in self.codes.items():
            option, column = space[name], matrix[:, space.index(name)]
            if option.kind == "choice":
                unseen = np.flatnonzero(~np.isin(column, seen) & ~np.isnan(column))
                if len(unseen):
                    known = listed(option.values_of(np.array(seen))) or "none"
                    raise InfluenceError(
                        f"the level {brief(option.value(column[unseen[0]]))} of {brief(name)} was never measured",
                        where=where(int(unseen[0])),
                        fix=f"Measure it and fit again, or use a measured level: {known}.",
                    )
                continue
            beyond = (column < seen[0]) | (column > seen[-1]) if seen else ~np.isnan(column)
            if beyond.any():
                ends = dict.fromkeys(map(show_value, option.values_of(np.array(seen))))
                names.append(f"{name} (measured: {' to '.join(ends) or 'never'})")
                outside |= beyond
        if not names:
            return []
        message = f"{outside.sum():,} of {len(matrix):,} rows lie outside the measured range of {listed(names, 5)}."
        return [Notice("extrapolation", message, "The intervals do not hold there: measure such a configuration.")]

    def to_dict(self) -> dict[str, Any]:
        return {name: [*seen, None] if name in self.inactive else list(seen) for name, seen in self.codes.items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Support:
        codes = {name: tuple(float(code) for code in seen if code is not None) for name, seen in stored.items()}
        for name, seen in codes.items():
            space[name].values_of(np.array(seen))  # raises on a code that is no level
        return cls(codes, frozenset(name for name, seen in stored.items() if None in seen))
