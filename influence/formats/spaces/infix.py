"""Expressions in other tools' languages, which differ from ours in their signs and in how tightly those bind."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NoReturn

from influence.core import InfluenceError, brief, did_you_mean
from influence.formats.spaces.logic import check_depth
from influence.formats.tables.cells import UNSIGNED
from influence.space import COMPARISONS, Node

MAX_CONDITION = 100_000


@dataclass(frozen=True)
class Grammar:
    """`levels` go from the loosest to the tightest, and map each sign to our operator: `not` and `neg` are prefixes.

    `functions` give our spelling of each function, with `{0}` for its one argument or `{all}` for any number.
    """

    levels: tuple[Mapping[str, str], ...]
    functions: Mapping[str, str]
    name: str = r"[^\W\d]\w*"

    def parse(self, text: str) -> Node:
        """A tree whose leaves are a `name`, a `number` or a `text`, each as it is spelt. A `call` has its function."""
        if len(text) > MAX_CONDITION:
            raise InfluenceError(f"a condition may have {MAX_CONDITION:,} characters at most", fix="Split it.")
        return _Parser(self, text).whole()


def signs(same: str = "", **other: str) -> dict[str, str]:
    """One level of a grammar: the signs that are also ours, and for each other operator its spellings."""
    return {sign: sign for sign in same.split()} | {
        sign: op.rstrip("_") for op, spellings in other.items() for sign in spellings.split()
    }


def joined(op: str, parts: Iterable[Node]) -> Node:
    nodes = tuple(parts)
    return nodes[0] if len(nodes) == 1 else Node(op, nodes)


class _Parser:
    def __init__(self, grammar: Grammar, text: str) -> None:
        self._grammar, self._text = grammar, text
        ranked = [(sign, op, rank) for rank, level in enumerate(grammar.levels, 1) for sign, op in level.items()]
        self._prefixes = {sign: (op, rank) for sign, op, rank in ranked if op in ("not", "neg")}
        self._infixes = {sign: (op, rank) for sign, op, rank in ranked if op not in ("not", "neg")}
        known = "|".join(map(re.escape, sorted({*self._prefixes, *self._infixes}, key=len, reverse=True)))
        pattern = (
            rf"(?P<number>{UNSIGNED})L?(?![\w.])|(?P<name>{grammar.name})"
            rf"""|(?P<text>"[^"]*"|'[^']*')|(?P<sign>{known}|\S)"""
        )
        found = [(str(match.lastgroup), match[match.lastgroup or 0]) for match in re.finditer(pattern, text)]
        self._rest = [("end", ""), *reversed(found)]

    def whole(self) -> Node:
        tree = self._expression(0, 0)
        if self._rest[1:]:
            self._unexpected("an operator")
        return tree

    def _accept(self, sign: str) -> bool:
        return self._rest[-1] == ("sign", sign) and bool(self._rest.pop())

    def _unexpected(self, wanted: str) -> NoReturn:
        found = brief(self._rest[-1][1]) if self._rest[1:] else "the end"
        fix = f"The operators are: {' '.join(dict.fromkeys([*self._infixes, *self._prefixes]))}"
        raise InfluenceError(f"expected {wanted} but found {found} in {brief(self._text)}", fix=fix)

    def _next_operator(self) -> tuple[str, int]:
        kind, sign = self._rest[-1]
        return self._infixes.get(sign, ("", 0)) if kind == "sign" else ("", 0)

    def _expression(self, floor: int, depth: int) -> Node:
        check_depth(depth)
        left, before = self._operand(depth + 1), 0
        while self._next_operator()[1] > floor:
            op, rank = self._next_operator()
            if op in COMPARISONS and rank == before:
                raise InfluenceError(f"comparisons are chained in {brief(self._text)}", fix="Put each in brackets.")
            args = [left]
            while not args[1:] or (op in ("and", "or", "+") and self._next_operator() == (op, rank)):
                self._rest.pop()
                args.append(self._expression(rank - (op == "power"), depth + 1))
            left, before, depth = Node(op, tuple(args)), rank, depth + 1
        return left

    def _operand(self, depth: int) -> Node:
        kind, text = self._rest[-1]
        if kind == "sign" and (text in self._prefixes or text == "+"):
            self._rest.pop()
            op, rank = self._prefixes["-" if text == "+" else text]
            inner = self._expression(rank, depth)
            if op == "neg" and inner.op == "number" and text == "-" and inner.value[0] != "-":
                return Node("number", value=f"-{inner.value}")
            return inner if text == "+" else Node(op, (inner,))
        if self._accept("("):
            return self._closed(self._expression(0, depth))
        if kind in ("sign", "end"):
            self._unexpected("a name or a value")
        self._rest.pop()
        if kind != "name" or not self._accept("("):
            return Node(kind, value=text[1:-1] if kind == "text" else text)
        if text not in self._grammar.functions:
            fix = did_you_mean(text, self._grammar.functions)
            raise InfluenceError(f"the function {brief(text)} is not supported", fix=fix)
        args = [self._expression(0, depth)]
        while "{all}" in self._grammar.functions[text] and self._accept(","):
            args.append(self._expression(0, depth))
        return self._closed(Node("call", tuple(args), text))

    def _closed(self, inner: Node) -> Node:
        if not self._accept(")"):
            self._unexpected("')'")
        return inner
