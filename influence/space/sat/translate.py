"""Conditions as clauses. Arithmetic is tabulated by the evaluator, so the solver can never disagree with it."""

import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from influence.space.expr import expression as meaning
from influence.space.expr.expression import LOGIC, TESTS
from influence.space.expr.syntax import COMPARISONS, Node
from influence.space.sat.circuit import Circuit, LevelLiterals, TooLargeError

_SMALL_TABLE = 1 << 12
_MAX_VALUE_TABLE = 1 << 16  # one clause for each cell
_MAX_TRUTH_TABLE = 1 << 21
_FEW_AXES = 8
_MAX_AXES = 32
_LARGEST = sys.float_info.max  # stands for an overflow, since infinity over 1 would be a pole
_EXACT_SUM = 1e9  # below this, rounding cannot carry a total across a margin of 1


@dataclass(frozen=True, eq=False)
class TableAxis:
    """An option, or a part of a sum or product: which level it has, and its columns' values at each level."""

    selector: LevelLiterals
    columns: Mapping[str, np.ndarray]

    @property
    def size(self) -> int:
        return len(self.selector.equal)


class Translator:
    def __init__(self, circuit: Circuit, axes: Mapping[str, TableAxis], switches: Mapping[str, int]) -> None:
        """`switches` holds the literal of each boolean option."""
        self._circuit = circuit
        self._axes = dict(axes)
        self._switches = switches
        self._known: dict[tuple[Node, bool], int] = {}

    def clauses(self, node: Node, negated: bool = False) -> Iterator[list[int]]:
        """Clauses that hold just where the condition, or its negation, is not false."""
        if node.op == "not":
            yield from self.clauses(node.args[0], not negated)
        elif node.op == ("or" if negated else "and"):
            for arg in node.args:
                yield from self.clauses(arg, negated)
        else:
            yield list(self._alternatives(node, negated))

    def _alternatives(self, node: Node, negated: bool) -> Iterator[int]:
        if node.op == "not":
            yield from self._alternatives(node.args[0], not negated)
        elif node.op == ("and" if negated else "or"):
            for arg in node.args:
                yield from self._alternatives(arg, negated)
        else:
            yield -self.literal(node, certain=True) if negated else self.literal(node, certain=False)

    def literal(self, node: Node, certain: bool) -> int:
        """A literal for "the condition is true", or without `certain` for "it is not false"."""
        if node.op == "name" and node.value in self._switches:
            return self._switches[node.value]
        if node.op == "not":
            return -self.literal(node.args[0], not certain)
        if node.op in LOGIC:
            gate = self._circuit.all_of if node.op == "and" else self._circuit.any_of
            return gate([self.literal(arg, certain) for arg in node.args])
        if (node, certain) not in self._known:
            small = self._reduce(node, _MAX_TRUTH_TABLE)
            axes, columns = self._grid(small)
            truth = np.broadcast_to(meaning.truth_of(small, columns), [axis.size for axis in axes])
            table = truth == meaning.TRUE if certain else truth != meaning.FALSE
            self._known[node, certain] = self._circuit.lookup([axis.selector for axis in axes], table)
        return self._known[node, certain]

    def _axes_of(self, node: Node) -> list[TableAxis]:
        return sorted(dict.fromkeys(self._axes[name] for name in node.names), key=lambda axis: axis.size)

    def _cells(self, node: Node) -> int:
        return math.prod(axis.size for axis in self._axes_of(node))

    def _grid(self, node: Node) -> tuple[list[TableAxis], dict[str, np.ndarray]]:
        axes = self._axes_of(node)
        columns = {
            name: column.reshape([-1 if other is axis else 1 for other in axes])
            for axis in axes
            for name, column in axis.columns.items()
        }
        return axes, columns

    def _reduce(self, node: Node, limit: int) -> Node:
        """The same expression with a table of at most `limit` cells, its parts replaced by axes of their own."""
        cells, axes = self._cells(node), len(self._axes_of(node))
        fits = cells <= limit and axes <= _MAX_AXES
        if fits and (cells <= _SMALL_TABLE or axes <= _FEW_AXES):
            return node
        try:
            return self._split(node, limit)
        except TooLargeError:
            if fits:
                return node
            raise

    def _split(self, node: Node, limit: int) -> Node:
        args = self._sides(*node.args) if node.op in COMPARISONS else [self._stand_in(arg) for arg in node.args]
        if node.op in ("+", "min", "max"):
            total = args[0]
            for arg in args[1:-1]:
                total = self._stand_in(Node(node.op, (total, arg)))
            args = [total, args[-1]] if len(args) > 1 else args
        node = Node(node.op, tuple(args))
        if self._cells(node) > limit:
            raise TooLargeError
        return node

    def _sides(self, left: Node, right: Node) -> list[Node]:
        """Stand-ins that compare as the two sides do."""
        if len(right.names) > len(left.names):
            return self._sides(right, left)[::-1]
        right = self._stand_in(right)
        long_sum = left.op == "+" and len(self._axes_of(left)) > _FEW_AXES
        return [self._total(left.args, right) if long_sum else self._stand_in(left), right]

    def _total(self, terms: Sequence[Node], other: Node) -> Node:
        """A sum that is only compared with `other`.

        Running totals that settle the comparison share one level, so "at most 3 of n" takes about n clauses, not n².
        """
        terms = [self._stand_in(term) for term in terms]
        ranges = np.array([self._range(part) for part in (*terms, other)])
        if not np.abs(ranges).max() < _EXACT_SUM / len(ranges):
            return self._stand_in(Node("+", tuple(terms)))
        to_come = ranges[:-1].sum(axis=0) - ranges[:-1].cumsum(axis=0)
        settled = ranges[-1] + (-1, 1) - to_come[:, ::-1]
        total = terms[0]
        for term, (low, high) in zip(terms[1:], settled[1:].tolist(), strict=True):
            total = self._tabulate(Node("+", (total, term)), low, high)
        return total

    def _range(self, node: Node) -> tuple[float, float]:
        """The least and the greatest value, or NaN if it is no number."""
        values = meaning.value_of(node, self._grid(node)[1])
        if values.dtype == object:
            return np.nan, np.nan
        return np.fmin.reduce(values, None), np.fmax.reduce(values, None)

    def _stand_in(self, node: Node) -> Node:
        """A node on one axis that has the same value."""
        if len(self._axes_of(node)) <= 1:
            return node
        if node.op in LOGIC or node.op in TESTS:
            return self._name(LevelLiterals.of(self.literal(node, certain=True)), np.array([0.0, 1.0]))[0]
        return self._tabulate(node)

    def _tabulate(self, node: Node, low: float = -_LARGEST, high: float = _LARGEST) -> Node:
        """A new axis for the node's value, clipped to `low` and `high`."""
        node = self._reduce(node, _MAX_VALUE_TABLE)
        axes, columns = self._grid(node)
        values = meaning.value_of(node, columns)
        if values.dtype == object:
            return node
        cells = np.empty([*(axis.size for axis in axes), 3])
        cells[..., 0] = inactive = meaning.inactive(node, columns)
        cells[..., 1] = np.isnan(values) & ~inactive
        cells[..., 2] = np.where(np.isnan(values) | inactive, 0.0, values.clip(low, high) + 0.0)
        rows = list(map(tuple, cells.reshape(-1, 3).tolist()))
        distinct = sorted(set(rows))
        selector, levels = self._circuit.selector(len(distinct)), np.array(distinct)
        literals = dict(zip(distinct, selector.equal, strict=True))
        elsewhere = product(*([-literal for literal in axis.selector.equal] for axis in axes))
        for given, row in zip(elsewhere, rows, strict=True):
            self._circuit.add(*given, literals[row])
        # NaN alone would read as inactive, so an undefined value is written as a division by zero.
        return Node("/", self._name(selector, np.where(levels[:, 0], np.nan, levels[:, 2]), 1 - levels[:, 1]))

    def _name(self, selector: LevelLiterals, *columns: np.ndarray) -> tuple[Node, ...]:
        axis = TableAxis(selector, {f"\0{len(self._axes) + at}": column for at, column in enumerate(columns)})
        self._axes |= dict.fromkeys(axis.columns, axis)
        return tuple(Node("name", value=name) for name in axis.columns)
