"""The values of a typed feature. UVL declares none, so they are taken from what the constraints say of it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from influence.core import InfluenceError, brief
from influence.formats.spaces.uvl.syntax import Declaration
from influence.space import Expression, Node, value_of

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


def domain(name: str, feature: Declaration, rules: Sequence[Expression]) -> dict[str, Any]:
    """As a study file would give it. Strict bounds are left to the constraints, which stay in force."""
    rules = [rule for rule in rules if name in rule.names]
    equal = [value for rule in rules for node in rule.tree.walk() for op, value in _tests(node, name) if op == "=="]
    if feature.type == "String":
        if not equal:
            raise InfluenceError(
                f"the text feature {brief(name)} has no values", fix="Add a constraint that lists them."
            )
        return {"values": list(dict.fromkeys(equal))}
    low, high = feature.numbers.get("min", -math.inf), feature.numbers.get("max", math.inf)
    for rule in rules:
        least, most = _bounds(rule.tree, name)
        low, high = max(low, least), min(high, most)
    if not math.isfinite(high - low):
        fix = f"Add a constraint such as {name} >= 1 & {name} <= 64."
        raise InfluenceError(f"the numeric feature {brief(name)} is not bounded on both sides", fix=fix)
    return {"min": math.ceil(low), "max": math.floor(high)} if feature.type == "Integer" else {"min": low, "max": high}


def _tests(node: Node, name: str) -> Iterator[tuple[str, Any]]:
    """The comparison of the feature with a constant that this node is, if it is one."""
    if node.op in _MIRRORED:
        for op, (one, other) in ((node.op, node.args), (_MIRRORED[node.op], node.args[::-1])):
            if one.op == "name" and one.value == name and not other.names:
                yield op, value_of(other, {}).item()


def _bounds(node: Node, name: str) -> tuple[float, float]:
    if node.op in ("and", "or"):
        lows, highs = zip(*(_bounds(arg, name) for arg in node.args), strict=True)
        return (max(lows), min(highs)) if node.op == "and" else (min(lows), max(highs))
    for op, value in _tests(node, name):
        if isinstance(value, float):
            return -math.inf if "<" in op else value, math.inf if ">" in op else value
    return -math.inf, math.inf
