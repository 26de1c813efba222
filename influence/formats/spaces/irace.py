"""irace's parameter files, with their `[forbidden]` and `[global]` sections. Conditions are in R."""

import itertools
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from influence.core import InfluenceError, brief, located, pick
from influence.formats.source import Source
from influence.formats.spaces.feature_tree import Reading
from influence.formats.spaces.infix import Grammar, signs
from influence.formats.spaces.parameters import COMPARE, Parameters, forbidding, number, starts_with, statements
from influence.formats.tables.cells import is_finite_number
from influence.space import MAX_DEPTH, Node, quote_name, whole_if_possible

MAX_LISTED = 100_000  # values in all of a file's sequences, such as 1:10

_COMMENT = re.compile(r'("[^"]*+")|#.*')
_START = r'(?P<name>[\w.]++)\s++"(?P<switch>[^"]*+)"\s++(?P<type>[ir],log|[cior])\s*+\('
_DECLARATION = re.compile(_START)
_PARAMETER = re.compile(_START + r'(?P<values>(?:"[^"]*+"|[^"|])*)\)\s*+(?:\|(?P<condition>.*))?')
_SECTION = re.compile(r"\[(forbidden|global)\]")
_OTHER = re.compile(rf"{_SECTION.pattern}|digits\s*=|[\w.!( ]++(?:[=!<>]=|[<>]|%in%)")
_VALUE = re.compile(r'\s*+(?:"([^"]*+)"|((?:[^,"()]|\([^()"]*+\))++))\s*+(?:,|$)')
_MOST_STEPS = 1e9

_R = Grammar(
    (
        signs(or_="| ||"),
        signs(and_="& &&"),
        signs(not_="!"),
        signs("== != < <= > >="),
        signs("+ -"),
        signs("* /"),
        {"%in%": "in", "%%": "%", "%/%": "//"},
        signs(sequence=":"),
        signs(neg="-"),
        signs(power="^ **"),
    ),
    {name: f"{name}({{0}})" for name in ("abs", "exp", "floor", "log", "log2", "log10", "sqrt")}
    | {
        "c": "{all}",
        "min": "min({all})",
        "max": "max({all})",
        "ceiling": "ceil({0})",
        "round": "(floor({0} + 0.5) - ({0} % 2 == 0.5))",  # halves go to the even number
        "trunc": "(floor({0}) if {0} >= 0 else ceil({0}))",
        "as.integer": "(floor({0}) if {0} >= 0 else ceil({0}))",
        "as.numeric": "{0}",
        "is.na": "(not active({0}))",
    },
    name=r"[^\W\d][\w.]*|\.[\w.]+",
)

# What an end of a range may be computed with. But for `%`, each is greatest and least at the ends of its arguments.
_MONOTONE: dict[str, Callable[..., float]] = {
    "+": lambda *terms: sum(terms),
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "neg": operator.neg,
    "min": lambda *terms: min(terms),
    "max": lambda *terms: max(terms),
    "round": round,
    "floor": math.floor,
    "ceiling": math.ceil,
    "trunc": math.trunc,
}

Interval = tuple[float, float]


def recognises(source: Source) -> bool:
    return starts_with(statements(source.head, _COMMENT), _DECLARATION, _OTHER)


def read(source: Source) -> Reading:
    parameters, section, digits = _Parameters(_R), "", None
    for place, line in statements(source.text, _COMMENT):
        with located(place):
            if found := _SECTION.fullmatch(line):
                section = found[1]
            elif section == "forbidden":
                parameters.require(place, forbidding(parameters.parse(line)))
            elif section == "global" and (found := re.fullmatch(r"digits\s*=\s*([0-9]{1,2})", line)):
                digits = int(found[1])
            elif not section and (found := _PARAMETER.fullmatch(line)):
                parameters.declare(place, found)
            else:
                example = "digits = 4" if section else 'ants "--ants " i (5, 100) | algorithm == "mmas"'
                cause = f"{brief(line)} is no {'global setting' if section else 'parameter'}"
                raise InfluenceError(cause, fix=f"Write it like `{example}`.")
    parameters.set_ranges(digits)
    return parameters.finish()


def _values(text: str) -> list[str]:
    values: list[str] = []
    at = 0
    while at < len(text.rstrip()) or not values:
        if not (found := _VALUE.match(text, at)):
            raise InfluenceError(f"{brief(text)} is no list of values", fix='Write it like (a, b) or ("a", "b").')
        values.append(found[1] if found[2] is None else found[2].strip())
        at = found.end()
    return values


class _Parameters(Parameters):
    def __init__(self, grammar: Grammar) -> None:
        super().__init__(grammar)
        self._ends: dict[str, tuple[str, bool, list[Node]]] = {}
        self._ranges: dict[str, Interval] = {}
        self._listed = 0

    def parse(self, text: str) -> Node:
        return self._with_lists(_R.parse(text))

    def _with_lists(self, node: Node) -> Node:
        if node.op == "in":
            return Node("in", (self._with_lists(node.args[0]), *self._items(node.args[1])))
        if node.op == "call" and node.value == "c":
            return Node("sequence")
        return replace(node, args=tuple(map(self._with_lists, node.args)))

    def _items(self, node: Node) -> list[Node]:
        if node.op == "call" and node.value == "c":
            return [item for arg in node.args for item in self._items(arg)]
        if node.op != "sequence" or not all(a.op == "number" and type(number(a.value)) is int for a in node.args):
            return [self._with_lists(node)]
        low, high = sorted(int(number(arg.value)) for arg in node.args)
        self._listed += high - low + 1
        if self._listed > MAX_LISTED:
            cause = f"the file's sequences are past the limit of {MAX_LISTED:,} values"
            raise InfluenceError(cause, fix="Compare with their ends.")
        return [Node("number", value=str(value)) for value in range(low, high + 1)]

    def declare(self, place: str, parts: re.Match[str]) -> None:
        name, kind, values = parts["name"], parts["type"], _values(parts["values"])
        entry: dict[str, Any] = {"flag": parts["switch"] + "{}"}
        if kind in "co":
            # irace leaves it to the shell to split a level into arguments, of which there may be none.
            if any(len(value.split()) != 1 for value in values):
                entry["flag"] = [parts["switch"] + value for value in values]
            self.add_levels(place, name, values, entry, ordinal=kind == "o")
        elif len(values) != 2:
            raise InfluenceError(f"{brief(name)} needs a lowest and a highest value", fix="Write them like (1, 10).")
        else:
            self.add(place, name, entry | {"log": "log" in kind})
            self._ends[name] = place, kind[0] == "i", list(map(self.parse, values))
        if parts["condition"] is not None:
            self.activate(place, name, self.parse(parts["condition"]))

    def set_ranges(self, digits: int | None) -> None:
        """An end that depends on other parameters becomes the widest that it can be, and a constraint."""
        for name, (place, is_whole, ends) in self._ends.items():
            with located(place):
                low, high = self._range(name, 0)
            if is_whole:
                self.entries[name] |= {"min": whole_if_possible(low), "max": whole_if_possible(high)}
            elif digits is not None and max(abs(low), abs(high)) * 10**digits < _MOST_STEPS:
                self.entries[name] |= {"min": round(low, digits), "max": round(high, digits), "step": 1 / 10**digits}
            else:
                self.entries[name] |= {"min": float(low), "max": float(high)}
            for end, op in zip(ends, (">=", "<="), strict=True):
                if end.names:
                    cut = "floor" if self._interval(end, 0)[0] >= 0 else "trunc"
                    exact = Node("call", (end,), cut) if is_whole and not self._is_whole(end) else end
                    self.require(place, Node(op, (Node("name", value=name), exact)))
        self._inherit_activity()

    def _inherit_activity(self) -> None:
        """A parameter is inactive where one that its range depends on is."""
        needs = {name: dict.fromkeys(n for end in ends for n in end.names) for name, (*_, ends) in self._ends.items()}
        for name in self._ranges:  # parents come first
            for parent in filter(self.conditions.__contains__, needs[name]):
                self.activate(self._ends[name][0], name, Node("spelt", value=f"active({quote_name(parent)})"))

    def _is_whole(self, end: Node) -> bool:
        return all(
            self._ends[node.value][1] if node.op == "name" else node.op != "number" or type(number(node.value)) is int
            for node in end.walk()
        ) and not any(node.op == "/" for node in end.walk())

    def _range(self, name: str, depth: int) -> Interval:
        if name not in self._ranges:
            _, is_whole, ends = pick(self._ends, name, "numeric parameter")
            low, high = self._interval(ends[0], depth + 1)[0], self._interval(ends[1], depth + 1)[1]
            if is_whole and any(end.op == "number" and number(end.value) % 1 for end in ends):
                raise InfluenceError(f"the range of the integer {brief(name)} has a fraction", fix="Use whole numbers.")
            low, high = (math.trunc(low), math.trunc(high)) if is_whole else (low, high)
            if low > high:
                raise InfluenceError(f"the range of {brief(name)} is empty", fix="Put its lower end first.")
            self._ranges[name] = low, high
        return self._ranges[name]

    def _interval(self, node: Node, depth: int) -> Interval:
        """Bounds on what an end of a range can be."""
        if depth > MAX_DEPTH:
            raise InfluenceError("ranges depend on each other in a circle, or too deeply", fix="Give one fixed ends.")
        if node.op in ("name", "number"):
            return self._range(node.value, depth) if node.op == "name" else (float(number(node.value)),) * 2
        op, parts = node.value or node.op, [self._interval(arg, depth + 1) for arg in node.args]
        if op not in _MONOTONE or (op in ("/", "%") and parts[1][0] <= 0 <= parts[1][1]):
            fix = "Use + - * / %% min max round floor ceiling trunc, and divide by nothing that can be 0."
            raise InfluenceError("an end of the range has no bounds that can be computed", fix=fix)
        if op == "%":
            return min(0, parts[1][0]), max(0, parts[1][1])
        if op in ("+", "min", "max"):
            corners = [_MONOTONE[op](*side) for side in zip(*parts, strict=True)]
        else:
            corners = list(itertools.starmap(_MONOTONE[op], itertools.product(*parts)))
        if not all(map(math.isfinite, corners)):
            raise InfluenceError("an end of the range is too large", fix="Narrow it.")
        return float(min(corners)), float(max(corners))

    def resolve(self, node: Node) -> Node:
        return replace(node, op="truth") if node.value in ("TRUE", "FALSE", "T", "F") else super().resolve(node)

    def check_level(self, name: str, text: str) -> None:
        """irace takes such a file, so it is not refused."""
        try:
            super().check_level(name, text)
        except InfluenceError as error:
            self.tree.note(f"{error.cause}, but a condition asks for that.", error.fix or "")

    def in_order(self, name: str, op: str, left: str, right: str) -> bool:
        """R holds levels as text, so it compares them by the alphabet, even those of an ordinal."""
        answer = COMPARE[op](*((text.casefold(), text.swapcase()) for text in (left, right)))
        both_numbers = is_finite_number(left) and is_finite_number(right)
        is_meant = both_numbers or (name in self.ordinals and {left, right} <= self.levels[name].keys())
        if is_meant and answer != super().in_order(name, op, left, right):
            advice = f"Write as.numeric({name}) to compare numbers." if both_numbers else "List the levels with %in%."
            self.tree.note(f"as in irace, the levels of {brief(name)} are compared by the alphabet.", advice)
        return answer
