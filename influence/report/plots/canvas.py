"""The look of every plot. Nothing here touches pyplot, the back end, or settings that outlast a call."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from influence.report.plots.lettering import FONT, add_fallback_fonts
from influence.report.plots.lettering import label as label  # the plots reach it as `c.label`

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, AMBER = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
INK, MUTED, GREY, RULE, PALE = "#1c2430", "#566070", "#8f98a5", "#e3e6eb", "#f1f3f6"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, AMBER)
MARKERS = ("o", "s", "^", "D", "v", "P")

WIDTH, HEIGHT = 4.6, 3.2  # inches
SMALL = 8.5  # points
MOST_POINTS = 600

_LOGARITHMIC = 6.0  # the ratio of the largest value to the smallest from which an axis is logarithmic
_STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": 9,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "figure.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.facecolor": "white",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.grid": False,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.6,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "savefig.bbox": None,
    "svg.fonttype": "none",
    "svg.hashsalt": "influence",  # the same figure gives the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


class StyledFigure(Figure):
    """A figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> bytes:
        return self.image("png", dpi=130)

    def settle(self) -> None:
        """Work out the layout once. Otherwise each saving does, after a trial drawing of its own."""
        with style():
            ConstrainedLayoutEngine().execute(self)
            self.set_layout_engine(None)

    def image(self, kind: str, **settings: Any) -> bytes:
        buffer = io.BytesIO()
        with style():
            self.savefig(buffer, format=kind, **settings)
        return buffer.getvalue()


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # In SVG the reader's own fonts draw the text. For PDF, `lettering.unprintable` names what is missing.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_axes(height: float) -> Axes:
    with style():
        return StyledFigure(figsize=(WIDTH, height), layout="constrained").add_subplot()


@contextmanager
def canvas(ax: Axes | None, height: float = HEIGHT) -> Iterator[Axes]:
    """The caller's axes or new ones, with the style in force while they are drawn on."""
    with style():
        ax = new_axes(height) if ax is None else ax
        yield ax
        add_fallback_fonts(ax)


def tick_text(value: float, _: object = None) -> str:
    mantissa, _, exponent = f"{value + 0.0:,.6g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")


def value_axis(axis: Axis, title: str, values: Any = (), *, grid: bool = True) -> None:
    """Title the axis, and make it logarithmic if the values span enough to need it."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    if len(values) and values.min() > 0 and values.max() > _LOGARITHMIC * values.min():
        (axis.axes.set_xscale if axis is axis.axes.xaxis else axis.axes.set_yscale)("log")
        decades = math.log10(values.max()) - math.log10(values.min())
        if axis is axis.axes.xaxis and not 1e-3 < values.min() < values.max() < 1e4:
            decades *= 1.5  # long labels side by side need more room
        steps = (1, 2, 3, 5) if decades < 1.2 else (1, 2, 5) if decades < 2 else (1, 3) if decades < 3 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=7))
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(ticker.FuncFormatter(tick_text))
    axis.set_label_text(label(title, 46 if axis is axis.axes.xaxis else 34))
    axis.grid(grid)


def count_axis(axis: Axis, title: str) -> None:
    value_axis(axis, title, grid=False)
    axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def legend_above(ax: Axes, columns: int = 4, **settings: Any) -> None:
    """Outside the axes it cannot hide a point."""
    spacing = {"borderaxespad": 0.2, "borderpad": 0, "handletextpad": 0.4, "columnspacing": 1.1, "handlelength": 1.5}
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1.01), ncols=columns, alignment="left", **spacing | settings)


def rows_height(count: int, row: float = 0.36) -> float:
    return 0.7 + row * count


def named_rows(ax: Axes, names: Sequence[str]) -> None:
    """Rows 0, 1, ... from the top, with short names at their left."""
    ax.set_yticks(range(len(names)), [label(name, 24) for name in names], color=INK)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def titled_rows(ax: Axes, titles: Sequence[str], remarks: Sequence[str], thickness: float = 0.3) -> None:
    """Rows 0, 1, ... from the top, each a pale track under a line of text. Long names fit this way."""
    across: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "baseline", "size": SMALL}
    for row, (title, remark) in enumerate(zip(titles, remarks, strict=True)):
        ax.axhspan(row - thickness / 2, row + thickness / 2, color=PALE, linewidth=0, zorder=0)
        ax.text(0, row - thickness / 2 - 0.13, label(title, 60 - round(1.15 * len(remark))), **across)
        ax.text(1, row - thickness / 2 - 0.13, label(remark, 40), ha="right", color=MUTED, **across)
    ax.set_ylim(len(titles) - 0.6, -0.7)
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)


def thinned(count: int, most: int = MOST_POINTS) -> np.ndarray:
    """Which of so many points to draw. More would swell the file and show nothing new."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def dots(count: int) -> dict[str, Any]:
    """The look of a scatter: lighter where there are many points."""
    return {"s": 18 if count < 120 else 9, "alpha": 0.8 if count < 120 else 0.5, "linewidths": 0}
