"""The most accurate learner: an ensemble of Gaussian processes and formulas."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.explain.shares import by_share
from influence.model.forms import forms_for
from influence.model.formula import Formula
from influence.model.learners import Learner
from influence.model.smoother import UNEVEN
from influence.model.stepwise.candidates import (
    FEWEST_SMOOTHED,
    MOST_RESTARTED,
    CandidateModels,
    formula_weight,
    least_error,
    process_weights,
)
from influence.model.stepwise.direct import tidy
from influence.model.stepwise.ensemble import Ensemble
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.space import Space

_MOST_BAGGED_ROWS = 1000


class Blend(Learner):
    """Where one short formula is exact, or the rows are very few, it is that formula."""

    nearest_terms = USUAL_TERMS

    def __init__(self, predictor: Ensemble | Formula, outliers: tuple[int, ...] = ()) -> None:
        self._predictor, self.outliers = predictor, outliers
        self.formula = predictor if isinstance(predictor, Formula) else None

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        candidates = CandidateModels(training, max(settings.max_terms, USUAL_TERMS), settings.seed, thorough=True)
        smooth = not candidates.direct.certain and len(training) >= FEWEST_SMOOTHED
        smoothers = candidates.smoothers(hp.BLEND.powers) if smooth else []
        if smoothers and len(training) <= MOST_RESTARTED:
            candidates.restart(candidates.distilled(smoothers))
        direct = candidates.direct
        if direct.certain or not smoothers:
            formula = by_share(tidy(direct.formula), training.matrix)
            if len(formula.groups()) <= settings.max_terms:
                return cls(formula, direct.outliers)
            return cls(Ensemble([], [formula], np.ones(1), False, (-1e300, 1e300)), direct.outliers)
        uneven = candidates.smoother(UNEVEN, 0.0)
        bag = _bag(candidates, settings.seed)
        weights = [*process_weights(smoothers), hp.BLEND.uneven_weight, formula_weight(candidates.lead(smoothers))]
        weights += [hp.BLEND.bag_weight / len(bag) for _ in bag]
        ensemble = candidates.ensemble([*smoothers, uneven], [direct.formula, *bag], np.array(weights))
        blend = cls(ensemble, candidates.outliers)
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


def _bag(candidates: CandidateModels, seed: int) -> list[Formula]:
    """Bagging: long formulas from subsamples. Each is a poor predictor, but they err in different ways."""
    training, basis, rng = candidates.smoothed, candidates.basis, np.random.default_rng(seed)
    if len(training) > _MOST_BAGGED_ROWS:
        return []
    functions, size, bag = basis.values(training.matrix), round(hp.BLEND.bag_share * len(training)), []
    rules = rules_for(size, USUAL_TERMS, hp.BLEND.bag_strictness, patience=4)
    for form in forms_for(training.y) * hp.BLEND.bag_runs:
        rows = rng.choice(len(training), size, replace=False)
        target, scale = form.target(training.y)[rows], form.scale(training.y, training.weights)[rows]
        found = StepwiseSearch(basis, functions[:, rows], target, scale, rules, rng).run()
        bag.append(found.formula(form.multiplicative))
    return bag
