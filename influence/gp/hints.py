"""More axes, from what names and values suggest. The process learns how much each matters, which may be nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from influence.gp.coordinates import Coordinates

if TYPE_CHECKING:
    from influence.space import Option, Space

_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,15})?")
_MOST_NUMBERS = 4
_MOST_STEPS = 16
_MOST_LISTED = 4096


class HintedCoordinates(Coordinates):
    """Levels such as `32x4` and `64x4` are ordered by the numbers in them, and integers by their powers of two."""

    def __init__(self, space: Space, only: Sequence[int] | None = None) -> None:
        super().__init__(space, only)
        self._add_families([(at, axes.shape[1]) for at, axes in self._hints(np.zeros((1, len(space.options))))])

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return np.hstack([super().__call__(matrix), *(axes for _, axes in self._hints(matrix))])

    def _hints(self, matrix: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for at, factor in enumerate(self._chosen):
            option, codes = factor.options[0], matrix[:, list(factor.columns)]
            if factor.grouped:
                found = _by_name([member.name for member in factor.options], codes == 1)
            elif option.items:
                continue
            elif option.categorical:
                found = _by_name(list(map(str, option.values)), codes == np.arange(len(option.values)))
            else:
                found = _by_alignment(option, codes)
            yield from ((at, axes) for axes in found)


def _by_name(names: Sequence[str], on: np.ndarray) -> Iterator[np.ndarray]:
    found = [_NUMBER.findall(name) for name in names]
    if len(names) < 3 or len({len(numbers) for numbers in found}) > 1:
        return
    numbers = np.array(found, dtype=float).reshape(len(names), -1)
    numbers = numbers[:, np.ptp(numbers, axis=0) > 0][:, :_MOST_NUMBERS]
    # Several numbers are often the sides of a block, whose size matters too.
    for values in [*numbers.T, numbers.prod(axis=1)] if numbers.shape[1] > 1 else numbers.T:
        ranks = np.unique(values, return_inverse=True)[1]
        steps = min(ranks.max(), _MOST_STEPS)
        ramps = on @ np.clip(ranks[:, None] * steps / max(ranks.max(), 1) - np.arange(steps), 0, 1)
        if steps:
            yield ramps.mean(axis=1, keepdims=True)
        if steps > 1:
            yield ramps / np.sqrt(steps)


def _by_alignment(option: Option, codes: np.ndarray) -> Iterator[np.ndarray]:
    if not option.ordered or not option.whole or not 8 <= len(option.values) <= _MOST_LISTED:
        return
    known = _twos(np.array([value for value in option.values if value], dtype=float), 0)
    top = known.max()
    if top - known.min() >= 2 and (np.diff(known) < 0).any():
        yield np.clip((_twos(np.nan_to_num(codes), top) - known.min()) / (top - known.min()), 0, 1)


def _twos(codes: np.ndarray, at_zero: float) -> np.ndarray:
    """How many times 2 divides each number."""
    whole = np.rint(np.minimum(np.abs(codes), 2.0**62)).astype(np.int64)
    return np.where(whole == 0, at_zero, np.log2(np.maximum(whole & -whole, 1)))
