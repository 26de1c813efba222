"""The most accurate learner: an ensemble of Gaussian processes and formulas."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from influence.model.explain.shares import by_share
from influence.model.formula import Formula
from influence.model.learners import Learner
from influence.model.stepwise.candidates import FEWEST_SMOOTHED, MOST_RESTARTED, CandidateModels
from influence.model.stepwise.direct import tidy
from influence.model.stepwise.ensemble import Ensemble
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.space import Space


class Blend(Learner):
    """Where one short formula is exact, or the rows are very few, it is that formula."""

    nearest_terms = USUAL_TERMS

    def __init__(self, predictor: Ensemble | Formula, outliers: tuple[int, ...] = ()) -> None:
        self._predictor, self.outliers = predictor, outliers
        self.formula = predictor if isinstance(predictor, Formula) else None

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        candidates = CandidateModels(training, max(settings.max_terms, USUAL_TERMS), settings.seed, thorough=True)
        smooth = not candidates.certain and len(training) >= FEWEST_SMOOTHED
        if smooth and len(training) <= MOST_RESTARTED:
            candidates.restart(candidates.distilled())
        direct = candidates.direct
        if not smooth or candidates.certain:
            formula = by_share(tidy(direct.formula), training.matrix)
            if len(formula.groups()) <= settings.max_terms:
                return cls(formula, direct.outliers)
            return cls(Ensemble([], [formula], np.ones(1), False, (-1e300, 1e300)), direct.outliers)
        blend = cls(candidates.ensemble(uneven=True), candidates.outliers)
        blend.rough_error = candidates.error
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
