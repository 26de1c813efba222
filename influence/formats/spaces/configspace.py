"""ConfigSpace's JSON and YAML, as SMAC uses them."""

import json
import re
from typing import Any

from influence.core import InfluenceError, brief, listed, located, pick
from influence.formats.source import Source, field, parse_yaml
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.formats.spaces.logic import check_depth
from influence.formats.spaces.parameters import COMPARE, check_pairs
from influence.formats.tables.cells import is_number
from influence.space import Option, quote_name, quote_value, read_option, whole_if_possible

_LISTS = {"categorical": "choices", "ordinal": "sequence"}
_RANGES = [f"{prior}_{kind}" for prior in ("uniform", "normal", "beta") for kind in ("int", "float")]
_TESTS = {"EQ": "==", "EQUALS": "==", "NEQ": "!=", "LT": "<", "LESS": "<", "LE": "<=", "GT": ">", "GREATER": ">"}
_TESTS |= {"GE": ">=", "IN": "in"}
_ORDER = ("<", "<=", ">", ">=")
_MIRRORED = str.maketrans("<>", "><")


def recognises(source: Source) -> bool:
    if source.is_json:
        return source.has_keys("hyperparameters", "name", "type") and not source.has_keys("tuning_problem_name")
    return re.search(r"^hyperparameters:[ \t]*(?:$|\[)", source.head, re.MULTILINE) is not None


def read(source: Source) -> Reading:
    document = source.json if source.is_json else parse_yaml(source.text)
    tree = FeatureTree(str(field(document, "name", default="")))
    parameters = field(document, "hyperparameters", list)
    specs = [(field(item, "name", str), _spec(item)) for item in parameters]
    options = {name: read_option(name, spec) for name, spec in specs}
    conditions: dict[str, list[str]] = {}
    for number, condition in enumerate(field(document, "conditions", list, []), 1):
        with located(f"condition {number}"):
            child = pick(options, field(condition, "child", str), "hyperparameter").name
            conditions.setdefault(child, []).append(_test(condition, options, 0))
    for name, spec in specs:
        tree.add(read_option(name, spec | ({"when": " and ".join(conditions[name])} if name in conditions else {})))
    for number, forbidden in enumerate(field(document, "forbiddens", list, []), 1):
        with located(f"forbidden {number}"):
            tree.require(f"forbidden {number}", f"not {_test(forbidden, options, 0)}")
    if weighted := [item["name"] for item in parameters if _has_prior(item)]:
        tree.note(f"priors and weights are not used, only the ranges and choices of {listed(weighted)}.")
    return tree.finish()


def _has_prior(item: dict[str, Any]) -> bool:
    return item["type"].startswith(("normal", "beta")) or bool(item.get("weights") or item.get("probabilities"))


def _level(value: Any) -> Any:
    """A choice may be null or a list, which stand here as their text."""
    return (
        value if isinstance(value, int | float | str) else "None" if value is None else json.dumps(value, default=str)
    )


def _spec(item: Any) -> dict[str, Any]:
    """The hyperparameter as a study file would give it."""
    with located(f"option {brief(item['name'])}"):
        kind = field(item, "type", str)
        pick(dict.fromkeys([*_LISTS, *_RANGES, "constant", "unparametrized"]), kind, "type")
        spec = _range(item, kind.endswith("int")) if kind in _RANGES else _choices(item, kind)
    default = item.get("default_value", item.get("default"))
    is_level = item.keys() & {"default_value", "default"} and "None" in spec.get("values", ())
    return spec | {"default": _level(default)} if default is not None or is_level else spec


def _choices(item: dict[str, Any], kind: str) -> dict[str, Any]:
    values = [
        _level(value) for value in (field(item, _LISTS[kind], list) if kind in _LISTS else [field(item, "value")])
    ]
    numbers = all(type(value) in (int, float) for value in values)
    # Numbers are quantities only where their order is the order of the list.
    is_labels = numbers and (kind == "categorical" or values != sorted(values))
    is_labels |= kind == "ordinal" and values == [True, False]
    return {"values": values} | ({"kind": "choice"} if is_labels else {})


def _range(item: dict[str, Any], whole: bool) -> dict[str, Any]:
    given: list[Any] = [_number(item.get("lower")), _number(item.get("upper"))]
    ends = [end for end in given if type(end) in (int, float) and abs(end) < 1e300]
    if len(ends) < 2:
        raise InfluenceError("lower and upper must be finite numbers", fix="Give it a range.")
    low, high = map(int if whole else float, ends)
    step = {"step": _number(item["q"])} if item.get("q") else {}
    return {"min": low, "max": high, "log": bool(item.get("log"))} | step


def _number(given: Any) -> Any:
    """A number may come as text: YAML 1.1 takes `1e-5` for text, as it has no point."""
    return whole_if_possible(float(given)) if isinstance(given, str) and is_number(given) else given


def _test(item: Any, options: dict[str, Option], depth: int) -> str:
    """A condition or a forbidden clause, in brackets."""
    check_depth(depth)
    kind = field(item, "type", str)
    if kind in ("AND", "OR"):
        parts = field(item, "conditions" if "conditions" in item else "clauses", list)
        return f"({f' {kind.lower()} '.join(_test(part, options, depth + 1) for part in parts)})"
    op = pick(_TESTS, field(item, "lambda", str) if kind == "RELATION" else kind.rpartition("_")[2], "type")
    if kind.startswith("RELATION"):
        left, right = (pick(options, field(item, side, str), "hyperparameter") for side in ("left", "right"))
        return _relation(left, op, right)
    option = pick(options, field(item, "parent" if "parent" in item else "name", str), "hyperparameter")
    if op == "in":
        return _one_of(option, [_value(option, value) for value in field(item, "values", list)])
    value = _value(option, field(item, "value"))
    if op in _ORDER and option.categorical:
        at = option.code(value)
        return _one_of(option, [level for place, level in enumerate(option.values) if COMPARE[op](place, at)])
    if op == "!=":  # in the configurations that ConfigSpace draws, an inactive parent differs from every value
        return f"(not active({quote_name(option.name)}) or {quote_name(option.name)} != {quote_value(value)})"
    return _holds(f"{quote_name(option.name)} {op} {quote_value(value)}", option)


def _value(option: Option, given: Any) -> Any:
    return _level(_number(given) if option.ordered else given)


def _relation(left: Option, op: str, right: Option) -> str:
    """ConfigSpace compares the two values themselves, so text goes by the alphabet even in an ordinal."""
    if op not in COMPARE:
        raise InfluenceError(f"a relation cannot be {brief(op)}", fix="Use LT, LE, EQ, GT or GE.")
    if not (left.categorical or right.categorical):
        return _holds(f"{quote_name(left.name)} {op} {quote_name(right.name)}", left, right)
    if not left.categorical:
        return _relation(right, op.translate(_MIRRORED), left)
    check_pairs(left.size * (right.size if right.categorical else 1))
    others = right.values if right.categorical else [right.low]
    if op in _ORDER and len({isinstance(value, str) for value in (*left.values, *others)}) > 1:
        cause = f"{brief(left.name)} and {brief(right.name)} mix text and numbers, which have no order"
        raise InfluenceError(cause, fix="Forbid the pairs of values one by one.")
    cases = []
    for level in left.values:
        if right.categorical:
            partner = _one_of(right, [other for other in others if COMPARE[op](level, other)])
        elif isinstance(level, str):
            partner = f"active({quote_name(right.name)})" if op == "!=" else "false"
        else:
            partner = _holds(f"{quote_value(level)} {op} {quote_name(right.name)}", right)
        cases.append(f"{_one_of(left, [level])} and {partner}")
    return f"({' or '.join(cases)})"


def _one_of(option: Option, values: list[Any]) -> str:
    if not values:
        return "(false)"
    return _holds(f"{quote_name(option.name)} in [{', '.join(map(quote_value, values))}]", option)


def _holds(comparison: str, *options: Option) -> str:
    """No comparison holds for an inactive hyperparameter, while our expressions read an inactive boolean as false."""
    guards = [f"active({quote_name(option.name)})" for option in options if option.boolean]
    return f"({' and '.join([*guards, comparison])})"
