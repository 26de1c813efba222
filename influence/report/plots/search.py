"""The course of a study: progress, the leaders, the trade-off between metrics, and failures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from influence.core import pick
from influence.report.analysis.failures import failed, patterns
from influence.report.analysis.subject import Source, Subject, need, subject_of
from influence.report.plots import canvas as c
from influence.report.wording import obtained
from influence.trials import Purpose, problem_of

_NO_RUNS = "a model alone holds no runs"


def progress(source: Source, *, ax: Axes | None = None) -> Axes:
    """Each configuration in the order it was first run, and the best so far.

    Args:
        source: The path of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> space = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})
        >>> study = Study(space, folder="out")
        >>> study.optimize(lambda c: 8 / c["n"])
        >>> progress("out").figure.savefig("progress.pdf")
    """
    subject = subject_of(source)
    results, metric = need(subject.outcome.results, _NO_RUNS), subject.metric
    order, values, counts = np.arange(1, len(results) + 1), _values(subject, metric.name), _counting(subject)
    label, across = metric.label, subject.outcome.finding.across != "each"
    if across:
        values, counts, label = _against_own_input(subject, values), np.isfinite(values), f"{metric.name} / best known"
    checks = np.array([result.purpose == Purpose.CHECK for result in results]) & counts
    with c.canvas(ax) as ax:
        groups: tuple[tuple[np.ndarray, dict[str, Any]], ...] = (
            (
                ~counts & np.isfinite(values),
                {"label": "not competing", "color": c.RULE, "edgecolors": c.GREY, "lw": 0.4},
            ),
            (counts & ~checks, {"label": "run", "color": c.GREY, "lw": 0}),
            (checks, {"label": "check", "color": c.INK, "marker": "D", "lw": 0, "zorder": 4}),
        )
        for chosen, look in groups:
            if len(shown := np.flatnonzero(chosen)[c.thinned(int(chosen.sum()))]):
                ax.scatter(order[shown], values[shown], s=c.dots(len(results))["s"], **look)
        bounds = np.array([one.value(metric.name) if one.status == "stopped" else None for one in results], float)
        if not across and len(cut := np.flatnonzero(np.isfinite(bounds))):
            cut, values = cut[c.thinned(len(cut))], np.fmax(values, bounds)
            ax.plot(order[cut], bounds[cut], "^", ms=4, mfc="none", mew=0.7, color=c.GREY, label="cut short")
        if counts.any() and not across:
            best = metric.sign * np.fmin.accumulate(np.where(counts, metric.sign * values, np.nan))
            turns = np.append(np.flatnonzero(np.diff(best, prepend=np.nan) != 0), len(best) - 1)
            ax.step(order[turns], best[turns], where="post", color=c.BLUE, label="best so far", zorder=3)
        default = subject.outcome.finding.default
        if default.status == "ok" and not across:
            ax.axhline(default.measured[metric.name], color=c.MUTED, linestyle="--", linewidth=0.8, label="default")
        if len(lost := np.flatnonzero(list(map(failed, results)))):
            lost, top = lost[c.thinned(len(lost))], ax.get_xaxis_transform()
            ax.plot(order[lost], np.full(len(lost), 0.975), "x", ms=4, color=c.ORANGE, transform=top, label="failed")
            ax.margins(y=0.1)
        c.count_axis(ax.xaxis, "Configurations run")
        c.value_axis(ax.yaxis, label, values)
        ax.set_xlim(0, 1.03 * len(results) + 0.5)
        c.legend_above(ax, 4 if len(ax.get_legend_handles_labels()[1]) <= 4 else 3)
    return ax


def leaders(source: Source, *, ax: Axes | None = None) -> Axes:
    """The leaders and the default: every repeat beside the prediction and its 90% interval.

    Args:
        source: The path of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> space = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})
        >>> study = Study(space, folder="out")
        >>> study.optimize(lambda c: 8 / c["n"])
        >>> leaders("out").figure.savefig("leaders.pdf")
    """
    subject = subject_of(source)
    outcome, name, space = subject.outcome, subject.metric.name, subject.space
    results = {space.key(result.configuration): result for result in need(outcome.results, _NO_RUNS)}
    finding = outcome.finding
    rows = {f"{rank}" + ", default" * (one == finding.default): one for rank, one in enumerate(finding.leaders, 1)}
    need(rows, "no run counts as a result")
    if finding.default.status == "ok" and finding.default not in rows.values():
        rows["default"] = finding.default
    low, high = subject.model.interval_codes(space.encode(one.configuration for one in rows.values()))
    if finding.passes:  # the formula's intervals are for one input
        results = {space.key(result.configuration): result for result in finding.passes}
        low = high = np.full(len(rows), np.nan)
    repeats = [results[space.key(one.configuration)].values(name) for one in rows.values()]
    predicted, at = [one.predicted[name] for one in rows.values()], np.arange(len(rows))
    with c.canvas(ax, c.HEIGHT if len(finding.leaders) > 2 else 2.0) as ax:
        measured = np.concatenate(repeats)
        heights = np.repeat(at, list(map(len, repeats))) - 0.14
        ax.scatter(measured, heights, s=20, color=c.BLUE, alpha=0.75, linewidths=0, label=obtained(subject.model))
        ax.hlines(at + 0.14, low, high, c.ORANGE, linewidth=1, alpha=0.6)
        ax.scatter(predicted, at + 0.14, s=18, color=c.ORANGE, marker="D", linewidths=0, label="predicted")
        c.named_rows(ax, list(rows))
        c.value_axis(ax.xaxis, subject.metric.label, [*measured, *predicted])
        ax.set_ylabel("Rank")
        c.legend_above(ax)
    return ax


def front(source: Source, first: str | None = None, second: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The Pareto front among the measured configurations, in two of a study's objectives.

    Args:
        source: The path of a study's folder.
        first, second: The objectives across and up. By default, the study's first two.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> space = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})
        >>> study = Study(space, metrics={"time": "min", "cost": "min"}, folder="out")
        >>> study.optimize(lambda c: {"time": 8 / c["n"], "cost": c["n"]})
        >>> front("out").figure.savefig("front.pdf")
    """
    subject = subject_of(source)
    outcome = subject.outcome
    need(len(outcome.objectives) > 1 and outcome.finding.front, "a front needs a study with several objectives")
    objectives = {metric.name: metric for metric in outcome.objectives}
    across = pick(objectives, first or next(name for name in objectives if name != second), "objective")
    up = pick(objectives, second or next(name for name in objectives if name != across.name), "objective")
    x, y = (_values(subject, metric.name)[_counting(subject)] for metric in (across, up))
    points = sorted((one.measured[across.name], one.measured[up.name]) for one in outcome.finding.front)
    with c.canvas(ax) as ax:
        shown = c.thinned(len(x))
        ax.scatter(x[shown], y[shown], color=c.GREY, label="run", **c.dots(len(x)))
        steps: dict[str, Any] = {
            "drawstyle": "steps-post" if across.sign > 0 else "steps-pre",
            "ls": "-" if len(objectives) == 2 else "",
        }
        ax.plot(*zip(*points, strict=True), marker="o", ms=4.5, lw=1, color=c.BLUE, label="Pareto front", **steps)
        if (default := outcome.finding.default).status == "ok":
            place = default.measured[across.name], default.measured[up.name]
            ax.scatter(*place, marker="s", s=44, color="none", edgecolors=c.ORANGE, lw=1.4, label="default", zorder=4)
        c.value_axis(ax.xaxis, across.label, x)
        c.value_axis(ax.yaxis, up.label, y)
        c.legend_above(ax)
    return ax


def failures(source: Source, *, ax: Axes | None = None) -> Axes:
    """How often configurations failed, by the option values that failures share.

    Args:
        source: The path of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> space = Space.from_dict({"options": {"n": {"min": 1, "max": 20}}})
        >>> study = Study(space, "all", folder="out")
        >>> study.optimize(lambda c: None if c["n"] > 12 else 8 / c["n"])
        >>> failures("out").figure.savefig("failures.pdf")
    """
    subject = subject_of(source)
    found = need(patterns(subject.space, subject.outcome.results), "no option value is shared by failures")
    with c.canvas(ax, c.rows_height(len(found))) as ax:
        c.titled_rows(ax, [one.text for one in found], [f"{one.failed:,} of {one.tried:,}" for one in found])
        colours = [c.ORANGE if one.conditions else c.GREY for one in found]
        ax.barh(range(len(found)), [100 * one.failed / one.tried for one in found], 0.3, color=colours)
        c.value_axis(ax.xaxis, "Configurations that failed", grid=False)
        ax.xaxis.set_major_formatter(ticker.PercentFormatter(decimals=0))
        ax.set_xlim(0, 100)
    return ax


def _values(subject: Subject, metric: str) -> np.ndarray:
    return np.array([one.value(metric) if one.status == "ok" else None for one in subject.outcome.results], float)


def _against_own_input(subject: Subject, values: np.ndarray) -> np.ndarray:
    inputs, sign = subject.space.inputs, subject.metric.sign
    problems = pd.Series([problem_of(result.configuration, inputs) for result in subject.outcome.results])
    best = sign * pd.Series(sign * values).groupby(problems.factorize()[0]).transform("min").to_numpy()
    return values / np.where(best > 0, best, np.nan)


def _counting(subject: Subject) -> np.ndarray:
    """Which results compete for best: those within the bounds, at the default's inputs."""
    key = subject.space.key
    ranked = set(map(key, subject.outcome.finding.ranked))
    return np.array([key(result.configuration) in ranked for result in subject.outcome.results], bool)
