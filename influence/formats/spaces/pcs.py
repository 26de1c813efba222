"""PCS, the parameter files of ParamILS and SMAC: the classic dialect, and that of SMAC 2.10 which names each type."""

import re
from dataclasses import replace

from influence.core import InfluenceError, brief, located
from influence.formats.source import Source
from influence.formats.spaces.feature_tree import Reading
from influence.formats.spaces.infix import Grammar, joined, signs
from influence.formats.spaces.parameters import Parameters, forbidding, number, starts_with, statements
from influence.space import COMPARISONS, Node, whole_if_possible

_NAME = r"[^\s{}\[\]|,=]++"
_COMMENT = re.compile(r"()#.*")
_START = rf"(?P<name>{_NAME})\s*+(?P<type>categorical|ordinal|integer|real)?\s*+"
_DEFAULT = r"\s*+\[(?P<default>[^\[\]]*+)\]\s*+"
_LEVELS = re.compile(rf"{_START}\{{(?P<levels>[^{{}}]*+)\}}{_DEFAULT}")
_RANGE = re.compile(rf"{_START}\[(?P<low>[^\[\],]*+),(?P<high>[^\[\],]*+)\]{_DEFAULT}(?P<flags>log|[il ]*+)")
_DECLARATION = re.compile(rf"{_START}(?:\{{[^{{}}]*+\}}\s*+\[|\[[^\[\],]++,[^\[\],]++\]\s*+\[)")
_HEADING = re.compile(r"(?:Conditionals|Forbidden):", re.IGNORECASE)
_CONDITION = re.compile(rf"(?P<child>{_NAME})\s*+\|(?!\|)(?P<rest>.*)")
_OTHER = re.compile(rf"{_HEADING.pattern}|{_CONDITION.pattern}|\{{.*=")
_MEMBERSHIP = re.compile(rf"({_NAME})\s++in\s*+\{{([^{{}}]*+)\}}")
_COMPARISON = re.compile(r"([^\s<>=!]++)\s*+(==|!=|<=?|>=?)\s*+(\S++)")
_ASSIGNMENT = re.compile(r"\s*+([^\s<>=!]++)\s*+=\s*+([^=]*+)")

# Forbidden clauses in the advanced syntax are read by exp4j.
_GRAMMAR = Grammar(
    (
        signs(or_="||"),
        signs(and_="&&"),
        signs("== !="),
        signs("< <= > >="),
        signs("+ -"),
        signs("* /", remainder="%"),
        signs(neg="-"),
        signs(power="^"),
    ),
    {name: f"{name}({{0}})" for name in ("abs", "ceil", "floor", "exp", "log", "log2", "log10", "sqrt")}
    | {"%": "(abs({0}) % abs({1}) * (1 if {0} >= 0 else -1))"},
)


def recognises(source: Source) -> bool:
    return not source.is_json and starts_with(statements(source.head, _COMMENT), _DECLARATION, _OTHER)


def read(source: Source) -> Reading:
    parameters, clauses = Parameters(_GRAMMAR), []
    for place, line in statements(source.text, _COMMENT):
        with located(place):
            if line.startswith("{") and line.endswith("}"):
                clauses.append((place, line[1:-1]))
            elif found := _LEVELS.fullmatch(line) or _RANGE.fullmatch(line):
                _declare(parameters, place, found.groupdict())
            elif found := _CONDITION.fullmatch(line):
                parameters.activate(place, found["child"], _condition(found["rest"]))
            elif not _HEADING.fullmatch(line):
                fix = "Write it like `a {x,y} [x]`, `b integer [1,9] [2]`, `b | a in {x}` or `{a=x, b=1}`."
                raise InfluenceError(f"{brief(line)} is no parameter, condition or forbidden clause", fix=fix)
    odd = sorted((name for name in parameters.entries if not name.isidentifier()), key=len, reverse=True)
    grammar = replace(_GRAMMAR, name="|".join([*(rf"{re.escape(name)}(?!\w)" for name in odd), _GRAMMAR.name]))
    for place, clause in clauses:
        with located(place):
            parameters.require(place, forbidding(_assignments(clause) or _advanced(grammar.parse(clause), parameters)))
    return parameters.finish()


def _declare(parameters: Parameters, place: str, parts: dict[str, str]) -> None:
    name, kind, default = parts["name"], parts["type"], parts["default"].strip()
    if kind and (kind in ("categorical", "ordinal")) != ("levels" in parts):
        fix = "A categorical or an ordinal lists its values in braces, and a number has a range in brackets."
        raise InfluenceError(f"the values of {brief(name)} do not fit its type, {kind}", fix=fix)
    if "levels" in parts:
        parameters.add_levels(place, name, _listed(parts["levels"]), {"default": default}, ordinal=kind == "ordinal")
        return
    given = [number(text.strip()) for text in (parts["low"], parts["high"], default)]
    is_whole = kind == "integer" or "i" in parts["flags"]
    low, high, start = (whole_if_possible(value) if is_whole else float(value) for value in given)
    if is_whole and float in map(type, (low, high)):
        raise InfluenceError(f"the range of the integer {brief(name)} has a fraction", fix="Use whole numbers.")
    parameters.add(place, name, {"min": low, "max": high, "default": start, "log": "l" in parts["flags"]})


def _listed(text: str) -> list[str]:
    levels = [level.strip() for level in text.split(",")]
    if not all(levels):
        raise InfluenceError(f"a value is missing in {brief(text)}", fix="Put one between any two commas.")
    return levels


def _condition(text: str) -> Node:
    """There are no brackets, and names and values may hold nearly any sign."""
    return joined("or", (joined("and", map(_test, part.split("&&"))) for part in text.split("||")))


def _test(text: str) -> Node:
    if found := _MEMBERSHIP.fullmatch(text.strip()):
        return Node("in", (Node("name", value=found[1]), *(Node("text", value=v) for v in _listed(found[2]))))
    if found := _COMPARISON.fullmatch(text.strip()):
        return Node(found[2], (Node("name", value=found[1]), Node("text", value=found[3])))
    raise InfluenceError(f"{brief(text.strip())} is no condition", fix="Write it like `a in {x, y}` or `b > 3`.")


def _assignments(clause: str) -> Node | None:
    found = [match for part in clause.split(",") if (match := _ASSIGNMENT.fullmatch(part))]
    tests = (Node("==", (Node("name", value=pair[1]), Node("text", value=pair[2].strip()))) for pair in found)
    return joined("and", tests) if len(found) == clause.count(",") + 1 else None


def _advanced(node: Node, parameters: Parameters) -> Node:
    """A level needs no quotes, and `%` is Java's remainder, which has the sign of what is divided."""
    args = tuple(_advanced(arg, parameters) for arg in node.args)
    if node.op == "remainder":
        return Node("call", args, "%")
    if node.op in COMPARISONS and any(arg.op == "name" and arg.value in parameters.levels for arg in args):
        args = tuple(replace(a, op="text") if a.op == "name" and a.value not in parameters.entries else a for a in args)
    return replace(node, args=args)
