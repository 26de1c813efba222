"""UVL's constraints: rewritten in our expression language, and searched for the values of typed features."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from influence.core import InfluenceError, brief, did_you_mean
from influence.formats.spaces.logic import split_at, translate_logic
from influence.formats.spaces.uvl.syntax import Declaration, reference
from influence.space import Expression, Node, quote_name, quote_value, value_of

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


@dataclass(frozen=True)
class Scope:
    """The features that a constraint can name. In an imported file, names stand under a prefix."""

    features: Mapping[str, Declaration]
    parents: Mapping[str, str | None]
    prefix: str = ""

    def condition(self, words: Sequence[str]) -> str:
        functions = {name: partial(self._aggregate, name) for name in ("sum", "avg")}
        return translate_logic(words, self._word, functions)

    def _word(self, word: str) -> str:
        name = self.prefix + (reference(word) or word)
        if name in self.features:
            return quote_name(name)
        if word.startswith("'"):
            return quote_value(word[1:-1])
        if reference(word) is None or word in ("true", "false", "floor", "ceil"):
            return word
        if word == "len":
            raise InfluenceError("len() of a text feature is not supported", fix="Compare the feature with its values.")
        owner, _, attribute = name.rpartition(".")
        if owner in self.features and attribute in self.features[owner].numbers:
            return self._attribute(owner, attribute)
        raise InfluenceError(
            f"unknown feature or numeric attribute {brief(name)}", fix=did_you_mean(name, self.features)
        )

    def _attribute(self, owner: str, attribute: str) -> str:
        """An attribute counts only while its feature is selected."""
        return f"({self.features[owner].numbers[attribute]!r} * {self._selected(owner)})"

    def _selected(self, name: str) -> str:
        return quote_name(name) if self.features[name].type == "Boolean" else f"active({quote_name(name)})"

    def _aggregate(self, function: str, inner: Sequence[str]) -> str:
        attribute, root = self._arguments(function, inner)
        owners = [name for name in self._owners(attribute) if root is None or self._is_under(name, root)]
        if not owners:
            return "0"
        total = f"({' + '.join(self._attribute(owner, attribute) for owner in owners)})"
        return total if function == "sum" else f"({total} / max(1, {' + '.join(map(self._selected, owners))}))"

    def _arguments(self, function: str, inner: Sequence[str]) -> tuple[str, str | None]:
        """The attribute and the root feature. UVL's Java library reads them in this order, and writes the reverse."""
        attribute, *roots = ("".join(part).replace('"', "") for part in split_at(inner, ","))
        if len(roots) > 1:
            fix = f"Write {function}(attribute) or {function}(attribute, feature)."
            raise InfluenceError(f"{function}() has {len(roots) + 1} arguments", fix=fix)
        root = roots[0] if roots else None
        if root is not None and self._fit(root, attribute) > self._fit(attribute, root):
            attribute, root = root, attribute
        if not self._owners(attribute):
            known = {name for feature in self.features.values() for name in feature.numbers}
            cause = f"no feature has the numeric attribute {brief(attribute)}"
            raise InfluenceError(cause, fix=did_you_mean(attribute, sorted(known)) if known else "Give one a value.")
        if root is not None and self.prefix + root not in self.features:
            raise InfluenceError(f"unknown feature {brief(root)}", fix=did_you_mean(self.prefix + root, self.features))
        return attribute, None if root is None else self.prefix + root

    def _fit(self, attribute: str, root: str) -> int:
        """How many of the two names exist in these roles."""
        return bool(self._owners(attribute)) + (self.prefix + root in self.features)

    def _owners(self, attribute: str) -> list[str]:
        return [name for name, feature in self.features.items() if attribute in feature.numbers]

    def _is_under(self, name: str | None, root: str) -> bool:
        while name is not None and name != root:
            name = self.parents[name]
        return name is not None


def domain(name: str, feature: Declaration, rules: Sequence[Expression]) -> dict[str, Any]:
    """The values of a typed feature, as a study file would give them.

    UVL declares none, so they are taken from what the constraints say. Strict bounds are left to those constraints.
    """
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
