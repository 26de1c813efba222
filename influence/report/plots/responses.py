"""The average prediction along one numeric option, and across two options."""

import math
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from influence.core import InfluenceError, brief, with_unit
from influence.report.analysis import responses
from influence.report.analysis.subject import Source, Subject, need, subject_of
from influence.report.plots import canvas as c
from influence.report.wording import figure
from influence.space import Factor, level_text, spread_out

MOST_COLUMNS, MOST_ROWS = 8, 24
MOST_CURVES = 4

_CURVE_POINTS = 32
_MOST_COMPARED = 64
_ROW_LETTERS = 48
_DEPTHS = ("#ebf4fa", "#8cc3e4", c.BLUE, "#003a63")


def heat_map(source: Source, first: str, second: str, *, ax: Axes | None = None) -> Axes:
    """The average prediction for each pair of levels of two options.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        first, second: The options' names. The one with more levels runs down.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> heat_map(model, "n", "simd").figure.savefig("heat_map.pdf")
    """
    subject = subject_of(source)
    factors, levels = grid(subject, first, second)
    means = responses.response(subject, factors, levels).mean
    known = means[np.isfinite(means)]
    need(len(known), f"{first} and {second} are never active together")
    scale = (LogNorm if known.min() > 0 else Normalize)(known.min(), known.max())
    shades = LinearSegmentedColormap.from_list("depth", _DEPTHS).with_extremes(bad="white")
    power = _shared_power(known, means.shape[1])
    units = f", in units of {c.tick_text(10.0**power)}" if power else ""
    title = c.label(f"Predicted {subject.metric.label}", 36 - len(units) // 2) + units
    rows = len(levels[0])
    with c.canvas(ax, max(2.6, 1.3 + 0.21 * rows) if rows < 4 else max(c.HEIGHT, 1.1 + 0.17 * rows)) as ax:
        edges = (np.arange(count + 1) - 0.5 for count in means.shape[::-1])
        ax.pcolormesh(*edges, np.ma.masked_invalid(means), cmap=shades, norm=scale, edgecolors="white", linewidth=1)
        _write_cells(
            ax, means / 10.0**power, np.asarray(shades(scale(np.ma.masked_invalid(means).ravel()))), subject.metric.sign
        )
        texts = [[level_text(factor, code) for code in codes] for factor, codes in zip(factors, levels, strict=True)]
        c.named_rows(ax, texts[0])
        ax.set_ylim(rows - 0.5, -0.5)
        slanted = max(map(len, texts[1])) * len(texts[1]) > 38
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        ax.set_xticks(
            range(len(texts[1])),
            [c.label(text, 16 if slanted else 38 // len(texts[1]) + 2) for text in texts[1]],
            **slant,
        )
        ax.tick_params(length=0, labelcolor=c.INK)
        ax.spines["bottom"].set_visible(False)
        ax.set(ylabel=c.label(_title(factors[0]), 22 if rows < 4 else 28), xlabel=c.label(_title(factors[1])))
        ax.set_title(title, size=c.SMALL, color=c.MUTED, loc="right")
    return ax


def grid(subject: Subject, first: str, second: str) -> tuple[list[Factor], list[np.ndarray]]:
    """The factors and levels of a heat map's rows and columns. The one with more levels runs down."""
    if first == second:
        raise InfluenceError(f"both options are {brief(first)}", fix="Name two different ones.")
    factors = sorted(map(subject.factor, (first, second)), key=lambda factor: -len(subject.measured_levels(factor)))
    limits = (12 if factors[0].ordered else MOST_ROWS, MOST_COLUMNS)
    return factors, [_chosen_levels(subject, factor, most) for factor, most in zip(factors, limits, strict=True)]


def _title(factor: Factor) -> str:
    return with_unit(factor.name, factor.options[0].unit)


def _shared_power(values: np.ndarray, columns: int) -> int:
    """A power of ten to take out of the cells, if their numbers are too long to be read otherwise."""
    if columns * max(len(figure(value)) for value in values) <= _ROW_LETTERS:
        return 0
    return 3 * math.floor(math.log10(np.median(np.abs(values)) or 1.0) / 3)


def _write_cells(ax: Axes, means: np.ndarray, colours: np.ndarray, sign: int) -> None:
    best = np.nanargmin(sign * means)
    texts = ["–" if np.isnan(value) else figure(value).replace("e+", "e").replace("e0", "e") for value in means.flat]
    size = min(c.SMALL, 330 / means.shape[1] / max(map(len, texts)))
    for at, (row, column) in enumerate(np.ndindex(means.shape)):
        ink = c.GREY if np.isnan(means[row, column]) else c.INK
        ink = "white" if colours[at, :3] @ [0.3, 0.59, 0.11] < 0.52 else ink
        weight = "bold" if at == best else "normal"
        if at == best:
            ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color=c.ORANGE, lw=1.5, clip_on=False))
        ax.text(column, row, texts[at], ha="center", va="center_baseline", size=size, color=ink, weight=weight)


def response(source: Source, option: str, *, by: str | None = None, ax: Axes | None = None) -> Axes:
    """The average prediction along a numeric option, split `by` the option it interacts with most.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        option: The numeric option's name.
        by: Another option, which gets a curve for each of up to four of its values.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> response(model, "n", by="simd").figure.savefig("response.pdf")
    """
    subject = subject_of(source)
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
    with c.canvas(ax) as ax:
        keys, heights = [], [mean.ravel()]
        for at in np.flatnonzero(np.isfinite(mean).any(axis=0)):
            colour, marker, known = c.SERIES[at], c.MARKERS[at], np.isfinite(mean[:, at])
            ax.fill_between(along[known], low[known, at], high[known, at], color=colour, alpha=0.12, linewidth=0)
            ax.plot(along[known], mean[known, at], color=colour, marker="_" if known.sum() == 1 else "", markersize=16)
            x, y = _points(subject, factor, curve_of == at, along[known], mean[known, at])
            ax.scatter(x, y, color=colour, marker=marker, zorder=3, **c.dots(len(subject.model.training_)))
            heights.append(y)
            if partner:
                name = c.label(level_text(partner, splits[0][at]), 20)
                keys.append(Line2D([], [], color=colour, marker=marker, markersize=4, label=name))
        c.value_axis(ax.yaxis, subject.metric.label, np.concatenate(heights))
        _option_axis(ax, factor, measured)
        if partner:
            columns = 4 if sum(len(str(key.get_label())) for key in keys) <= 30 else 2
            c.legend_above(ax, columns, handles=keys, title=c.label(_title(partner)), title_fontsize=c.SMALL)
    return ax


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
    training = training.take(np.flatnonzero(keep)[c.thinned(int(keep.sum()), c.MOST_POINTS // MOST_CURVES)])
    x, predicted = factor.codes(training.matrix), subject.model.predict_codes(training.matrix)
    on_curve = np.interp(x, along, curve)
    if subject.model.intervals_.relative and (predicted > 0).all():
        return x, on_curve * training.y / predicted
    return x, on_curve + training.y - predicted


def _option_axis(ax: Axes, factor: Factor, measured: np.ndarray) -> None:
    geometric = _is_geometric(factor, measured)
    c.value_axis(ax.xaxis, _title(factor), measured if geometric else (), grid=False)
    gaps = np.diff(np.log(measured) if ax.get_xscale() == "log" else measured)
    letters = max(len(c.tick_text(value)) for value in measured)
    if gaps.min() / gaps.sum() > (letters + 1.5) / 48:
        ax.set_xticks(measured)
    elif factor.options[0].whole and ax.get_xscale() != "log":
        ax.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
