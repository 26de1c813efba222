"""How well the model predicts what it has not seen, and how much the measurements themselves scatter."""

import numpy as np

from influence.report.analysis.subject import Subject, need
from influence.report.drawing import marks as m
from influence.report.drawing.axis import value_axis, whole_ticks, y_axis
from influence.report.drawing.colours import BLUE, GREY, ORANGE
from influence.report.wording import obtained


def held_out(subject: Subject) -> m.Chart:
    measured, predicted = _pairs(subject)
    both = np.concatenate([measured, predicted])
    ends = [both.min(), both.max()]
    marks = [m.Line(ends, ends, GREY, width=0.8), m.Dots(measured, predicted, BLUE, **m.scatter(len(measured)))]
    x = value_axis(f"{obtained(subject.model).capitalize()} {subject.metric.label}", both, grid=True)
    return m.Chart(x, y_axis("Held-out prediction", both), marks)


def residuals(subject: Subject) -> m.Chart:
    measured, predicted = _pairs(subject)
    titles = f"Predicted {subject.metric.label}", f"Predicted − {obtained(subject.model)}"
    return _deviations(predicted, predicted, measured, titles, relative=subject.model.intervals_.relative)


def learning_curve(subject: Subject) -> m.Chart:
    need(len(subject.learning_curve) > 1, "there are too few measurements for a learning curve")
    (rows, errors), scatter = np.array(subject.learning_curve).T, subject.model.noise_pct_
    marks = [m.Line(rows, errors, BLUE, marker="o", size=4.5, label="cross-validated error" * (scatter is not None))]
    if scatter is not None:
        marks.append(m.level(scatter, ORANGE, dashed=True, width=1.1, label="noise between repeats"))
    x = value_axis("Configurations learned from", ticks=whole_ticks, limits=(0, 1.06 * rows.max()))
    return m.Chart(x, y_axis("Mean error (%)", limits=(0, 1.1 * max(*errors, scatter or 0, 0.1))), marks)


def noise(subject: Subject) -> m.Chart:
    medians, values = need(subject.repeats, "no configuration was run twice").T[:, m.thinned(len(subject.repeats))]
    titles = f"Median {subject.metric.label}", "Repeat − median"
    return _deviations(medians, values, medians, titles, relative=bool(medians.all()))


def _pairs(subject: Subject) -> tuple[np.ndarray, np.ndarray]:
    measured, predicted = subject.model.training_.y, subject.model.held_out_
    known = np.flatnonzero(np.isfinite(predicted))
    shown = known[m.thinned(need(len(known), "there are too few measurements to hold some out"))]
    return measured[shown], predicted[shown]


def _deviations(
    x: np.ndarray, values: np.ndarray, truths: np.ndarray, titles: tuple[str, str], *, relative: bool
) -> m.Chart:
    """How far the values lie from the truths, against `x`."""
    gaps = (values - truths) * (100 / np.abs(truths) if relative else 1)
    # Rounding error must not fill the panel as if it were a pattern.
    least = 1.0 if relative else 1e-3 * np.abs(truths).max()
    low, high = min(gaps.min(), -least), max(gaps.max(), least)
    margin = 0.07 * (high - low) or 1.0
    y = y_axis(f"{titles[1]} (%)" if relative else titles[1], limits=(low - margin, high + margin))
    marks = [m.level(0, GREY), m.Dots(x, gaps, BLUE, **m.scatter(len(gaps)))]
    return m.Chart(value_axis(titles[0], x, grid=True), y, marks)
