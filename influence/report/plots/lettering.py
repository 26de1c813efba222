"""Users' text in a plot: never mathematics, never wider than its room, and in a font that has its letters."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from influence.report.document import one_line
from influence.space import shared_stem

FONT = "DejaVu Sans"  # matplotlib brings it, so a layout is the same everywhere

_AVERAGE = 0.56  # the width of a letter, in ems
_FOREIGN = 1.15


def label(text: object, width: int = 40) -> str:
    """The text as matplotlib must be given it, cut in the middle to the room of `width` average letters."""
    line, room = one_line(text), width * _AVERAGE
    if sum(map(_advance, line[: 4 * width])) > room:
        room -= _advance("…")
        line = f"{line[: _fitting(line, 0.6 * room)]}…{line[len(line) - _fitting(line[::-1], 0.4 * room) :]}"
    # A legend leaves out an entry that starts with an underscore.
    return "\u200a" * line.startswith("_") + line.replace("$", r"\$")


def distinctive(names: Sequence[str], width: int) -> list[str]:
    """Names that would be cut lose the beginning that they all share first."""
    stem = shared_stem(names) if len(names) > 1 and max(map(len, names)) > 0.8 * width else ""
    return [f"…{name[len(stem) :].lstrip('_-. ')}" if len(stem) > 2 and name != stem else name for name in names]


def _fitting(line: str, room: float) -> int:
    return sum(end <= room for end in accumulate(map(_advance, line[:400])))


@lru_cache(4096)
def _advance(letter: str) -> float:
    font = _own_font()
    if not font.get_char_index(ord(letter)):
        return _FOREIGN
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100


@cache
def _own_font() -> FT2Font:
    font = FT2Font(font_manager.findfont(font_manager.FontProperties(family=FONT)))
    font.set_size(100, 72)
    return font


@lru_cache(4096)
def _family(letter: str) -> str | None:
    """An installed font that has this letter."""
    if letter.isascii() or _own_font().get_char_index(ord(letter)) or unicodedata.category(letter) == "Cf":
        return FONT
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda entry: ("Sans" not in entry.name, entry.name)):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in entry.name and font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                return entry.name
    return None


def add_fallback_fonts(artist: Artist) -> None:
    """Let other installed fonts supply the letters that ours lacks."""
    for text in artist.findobj(Text):
        if others := set(filter(None, map(_family, text.get_text()))) - {FONT}:
            text.set_fontfamily([FONT, *sorted(others)])


def unprintable(artist: Artist) -> set[str]:
    """The letters that no installed font has."""
    return {letter for text in artist.findobj(Text) for letter in text.get_text() if _family(letter) is None}
