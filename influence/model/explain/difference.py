"""Why one configuration is predicted to differ from another, term by term."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.model.formula import LARGEST_EXPONENT, options_of
from influence.model.uncertainty.inference import group_label

if TYPE_CHECKING:
    from influence.model.model import Model

REST = "(beyond the formula)"


@dataclass(frozen=True)
class Part:
    """One term's part in a difference, in the metric's units. In a multiplicative formula it is also a `factor`."""

    term: str
    options: tuple[str, ...]
    difference: float
    factor: float | None = None


def parts_of_difference(model: Model, rows: np.ndarray) -> list[Part]:
    """The parts, largest first, that sum to the prediction of the first of two rows less that of the second."""
    formula = model.formula_
    this, other = formula.contributions(rows)
    near = formula.predict(rows)
    steps, rate = this - other, 1.0
    if formula.multiplicative:
        # The logarithmic mean turns steps of the logarithm into amounts that add up, whatever their order.
        rate = float((near[0] - near[1]) / steps.sum() if abs(steps.sum()) > 1e-9 else near[0])
    parts = []
    for group, step in zip(formula.groups(), steps.tolist(), strict=True):
        if step:
            terms = [formula.terms[position] for position in group]
            factor = math.exp(min(step, LARGEST_EXPONENT)) if formula.multiplicative else None
            parts.append(Part(group_label(terms, model.space_), options_of(terms), rate * step, factor))
    parts.sort(key=lambda part: -abs(part.difference))
    rest = model.predict_codes(rows) - near
    return parts if rest[0] == rest[1] else [*parts, Part(REST, (), float(rest[0] - rest[1]))]
