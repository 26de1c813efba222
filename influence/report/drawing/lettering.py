"""Users' text in a chart: on one line, and never wider than its room."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate

from influence.report.document import one_line
from influence.space import shared_stem

FONT = "DejaVu Sans"  # matplotlib brings it, and it is wider than the fonts of a browser

# The widths of its letters, in hundredths of an em.
_LETTERS = {
    29: "'ijlIJ",
    36: " ,-./:;\\|f\u00a0",
    41: "!()[]rt",
    55: '"*?_`csz–',
    64: "$0123456789{}EFLPSTYabdeghknopquvxyµ",
    70: "ABCKRVXZ",
    79: "&DGHNOQU",
    86: "#+<=>^~Mw→←×−",
    100: "%@Wm…",
}
_WIDTHS = {letter: width / 100 for width, letters in _LETTERS.items() for letter in letters}
_AVERAGE, _WIDE = 0.56, 1.15


def text_width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def label(text: object, width: int = 40) -> str:
    """The text, cut in the middle to the room of `width` average letters."""
    line, room = one_line(text), width * _AVERAGE
    if text_width(line[: 4 * width], 1) <= room:
        return line
    room -= _advance("…")
    return f"{line[: _fitting(line, 0.6 * room)]}…{line[len(line) - _fitting(line[::-1], 0.4 * room) :]}"


def distinctive(names: Sequence[str], width: int) -> list[str]:
    """Names that would be cut lose the beginning that they all share first."""
    stem = shared_stem(names) if len(names) > 1 and max(map(len, names)) > 0.8 * width else ""
    return [f"…{name[len(stem) :].lstrip('_-. ')}" if len(stem) > 2 and name != stem else name for name in names]


def _fitting(line: str, room: float) -> int:
    return sum(end <= room for end in accumulate(map(_advance, line[:400])))


def _advance(letter: str) -> float:
    if width := _WIDTHS.get(unicodedata.normalize("NFD", letter)[0]):
        return width
    return {"Mn": 0.0, "Ll": 0.75, "Lu": 0.9}.get(unicodedata.category(letter), _WIDE)
