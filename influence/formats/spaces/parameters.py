"""What the parameter files of tuners share: levels that are text, conditions, and forbidden combinations.

A comparison with an inactive parameter neither activates nor forbids, which is how our expressions read it too.
"""

import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from influence.core import InfluenceError, brief, did_you_mean, located, pick
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.formats.spaces.infix import Grammar
from influence.formats.tables.cells import is_finite_number
from influence.space import MAX_LENGTH, MAX_OPTIONS, MAX_WHOLE, Node, Value, quote_name, quote_value, read_option

MAX_PAIRS = 100_000

COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OR, _AND, _NOT, _TEST, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(9)
_BINDING = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "power": _POWER} | dict.fromkeys(
    ("*", "/", "//", "%"), _PRODUCT
)
_LINES_JUDGED = 20

Spelt = tuple[str, int]
"""An expression in our language, and how tightly its outermost operator binds."""


def number(text: str) -> int | float:
    if not is_finite_number(text):
        raise InfluenceError(f"{brief(text)} is not a finite number", fix="Write it like 10 or 0.5.")
    return int(float(text)) if text.lstrip("+-").isdigit() and abs(float(text)) <= MAX_WHOLE else float(text)


def check_pairs(count: float) -> None:
    if count > MAX_PAIRS:
        raise InfluenceError(f"it relates more than the limit of {MAX_PAIRS:,} pairs of levels", fix="Use fewer.")


def statements(text: str, comment: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """The place and the text of each line that is more than a comment. What `comment` captures is kept."""
    for at, line in enumerate(text.split("\n"), 1):
        if bare := comment.sub(lambda found: found[1] or "", line).strip():
            yield f"line {at}", bare


def starts_with(lines: Iterator[tuple[str, str]], declaration: re.Pattern[str], other: re.Pattern[str]) -> bool:
    """Whether most of the first lines belong to a format. A script that only quotes such a file is none."""
    first = [line for _, line in itertools.islice(lines, _LINES_JUDGED)]
    declared = sum(bool(declaration.match(line)) for line in first)
    own = sum(bool(declaration.match(line) or other.match(line)) for line in first)
    return declared > 0 and 2 * own >= len(first)


class Parameters:
    """Collects a file's parameters and rules in any order, and makes a space of them."""

    def __init__(self, grammar: Grammar, name: str = "") -> None:
        self.grammar, self.tree = grammar, FeatureTree(name)
        self.entries: dict[str, dict[str, Any]] = {}
        self.levels: dict[str, dict[str, int]] = {}  # each level with its place
        self.ordinals: set[str] = set()
        self.conditions: dict[str, list[tuple[str, Node]]] = {}
        self._places: dict[str, str] = {}
        self._rules: list[tuple[str, Node]] = []
        self._values: dict[str, dict[str, Value]] = {}

    def add(self, place: str, name: str, entry: dict[str, Any]) -> None:
        """`entry` is as in a study file."""
        if name in self.entries:
            raise InfluenceError(f"two parameters are named {brief(name)}", fix="Rename one.")
        if len(self.entries) >= MAX_OPTIONS:
            raise InfluenceError(f"more than the limit of {MAX_OPTIONS:,} parameters", fix="Use fewer.")
        self.entries[name], self._places[name] = entry, place

    def add_levels(self, place: str, name: str, levels: list[str], entry: dict[str, Any], *, ordinal: bool) -> None:
        """The entry's default is one of the levels, as text."""
        if len(set(levels)) < len(levels):
            raise InfluenceError(f"{brief(name)} lists a value twice", fix="List each value once.")
        self.add(place, name, entry)
        self.levels[name] = {level: at for at, level in enumerate(levels)}
        self.ordinals |= {name} if ordinal else set()

    def activate(self, place: str, child: str, condition: Node) -> None:
        """A child is active where all its conditions hold."""
        self.conditions.setdefault(child, []).append((place, condition))

    def require(self, place: str, rule: Node) -> None:
        self._rules.append((place, rule))

    def finish(self) -> Reading:
        trees = [tree for _, tree in (*self._rules, *itertools.chain(*self.conditions.values()))]
        nodes = [node for tree in trees for node in tree.walk() if node.op not in (*COMPARE, "in")]
        computed = {arg.value for node in nodes for arg in node.args if arg.op == "name" and node.value != "is.na"}
        for name in self.levels:
            with located(self._places[name]):
                self._type_levels(name, name in computed)
        for child, conditions in self.conditions.items():
            parts = []
            for place, condition in conditions:
                with located(place):
                    entry = pick(self.entries, child, "parameter")
                    parts.append(self._enclosed(condition, _AND if conditions[1:] else _OR))
            entry |= {} if parts == ["true"] else {"when": " and ".join(parts)}
        for name, entry in self.entries.items():
            with located(self._places[name]):
                self.tree.add(read_option(name, entry))
        for place, rule in self._rules:
            with located(place):
                self.tree.require(place, self._enclosed(rule, _OR))
        return self.tree.finish()

    def _type_levels(self, name: str, is_computed_with: bool) -> None:
        """Levels become numbers if they are used as such, or if a program would get the same text either way."""
        levels, entry = list(self.levels[name]), self.entries[name]
        numbers = [number(level) for level in levels if is_finite_number(level)]
        all_numbers = len(set(numbers)) == len(levels)
        is_scale = all_numbers and name in self.ordinals and numbers == sorted(numbers)
        as_numbers = is_scale or (all_numbers and (is_computed_with or list(map(str, numbers)) == levels))
        self._values[name] = dict(zip(levels, numbers if as_numbers else levels, strict=True))
        entry |= {"values": list(self._values[name].values())} | ({} if is_scale else {"kind": "choice"})
        if "default" in entry:
            entry["default"] = self._values[name][self._level(name, entry["default"])]

    def _level(self, name: str, text: str) -> str:
        found = text if text in self._values[name] else next((o for o in self.levels[name] if _same(o, text)), None)
        if found is None:
            raise InfluenceError(f"{brief(name)} is never {brief(text)}", fix=did_you_mean(text, self.levels[name]))
        return found

    # What a language may do in its own way

    def check_level(self, name: str, text: str) -> None:
        self._level(name, text)

    def in_order(self, name: str, op: str, left: str, right: str) -> bool:
        """Compare two values, of which one at least is a level of `name`."""
        places = self.levels[name]
        if name in self.ordinals and left in places and right in places:
            return COMPARE[op](places[left], places[right])
        if not (is_finite_number(left) and is_finite_number(right)):
            cause = f"{brief(left)} and {brief(right)} have no order"
            raise InfluenceError(cause, fix=f"Compare {brief(name)} with == or !=, or make it an ordinal with both.")
        return COMPARE[op](float(left), float(right))

    def resolve(self, node: Node) -> Node:
        """What a name that is no parameter stands for. A node `spelt` holds text in our own language."""
        pick(self.entries, node.value, "parameter")
        return node

    # From a tree to our language

    def _enclosed(self, node: Node, least: int, negated: bool = False) -> str:
        text, binding = self._spell(node, negated)
        if len(text) > MAX_LENGTH:
            raise InfluenceError(f"expands to more than {MAX_LENGTH:,} characters", fix="Split the condition.")
        return text if binding >= least else f"({text})"

    def _known(self, node: Node) -> Node:
        return self.resolve(node) if node.op == "name" and node.value not in self.entries else node

    def _spell(self, node: Node, negated: bool) -> Spelt:
        node = self._known(node)
        match node.op:
            case "name":
                return quote_name(node.value), _ATOM
            case "spelt":
                return node.value, _ATOM
            case "truth":
                return str(node.value[0] == "T").lower(), _ATOM
            case "number" | "text":
                return (text := str(number(node.value))), _SIGN if text[0] == "-" else _ATOM
            case "not":  # that of a whole rule makes no difference to what is unknown
                return f"not {self._enclosed(node.args[0], _SUM, node.value != 'forbidden')}", _NOT
            case "neg":
                return f"-{self._enclosed(node.args[0], _POWER)}", _SIGN
            case "call":
                shape = self.grammar.functions[node.value]
                least = _OR if re.fullmatch(r"\w+\(\{\w+\}\)", shape) else _ATOM
                args = [self._enclosed(arg, least, negated) for arg in node.args]
                return shape.format(*args, all=", ".join(args)), _ATOM
            case "in":
                return self._membership(self._known(node.args[0]), node.args[1:], negated)
            case op if op in COMPARE:
                return self._comparison(op, *map(self._known, node.args))
            case op if op in _BINDING:
                rank = _BINDING[op]
                parts = [self._enclosed(a, rank + (at > 0 or op == "power"), negated) for at, a in enumerate(node.args)]
                return f" {'**' if op == 'power' else op} ".join(parts), rank
        raise InfluenceError("a list of values stands where one value belongs", fix="Use it only to test membership.")

    def _is_listed(self, node: Node) -> bool:
        return node.op == "name" and node.value in self.levels

    def _membership(self, left: Node, items: Sequence[Node], negated: bool) -> Spelt:
        """An inactive parameter is in no list, so the opposite holds for it."""
        items = list(map(self._known, items))
        if self._is_listed(left) and all(item.op in ("number", "text", "truth") for item in items):
            for item in items:
                self.check_level(left.value, item.value)
            wanted = {_key(item.value) for item in items}
            test = self._one_of(left.value, [level for level in self.levels[left.value] if _key(level) in wanted])
        else:
            test = f"{self._enclosed(left, _SUM)} in [{', '.join(self._enclosed(item, _SUM) for item in items)}]"
        guards = [f"active({quote_name(name)})" for name in left.names if negated and name in self.conditions]
        return " and ".join([*guards, test]), _AND if guards else _TEST

    def _comparison(self, op: str, left: Node, right: Node) -> Spelt:
        """Where levels meet levels or a constant, each is tried, so that no order need be stated in our language."""
        sides = [list(self.levels[side.value]) if self._is_listed(side) else [side.value] for side in (left, right)]
        names = [side.value for side in (left, right) if self._is_listed(side)]
        if not names or not all(self._is_listed(s) or s.op in ("number", "text", "truth") for s in (left, right)):
            return f"{self._enclosed(left, _SUM)} {op} {self._enclosed(right, _SUM)}", _TEST
        check_pairs(len(sides[0]) * len(sides[1]))

        def holds(one: str, other: str) -> bool:
            return _same(one, other) == (op == "==") if op in ("==", "!=") else self.in_order(names[0], op, one, other)

        if names[1:]:
            partners = {one: [other for other in sides[1] if holds(one, other)] for one in sides[0]}
            cases = [
                f"{self._one_of(names[0], [one])} and {self._one_of(names[1], p)}" for one, p in partners.items() if p
            ]
            # The cases may all be false where one side is inactive, but the comparison is unknown there.
            unknown = [self._one_of(name, []) for name in names if name in self.conditions]
            return " or ".join([*cases, *unknown]) or "false", _OR
        at = 0 if self._is_listed(left) else 1
        if op in ("==", "!="):
            self.check_level(names[0], sides[1 - at][0])
        return self._one_of(names[0], [pair[at] for pair in itertools.product(*sides) if holds(*pair)]), _TEST

    def _one_of(self, name: str, levels: Sequence[str]) -> str:
        """Unknown where the parameter is inactive, whichever of its levels are given."""
        spelt = [quote_value(self._values[name][level]) for level in levels]
        test = f"in [{', '.join(spelt)}]" if spelt[1:] else f"== {spelt[0]}" if spelt else f"!= {quote_name(name)}"
        return f"{quote_name(name)} {test}"


def forbidding(clause: Node) -> Node:
    return Node("not", (clause,), "forbidden")


def _key(text: str) -> object:
    return float(text) if is_finite_number(text) else text


def _same(one: str, other: str) -> bool:
    return _key(one) == _key(other)
