"""Propositional logic as feature models write it, with `! & | => <=>`, rewritten in our expression language."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce

from influence.core import InfluenceError
from influence.space import MAX_DEPTH, MAX_LENGTH

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
_ARROWS = {"<=>": "{} == {}", "=>": "not {} or {}"}  # the loosest first; both group from the left
_SIGNS = {"!": "not", "&": "and", "|": "or"} | {arrow: arrow for arrow in _ARROWS}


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


def translate_logic(
    words: Iterable[str], operand: Callable[[str], str], functions: Mapping[str, Callable[[list[str]], str]] = {}
) -> str:
    """`operand` spells any token but a sign or a bracket, and each of `functions` the tokens between its brackets.

    The parser of expressions does the rest, so only what it reads differently is resolved here: the arrows.
    """
    brackets: list[list[str]] = [[]]  # what has been translated inside each bracket that is open
    rest, length = deque(words), 0
    while rest:
        word = rest.popleft()
        if word == "(":
            brackets.append([])
            check_depth(len(brackets) - 1)
        elif word == ")" and brackets[1:]:
            inner = _without_arrows(brackets.pop())
            brackets[-1].append(f"({inner})")
        else:
            if word in functions and rest and rest[0] == "(" and ")" in rest:
                text = functions[word](list(iter(rest.popleft, ")"))[1:])
            else:
                text = _SIGNS.get(word) or operand(word)
            brackets[-1].append(text)
            if (length := length + len(text)) > MAX_LENGTH:
                raise InfluenceError(f"expands to more than {MAX_LENGTH:,} characters", fix="Split the constraint.")
    if brackets[1:]:
        raise InfluenceError("a bracket is never closed", fix="Close it.")
    return _without_arrows(brackets[0])


def _without_arrows(words: list[str]) -> str:
    for arrow, shape in _ARROWS.items():
        if len(parts := split_at(words, arrow)) > 1:
            check_depth(len(parts) - 1)
            sides = map(_without_arrows, parts)
            return reduce(lambda left, right: shape.format(_enclosed(left), _enclosed(right)), sides)
    return " ".join(words)


def _enclosed(text: str) -> str:
    return f"({text})" if " " in text else text
