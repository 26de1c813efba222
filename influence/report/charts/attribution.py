"""SHAP values: how much each option matters, which way, and what turns the default into the best."""

from collections.abc import Iterator

import numpy as np

from influence.report.analysis.subject import Step, Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import factor_axis, percent_text, rows_axis, value_axis
from influence.report.drawing.colours import AMBER, BLUE, GREY, INK, MUTED, ORANGE, PINK, RULE, shades
from influence.report.drawing.lettering import distinctive, label
from influence.report.ranking import credit_name
from influence.report.wording import amount, percent
from influence.space import Factor, level_text

MOST_OPTIONS = 10
MOST_STEPS = 8
LEAST_SPREAD = 0.002  # a smaller one is not drawn

_NO_EFFECT = "no option has an effect"
_LOW_TO_HIGH = ("#003f6b", BLUE, PINK, AMBER)
_BINS = 60


def options(subject: Subject) -> m.Chart:
    ranking = subject.ranking
    shown, rest = need(ranking.credits, _NO_EFFECT)[:MOST_OPTIONS], ranking.credits[MOST_OPTIONS:]
    names = distinctive(list(map(credit_name, shown)), 24) + [f"{len(rest):,} more"] * bool(rest)
    sizes = np.array([one.share for one in shown] + [sum(one.share for one in rest)] * bool(rest))
    spreads = np.array([one.spread * (one.spread >= LEAST_SPREAD) for one in shown] + [0.0] * bool(rest))
    colours = [MUTED if one in ranking.leading else GREY for one in shown] + [RULE] * bool(rest)
    rows, ends = np.arange(len(sizes)), np.minimum(sizes + spreads, 1)
    marks = [
        m.Bars(sizes, rows, colours, thickness=0.5),
        m.strokes((np.maximum(sizes - spreads, 0), ends), (rows, rows), INK, width=0.9),
        *(m.Text(ends[row], row, MUTED, text=percent(100 * sizes[row]), centred=True, shift=3) for row in rows),
    ]
    x = value_axis("Share of the influence", text=percent_text, limits=(0, 1.16 * ends.max()))
    return m.Chart(x, rows_axis(names), marks, m.rows_height(len(sizes)))


def shap_summary(subject: Subject) -> m.Chart:
    names, attribution = list(need(subject.influence, _NO_EFFECT))[:MOST_OPTIONS], subject.ranking.attribution
    marks: list[m.Mark] = [m.Line([0, 0], [0, 1], GREY, width=0.6, upright=True)]
    for row, factor in enumerate(map(subject.factor, names)):
        values = attribution.values[:, list(attribution.names).index(factor.name)]
        marks += _swarm(row, factor, factor.codes(subject.sample), values)
    kinds = {subject.factors[name].categorical for name in names}
    keys = {"low or off": _LOW_TO_HIGH[0], "high or on": _LOW_TO_HIGH[-1]} if False in kinds else {}
    keys |= {"a choice": GREY} if True in kinds else {}
    marks += [m.Dots([], [], colour, size=5, label=key) for key, colour in keys.items()]
    metric, relative = subject.metric, subject.ranking.relative
    x = factor_axis(f"SHAP: factor on {metric.name}") if relative else value_axis(f"SHAP: effect on {metric.label}")
    return m.Chart(x, rows_axis(distinctive(names, 24)), marks, m.rows_height(len(names)) + 14)


def _swarm(row: int, factor: Factor, codes: np.ndarray, values: np.ndarray) -> Iterator[m.Mark]:
    """Dots of like value fan out from the row. A choice has no order to colour by, so its extremes are named."""
    bins = np.round(values / (np.ptp(values) or 1.0) * _BINS)
    places = np.tril(bins[:, None] == bins, -1).sum(axis=1)
    offsets, choice = (places + 1) // 2 * (-1.0) ** places, factor.categorical
    offsets *= min(0.06, (0.17 if choice else 0.3) / max(np.abs(offsets).max(), 1))
    levels, ranks = np.unique(codes, return_inverse=True)
    shares = np.where(np.isnan(codes) | choice, np.nan, ranks / max(np.isfinite(levels).sum() - 1, 1))
    yield m.Dots(values, row + offsets + 0.08 * choice, shades(_LOW_TO_HIGH, shares, GREY), size=3, alpha=0.85)
    if choice:
        means = np.bincount(ranks, values) / np.bincount(ranks)
        low, high = (label(level_text(factor, levels[at]), 18) for at in (means.argmin(), means.argmax()))
        yield m.Text(0.01, row - 0.2, MUTED, text=f"← {low}", size=7.5, across=True)
        yield m.Text(0.99, row - 0.2, MUTED, text=f"{high} →", size=7.5, align="right", across=True)


def waterfall(subject: Subject) -> m.Chart:
    start, steps = subject.path_to_best
    need(steps, "the model sees no difference between the default and the best configuration")
    rest = steps[MOST_STEPS:]
    steps = steps[:MOST_STEPS] + [Step((), (), f"{len(rest):,} more", sum(step.size for step in rest))] * bool(rest)
    sizes = np.array([step.size for step in steps])
    levels, metric, ends = start + np.cumsum([0, *sizes]), subject.metric, np.array([0, len(steps) + 1])
    remarks = [amount(start, metric), *(amount(size, metric, "+") for size in sizes), amount(levels[-1], metric)]
    y, marks = m.titled_rows(["default", *(step.title for step in steps), "best"], remarks)
    colours = [BLUE if size * metric.sign < 0 else ORANGE for size in sizes]
    marks.append(m.Bars(levels[1:], np.arange(len(steps)) + 1, colours, start=levels[:-1]))
    # Bars must start at zero, which would leave no room for small steps.
    if np.ptp(levels) > 0.15 * np.abs(levels).max():
        marks.append(m.Bars(levels[[0, -1]], ends, MUTED))
        levels = np.append(levels, 0.0)
    else:
        marks.append(m.Dots(levels[[0, -1]], ends, MUTED, marker="D", size=5.5))
    margin = 0.03 * np.ptp(levels)
    limits = levels.min() - margin * bool(levels.min()), levels.max() + margin
    return m.Chart(value_axis(f"Predicted {metric.label}", limits=limits), y, marks, m.rows_height(len(steps) + 2))
