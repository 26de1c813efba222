"""The short formula that stays closest to a better predictor, over measured and unmeasured configurations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from influence.model.forms import Form, forms_for
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.stepwise.search import Selection, rules_for
from influence.model.stepwise.unmeasured import plausible_rows
from influence.model.training import Settings, Training

_STRICTNESS = 0.22
_NOVELTY = 0.03
_ROWS_PER_MEASURED = 5
_FEWEST_ROWS, _MOST_ROWS = 300, 2500
_ROWS_PER_TERM = 70
_MOST_MEASURED = 1500


def imitate(
    predict: Callable[[np.ndarray], np.ndarray],
    error: float,
    training: Training,
    basis: Basis,
    settings: Settings,
    handicap: float = 0.0,
) -> Formula:
    """`error` is the predictor's own, on the scale of `Training.levelled`. Detail far below it is left out.

    Only terms that the measured rows can tell apart are used, so each has a standard error. A product has to be
    `handicap` nats better than a sum.
    """
    rng = np.random.default_rng(settings.seed)
    measured = training.matrix[rng.permutation(len(training))[:_MOST_MEASURED]]
    count = min(
        max(_ROWS_PER_MEASURED * len(training), _FEWEST_ROWS), _MOST_ROWS, _ROWS_PER_TERM * max(settings.max_terms, 10)
    )
    matrix = np.vstack([measured, plausible_rows(training, count, rng)])
    y, functions, known = predict(matrix), basis.values(matrix), basis.values(measured)
    sizes = np.abs(functions).max(axis=1, keepdims=True, initial=1e-300)
    functions = (functions / sizes).astype(np.float32)
    forms = forms_for(np.append(y, training.y))
    if not forms[0].relative:
        error *= float(forms[0].scale(y, np.ones(1))[0]) * (training.y.mean() if training.positive else 1)

    rules = rules_for(len(training), settings.max_terms, _STRICTNESS, patience=3)
    rules = replace(rules, floor=len(y) * max(error**2, 1e-10), outliers=False, novelty=_NOVELTY)

    def select(form: Form) -> Selection:
        witness = LeastSquares(known, np.zeros(len(measured)), np.ones(len(measured)))
        return Selection(basis, functions, form.target(y), form.scale(y, np.ones(len(y))), rules, witness=witness).run()

    def score(found: Selection, form: Form) -> float:
        return found.score() + form.flattery(y, found.fit.residual, len(training)) + handicap * form.multiplicative

    best, form = min(((select(form), form) for form in forms), key=lambda pair: score(*pair))
    best.polish(1)
    weights = best.weights / [1, *(sizes[list(product)].prod() for product in best.products)]
    return basis.formula(best.products, weights, form.multiplicative)
