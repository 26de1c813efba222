"""A space as the samplers see it: one column for each factor."""

from functools import cached_property, partial

import numpy as np

from influence.space import ChoiceOption, Configuration, Option, Space, number_models
from influence.space import Factor as SpaceFactor
from samplers.space import Factor, Fixed, Logic, Row

_MOST_LEVELS = 32  # a number with more values than this is wide,
_WIDE_LEVELS = 9  # and this many stand for it
_WITNESSES = 256


class SampledSpace:
    """Fits `samplers.space.Space`. `fold` and `unfold` go between its rows and the space's own matrices."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._groups = [(f, list(factor.columns)) for f, factor in enumerate(space.factors) if factor.grouped]
        self._first_columns = np.array([factor.columns[0] for factor in space.factors], int)
        self.factors = [self._describe(factor) for factor in space.factors]

    def _describe(self, factor: SpaceFactor) -> Factor:
        space, option = self._space, factor.options[0]
        if factor.grouped:
            option, optional = ChoiceOption(factor.name, range(len(factor.options))), space.may_be_empty(factor)
        elif space.rows is not None:
            optional = bool(np.isnan(factor.codes(space.rows)).any())
        else:
            optional = option.when is not None
        size = None if option.continuous else len(option.values)
        wide = option.ordered and (size is None or size > _MOST_LEVELS)
        levels = self._stand_ins(option) if wide else option.codes_at(np.arange(len(option.values)))
        return Factor(factor.name, option.kind, tuple(levels.tolist()), size, option.codes_at, option.spread, optional)

    def _stand_ins(self, option: Option) -> np.ndarray:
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
    def _base(self) -> Row:
        return self.fold(self._space.encode([self._space.minimal() or self._space.default]))[0]

    def minimal(self, fixed: Fixed) -> Row | None:
        # Trading one member of a group for another adds no feature to the row that has the fewest of all.
        trades = all(self._space.factors[f].grouped and not np.isnan(self._base[f]) for f in fixed)
        if trades and (row := self._as_is(fixed, self._base)) is not None:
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

    def logic(self) -> Logic | None:
        if self._space.rows is not None:
            return None
        cnf = self._space.cnf
        clauses, variables = list(cnf.clauses), cnf.variables
        codes, literals = [], []
        for factor, seen in zip(self._space.factors, self.factors, strict=True):
            if not factor.grouped:
                codes.append(cnf.codes[factor.name])
                literals.append(np.array(cnf.selectors[factor.name].equal))
                continue
            members = [cnf.literal(option.name, True) for option in factor.options]
            if seen.optional:
                variables += 1  # says that no member is on
                clauses += [[variables, *members], *([-variables, -member] for member in members)]
            codes.append(np.array([*seen.levels, *[np.nan] * seen.optional]))
            literals.append(np.array([*members, *[variables] * seen.optional]))
        return Logic(clauses, variables, codes, literals, cnf.exact, partial(number_models, clauses, variables))
