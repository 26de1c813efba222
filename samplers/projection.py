"""Some factors of a space, as a space."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from samplers.space import Fixed, Logic, Row, Space, base_row, distinct, key

_LISTED = 50_000  # a whole space of up to this many rows is listed and cut down; a larger one is searched
_DRAWS = 8


class Projection:
    """A row is valid if the other factors can complete it. If `lenient` any is, as the caller will repair it."""

    def __init__(self, whole: Space, positions: Sequence[int], lenient: bool = False) -> None:
        self.whole, self.positions, self._lenient = whole, list(positions), lenient
        self.factors = [whole.factors[f] for f in positions]
        self._base = base_row(whole)

    def lift(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the whole space, valid or not, with the other factors as in its minimal row."""
        lifted = np.broadcast_to(self._base, (*rows.shape[:-1], len(self._base))).copy()
        lifted[..., self.positions] = rows
        return lifted

    def _fixed(self, fixed: Fixed) -> Fixed:
        return {self.positions[f]: code for f, code in fixed.items()}

    def _cut(self, row: Row | None) -> Row | None:
        return None if row is None else row[self.positions]

    def settle(self, rows: np.ndarray) -> np.ndarray:
        """Left as they are: whether a factor is active may be up to the others."""
        return rows

    def valid(self, rows: np.ndarray) -> np.ndarray:
        valid = np.ones(len(rows), bool) if self._lenient else self.whole.valid(self.lift(rows))
        for position in np.flatnonzero(~valid):
            valid[position] = self.complete(dict(enumerate(rows[position])), rows[position]) is not None
        return valid

    def minimal(self, fixed: Fixed) -> Row | None:
        return self._cut(self.whole.minimal(self._fixed(fixed)))

    def closest(self, fixed: Fixed, to: Row) -> Row | None:
        return self._cut(self.whole.closest(self._fixed(fixed), self.lift(to)))

    def complete(self, fixed: Fixed, prefer: Row) -> Row | None:
        return self._cut(self.whole.complete(self._fixed(fixed), self.lift(prefer)))

    def random(self, n: int, rng: np.random.Generator, exclude: np.ndarray) -> np.ndarray:
        taken = {key(row) for row in exclude}
        rows = self.whole.random(_DRAWS * n, rng, np.empty((0, len(self._base))))[:, self.positions]
        if all(key(row) in taken for row in rows) and (every := self.listing(len(taken) + _DRAWS * n)) is not None:
            rows = rng.permutation(every)
        return distinct(rows[[key(row) not in taken for row in rows]])[:n]

    def listing(self, limit: int) -> np.ndarray | None:
        every = self.whole.listing(max(limit, _LISTED))
        if every is not None:
            rows = distinct(every[:, self.positions])
        elif any(factor.size is None or factor.size > limit for factor in self.factors) or self._exceeds(limit):
            return None
        else:
            rows = np.array(list(islice(self._search(), limit + 1)))
        return rows if len(rows) <= limit else None

    def _exceeds(self, limit: int) -> bool:
        """Among this many draws from no more than `limit` rows, some row comes twice, but for a chance of 1e-14."""
        rows = self.whole.random(int(8 * limit**0.5) + 8, np.random.default_rng(0), np.empty((0, len(self._base))))
        return len(distinct(rows[:, self.positions])) == len(rows)

    def _search(self) -> Iterator[Row]:
        """Every row, depth first. A stack entry is a valid row whose first `depth` codes are settled."""
        stack = [(0, self._base[self.positions])]
        while stack:
            depth, row = stack.pop()
            if depth == len(self.factors):
                yield row
                continue
            factor = self.factors[depth]
            for code in [*factor.at(np.arange(factor.size or 0)), *[np.nan] * factor.optional]:
                found = row if row[depth] == code else self.complete(dict(enumerate([*row[:depth], code])), row)
                if found is not None:
                    stack.append((depth + 1, found))

    def logic(self) -> Logic | None:
        """Several models may stand for one row here, so that a uniform draw follows the whole space."""
        logic = self.whole.logic()
        if logic is None:
            return None
        codes, literals = ([part[f] for f in self.positions] for part in (logic.codes, logic.literals))
        return replace(logic, codes=codes, literals=literals)
