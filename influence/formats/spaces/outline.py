"""Lines that form a tree by their indentation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from influence.core import located
from influence.formats.source import check_nesting


@dataclass
class OutlineNode:
    line: int
    text: str
    children: list[OutlineNode] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"line {self.line}"


def outline(lines: Iterable[tuple[int, str]]) -> list[OutlineNode]:
    """The outermost entries. A line belongs to the nearest one above it that is indented less."""
    top = OutlineNode(0, "")
    open_entries = [(-1, top)]
    for number, line in lines:
        if not line.strip():
            continue
        indent = len(line[: len(line) - len(line.lstrip())].expandtabs(8))
        while open_entries[-1][0] >= indent:
            open_entries.pop()
        entry = OutlineNode(number, line.strip())
        open_entries[-1][1].children.append(entry)
        open_entries.append((indent, entry))
        with located(entry.place):
            check_nesting(len(open_entries) - 1)
    return top.children
