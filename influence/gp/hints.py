"""More axes, from what names and values suggest. The process learns how much each matters, which may be nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from influence.gp.coordinates import Coordinates

if TYPE_CHECKING:
    from influence.space import Factor, Option, Space

_Hint = Callable[[np.ndarray], np.ndarray]  # from the codes of a factor, (n, columns), to a family of axes

_NUMBER = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,15})?")
_MOST_NUMBERS = 4
_MOST_STEPS = 16
_MOST_LISTED = 4096


class HintedCoordinates(Coordinates):
    """Levels such as `32x4` and `64x4` are ordered by the numbers in them, and integers by their powers of two."""

    def __init__(self, space: Space, only: Sequence[int] | None = None) -> None:
        super().__init__(space, only)
        self._hints = [(at, factor, hint) for at, factor in enumerate(self._chosen) for hint in _hints(factor)]
        self._add_families([(at, hint(np.zeros((1, len(one.columns)))).shape[1]) for at, one, hint in self._hints])

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        hinted = [hint(matrix[:, list(factor.columns)]).T for _, factor, hint in self._hints]
        axes = self._axes(matrix, sum(map(len, hinted)))
        if hinted:
            np.concatenate(hinted, out=axes[len(self._scales) :])
        return axes.T


def _hints(factor: Factor) -> list[_Hint]:
    option = factor.options[0]
    if factor.grouped:
        return [partial(_of_level, 1, table) for table in _by_name([member.name for member in factor.options])]
    if option.items:
        return []
    if option.categorical:
        levels = np.arange(len(option.values))
        return [partial(_of_level, levels, table) for table in _by_name(list(map(str, option.values)))]
    return _by_alignment(option)


def _of_level(on: int | np.ndarray, table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return (codes == on) @ table


def _by_name(names: Sequence[str]) -> Iterator[np.ndarray]:
    """Each family of axes at each level: (levels, axes)."""
    found = [_NUMBER.findall(name) for name in names]
    if len(names) < 3 or len({len(numbers) for numbers in found}) > 1:
        return
    numbers = np.array(found, dtype=float).reshape(len(names), -1)
    numbers = numbers[:, np.ptp(numbers, axis=0) > 0][:, :_MOST_NUMBERS]
    # Several numbers are often the sides of a block, whose size matters too.
    for values in [*numbers.T, numbers.prod(axis=1)] if numbers.shape[1] > 1 else numbers.T:
        ranks = np.unique(values, return_inverse=True)[1]
        steps = min(ranks.max(), _MOST_STEPS)
        ramps = np.clip(ranks[:, None] * steps / max(ranks.max(), 1) - np.arange(steps), 0, 1)
        if steps:
            yield ramps.mean(axis=1, keepdims=True)
        if steps > 1:
            yield ramps / np.sqrt(steps)


def _by_alignment(option: Option) -> list[_Hint]:
    if not option.ordered or not option.whole or not 8 <= len(option.values) <= _MOST_LISTED:
        return []
    known = _twos(np.array([value for value in option.values if value], dtype=float), 0)
    return [partial(_alignment, known.min(), known.max())] if np.ptp(known) >= 2 and (np.diff(known) < 0).any() else []


def _alignment(least: float, most: float, codes: np.ndarray) -> np.ndarray:
    return np.clip((_twos(np.nan_to_num(codes), most) - least) / (most - least), 0, 1)


def _twos(codes: np.ndarray, at_zero: float) -> np.ndarray:
    """How many times 2 divides each number."""
    whole = np.rint(np.minimum(np.abs(codes), 2.0**62)).astype(np.int64)
    return np.where(whole == 0, at_zero, np.log2(np.maximum(whole & -whole, 1)))
