"""The course of a study: progress, the leaders, the trade-off between metrics, and failures."""

from typing import Any

import numpy as np

from influence.core import pick
from influence.report.analysis.failures import failed
from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import percent_text, rows_axis, value_axis, whole_ticks, y_axis
from influence.report.drawing.colours import BLUE, GREY, INK, MUTED, ORANGE, RULE
from influence.report.wording import obtained
from influence.trials import Purpose, problem_of

_NO_RUNS = "a model alone holds no runs"


def progress(subject: Subject) -> m.Chart:
    results, metric = need(subject.outcome.results, _NO_RUNS), subject.metric
    order, values, counts = np.arange(1, len(results) + 1), _values(subject, metric.name), _counting(subject)
    title, across = metric.label, subject.outcome.finding.across != "each"
    if across:
        values, counts, title = _against_own_input(subject, values), np.isfinite(values), f"{metric.name} / best known"
    checks = np.array([result.purpose == Purpose.CHECK for result in results]) & counts
    bounds = np.array([one.value(metric.name) if one.status == "stopped" else None for one in results], float)
    marks: list[m.Mark] = []

    def add(label: str, chosen: np.ndarray, heights: np.ndarray, colour: str, **look: Any) -> None:
        if len(shown := np.flatnonzero(chosen)[m.thinned(int(chosen.sum()))]):
            size = m.scatter(len(results))["size"]
            marks.append(m.Dots(order[shown], heights[shown], colour, label=label, size=size, **look))

    add("not competing", ~counts & np.isfinite(values), values, RULE, edge=GREY, width=0.4)
    add("run", counts & ~checks, values, GREY)
    if not across:
        add("cut short", np.isfinite(bounds), bounds, "none", marker="^", edge=GREY, width=0.7)
        if counts.any():
            best = metric.sign * np.fmin.accumulate(np.where(counts, metric.sign * values, np.nan))
            turns = np.append(np.flatnonzero(np.diff(best, prepend=np.nan) != 0), len(best) - 1)
            marks.append(m.Line(*_stairs(order[turns], best[turns]), BLUE, label="best so far"))
        if (default := subject.outcome.finding.default).status == "ok":
            marks.append(m.level(default.measured[metric.name], MUTED, dashed=True, label="default"))
    add("verification", checks, values, INK, marker="D")
    lost = np.array(list(map(failed, results)))
    add("failed", lost, np.full(len(lost), 0.975), ORANGE, marker="x", upright=True)
    x = value_axis("Configurations run", ticks=whole_ticks, limits=(0, 1.03 * len(results) + 0.5))
    y = y_axis(title, values if across else np.fmax(values, bounds), margin=0.1 if lost.any() else 0.05)
    return m.Chart(x, y, marks)


def _stairs(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each height holds until the next point."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]


def leaders(subject: Subject) -> m.Chart:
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
    measured, heights = np.concatenate(repeats), np.repeat(at, list(map(len, repeats))) - 0.14
    marks = [
        m.Dots(measured, heights, BLUE, size=4.5, alpha=0.75, label=obtained(subject.model)),
        m.strokes((low, high), (at + 0.14, at + 0.14), ORANGE, width=1, alpha=0.6),
        m.Dots(predicted, at + 0.14, ORANGE, size=4.2, marker="D", label="predicted"),
    ]
    x = value_axis(subject.metric.label, [*measured, *predicted], grid=True)
    return m.Chart(x, rows_axis(list(rows), "Rank"), marks, m.HEIGHT if len(finding.leaders) > 2 else 144)


def front(subject: Subject, first: str | None = None, second: str | None = None) -> m.Chart:
    outcome = subject.outcome
    need(len(outcome.objectives) > 1 and outcome.finding.front, "a front needs a study with several objectives")
    objectives = {metric.name: metric for metric in outcome.objectives}
    across = pick(objectives, first or next(name for name in objectives if name != second), "objective")
    up = pick(objectives, second or next(name for name in objectives if name != across.name), "objective")
    x, y = (_values(subject, metric.name)[_counting(subject)] for metric in (across, up))
    best = sorted((one.measured[across.name], one.measured[up.name]) for one in outcome.finding.front)
    (best_x, best_y), shown = np.array(best[:: across.sign]).T, m.thinned(len(x))
    marks = [
        m.Dots(x[shown], y[shown], GREY, label="run", **m.scatter(len(x))),
        *[m.Line(*_stairs(best_x, best_y), BLUE, width=1)] * (len(objectives) == 2),
        m.Dots(best_x, best_y, BLUE, size=5.5, label="Pareto front"),
    ]
    if (default := outcome.finding.default).status == "ok":
        place = [default.measured[across.name]], [default.measured[up.name]]
        marks.append(m.Dots(*place, "none", marker="s", size=6.6, edge=ORANGE, width=1.4, label="default"))
    return m.Chart(value_axis(across.label, x, grid=True), y_axis(up.label, y), marks)


def failures(subject: Subject) -> m.Chart:
    found = need(subject.failure_patterns, "no option value is shared by failures")
    y, marks = m.titled_rows([one.text for one in found], [f"{one.failed:,} of {one.tried:,}" for one in found])
    colours = [ORANGE if one.conditions else GREY for one in found]
    marks.append(m.Bars([one.failed / one.tried for one in found], np.arange(len(found)), colours))
    x = value_axis("Configurations that failed", text=percent_text, limits=(0, 1))
    return m.Chart(x, y, marks, m.rows_height(len(found)))


def _values(subject: Subject, metric: str) -> np.ndarray:
    return np.array([one.value(metric) if one.status == "ok" else None for one in subject.outcome.results], float)


def _against_own_input(subject: Subject, values: np.ndarray) -> np.ndarray:
    inputs, sign = subject.space.inputs, subject.metric.sign
    problems = [problem_of(result.configuration, inputs) for result in subject.outcome.results]
    least: dict[object, float] = {}
    for problem, cost in zip(problems, sign * values, strict=True):
        least[problem] = np.fmin(least.get(problem, np.nan), cost)
    best = sign * np.array([least[problem] for problem in problems])
    return values / np.where(best > 0, best, np.nan)


def _counting(subject: Subject) -> np.ndarray:
    """Which results compete for best: those within the bounds, at the default's inputs."""
    key = subject.space.key
    ranked = set(map(key, subject.outcome.finding.ranked))
    return np.array([key(result.configuration) in ranked for result in subject.outcome.results], bool)
