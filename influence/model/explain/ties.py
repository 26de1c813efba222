"""The rules that a set of valid configurations implies: parents and children, exclusions and fixed sums.

A table states none of them, and constraints state a parent and its child only in passing.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations, permutations

import numpy as np
from scipy.special import gammaln

from influence.space import Factor, Space, row_keys

_MOST_LEVELS = 32
_MOST_PAIRED = 24  # factors, among which two together are tried as the parents of one
_CHANCE = 0.05  # the accepted risk that independent options pass for tied ones, over all that are compared
_ROWS_PER_CASE = 3


@dataclass(frozen=True, eq=False)
class Branch:
    """A child, which has a value of its own only where it is `active`. Elsewhere its columns are at `rest`.

    `child` and `parents` are positions in `Space.factors`.
    """

    child: int
    parents: tuple[int, ...]
    columns: list[int]
    rest: np.ndarray
    active: Callable[[np.ndarray], np.ndarray]
    declared: bool = False


def declared_branches(space: Space) -> list[Branch]:
    """One for each `when`."""
    owner = {column: at for at, factor in enumerate(space.factors) for column in factor.columns}
    branches = []
    for name, condition in space.rules.conditions.items():
        if (column := space.index(name)) in owner:
            parents = tuple(sorted({owner[at] for at in map(space.index, condition.names) if at in owner}))
            active = partial(space.rules.active, name)
            branches.append(Branch(owner[column], parents, [column], np.array([np.nan]), active, declared=True))
    return branches


class Ties:
    """What valid `rows` (rows, options) say of the `chosen` factors. If they are `all` there are, nothing is chance."""

    def __init__(self, space: Space, rows: np.ndarray, chosen: Sequence[int], *, all_there_are: bool) -> None:
        self._factors, self._rows, self._chosen, self._all = space.factors, rows, list(chosen), all_there_are
        self._seen = {at: _levels(space.factors[at], rows) for at in chosen}
        self._sizes = [len(self._seen[at]) + 1 for at in chosen]
        self._starts = dict(zip(chosen, np.cumsum([0, *self._sizes]).tolist(), strict=False))
        member = self._members(rows)
        self._met = (member.T @ member).astype(float)

    def _level(self, at: int, rows: np.ndarray) -> np.ndarray:
        """Each row's position among the factor's levels. Any other value has the position after the last."""
        seen, codes = self._seen[at], _codes(self._factors[at], rows)
        found = np.minimum(np.searchsorted(seen, codes), len(seen) - 1)
        return np.where(seen[found] == codes, found, len(seen))

    def _members(self, rows: np.ndarray) -> np.ndarray:
        member = np.zeros((len(rows), sum(self._sizes)), np.float32)
        for at in self._chosen:
            member[np.arange(len(rows)), self._starts[at] + self._level(at, rows)] = 1
        return member

    def _span(self, at: int) -> slice:
        return slice(self._starts[at], self._starts[at] + len(self._seen[at]) + 1)

    def _beyond_chance(self, one: np.ndarray, other: np.ndarray, tries: int) -> np.ndarray:
        """Whether sets of so many rows would have met, if they had nothing to do with each other."""
        if self._all:
            return (one > 0) & (other > 0)
        total, left = len(self._rows), np.maximum(len(self._rows) - one - other, 0)
        apart = gammaln(total - one + 1) + gammaln(total - other + 1) - gammaln(left + 1) - gammaln(total + 1)
        return apart < math.log(_CHANCE / max(tries, 1))

    @cached_property
    def _excluded(self) -> np.ndarray:
        counts, owner = self._met.diagonal(), np.repeat(self._chosen, self._sizes)
        tries = int((counts > 0).sum()) ** 2 // 2
        return (self._met == 0) & (owner[:, None] != owner) & self._beyond_chance(counts[:, None], counts, tries)

    @cached_property
    def _sums(self) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
        """Numeric factors, their means and spreads, and the weights (sums, factors) with which they add up to 0."""
        numeric = [at for at in self._chosen if self._factors[at].ordered]
        numeric = [at for at in numeric if np.ptp(self._factors[at].codes(self._rows)) > 0]  # not so with a gap
        values = self._rows[:, [self._factors[at].columns[0] for at in numeric]]
        if len(numeric) < 2 or len(values) < _ROWS_PER_CASE * len(numeric):
            return [], np.empty(0), np.empty(0), np.empty((0, 0))
        centre, spread = values.mean(axis=0), values.std(axis=0)
        _, sizes, weights = np.linalg.svd((values - centre) / spread, full_matrices=False)
        return numeric, centre, spread, weights[sizes < 1e-8 * sizes[0]]

    def allow(self, rows: np.ndarray) -> np.ndarray:
        """Which rows hold no two values that exclude each other, and keep every sum."""
        allowed = np.ones(len(rows), bool)
        levels = {at: self._level(at, rows) for pair in self._exclusive for at in pair}
        for one, other in self._exclusive:
            allowed &= ~self._excluded[self._span(one), self._span(other)][levels[one], levels[other]]
        numeric, centre, spread, weights = self._sums
        if len(weights):
            values = rows[:, [self._factors[at].columns[0] for at in numeric]]
            allowed &= (np.abs((values - centre) / spread @ weights.T) < 1e-6).all(axis=1)
        return allowed

    @cached_property
    def _exclusive(self) -> list[tuple[int, int]]:
        owner = np.repeat(self._chosen, self._sizes)
        return sorted({(one, other) for one, other in owner[np.argwhere(self._excluded)].tolist() if one < other})

    def related(self) -> list[set[int]]:
        """The factors of each rule."""
        numeric, _, _, weights = self._sums
        summed = [{numeric[at] for at in np.flatnonzero(row)} for row in np.abs(weights.T @ weights) > 1e-6]
        return [*map(set, self._exclusive), *filter(None, summed)]

    def branches(self, taken: set[int], may_tie: Callable[[int, int], bool]) -> Iterator[Branch]:
        """Those of the factors that are not `taken`. One may be the child of another only if they `may_tie`."""
        free = [at for at in self._chosen if at not in taken]
        emptied = {at: branch for at in free if (branch := self._emptied(at, may_tie))}
        yield from emptied.values()
        pairs = [pair for pair in permutations(self._chosen, 2) if may_tie(*pair)]
        pinned = {pair: branch for pair in pairs if (branch := self._pinned(*pair, len(pairs)))}
        for (parent, child), branch in pinned.items():
            # That a value rules out all but one of another's is as true the other way round.
            if child in free and child not in emptied and ((child, parent) not in pinned or self._above(parent, child)):
                yield branch

    def _above(self, parent: int, child: int) -> bool:
        """A number is the child, and of two choices the later one. Otherwise there is no telling."""
        one, other = self._factors[parent], self._factors[child]
        if one.categorical and other.categorical:
            return parent < child
        return other.ordered

    def _emptied(self, child: int, may_tie: Callable[[int, int], bool]) -> Branch | None:
        """The one or two factors whose values tell in which rows this one is empty."""
        blank = np.isnan(self._factors[child].codes(self._rows))
        if not blank.any():
            return None
        gaps = {at: np.isnan(self._factors[at].codes(self._rows)) for at in self._chosen if may_tie(at, child)}
        parents = [at for at, gap in gaps.items() if gap.sum() < blank.sum() and blank[gap].all()]
        pairs = combinations(parents, 2) if len(parents) <= _MOST_PAIRED else ()
        for some in (*combinations(parents, 1), *pairs):
            cases = self._cases(some, self._rows)
            few = self._all or _ROWS_PER_CASE * len(np.unique(cases)) <= len(cases)
            if few and not np.isin(cases[~blank], cases[blank]).any():
                return self._branch(child, some, blank)
        return None

    def _pinned(self, parent: int, child: int, tries: int) -> Branch | None:
        """The values of a parent that leave the child one value, if the others leave it a choice."""
        factor = self._factors[child]
        met = self._met[self._span(parent), self._span(child)]
        alone = (met[:, :-1] > 0) & (met[:, :-1] == met.sum(axis=1, keepdims=True))
        if factor.boolean:
            alone &= self._seen[child] == 0
        if not alone.any() or (factor.ordered and self._factors[parent].ordered):
            return None
        rest = int((alone * met[:, :-1]).sum(axis=0).argmax())
        resting = alone[:, rest]
        if not self._beyond_chance(met[resting].sum(), met.sum() - met[:, rest].sum(), tries):
            return None
        idle = resting[self._level(parent, self._rows)]
        if (~idle & np.isnan(self._factors[parent].codes(self._rows))).any():
            return None  # what is there without the parent is not its child
        varies = len(set(row_keys(self._rows[~idle][:, factor.columns]))) > 1
        return self._branch(child, (parent,), idle) if varies else None

    def _cases(self, factors: Sequence[int], rows: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index([self._level(at, rows) for at in factors], [_MOST_LEVELS + 1] * len(factors))

    def _branch(self, child: int, parents: tuple[int, ...], idle: np.ndarray) -> Branch:
        columns, resting = list(self._factors[child].columns), np.unique(self._cases(parents, self._rows[idle]))
        rest = self._rows[idle.argmax(), columns]
        return Branch(child, parents, columns, rest, lambda rows: ~np.isin(self._cases(parents, rows), resting))


def _codes(factor: Factor, rows: np.ndarray) -> np.ndarray:
    codes = factor.codes(rows)
    return np.where(np.isnan(codes), np.inf, codes)


def _levels(factor: Factor, rows: np.ndarray) -> np.ndarray:
    """The codes that are told apart: all, or of very many the commonest. An empty cell is infinite."""
    seen, counts = np.unique(_codes(factor, rows), return_counts=True)
    if len(seen) <= _MOST_LEVELS:
        return seen
    return np.sort(seen[np.argsort(-counts, kind="stable")[: _MOST_LEVELS if factor.categorical else 1]])
