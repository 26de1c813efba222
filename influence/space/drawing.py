"""Drawing distinct valid configurations at random, in bounded time however tight the constraints are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, repeat
from typing import TYPE_CHECKING

import numpy as np

from influence.space.listing import list_grid
from influence.space.rows import row_keys

if TYPE_CHECKING:
    from influence.space.space import Space

_ROUNDS = 8
_MAX_CELLS = 1 << 22
_LISTED = 20_000
_TRIAL = 128  # rows
_LONG_TRIAL = 1 << 17  # cells
_TIGHT = 0.1  # where a smaller share of all combinations is valid, the independent parts are drawn apart


class Drawing:
    """By rejection where that is quick: of whole rows, or of each independent part. Else from a list, or the solver."""

    def __init__(self, space: Space) -> None:
        self._space, self._width = space, len(space.options)
        self._most = _MAX_CELLS // max(1, self._width)

    def distinct(self, n: int, rng: np.random.Generator, exclude: np.ndarray) -> np.ndarray:
        seen = set(row_keys(exclude))
        found = np.empty((0, self._width))

        def with_new(rows: np.ndarray) -> np.ndarray:
            new: list[int] = []
            for at, key in enumerate(row_keys(rows)):
                if len(found) + len(new) == n:
                    break
                if key not in seen:
                    seen.add(key)
                    new.append(at)
            return np.vstack([found, rows[new]])

        for size, rows in self._rounds(n, rng):
            before, found = len(found), with_new(rows)
            if len(found) == n or (len(found) == before and self._hopeless(size)):
                break
        if len(found) < n:
            found = with_new(self._searched(n - len(found), rng, np.vstack([exclude, found]), 2 * (n + len(exclude))))
        return found

    def _repeating(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """`n` valid rows that need not differ, or none if there is none."""
        found = np.empty((0, self._width))
        for size, rows in self._rounds(n, rng):
            found = np.vstack([found, rows])
            if len(found) >= n:
                return found[:n]
            if not len(rows) and self._hopeless(size):
                break
        rows = self._searched(n - len(found), rng, found[:0], n)
        if 0 < len(rows) < n - len(found):
            rows = rows[rng.integers(len(rows), size=n - len(found))]
        return np.vstack([found, rows])[:n]

    def _hopeless(self, size: int) -> bool:
        """Whether a round of this size that found nothing ends the rejection."""
        return size * self._width > 1 << 15

    def _rounds(self, n: int, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray]]:
        """Ever more rows: how many were tried, and the valid ones."""
        size = min(n + 2 if self._parts else max(2 * n, 64), self._most)
        for _ in range(_ROUNDS if self._parts or self._rejection_works else 0):
            yield size, self._joined(size, rng) if self._parts else self._accepted(size, rng)
            size = min(4 * size, self._most)

    def _accepted(self, size: int, rng: np.random.Generator) -> np.ndarray:
        rows = self._space.settle(scatter(self._space, size, rng))
        return rows[self._space.valid(rows)]

    def _joined(self, size: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.empty((size, self._width))
        for columns, part in self._parts:
            if len(own := part._repeating(size, rng)) < size:
                return rows[:0]
            rows[:, columns] = own
        return rows

    @cached_property
    def _valid_share(self) -> float:
        """The trials have a seed of their own, so that no draw depends on those before it."""
        if not self._space.constraints:
            return 1.0
        return len(self._accepted(_TRIAL, np.random.default_rng(0))) / _TRIAL

    @cached_property
    def _rejection_works(self) -> bool:
        if self._space.rows is not None:
            return False
        return bool(self._valid_share or len(self._accepted(_LONG_TRIAL // self._width, np.random.default_rng(1))))

    @cached_property
    def _parts(self) -> list[tuple[list[int], Drawing]]:
        """Each part with its columns. None where whole rows will do, or the space is small enough to list."""
        space = self._space
        if space.rows is not None or self._valid_share >= _TIGHT or space.listing(_LISTED) is not None:
            return []
        return [(columns, Drawing(part)) for columns, part in space.parts]

    @cached_property
    def _grid(self) -> np.ndarray | None:
        return list_grid(self._space)

    def _searched(self, n: int, rng: np.random.Generator, seen: np.ndarray, limit: int) -> np.ndarray:
        """Distinct valid rows, among which `n` are not `seen` unless they run out."""
        space = self._space
        listed = space.rows if space.rows is not None else space.listing(max(_LISTED, limit))
        if listed is not None or (listed := self._grid) is not None:
            return listed[rng.permutation(len(listed))[: n + len(seen)]]
        targets = (row for size in repeat(min(n, 1024)) for row in scatter(space, size, rng))
        return np.array(list(islice(space.solver.distinct(targets, seen), n))).reshape(-1, self._width)


def scatter(space: Space, n: int, rng: np.random.Generator) -> np.ndarray:
    """Rows with each factor drawn on its own, whatever the constraints say."""
    rows = rng.random((n, len(space.options)))
    for column, option in enumerate(space.options):
        rows[:, column] = option.spread(rows[:, column])
    for factor in space.factors:
        if factor.grouped:
            members = len(factor.columns)
            none_on = space.may_be_empty(factor)
            rows[:, factor.columns] = np.eye(members + 1)[rng.integers(members + none_on, size=n), :members]
    return rows
