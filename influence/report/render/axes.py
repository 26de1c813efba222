"""A chart on matplotlib's axes. Nothing here touches pyplot, the back end, or settings that outlast a call."""

import io
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import blended_transform_factory

from influence.report.drawing import marks as m
from influence.report.drawing.axis import Axis, Ticks
from influence.report.drawing.colours import GREY, INK, MUTED, RULE, WHITE
from influence.report.drawing.lettering import FONT

_STYLE: dict[Any, Any] = {
    "font.family": FONT,
    "font.size": m.NORMAL,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "figure.facecolor": "white",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.facecolor": "white",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.labelsize": m.NORMAL,
    "axes.linewidth": 0.6,
    "axes.grid": False,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": m.SMALL,
    "savefig.bbox": None,
    "svg.fonttype": "none",
    "svg.hashsalt": "influence",  # the same figure gives the same file
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": m.SMALL for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}
_LEGEND: dict[str, Any] = {
    "loc": "lower left",
    "bbox_to_anchor": (0, 1.01),
    "alignment": "left",
    "borderaxespad": 0.2,
    "borderpad": 0,
    "handlelength": m.KEY / m.SMALL,
    "handletextpad": m.KEY_GAP / m.SMALL,
    "columnspacing": m.COLUMN_GAP / m.SMALL,
}


class StyledFigure(Figure):
    """A figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> bytes:
        return self.image("png", dpi=130)

    def image(self, kind: str, **settings: Any) -> bytes:
        buffer = io.BytesIO()
        with style():
            self.savefig(buffer, format=kind, **settings)
        return buffer.getvalue()


class _Locator(ticker.Locator):
    """The ticks follow the view, if the caller changes it."""

    def __init__(self, ticks: Ticks) -> None:
        self._ticks = ticks

    def __call__(self) -> Any:
        assert self.axis
        return self._ticks(*sorted(self.axis.get_view_interval()))


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # `pdf_of` names the letters that are missing.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw(chart: m.Chart, ax: Axes | None = None) -> Axes:
    """On the given axes, or on those of a new `StyledFigure`."""
    with style():
        if ax is None:
            ax = StyledFigure(figsize=(m.WIDTH / 72, chart.height / 72), layout="constrained").add_subplot()
        ax.use_sticky_edges = False  # a bar at zero gets a margin too
        drawn = {id(mark): _mark(ax, mark, 2 + order / len(chart.marks) / 10) for order, mark in enumerate(chart.marks)}
        _axis(ax, "x", chart.x)
        _axis(ax, "y", chart.y)
        if chart.title:
            ax.set_title(_literal(chart.title), size=m.SMALL, color=MUTED, loc="right")
        if columns := chart.legend:
            ax.legend(
                handles=[drawn[id(key)] for column in columns for key in column],
                title=_literal(chart.legend_title),
                title_fontsize=m.SMALL,
                ncols=len(columns),
                **_LEGEND,
            )
            for key in (key for column in columns for key in column if not len(key.x)):
                drawn[id(key)].remove()
        for text in ax.findobj(Text):  # other installed fonts supply the letters that ours lacks
            if others := set(filter(None, map(_family, text.get_text()))) - {FONT}:
                text.set_fontfamily([FONT, *sorted(others)])
    return ax


def _literal(text: str) -> str:
    """Never mathematics. A legend would leave out an entry that starts with an underscore."""
    return "\u200a" * text.startswith("_") + text.replace("$", r"\$")


def _axis(ax: Axes, name: str, axis: Axis) -> None:
    own = ax.xaxis if name == "x" else ax.yaxis
    ax.set(**{f"{name}scale": "log" if axis.log else "linear", f"{name}margin": axis.margin})
    if axis.limits:
        ax.set(**{f"{name}lim": axis.limits})
    own.set_major_locator(_Locator(axis.ticks))
    own.set_minor_locator(ticker.NullLocator())
    own.set_major_formatter(lambda value, _: _literal(axis.text(value)))
    own.set_label_text(_literal(axis.title))
    own.grid(axis.grid)
    if axis.bare:
        own.set_tick_params(length=0, labelcolor=INK)
        ax.spines["bottom" if name == "x" else "left"].set_visible(False)
    for text in own.get_ticklabels() if axis.slant else ():
        text.set(rotation=axis.slant, ha="right", va="center" if axis.slant == 90 else "top", rotation_mode="anchor")


def _mark(ax: Axes, mark: m.Mark | m.Cells, order: float) -> Any:
    if isinstance(mark, m.Cells):
        shades = LinearSegmentedColormap.from_list("cells", list(mark.stops)).with_extremes(bad=WHITE)
        edges = (np.arange(count + 1) - 0.5 for count in mark.values.shape[::-1])
        scale, values = (LogNorm if mark.log else Normalize)(*mark.ends), np.ma.masked_invalid(mark.values)
        return ax.pcolormesh(*edges, values, cmap=shades, norm=scale, edgecolors=WHITE, linewidth=mark.gap)
    look: dict[str, Any] = {"color": mark.colour, "alpha": mark.alpha, "label": _literal(mark.label), "zorder": order}
    if isinstance(mark, m.Bars) and mark.across:
        return [ax.axhspan(y - mark.thickness / 2, y + mark.thickness / 2, linewidth=0, **look) for y in mark.y]
    if isinstance(mark, m.Bars):
        return ax.barh(mark.y, np.subtract(mark.x, mark.start), mark.thickness, left=mark.start, linewidth=0, **look)
    if isinstance(mark, m.Band):
        return ax.fill_between(mark.x, mark.y, mark.high, linewidth=0, **look)
    place = ax.transData
    if mark.across or mark.upright:
        place = blended_transform_factory(*(ax.transAxes if one else place for one in (mark.across, mark.upright)))
    if isinstance(mark, m.Text):
        look |= {"size": mark.size, "weight": "bold" if mark.bold else "normal", "annotation_clip": False}
        look |= {"ha": mark.align, "va": "center_baseline" if mark.centred else "baseline"}
        return ax.annotate(_literal(mark.text), (mark.x, mark.y), (mark.shift, 0), place, "offset points", **look)
    if isinstance(mark, m.Dots) and not mark.upright:
        look |= {"marker": mark.marker, "edgecolors": mark.edge, "linewidths": mark.width, "clip_on": False}
        return ax.scatter(mark.x, mark.y, mark.size**2, **look)
    assert isinstance(mark, m.Line | m.Dots)
    look |= {"marker": mark.marker, "ms": mark.size, "lw": mark.width, "transform": place}
    dashes = "" if isinstance(mark, m.Dots) else "--" if mark.dashed else "-"
    return ax.plot(mark.x, mark.y, linestyle=dashes, **look)[0]


@lru_cache(4096)
def _family(letter: str) -> str | None:
    """An installed font that has this letter, ours before any other."""
    if letter.isascii() or unicodedata.category(letter) == "Cf":
        return FONT
    for entry in sorted(font_manager.fontManager.ttflist, key=lambda e: (e.name != FONT, "Sans" not in e.name, e.name)):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in entry.name and font_manager.get_font(entry.fname).get_char_index(ord(letter)):
                return entry.name
    return None


def pdf_of(chart: m.Chart) -> tuple[bytes, set[str]]:
    """The file, and the letters in it that no installed font has."""
    sheet = draw(chart).figure
    assert isinstance(sheet, StyledFigure)
    content = sheet.image("pdf", metadata={"CreationDate": None})
    return content, {letter for text in sheet.findobj(Text) for letter in text.get_text() if _family(letter) is None}
