"""What a report is made of. Sections build these blocks, and the HTML, Markdown and terminal renderers show them.

All text is plain: each renderer escapes it. `code` and `strong` mark a stretch of it with control characters, which
cannot be confused with the user's text because that is spelled out first.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from influence.core import Notice

if TYPE_CHECKING:
    from influence.report.drawing.marks import Chart

_MARKED = re.compile("\x01(?P<code>[^\x01-\x04]*)\x02|\x03(?P<strong>[^\x01-\x04]*)\x04")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: object) -> str:
    """The text with line ends, control characters and changes of writing direction spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def code(text: object) -> str:
    """Mark a name, a value or a command inside a sentence or a cell."""
    return f"\x01{one_line(text)}\x02"


def strong(text: object) -> str:
    return f"\x03{one_line(text)}\x04"


def spans(text: str) -> Iterator[tuple[str, str]]:
    """The stretches of a text, each with its mark: `code`, `strong` or none."""
    at = 0
    for found in _MARKED.finditer(text):
        yield "", one_line(text[at : found.start()])
        yield str(found.lastgroup), one_line(found[0][1:-1])
        at = found.end()
    yield "", one_line(text[at:])


def plain(text: str) -> str:
    return "".join(part for _, part in spans(text))


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Items:
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Listing:
    """Text to copy as it is: a command, a file or a program's output."""

    text: str

    @property
    def lines(self) -> list[str]:
        return ["\t".join(map(one_line, line.split("\t"))) for line in self.text.rstrip().split("\n")]


@dataclass(frozen=True)
class Attachment:
    """A text that the page offers to copy, or to save as the file `name`, and shows on request."""

    title: str
    name: str
    listing: Listing


@dataclass(frozen=True)
class Cell:
    """A number in a table: its text, the value to sort it by, and the part of the cell that a bar fills."""

    text: str
    key: float | None = None
    bar: float | None = None


@dataclass(frozen=True)
class TextTable:
    """A column that holds a `Cell` is aligned as numbers. Without a header, the first column names each row.

    The page shows the first `shown` rows, and the others on request.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    caption: str = ""
    shown: int = 30

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(cell, Cell) for cell in column) for column in zip(*self.rows, strict=True)]


@dataclass(frozen=True)
class OptionValue:
    """An option's value in a configuration. `default` is given only where it differs."""

    name: str
    value: str
    default: str | None = None


@dataclass(frozen=True)
class OptionValues:
    settings: Sequence[OptionValue]


@dataclass(frozen=True)
class KeyFigures:
    """The page's large numbers, each a label, a value and a remark. The sentences must say the same."""

    figures: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Warnings:
    notices: Sequence[Notice]


@dataclass(frozen=True)
class Figure:
    """One panel. Its files are called `name`."""

    name: str
    caption: str
    alt: str
    chart: Chart


@dataclass(frozen=True)
class Folded:
    """Blocks that the page shows on request."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class WhatIf:
    """The data of the page's calculator, and what to say where scripts do not run."""

    data: Mapping[str, Any]
    instead: Sequence[Block]


Block = (
    Heading
    | Paragraph
    | Items
    | Listing
    | Attachment
    | TextTable
    | OptionValues
    | KeyFigures
    | Warnings
    | Figure
    | Folded
    | WhatIf
)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @property
    def figures(self) -> list[Figure]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Figure)]
