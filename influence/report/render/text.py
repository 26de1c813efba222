"""Blocks as plain text for a terminal. It needs no colour, and leaves out what only a page can show."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from influence.report import document as d

_GAP = "  "
_WIDEST, _NARROWEST, _NARROWEST_COLUMN = 100, 40, 24


def render_text(blocks: Iterable[d.Block]) -> str:
    width = max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size((_WIDEST, 0)).columns))
    text, previous = "", None
    for block in blocks:
        if lines := list(_lines(block, width)):
            close = isinstance(previous, d.Heading) or isinstance(block, d.Items) or _introduces(previous)
            text += ("\n" if close else "\n\n") + "\n".join(lines)
            previous = block
    return text.lstrip("\n").replace("\u00a0", " ").replace("×", "x")


def _introduces(block: d.Block | None) -> bool:
    return isinstance(block, d.Paragraph) and block.text.endswith(":")


def _lines(block: d.Block, width: int) -> Iterator[str]:
    match block:
        case d.Heading() | d.Paragraph():
            yield from _wrap(block.text, width)
        case d.Items():
            for number, item in enumerate(block.items, 1):
                yield from _wrap(item, width, f"  {number}. " if block.numbered else "  - ")
        case d.Listing():
            yield from (f"  {line}" for line in block.lines)
        case d.OptionValues():
            rows = [
                (s.name, s.value, "" if s.default is None else f"(default:\u00a0{s.default})") for s in block.settings
            ]
            yield from _table(d.TextTable((), rows), width)
        case d.TextTable():
            yield from _wrap(block.caption, width, "  ")
            yield from _table(block, width)
        case d.Warnings():
            for notice in block.notices:
                yield from _wrap(f"[{notice.kind}] {notice}", width, "  - ")


def _wrap(text: str, width: int, bullet: str = "") -> list[str]:
    wrapper = textwrap.TextWrapper(width, bullet, " " * len(bullet), break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(d.plain(text))


def _table(table: d.TextTable, width: int) -> Iterator[str]:
    """The last column wraps, so that the numbers before it stay aligned."""
    rows = [[d.plain(text) for text in table.header]] * bool(table.header)
    rows += [[d.plain(cell.text) for cell in row] for row in table.cells]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    indent = sum(widths[:-1]) + len(_GAP) * len(widths)
    for row in rows:
        padded = [
            " " * (size - cell_len(text)) + text if numeric else text + " " * (size - cell_len(text))
            for text, size, numeric in zip(row, widths, table.numeric, strict=True)
        ]
        if table.numeric[-1]:
            yield (_GAP + _GAP.join(padded)).rstrip()
            continue
        first, *rest = _wrap(row[-1], max(width - indent, _NARROWEST_COLUMN)) or [""]
        yield (_GAP + _GAP.join([*padded[:-1], first])).rstrip()
        yield from (" " * indent + line for line in rest)
