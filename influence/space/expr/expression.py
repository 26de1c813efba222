"""What an expression means, computed for whole columns at once.

A column is an array of numbers, with NaN where the option is inactive, or of objects (a choice), with None. Truth
has three values: a comparison with an inactive option is UNKNOWN. `and` is the least of its operands, `or` the
greatest, and `not` is one minus its operand. Undefined arithmetic, such as `1 / 0`, makes a comparison false.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief, did_you_mean
from influence.space.expr.syntax import COMPARISONS, Node, parse
from influence.space.options.orderings import split_items

FALSE, UNKNOWN, TRUE = 0.0, 0.5, 1.0
LOGIC = ("and", "or", "not")
TESTS = (*COMPARISONS, "active")

Columns = Mapping[str, Any]

_TOLERANCE = 1e-13  # relative, so that 0.1 + 0.2 == 0.3


def _close(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    gap = np.abs(left - right)
    return (left == right) | ((gap < 0.5) & (gap <= _TOLERANCE * np.maximum(np.abs(left), np.abs(right))))


def _snap(numbers: np.ndarray) -> np.ndarray:
    """Undo rounding error next to a whole number: 0.3 / 0.1 is 3."""
    whole = np.rint(numbers)
    return np.where(_close(numbers, whole), whole, numbers)


def _remainder(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    exact = (left == np.rint(left)) & (right == np.rint(right))
    return np.where(~exact & (_snap(left / right) % 1 == 0), 0.0, left % right)


def _add(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where(_close(left, -right), 0.0, left + right)


_ARITHMETIC: dict[str, Callable[..., np.ndarray]] = {
    "+": lambda *args: functools.reduce(_add, args),
    "neg": np.negative,
    "*": np.multiply,
    "/": np.divide,
    "//": lambda left, right: np.rint((left - _remainder(left, right)) / right),
    "%": _remainder,
    "**": np.power,
    "min": lambda *args: functools.reduce(np.minimum, args),
    "max": lambda *args: functools.reduce(np.maximum, args),
    "abs": np.abs,
    "sqrt": np.sqrt,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "exp": np.exp,
    "floor": lambda numbers: np.floor(_snap(numbers)),
    "ceil": lambda numbers: np.ceil(_snap(numbers)),
}


class Expression:
    """A parsed condition or formula over named columns."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tree = parse(text)
        self.names = self.tree.names

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Expression({self.text!r})"

    def evaluate(self, columns: Columns) -> np.ndarray:
        """The numbers that a formula gives, or where a condition certainly holds."""
        self.check_names(columns)
        if self.tree.op in LOGIC or self.tree.op in TESTS:
            return self.holds(columns)
        return value_of(self.tree, columns)

    def holds(self, columns: Columns) -> np.ndarray:
        """Where the condition is true."""
        return truth_of(self.tree, columns) == TRUE

    def allows(self, columns: Columns) -> np.ndarray:
        """Where the condition is not false: a constraint says nothing about an inactive option."""
        return truth_of(self.tree, columns) != FALSE

    def check_names(self, known: Mapping[str, Any], what: str = "name") -> None:
        for name in self.names:
            if name not in known:
                cause = f"unknown {what} {brief(name)} in {brief(self.text)}"
                raise InfluenceError(cause, fix=did_you_mean(name, known))


def activity(name: str) -> str:
    """The column that says where an option is active, which a boolean's own column cannot."""
    return f"active({name})"


def placing(name: str, item: str) -> str:
    """The column of an item's position in a permutation. Where there is none, it is read from the value's text."""
    return f"{name}\0{item}"


def _position(name: Node, item: Node, columns: Columns) -> np.ndarray:
    if (told := columns.get(placing(name.value, item.value))) is not None:
        return np.asarray(told)
    texts = value_of(name, columns)
    orders = (split_items(text) if isinstance(text, str) else () for text in texts.ravel().tolist())
    return np.array([o.index(item.value) if item.value in o else np.nan for o in orders], float).reshape(texts.shape)


def truth_of(node: Node, columns: Columns) -> np.ndarray:
    if node.op == "not":
        return TRUE - truth_of(node.args[0], columns)
    if node.op in LOGIC:
        combine = np.minimum if node.op == "and" else np.maximum
        return functools.reduce(combine, (truth_of(arg, columns) for arg in node.args))
    if node.op == "active":
        told = columns.get(activity(node.args[0].value))
        return TRUE - inactive(node.args[0], columns) if told is None else np.asarray(told, float)
    if node.op in COMPARISONS:
        answer = _compare(node.op, *(value_of(arg, columns) for arg in node.args))
    else:
        answer = np.abs(numbers_of(value_of(node, columns))) > 0
    return np.where(inactive(node, columns), UNKNOWN, answer)


def value_of(node: Node, columns: Columns) -> np.ndarray:
    if node.op in ("name", "const"):
        given = np.asarray(columns[node.value] if node.op == "name" else node.value)
        return given.astype(float if given.dtype.kind in "biuf" else object, copy=False)
    if node.op in LOGIC or node.op in TESTS:
        return np.asarray(truth_of(node, columns) == TRUE, float)
    if node.op == "position":
        return _position(node.args[0], node.args[1], columns)
    if node.op == "if":
        return np.where(truth_of(node.args[0], columns) == TRUE, *(value_of(arg, columns) for arg in node.args[1:]))
    with np.errstate(all="ignore"):
        result = _ARITHMETIC[node.op](*(numbers_of(value_of(arg, columns)) for arg in node.args))
    # Overflow keeps its order, so 9**9**9 is larger than any limit; only a pole is undefined.
    return np.where(np.isinf(result), np.nan, result) if node.op in ("/", "log", "log2", "log10") else result


def inactive(node: Node, columns: Columns) -> np.ndarray:
    """Where the node's value rests on an inactive option."""
    if node.op in ("name", "position"):
        values = value_of(node, columns)
        return np.asarray((values == None) | (values != values))  # noqa: E711  (element by element)
    if node.op == "if":
        chosen = truth_of(node.args[0], columns) == TRUE
        return np.where(chosen, *(inactive(arg, columns) for arg in node.args[1:]))
    # A condition inside arithmetic counts as 1 where it is true and 0 elsewhere.
    parts = (inactive(arg, columns) for arg in node.args if arg.op not in LOGIC and arg.op not in TESTS)
    return functools.reduce(np.logical_or, parts, np.array(False))


def numbers_of(values: np.ndarray) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype != object:
        return values
    flat = [value if isinstance(value, int | float) else np.nan for value in values.ravel().tolist()]
    return np.array(flat, float).reshape(values.shape)


def _compare(op: str, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    if op in ("==", "!=") and object in (np.asarray(left).dtype, np.asarray(right).dtype):
        return np.asarray(left == right if op == "==" else left != right, bool)
    left, right = numbers_of(left), numbers_of(right)
    with np.errstate(all="ignore"):
        same = _close(left, right)
    below, above = (left < right) & ~same, (left > right) & ~same
    return {"==": same, "!=": below | above, "<": below, "<=": below | same, ">": above, ">=": above | same}[op]
