"""The average prediction along one numeric option, and across two options."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from influence.core import InfluenceError, brief, with_unit
from influence.report.analysis import responses
from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import Axis, named_axis, round_ticks, tick_text, value_axis, y_axis
from influence.report.drawing.colours import BLUE, GREY, INK, ORANGE, SERIES, WHITE, is_dark
from influence.report.drawing.lettering import label
from influence.report.wording import figure
from influence.space import Factor, level_text, spread_out

MOST_COLUMNS, MOST_ROWS = 8, 24
MOST_CURVES = 4

_CURVE_POINTS = 32
_MOST_COMPARED = 64
_ROW_LETTERS = 48
_DEPTHS = ("#ebf4fa", "#8cc3e4", BLUE, "#003a63")


class Grid(NamedTuple):
    """The factors and levels of a heat map's rows and columns, and the mean prediction of each cell."""

    factors: list[Factor]
    levels: list[np.ndarray]
    means: np.ndarray


def grid(subject: Subject, first: str, second: str) -> Grid:
    """The option with more levels runs down."""
    if first == second:
        raise InfluenceError(f"both options are {brief(first)}", fix="Name two different ones.")
    factors = sorted(map(subject.factor, (first, second)), key=lambda factor: -len(subject.measured_levels(factor)))
    limits = (12 if factors[0].ordered else MOST_ROWS, MOST_COLUMNS)
    levels = [_chosen_levels(subject, factor, most) for factor, most in zip(factors, limits, strict=True)]
    return Grid(factors, levels, responses.response(subject, factors, levels).mean)


def heat_map(subject: Subject, cells: Grid) -> m.Chart:
    factors, levels, means = cells
    known, (rows, columns) = means[np.isfinite(means)], means.shape
    need(len(known), f"{factors[0].name} and {factors[1].name} are never active together")
    mesh = m.Cells(means, _DEPTHS, (known.min(), known.max()), log=bool(known.min() > 0))
    power = _shared_power(known, columns)
    units = f", in units of {tick_text(10.0**power)}" if power else ""
    down, across = ([level_text(one, code) for code in codes] for one, codes in zip(factors, levels, strict=True))
    slant = 35 * (max(map(len, across)) * columns > 38)
    across = [label(text, 16 if slant else 38 // columns + 2) for text in across]
    return m.Chart(
        named_axis(across, (-0.5, columns - 0.5), label(_title(factors[1])), slant),
        named_axis([label(t, 24) for t in down], (rows - 0.5, -0.5), label(_title(factors[0]), 22 if rows < 4 else 28)),
        [mesh, *_numbers(means / 10.0**power, mesh.colours, subject.metric.sign)],
        187 if rows < 4 else max(m.HEIGHT, 79 + 12.2 * rows),
        label(f"Predicted {subject.metric.label}", 36 - len(units) // 2) + units,
    )


def _title(factor: Factor) -> str:
    return with_unit(factor.name, factor.options[0].unit)


def _shared_power(values: np.ndarray, columns: int) -> int:
    """A power of ten to take out of the cells, if their numbers are too long to be read otherwise."""
    if columns * max(len(figure(value)) for value in values) <= _ROW_LETTERS:
        return 0
    return 3 * math.floor(math.log10(np.median(np.abs(values)) or 1.0) / 3)


def _numbers(means: np.ndarray, colours: list[str], sign: int) -> Iterator[m.Mark]:
    best = np.nanargmin(sign * means)
    texts = ["–" if np.isnan(value) else figure(value).replace("e+", "e").replace("e0", "e") for value in means.flat]
    size = min(m.SMALL, 330 / means.shape[1] / max(map(len, texts)))
    for at, (row, column) in enumerate(np.ndindex(means.shape)):
        ink = GREY if np.isnan(means[row, column]) else WHITE if is_dark(colours[at]) else INK
        yield m.Text(column, row, ink, text=texts[at], size=size, align="center", centred=True, bold=bool(at == best))
        if at == best:
            corners = 0.5 * np.array([[-1, 1, 1, -1, -1, 1], [-1, -1, 1, 1, -1, -1]])
            yield m.Line(column + corners[0], row + corners[1], ORANGE, width=1.5)


def response(subject: Subject, option: str, by: str | None = None) -> m.Chart:
    factor = subject.factor(option)
    if not factor.ordered or by == option:
        raise InfluenceError(f"{brief(option)} has no curve", fix="Name a numeric option, and split it by another.")
    measured = subject.measured_levels(factor)
    need(len(measured) > 1, f"{option} was measured at fewer than two values")
    # Where few combinations are valid, a value that was not run may have none.
    along = spread_out(measured, _CURVE_POINTS) if subject.model.population_.tight else _along(factor, measured)
    partner = subject.factor(by) if by else partner_of(subject, factor)
    splits = [_chosen_levels(subject, partner, MOST_CURVES)] if partner else []
    curves = responses.response(subject, [factor, partner] if partner else [factor], [along, *splits])
    mean, low, high = (values.reshape(len(along), -1) for values in (curves.mean, curves.low, curves.high))
    matrix = subject.model.training_.matrix
    curve_of = _curve_of(partner, splits[0], matrix) if partner else np.zeros(len(matrix), int)
    look = m.scatter(len(matrix))
    bands: list[m.Mark] = []
    lines: list[m.Mark] = []
    dots: list[m.Mark] = []
    for at in np.flatnonzero(np.isfinite(mean).any(axis=0)):
        colour, marker, known = SERIES[at], m.MARKERS[at], np.isfinite(mean[:, at])
        bounded = np.isfinite(low[:, at] + high[:, at])
        bands.append(m.Band(along[bounded], low[bounded, at], colour, high=high[bounded, at], alpha=0.12))
        lines.append(m.Line(along[known], mean[known, at], colour, marker="_" * int(known.sum() == 1), size=16))
        x, y = _points(subject, factor, curve_of == at, along[known], mean[known, at])
        dots.append(m.Dots(x, y, colour, marker=marker, **look))
        if partner:
            lines.append(m.Line([], [], colour, marker=marker, label=label(level_text(partner, splits[0][at]), 20)))
    up = y_axis(subject.metric.label, np.concatenate([mean.ravel(), *(one.y for one in dots)]))
    title = label(_title(partner)) if partner else ""
    return m.Chart(_option_axis(factor, measured), up, [*bands, *lines, *dots], legend_title=title)


def partner_of(subject: Subject, factor: Factor) -> Factor | None:
    """The option that this one interacts with most, if that takes several values where this one is active."""
    rows = subject.sample[~np.isnan(factor.codes(subject.sample))]
    pairs = (pair for pair in subject.interactions if factor.name in (pair.first, pair.second))
    others = (subject.factors[pair.other(factor.name)] for pair in pairs)
    return next((other for other in others if len(np.unique(other.codes(rows))) > 1), None)


def _chosen_levels(subject: Subject, factor: Factor, most: int) -> np.ndarray:
    """At most so many, evenly spread. A choice with many levels is put in order of its predictions first."""
    levels = subject.measured_levels(factor, _MOST_COMPARED)
    if factor.categorical and len(levels) > min(most, MOST_COLUMNS):
        levels = levels[np.argsort(responses.response(subject, [factor], [levels]).mean)]
    return spread_out(levels, most)


def _is_geometric(factor: Factor, measured: np.ndarray) -> bool:
    skewed = len(measured) > 2 and np.median(measured) < 0.7 * (measured[0] + measured[-1]) / 2
    return bool(measured[0] > 0 and (factor.options[0].log or (skewed and measured[-1] >= 8 * measured[0])))


def _along(factor: Factor, measured: np.ndarray) -> np.ndarray:
    """The option's own values, within the range that was measured."""
    option = factor.options[0]
    if option.size <= _CURVE_POINTS:
        values = np.array(option.values, float)
        return np.union1d(values[(values >= measured[0]) & (values <= measured[-1])], measured[[0, -1]])
    # A curve such as 1/x turns sharply at its low end.
    spacings = (np.linspace, np.geomspace) if measured[0] > 0 else (np.linspace,)
    points = [spaced(measured[0], measured[-1], _CURVE_POINTS * 3 // 4) for spaced in spacings]
    return np.unique(option.nearest(np.concatenate(points)))


def _curve_of(partner: Factor, levels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """For each row, the position of its level, or -1. A number between the levels goes with the nearest."""
    codes = partner.codes(matrix)[:, None]
    if partner.ordered:
        return np.where(np.isnan(codes[:, 0]), -1, np.abs(codes - levels).argmin(axis=1))
    same = np.isclose(codes, levels, rtol=0, atol=0, equal_nan=True)
    return np.where(same.any(axis=1), same.argmax(axis=1), -1)


def _points(
    subject: Subject, factor: Factor, chosen: np.ndarray, along: np.ndarray, curve: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Measurements with the other options' effects taken out: each is as far from the curve as from its prediction."""
    training = subject.model.training_
    keep = chosen & ~np.isnan(factor.codes(training.matrix))
    training = training.take(np.flatnonzero(keep)[m.thinned(int(keep.sum()), m.MOST_POINTS // MOST_CURVES)])
    x, predicted = factor.codes(training.matrix), subject.model.predict_codes(training.matrix)
    on_curve = np.interp(x, along, curve)
    if subject.model.intervals_.relative and (predicted > 0).all():
        return x, on_curve * training.y / predicted
    return x, on_curve + training.y - predicted


def _option_axis(factor: Factor, measured: np.ndarray) -> Axis:
    axis = value_axis(_title(factor), measured if _is_geometric(factor, measured) else ())
    gaps = np.diff(np.log(measured) if axis.log else measured)
    if gaps.min() / gaps.sum() > (max(len(tick_text(value)) for value in measured) + 1.5) / 48:
        return replace(axis, ticks=lambda *_: measured.tolist())
    return replace(axis, ticks=partial(round_ticks, whole=True)) if factor.options[0].whole and not axis.log else axis
