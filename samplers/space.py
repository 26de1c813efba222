"""What a sampler needs of a space.

A row holds one code for each factor: 0 or 1, the position of a choice, a number, or NaN where it is inactive.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

Row = np.ndarray
Fixed = Mapping[int, float]  # a factor's position, and the code that it must have


@dataclass(frozen=True)
class Factor:
    """One thing that varies.

    `levels` are its codes in rising order: all `size` of them, or a few that stand for a wide range. `at` gives the
    codes at positions below `size`, which is None for a continuous range. `spread` maps [0, 1] onto the codes.
    """

    name: str
    kind: str
    levels: tuple[float, ...]
    size: int | None
    at: Callable[[np.ndarray], np.ndarray]
    spread: Callable[[np.ndarray], np.ndarray]
    optional: bool = False

    @property
    def numeric(self) -> bool:
        return self.kind == "numeric"

    @property
    def wide(self) -> bool:
        return self.size != len(self.levels)

    def thinned(self, most: int | None) -> np.ndarray:
        """At most `most` codes of a number, from end to end. A choice has no ends, and keeps all its levels."""
        if most is None or not self.numeric:
            return np.array(self.levels)
        if self.size is not None and self.size <= most:
            return self.at(np.arange(self.size))
        return np.unique(self.spread(np.linspace(0, 1, most)))

    def place(self, codes: np.ndarray) -> np.ndarray:
        """Where codes lie between the first level (0) and the last (1)."""
        return np.interp(codes, self.levels, np.linspace(0, 1, len(self.levels)))


class Numbering(Protocol):
    """A number below `total` for each model of some clauses."""

    total: int

    def models(self, numbers: Sequence[int]) -> np.ndarray:
        """For each number, the truth of the variables from 1 up."""
        ...


@dataclass(frozen=True)
class Logic:
    """The space as clauses, whose models are its rows, one to one.

    Factor `f` has the code `codes[f][i]` where `literals[f][i]` holds. Unless `exact`, wide ranges are on a grid.
    `number` numbers the models, unless that is too hard.
    """

    clauses: Sequence[Sequence[int]]
    variables: int
    codes: Sequence[np.ndarray]
    literals: Sequence[np.ndarray]
    exact: bool
    number: Callable[[], Numbering | None]

    def decode(self, truth: np.ndarray) -> np.ndarray:
        """The rows of some models, each given as the truth of the variables from 1 up."""
        rows = np.empty((len(truth), len(self.codes)))
        for f, (codes, literals) in enumerate(zip(self.codes, self.literals, strict=True)):
            rows[:, f] = codes[(truth[:, np.abs(literals) - 1] == (literals > 0)).argmax(axis=1)]
        return rows


class Space(Protocol):
    """Every row that a method returns is valid. None means that no valid row holds `fixed`."""

    @property
    def factors(self) -> Sequence[Factor]: ...

    def settle(self, rows: np.ndarray) -> np.ndarray:
        """The rows with NaN in just those factors that their other codes make inactive."""
        ...

    def valid(self, rows: np.ndarray) -> np.ndarray: ...

    def minimal(self, fixed: Fixed) -> Row | None:
        """A row with as few features as possible."""
        ...

    def closest(self, fixed: Fixed, to: Row) -> Row | None:
        """A row that differs from `to` as little as possible."""
        ...

    def complete(self, fixed: Fixed, prefer: Row) -> Row | None:
        """Like `closest`, but quick and not exact."""
        ...

    def random(self, n: int, rng: np.random.Generator, exclude: np.ndarray) -> np.ndarray:
        """Distinct rows that are not in `exclude`; fewer than `n` only when no more are left."""
        ...

    def listing(self, limit: int) -> np.ndarray | None:
        """Every row, or None if there are more than `limit`."""
        ...

    def logic(self) -> Logic | None:
        """None for a space that is a list of rows."""
        ...


def base_row(space: Space) -> Row:
    """The row with the fewest features."""
    base = space.minimal({})
    assert base is not None, "a space has a row"
    return base


def key(row: Row) -> bytes:
    """Equal for equal rows, whatever the bits of their NaNs and zeros."""
    return (np.where(np.isnan(row), np.inf, row) + 0.0).tobytes()


def differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which codes differ. Two inactive ones do not."""
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def distinct(rows: np.ndarray) -> np.ndarray:
    """The first of each row, in order."""
    first: dict[bytes, int] = {}
    for position, row in enumerate(rows):
        first.setdefault(key(row), position)
    return rows[list(first.values())]
