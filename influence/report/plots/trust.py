"""How well the model predicts what it has not seen, and how much the measurements themselves scatter."""

import numpy as np
from matplotlib.axes import Axes

from influence.report.analysis.subject import Source, Subject, need, subject_of
from influence.report.plots import canvas as c
from influence.report.wording import obtained


def held_out(source: Source, *, ax: Axes | None = None) -> Axes:
    """Each configuration as a model that had not seen it predicts it, against its measurement.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": range(1, 25)})
        >>> model = InfluenceRegressor().fit(runs, 2 + runs["n"])
        >>> held_out(model).figure.savefig("held_out.pdf")
    """
    subject = subject_of(source)
    measured, predicted = _pairs(subject)
    both = np.concatenate([measured, predicted])
    with c.canvas(ax) as ax:
        ax.plot([both.min(), both.max()], [both.min(), both.max()], color=c.GREY, linewidth=0.8, zorder=1)
        ax.scatter(measured, predicted, color=c.BLUE, zorder=2, **c.dots(len(measured)))
        c.value_axis(ax.xaxis, f"{obtained(subject.model).capitalize()} {subject.metric.label}", both)
        c.value_axis(ax.yaxis, "Held-out prediction", both)
    return ax


def residuals(source: Source, *, ax: Axes | None = None) -> Axes:
    """The held-out errors against the prediction.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": range(1, 25)})
        >>> model = InfluenceRegressor().fit(runs, 2 + runs["n"])
        >>> residuals(model).figure.savefig("residuals.pdf")
    """
    subject = subject_of(source)
    measured, predicted = _pairs(subject)
    titles = f"Predicted {subject.metric.label}", f"Predicted − {obtained(subject.model)}"
    return _deviations(ax, predicted, predicted, measured, titles, relative=subject.model.intervals_.relative)


def learning_curve(source: Source, *, ax: Axes | None = None) -> Axes:
    """The error on unseen configurations against the number learned from.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": range(1, 25)})
        >>> model = InfluenceRegressor().fit(runs, 2 + runs["n"])
        >>> learning_curve(model).figure.savefig("learning_curve.pdf")
    """
    model = subject_of(source).model
    curve = model.learning_curve().dropna().sort_values("rows")
    need(len(curve) > 1, "there are too few measurements for a learning curve")
    with c.canvas(ax) as ax:
        ax.plot(curve.rows, curve.error_pct, "o-", color=c.BLUE, markersize=4.5, label="held-out error", clip_on=False)
        if model.noise_pct_ is not None:
            ax.axhline(model.noise_pct_, color=c.ORANGE, linestyle="--", linewidth=1.1, label="noise between repeats")
            c.legend_above(ax)
        c.count_axis(ax.xaxis, "Configurations learned from")
        c.value_axis(ax.yaxis, "Mean error (%)")
        ax.set(xlim=(0, 1.06 * curve.rows.max()), ylim=(0, 1.1 * max(*curve.error_pct, model.noise_pct_ or 0, 0.1)))
    return ax


def noise(source: Source, *, ax: Axes | None = None) -> Axes:
    """How far each repeat of a study lies from its configuration's median.

    Args:
        source: The path of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> space = Space.from_dict({"options": {"n": [1, 2, 3, 4]}})
        >>> study = Study(space, folder="out")
        >>> study.tell({"n": 1}, [3.0, 3.2, 2.9])
        >>> noise("out").figure.savefig("noise.pdf")
    """
    subject = subject_of(source)
    medians, values = need(subject.repeats, "no configuration was run twice").T[:, c.thinned(len(subject.repeats))]
    titles = f"Median {subject.metric.label}", "Repeat − median"
    return _deviations(ax, medians, values, medians, titles, relative=bool(medians.all()))


def _pairs(subject: Subject) -> tuple[np.ndarray, np.ndarray]:
    measured, predicted = subject.model.training_.y, subject.model.held_out_
    known = np.flatnonzero(np.isfinite(predicted))
    shown = known[c.thinned(need(len(known), "there are too few measurements to hold some out"))]
    return measured[shown], predicted[shown]


def _deviations(
    ax: Axes | None, x: np.ndarray, values: np.ndarray, truths: np.ndarray, titles: tuple[str, str], *, relative: bool
) -> Axes:
    """How far the values lie from the truths, against `x`."""
    gaps = (values - truths) * (100 / np.abs(truths) if relative else 1)
    # Rounding error must not fill the panel as if it were a pattern.
    least = 1.0 if relative else 1e-3 * np.abs(truths).max()
    low, high = min(gaps.min(), -least), max(gaps.max(), least)
    margin = 0.07 * (high - low) or 1.0
    with c.canvas(ax) as ax:
        ax.axhline(0, color=c.GREY, linewidth=0.8, zorder=1)
        ax.scatter(x, gaps, color=c.BLUE, zorder=2, **c.dots(len(gaps)))
        c.value_axis(ax.xaxis, titles[0], x)
        c.value_axis(ax.yaxis, f"{titles[1]} (%)" if relative else titles[1])
        ax.set_ylim(low - margin, high + margin)
    return ax
