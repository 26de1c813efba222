"""A space as the samplers see it: whole, or only some of its factors.

A row has shape (factors,): 0 or 1, the position of a choice or of a group's member, a number, or NaN where the factor
is inactive. Several rows have shape (rows, factors).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from influence.space import Configuration, Factor, Option, Space, stand_ins
from influence.space.rows import first_rows, row_key

Row = np.ndarray
Fixed = Mapping[int, float]  # a factor's position, and the code that it must have

_MOST_LEVELS = 32  # a number with more values than this is wide,
_WIDE_LEVELS = 9  # and this many stand for it
_WITNESSES = 256
_LISTED = 50_000  # a whole space of up to this many rows is listed and cut down; a larger one is searched
_DRAWS = 8


@dataclass(frozen=True)
class SampledFactor(Factor):
    """`levels` are its codes in rising order: all, or a few that stand for a wide range. `optional` allows NaN."""

    levels: tuple[float, ...]
    optional: bool

    @property
    def size(self) -> int | None:
        """None for a continuous range."""
        return len(self.option.values) or None

    @property
    def wide(self) -> bool:
        return self.size != len(self.levels)

    def thinned(self, most: int | None) -> np.ndarray:
        """At most `most` codes of a number, from end to end. A choice has no ends, and keeps all its levels."""
        if most is None or (not self.ordered and most < self.option.size):
            return np.array(self.levels)
        if self.option.size <= most:
            return self.option.codes
        return np.unique(self.option.spread(np.linspace(0, 1, most)))

    def place(self, codes: np.ndarray) -> np.ndarray:
        """Where codes lie between the first level (0) and the last (1)."""
        return np.interp(codes, self.levels, np.linspace(0, 1, len(self.levels)))


@dataclass(frozen=True)
class FactorCnf:
    """The space as clauses, whose models are its rows, one to one.

    Factor `f` has the code `codes[f][i]` where `literals[f][i]` holds. Unless `exact`, wide ranges are on a grid.
    """

    clauses: Sequence[Sequence[int]]
    variables: int
    codes: Sequence[np.ndarray]
    literals: Sequence[np.ndarray]
    exact: bool

    def decode(self, truth: np.ndarray) -> np.ndarray:
        """The rows of some models, each given as the truth of the variables from 1 up."""
        rows = np.empty((len(truth), len(self.codes)))
        for f, (codes, literals) in enumerate(zip(self.codes, self.literals, strict=True)):
            rows[:, f] = codes[(truth[:, np.abs(literals) - 1] == (literals > 0)).argmax(axis=1)]
        return rows


class FactorView:
    """A whole space, with the methods of `Space` on rows of factors.

    Every row that a method returns is valid, and None means that no valid row holds `fixed`. `fold` and `unfold` go
    between these rows and the space's own matrices, of shape (rows, options).
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._groups = [(f, list(factor.columns)) for f, factor in enumerate(space.factors) if factor.grouped]
        self._first_columns = np.array([factor.columns[0] for factor in space.factors], int)
        self.factors = [self._describe(factor) for factor in space.factors]

    def _describe(self, factor: Factor) -> SampledFactor:
        option, optional = factor.option, self._space.may_be_empty(factor)
        if option.size <= _MOST_LEVELS or not (option.ordered or option.any_order):
            levels = option.codes
        else:
            levels = self._spread(option) if option.ordered else stand_ins(self._space, option)
        return SampledFactor(factor.name, factor.options, factor.columns, tuple(levels.tolist()), optional)

    def _spread(self, option: Option) -> np.ndarray:
        """Values spread over a wide range. One that no configuration can have gives way to a near one that can."""
        space, values = self._space, option.grid(_WIDE_LEVELS)
        codes = np.array(values, float)
        if option.name in space.rules.mentioned:
            seen = np.unique(self._witnesses[:, space.index(option.name)])
            seen = seen[~np.isnan(seen)]
            for position, value in enumerate(values):
                if len(seen) and space.complete({option.name: value}) is None:
                    codes[position] = seen[np.abs(seen - value).argmin()]
        return np.unique(codes)

    @cached_property
    def _witnesses(self) -> np.ndarray:
        return self._space.random(_WITNESSES, np.random.default_rng(0))

    def fold(self, matrix: np.ndarray) -> np.ndarray:
        rows = matrix[:, self._first_columns]
        for f, _ in self._groups:
            rows[:, f] = self._space.factors[f].codes(matrix)
        return rows

    def unfold(self, rows: np.ndarray) -> np.ndarray:
        matrix = np.tile(self._space.defaults, (len(rows), 1))
        matrix[:, self._first_columns] = rows
        for f, columns in self._groups:
            matrix[:, columns] = rows[:, [f]] == np.arange(len(columns))
        return matrix

    def _partial(self, fixed: Fixed) -> Configuration:
        values: Configuration = {}
        for f, code in fixed.items():
            factor = self._space.factors[f]
            for member, option in enumerate(factor.options):
                values[option.name] = option.value(float(member == code) if factor.grouped else code)
        return values

    def _row(self, configuration: Configuration | None) -> Row | None:
        if configuration is None:
            return None
        return self.fold(np.array([[option.code(configuration[option.name]) for option in self._space.options]]))[0]

    def _as_is(self, fixed: Fixed, row: Row) -> Row | None:
        """The row with these codes put in, if that is valid. Most questions end here, without the solver."""
        row = row.copy()
        row[list(fixed)] = list(fixed.values())
        return row if self.valid(row[None])[0] else None

    def settle(self, rows: np.ndarray) -> np.ndarray:
        return self.fold(self._space.settle(self.unfold(rows)))

    def valid(self, rows: np.ndarray) -> np.ndarray:
        return self._space.valid(self.unfold(rows))

    @cached_property
    def base(self) -> Row:
        """The row with the fewest features."""
        return self.fold(self._space.encode([self._space.minimal() or self._space.default]))[0]

    def minimal(self, fixed: Fixed) -> Row | None:
        # Trading one member of a group for another adds no feature to the row that has the fewest of all.
        trades = all(self._space.factors[f].grouped and not np.isnan(self.base[f]) for f in fixed)
        if trades and (row := self._as_is(fixed, self.base)) is not None:
            return row
        return self._row(self._space.minimal(self._partial(fixed)))

    def closest(self, fixed: Fixed, to: Row) -> Row | None:
        if (row := self._as_is(fixed, to)) is not None:
            return row
        return self._row(self._space.closest(self._partial(fixed), self._space.decode(self.unfold(to[None]))[0]))

    def complete(self, fixed: Fixed, prefer: Row) -> Row | None:
        if (row := self._as_is(fixed, prefer)) is not None:
            return row
        return self._row(self._space.complete(self._partial(fixed), self._space.decode(self.unfold(prefer[None]))[0]))

    def random(self, n: int, rng: np.random.Generator, exclude: np.ndarray) -> np.ndarray:
        return self.fold(self._space.random(n, rng, self.unfold(exclude)))

    def listing(self, limit: int) -> np.ndarray | None:
        matrix = self._space.listing(limit)
        return None if matrix is None else self.fold(matrix)

    def cnf(self) -> FactorCnf | None:
        """None for a space that is a list of rows."""
        if self._space.rows is not None:
            return None
        cnf = self._space.cnf
        clauses, variables = list(cnf.clauses), cnf.variables
        codes, literals = [], []
        for factor in self.factors:
            if not factor.grouped:
                codes.append(cnf.codes[factor.name])
                literals.append(np.array(cnf.selectors[factor.name].equal))
                continue
            members = [cnf.literal(option.name, True) for option in factor.options]
            if factor.optional:
                variables += 1  # says that no member is on
                clauses += [[variables, *members], *([-variables, -member] for member in members)]
            codes.append(np.array([*factor.levels, *[np.nan] * factor.optional]))
            literals.append(np.array([*members, *[variables] * factor.optional]))
        return FactorCnf(clauses, variables, codes, literals, cnf.exact)


class Projection:
    """A row is valid if the other factors can complete it. If `lenient` any is, as the caller will repair it."""

    def __init__(self, whole: "View", positions: Sequence[int], lenient: bool = False) -> None:
        self.whole, self.positions, self._lenient = whole, list(positions), lenient
        self.factors: list[SampledFactor] = [whole.factors[f] for f in positions]
        self.base: Row = whole.base[self.positions]

    def lift(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the whole space, valid or not, with the other factors as in its minimal row."""
        lifted = np.broadcast_to(self.whole.base, (*rows.shape[:-1], len(self.whole.factors))).copy()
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
        taken = {row_key(row) for row in exclude}
        rows = self.whole.random(_DRAWS * n, rng, np.empty((0, len(self.whole.factors))))[:, self.positions]
        if all(row_key(row) in taken for row in rows) and (every := self.listing(len(taken) + _DRAWS * n)) is not None:
            rows = rng.permutation(every)
        return first_rows(rows[[row_key(row) not in taken for row in rows]])[:n]

    def listing(self, limit: int) -> np.ndarray | None:
        every = self.whole.listing(max(limit, _LISTED))
        if every is not None:
            rows = first_rows(every[:, self.positions])
        elif any(factor.size is None or factor.size > limit for factor in self.factors) or self._exceeds(limit):
            return None
        else:
            rows = np.array(list(islice(self._search(), limit + 1)))
        return rows if len(rows) <= limit else None

    def _exceeds(self, limit: int) -> bool:
        """Among this many draws from no more than `limit` rows, some row comes twice, but for a chance of 1e-14."""
        rows = self.whole.random(
            int(8 * limit**0.5) + 8, np.random.default_rng(0), np.empty((0, len(self.whole.factors)))
        )
        return len(first_rows(rows[:, self.positions])) == len(rows)

    def _search(self) -> Iterator[Row]:
        """Every row, depth first. A stack entry is a valid row whose first `depth` codes are settled."""
        stack = [(0, self.base)]
        while stack:
            depth, row = stack.pop()
            if depth == len(self.factors):
                yield row
                continue
            factor = self.factors[depth]
            for code in [*factor.option.codes, *[np.nan] * factor.optional]:
                found = row if row[depth] == code else self.complete(dict(enumerate([*row[:depth], code])), row)
                if found is not None:
                    stack.append((depth + 1, found))

    def cnf(self) -> FactorCnf | None:
        """Several models may stand for one row here, so that a uniform draw follows the whole space."""
        cnf = self.whole.cnf()
        if cnf is None:
            return None
        codes, literals = ([part[f] for f in self.positions] for part in (cnf.codes, cnf.literals))
        return replace(cnf, codes=codes, literals=literals)


View = FactorView | Projection
