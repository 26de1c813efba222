"""Models from what the rest of Influence holds: encoded rows with their repeats, or an imported formula."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from influence.core import Metric, named_metric
from influence.model.coverage.measured import Measured, Repeats
from influence.model.estimator import InfluenceRegressor
from influence.model.fitted import Fitted
from influence.model.formula import Formula
from influence.model.stepwise.learner import Stepwise
from influence.model.training import Settings, Training
from influence.space import Space


def fit_model(
    space: Space,
    matrix: np.ndarray,
    repeats: Repeats,
    metric: Metric | str,
    *,
    status: Sequence[str] | np.ndarray | None = None,
    learner: str = "stepwise",
    max_terms: int | None = None,
    terms: str | Sequence[str] | None = None,
    seed: int = 0,
) -> InfluenceRegressor:
    """`repeats[i]` holds every measured value of row i. Noisy rows count for less.

    `status[i]` says how those runs ended, `ok` by default. The model keeps the others, and does not learn from them.
    """
    model = InfluenceRegressor(learner, max_terms=max_terms, terms=terms, space=space, random_state=seed)
    model.n_features_in_, model.feature_names_in_ = len(space.names), np.array(space.names, dtype=object)
    return model._learn(space, matrix, repeats, _metric(metric), status)


def model_from_formula(space: Space, formula: Formula, metric: Metric | str) -> InfluenceRegressor:
    """A model without measurements, so without an error or intervals."""
    nothing = Training(space, np.empty((0, len(space.names))), np.empty(0), np.empty(0))
    measured = Measured.of_training(nothing)
    return InfluenceRegressor._around(
        Fitted("stepwise", Stepwise(formula), nothing, Settings(), _metric(metric), 0, measured)
    )


def _metric(metric: Metric | str) -> Metric:
    return named_metric(metric) if isinstance(metric, str) else metric
