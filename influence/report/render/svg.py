"""A chart as SVG. Through matplotlib, a report's figures would take longer than all the rest of a quick study."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np

from influence.report.document import one_line
from influence.report.drawing import marks as m
from influence.report.drawing.axis import Axis
from influence.report.drawing.colours import GREY, INK, MUTED, RULE, WHITE
from influence.report.drawing.lettering import text_width

# Each is narrower than the font that the layout allows for, so no label can grow into another.
_FONTS = "-apple-system, 'Segoe UI', Inter, Roboto, 'Helvetica Neue', Arial, sans-serif"
_PAD, _TICK, _GAP, _ROW = 3.0, 2.5, 3.5, 12.5
_CAPITAL, _DESCENT = 0.74, 0.24  # ems
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_ARM = 1 / 3
# Corners, in half sizes from the centre. Two are a stroke.
_SHAPES: dict[str, list[list[tuple[float, float]]]] = {
    "s": [[(-1, -1), (1, -1), (1, 1), (-1, 1)]],
    "D": [[(0, -1.41), (1.41, 0), (0, 1.41), (-1.41, 0)]],
    "^": [[(0, -1), (1, 1), (-1, 1)]],
    "v": [[(0, 1), (-1, -1), (1, -1)]],
    "P": [[(-x, -y), (x, -y), (x, y), (-x, y)] for x, y in ((1, _ARM), (_ARM, 1))],
    "x": [[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]],
    "|": [[(0, -1), (0, 1)]],
    "_": [[(-1, 0), (1, 0)]],
}


@dataclass(frozen=True)
class _Scale:
    """From an axis's values to the page. `view` is in logarithms if the axis is, and lies at `ends`."""

    axis: Axis
    view: tuple[float, float]
    ends: tuple[float, float] = (0.0, 1.0)

    @classmethod
    def of(cls, axis: Axis, values: Sequence[Any]) -> "_Scale":
        known = np.concatenate([[], *map(np.ravel, [axis.limits] if axis.limits else values)])
        known = np.log(known[known > 0]) if axis.log else known
        known = np.clip(known[np.isfinite(known)], -1e300, 1e300) if np.isfinite(known).any() else np.zeros(1)
        if np.ptp(known) <= 1e-12 * np.abs(known).max():
            room = 0.055 * (abs(known[0]) or 1.0)
            return cls(axis, (known[0] - room, known[0] + room))
        room = axis.margin * np.ptp(known)
        return cls(axis, (known[0], known[-1]) if axis.limits else (known.min() - room, known.max() + room))

    def __call__(self, values: Any, as_shares: bool = False) -> np.ndarray:
        shares = np.atleast_1d(np.asarray(values, float))
        if not as_shares:
            shares = np.log(np.maximum(shares, 1e-300)) if self.axis.log else shares
            shares = np.where(np.isfinite(shares), (shares - self.view[0]) / (self.view[1] - self.view[0]), np.nan)
        return self.ends[0] + np.clip(shares, -100, 100) * (self.ends[1] - self.ends[0])

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The place and the text of those in view."""
        values = self.axis.ticks(*sorted(np.exp(np.clip(self.view, -700, 700)) if self.axis.log else self.view))
        low, high = sorted(self.ends)
        found = zip(self(values).tolist(), values, strict=True)
        return [(at, self.axis.text(value)) for at, value in found if low - 1e-6 <= at <= high + 1e-6]


def render_svg(chart: m.Chart) -> str:
    x, y = _layout(chart)
    (left, right), (bottom, top) = x.ends, y.ends
    grid = [f"M{at:.1f} {bottom:.1f}V{top:.1f}" for at, _ in x.ticks * x.axis.grid]
    grid += [f"M{left:.1f} {at:.1f}H{right:.1f}" for at, _ in y.ticks * y.axis.grid]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{m.WIDTH}pt" height="{chart.height:.1f}pt" '
        f'viewBox="0 0 {m.WIDTH} {chart.height:.1f}" font-family="{_FONTS}" stroke-linejoin="round" '
        'style="font-variant-ligatures: none; white-space: pre">',
        _box(0, 0, m.WIDTH, chart.height, WHITE),
        f'<clipPath id="panel">{_box(left - 1, top - 1, right + 1, bottom + 1, WHITE)}</clipPath>',
        _stroke("".join(grid), RULE, 0.6),
        *(part for mark in chart.marks for part in _mark(mark, x, y)),
        *_axes(x, y, chart.height),
        *_legend(chart, left),
        _text(right, top - 6, chart.title, MUTED, align="right"),
        "</svg>",
    ]
    return "\n".join(filter(None, parts)) + "\n"


def _layout(chart: m.Chart) -> tuple[_Scale, _Scale]:
    """The panel takes the room that the labels leave."""
    marks = [mark for mark in chart.marks if isinstance(mark, m.Mark) and not isinstance(mark, m.Text)]
    xs = [part for one in marks if not one.across for part in (one.x, one.start if isinstance(one, m.Bars) else ())]
    ys = [part for one in marks if not one.upright for part in (one.y, one.high if isinstance(one, m.Band) else ())]
    x, y = _Scale.of(chart.x, xs), _Scale.of(chart.y, ys)
    slant = math.radians(chart.x.slant)
    left = _PAD + _beside(y, max((text_width(text, m.SMALL) for _, text in y.ticks), default=0.0))
    longest = max((text_width(text, m.SMALL) for _, text in x.ticks), default=0.0)
    bottom = chart.height - _PAD - _beside(x, longest and longest * math.sin(slant) + m.SMALL * math.cos(slant))
    rows = max(map(len, chart.legend), default=0) + bool(chart.legend_title) + bool(chart.title)
    top, right = _PAD + (_ROW * rows + 2 if rows else 2), m.WIDTH - _PAD
    for share, text in x.ticks:
        width = text_width(text, m.SMALL)
        before, after = (width * math.cos(slant) + m.SMALL / 2, m.SMALL / 2) if slant else (width / 2, width / 2)
        left = max(left, (_PAD + before - share * right) / max(1 - share, 0.1))
        right = min(right, left + (m.WIDTH - _PAD - after - left) / max(share, 0.1))
    return replace(x, ends=(left, right)), replace(y, ends=(bottom, top))


def _beside(scale: _Scale, labels: float) -> float:
    """The room for an axis whose labels reach so far."""
    return (labels and labels + _reach(scale.axis)) + (m.NORMAL + 5) * bool(scale.axis.title)


def _reach(axis: Axis) -> float:
    return _GAP + _TICK * (not axis.bare)


def _axes(x: _Scale, y: _Scale, height: float) -> Iterator[str]:
    (left, right), (bottom, top) = x.ends, y.ends
    if not x.axis.bare:
        ticks = "".join(f"M{at:.1f} {bottom:.1f}v{_TICK}" for at, _ in x.ticks)
        yield _stroke(f"M{left:.1f} {bottom:.1f}H{right:.1f}{ticks}", GREY, 0.6)
    if not y.axis.bare:
        ticks = "".join(f"M{left:.1f} {at:.1f}h-{_TICK}" for at, _ in y.ticks)
        yield _stroke(f"M{left:.1f} {bottom:.1f}V{top:.1f}{ticks}", GREY, 0.6)
    slant, rise = math.radians(x.axis.slant), _CAPITAL * m.SMALL
    for at, text in x.ticks:
        place = at + rise / 2 * math.sin(slant), bottom + _reach(x.axis) + rise * math.cos(slant)
        yield _text(*place, text, INK if x.axis.bare else MUTED, "right" if slant else "center", slant=x.axis.slant)
    for at, text in y.ticks:
        yield _text(left - _reach(y.axis), at + rise / 2, text, INK if y.axis.bare else MUTED, "right")
    yield _text((left + right) / 2, height - _PAD - _DESCENT * m.NORMAL, x.axis.title, INK, "center", m.NORMAL)
    yield _text(_PAD + _CAPITAL * m.NORMAL, (top + bottom) / 2, y.axis.title, INK, "center", m.NORMAL, slant=90)


def _legend(chart: m.Chart, left: float) -> Iterator[str]:
    """Outside the panel, it cannot hide a point."""
    columns, first = chart.legend, _PAD + _ROW / 2
    left = max(_PAD, min(left, m.WIDTH - _PAD + m.COLUMN_GAP - sum(map(m.column_width, columns))))
    yield _text(left, first + _CAPITAL * m.SMALL / 2, chart.legend_title, INK)
    for column in columns:
        for row, key in enumerate(column, bool(chart.legend_title)):
            at = first + _ROW * row
            if isinstance(key, m.Line):
                yield _stroke(f"M{left:.1f} {at:.1f}h{m.KEY:.1f}", key.colour, key.width, dashed=key.dashed)
            yield from _dots(key, np.array([left + m.KEY / 2]), np.array([at]))
            yield _text(left + m.KEY + m.KEY_GAP, at + _CAPITAL * m.SMALL / 2, key.label, INK)
        left += m.column_width(column)


def _mark(mark: m.Mark | m.Cells, x: _Scale, y: _Scale) -> Iterator[str]:
    if isinstance(mark, m.Cells):
        rows, columns = (scale(np.arange(n + 1) - 0.5) for scale, n in zip((y, x), mark.values.shape, strict=True))
        yield f'<g stroke="{WHITE}" stroke-width="{mark.gap}">'
        for (row, column), colour in zip(np.ndindex(mark.values.shape), mark.colours, strict=True):
            yield _box(columns[column], rows[row], columns[column + 1], rows[row + 1], colour)
        yield "</g>"
        return
    xs, ys = x(mark.x, mark.across), y(mark.y, mark.upright)
    clipped = f' opacity="{mark.alpha}" clip-path="url(#panel)"'
    if isinstance(mark, m.Text):
        place = xs[0] + mark.shift, ys[0] + mark.centred * _CAPITAL * mark.size / 2
        yield _text(*place, mark.text, mark.colour, mark.align, mark.size, bold=mark.bold)
    elif isinstance(mark, m.Bars):
        starts = np.broadcast_to(x(mark.start, mark.across), xs.shape)
        tops, bottoms = (y(np.add(mark.y, side * mark.thickness / 2)) for side in (-1, 1))
        yield from (f"<g{clipped}>", *map(_box, starts, tops, xs, bottoms, _colours(mark, len(xs))), "</g>")
    elif isinstance(mark, m.Band):
        outline = _path(np.append(xs, xs[::-1]), np.append(ys, y(mark.high)[::-1]))
        yield outline and f'<path d="{outline}z" fill="{mark.colour}"{clipped}/>'
    elif isinstance(mark, m.Line):
        yield _stroke(_path(xs, ys), mark.colour, mark.width, clipped, dashed=mark.dashed)
    yield from _dots(mark, xs, ys)


def _dots(mark: m.Mark, xs: np.ndarray, ys: np.ndarray) -> Iterator[str]:
    if not isinstance(mark, m.Dots | m.Line) or not mark.marker or not len(xs):
        return
    shape, radius = _SHAPES.get(mark.marker), mark.size / 2
    edge, width = (mark.edge, mark.width) if isinstance(mark, m.Dots) else (mark.colour, min(mark.width, 1.0) or 1.0)
    edge = mark.colour if shape and len(shape[0]) == 2 else edge
    yield f'<g stroke="{edge}" stroke-width="{width}" fill-opacity="{mark.alpha}">'
    for x, y, colour in zip(xs.tolist(), ys.tolist(), _colours(mark, len(xs)), strict=True):
        if math.isnan(x + y):
            continue
        if shape:
            parts = ("L".join(f"{x + radius * u:.1f} {y + radius * v:.1f}" for u, v in part) for part in shape)
            yield f'<path d="M{"zM".join(parts)}z" fill="{colour}"/>'
        else:
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.3g}" fill="{colour}"/>'
    yield "</g>"


def _colours(mark: m.Mark, count: int) -> list[str]:
    return [mark.colour] * count if isinstance(mark.colour, str) else mark.colour


def _path(xs: np.ndarray, ys: np.ndarray) -> str:
    known = np.isfinite(xs + ys)
    joined = np.append(False, known)[:-1][known]
    return "".join(f"{'ML'[on]}{x:.1f} {y:.1f}" for on, x, y in zip(joined.tolist(), xs[known], ys[known], strict=True))


def _stroke(path: str, colour: str, width: float, more: str = "", *, dashed: bool = False) -> str:
    more += f' stroke-dasharray="{3.7 * width:.1f} {1.6 * width:.1f}"' * dashed
    return path and f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.2g}"{more}/>'


def _box(left: float, top: float, right: float, bottom: float, colour: str) -> str:
    return f'<path d="M{left:.2f} {top:.2f}H{right:.2f}V{bottom:.2f}H{left:.2f}z" fill="{colour}"/>'


def _text(
    x: float,
    y: float,
    text: str,
    colour: str,
    align: str = "left",
    size: float = m.SMALL,
    *,
    slant: int = 0,
    bold: bool = False,
) -> str:
    more = f' transform="rotate(-{slant} {x:.1f} {y:.1f})"' * bool(slant) + ' font-weight="bold"' * bold
    look = f'font-size="{size:.3g}" fill="{colour}" text-anchor="{_ANCHORS[align]}"{more}'
    return text and f'<text x="{x:.1f}" y="{y:.1f}" {look}>{escape(one_line(text), quote=False)}</text>'
