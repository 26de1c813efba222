"""An option whose values are labels."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.options.base import Option
from influence.space.options.values import Value, from_numpy, is_blank, show_value, truth_or_number


class ChoiceOption(Option):
    """A value's code is its position."""

    kind = "choice"
    categorical = True

    @classmethod
    def can_hold(cls, values: Sequence[Value]) -> bool:
        return True

    @property
    def minimal(self) -> Value | None:
        return self.default

    @cached_property
    def _by_text(self) -> dict[str, Value]:
        return {show_value(value): value for value in self.values}

    def parse(self, cell: object) -> Value | None:
        cell = from_numpy(cell)
        if isinstance(cell, str) and cell in self._by_text:
            return self._by_text[cell]
        if is_blank(cell):
            return None
        if (text := show_value(cell).strip()) in self._by_text:
            return self._by_text[text]
        # A spreadsheet or pandas may have turned the level "2" into 2.0, or "on" into True.
        meaning = truth_or_number(cell)
        alike = [value for spelt, value in self._by_text.items() if truth_or_number(spelt) == meaning]
        if meaning is None or len(alike) != 1:
            raise InfluenceError(
                f"unknown level {brief(cell)}", where=self.place, fix=did_you_mean(text, self._by_text)
            )
        return alike[0]

    def code(self, value: Value | None) -> float:
        if value is None:
            return math.nan
        return float(self._positions[value if value in self._positions else self.accept(value)])

    def values_of(self, codes: np.ndarray) -> list[Any]:
        return [None if code != code else self.values[int(code)] for code in codes.tolist()]

    @cached_property
    def codes(self) -> np.ndarray:
        return np.arange(len(self.values), dtype=float)

    def column(self, codes: np.ndarray) -> np.ndarray:
        return np.array([*self.values, None], object)[np.where(np.isnan(codes), -1, codes).astype(int)]
