"""The terms of the formula as bars."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from influence.model import STABLE, product
from influence.report.analysis.subject import Source, Subject, need, subject_of
from influence.report.plots import canvas as c
from influence.report.wording import percent

MOST_TERMS = 10


def terms(source: Source, *, ax: Axes | None = None) -> Axes:
    """The leading terms' effects over their measured range, with 95% intervals and shares. Unstable ones are pale.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": range(1, 25)})
        >>> model = InfluenceRegressor().fit(runs, 2 + runs["n"])
        >>> terms(model).figure.savefig("terms.pdf")
    """
    subject = subject_of(source)
    rows = need(subject.terms[:MOST_TERMS], "the formula has no terms")
    with c.canvas(ax, c.rows_height(len(rows))) as ax:
        c.titled_rows(ax, [row["label"] for row in rows], list(map(_remark, rows)))
        reach = [0.0]
        for at, row in enumerate(rows):
            reach += _bar(ax, at, row, subject)
        ax.vlines(np.zeros(len(rows)), np.arange(len(rows)) - 0.17, np.arange(len(rows)) + 0.17, c.INK, linewidth=0.7)
        margin = 0.04 * (max(reach) - min(reach)) or 1.0
        ax.set_xlim(min(reach) - margin, max(reach) + margin)
        if subject.model.formula_.multiplicative:
            c.value_axis(ax.xaxis, f"Factor on {subject.metric.name}", grid=False)
            factor_ticks(ax)
        else:
            c.value_axis(ax.xaxis, f"Effect on {subject.metric.label}", grid=False)
    return ax


def _remark(row: Mapping[str, Any]) -> str:
    return "" if math.isnan(row["share"]) else percent(100 * row["share"])


def _bar(ax: Axes, at: int, row: Mapping[str, Any], subject: Subject) -> list[float]:
    """Draw one row, and return how far it reaches."""
    matrix = subject.model.training_.matrix if subject.model.rows_ else subject.sample
    spans = [float(np.ptp(product(part.blocks, matrix))) or 1.0 for part in row["parts"]]
    effects = [part.weight * span for part, span in zip(row["parts"], spans, strict=True)]
    alpha = 0.4 if row["stability"] < STABLE else 1.0
    for end in (min(0, *effects), max(0, *effects)):
        ax.barh(at, end, 0.3, color=c.BLUE if end * subject.metric.sign < 0 else c.ORANGE, linewidth=0, alpha=alpha)
    if row["levels"]:
        ax.vlines(effects, at - 0.15, at + 0.15, "white", linewidth=0.7)
        return effects
    if math.isnan(row["low"]):
        return effects
    ends = [row["low"] * spans[0], row["high"] * spans[0]]
    ax.plot(ends, [at, at], "|-", color=c.INK, linewidth=0.9, markersize=4, markeredgewidth=0.9)
    return effects + ends


def factor_ticks(ax: Axes) -> None:
    """The axis holds logarithms, so that halving and doubling are equally long."""
    low, high = np.clip(ax.get_xlim(), -600, 600)
    if high - low < math.log(5):
        changes = ticker.MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(math.expm1(low), math.expm1(high))
        factors = 1 + np.asarray(changes)
    else:
        base = 2.0 if high - low < math.log(200) else 10.0
        factors = base ** np.asarray(ticker.MaxNLocator(6, integer=True).tick_values(*(low, high) / np.log(base)))
    factors = factors[(factors >= math.exp(low)) & (factors <= math.exp(high))]
    ax.set_xticks(np.log(factors), [f"×{c.tick_text(factor)}" for factor in factors])
