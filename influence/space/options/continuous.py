"""An option that takes any number in a range."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from influence.space.options.base import Entry
from influence.space.options.numeric import NumericOption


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
        return np.clip(codes, self.low, self.high)

    def rounded(self, codes: np.ndarray) -> np.ndarray:
        """Cut to six digits of the range, or of the number itself on a logarithmic scale."""
        codes = super().rounded(codes)
        if self.low == self.high:
            return codes
        scale = codes if self.log else np.full(codes.shape, self.high - self.low)
        digits = (5 - np.floor(np.log10(np.nan_to_num(scale, nan=1.0)))).astype(int)
        short = np.array(list(map(round, codes.ravel().tolist(), digits.ravel().tolist()))).reshape(codes.shape)
        return np.where((codes == self.low) | (codes == self.high), codes, self.nearest(short))

    def spread(self, fractions: np.ndarray) -> np.ndarray:
        return self._spread_over_range(fractions)

    @property
    def domain(self) -> str:
        return f"any number from {self.low:g} to {self.high:g}"
