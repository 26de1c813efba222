"""The inputs at which a configuration is valid: what is left of the constraints once its options are filled in.

A condition is a tree of `and`, `or` and `not` with two truth values, over the inputs alone. An input that is no number
appears only in `name == level`.
"""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from influence.space import COMPARISONS, LOGIC, TESTS, Node, Space, activity, numbers_of, placing, value_of

ALWAYS, NEVER = Node("const", value=True), Node("const", value=False)
_LOGIC = (*LOGIC, *TESTS)
_UNKNOWN = object()  # a level that the study file does not list


def condition_of(space: Space, row: np.ndarray) -> Node:
    """Where the options of a valid encoded row stay valid. Constraints on the inputs alone do not count."""
    inputs = set(space.inputs)
    rest = _Residual(space, space.columns(row[None]), frozenset(inputs))
    tied = (rule for rule in space.constraints.values() if inputs & set(rule.names) and set(rule.names) - inputs)
    parts = [rest.truth(rule.tree, lenient=True) for rule in tied]
    for name, when in space.rules.conditions.items():
        if name not in inputs and inputs & set(when.names):
            active = rest.truth(when.tree)
            parts.append(_not(active) if np.isnan(row[space.index(name)]) else active)
    return _joined("and", parts)


def holds(condition: Node, inputs: Space, points: np.ndarray) -> np.ndarray:
    """At which encoded inputs, (points,). The code after a choice's last stands for a level that it does not list."""
    columns = {
        option.name: np.array([*option.values, _UNKNOWN], object)[codes.astype(int)] if option.categorical else codes
        for option, codes in zip(inputs.options, points.T, strict=True)
    }
    return np.broadcast_to(value_of(condition, columns) > 0, len(points))


@dataclass(frozen=True)
class _Residual:
    """Partial evaluation. The names in `free` stay, and the others have their one value in `columns`."""

    space: Space
    columns: Mapping[str, Any]
    free: frozenset[str]

    def truth(self, node: Node, lenient: bool = False) -> Node:
        """A test of an inactive option is unknown, which counts as true only if `lenient`."""
        if node.op == "not":
            return _not(self.truth(node.args[0], not lenient))
        if node.op in ("and", "or"):
            return _joined(node.op, (self.truth(arg, lenient) for arg in node.args))
        if node.op == "active":
            return self._active(node.args[0].value)
        for name in node.names:
            if name in self.free and not self.space[name].ordered:
                return self._by_level(name, node, lenient)
        test, unknown = self._test(node), self._unknown(node)
        return _joined("or", [unknown, test]) if lenient else _joined("and", [_not(unknown), test])

    def _test(self, node: Node) -> Node:
        test = node if node.op in COMPARISONS else Node("!=", (node, Node("const", value=0.0)))
        if self.free.isdisjoint(node.names):
            return ALWAYS if value_of(test, self.columns).all() else NEVER
        for at, side in enumerate(test.args):
            if side.op == "if":  # its branches may be text, which a number cannot stand for
                ways = (Node(test.op, (*test.args[:at], way, *test.args[at + 1 :])) for way in side.args[1:])
                return _either(self.truth(side.args[0]), *map(self._test, ways))
        return Node(test.op, tuple(map(self._number, test.args)))

    def _by_level(self, name: str, node: Node, lenient: bool) -> Node:
        option = self.space[name]

        def given(level: object) -> Node:
            # Without a column of its own, an item's position is read from this level, and not from the row's.
            own: dict[str, Any] = dict.fromkeys(placing(name, item) for item in option.items)
            own[name] = np.array([level], object if option.categorical else float)
            columns = ChainMap(own, self.columns)  # type: ignore[arg-type]
            return replace(self, columns=columns, free=self.free - {name}).truth(node, lenient)

        usual, others = given(_UNKNOWN if option.categorical else False), dict[Node, list[Node]]()
        for level in option.values if option.categorical else [True]:
            if (own := given(level)) != usual:
                others.setdefault(own, []).append(Node("==", (Node("name", value=name), Node("const", value=level))))
        for own, levels in others.items():
            usual = _either(_joined("or", levels), own, usual)
        return usual

    def _number(self, node: Node) -> Node:
        if self.free.isdisjoint(node.names):
            return _constant(numbers_of(value_of(node, self.columns)).item())
        if node.op in _LOGIC:
            return Node("if", (self.truth(node), _constant(1.0), _constant(0.0)))
        if node.op == "if":
            return Node("if", (self.truth(node.args[0]), *map(self._number, node.args[1:])))
        return Node(node.op, tuple(map(self._number, node.args)), node.value)

    def _active(self, name: str) -> Node:
        if name not in self.space.inputs:
            return ALWAYS if self.columns[activity(name)].all() else NEVER
        when = self.space.rules.conditions.get(name)
        return ALWAYS if when is None else self.truth(when.tree)

    def _unknown(self, node: Node) -> Node:
        """Where the node's value rests on an inactive option. An inactive boolean is simply false."""
        if node.op == "name":
            return NEVER if self.space[node.value].boolean else _not(self._active(node.value))
        if node.op == "if":
            return _either(self.truth(node.args[0]), *map(self._unknown, node.args[1:]))
        return _joined("or", (self._unknown(arg) for arg in node.args if arg.op not in _LOGIC))


def _constant(number: float) -> Node:
    """No language here spells a number that is not finite."""
    if math.isfinite(number):
        return Node("const", value=float(number))
    op, *sides = ("/", 0, 0) if math.isnan(number) else ("*", math.copysign(1e308, number), 10)
    return Node(op, tuple(map(_constant, sides)))


def _not(node: Node) -> Node:
    if node.op == "const":
        return NEVER if node.value else ALWAYS
    return node.args[0] if node.op == "not" else Node("not", (node,))


def _joined(op: str, parts: Iterable[Node]) -> Node:
    neutral = ALWAYS if op == "and" else NEVER
    kept = dict.fromkeys(one for part in parts for one in (part.args if part.op == op else [part]) if one != neutral)
    if _not(neutral) in kept:
        return _not(neutral)
    return Node(op, tuple(kept)) if len(kept) > 1 else next(iter(kept), neutral)


def _either(test: Node, yes: Node, no: Node) -> Node:
    if yes == no:
        return yes
    if no == ALWAYS:
        return _joined("or", [_not(test), yes])
    return _joined("or", [_joined("and", [test, yes]), no if yes == ALWAYS else _joined("and", [_not(test), no])])
