"""Drawing a document's figures, once for every file that shows them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from influence.report.document import Figure
from influence.report.render.svg import render_svg


@dataclass(frozen=True)
class Image:
    """A drawn figure. `name` is safe as a file's name, and no other figure of the document has it."""

    number: int
    name: str
    svg: bytes


Images = dict[int, Image]  # by the id() of the figure


def draw_figures(figures: Sequence[Figure]) -> Images:
    images: Images = {}
    for number, figure in enumerate(figures, 1):
        name = re.sub(r"[^A-Za-z0-9_]+", "-", figure.name)[:80].strip("-")
        taken = any(name.lower() == image.name.lower() for image in images.values())
        images[id(figure)] = Image(number, f"{name}.{number}" if taken else name, render_svg(figure.chart).encode())
    return images
