"""The wording of `explain`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from influence.model import FAILURES, amount_text, columns_text, direction_text, effect_text, number_text
from influence.space import show_value

if TYPE_CHECKING:
    from influence.core import Metric
    from influence.optimize import Candidate
    from influence.workflows import Explanation


def explanation_text(found: Explanation, metric: Metric) -> str:
    return f"{_explanation(found, metric)}\n\n{direction_text(metric)}"


def _explanation(found: Explanation, metric: Metric) -> str:
    this, other = found.configurations
    differing = [(name, _value(this[name]), _value(other[name])) for name in this if this[name] != other[name]]
    if not differing:
        return (
            f"The two configurations are the same. Predicted {metric.name}: {amount_text(found.predicted[0], metric)}."
        )
    predicted = (f"predicted {metric.name}", *(amount_text(value, metric) for value in found.predicted))
    settings = [("", "this", "the other"), *differing, predicted]
    if not math.isnan(found.low[0]):
        ends = zip(found.low, found.high, strict=True)
        settings.append(("90% interval", *(f"{number_text(low)} to {number_text(high)}" for low, high in ends)))
    if any(one.status or one.risk for one in found.candidates):
        settings.append((f"measured {metric.name}", *(_measured(one, metric) for one in found.candidates)))
    if not found.parts:
        verdict = "The model finds no influence of the options that differ."
        return "\n".join([*_runs(found, metric), verdict, "", columns_text(settings)])
    factors = any(part.factor for part in found.parts)
    parts = [("term", "difference", "as a factor" * factors)]
    for part in found.parts:
        factor = effect_text(math.log(part.factor), True) if part.factor else ""
        parts.append((part.term, effect_text(part.difference, False, metric.unit), factor))
    verdict = "\n".join([*_runs(found, metric), _verdict(found, metric)])
    return "\n\n".join([verdict, columns_text(settings), columns_text(parts)])


def _measured(candidate: Candidate, metric: Metric) -> str:
    if metric.name in candidate.measured:
        return "over " * (candidate.status == "stopped") + amount_text(candidate.measured[metric.name], metric)
    return "likely to fail" if candidate.risk else (candidate.status or "not run").replace("timeout", "timed out")


def _runs(found: Explanation, metric: Metric) -> Iterator[str]:
    """What the runs say comes first where it overrules the formula."""
    for name, one in zip(("This configuration", "The other"), found.candidates, strict=True):
        if one.status in FAILURES:
            yield f"{name} {_measured(one, metric)} when it was run."
        elif one.risk:
            yield f"{name} is likely to fail: {one.risk}."
    if all(one.status == "ok" for one in found.candidates):
        this, other = (one.measured[metric.name] for one in found.candidates)
        if this != other and (this - other) * (found.predicted[0] - found.predicted[1]) <= 0:
            amount = f"{amount_text(abs(this - other), metric)} {'higher' if this > other else 'lower'}"
            yield f"This configuration's {metric.name} measured {amount}, which the formula does not explain."


def _verdict(found: Explanation, metric: Metric) -> str:
    this, other = found.predicted
    if this == other:
        return f"The predicted {metric.name} is the same: the terms cancel."
    ratio = f", or {this / other:.3g} times the other's" if this > 0 and other > 0 else ""
    largest = max(found.parts, key=lambda part: part.difference * (this - other))
    direction = "higher" if this > other else "lower"
    amount = f"{amount_text(abs(this - other), metric)} {direction}{ratio}"
    return f"This configuration's {metric.name} is predicted to be {amount}.\nThe largest part is {largest.term}."


def _value(value: object) -> str:
    return "(inactive)" if value is None else show_value(value)
