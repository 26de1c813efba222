"""What `explain` prints, in words and as data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from influence.core import Metric
from influence.model import Step, amount_text, columns_text, direction_text, effect_text, number_text
from influence.optimize import Candidate, Explanation
from influence.report.wording import candidate_facts, measured_text
from influence.space import show_value
from influence.trials import FAILED


def explanation_facts(found: Explanation, steps: Sequence[Step]) -> dict[str, Any]:
    metric = found.metric
    this, other = (
        candidate_facts(one, metric.name) | {"low": low, "high": high, "likely_to_fail": bool(one.risk)}
        for one, low, high in zip(found.candidates, found.low, found.high, strict=True)
    )
    difference = {"difference": found.predicted[0] - found.predicted[1], "terms": list(map(asdict, found.parts))}
    difference["options"] = list(map(asdict, steps))
    return {"metric": metric.name, "goal": metric.goal, "this": this, "other": other, **difference}


def explanation_text(found: Explanation, steps: Sequence[Step]) -> str:
    return f"{_explanation(found, steps, found.metric)}\n\n{direction_text(found.metric)}"


def _explanation(found: Explanation, steps: Sequence[Step], metric: Metric) -> str:
    this, other = (one.configuration for one in found.candidates)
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
    verdict = "\n".join([*_runs(found, metric), _verdict(found, steps, metric)])
    options = [(_name(step), effect_text(step.difference, False, metric.unit)) for step in steps]
    tables: list[Sequence[Sequence[str]]] = [
        settings,
        *[[("option", "difference"), *options]] * (len(steps) > 1),
        parts,
    ]
    return "\n\n".join([verdict, *map(columns_text, tables)])


def _name(step: Step) -> str:
    return " together with ".join(step.options) + f" (with {', '.join(step.children)})" * bool(step.children)


def _measured(candidate: Candidate, metric: Metric) -> str:
    if candidate.risk and metric.name not in candidate.measured:
        return "likely to fail"
    return measured_text(candidate.status, amount_text(candidate.measured.get(metric.name, math.nan), metric))


def _runs(found: Explanation, metric: Metric) -> Iterator[str]:
    """What the runs say comes first where it overrules the formula."""
    for name, one in zip(("This configuration", "The other"), found.candidates, strict=True):
        if one.status in FAILED:
            yield f"{name} {_measured(one, metric)} when it was run."
        elif one.risk:
            yield f"{name} is likely to fail: {one.risk}."
    if all(one.status == "ok" for one in found.candidates):
        this, other = (one.measured[metric.name] for one in found.candidates)
        if this != other and (this - other) * (found.predicted[0] - found.predicted[1]) <= 0:
            amount = f"{amount_text(abs(this - other), metric)} {'higher' if this > other else 'lower'}"
            yield f"This configuration's {metric.name} measured {amount}, which the formula does not explain."


def _verdict(found: Explanation, steps: Sequence[Step], metric: Metric) -> str:
    this, other = found.predicted
    if this == other or not steps:
        return f"The predicted {metric.name} is the same: the terms cancel."
    ratio = f", or {this / other:.3g} times the other's" if this > 0 and other > 0 else ""
    largest = max(steps, key=lambda step: step.difference * (this - other))
    direction = "higher" if this > other else "lower"
    amount = f"{amount_text(abs(this - other), metric)} {direction}{ratio}"
    verdict = f"This configuration's {metric.name} is predicted to be {amount}."
    return verdict + f"\nThe largest part is that of {_name(largest)}." * (len(steps) > 1)


def _value(value: object) -> str:
    return "(inactive)" if value is None else show_value(value)
