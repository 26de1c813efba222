"""Drawing a document's figures, once for every file that shows them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from influence.report.document import Figure
from influence.report.plots.canvas import StyledFigure
from influence.report.plots.lettering import FONT

# Each is narrower than the font that the layout was made with, so no label can grow into another.
_READERS_FONTS = "-apple-system, 'Segoe UI', Inter, Roboto, 'Helvetica Neue', Arial, sans-serif"
_READERS_STYLE = rf"\1{_READERS_FONTS}\2; font-variant-ligatures: none"
_FONT_STYLE = re.compile(rf"""(<text style="[^"]*?)'{FONT}'([^"]*)""")


@dataclass(frozen=True)
class Image:
    """A drawn figure. `name` is safe as a file's name, and no other figure of the document has it."""

    number: int
    name: str
    sheet: StyledFigure
    svg: bytes

    def pdf(self) -> bytes:
        return self.sheet.image("pdf", metadata={"CreationDate": None})


Images = dict[int, Image]  # by the id() of the figure


def draw_figures(figures: Sequence[Figure]) -> Images:
    images: Images = {}
    for number, figure in enumerate(figures, 1):
        sheet: StyledFigure = figure.draw().figure
        sheet.settle()
        svg = _FONT_STYLE.sub(_READERS_STYLE, sheet.image("svg", metadata={"Date": None}).decode())
        name = re.sub(r"[^A-Za-z0-9_]+", "-", figure.name)[:80].strip("-")
        taken = any(name.lower() == image.name.lower() for image in images.values())
        images[id(figure)] = Image(number, f"{name}.{number}" if taken else name, sheet, svg.encode())
    return images
