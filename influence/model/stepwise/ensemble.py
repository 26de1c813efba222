"""An ensemble of Gaussian processes and formulas."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import Formula
from influence.model.smoother import Smoother
from influence.model.training import Training
from influence.space import Space, pack, unpack

_FARTHEST = 50.0  # keeps a weight above zero


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The trimmed, weighted mean of smoothers and formulas, of their logarithms if the metric is `positive`.

    `weights` (members,) has the smoothers' first, led by that of the logarithm. Each member's prediction is clipped
    to `limits`.

    Where the logarithm has a variance v, the expected relative error is least at exp(-v) times the median. The first
    smoother gives v, of which at most `shrinkage` counts.
    """

    smoothers: Sequence[Smoother]
    formulas: Sequence[Formula]
    weights: np.ndarray
    positive: bool
    limits: tuple[float, float]
    shrinkage: float = 0.0

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """The metric (rows,) for encoded rows (rows, options)."""
        values = [formula.predict(matrix) for formula in self.formulas]
        if self.positive:
            values = [np.log(np.maximum(value, 1e-300)) for value in values]
        means, variance = [smoother.predict(matrix) for smoother in self.smoothers[bool(self.shrinkage) :]], 0.0
        if self.shrinkage:
            first, variances = self.smoothers[0].predict_with_variance(matrix)
            means, variance = [first, *means], np.minimum(variances, self.shrinkage)
        members = np.clip([*means, *values], *self.limits)
        weights = np.broadcast_to(self.weights[:, None], members.shape)
        if self.positive:
            # Too high a value has an unbounded relative error, so one k times the first has its weight divided by k.
            weights = weights * np.exp(np.clip(members[0] - members, -_FARTHEST, 0))
        order = np.argsort(members, axis=0)
        weights = np.take_along_axis(weights / weights.sum(axis=0), order, axis=0)
        above = weights.cumsum(axis=0)
        middle = hp.ENSEMBLE.trimmed, 1 - hp.ENSEMBLE.trimmed
        kept = np.clip(above, *middle) - np.clip(above - weights, *middle)
        mean = (np.take_along_axis(members, order, axis=0) * kept).sum(axis=0) / kept.sum(axis=0)
        return np.exp(mean - variance) if self.positive else mean

    def to_dict(self) -> dict[str, Any]:
        return {
            "smoothers": [smoother.to_dict() for smoother in self.smoothers],
            "formulas": [formula.to_dict() for formula in self.formulas],
            "weights": pack(self.weights),
            "positive": self.positive,
            "limits": list(self.limits),
            "shrinkage": self.shrinkage,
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
        shrinkage = float(stored.get("shrinkage", 0)) * bool(smoothers)
        if not (low <= high and 0 < weights.sum() < np.inf and (weights >= 0).all() and 0 <= shrinkage <= 1):
            raise ValueError("the weights or limits of the blend are out of range")
        return cls(smoothers, formulas, weights, bool(stored["positive"]), (low, high), shrinkage)


def limits_of(levelled: np.ndarray) -> tuple[float, float]:
    margin = hp.ENSEMBLE.margin * np.ptp(levelled)
    return float(levelled.min() - margin), float(levelled.max() + margin)
