"""The wording of `explain` and `compare`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from influence.model.text import columns_text, effect_text, number_text
from influence.space.option import show_value

if TYPE_CHECKING:
    from influence.core.metric import Metric
    from influence.model.comparison import Change, Comparison
    from influence.workflows.explain import Explanation


def explanation_text(found: Explanation, metric: Metric) -> str:
    this, other = found.configurations
    differing = [(name, _value(this[name]), _value(other[name])) for name in this if this[name] != other[name]]
    if not differing:
        return f"The two configurations are the same. Predicted {metric.name}: {_amount(found.predicted[0], metric)}."
    predicted = (f"predicted {metric.name}", *(_amount(value, metric) for value in found.predicted))
    settings = [("", "this", "the other"), *differing, predicted]
    if not math.isnan(found.low[0]):
        ends = zip(found.low, found.high, strict=True)
        settings.append(("90% interval", *(f"{number_text(low)} to {number_text(high)}" for low, high in ends)))
    if not found.parts:
        return f"The model finds no influence of the options that differ.\n\n{columns_text(settings)}"
    factors = any(part.factor for part in found.parts)
    parts = [("term", "difference", "as a factor" * factors)]
    for part in found.parts:
        factor = effect_text(math.log(part.factor), True) if part.factor else ""
        parts.append((part.term, effect_text(part.difference, False, metric.unit), factor))
    return "\n\n".join([_verdict(found, metric), columns_text(settings), columns_text(parts)])


def _verdict(found: Explanation, metric: Metric) -> str:
    this, other = found.predicted
    if this == other:
        return f"The predicted {metric.name} is the same: the terms cancel."
    ratio = f", or {this / other:.3g} times the other's" if this > 0 and other > 0 else ""
    largest = max(found.parts, key=lambda part: part.difference * (this - other))
    direction = "higher" if this > other else "lower"
    amount = f"{_amount(abs(this - other), metric)} {direction}{ratio}"
    return f"This configuration's {metric.name} is predicted to be {amount}.\nThe largest part is {largest.term}."


def comparison_text(found: Comparison, metric: Metric) -> str:
    def row(change: Change) -> tuple[str, ...]:
        weights = (change.before, change.after)
        cells = [effect_text(one, found.multiplicative, metric.unit, base=not change.options) for one in weights]
        if math.isnan(change.p_value):
            return change.term, *cells, "", "", ""
        shift = effect_text(change.after - change.before, found.multiplicative, metric.unit)
        ends = " to ".join(effect_text(end, found.multiplicative) for end in (change.low, change.high))
        return change.term, *cells, shift, ends, "yes" if change.changed else ""

    changed = [change.term for change in found.changes if change.changed]
    opening = "No influence changed beyond its uncertainty."
    if changed:
        opening = f"{len(changed)} of {len(found.changes)} influences changed beyond their uncertainty."
    header = ("term", "first", "second", "change", "95% interval", "changed")
    closing = (
        "The terms of both formulas were fitted to each model's measurements.\n"
        "With many terms, some intervals miss by chance; the last column allows for that."
    )
    if any(math.isnan(change.p_value) for change in found.changes):
        closing += "\nA term without a change cannot be compared: the measurements of one side do not determine it."
    return "\n\n".join([opening, columns_text([header, *map(row, found.changes)]), closing])


def _amount(value: float, metric: Metric) -> str:
    return f"{number_text(value)} {metric.unit}".rstrip()


def _value(value: object) -> str:
    return "(inactive)" if value is None else show_value(value)
