"""The default learner: one short formula."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from influence.model.explain.shares import by_share
from influence.model.formula import Formula
from influence.model.guidance import MOST_RESTARTED, guided_formula
from influence.model.learners import Learner
from influence.model.stepwise.candidates import FEWEST_SMOOTHED, Evidence
from influence.model.stepwise.direct import tidy
from influence.model.stepwise.distillation import imitate
from influence.model.stepwise.ensemble import limits_of
from influence.model.stepwise.unmeasured import plausible_rows
from influence.model.training import USUAL_TERMS, Settings, Training

if TYPE_CHECKING:
    from influence.space import Space

_CLEAR_LEAD = 8.0  # nats
_LAG_PER_ROW = 0.25
_STRONG = 64.0  # eight standard errors
_ROWS_PER_TERM = 4
_NEAREST_ROWS = 40  # for each term
_PROBES, _MOST_WILD = 300, 0.01
_MOST_GUIDED = 1500  # with more rows the measurements need no help


class Stepwise(Learner):
    """Where a few terms explain the measurements, those. Otherwise the terms that best follow a smoother predictor.

    Selecting straight from a small sample is unstable when many weak influences are at work.
    """

    formula: Formula

    def __init__(self, formula: Formula, outliers: tuple[int, ...] = ()) -> None:
        self.formula, self.outliers = formula, outliers

    @classmethod
    def fit(cls, training: Training, settings: Settings) -> Self:
        evidence = Evidence(training, settings.max_terms, settings.seed)
        needs_help = not evidence.direct.certain and FEWEST_SMOOTHED <= len(training) <= _MOST_GUIDED
        if needs_help and (guided := _guided(evidence)):
            formula, outliers = guided, evidence.outliers
        else:
            formula, outliers = evidence.direct.formula, evidence.direct.outliers
        return cls(by_share(tidy(formula), np.delete(training.matrix, list(outliers), axis=0)), outliers)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.formula.predict(matrix)

    def to_dict(self) -> dict[str, Any]:
        return self.formula.to_dict()

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        return cls(Formula.from_dict(stored, space))


def _guided(evidence: Evidence) -> Formula | None:
    """The guided formula, or None where the direct one is the better story."""
    smoothers, guided = evidence.smoothers([1.0]), None
    if len(evidence.training) <= MOST_RESTARTED:
        guided = guided_formula(evidence, smoothers)
        if evidence.restart(guided):
            guided = None  # it followed the formula that has just been replaced
    if evidence.direct.certain or _stands_alone(evidence, evidence.lead(smoothers)):
        return None
    return guided or guided_formula(evidence, smoothers)


def _stands_alone(evidence: Evidence, lead: float) -> bool:
    """Whether the direct formula is the story: a few strong terms and then noise, or plainly the best account."""
    direct, training = evidence.direct, evidence.training
    short = len(training) >= _ROWS_PER_TERM * (len(direct.formula.weights) + 1)
    if (
        short
        and not direct.exact
        and direct.weakest >= _STRONG
        and lead > -min(_CLEAR_LEAD, _LAG_PER_ROW * len(training))
    ):
        return True
    if lead < _CLEAR_LEAD:
        return False
    predicted = direct.formula.predict(plausible_rows(training, _PROBES, np.random.default_rng(evidence.seed)))
    levelled = np.log(np.maximum(predicted, 1e-300)) if evidence.smoothed.positive else predicted
    low, high = limits_of(evidence.smoothed.levelled)
    return bool(np.mean((levelled < low) | (levelled > high)) <= _MOST_WILD)


def nearest_formula(learner: Learner, training: Training, settings: Settings) -> Formula:
    """The short formula that comes closest to another learner's predictions."""
    if settings.max_terms == USUAL_TERMS:
        settings = replace(settings, max_terms=learner.nearest_terms)
    some = training.take(training.some(min(_MOST_GUIDED, _NEAREST_ROWS * max(settings.max_terms, 10)), settings.seed))
    misses = np.abs(learner.predict(some.matrix) - some.y) / (some.y if some.positive else 1)
    error = float(np.median(misses)) if learner.rough_error is None else learner.rough_error
    basis = Evidence(some, settings.max_terms, settings.seed).relevant_functions
    return by_share(tidy(imitate(learner.predict, error, some, basis, settings)), training.matrix)
