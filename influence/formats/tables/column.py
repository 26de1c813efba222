"""One column of a table's text."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

T = TypeVar("T", bound=Hashable)


def factorize(items: Sequence[T]) -> tuple[np.ndarray, list[T]]:
    """Each item's place among the different ones, and those in the order of their first appearance."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return np.fromiter(map(places.__getitem__, items), np.intp, len(items)), list(places)


@dataclass(frozen=True, eq=False)
class Column:
    """Each different cell is held, and so read, only once. A Series would do, but for the time of its import."""

    codes: np.ndarray
    """Each row's place in `distinct`."""
    distinct: list[str]
    """In the order of their first appearance."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> Self:
        return cls(*factorize(cells))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.intp) -> str:
        return self.distinct[self.codes[row]]

    def __iter__(self) -> Iterator[str]:
        return map(self.distinct.__getitem__, self.codes.tolist())

    def map(self, read: Callable[[str], Any], dtype: type = object) -> np.ndarray:
        return np.array([read(cell) for cell in self.distinct], dtype)[self.codes]

    def isin(self, *cells: str) -> np.ndarray:
        return self.map(set(cells).__contains__, bool)

    def counts(self) -> Counter[str]:
        return Counter(dict(zip(self.distinct, np.bincount(self.codes).tolist(), strict=True)))

    def rewritten(self, change: Callable[[str], str]) -> Self:
        codes, distinct = factorize([change(cell) for cell in self.distinct])
        return type(self)(codes[self.codes], distinct)

    def rows(self, keep: np.ndarray) -> Self:
        codes, kept = factorize(self.codes[keep].tolist())
        return type(self)(codes, [self.distinct[code] for code in kept])
