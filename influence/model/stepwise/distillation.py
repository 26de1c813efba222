"""Distillation: the short formula closest to a better predictor, on measured and synthetic configurations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.forms import Form, forms_for
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.stepwise.unmeasured import plausible_rows
from influence.model.training import FitSettings, Training

_FEWEST_ROWS, _MOST_ROWS = 300, 2500
_MOST_MEASURED = 1500


def distil(
    predict: Callable[[np.ndarray], np.ndarray],
    error: float,
    training: Training,
    basis: Basis,
    settings: FitSettings,
    product_penalty: float = 0.0,
) -> Formula:
    """The formula closest to `predict`, which maps encoded rows (rows, options) to the metric (rows,).

    `error` is the predictor's own, on the scale of `Training.levelled`. Detail far below it is left out.
    Only terms that the measured rows can tell apart are used, so each has a standard error. A product has to be
    `product_penalty` nats better than a sum.
    """
    rng = np.random.default_rng(settings.seed)
    measured = training.matrix[rng.permutation(len(training))[:_MOST_MEASURED]]
    wanted = max(hp.DISTILLATION.rows_per_measured * len(training), _FEWEST_ROWS)
    count = min(wanted, _MOST_ROWS, hp.DISTILLATION.rows_per_term * max(settings.max_terms, 10))
    matrix = np.vstack([measured, plausible_rows(training, count, rng)])
    y, functions, known = predict(matrix), basis.values(matrix), basis.values(measured)
    sizes = np.abs(functions).max(axis=1, keepdims=True, initial=1e-300)
    functions = (functions / sizes).astype(np.float32)
    forms = forms_for(np.append(y, training.y))
    if not forms[0].relative:
        error *= float(forms[0].scale(y, np.ones(1))[0]) * (training.y.mean() if training.positive else 1)

    rules = rules_for(len(training), settings.max_terms, hp.DISTILLATION.strictness, patience=3)
    rules = replace(rules, floor=len(y) * max(error**2, 1e-10), outliers=False, novelty=hp.DISTILLATION.novelty)

    def select(form: Form) -> StepwiseSearch:
        measured_fit = LeastSquares(known, np.zeros(len(measured)), np.ones(len(measured)))
        target, scale = form.target(y), form.scale(y, np.ones(len(y)))
        return StepwiseSearch(basis, functions, target, scale, rules, measured_fit=measured_fit).run()

    def score(found: StepwiseSearch, form: Form) -> float:
        return (
            found.score() + form.optimism(y, found.fit.residual, len(training)) + product_penalty * form.multiplicative
        )

    best, form = min(((select(form), form) for form in forms), key=lambda pair: score(*pair))
    best.polish(1)
    weights = best.weights / [1, *(sizes[list(product)].prod() for product in best.products)]
    return basis.formula(best.products, weights, form.multiplicative)
