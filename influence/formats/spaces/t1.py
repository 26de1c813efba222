"""T1, the open format for the input of auto-tuners. Only its configuration space is read."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from influence.core import InfluenceError, brief, located
from influence.formats.source import Source, field
from influence.formats.spaces.feature_tree import FeatureTree, Reading
from influence.space import Option, read_option

MAX_VALUES = 100_000
_MAX_STEPS = 5 * MAX_VALUES
_MAX_TEXT = 1 << 20

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: lambda base, power: base**power if abs(power) <= 1024 else math.inf,
    ast.LShift: lambda number, bits: number << bits if bits <= 1024 else math.inf,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "range": range,
    "list": list,
    "tuple": list,
    "sorted": sorted,
    "int": int,
    "float": float,
    "min": min,
    "max": max,
}
_WORDS = {"true": True, "false": False}


def recognises(source: Source) -> bool:
    return source.has_keys("ConfigurationSpace", "TuningParameters")


def read(source: Source) -> Reading:
    document = source.json
    space = field(document, "ConfigurationSpace", dict)
    tree = FeatureTree(field(field(document, "General", dict, {}), "BenchmarkName", str, ""))
    for parameter in field(space, "TuningParameters", list):
        tree.add(_option(parameter, tree))
    sizes = field(field(document, "KernelSpecification", dict, {}), "ProblemSize", default=[])
    for condition in field(space, "Conditions", list, []):
        text = field(condition, "Expression", str)
        tree.require(text, _with_sizes(text, sizes if isinstance(sizes, list) else [sizes]))
    return tree.finish()


def _option(parameter: Any, tree: FeatureTree) -> Option:
    name, given = field(parameter, "Name", str), field(parameter, "Values")
    with located(f"option {brief(name)}"):
        values = python_values(given if isinstance(given, str) else str(given))
    if parameter.get("Type") == "bool":
        values = [bool(value) if value in (0, 1) else value for value in values]
    spec: dict[str, Any] = {"values": list(dict.fromkeys(values))}
    default = parameter.get("Default")
    if alike := [value for value in values if default in (value, str(value))]:
        spec["default"] = alike[0]
    elif default is not None:
        tree.note(f"the default of {brief(name)}, {brief(default)}, is not among its values; the first is used.")
    return read_option(name, spec)


def _with_sizes(text: str, sizes: list[Any]) -> str:
    def size(match: re.Match[str]) -> str:
        return f"({sizes[int(match[1])]})" if int(match[1]) < len(sizes) else match[0]

    return re.sub(r"\bProblemSize\[([0-9])\]", size, text)


def python_values(text: str) -> list[Any]:
    fix = "Use numbers, text, lists, range, arithmetic and comprehensions."
    try:
        if len(text) > _MAX_TEXT:
            raise ValueError("it is too long")
        with warnings.catch_warnings(action="ignore"):  # the compiler warns of odd escapes in text
            tree = ast.parse(text.strip(), mode="eval")
        values = _Evaluator().value(tree.body, _WORDS)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
        raise InfluenceError(f"the values {brief(text)} cannot be computed ({error})", fix=fix) from None
    return values if isinstance(values, list) else [values]


class _Evaluator:
    def __init__(self) -> None:
        self._steps = 0

    def value(self, node: ast.expr, names: dict[str, Any]) -> Any:
        result = self._compute(node, names)
        is_list = isinstance(result, list | range)
        self._steps += len(result) if is_list else 1
        if self._steps > _MAX_STEPS or (is_list and len(result) > MAX_VALUES):
            raise ValueError(f"the limit is {MAX_VALUES:,} values")
        if isinstance(result, complex) or (isinstance(result, int | float) and not abs(result) < 1e300):
            raise ValueError("a number is out of range")
        if isinstance(result, list) and any(isinstance(item, list) for item in result):
            raise ValueError("a value is itself a list")
        return list(result) if is_list else result

    def _compute(self, node: ast.expr, names: dict[str, Any]) -> Any:
        match node:
            case ast.Constant(value=int() | float() | str() as constant):
                return constant
            case ast.Name(id=name) if name in names:
                return names[name]
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(item, names) for item in items]
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self.value(operand, names))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _arithmetic(op, self.value(left, names), self.value(right, names))
            case ast.BoolOp(op=op, values=operands):
                return (all if isinstance(op, ast.And) else any)(self.value(operand, names) for operand in operands)
            case ast.Compare(left=left, ops=ops, comparators=others) if all(type(op) in _OPERATORS for op in ops):
                sides = [self.value(side, names) for side in (left, *others)]
                return all(_OPERATORS[type(op)](*sides[at : at + 2]) for at, op in enumerate(ops))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*(self.value(argument, names) for argument in arguments))
            case ast.ListComp(elt=item, generators=loops) | ast.GeneratorExp(elt=item, generators=loops):
                return [self.value(item, inner) for inner in self._bindings(loops, names)]
        raise ValueError(f"{brief(ast.unparse(node), 40)} is not supported")

    def _bindings(self, loops: list[ast.comprehension], names: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if not loops:
            yield names
            return
        if not isinstance(loops[0].target, ast.Name) or not isinstance(items := self.value(loops[0].iter, names), list):
            raise ValueError("a loop must run one name over a list")
        for item in items:
            inner = names | {loops[0].target.id: item}
            if all(self.value(test, inner) for test in loops[0].ifs):
                yield from self._bindings(loops[1:], inner)


def _arithmetic(op: ast.operator, left: Any, right: Any) -> Any:
    joins_lists = isinstance(op, ast.Add) and isinstance(left, list)
    if not joins_lists and not (isinstance(left, int | float) and isinstance(right, int | float)):
        raise ValueError("only numbers can be computed with")
    return _OPERATORS[type(op)](left, right)
