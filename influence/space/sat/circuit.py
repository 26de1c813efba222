"""Building clauses. Every variable made here is defined by earlier ones, or is part of one level's encoding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

TRUE, FALSE = 1, -1
MAX_CLAUSES = 3_000_000
_MAX_EDGES = 200_000


class TooLargeError(Exception):
    """The clauses for a condition would not fit in reasonable time and memory."""


@dataclass(frozen=True, eq=False)
class LevelLiterals:
    """Exactly one of several levels. `equal[i]` says that it is level i, `from_[i]` that it is i or a later one."""

    equal: Sequence[int]
    from_: Sequence[int]

    @classmethod
    def of(cls, literal: int) -> "LevelLiterals":
        """The two levels false and true."""
        return cls((-literal, literal), (TRUE, literal, FALSE))


class Circuit:
    def __init__(self) -> None:
        self.variables = 1
        self.clauses: list[list[int]] = [[TRUE]]

    def variable(self) -> int:
        self.variables += 1
        return self.variables

    def add(self, *literals: int) -> None:
        if TRUE not in literals:
            self.clauses.append([literal for literal in literals if literal != FALSE] or [FALSE])

    def all_of(self, literals: Iterable[int]) -> int:
        parts = [literal for literal in dict.fromkeys(literals) if literal != TRUE]
        if FALSE in parts:
            return FALSE
        if len(parts) <= 1:
            return parts[0] if parts else TRUE
        gate = self.variable()
        self.clauses += [[-gate, part] for part in parts]
        self.clauses.append([gate, *(-part for part in parts)])
        return gate

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of(-literal for literal in literals)

    def selector(self, levels: int) -> LevelLiterals:
        if len(self.clauses) + 4 * levels > MAX_CLAUSES:
            raise TooLargeError
        from_ = [TRUE, *(self.variable() for _ in range(levels - 1)), FALSE]
        for earlier, later in pairwise(from_):
            self.add(earlier, -later)
        return LevelLiterals([self.all_of((earlier, -later)) for earlier, later in pairwise(from_)], from_)

    def lookup(self, selectors: Sequence[LevelLiterals], table: np.ndarray) -> int:
        """A literal that equals the truth table's cell at the selected levels.

        The table becomes a reduced decision diagram whose edges are runs of levels, so `x * y <= 1024` takes a few
        clauses for each value of x, and not one for each pair.
        """
        nodes = np.where(table, TRUE, FALSE).astype(np.int32)
        for selector in reversed(selectors):
            rows = np.ascontiguousarray(nodes.reshape(-1, len(selector.equal)))
            as_bytes = rows.view(np.dtype((np.void, rows.strides[0]))).ravel()
            _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
            if np.count_nonzero(np.diff(rows[first])) > _MAX_EDGES:
                raise TooLargeError
            nodes = np.array([self._branch(selector, rows[row]) for row in first], np.int32)[which]
        return int(nodes.item())

    def _branch(self, selector: LevelLiterals, children: np.ndarray) -> int:
        edges = [0, *(np.flatnonzero(np.diff(children)) + 1).tolist(), len(children)]
        runs = [(start, end, int(children[start])) for start, end in pairwise(edges)]
        if len(runs) == 1:
            return runs[0][2]
        if all(child in (TRUE, FALSE) for *_, child in runs):
            if len(runs) == 2:
                return selector.from_[edges[1]] * runs[1][2]
            if len(runs) == 3 and edges[2] - edges[1] == 1:
                return selector.equal[edges[1]] * runs[1][2]
        node = self.variable()
        for start, end, child in runs:
            elsewhere = (-selector.from_[start], selector.from_[end])
            self.add(*elsewhere, -node, child)
            self.add(*elsewhere, node, -child)
        return node
