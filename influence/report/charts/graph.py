"""The graph of interactions."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from influence.report.analysis.interactions import hot_spots
from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import named_axis
from influence.report.drawing.colours import BLUE, GREY, INK, MUTED, ORANGE, WHITE
from influence.report.drawing.lettering import distinctive, label

MOST_NODES = 14

_RING = 0.38  # its half-width, where the panel's is 1
_ALONG = np.linspace(0, 1, 33)[:, None]


def interactions(subject: Subject) -> m.Chart:
    names = nodes(subject)
    need(subject.interactions, "the formula has no interactions")
    places, hot = dict(zip(names, _ring(len(names)), strict=True)), hot_spots(subject.interactions)
    edges = [pair for pair in subject.interactions if pair.first in places and pair.second in places]
    marks: list[m.Mark] = []
    for pair in reversed(edges):
        width = 0.8 + 3.7 * (pair.strength / edges[0].strength) ** 0.75
        x, y = _curve(places[pair.first], places[pair.second]).T
        marks.append(m.Line(x, y, width=width, alpha=0.85, **_look(pair.sign, subject)))
    for (name, place), short in zip(places.items(), distinctive(names, 16), strict=True):
        marks += _node(subject, name, short, *place, hot=name in hot)
    for sign, text in ((1, "raises"), (-1, "lowers"), (0, "varies by level")):
        marks += [m.Line([], [], label=text, **_look(sign, subject))] * any(pair.sign == sign for pair in edges)
    marks += [m.Dots([], [], WHITE, size=8, edge=INK, label="hot spot")] * any(name in places for name in hot)
    height = 115 if len(names) <= 2 else m.HEIGHT + 36 * (len(names) > 10)
    return m.Chart(named_axis((), (-1, 1)), named_axis((), (-1.12, 1.12)), marks, height)


def _node(subject: Subject, name: str, short: str, x: float, y: float, *, hot: bool) -> Iterator[m.Mark]:
    size = 5 + 15 * math.sqrt(subject.influence.get(name, 0) / max(subject.influence.values(), default=1.0))
    if hot:
        yield m.Dots([x], [y], WHITE, size=size + 6, edge=INK, width=1.1)
    yield m.Dots([x], [y], MUTED if name in subject.influence else GREY, size=size, edge=WHITE)
    text, shift = label(short, round(28 * (1 - abs(x)) - 1)), math.copysign(size / 2 + 7, x)
    yield m.Text(x, y, text=text, align="left" if x > 0 else "right", centred=True, shift=shift)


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


def _curve(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """An edge across is straight. One along a side bows inwards, the more the longer it is, to clear the nodes."""
    bend = (start + end) / 2
    if start[0] * end[0] > 0:
        bend[0] -= math.copysign(0.14 + 0.16 * abs(start[1] - end[1]), start[0])
    return (1 - _ALONG) ** 2 * start + 2 * _ALONG * (1 - _ALONG) * bend + _ALONG**2 * end


def _look(sign: int, subject: Subject) -> dict[str, Any]:
    colour = BLUE if sign * subject.metric.sign < 0 else ORANGE
    return {"colour": colour if sign else "#b9c0ca", "dashed": sign < 0}
