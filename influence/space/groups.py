"""Finding the one-hot groups among a table's boolean columns."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from influence.space.factors import shared_stem

_MAX_STEPS = 200_000
_MAX_PAIRS = 2_000_000  # each column that may be a parent is compared with all the others
_CHANCE = 0.01  # accepted risk that independent columns pass for a group


def find_groups(names: Sequence[str], on: np.ndarray) -> list[tuple[str, ...]]:
    """Sets of columns of which exactly one is on: in every row, or in just the rows where another column is on."""
    search = _ExactCover(names, on)
    for target in (search.everything, *search.bits[: _MAX_PAIRS // max(1, len(names))]):
        search.cover(target)
    return [tuple(names[column] for column in group) for group in sorted(search.found)]


class _ExactCover:
    """Exact covers of a set of rows. A column is the set of rows where it is on, as the bits of an integer."""

    def __init__(self, names: Sequence[str], on: np.ndarray) -> None:
        self.names = names
        self.bits = [int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in on.T]
        self.everything = (1 << len(on)) - 1
        self.found: list[tuple[int, ...]] = []
        self._used: set[int] = set()
        self._steps = _MAX_STEPS

    def cover(self, target: int) -> None:
        inside = [column for column, rows in enumerate(self.bits) if rows != target and not rows & ~target]
        # Neighbours come first: they are the likeliest group, and need no search.
        for group in self._neighbours(inside, target):
            self._consider(group, target, tries=len(self.bits))
        inside = [column for column in inside if column not in self._used]
        for group in self._covers(inside, target):
            self._consider(group, target, tries=math.comb(len(self.bits), len(group)))

    def _consider(self, group: tuple[int, ...], target: int, tries: int) -> None:
        if self._used.intersection(group):
            return
        counts = np.array([self.bits[column].bit_count() for column in group])
        shares = counts / self.everything.bit_count()
        none_on = np.prod(1 - shares)
        one_on = none_on * np.sum(shares / (1 - shares))
        outside = (self.everything ^ target).bit_count()
        by_chance = math.log(tries) + counts.sum() * math.log(one_on) + outside * math.log(none_on)
        stem = shared_stem([self.names[column] for column in group])
        # A stem that other columns share too, such as `opt` in opt1 to opt30, says nothing.
        named = len(stem) > 1 and sum(name.startswith(stem) and name != stem for name in self.names) == len(group)
        if named or by_chance < math.log(_CHANCE):
            self.found.append(tuple(sorted(group)))
            self._used.update(group)

    def _neighbours(self, columns: list[int], target: int) -> Iterator[tuple[int, ...]]:
        for start in range(len(columns)):
            covered = 0
            for end in range(start, len(columns)):
                if covered & self.bits[columns[end]]:
                    break
                covered |= self.bits[columns[end]]
                if covered == target:
                    yield tuple(columns[start : end + 1])

    def _covers(self, columns: list[int], target: int) -> Iterator[tuple[int, ...]]:
        stack: list[tuple[tuple[int, ...], int, list[int]]] = [((), target, columns)]
        while stack and self._steps > 0:
            chosen, left, candidates = stack.pop()
            if not left:
                yield chosen
                continue
            self._steps -= len(candidates)
            fitting = [column for column in candidates if not self.bits[column] & ~left and column not in self._used]
            first = left & -left
            stack += [((*chosen, c), left ^ self.bits[c], fitting) for c in reversed(fitting) if self.bits[c] & first]
