"""UVL's words: statements without comments, and the parts of a feature's declaration."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from influence.core import InfluenceError, brief
from influence.formats.spaces.logic import CLOSERS, OPENERS, split_at

_QUOTED = r""""[^"\n]*"|(?<!\w)'[^'\n]*'"""
_NAME = r"""(?:"[^"\n]+"|[^\W\d][\w#§%?\\';]*)"""
_PIECE = re.compile(rf"{_QUOTED}|//[^\n]*|/\*.*?(?:\*/[ \t]*|\Z)|[^\"'/\n(){{}}\[\]]+|.", re.DOTALL)
_TOKEN = re.compile(rf"{_NAME}(?:\.{_NAME})*|{_QUOTED}|[0-9]*\.[0-9]+|[0-9]+\w*|<=>|=>|[<>=!]=|\S")
_REFERENCE = re.compile(rf"{_NAME}(?:\.{_NAME})*")
_CARDINALITY = re.compile(r"\[\s*([0-9]{1,9})\s*(?:\.\.\s*([0-9]{1,9}|\*)\s*)?\]")
_DECLARATION = re.compile(
    rf"(?:(Boolean|Integer|Real|String)\s+(?!cardinality))?({_NAME}(?:\.{_NAME})*|[0-9]\w*)"
    r"\s*(?:cardinality\s*(\[[^\]]*\])\s*)?(?:\{(.*)\})?"
)


def statements(text: str) -> Iterator[tuple[int, str]]:
    """Each statement with its indentation and line number. One goes on while a bracket is open."""
    line, start, depth = 1, 1, 0
    pieces: list[str] = []
    for piece in _PIECE.findall(text + "\n"):
        line += piece.count("\n")
        depth += (piece in OPENERS) - (piece in CLOSERS)
        if piece == "\n" and depth <= 0:
            yield start, "".join(pieces)
            pieces, start, depth = [], line, 0
        elif piece.startswith("/*") and not piece.rstrip().endswith("*/"):
            raise InfluenceError("a comment is never closed", where=f"line {start}", fix="End it with */.")
        elif not piece.startswith(("//", "/*")):
            pieces.append(piece.replace("\n", " "))
    if depth > 0:
        raise InfluenceError("a bracket is never closed", where=f"line {start}", fix="Close it.")


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def reference(token: str) -> str | None:
    """The name that a token spells, without quotes."""
    return token.replace('"', "") if _REFERENCE.fullmatch(token) else None


def cardinality(text: str) -> tuple[int, int | None] | None:
    if (match := _CARDINALITY.fullmatch(text)) is None:
        return None
    return int(match[1]), None if match[2] == "*" else int(match[2] or match[1])


@dataclass
class Declaration:
    name: str
    type: str
    numbers: dict[str, float] = field(default_factory=dict)
    """The attributes that constraints can compute with."""
    constraints: list[list[str]] = field(default_factory=list)


def declaration(text: str) -> Declaration:
    if (match := _DECLARATION.fullmatch(text)) is None:
        raise InfluenceError(f"{brief(text)} is not a feature", fix='Put a name with odd characters in "quotes".')
    found = Declaration(match[2].replace('"', ""), match[1] or "Boolean")
    if match[3] and (cardinality(match[3]) or (0, None))[1] != 1:
        cause = f"feature {brief(found.name)} may occur {match[3]} times, and a space has each option once"
        raise InfluenceError(cause, fix="Write the copies out as features of their own.")
    for key, *value in filter(None, split_at(tokens(match[4] or ""), ",")):
        if key == "constraint":
            found.constraints.append(value)
        elif key == "constraints":
            found.constraints += filter(None, split_at(value[1:-1], ","))
        elif re.fullmatch(r"-?[0-9]{0,30}\.?[0-9]{1,30}", "".join(value)):
            found.numbers[key.replace('"', "")] = float("".join(value))
    return found
