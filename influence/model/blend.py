"""The most accurate learner: Gaussian processes and formulas that vote."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from influence.model.explain.shares import by_share
from influence.model.forms import forms_for
from influence.model.formula import Formula
from influence.model.guidance import MOST_RESTARTED, guided_formula
from influence.model.learners import Learner
from influence.model.smoother import UNEVEN
from influence.model.stepwise.candidates import FEWEST_SMOOTHED, Evidence, formula_weight, least_error, merits
from influence.model.stepwise.direct import tidy
from influence.model.stepwise.ensemble import Ensemble
from influence.model.stepwise.search import Selection, rules_for
from influence.model.training import USUAL_TERMS, Settings, Training

if TYPE_CHECKING:
    from influence.space import Space

_POWERS = (-0.5, 1.0)
_UNEVEN_WEIGHT = 0.4  # fixed, since its error on rows left out flatters it
_BAG_WEIGHT = 0.3
_BAG_RUNS = 4  # for each form
_BAG_PART = 0.9
_BAG_STRICTNESS = 0.2
_MOST_BAGGED_ROWS = 1000


class Blend(Learner):
    """Where one short formula is exact, or the rows are very few, it is that formula."""

    nearest_terms = USUAL_TERMS

    def __init__(self, predictor: Ensemble | Formula, outliers: tuple[int, ...] = ()) -> None:
        self._predictor, self.outliers = predictor, outliers
        self.formula = predictor if isinstance(predictor, Formula) else None

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        evidence = Evidence(training, max(settings.max_terms, USUAL_TERMS), settings.seed, thorough=True)
        smoothers = [] if evidence.direct.certain or len(training) < FEWEST_SMOOTHED else evidence.smoothers(_POWERS)
        if smoothers and len(training) <= MOST_RESTARTED:
            evidence.restart(guided_formula(evidence, smoothers))
        direct = evidence.direct
        if direct.certain or not smoothers:
            formula = by_share(tidy(direct.formula), training.matrix)
            if len(formula.groups()) <= settings.max_terms:
                return cls(formula, direct.outliers)
            return cls(Ensemble([], [formula], np.ones(1), False, (-1e300, 1e300)), direct.outliers)
        uneven = evidence.smoother(UNEVEN, 0.0)
        bag = _bag(evidence, settings.seed)
        weights = [*merits(smoothers), _UNEVEN_WEIGHT, formula_weight(evidence.lead(smoothers))]
        weights += [_BAG_WEIGHT / len(bag) for _ in bag]
        blend = cls(
            evidence.committee([*smoothers, uneven], [direct.formula, *bag], np.array(weights)), evidence.outliers
        )
        blend.rough_error = least_error(smoothers)
        return blend

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self._predictor.predict(matrix)

    def describe(self) -> str:
        if isinstance(self._predictor, Formula) or not self._predictor.smoothers:
            return "Predictions come from a longer formula."
        count = len(self._predictor.formulas)
        formulas = f"{count} formulas" if count > 1 else "a formula"
        return f"Predictions come from a blend of {len(self._predictor.smoothers)} Gaussian processes and {formulas}."

    def to_dict(self) -> dict[str, Any]:
        return {"formula" if self.formula else "committee": self._predictor.to_dict()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        if "formula" in stored:
            return cls(Formula.from_dict(stored["formula"], space))
        return cls(Ensemble.from_dict(stored["committee"], space))


def _bag(evidence: Evidence, seed: int) -> list[Formula]:
    """Long formulas from parts of the rows. Each is a poor predictor, but they err in different ways."""
    training, basis, rng = evidence.smoothed, evidence.basis, np.random.default_rng(seed)
    if len(training) > _MOST_BAGGED_ROWS:
        return []
    functions, size, bag = basis.values(training.matrix), round(_BAG_PART * len(training)), []
    rules = rules_for(size, USUAL_TERMS, _BAG_STRICTNESS, patience=4)
    for form in forms_for(training.y) * _BAG_RUNS:
        rows = rng.choice(len(training), size, replace=False)
        target, scale = form.target(training.y)[rows], form.scale(training.y, training.weights)[rows]
        found = Selection(basis, functions[:, rows], target, scale, rules, rng).run()
        bag.append(basis.formula(found.products, found.weights, form.multiplicative))
    return bag
