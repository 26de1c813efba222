"""What discrete and continuous numbers share."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, Key, brief
from influence.space.options.base import SHAPES, Entry, Option
from influence.space.options.values import Value, check_value, finite_number, from_numpy, is_blank

if TYPE_CHECKING:
    import pandas as pd

_DRAWN_MOVES = 12
_REACHES = (0.1, 0.01, 0.001, 0.0001)  # of a wide number's range


class NumericOption(Option):
    """A number, which is its own code."""

    kind = "numeric"
    keys = {  # noqa: RUF012  (a class variable of `Option`)
        "min": Key(float, "the lowest value of a range"),
        "max": Key(float, "the highest value of a range, included"),
        "step": Key(float, "the distance between values; without it, 1 for whole numbers and continuous for others"),
        "factor": Key(float, "each value is this many times the one before"),
    }
    ordered = True

    def _check(self) -> None:
        super()._check()
        if not -math.inf < self.low <= self.high < math.inf:
            raise InfluenceError(f"{self.low} to {self.high} is not a finite, rising range", where=self.place)
        if self.log and self.low <= 0:
            raise InfluenceError("a logarithmic scale needs a minimum above 0", where=self.place, fix="Raise min.")

    @classmethod
    def _read_ends(cls, entry: Entry) -> tuple[Any, Any]:
        if "min" not in entry or "max" not in entry:
            raise InfluenceError("needs values, or both min and max", fix=SHAPES)
        if entry.get("kind", cls.kind) != cls.kind:
            raise InfluenceError(f"a range cannot be a {entry['kind']}", fix="List the values, or remove kind.")
        for key in cls.keys:
            check_value(entry.get(key, 0))
        low, high = entry["min"], entry["max"]
        if low > high:
            raise InfluenceError(f"min ({low}) is above max ({high})", fix="Swap them.")
        if not math.isfinite(high - low):
            raise InfluenceError("the range is too wide to compute with", fix="Narrow it.")
        return low, high

    @property
    def span(self) -> float:
        return self.high - self.low or 1

    def parse(self, cell: object) -> Value | None:
        if is_blank(cell := from_numpy(cell)):
            return None
        if (number := finite_number(cell)) is None:
            raise InfluenceError(f"{brief(cell)} is not a number", where=self.place, fix=f"It takes {self.domain}.")
        return self.value(number)

    def _own(self, value: Value) -> Value | None:
        code = np.array([self.code(value)])
        return self.values_of(self.nearest(code))[0] if self.allows(code)[0] else None

    def encode(self, cell: object) -> float:
        number = finite_number(cell) if type(cell) in (int, float) else None
        return super().encode(cell) if number is None else number + 0.0  # no negative zero

    def encode_column(self, cells: pd.Series) -> np.ndarray:
        plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iuf"
        if plain and not np.isinf(numbers := cells.to_numpy(float)).any():
            return numbers
        return super().encode_column(cells)

    def _over_range(self, fractions: np.ndarray) -> np.ndarray:
        low, high = self.low, self.high
        return low * (high / low) ** fractions if self.log else low + (high - low) * fractions

    def moves(self, code: float, rng: np.random.Generator) -> np.ndarray:
        """Every code of a few. Of many: both ends, some drawn ones, steps of several lengths, and powers of two."""
        if self.size <= 2 * _DRAWN_MOVES:
            return self.codes
        span = abs(code) * 4 if self.log else self.high - self.low
        shares = rng.uniform(0.3, 1.0, len(_REACHES)).tolist()
        steps = [span * reach * share for reach, share in zip(_REACHES, shares, strict=True)]
        if self.values:
            steps.append(self._first_step)
        fractions = rng.random(_DRAWN_MOVES)
        codes = (self._over_range(fractions) if self.continuous else self.spread(fractions)).tolist()
        codes += [self.low, self.high, *(code + step for step in steps), *(code - step for step in steps)]
        if self.whole and code > 0:
            codes += [2.0 ** (round(math.log2(code)) + octave) for octave in (-1, 0, 1)]
        return np.array(sorted(set(self.rounded(np.array(codes, float)).tolist())))

    @cached_property
    def _first_step(self) -> float:
        return self.values[1] - self.values[0]
