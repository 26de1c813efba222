"""What a learner must do, and the table of learners."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from influence.core import Notice, pick
from influence.model.formula import Formula
from influence.model.training import FitSettings, Training
from influence.space import Space

LEARNERS = {
    "stepwise": "influence.model.stepwise.learner:Stepwise",
    "blend": "influence.model.blend:Blend",
    "tensor": "influence.model.tensor.learner:Tensor",
    "hybrid": "influence.model.hybrid.learner:Hybrid",
}


class Learner(ABC):
    """A fitted predictor. The estimator adds cross-validation, intervals, the nearest formula and attribution."""

    formula: Formula | None = None  # set only if it makes the predictions
    notices: tuple[Notice, ...] = ()
    outliers: tuple[int, ...] = ()  # the training rows that it set aside
    rough_error: float | None = None  # on unseen rows, if fitting tells; the nearest formula omits finer detail
    nearest_terms: ClassVar[int] = 12  # in its nearest formula, unless the user sets another limit
    saved_rows: ClassVar[int] = 2000  # how many measured rows a saved model keeps for its report
    saves_table: bool = True  # whether it keeps the rows of a table's space, which say what is valid

    @classmethod
    @abstractmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self: ...

    @abstractmethod
    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """The metric (rows,), in the user's units, for encoded rows (rows, options)."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        """The inverse of `to_dict`. On damaged input it may raise LookupError, TypeError or ValueError."""

    def refit(self, training: Training, settings: FitSettings) -> Learner:
        """Learn from part of the rows, for cross-validation. A costly learner may keep its tuning, such as a rank."""
        return self.fit(training, settings)

    def describe(self) -> str:
        """What makes the predictions, where that is not the formula. It is printed above the nearest formula."""
        return ""

    def details(self) -> dict[str, Any]:
        """More for `fit --json`. With `terms`, the learner has its own readable form, which `describe` shows."""
        return {}

    def extrapolation_error(self, matrix: np.ndarray) -> np.ndarray:
        """The mean error of each row's logarithm that extrapolating adds to the held-out error: (rows,)."""
        return np.zeros(len(matrix))


def find_learner(name: str) -> type[Learner]:
    module, _, attribute = pick(LEARNERS, name, "learner").partition(":")
    return getattr(import_module(module), attribute)
