"""One parameter's factors in a tensor model."""

import numpy as np

from influence.core import InfluenceError, pick, with_unit
from influence.model import Tensor
from influence.report.analysis.subject import Subject
from influence.report.drawing import marks as m
from influence.report.drawing.axis import named_axis, value_axis, y_axis
from influence.report.drawing.colours import INK, SERIES
from influence.report.drawing.lettering import distinctive, label
from influence.space import level_text, spread_out

MOST_PRODUCTS = 3

_MOST_LEVELS = 20


def factors(subject: Subject, option: str) -> m.Chart:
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
    marks = [
        m.Line(
            x,
            heights[:, order],
            SERIES[order - 1] if column else INK,
            width=(0.9 if column else 2.0) * axis.ordered,
            marker=m.MARKERS[order] if len(x) <= _MOST_LEVELS else "",
            size=3 if column else 5,
            label=f"product {column}" if column else "mean effect",
        )
        for order, column in enumerate(shown)
    ]
    across = value_axis(with_unit(option, axis.factor.options[0].unit), x)
    if not axis.ordered:
        names = [label(name, 14) for name in distinctive([level_text(axis.factor, c) for c in axis.nodes[nodes]], 14)]
        across = named_axis(names, (-0.5, len(x) - 0.5), across.title, 90 * (max(map(len, names)) * len(names) > 48))
    return m.Chart(across, y_axis(f"Factor on {subject.metric.name}", heights), marks)
