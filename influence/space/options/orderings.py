"""Orderings of a few items, numbered in lexicographic order so that they need never be listed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from influence.core import InfluenceError, listed

MAX_ITEMS = 18  # a code is a float, which holds every whole number up to 18! but not up to 19!
MAX_LISTED = 720


def split_items(text: str) -> tuple[str, ...]:
    """The items of `k,i,j`, or of that as programs print it: `(k, i, j)` or `['k', 'i', 'j']`."""
    text = text.strip()
    inner = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    return tuple(item.strip().strip("'\"") for item in inner.split(","))


def _weights(count: int) -> np.ndarray:
    return np.array([math.factorial(later) for later in reversed(range(count))], np.int64)


def ranks_of(sequences: np.ndarray) -> np.ndarray:
    """The lexicographic ranks, (rows,), of the orders in which rows of distinct numbers, (rows, items), stand."""
    smaller_later = np.triu(sequences[:, :, None] > sequences[:, None, :]).sum(axis=2)
    return smaller_later @ _weights(sequences.shape[1])


def sequences_of(ranks: np.ndarray, count: int) -> np.ndarray:
    """The orderings of 0 to `count` - 1, (rows, count), that have these ranks."""
    digits = (ranks.astype(np.int64) // _weights(count)[:, None] % np.arange(count, 0, -1)[:, None]).astype(np.int8)
    for place in reversed(range(count - 1)):
        digits[place + 1 :] += digits[place + 1 :] >= digits[place]
    return digits.T


@dataclass(frozen=True)
class Orderings(Sequence[str]):
    """Every ordering of the items as text. The first is the one in which they are given."""

    items: tuple[str, ...]

    def __len__(self) -> int:
        return math.factorial(len(self.items))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...
    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        ranks = range(len(self))
        return self._at(ranks[index]) if isinstance(index, slice) else self._at([ranks[index]])[0]

    def __iter__(self) -> Iterator[str]:
        if len(self) > MAX_LISTED:
            raise InfluenceError(
                f"this needs a list of the {len(self):,} orderings of {listed(self.items)}; the limit is {MAX_LISTED}",
                fix="Use at most 6 items, or give the permutation the orderings to choose from as its values.",
            )
        return iter(self[:])

    def __contains__(self, value: object) -> bool:
        return isinstance(value, str) and sorted(value.split(",")) == sorted(self.items)

    def _at(self, ranks: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.texts(sequences_of(np.array(ranks), len(self.items))))

    def texts(self, sequences: np.ndarray) -> list[str]:
        return list(map(",".join, np.array(self.items, object)[sequences].tolist()))
