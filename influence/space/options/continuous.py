"""An option that takes any number in a range."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from influence.space.options.base import Entry
from influence.space.options.numeric import NumericOption

_EXACT_POWERS = 22  # a float holds the powers of ten up to this one exactly


@dataclass(frozen=True, kw_only=True)
class ContinuousOption(NumericOption):
    """It has `bounds`, which are both included, and no `values`."""

    continuous = True

    bounds: tuple[float, float]

    @classmethod
    def matches(cls, entry: Entry) -> bool:
        low, high = entry.get("min"), entry.get("max")
        return float in (type(low), type(high)) and low != high and not entry.keys() & {"values", "step", "factor"}

    @classmethod
    def read(cls, entry: Entry) -> dict[str, Any]:
        return {"bounds": tuple(map(float, cls._read_ends(entry)))}

    def write(self) -> dict[str, Any]:
        return {"min": float(self.low), "max": float(self.high)}

    @property
    def low(self) -> float:
        return self.bounds[0]

    @property
    def high(self) -> float:
        return self.bounds[1]

    def values_of(self, codes: np.ndarray) -> list[Any]:
        return [None if code != code else code for code in codes.tolist()]

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(codes, self.low), self.high)

    def rounded(self, codes: np.ndarray) -> np.ndarray:
        """Cut to six digits of the range, or of the number itself on a logarithmic scale."""
        codes = super().rounded(codes)
        if self.low == self.high:
            return codes
        if self.log:
            digits = 5 - np.floor(np.log10(np.fmax(codes, self.low)))
            short = np.array(codes)
            for count in set(digits.ravel().tolist()):
                short[digits == count] = _round(codes[digits == count], int(count))
        else:
            short = _round(codes, 5 - math.floor(math.log10(self.high - self.low)))
        return np.where((codes == self.low) | (codes == self.high), codes, self.nearest(short))

    def spread(self, fractions: np.ndarray) -> np.ndarray:
        return self.rounded(self._over_range(fractions))

    @property
    def domain(self) -> str:
        return f"any number from {self.low:g} to {self.high:g}"


def _round(numbers: np.ndarray, digits: int) -> np.ndarray:
    if abs(digits) > _EXACT_POWERS:
        return np.array([round(number, digits) for number in numbers.ravel().tolist()]).reshape(numbers.shape)
    return numbers.round(digits)
