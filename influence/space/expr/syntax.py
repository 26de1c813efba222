"""The grammar of expressions: text in, a tree out. Nothing in an expression is ever run as code."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn

from influence.core import InfluenceError, brief, did_you_mean

MAX_LENGTH = 1_000_000
MAX_DEPTH = 100

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
FUNCTIONS = ("min", "max", "abs", "sqrt", "log", "log2", "log10", "exp", "floor", "ceil", "active")
OF_ORDERINGS = {"position": "position(order, 'i')", "before": "before(order, 'i', 'k')"}

_CONSTANTS = {"true": True, "True": True, "false": False, "False": False}
_WORDS = ("and", "or", "not", "implies", "in", "if", "else")
_SPELLINGS = {"&&": "and", "||": "or", "!": "not", "=>": "implies"}
_HINTS = {"=": "Compare with ==.", "^": "Write a power with **.", "&": "Write 'and'.", "|": "Write 'or'."}
_IDENTIFIER = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>{_IDENTIFIER})
    |(?P<name>`(?:[^`]++|``)++`)
    |(?P<text>'(?:[^']++|'')*+'|"(?:[^"]++|"")*+")
    |(?P<sign>\*\*|//|[=!<>]=|&&|\|\||=>|[-+*/%<>()\[\],!])
    |(?P<other>\S)""",
    re.VERBOSE,
)
# How tightly each operator holds its operands.
_IF, _IMPLIES, _OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 11)
_BINDING = {
    "if": _IF,
    "implies": _IMPLIES,
    "or": _OR,
    "and": _AND,
    **dict.fromkeys((*COMPARISONS, "in", "not"), _COMPARE),
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "//", "%"), _PRODUCT),
    "**": _POWER,
}


@dataclass(frozen=True)
class Node:
    """A `name` or a `const` with its value, or an operator or function with its arguments.

    `and`, `or` and `+` take any number of arguments. `a - b` is `+(a, neg(b))`, `a implies b` is `or(not(a), b)`,
    `in` and chained comparisons become plain comparisons, and `if` holds condition, then, else. `before` and
    `order[0] == 'i'` become comparisons of `position`, which holds a name and an item's text.
    """

    op: str
    args: tuple["Node", ...] = ()
    value: Any = None

    def walk(self) -> Iterator["Node"]:
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.args))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.op == "name"))


def quote_name(name: str) -> str:
    """Spell an option's name so that an expression can hold it."""
    plain = re.fullmatch(_IDENTIFIER, name) and name not in _WORDS and name not in _CONSTANTS
    return name if plain else "`" + name.replace("`", "``") + "`"


def quote_value(value: object) -> str:
    """Spell a value so that an expression can hold it."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value).lower()


def parse(text: str) -> Node:
    if len(text) > MAX_LENGTH:
        raise InfluenceError(f"an expression may have {MAX_LENGTH:,} characters at most", fix="Split it.")
    return _ExpressionParser(text).whole()


def text_of(node: Node) -> str:
    """Text that `parse` reads as this tree."""
    if node.op in ("name", "const"):
        return quote_name(node.value) if node.op == "name" else quote_value(node.value)
    args = list(map(text_of, node.args))
    if node.op in (*FUNCTIONS, *OF_ORDERINGS):
        return f"{node.op}({', '.join(args)})"
    if node.op in ("not", "neg"):
        return f"({'-' if node.op == 'neg' else 'not '}{args[0]})"
    return "({1} if {0} else {2})".format(*args) if node.op == "if" else f"({f' {node.op} '.join(args)})"


def conjuncts(text: str) -> list[str]:
    """The conditions that `text` joins with `and` outside any bracket."""
    if parse(text).op != "and":
        return [text]
    parts, start, depth = [], 0, 0
    for token, following in pairwise(_tokens(text)):
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if token.text == "and" and not depth:
            parts.append(text[start : token.start].strip())
            start = following.start
    return [*parts, text[start:]]


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def _tokens(text: str) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), _SPELLINGS.get(match.group(), match.group())
        yield _Token("sign" if word in _WORDS else kind, word, match.start())
    yield _Token("end", "", len(text))


class _ExpressionParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._rest = _tokens(text)
        self._next = next(self._rest)

    def whole(self) -> Node:
        tree = self._expression(0, 0)
        if self._next.kind != "end":
            self._unexpected("an operator")
        # Chains and lists share their operands, so the tree can be far larger than its text.
        stack, size = [(tree, 0)], 0
        while stack:
            node, depth = stack.pop()
            size += 1
            if depth > MAX_DEPTH or size > MAX_LENGTH:
                self._too_deep()
            if node.op == "item":
                self._fail("an item of a permutation can only be compared by == or !=", "Write order[0] == 'i'.")
            stack.extend((arg, depth + 1) for arg in node.args)
        return tree

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._rest, token)
        return token

    def _accept(self, *signs: str) -> str | None:
        return self._take().text if self._next.kind == "sign" and self._next.text in signs else None

    def _expect(self, *signs: str) -> str:
        return self._accept(*signs) or self._unexpected(repr(signs[0]))

    def _fail(self, cause: str, fix: str) -> NoReturn:
        raise InfluenceError(f"{cause} in {brief(self._text)}", fix=fix)

    def _too_deep(self) -> NoReturn:
        self._fail(f"more than {MAX_DEPTH} levels of nesting, or {MAX_LENGTH:,} parts,", "Split the expression.")

    def _unexpected(self, wanted: str) -> NoReturn:
        token = self._next
        found = "the end" if token.kind == "end" else f"{brief(token.text)} at column {token.start + 1}"
        fix = _HINTS.get(token.text, "Check brackets and quotes; put a name with odd characters in `backticks`.")
        self._fail(f"expected {wanted} but found {found}", fix)

    def _binding(self) -> int:
        return _BINDING.get(self._next.text, 0) if self._next.kind == "sign" else 0

    def _expression(self, floor: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self._too_deep()
        left = self._operand(depth + 1)
        while (binding := self._binding()) > floor:
            left = self._operation(left, binding, depth + 1)
        return left

    def _operation(self, left: Node, binding: int, depth: int) -> Node:
        if binding == _COMPARE:
            return self._comparison(left, depth)
        if binding in (_OR, _AND, _SUM):
            args = [left]
            while self._binding() == binding:
                negated = self._take().text == "-"
                right = self._expression(binding, depth)
                args.append(Node("neg", (right,)) if negated else right)
            return Node({_OR: "or", _AND: "and", _SUM: "+"}[binding], tuple(args))
        op = self._take().text
        if op == "if":
            condition = self._expression(_IF, depth)
            self._expect("else")
            return Node("if", (condition, left, self._expression(0, depth)))
        if op == "implies":
            return Node("or", (Node("not", (left,)), self._expression(_IF, depth)))
        return Node(op, (left, self._expression(_PRODUCT, depth)))

    def _comparison(self, left: Node, depth: int) -> Node:
        parts = []
        while self._binding() == _COMPARE:
            negated = self._accept("not")
            op = self._expect("in") if negated else self._take().text
            if op == "in":
                items = self._items("]" if self._expect("[", "(") == "[" else ")", depth)
                member = Node("or", tuple(self._compared("==", left, item) for item in items))
                parts.append(Node("not", (member,)) if negated else member)
            else:
                right = self._expression(_COMPARE, depth)
                parts.append(self._compared(op, left, right))
                left = right
        return parts[0] if len(parts) == 1 else Node("and", tuple(parts))

    def _compared(self, op: str, left: Node, right: Node) -> Node:
        for item, other in ((left, right), (right, left)):
            if item.op == "item" and other.op == "const" and op in ("==", "!="):
                return Node(op, (self._position(item.args[0], other), item.args[1]))
        return Node(op, (left, right))

    def _position(self, name: Node, item: Node) -> Node:
        if name.op != "name" or item.op != "const":
            self._fail("expected a permutation's name and an item in quotes", f"Write {OF_ORDERINGS['position']}.")
        whole = isinstance(item.value, float) and item.value.is_integer()
        return Node("position", (name, Node("const", value=str(int(item.value) if whole else item.value))))

    def _name(self, text: str) -> Node:
        name = Node("name", value=text)
        if not self._accept("["):
            return name
        if not (self._next.kind == "number" and self._next.text.isdigit()):
            self._fail("expected a place between [ and ]", "Places count from 0, as in order[0] == 'i'.")
        place = Node("const", value=float(self._take().text))
        self._expect("]")
        return Node("item", (name, place))

    def _items(self, closer: str, depth: int) -> tuple[Node, ...]:
        items = [self._expression(0, depth)]
        while self._accept(",") and self._next.text != closer:
            items.append(self._expression(0, depth))
        self._expect(closer)
        return tuple(items)

    def _operand(self, depth: int) -> Node:
        if self._accept("not"):
            return Node("not", (self._expression(_NOT, depth),))
        if sign := self._accept("-", "+"):
            inner = self._expression(_SIGN, depth)
            return Node("neg", (inner,)) if sign == "-" else inner
        if self._accept("("):
            inner = self._expression(0, depth)
            self._expect(")")
            return inner
        if self._next.kind not in ("number", "text", "name", "word"):
            self._unexpected("a name or a value")
        kind, text, _ = self._take()
        if kind == "number":
            if not math.isfinite(float(text)):
                self._fail(f"the number {brief(text)} is too large", "Use a smaller one.")
            return Node("const", value=float(text))
        if kind in ("text", "name"):
            unquoted = text[1:-1].replace(text[0] * 2, text[0])
            return Node("const", value=unquoted) if kind == "text" else self._name(unquoted)
        if text in _CONSTANTS:
            return Node("const", value=_CONSTANTS[text])
        return self._call(text, depth) if self._accept("(") else self._name(text)

    def _call(self, function: str, depth: int) -> Node:
        if function not in (known := (*FUNCTIONS, *OF_ORDERINGS)):
            self._fail(f"unknown function {brief(function)}", did_you_mean(function, known))
        args = self._items(")", depth)
        if function in OF_ORDERINGS:
            if len(args) != 2 + (function == "before"):
                self._fail(f"{function} has the wrong number of arguments", f"Write {OF_ORDERINGS[function]}.")
            positions = tuple(self._position(args[0], item) for item in args[1:])
            return Node("<", positions) if function == "before" else positions[0]
        if function not in ("min", "max") and len(args) != 1:
            self._fail(f"{function} takes one argument, not {len(args)},", "Remove the others.")
        if function == "active" and args[0].op != "name":
            self._fail("active takes an option's name", "Write active(name).")
        return Node(function, args)
