"""The default learner: one short formula."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.explain.shares import by_share
from influence.model.formula import Formula
from influence.model.learners import Learner
from influence.model.stepwise.candidates import FEWEST_SMOOTHED, MOST_RESTARTED, CandidateModels
from influence.model.stepwise.direct import tidy
from influence.model.stepwise.distillation import Teacher, distil
from influence.model.stepwise.unmeasured import Unmeasured
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.space import Space

_NEAREST_ROWS = 40  # for each term
_MOST_DISTILLED = 1500  # rows; with more, the direct formula is stable


class Stepwise(Learner):
    """The direct formula where a few terms explain the measurements, and otherwise one distilled from an ensemble.

    Selecting straight from a small sample is unstable when many weak influences are at work.
    """

    formula: Formula

    def __init__(self, formula: Formula, outliers: tuple[int, ...] = (), *, distilled: bool = False) -> None:
        self.formula, self.outliers, self._distilled = formula, outliers, distilled

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        if not settings.max_terms:
            middle = float(np.average(training.levelled, weights=training.weights))
            return cls(Formula(math.exp(middle) if training.positive else middle))
        candidates = CandidateModels(training, settings.max_terms, settings.seed)
        distilled = _distilled(candidates) if _may_distil(candidates) else None
        formula, outliers = (
            (distilled, candidates.outliers) if distilled else (candidates.direct.formula, candidates.direct.outliers)
        )
        formula = by_share(tidy(formula), np.delete(training.matrix, list(outliers), axis=0))
        return cls(formula, outliers, distilled=distilled is not None)

    def refit(self, training: Training, settings: FitSettings) -> Learner:
        """Only the form is kept, and the last refinements are left out. That moves the error by about 1% of itself."""
        if not settings.max_terms:
            return self.fit(training, settings)
        candidates = CandidateModels(
            training, settings.max_terms, settings.seed, multiplicative=self.formula.multiplicative
        )
        if _may_distil(candidates) and not _direct_wins(candidates):
            distilled = candidates.distilled(polish=False)
            if self._distilled or not (candidates.restart(distilled) and _direct_wins(candidates)):
                return Stepwise(distilled)
        return Stepwise(tidy(candidates.direct.formula))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.formula.predict(matrix)

    def to_dict(self) -> dict[str, Any]:
        return self.formula.to_dict() | {"distilled": self._distilled}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        return cls(Formula.from_dict(stored, space), distilled=bool(stored.get("distilled")))


def _may_distil(candidates: CandidateModels) -> bool:
    uncertain = not candidates.certain and FEWEST_SMOOTHED <= len(candidates.training) <= _MOST_DISTILLED
    return uncertain and not _table_suffices(candidates)


def _direct_wins(candidates: CandidateModels) -> bool:
    return candidates.certain or (_direct_suffices(candidates) and not _is_wild(candidates))


def _distilled(candidates: CandidateModels) -> Formula | None:
    """The distilled formula, or None where the direct one is better."""
    distilled = None
    if len(candidates.training) <= MOST_RESTARTED:
        distilled = candidates.distilled()
        if candidates.restart(distilled) and candidates.lead() > 0:
            distilled = None  # the new direct formula weighs much in the ensemble
    return None if _direct_wins(candidates) else distilled or candidates.distilled()


def _table_suffices(candidates: CandidateModels) -> bool:
    """Whether the direct formula is a long table and a few strong terms. A process has no better way to learn that."""
    direct, rows = candidates.direct, len(candidates.training)
    return direct.tabled and rows >= hp.DISTILLATION.tabled_rows and direct.weakest >= hp.DISTILLATION.strong_term


def _direct_suffices(candidates: CandidateModels) -> bool:
    """Whether the direct formula has a few strong terms and then noise, or clearly the least description length."""
    direct, training, lead = candidates.direct, candidates.training, candidates.lead()
    if candidates.direct_error > hp.DISTILLATION.max_miss * candidates.error:
        return False
    short = len(training) >= hp.DISTILLATION.short_rows_per_weight * (len(direct.formula.weights) + 1)
    lag = min(hp.DISTILLATION.clear_lead, hp.DISTILLATION.lag_per_row * len(training))
    strong = short and not direct.exact and direct.weakest >= hp.DISTILLATION.strong_term
    return lead > -lag if strong else lead >= hp.DISTILLATION.clear_lead


def _is_wild(candidates: CandidateModels) -> bool:
    """Whether the direct formula falls to zero in the space, or strays from the ensemble by more than that errs.

    The ensemble stays near the measured range, which a true formula need not. So a great lead earns some latitude.
    """
    formula, surplus = candidates.direct.formula, np.clip(candidates.lead() - hp.DISTILLATION.decisive_lead, 0, 500)
    doubted = candidates.training.positive and not formula.multiplicative and not surplus
    if doubted and formula.linear(candidates.unmeasured.lowest(formula.linear)).min() <= 0:
        return True
    limit = hp.DISTILLATION.max_stray * candidates.error * np.exp(surplus / hp.ENSEMBLE.lead_scale)
    return candidates.stray() > limit or candidates.runs_away()


def nearest_formula(learner: Learner, training: Training, settings: FitSettings) -> Formula:
    """The short formula that comes closest to another learner's predictions."""
    if settings.max_terms == USUAL_TERMS:
        settings = replace(settings, max_terms=learner.nearest_terms)
    some = training.take(
        training.some(min(_MOST_DISTILLED, _NEAREST_ROWS * max(settings.max_terms, 10)), settings.seed)
    )
    misses = np.abs(learner.predict(some.matrix) - some.y) / (some.y if some.positive else 1)
    error = float(np.median(misses)) if learner.rough_error is None else learner.rough_error
    basis = CandidateModels(some, settings.max_terms, settings.seed).relevant_basis
    formula = distil(
        Teacher(learner.predict, error, some, Unmeasured(some, settings.seed)), basis, settings.max_terms
    ).polished()
    return by_share(tidy(formula), training.matrix)
