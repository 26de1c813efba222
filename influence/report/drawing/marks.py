"""A chart and its marks. Places are in the axes' values, unless a mark is `across` or `upright`.

Then its x, or its y, is a share of the panel's width or height. A mark with a `label` is in the legend, and one
without points is only there.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from influence.report.drawing.axis import Axis, named_axis
from influence.report.drawing.colours import INK, MUTED, PALE, shades
from influence.report.drawing.lettering import label, text_width

WIDTH, HEIGHT = 331.2, 230.4  # 4.6 by 3.2 inches
NORMAL, SMALL = 9.0, 8.5
MARKERS = ("o", "s", "^", "D", "v", "P")  # matplotlib's names; `x`, `|` and `_` are strokes
MOST_POINTS = 600
KEY, KEY_GAP, COLUMN_GAP = 1.5 * SMALL, 0.4 * SMALL, 1.1 * SMALL  # of the legend

_LEGEND_WIDTH = 280


@dataclass(frozen=True)
class Mark:
    x: Any
    y: Any
    colour: Any = INK  # `Dots` and `Bars` may have one for each point
    _: KW_ONLY
    alpha: float = 1.0
    label: str = ""
    across: bool = False
    upright: bool = False


@dataclass(frozen=True, kw_only=True)
class Line(Mark):
    """NaN leaves a gap."""

    width: float = 1.6
    dashed: bool = False
    marker: str = ""
    size: float = 4.0


@dataclass(frozen=True, kw_only=True)
class Dots(Mark):
    """With the colour `none`, they are hollow."""

    size: float = 4.0
    marker: str = "o"
    edge: str = "none"
    width: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Band(Mark):
    """The area from `y` up to `high`."""

    high: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Bars(Mark):
    """Level bars from `start` to `x`."""

    start: Any = 0.0
    thickness: float = 0.3


@dataclass(frozen=True, kw_only=True)
class Text(Mark):
    """It stands on its place, or is `centred` on it, and is moved right by `shift`."""

    text: str
    size: float = SMALL
    align: Literal["left", "center", "right"] = "left"
    centred: bool = False
    bold: bool = False
    shift: float = 0.0


@dataclass(frozen=True)
class Cells:
    """A grid of `values` (rows, columns), coloured from the first of the `stops` to the last. NaN is blank."""

    values: np.ndarray
    stops: Sequence[str]
    ends: tuple[float, float]
    log: bool = False
    gap: float = 1.0

    @property
    def colours(self) -> list[str]:
        """Row by row."""
        values = np.append(self.values, self.ends)
        *cells, low, high = np.log(values) if self.log else values
        return shades(self.stops, (np.array(cells) - low) / (high - low or 1.0))


@dataclass(frozen=True)
class Chart:
    """Later marks cover earlier ones. The `title` stands at the top right."""

    x: Axis
    y: Axis
    marks: Sequence[Mark | Cells]
    height: float = HEIGHT
    title: str = ""
    legend_title: str = ""

    @property
    def legend(self) -> list[list[Mark]]:
        """Its columns: as many as fit."""
        keys = [mark for mark in self.marks if isinstance(mark, Mark) and mark.label]
        columns: list[list[Mark]] = []
        for rows in range(-(-len(keys) // 4), len(keys) + 1) if keys else ():
            parts = np.array_split(np.arange(len(keys)), -(-len(keys) // rows))
            columns = [[keys[at] for at in part] for part in parts]
            if sum(map(column_width, columns)) - COLUMN_GAP <= _LEGEND_WIDTH:
                break
        return columns


def column_width(keys: Sequence[Mark]) -> float:
    return KEY + KEY_GAP + max(text_width(key.label, SMALL) for key in keys) + COLUMN_GAP


def level(y: float, colour: str, **look: Any) -> Line:
    """A thin line across the panel."""
    return Line([0, 1], [y, y], colour, across=True, **{"width": 0.8, **look})


def strokes(x: tuple[Any, Any], y: tuple[Any, Any], colour: str, **look: Any) -> Line:
    """Separate straight lines. `x` and `y` each hold their starts and their ends."""
    ends = np.broadcast_arrays(*x, np.nan, *y, np.nan)
    return Line(np.stack(ends[:3], -1).ravel(), np.stack(ends[3:], -1).ravel(), colour, **look)


def rows_height(count: int) -> float:
    return 50.4 + 25.9 * count


def titled_rows(titles: Sequence[str], remarks: Sequence[str]) -> tuple[Axis, list[Mark]]:
    """Rows 0, 1, ... from the top, each a pale track under a line of text. Long names fit this way."""
    marks: list[Mark] = [Bars(np.ones(len(titles)), np.arange(len(titles)), PALE, across=True)]
    for row, (title, remark) in enumerate(zip(titles, remarks, strict=True)):
        marks.append(Text(0, row - 0.28, text=label(title, 60 - round(1.15 * len(remark))), across=True))
        marks.append(Text(1, row - 0.28, MUTED, text=label(remark, 40), align="right", across=True))
    return named_axis((), (len(titles) - 0.6, -0.7)), marks


def thinned(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """Which of so many points to draw. More would swell the file and show nothing new."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def scatter(count: int) -> dict[str, Any]:
    """The look of dots: lighter where there are many."""
    return {"size": 4.2, "alpha": 0.8} if count < 120 else {"size": 3.0, "alpha": 0.5}
