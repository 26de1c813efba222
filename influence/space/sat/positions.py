"""Permutations that are too wide to list, as numbers that the solver can take.

Each item that a rule names has an option for its position, and one more number says in which order the others stand.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from influence.space.expr.expression import Expression, placing
from influence.space.expr.syntax import Node, text_of
from influence.space.factors import Factor
from influence.space.options.base import Option
from influence.space.options.discrete import DiscreteOption
from influence.space.options.orderings import ranks_of, sequences_of
from influence.space.options.steps import Steps
from influence.space.options.values import Configuration

if TYPE_CHECKING:
    from influence.space.space import Space


class Positions:
    """`space` has the same configurations as the original. A permutation's own column holds the others' order."""

    def __init__(self, original: Space) -> None:
        self._original, self._wide = original, original.wide_permutations
        self._named: dict[str, set[int]] = {name: set() for name in self._wide}
        constraints = {name: self._rule(rule) for name, rule in original.constraints.items()}
        conditions = {name: str(self._rule(rule)) for name, rule in original.rules.conditions.items()}
        options = [o if o.when is None else replace(o, when=conditions[o.name]) for o in original.options]
        for name, option in self._wide.items():
            count, when = len(option.items), conditions.get(name)
            others = math.factorial(count - len(self._named[name]))
            options[original.index(name)] = DiscreteOption(name, Steps(0, others - 1), when=when)
            options += [DiscreteOption(one, range(count), when=when) for one in self._names(name)]
            for pair in combinations(self._names(name), 2):
                constraints["\0".join(pair)] = text_of(Node("!=", tuple(Node("name", value=one) for one in pair)))
        self.space = type(original)(options, constraints, groups=original.groups)

    def _names(self, name: str) -> list[str]:
        return [placing(name, self._wide[name].items[item]) for item in sorted(self._named[name])]

    def _rule(self, rule: Expression) -> str | Expression:
        return text_of(self._node(rule.tree)) if self._wide.keys() & set(rule.names) else rule

    def _node(self, node: Node) -> Node:
        if node.op == "position" and node.args[0].value in self._wide:
            return self._position(node.args[0], node.args[1].value)
        if node.op in ("==", "!="):
            sides = [arg.value for arg in node.args if arg.op == "name" and arg.value in self._wide]
            if sides:
                items = self._wide[sides[0]].items
                same = Node("and", tuple(Node("==", tuple(self._position(a, i) for a in node.args)) for i in items))
                return same if node.op == "==" else Node("not", (same,))
        return replace(node, args=tuple(map(self._node, node.args)))

    def _position(self, ordering: Node, item: str) -> Node:
        if ordering.op == "const":
            return Node("const", value=float(ordering.value.split(",").index(item)))
        if ordering.value not in self._wide:
            return Node("position", (ordering, Node("const", value=item)))
        self._named[ordering.value].add(self._wide[ordering.value].items.index(item))
        return Node("name", value=placing(ordering.value, item))

    def _parts(self) -> Iterator[tuple[Option, int, np.ndarray, list[int]]]:
        """Each permutation, its column, which of its items are named, and their columns."""
        for name, option in self._wide.items():
            named = np.isin(np.arange(len(option.items)), list(self._named[name]))
            yield option, self.space.index(name), named, list(map(self.space.index, self._names(name)))

    def expand(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.empty((len(matrix), len(self.space.options)))
        rows[:, : matrix.shape[1]] = matrix
        for option, column, named, columns in self._parts():
            places = option.places(matrix[:, column])
            rows[:, columns] = places[:, named]
            rows[:, column] = np.where(np.isnan(matrix[:, column]), np.nan, ranks_of(places[:, ~named].argsort(axis=1)))
        return rows

    def contract(self, rows: np.ndarray) -> np.ndarray:
        matrix = rows[:, : len(self._original.options)].copy()
        for option, column, named, columns in self._parts():
            active = np.flatnonzero(~np.isnan(rows[:, column]))
            sequences = np.full((len(active), len(option.items)), -1)
            np.put_along_axis(sequences, rows[active][:, columns].astype(int), np.flatnonzero(named)[None], axis=1)
            others = sequences_of(rows[active, column], int((~named).sum()))
            sequences[sequences < 0] = np.flatnonzero(~named)[others].ravel()
            matrix[active, column] = ranks_of(sequences)
        return matrix

    # The methods of `Solver`

    def complete(self, partial: Configuration, target: np.ndarray) -> np.ndarray | None:
        return self._row(self.space.solver.complete(*self._question(partial, target)))

    def closest(self, partial: Configuration, target: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
        """All of a permutation's positions together weigh no more than another option."""
        added, wide = len(self.space.options) - len(weights), np.isin(self._original.names, list(self._wide))
        weights = np.append(np.where(wide, 1, (added + 2) * weights), np.ones(added, int))
        return self._row(self.space.solver.closest(*self._question(partial, target), weights))

    def _question(self, partial: Configuration, target: np.ndarray) -> tuple[Configuration, np.ndarray]:
        """The target holds the partial selection."""
        row = self.expand(target[None])[0]
        given = [one for name in self._wide if name in partial for one in (name, *self._names(name))]
        return partial | {name: self.space[name].value(row[self.space.index(name)]) for name in given}, row

    def _row(self, row: np.ndarray | None) -> np.ndarray | None:
        return None if row is None else self.contract(row[None])[0]

    def distinct(
        self, targets: Iterator[np.ndarray], seen: np.ndarray, given: Sequence[int] = ()
    ) -> Iterator[np.ndarray]:
        """`given` are literals of `space.cnf`."""
        targets = (self.expand(target[None])[0] for target in targets)
        return (self.contract(row[None])[0] for row in self.space.solver.distinct(targets, self.expand(seen), given))

    def optional(self, groups: Sequence[Factor]) -> set[str]:
        return self.space.solver.optional(groups)

    def clash(self) -> list[str]:
        return [name for name in self.space.solver.clash() if name in self._original.constraints]


def stand_ins(space: Space, option: Option) -> np.ndarray:
    """The codes of the option's `levels`, in rising order. One that no configuration can have gives way to another."""
    values: Sequence = option.levels(0)
    if option.name in space.rules.mentioned:
        near = (space.complete({option.name: v}) or space.complete({}, {option.name: v}) or {} for v in values)
        values = [found[option.name] for found in near if found.get(option.name)] or [option.default]
    return np.unique([option.code(value) for value in values])


def count_orderings(option: Option, rules: Sequence[Expression]) -> int | None:
    """By dynamic programming over the sets of items that come first.

    None unless the rules only put one item before another, or limit the position of one.
    """
    count = len(option.items)
    earlier, allowed = [0] * count, np.ones((count, count), bool)
    for test in (test for rule in rules for test in _conjuncts(rule.tree)):
        asked = [node for node in test.walk() if node.op == "position"]
        items = [option.items.index(node.args[1].value) for node in asked]
        if sum(node.op == "name" for node in test.walk()) != len(asked):
            return None
        if len(set(items)) == 1:
            column = placing(option.name, option.items[items[0]])
            allowed[items[0]] &= Expression(text_of(test)).allows({column: np.arange(count, dtype=float)})
        elif test.op in ("<", "<=", ">", ">=") and list(test.args) == asked:
            first, second = items if test.op[0] == "<" else items[::-1]
            earlier[second] |= 1 << first
        else:
            return None
    ways, sets = np.zeros(1 << count, np.int64), np.zeros(1, int)
    ways[0] = 1
    for place in range(count):
        grown = [sets[:0]]
        for item in np.flatnonzero(allowed[:, place]).tolist():
            ready = sets[(sets >> item & 1 == 0) & (sets & earlier[item] == earlier[item])]
            ways[ready | 1 << item] += ways[ready]
            grown.append(ready | 1 << item)
        sets = np.unique(np.concatenate(grown))
    return int(ways[-1])


def _conjuncts(node: Node) -> list[Node]:
    return [part for arg in node.args for part in _conjuncts(arg)] if node.op == "and" else [node]
