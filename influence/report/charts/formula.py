"""The terms of the formula as bars."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from influence.model import STABLE, product
from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import factor_axis, value_axis
from influence.report.drawing.colours import BLUE, INK, ORANGE, WHITE
from influence.report.wording import percent

MOST_TERMS = 10


def terms(subject: Subject) -> m.Chart:
    rows, metric = need(subject.terms[:MOST_TERMS], "the formula has no terms"), subject.metric
    shares = ["" if math.isnan(row["share"]) else percent(100 * row["share"]) for row in rows]
    y, marks = m.titled_rows([row["label"] for row in rows], shares)
    marks += [mark for at, row in enumerate(rows) for mark in _bar(at, row, subject)]
    marks.append(m.strokes((0, 0), (np.arange(len(rows)) - 0.17, np.arange(len(rows)) + 0.17), INK, width=0.7))
    if subject.model.formula_.multiplicative:
        x = factor_axis(f"Factor on {metric.name}", margin=0.04)
    else:
        x = value_axis(f"Effect on {metric.label}", margin=0.04)
    return m.Chart(x, y, marks, m.rows_height(len(rows)))


def _bar(at: int, row: Mapping[str, Any], subject: Subject) -> Iterator[m.Mark]:
    matrix = subject.model.training_.matrix if subject.model.rows_ else subject.sample
    spans = [float(np.ptp(product(part.blocks, matrix))) or 1.0 for part in row["parts"]]
    effects = [part.weight * span for part, span in zip(row["parts"], spans, strict=True)]
    ends = [min(0, *effects), max(0, *effects)]
    colours = [BLUE if end * subject.metric.sign < 0 else ORANGE for end in ends]
    yield m.Bars(ends, [at, at], colours, alpha=0.4 if row["stability"] < STABLE else 1.0)
    if row["levels"]:
        yield m.strokes((effects, effects), (at - 0.15, at + 0.15), WHITE, width=0.7)
    elif not math.isnan(row["low"]):
        yield m.Line([row["low"] * spans[0], row["high"] * spans[0]], [at, at], width=0.9, marker="|")
