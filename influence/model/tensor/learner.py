"""The `tensor` learner: CP completion within the measured range, and fitted trends beyond it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from influence.core import InfluenceError
from influence.model.formula import LARGEST_EXPONENT
from influence.model.learners import Learner
from influence.model.tensor.axes import distance_outside
from influence.model.tensor.completion import Shape, complete
from influence.model.tensor.decomposition import Decomposition
from influence.model.tensor.trends import Trends, fit_trends
from influence.model.tensor.tuning import choose_shape
from influence.model.training import FitSettings, Training
from influence.space import Space

_SMALL_TABLE = 1000
_THIN = 50


@dataclass(eq=False)
class Tensor(Learner):
    decomposition: Decomposition
    trends: Trends
    shape: Shape

    saved_rows = 100

    @classmethod
    def fit(cls, training: Training, settings: FitSettings) -> Self:
        logs = in_logarithms(training, "the tensor learner")
        shape = choose_shape(logs, settings.seed).shape
        decomposition = complete(logs, shape, settings.seed)
        model = cls(decomposition, fit_trends(logs, decomposition, settings.seed), shape)
        model.saves_table = not is_scattered(training.space)
        return model

    def refit(self, training: Training, settings: FitSettings) -> Learner:
        logs = in_logarithms(training, "the tensor learner")
        # One start and the plainest trend: held-out rows seldom lie outside the range, and folds are many.
        decomposition = complete(logs, replace(self.shape, restarts=1), settings.seed)
        return Tensor(decomposition, fit_trends(logs, decomposition, settings.seed, quick=True), self.shape)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(self.trends.extend(self.decomposition, matrix), -LARGEST_EXPONENT, LARGEST_EXPONENT))

    def extrapolation_error(self, matrix: np.ndarray) -> np.ndarray:
        return self.trends.drift * distance_outside(self.trends.axes, matrix)

    def describe(self) -> str:
        axes = self.decomposition.axes
        grid = " x ".join(f"{axis.size} ({axis.factor.name})" for axis in axes) or "one node"
        return f"Tensor model: main effects and {self.decomposition.rank} products, on a grid of {grid}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "shape": asdict(self.shape),
            "decomposition": self.decomposition.to_dict(),
            "trends": self.trends.to_dict(),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Self:
        decomposition = Decomposition.from_dict(stored["decomposition"], space)
        return cls(decomposition, Trends.from_dict(stored["trends"], space), msgspec.convert(stored["shape"], Shape))


def is_scattered(space: Space) -> bool:
    """Whether a table is a large, thin sample of its columns' values, so that its rows say nothing of what is valid."""
    if space.rows is None or len(space.rows) <= _SMALL_TABLE:
        return False
    combinations = math.prod(len(np.unique(factor.codes(space.rows))) for factor in space.factors)
    return len(space.rows) * _THIN < combinations


def in_logarithms(training: Training, who: str) -> Training:
    if not training.positive:
        raise InfluenceError(
            f"{who} needs a metric above 0, but {int((training.y <= 0).sum()):,} of {len(training):,} values are not",
            fix="Use --learner stepwise, or fit the other rows with `influence fit --where`.",
        )
    return replace(training, y=np.log(training.y))
