"""A document as GitHub-flavoured Markdown, with its figures in a folder beside it."""

import html
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from influence.report import document as d
from influence.report.render.images import Images

# An underscore inside a word is no markup, and is common in names.
_MARKUP = re.compile(r"[\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_])|(?<=\w):(?=//)|(?<=www)\.|@")
_UNSAFE_IN_CODE = re.compile(r"[`|\\]|<\S|^\s|\s$|^$")


def render_markdown(document: d.Document, images: Images, folder: str) -> str:
    parts = [f"# {_inline(document.title)}", _inline(document.subtitle)]
    for section in document.sections:
        parts += [f"## {_inline(section.title)}", *_blocks(section.blocks, images, folder)]
    return "\n\n".join(parts) + "\n"


def _escape(text: str) -> str:
    return html.escape(_MARKUP.sub(r"\\\g<0>", text), quote=False)


def _inline(text: str) -> str:
    """Code spans have no escapes that every renderer shares, so an awkward name is set as plain text."""
    parts = []
    for mark, part in d.spans(text):
        if mark == "code" and not _UNSAFE_IN_CODE.search(part):
            parts.append(f"`{part}`")
        else:
            parts.append(f"**{_escape(part)}**" if mark == "strong" else _escape(part))
    return "".join(parts)


def _line(text: str) -> str:
    """At the start of a line, a sign or a number would open a list."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _inline(text).lstrip())


def _blocks(blocks: Iterable[d.Block], images: Images, folder: str) -> Iterator[str]:
    for block in blocks:
        match block:
            case d.Heading():
                yield f"### {_inline(block.text)}"
            case d.Paragraph():
                yield _line(block.text)
            case d.Items():
                bullets = (f"{number}." if block.numbered else "-" for number in range(1, len(block.items) + 1))
                yield "\n".join(f"{bullet} {_line(item)}" for bullet, item in zip(bullets, block.items, strict=True))
            case d.Listing():
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
                yield "\n".join([f"{fence}text", *block.lines, fence])
            case d.Attachment():
                yield from _blocks([d.Folded(block.title, [block.listing])], images, folder)
            case d.OptionValues():
                rows = [
                    (d.code(s.name), d.code(s.value), d.code(s.default) if s.default else "same")
                    for s in block.settings
                ]
                yield _table(d.TextTable(("option", "best", "default"), rows))
            case d.TextTable():
                yield _table(block)
                yield from [_line(block.caption)] * bool(block.caption)
            case d.Warnings():
                yield "\n".join(f"- {_inline(f'{d.strong(notice.kind)}: {notice}')}" for notice in block.notices)
            case d.Figure():
                image = images[id(block)]
                yield f"![{_escape(d.plain(block.alt))}]({quote(folder, errors='surrogateescape')}/{image.name}.svg)"
                yield f"**Figure {image.number}.** {_inline(block.caption)}"
            case d.Folded():
                yield f"### {_inline(block.title)}"
                yield from _blocks(block.blocks, images, folder)
            case d.WhatIf():
                yield from _blocks(block.instead, images, folder)


def _table(table: d.TextTable) -> str:
    if not table.header:
        return "\n".join(f"- **{_inline(name.text)}:** {_inline(value.text)}" for name, value in table.cells)
    rows = [
        map(_inline, table.header),
        ("--:" if numeric else ":--" for numeric in table.numeric),
        *([_inline(cell.text) for cell in row] for row in table.cells),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
