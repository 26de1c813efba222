"""Propositional logic as feature models write it, with `! & | => <=>`, rewritten in our expression language."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from influence.core import InfluenceError
from influence.space import MAX_DEPTH, MAX_LENGTH

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
_SIGNS = {"!": "not", "&": "and", "|": "or"}


def split_at(words: Sequence[str], sign: str) -> list[list[str]]:
    """Cut tokens at a sign, except inside brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word in OPENERS) - (word in CLOSERS)
        if word == sign and depth == 0:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InfluenceError(f"nested deeper than the limit of {MAX_DEPTH} levels", fix="Split the constraint.")


@dataclass(frozen=True)
class Logic:
    """`operand` spells any other token, and each of `functions` the tokens between its brackets."""

    operand: Callable[[str], str]
    functions: Mapping[str, Callable[[Sequence[str]], str]] = field(default_factory=dict)

    def condition(self, words: Sequence[str], depth: int = 0) -> str:
        """`<=>` binds loosest, then `=>`; both group from the left."""
        check_depth(depth)
        for sign, shape in (("<=>", "{} == {}"), ("=>", "not {} or {}")):
            if len(parts := split_at(words, sign)) > 1:
                text = self.condition(parts[0], depth + len(parts) - 1)
                for part in parts[1:]:
                    text = shape.format(_enclosed(text), _enclosed(self.condition(part, depth + 1)))
                return text
        return self._operands(words, depth)

    def _operands(self, words: Sequence[str], depth: int) -> str:
        out, at, length = [], 0, 0
        while at < len(words):
            word = words[at]
            is_call = word in self.functions and list(words[at + 1 : at + 2]) == ["("]
            if is_call or word == "(":
                start, at = at + is_call, _closing(words, at + is_call)
                inner = words[start + 1 : at]
                out.append(self.functions[word](inner) if is_call else f"({self.condition(inner, depth + 1)})")
            else:
                out.append(_SIGNS.get(word) or self.operand(word))
            at, length = at + 1, length + len(out[-1])
            if length > MAX_LENGTH:
                raise InfluenceError(f"expands to more than {MAX_LENGTH:,} characters", fix="Split the constraint.")
        return " ".join(out)


def _enclosed(text: str) -> str:
    return f"({text})" if " " in text else text


def _closing(words: Sequence[str], opening: int) -> int:
    depth = 0
    for at in range(opening, len(words)):
        depth += (words[at] == "(") - (words[at] == ")")
        check_depth(depth)
        if depth == 0:
            return at
    raise InfluenceError("a bracket is never closed", fix="Close it.")
