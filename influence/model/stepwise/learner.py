"""The default learner: one short formula."""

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
from influence.model.stepwise.distillation import distil
from influence.model.stepwise.ensemble import limits_of
from influence.model.stepwise.unmeasured import plausible_rows
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.space import Space

_NEAREST_ROWS = 40  # for each term
_PROBES = 300
_MOST_DISTILLED = 1500  # rows; with more, the direct formula is stable


class Stepwise(Learner):
    """The direct formula where a few terms explain the measurements, and otherwise one distilled from an ensemble.

    Selecting straight from a small sample is unstable when many weak influences are at work.
    """

    formula: Formula

    def __init__(self, formula: Formula, outliers: tuple[int, ...] = ()) -> None:
        self.formula, self.outliers = formula, outliers

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        candidates = CandidateModels(training, settings.max_terms, settings.seed)
        uncertain = not candidates.direct.certain and FEWEST_SMOOTHED <= len(training) <= _MOST_DISTILLED
        if uncertain and (distilled := _distilled(candidates)):
            formula, outliers = distilled, candidates.outliers
        else:
            formula, outliers = candidates.direct.formula, candidates.direct.outliers
        return cls(by_share(tidy(formula), np.delete(training.matrix, list(outliers), axis=0)), outliers)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.formula.predict(matrix)

    def to_dict(self) -> dict[str, Any]:
        return self.formula.to_dict()

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        return cls(Formula.from_dict(stored, space))


def _distilled(candidates: CandidateModels) -> Formula | None:
    """The distilled formula, or None where the direct one is better."""
    smoothers, distilled = candidates.smoothers([1.0]), None
    if len(candidates.training) <= MOST_RESTARTED:
        distilled = candidates.distilled(smoothers)
        if candidates.restart(distilled):
            distilled = None  # it followed the formula that has just been replaced
    if candidates.direct.certain or _direct_suffices(candidates, candidates.lead(smoothers)):
        return None
    return distilled or candidates.distilled(smoothers)


def _direct_suffices(candidates: CandidateModels, lead: float) -> bool:
    """Whether the direct formula has a few strong terms and then noise, or clearly the least description length."""
    direct, training = candidates.direct, candidates.training
    short = len(training) >= hp.DISTILLATION.short_rows_per_weight * (len(direct.formula.weights) + 1)
    lag = min(hp.DISTILLATION.clear_lead, hp.DISTILLATION.lag_per_row * len(training))
    if short and not direct.exact and direct.weakest >= hp.DISTILLATION.strong_term and lead > -lag:
        return True
    if lead < hp.DISTILLATION.clear_lead:
        return False
    predicted = direct.formula.predict(plausible_rows(training, _PROBES, np.random.default_rng(candidates.seed)))
    levelled = np.log(np.maximum(predicted, 1e-300)) if candidates.smoothed.positive else predicted
    low, high = limits_of(candidates.smoothed.levelled)
    return bool(np.mean((levelled < low) | (levelled > high)) <= hp.DISTILLATION.max_wild_share)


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
    return by_share(tidy(distil(learner.predict, error, some, basis, settings)), training.matrix)
