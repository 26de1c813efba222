"""An option that is off or on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief
from influence.space.options.base import Option
from influence.space.options.values import Value, from_numpy, is_blank, truth_or_number


class BooleanOption(Option):
    """Its codes are 0 and 1. Without `values` it takes both."""

    kind = "boolean"
    boolean = True

    def _tidy(self) -> Sequence[Any]:
        values = super()._tidy()
        digits = all(type(value) is int for value in values)  # a table's 0 and 1 keep their spelling
        return tuple(sorted({int(bool(value)) if digits else bool(value) for value in values})) or (False, True)

    @classmethod
    def can_hold(cls, values: Sequence[Value]) -> bool:
        return set(values) <= {0, 1}

    def parse(self, cell: object) -> Value | None:
        if is_blank(cell := from_numpy(cell)):
            return None
        if (number := truth_or_number(cell)) not in (0, 1):
            raise InfluenceError(f"{brief(cell)} is not a boolean", where=self.place, fix="Use true or false.")
        return int(number == 1) if self.whole else number == 1

    def encode(self, cell: object) -> float:
        return float(cell == 1) if type(cell) in (bool, int) and cell in (0, 1) else super().encode(cell)

    def values_of(self, codes: np.ndarray) -> list[Any]:
        spelling = int if self.whole else bool
        return [None if code != code else spelling(code > 0.5) for code in codes.tolist()]

    def column(self, codes: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(codes), 0.0, codes)
