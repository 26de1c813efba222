"""Constraints checked on a whole matrix: one by one through its columns, or many at once as clauses or truth tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from influence.space.expr.expression import Expression, activity
from influence.space.expr.syntax import Node
from influence.space.options.base import Option

_MOST_CELLS = 1024  # of one truth table
_MOST_AXES = 10


class MatrixColumns(Mapping[str, Any]):
    """A matrix as expressions read it. A column is converted when first used."""

    def __init__(self, options: Sequence[Option], positions: Mapping[str, int], matrix: np.ndarray) -> None:
        self._options, self._positions, self._matrix = options, positions, matrix
        self._known: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._known:
            inner = name[len("active(") : -1]
            if name == activity(inner) and name not in self._positions:
                return ~np.isnan(self._matrix[:, self._positions[inner]])
            owner, _, item = name.partition("\0")
            if name not in self._positions and (one := self._options[self._positions[owner]]).items:
                return one.places(self._matrix[:, self._positions[owner]])[:, one.items.index(item)]
            position = self._positions[name]
            self._known[name] = self._options[position].column(self._matrix[:, position])
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._positions)


class PlainClauses:
    """The constraints, `names`, that only join booleans and their negations by `or`. Feature models have thousands."""

    def __init__(self, options: Sequence[Option], constraints: Mapping[str, Expression]) -> None:
        self._booleans = {option.name: column for column, option in enumerate(options) if option.boolean}
        plain = {name: clause for name, rule in constraints.items() if (clause := self._clause(rule.tree, True))}
        self.names = list(plain)
        self._literals = np.array([literal for clause in plain.values() for literal in clause], int).reshape(-1, 2)
        self._starts = np.cumsum([0, *map(len, plain.values())])[:-1]

    def _clause(self, node: Node, positive: bool) -> list[tuple[int, bool]] | None:
        if node.op == "name" and node.value in self._booleans:
            return [(self._booleans[node.value], positive)]
        if node.op == "not":
            return self._clause(node.args[0], not positive)
        if node.op != ("or" if positive else "and"):
            return None
        parts = [self._clause(arg, positive) for arg in node.args]
        return [literal for part in parts for literal in part or ()] if all(parts) else None

    def met(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, names)."""
        # Eight rows share a byte, and each literal's bytes lie together.
        on = np.packbits(matrix == 1, axis=0).T[self._literals[:, 0]]
        met = np.bitwise_or.reduceat(np.where(self._literals[:, 1:], on, ~on), self._starts)
        return np.unpackbits(met, axis=1, count=len(matrix)).T == 1


class TruthTables:
    """The constraints, `names`, on options with few values together. Each is evaluated once, and then looked up."""

    def __init__(self, options: Sequence[Option], constraints: Mapping[str, Expression]) -> None:
        columns = {option.name: column for column, option in enumerate(options)}
        sizes = {option.name: min(option.size, _MOST_CELLS + 1) + (option.when is not None) for option in options}
        small = {
            name: rule
            for name, rule in constraints.items()
            if 0 < len(rule.names) <= _MOST_AXES and math.prod(sizes[one] for one in rule.names) <= _MOST_CELLS
        }
        self.names = list(small)
        used = {name: options[columns[name]] for rule in small.values() for name in rule.names}
        place = {name: at for at, name in enumerate(used)}
        self._columns = [columns[name] for name in used]
        self._lows = np.array([option.codes[0] for option in used.values()])[:, None]
        self._lasts = np.array([sizes[name] - 1 for name in used])[:, None]
        self._borders = {
            at: np.append((option.codes[1:] + option.codes[:-1]) / 2, np.inf)
            for at, option in enumerate(used.values())
            if (np.diff(option.codes) != 1).any()
        }
        tables = [_table(rule, [used[name] for name in rule.names]) for rule in small.values()]
        self._cells = np.concatenate([np.empty(0, bool), *(table.ravel() for table in tables)])
        self._starts = np.cumsum([0, *(table.size for table in tables)])[:-1, None]
        # For each axis of each table, its option's place in `used` and its stride. Missing axes have a stride of 0.
        self._axes = np.zeros((max((table.ndim for table in tables), default=0), 2, len(tables)), int)
        for at, (rule, table) in enumerate(zip(small.values(), tables, strict=True)):
            self._axes[: table.ndim, :, at] = list(zip(map(place.get, rule.names), table.strides, strict=True))

    def met(self, matrix: np.ndarray) -> np.ndarray:
        """Shape (rows, names). It means nothing for a row with a code that its option does not have."""
        codes = matrix.T[self._columns]
        levels = np.maximum(codes - self._lows + 0.5, 0)
        for at, borders in self._borders.items():
            levels[at] = np.searchsorted(borders, codes[at])
        levels = np.fmin(levels, self._lasts).astype(np.intp)  # NaN is the last level
        cells = np.repeat(self._starts, len(matrix), axis=1)
        for places, strides in self._axes:
            cells += levels[places] * strides[:, None]
        return self._cells[cells].T


def _table(rule: Expression, options: Sequence[Option]) -> np.ndarray:
    """Where the rule is not broken, with an axis for each option. Being inactive is an option's last level."""
    levels = [option.codes if option.when is None else np.append(option.codes, np.nan) for option in options]
    shape = [len(codes) for codes in levels]
    matrix = np.array([codes[at] for codes, at in zip(levels, np.indices(shape).reshape(len(shape), -1), strict=True)])
    columns = MatrixColumns(options, {option.name: at for at, option in enumerate(options)}, matrix.T)
    return np.broadcast_to(rule.allows(columns), matrix.shape[1]).reshape(shape).copy()
