"""A fitted learner, and all that is known of it. What is costly is worked out when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from influence.core import Metric, Notice
from influence.model.coverage.measured import Measured
from influence.model.coverage.neighbours import Neighbours
from influence.model.coverage.support import Support
from influence.model.formula import Formula
from influence.model.learners import Learner
from influence.model.stepwise.learner import nearest_formula
from influence.model.threads import one_thread
from influence.model.training import FitSettings, Training
from influence.model.uncertainty import cross_validation
from influence.model.uncertainty.diagnosis import diagnose
from influence.model.uncertainty.inference import term_rows
from influence.model.uncertainty.intervals import Intervals


@dataclass(eq=False)
class Fitted:
    """`rows` counts the configurations learned from; the `training` of a loaded model may hold only some of them."""

    name: str
    learner: Learner
    training: Training
    settings: FitSettings
    metric: Metric
    rows: int
    measured: Measured
    noise_pct: float | None = None

    @cached_property
    def neighbours(self) -> Neighbours:
        relevant = {name for term in self.formula.terms for name in term.options}
        return Neighbours(self.training.space, self.measured, self.predict, relevant)

    def __getstate__(self) -> dict[str, Any]:
        """A copy finds its neighbours anew: it may be given other runs, or other names for private values."""
        return {name: value for name, value in vars(self).items() if name != "neighbours"}

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self.learner.predict(matrix) if len(matrix) else np.empty(0)

    @cached_property
    def formula(self) -> Formula:
        with one_thread():
            return self.learner.formula or nearest_formula(self.learner, self.training, self.settings)

    @cached_property
    def support(self) -> Support:
        return Support.of(self.training.space, self.training.matrix)

    @cached_property
    def outliers(self) -> np.ndarray:
        """Which of the training rows the learner set aside."""
        return np.isin(np.arange(len(self.training)), self.learner.outliers)

    @cached_property
    def held_out(self) -> np.ndarray:
        with one_thread():
            return cross_validation.held_out(self.learner, self.training, self.settings)

    @cached_property
    def cv_error_pct(self) -> float:
        return cross_validation.error_pct(self.held_out, self.training.y)

    @cached_property
    def intervals(self) -> Intervals:
        return Intervals.calibrate(self.training, self.held_out)

    @cached_property
    def terms(self) -> list[dict[str, Any]]:
        with one_thread():
            return term_rows(self.formula, self.training.take(~self.outliers), self.settings, self.metric.unit)

    @cached_property
    def notices(self) -> list[Notice]:
        return [*self.learner.notices, *diagnose(self.formula, self.training, self.outliers)]

    @cached_property
    def learning_curve(self) -> list[tuple[int, float]]:
        if self.rows < cross_validation.FEWEST_ROWS:
            return []
        with one_thread():
            curve = dict(cross_validation.learning_curve(self.learner, self.training, self.settings))
        return list((curve | {cross_validation.fold_rows(self.rows): self.cv_error_pct}).items())
