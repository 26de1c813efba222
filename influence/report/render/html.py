"""A document as one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from influence.report import document as d
from influence.report.render.images import Images

_SHORT = 12  # letters


def render_html(document: d.Document, images: Images) -> str:
    loader = PackageLoader("influence.report", "page")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {"rich": _rich, "plain": d.plain, "line": d.one_line, "runs": _runs, "columns": _columns}
    environment.globals |= {
        "asset": lambda name: Markup(loader.get_source(environment, name)[0]),
        "image": lambda figure: images[id(figure)],
        "base64": lambda data: b64encode(data).decode(),
    }
    return environment.get_template("page.html").render(document=document)


def _rich(text: str) -> Markup:
    parts = (Markup(f"<{tag}>{{}}</{tag}>").format(part) if tag else escape(part) for tag, part in d.spans(text))
    return Markup().join(parts)


def _columns(table: d.TextTable) -> list[str]:
    """Each column's class. On a narrow screen, a column of long texts gets a line of its own in each row."""
    texts = [[cell.text for cell in row] for row in table.cells] + [list(table.header)] * bool(table.header)
    lengths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return [
        "number" if numeric else "words long" if length > _SHORT else "words"
        for numeric, length in zip(table.numeric or [False] * len(lengths), lengths, strict=True)
    ]


def _runs(blocks: Sequence[d.Block]) -> Iterator[tuple[str, list[d.Block]]]:
    """Neighbouring blocks of one kind, so that figures can share a row."""
    return ((kind.__name__, list(run)) for kind, run in groupby(blocks, type))
