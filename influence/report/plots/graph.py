"""The graph of interactions."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from influence.report.analysis.interactions import Interaction, hot_spots
from influence.report.analysis.subject import Source, Subject, need, subject_of
from influence.report.plots import canvas as c
from influence.report.plots.lettering import distinctive

MOST_NODES = 14

_RING = 0.38  # its half-width, where the panel's is 1


def interactions(source: Source, *, ax: Axes | None = None) -> Axes:
    """Options as nodes sized by influence, interactions as signed edges, and hot spots ringed.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> interactions(model).figure.savefig("interactions.pdf")
    """
    subject = subject_of(source)
    names = nodes(subject)
    need(subject.interactions, "the formula has no interactions")
    places, hot = dict(zip(names, _ring(len(names)), strict=True)), hot_spots(subject.interactions)
    edges = [pair for pair in subject.interactions if pair.first in places and pair.second in places]
    with c.canvas(ax, 1.6 if len(names) <= 2 else c.HEIGHT + 0.5 * (len(names) > 10)) as ax:
        for pair in reversed(edges):
            start, end = places[pair.first], places[pair.second]
            curve = Path([start, _bend(start, end), end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
            width = 0.8 + 3.7 * (pair.strength / edges[0].strength) ** 0.75
            colour, dashes, _ = _look(pair.sign, subject)
            ax.add_patch(PathPatch(curve, fill=False, color=colour, linestyle=dashes, linewidth=width, alpha=0.85))
        largest = max(subject.influence.values(), default=1.0)
        for (name, (x, y)), short in zip(places.items(), distinctive(names, 16), strict=True):
            size = 5 + 15 * math.sqrt(subject.influence.get(name, 0) / largest)
            if name in hot:
                ax.plot(x, y, "o", markersize=size + 6, color="white", markeredgecolor=c.INK, markeredgewidth=1.1)
            ax.plot(x, y, "o", markersize=size, color=c.MUTED if name in subject.influence else c.GREY, mec="white")
            side: dict[str, Any] = {"xytext": (math.copysign(size / 2 + 7, x), 0), "ha": "left" if x > 0 else "right"}
            text = c.label(short, round(28 * (1 - abs(x)) - 1))
            ax.annotate(text, (x, y), textcoords="offset points", va="center", size=c.SMALL, **side)
        ax.set(xlim=(-1, 1), ylim=(-1.12, 1.12))
        ax.set_axis_off()
        c.legend_above(ax, handles=_keys(subject, edges, any(name in places for name in hot)), handlelength=1.8)
    return ax


def nodes(subject: Subject) -> list[str]:
    """The options of the strongest interactions, then the most influential others, in order of influence."""
    chosen: dict[str, None] = {}
    for pair in subject.interactions:
        if len(joined := chosen | dict.fromkeys((pair.first, pair.second))) <= MOST_NODES:
            chosen = joined
    names = list(chosen | dict.fromkeys(subject.influence))[:MOST_NODES]
    return sorted(names, key=lambda name: -subject.influence.get(name, 0))


def _ring(count: int) -> Sequence[np.ndarray]:
    """Places on an ellipse, alternately left and right and evenly spaced in height, so that no two labels meet."""
    sides = [np.linspace(1, -1, n + 2)[1:-1] * (n + 1) / n for n in ((count + 1) // 2, count // 2)]
    heights = [sides[at % 2][at // 2] for at in range(count)]
    return [np.array([(1 if at % 2 else -1) * _RING * math.sqrt(1 - y * y), y * 1.1]) for at, y in enumerate(heights)]


def _bend(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """An edge across is straight. One along a side bows inwards, the more the longer it is, to clear the nodes."""
    middle = (start + end) / 2
    if start[0] * end[0] > 0:
        middle[0] -= math.copysign(0.14 + 0.16 * abs(start[1] - end[1]), start[0])
    return middle


def _look(sign: int, subject: Subject) -> tuple[str, Literal["-", "--"], str]:
    if not sign:
        return "#b9c0ca", "-", "varies by level"
    colour = c.BLUE if sign * subject.metric.sign < 0 else c.ORANGE
    return (colour, "-", "raises") if sign > 0 else (colour, "--", "lowers")


def _keys(subject: Subject, edges: Sequence[Interaction], hot: bool) -> list[Line2D]:
    looks = (_look(sign, subject) for sign in (1, -1, 0) if any(pair.sign == sign for pair in edges))
    keys = [Line2D([], [], color=colour, linestyle=dashes, label=text) for colour, dashes, text in looks]
    return keys + [Line2D([], [], marker="o", ms=8, ls="", color="white", mec=c.INK, label="hot spot")] * hot
