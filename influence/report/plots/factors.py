"""One parameter's factors in a tensor model."""

import numpy as np
from matplotlib.axes import Axes

from influence.core import InfluenceError, pick, with_unit
from influence.model import Tensor
from influence.report.analysis.subject import Source, subject_of
from influence.report.plots import canvas as c
from influence.space import level_text, spread_out

MOST_PRODUCTS = 3

_MOST_LEVELS = 20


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
    subject = subject_of(source)
    if not isinstance(subject.model.learner_, Tensor):
        raise InfluenceError("only a tensor model has factors", fix="Fit it with --learner tensor.")
    model = subject.model.learner_.decomposition
    positions = {axis.factor.name: at for at, axis in enumerate(model.axes)}
    at = pick(positions, option, "option")
    axis, table = model.axes[at], model.tables[at][: len(model.axes[at].nodes)]
    alone = model.averaged_over(positions.keys() - {option})
    # The other factors have size 1, so the weight puts each product on the scale of the mean effect.
    curves = np.column_stack([table[:, 0] + table[:, 1:] @ alone.weights, table[:, 1:] * model.weights])
    curves -= curves.mean(axis=0)
    shown = [0, *(1 + np.argsort(-curves[:, 1:].std(axis=0), kind="stable")[:MOST_PRODUCTS])]
    nodes = np.arange(len(table)) if axis.ordered else np.sort(spread_out(np.argsort(curves[:, 0]), _MOST_LEVELS))
    x, heights = axis.nodes if axis.ordered else np.arange(len(nodes)), np.exp(curves[np.ix_(nodes, np.array(shown))])
    with c.canvas(ax) as ax:
        for order, column in enumerate(shown):
            ax.plot(
                x,
                heights[:, order],
                color=c.SERIES[order - 1] if column else c.INK,
                linewidth=(0.9 if column else 2.0) * axis.ordered,
                marker=c.MARKERS[order] if len(x) <= _MOST_LEVELS else "",
                markersize=3 if column else 5,
                zorder=3 - bool(column),
                label=f"product {column}" if column else "mean effect",
            )
        c.value_axis(ax.yaxis, f"Factor on {subject.metric.name}", heights)
        c.value_axis(ax.xaxis, with_unit(option, axis.factor.options[0].unit), x if axis.ordered else (), grid=False)
        if not axis.ordered:
            names = [c.label(level_text(axis.factor, code), 14) for code in axis.nodes[nodes]]
            ax.set_xticks(x, names, rotation=90 * (max(map(len, names)) * len(names) > 48))
        c.legend_above(ax, 2)
    return ax
