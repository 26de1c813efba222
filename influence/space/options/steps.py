"""Ranges of numbers that are never listed, so that their size does not matter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import overload

import numpy as np

Number = int | float


@dataclass(frozen=True)
class Steps(Sequence[Number]):
    """`start`, `start + step`, ... up to `stop` inclusive, in decimal arithmetic: 0.1 + 2 * 0.1 is 0.3."""

    start: Number
    stop: Number
    step: Number = 1

    @cached_property
    def whole(self) -> bool:
        return isinstance(self.start, int) and isinstance(self.step, int)

    @cached_property
    def _decimals(self) -> int:
        return max(0, *(-int(Decimal(repr(number)).as_tuple().exponent) for number in (self.start, self.step)))

    @cached_property
    def _length(self) -> int:
        start, stop, step = (Decimal(repr(number)) for number in (self.start, self.stop, self.step))
        return math.floor((stop - start) / step) + 1

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> Number: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Number, ...]: ...
    def __getitem__(self, index: int | slice) -> Number | tuple[Number, ...]:
        positions = range(self._length)
        if isinstance(index, slice):
            return tuple(self[position] for position in positions[index])
        if self.whole:
            return self.start + positions[index] * self.step
        return float(self.at(np.array(positions[index])))

    def __contains__(self, value: object) -> bool:
        if not isinstance(value, int | float | np.number) or not math.isfinite(value):
            return False
        return bool(self.nearest(np.array(float(value))) == value)

    def at(self, positions: np.ndarray) -> np.ndarray:
        numbers = self.start + positions * float(self.step)
        return (numbers if self.whole else np.round(numbers, self._decimals)) + 0.0  # no negative zero

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        return self.at(np.minimum(np.maximum(np.rint((numbers - self.start) / self.step), 0), self._length - 1))
