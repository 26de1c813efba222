"""A space seen as features that are present or not, with the minimal row of each set of them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from influence.space.rows import differ
from samplers.views import Row, SampledFactor, View

Combination = tuple[int, ...]

_BATCH = 128
_MOST_RANKED = 3_000_000  # of more combinations than this, a random part is ranked


def coarse_to_fine(count: int, start: int) -> list[int]:
    """The positions below `count`, from `start` on, each as far as possible from those before it."""
    order, gaps = [start], np.abs(np.arange(count) - start)
    while len(order) < count:
        order.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.abs(np.arange(count) - order[-1]))
    return order


def _levels(factor: SampledFactor, base: float) -> list[float]:
    """A factor's features, the one of the base row first. Off counts as one only where the base row has it on."""
    if factor.boolean:
        return [1.0, 0.0] if base == 1 else [1.0]
    if factor.ordered:
        start = 0 if math.isnan(base) else int(np.abs(np.array(factor.levels) - base).argmin())
        return [factor.levels[position] for position in coarse_to_fine(len(factor.levels), start)]
    return sorted(factor.levels, key=lambda level: level != base)


class Features:
    """A feature is a boolean that is on, a level of a choice, or a value of a number.

    Feature `i` gives factor `factor[i]` the code `code[i]`. They are in order of `rank`, which takes one level of
    each factor before the second of any, so that a plan cut short has still seen every factor.
    """

    def __init__(self, space: View) -> None:
        self.space = space
        self.base = base = space.base
        found = []
        for f, factor in enumerate(space.factors):
            levels = _levels(factor, base[f])
            found += [(rank, f, code) for rank, code in enumerate(levels, int(levels[0] != base[f]))]
        table = np.array(sorted(found), float).reshape(-1, 3)
        self.rank, self.factor, self.code = table[:, 0], table[:, 1].astype(int), table[:, 2]
        self._rows: dict[Combination, Row | None] = {}
        self._needed: dict[int, tuple[np.ndarray, np.ndarray] | None] = {}

    def __len__(self) -> int:
        return len(self.code)

    def held(self, rows: np.ndarray) -> np.ndarray:
        """Which features a row, or each of several, has."""
        return rows[..., self.factor] == self.code

    def row(self, *combination: int) -> Row | None:
        """The minimal row with all these features."""
        if combination not in self._rows:
            self._rows[combination] = self._find(combination)
        return self._rows[combination]

    def _find(self, combination: Combination) -> Row | None:
        if not combination:
            return self.base
        factors, codes = self.factor[list(combination)], self.code[list(combination)]
        for part in itertools.combinations(combination, len(combination) - 1):
            # What is minimal for some of the features is minimal for all of them, if it has them.
            if (row := self.row(*part)) is None or (row[factors] == codes).all():
                return row
        return self.space.minimal(dict(zip(factors.tolist(), codes.tolist(), strict=True)))

    def rows(self, combinations: Iterable[Combination]) -> Iterator[Row | None]:
        """The minimal row of each combination. Most are just their features' rows laid over each other."""
        combinations = iter(combinations)
        while batch := list(itertools.islice(combinations, _BATCH)):
            laid = {c: row for c in batch if c not in self._rows and (row := self._overlay(c)) is not None}
            if laid:
                self._rows.update(itertools.compress(laid.items(), self.space.valid(np.array(list(laid.values())))))
            yield from (self.row(*combination) for combination in batch)

    def _overlay(self, combination: Combination) -> Row | None:
        row = self.base.copy()
        for feature in combination:
            if (changed := self._needs(feature)) is None:
                return None
            row[changed[0]] = changed[1]
        return row if all(row[self.factor[feature]] == self.code[feature] for feature in combination) else None

    def _needs(self, feature: int) -> tuple[np.ndarray, np.ndarray] | None:
        """Where the feature's row leaves the base, with its codes there. None if it had a choice of where."""
        if feature not in self._needed:
            row, own = self.row(feature), int(self.factor[feature])
            self._needed[feature] = None
            if row is not None:
                changed = np.flatnonzero(differ(row, self.base))
                others = (f for f in changed.tolist() if f != own)
                if all(self.space.complete({own: row[own], f: self.base[f]}, row) is None for f in others):
                    self._needed[feature] = changed, row[changed]
        return self._needed[feature]

    def without(self, feature: int, row: Row | None) -> Row | None:
        """The row closest to `row` in which the feature's factor is as in the base row."""
        f = int(self.factor[feature])
        if row is None or row[f] == self.base[f]:
            return row
        if self.space.factors[f].boolean and np.isnan(self.base[f]):
            return self.space.closest({f: 0.0}, row)
        if differ(row, self.base).sum() == 1:
            return self.base
        return self.space.closest({f: self.base[f]}, row)

    @cached_property
    def maximal(self) -> Row:
        """A row with as many features as possible: booleans on, the others at their level farthest from the base."""
        target = self.base.copy()
        for f, factor in enumerate(self.space.factors):
            far = factor.boolean or not factor.place(self.base[f]) > 0.5
            target[f] = factor.levels[-1 if far else 0]
        row = self.space.closest({}, target)
        return self.base if row is None else row

    def far(self, *combination: int) -> Row | None:
        """The row closest to the maximal one that has all these features."""
        factors, codes = self.factor[list(combination)], self.code[list(combination)]
        if (self.maximal[factors] == codes).all():
            return self.maximal
        return self.space.closest(dict(zip(factors.tolist(), codes.tolist(), strict=True)), self.maximal)

    def count(self, t: int) -> int:
        """How many combinations of `t` features of different factors there are, valid or not."""
        counts = [1] + [0] * t
        for size in np.bincount(self.factor).tolist():
            counts = [count + size * fewer for count, fewer in zip(counts, [0, *counts], strict=False)]
        return counts[t]

    def combinations(self, t: int, strength: np.ndarray | None = None) -> Iterator[Combination]:
        """Every combination of `t` features of different factors, in the order of `ranked`."""
        if math.comb(len(self), t) <= _MOST_RANKED:
            flat = itertools.chain.from_iterable(itertools.combinations(range(len(self)), t))
            return self.ranked(np.fromiter(flat, np.int32).reshape(-1, t), strength)
        some = np.sort(np.random.default_rng(0).integers(len(self), size=(_MOST_RANKED // t, t)), axis=1)
        rest = (c for c in itertools.combinations(range(len(self)), t) if len(set(self.factor[list(c)])) == t)
        return itertools.chain(self.ranked(some, strength), rest)

    def ranked(self, sets: np.ndarray | Sequence[Combination], strength: np.ndarray | None) -> Iterator[Combination]:
        """Those of `sets` that are possible, strong features and coarse levels first; ties take turns."""
        if not len(sets):
            return
        table = np.asarray(sets)
        table = table[np.diff(np.sort(self.factor[table], axis=1), axis=1).all(axis=1)]
        weight = (1.0 if strength is None else strength) / np.maximum(self.rank, 1)
        for position in np.lexsort((np.ptp(table, axis=1), -weight[table].prod(axis=1))):
            yield tuple(table[position].tolist())
