"""An option that takes some numbers: a list of them, or a range in steps."""

import math
from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from influence.core import InfluenceError
from influence.space.options.base import COMMON_FIELDS, Entry, Option
from influence.space.options.numeric import NumericOption
from influence.space.options.steps import Steps
from influence.space.options.values import MAX_WHOLE, Value, kind_of, whole_if_possible

MAX_GEOMETRIC = 10_000


class DiscreteOption(NumericOption):
    """Its `values` are in rising order. If they are `Steps`, they are never listed."""

    @classmethod
    def like(cls, option: Option, values: Sequence[Any], **changes: Any) -> "DiscreteOption":
        """A number that is like `option`, which may be continuous, but takes these values."""
        fields = {field: getattr(option, field) for field in COMMON_FIELDS}
        fields["flag"] = option.flag if isinstance(option.flag, str) else None  # a list belongs to the old values
        return cls(option.name, values, **fields | changes)

    def _tidy(self) -> Sequence[Any]:
        if isinstance(self.values, Steps):
            return self.values
        return tuple(sorted({value if abs(value) <= MAX_WHOLE else float(value) for value in super()._tidy()}))

    @classmethod
    def matches(cls, entry: Entry) -> bool:
        return super().matches(entry) if "values" in entry else "min" in entry

    @classmethod
    def read(cls, entry: Entry) -> dict[str, Any]:
        if "values" in entry:
            return super().read(entry)
        low, high = cls._read_ends(entry)
        if "factor" in entry:
            if "step" in entry:
                raise InfluenceError("has both step and factor", fix="Keep one.")
            return {"values": _geometric(low, high, entry["factor"])}
        return {"values": [low] if low == high else _arithmetic(low, high, entry.get("step", 1))}

    def write(self) -> dict[str, Any]:
        if isinstance(self.values, Steps):
            return {"min": self.values.start, "max": self.values.stop, "step": self.values.step}
        return super().write()

    @classmethod
    def can_hold(cls, values: Sequence[Value]) -> bool:
        return kind_of(values) == cls.kind

    @cached_property
    def whole(self) -> bool:
        return self.values.whole if isinstance(self.values, Steps) else super().whole

    def accept(self, cell: object) -> Value:
        if type(cell) is int and self.whole and cell in self._whole_values:
            return cell
        return super().accept(cell)

    @cached_property
    def _whole_values(self) -> Container[int]:
        steps = self.values
        return range(self.low, self.high + 1, int(steps.step)) if isinstance(steps, Steps) else set(self.values)

    def values_of(self, codes: np.ndarray) -> list[Any]:
        spelling = float if isinstance(self.values, Steps) and not self.whole else whole_if_possible
        return [None if code != code else spelling(code) for code in codes.tolist()]

    @cached_property
    def codes(self) -> np.ndarray:
        return self.values.at(np.arange(len(self.values))) if isinstance(self.values, Steps) else super().codes

    def codes_at(self, positions: np.ndarray) -> np.ndarray:
        return self.values.at(positions) if isinstance(self.values, Steps) else self.codes[positions]

    def nearest(self, codes: np.ndarray) -> np.ndarray:
        return self.values.nearest(codes) if isinstance(self.values, Steps) else super().nearest(codes)

    def spread(self, fractions: np.ndarray) -> np.ndarray:
        if self.log and isinstance(self.values, Steps):
            return self.nearest(self._over_range(fractions))
        return super().spread(fractions)

    @property
    def domain(self) -> str:
        if isinstance(self.values, Steps) and len(self.values) > 3:
            steps = "" if self.values.step == 1 else f" in steps of {self.values.step}"
            return f"{self.low} to {self.high}{steps}"
        return super().domain


def _arithmetic(low: float, high: float, step: float) -> Steps:
    if step <= 0:
        raise InfluenceError(f"step must be above 0, not {step}", fix="Give the distance between two values.")
    if max(abs(low), abs(high)) / step > (MAX_WHOLE if type(low) is type(step) is int else 1e12):
        raise InfluenceError("the step is too fine to tell values apart", fix="Use a larger step, or none.")
    return Steps(low, high, step)


def _geometric(low: float, high: float, factor: float) -> list[float]:
    if factor <= 1 or low <= 0:
        raise InfluenceError("a geometric range needs min above 0 and factor above 1", fix="Raise them, or use step.")
    count = math.floor((math.log(high) - math.log(low)) / math.log(factor) + 1e-9) + 1
    if count > MAX_GEOMETRIC or not math.isfinite(high / low):
        raise InfluenceError(f"has {count:,} values; the limit is {MAX_GEOMETRIC:,}", fix="Use log = true instead.")
    values = (low * factor**power for power in range(count))
    if type(low) is int and type(high) is int:
        return [whole for value in values if (whole := round(value)) <= high]
    return [whole_if_possible(float(f"{value:.12g}")) for value in values]
