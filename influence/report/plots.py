"""The report's plots for matplotlib, one function each.

Each takes a fitted model, or the path of a model file or of a study's folder. It draws on `ax`, or on a new figure,
and returns the axes. The plots of a search need a study's folder.
"""

from matplotlib.axes import Axes

from influence.report import charts
from influence.report.analysis.subject import Source, subject_of
from influence.report.charts.responses import grid
from influence.report.render.axes import draw

__all__ = [
    "factors",
    "failures",
    "front",
    "heat_map",
    "held_out",
    "interactions",
    "leaders",
    "learning_curve",
    "machine",
    "noise",
    "options",
    "progress",
    "residuals",
    "response",
    "shap_summary",
    "terms",
    "waterfall",
]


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
    return draw(charts.terms(subject_of(source)), ax)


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
    return draw(charts.options(subject_of(source)), ax)


def interactions(source: Source, *, ax: Axes | None = None) -> Axes:
    """Options as nodes sized by influence, interactions as signed edges, and hot spots ringed.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": [1, 2, 3, 4, 5, 6] * 2, "simd": [False] * 6 + [True] * 6})
        >>> model = InfluenceRegressor().fit(runs, 20 - runs["n"] * runs["simd"])
        >>> interactions(model).figure.savefig("interactions.pdf")
    """
    return draw(charts.interactions(subject_of(source)), ax)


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
    return draw(charts.heat_map(subject, grid(subject, first, second)), ax)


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
    return draw(charts.response(subject_of(source), option, by), ax)


def factors(source: Source, option: str, *, ax: Axes | None = None) -> Axes:
    """An option's mean effect in a tensor model, and its factor in the products where that varies most.

    Args:
        source: A fitted model, or the path of a model file or of a study's folder.
        option: The option's name.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> runs = pd.DataFrame({"n": range(1, 25)})
        >>> model = InfluenceRegressor("tensor").fit(runs, 2 + runs["n"])
        >>> factors(model, "n").figure.savefig("factors.pdf")
    """
    return draw(charts.factors(subject_of(source), option), ax)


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
    return draw(charts.shap_summary(subject_of(source)), ax)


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
    return draw(charts.waterfall(subject_of(source)), ax)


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
    return draw(charts.held_out(subject_of(source)), ax)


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
    return draw(charts.residuals(subject_of(source)), ax)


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
    return draw(charts.learning_curve(subject_of(source)), ax)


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
    return draw(charts.noise(subject_of(source)), ax)


def machine(source: Source, *, ax: Axes | None = None) -> Axes:
    """The machine's estimated speed at each run with its 90% interval, and what the repeated runs show of it.

    Args:
        source: The path of the folder of a study from which drift was removed.
        ax: The axes to draw on and return. By default, those of a new figure.

    Example:
        >>> study = Study(Space.from_dict({"options": {"n": {"min": 1, "max": 20}}}), "random", folder="out")
        >>> load = iter(range(10, 200))
        >>> study.optimize(lambda c: c["n"] * next(load))
        >>> machine("out").figure.savefig("machine.pdf")
    """
    return draw(charts.machine(subject_of(source)), ax)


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
    return draw(charts.progress(subject_of(source)), ax)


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
    return draw(charts.leaders(subject_of(source)), ax)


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
    return draw(charts.front(subject_of(source), first, second), ax)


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
    return draw(charts.failures(subject_of(source)), ax)
