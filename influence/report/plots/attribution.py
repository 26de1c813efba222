"""SHAP values: how much each option matters, which way, and what turns the default into the best."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from scipy.stats import rankdata

from influence.report.analysis.subject import Source, Step, need, subject_of
from influence.report.plots import canvas as c
from influence.report.plots.formula import factor_ticks
from influence.report.plots.lettering import distinctive
from influence.report.ranking import credit_name
from influence.report.wording import amount, percent
from influence.space import Factor, level_text

MOST_OPTIONS = 10
MOST_STEPS = 8
LEAST_SPREAD = 0.002  # a smaller one is not drawn

_NO_EFFECT = "no option has an effect"
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", ["#003f6b", c.BLUE, c.PINK, c.AMBER])
_BINS = 60


def options(source: Source, *, ax: Axes | None = None) -> Axes:
    """Each option's share of the influence: of the mean absolute SHAP value.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> options(model).figure.savefig("options.pdf")
    """
    ranking = subject_of(source).ranking
    shown, rest = need(ranking.credits, _NO_EFFECT)[:MOST_OPTIONS], ranking.credits[MOST_OPTIONS:]
    names = distinctive(list(map(credit_name, shown)), 24) + [f"{len(rest):,} more"] * bool(rest)
    sizes = 100 * np.array([one.share for one in shown] + [sum(one.share for one in rest)] * bool(rest))
    spreads = 100 * np.array([one.spread * (one.spread >= LEAST_SPREAD) for one in shown] + [0.0] * bool(rest))
    colours = [c.MUTED if one in ranking.leading else c.GREY for one in shown] + [c.RULE] * bool(rest)
    with c.canvas(ax, c.rows_height(len(sizes))) as ax:
        ax.barh(range(len(sizes)), sizes, 0.5, color=colours)
        ends = np.minimum(sizes + spreads, 100)
        ax.hlines(range(len(sizes)), np.maximum(sizes - spreads, 0), ends, c.INK, linewidth=0.9)
        for row, (size, end) in enumerate(zip(sizes, ends, strict=True)):
            place: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
            ax.annotate(percent(size), (end, row), (3, 0), size=c.SMALL, color=c.MUTED, **place)
        c.named_rows(ax, names)
        c.value_axis(ax.xaxis, "Share of the influence", grid=False)
        ax.xaxis.set_major_formatter(ticker.PercentFormatter(decimals=0))
        ax.set_xlim(0, 1.16 * ends.max())
    return ax


def shap_summary(source: Source, *, ax: Axes | None = None) -> Axes:
    """A dot for each option and valid configuration, at what the option does to that prediction.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> shap_summary(model).figure.savefig("shap_summary.pdf")
    """
    subject = subject_of(source)
    names = list(need(subject.influence, _NO_EFFECT))[:MOST_OPTIONS]
    with c.canvas(ax, c.rows_height(len(names)) + 0.2) as ax:
        for row, name in enumerate(names):
            values = subject.ranking.attribution.values[:, list(subject.ranking.attribution.names).index(name)]
            _swarm(ax, row, subject.factors[name], subject.factors[name].codes(subject.sample), values)
        ax.axvline(0, color=c.GREY, linewidth=0.6, zorder=0)
        c.named_rows(ax, distinctive(names, 24))
        if subject.ranking.relative:
            c.value_axis(ax.xaxis, f"SHAP: factor on {subject.metric.name}", grid=False)
            factor_ticks(ax)
        else:
            c.value_axis(ax.xaxis, f"SHAP: effect on {subject.metric.label}", grid=False)
        kinds = {subject.factors[name].categorical for name in names}
        keys = {"low or off": _LOW_TO_HIGH(0.0), "high or on": _LOW_TO_HIGH(1.0)} if False in kinds else {}
        grey = {"a choice": c.GREY} if True in kinds else {}
        marks = [
            Line2D([], [], marker="o", ms=4, ls="", color=shade, label=key) for key, shade in (keys | grey).items()
        ]
        c.legend_above(ax, handles=marks, handlelength=0.8)
    return ax


def _swarm(ax: Axes, row: int, factor: Factor, codes: np.ndarray, values: np.ndarray) -> None:
    """Dots of like value fan out from the row. A choice has no order to colour by, so its extremes are named."""
    bins = np.round(values / (np.ptp(values) or 1.0) * _BINS)
    places = np.array([np.sum(bins[:at] == own) for at, own in enumerate(bins)])
    offsets = (places + 1) // 2 * (-1.0) ** places
    choice = factor.categorical
    offsets *= min(0.06, (0.17 if choice else 0.3) / max(np.abs(offsets).max(), 1))
    colours = np.tile(np.array([0.56, 0.6, 0.65, 1.0]), (len(values), 1))
    if not choice and (active := ~np.isnan(codes)).any():
        ranks = rankdata(codes[active], "dense") - 1
        colours[active] = _LOW_TO_HIGH(ranks / max(ranks.max(), 1))
    ax.scatter(values, row + offsets + 0.08 * choice, c=colours, s=9, linewidths=0, alpha=0.85)
    if choice:
        levels = np.unique(np.nan_to_num(codes, nan=-1))
        means = [values[np.nan_to_num(codes, nan=-1) == level].mean() for level in levels]
        ends = (
            level_text(factor, np.nan if code < 0 else code) for code in levels[[np.argmin(means), np.argmax(means)]]
        )
        place: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "size": 7.5, "color": c.MUTED, "va": "baseline"}
        place |= {"bbox": {"color": "white", "pad": 0}, "zorder": 0.5}  # over the zero line, under the dots
        ax.text(0.01, row - 0.2, f"← {c.label(next(ends), 18)}", **place)
        ax.text(0.99, row - 0.2, f"{c.label(next(ends), 18)} →", ha="right", **place)


def waterfall(source: Source, *, ax: Axes | None = None) -> Axes:
    """From the default's prediction to the best configuration's, one changed option at a time.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> waterfall(model).figure.savefig("waterfall.pdf")
    """
    subject = subject_of(source)
    start, steps = subject.path_to_best
    need(steps, "the model sees no difference between the default and the best configuration")
    rest = steps[MOST_STEPS:]
    steps = steps[:MOST_STEPS] + [Step((), (), f"{len(rest):,} more", sum(step.size for step in rest))] * bool(rest)
    sizes = np.array([step.size for step in steps])
    levels, metric = start + np.cumsum([0, *sizes]), subject.metric
    with c.canvas(ax, c.rows_height(len(steps) + 2)) as ax:
        remarks = [amount(start, metric), *(amount(size, metric, "+") for size in sizes), amount(levels[-1], metric)]
        c.titled_rows(ax, ["default", *(step.title for step in steps), "best"], remarks)
        colours = [c.BLUE if size * metric.sign < 0 else c.ORANGE for size in sizes]
        ax.barh(np.arange(len(steps)) + 1, sizes, 0.3, left=levels[:-1], color=colours, linewidth=0)
        ends = [0, len(steps) + 1]
        # Bars must start at zero, which would leave no room for small steps.
        if np.ptp(levels) > 0.15 * np.abs(levels).max():
            ax.barh(ends, levels[[0, -1]], 0.3, color=c.MUTED, linewidth=0)
            levels = np.append(levels, 0.0)
        else:
            ax.scatter(levels[[0, -1]], ends, marker="D", s=24, color=c.MUTED)
        margin = 0.03 * np.ptp(levels)
        ax.set_xlim(levels.min() - margin * bool(levels.min()), levels.max() + margin)
        c.value_axis(ax.xaxis, f"Predicted {metric.label}", grid=False)
    return ax
