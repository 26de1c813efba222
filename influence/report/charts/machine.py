"""The machine's speed over a study."""

import numpy as np

from influence.report.analysis.machine import speeds_of
from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import percent_text, value_axis, whole_ticks, y_axis
from influence.report.drawing.colours import BLUE, GREY, MUTED, ORANGE

_TICKS = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10)
_WIDE = 2.5  # the ratio of the highest speed to the lowest, from which the axis is logarithmic


def machine(subject: Subject) -> m.Chart:
    found = need(speeds_of(subject.outcome), "no drift was removed from these runs")
    assert found
    order, drawn = np.arange(1, len(found.speeds) + 1), m.thinned(len(found.speeds))
    speeds, width = found.speeds[drawn], np.exp(1.645 * found.errors[drawn])
    marks: list[m.Mark] = [
        m.Band(order[drawn], speeds / width, BLUE, high=speeds * width, alpha=0.15),
        m.level(1, MUTED, dashed=True),
        m.Line(order[drawn], speeds, BLUE, width=1.2, label="estimate"),
    ]
    known = np.isfinite(found.shown)
    for label, chosen, colour in (("reference run", found.reference, ORANGE), ("other repeat", ~found.reference, GREY)):
        if len(rows := np.flatnonzero(known & chosen)[m.thinned(int((known & chosen).sum()))]):
            marks.append(m.Dots(order[rows], found.shown[rows], colour, label=label, **m.scatter(len(order))))
    heights = np.concatenate([[1], speeds / width, speeds * width, found.shown[known]])
    scale = {"log": True, "ticks": lambda *_: _TICKS} if heights.max() > _WIDE * heights.min() else {}
    x = value_axis("Runs", ticks=whole_ticks, limits=(0, 1.02 * len(order) + 0.5))
    return m.Chart(x, y_axis("Speed, against the average", text=percent_text, **scale), marks)
