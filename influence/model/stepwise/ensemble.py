"""Several predictors that vote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.model.formula import Formula
from influence.model.smoother import Smoother
from influence.model.training import Training
from influence.space import pack, unpack

if TYPE_CHECKING:
    from influence.space import Space

_TRIMMED = 0.25  # this part of the weight, at each end, has no say
_FARTHEST = 50.0  # keeps a weight above zero
_MARGIN = 0.25  # how far past the measured values a vote may lie, as a part of their range


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The trimmed, weighted mean of smoothers and formulas, of their logarithms if the metric is `positive`.

    `weights` has the smoothers' first, led by that of the logarithm. `limits` keep a wild vote within reach of the
    measured values.
    """

    smoothers: Sequence[Smoother]
    formulas: Sequence[Formula]
    weights: np.ndarray
    positive: bool
    limits: tuple[float, float]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        values = [formula.predict(matrix) for formula in self.formulas]
        if self.positive:
            values = [np.log(np.maximum(value, 1e-300)) for value in values]
        votes = np.clip([*(smoother.predict(matrix) for smoother in self.smoothers), *values], *self.limits)
        weights = np.broadcast_to(self.weights[:, None], votes.shape)
        if self.positive:
            # Too high a guess has an unbounded relative error, so a vote k times the first has 1/k of its say.
            weights = weights * np.exp(np.clip(votes[0] - votes, -_FARTHEST, 0))
        order = np.argsort(votes, axis=0)
        weights = np.take_along_axis(weights / weights.sum(axis=0), order, axis=0)
        above = weights.cumsum(axis=0)
        say = np.clip(above, _TRIMMED, 1 - _TRIMMED) - np.clip(above - weights, _TRIMMED, 1 - _TRIMMED)
        mean = (np.take_along_axis(votes, order, axis=0) * say).sum(axis=0) / say.sum(axis=0)
        return np.exp(mean) if self.positive else mean

    def to_dict(self) -> dict[str, Any]:
        return {
            "smoothers": [smoother.to_dict() for smoother in self.smoothers],
            "formulas": [formula.to_dict() for formula in self.formulas],
            "weights": pack(self.weights),
            "positive": self.positive,
            "limits": list(self.limits),
            "rows": self.smoothers[0].training.to_dict() if self.smoothers else None,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Ensemble:
        smoothers = []
        if stored["smoothers"]:
            training = Training.from_dict(stored["rows"], space)
            smoothers = [Smoother.from_dict(smoother, training) for smoother in stored["smoothers"]]
        formulas = [Formula.from_dict(formula, space) for formula in stored["formulas"]]
        weights = unpack(stored["weights"]).reshape(len(smoothers) + len(formulas))
        low, high = map(float, stored["limits"])
        if not (low <= high and 0 < weights.sum() < np.inf and (weights >= 0).all()):
            raise ValueError("the weights or limits of the blend are out of range")
        return cls(smoothers, formulas, weights, bool(stored["positive"]), (low, high))


def limits_of(levelled: np.ndarray) -> tuple[float, float]:
    margin = _MARGIN * np.ptp(levelled)
    return float(levelled.min() - margin), float(levelled.max() + margin)
