"""What a sampler is given, and what it answers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from influence.core import InfluenceError
from influence.space.rows import row_key
from samplers.recipe import Recipe
from samplers.views import Row, View

MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000

Measured = Mapping[bytes, Sequence[float]]  # the repeats of each row by its key; none for a failed run
Rounds = Iterator[Iterable[Row | None]]


@dataclass
class Task:
    """A sampler yields rounds of rows, the most informative first, and is resumed once a round has been measured.

    Rows may repeat or be None: the plan drops those. `measured` is None when no value will ever be told.
    """

    space: View
    recipe: Recipe
    measured: Measured | None = None
    rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.recipe.seed)

    def repeats(self, row: Row) -> Sequence[float]:
        return (self.measured or {}).get(row_key(row), ())

    def value(self, row: Row | None) -> float:
        """The median of a row's repeats, or NaN."""
        repeats = () if row is None else self.repeats(row)
        return median(repeats) if repeats else math.nan

    def known(self, row: Row) -> bool:
        return row_key(row) in (self.measured or {})

    @property
    def size(self) -> int:
        """`n`, or for want of it two rows for each level that a formula could need a term for, from 20 to 500."""
        terms = sum(len(factor.levels) - 1 for factor in self.space.factors)
        return self.recipe.n or min(max(2 * terms, 20), 500)

    @property
    def limit(self) -> int:
        """The most rows that one plan may hold."""
        return min(MAX_ROWS, MAX_CELLS // max(1, len(self.space.factors)))

    def expect(self, rows: int) -> None:
        """Refuse, before the work is done, a plan of about this many rows if it is past the limit."""
        if min(rows, self.recipe.n or rows) > self.limit:
            raise InfluenceError(
                f"{self.recipe.name} would plan more than {self.limit:,} rows, the limit for "
                f"{len(self.space.factors):,} options",
                fix="Ask for fewer with -n, or use covering or uniform.",
            )
