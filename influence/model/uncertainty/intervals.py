"""Prediction intervals, calibrated on held-out residuals."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from influence.core import InfluenceError, brief
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.training import Training
from influence.model.uncertainty.cross_validation import log_errors
from influence.model.uncertainty.representation import Imbalance
from influence.space import Space, pack, unpack

_MOST_SCORES = 199
_ROWS_PER_SPREAD_TERM = 60
_MOST_SPREAD_TERMS = 5
_MOST_SPREAD_ROWS = 1500
_WIDEST = 30.0  # a relative half-width, in natural logarithms


@dataclass(frozen=True, eq=False)
class Intervals:
    """The half-width at a configuration is a quantile of `scores` times the `spread` there.

    If `relative`, it is a difference of logarithms. The scores are held-out errors over their spread, in order.
    """

    relative: bool
    spread: Formula
    scores: np.ndarray

    @classmethod
    def calibrate(cls, training: Training, held_out: np.ndarray, imbalance: Imbalance | None = None) -> Intervals:
        """With an `imbalance`, they hold for the space rather than the runs, and widen where the runs are far."""
        relative = training.positive or bool((training.y < 0).all())
        if not len(training) or np.isnan(held_out).any():
            return cls(relative, Formula(1.0), np.empty(0))
        errors = np.abs(held_out - training.y)
        if relative:
            errors = np.abs(log_errors(held_out, training.y))
        if imbalance:
            errors = errors * imbalance.factor / _difficulty(imbalance.held_out)
        rows, space = training.some(_MOST_SPREAD_ROWS), training.space
        spread = _spread(space, training.matrix[rows], errors[rows] + 0.3 * errors[rows].mean())
        scores = np.sort(errors / spread.predict(training.matrix))
        if imbalance:
            widths = spread.predict(imbalance.unmeasured) * _difficulty(imbalance.elsewhere)
            spread = _spread(space, imbalance.unmeasured, widths)
            scores *= np.mean(widths / spread.predict(imbalance.unmeasured))
        if len(scores) > _MOST_SCORES:
            scores = np.quantile(scores, np.arange(1, _MOST_SCORES + 1) / (_MOST_SCORES + 1), method="weibull")
        return cls(relative, spread, np.array([float(f"{score:.4g}") for score in scores]))

    def quantile(self, level: float) -> float:
        """The score that a new error stays below with probability `level`. NaN without held-out errors."""
        if not isinstance(level, Real) or not 0 < level < 1:
            raise InfluenceError(f"the level must lie between 0 and 1, not {brief(level)}", fix="For 90%, use 0.9.")
        count = len(self.scores)
        if not count:
            return float("nan")
        if level * (count + 1) <= count:
            return float(np.interp(level * (count + 1), np.arange(count + 1), [0, *self.scores]))
        # The k-th of n errors bounds a new one with probability k / (n + 1). Past the last, assume an exponential tail.
        return float(self.scores[-1] * np.log(1 - level) / -np.log(count + 1))

    def around(
        self, predicted: np.ndarray, matrix: np.ndarray, level: float, extrapolation_error: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends for `matrix` (rows, options). The other arrays, and both ends, are (rows,)."""
        half = self.quantile(level) * self.spread.predict(matrix)
        if not self.relative:
            return predicted - half, predicted + half
        added = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(np.pi / 2) * extrapolation_error
        factor = np.exp(np.minimum(np.hypot(half, added), _WIDEST))
        return np.minimum(predicted / factor, predicted * factor), np.maximum(predicted / factor, predicted * factor)

    def to_dict(self) -> dict[str, Any]:
        return {"relative": self.relative, "spread": self.spread.to_dict(), "scores": pack(self.scores)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Intervals:
        scores = unpack(stored["scores"])
        if scores.ndim != 1 or not (np.diff(scores, prepend=0) >= 0).all():
            raise ValueError("the held-out errors are not in order")
        return cls(bool(stored["relative"]), Formula.from_dict(stored["spread"], space), scores)


def _difficulty(deviations: np.ndarray) -> np.ndarray:
    """Real errors vary less from row to row than a process's standard deviations: about as their root."""
    return np.sqrt(deviations / deviations.mean())


def _spread(space: Space, matrix: np.ndarray, errors: np.ndarray) -> Formula:
    """A few factors by which errors are larger in one part of the space than in another."""
    terms = min(len(errors) // _ROWS_PER_SPREAD_TERM, _MOST_SPREAD_TERMS)
    if not terms or not errors.any():
        return Formula(1.0)
    # Indicators alone, since a curve could grow without bound outside the measured range.
    functions = Basis.of(space, matrix).functions
    basis = Basis(space, [replace(function, levels=0) for function in functions if function.block.indicator])
    rules = replace(rules_for(len(errors), terms, patience=2), outliers=False)
    search = StepwiseSearch(basis, FunctionValues.of(basis, matrix), np.log(errors), np.ones(len(errors)), rules)
    return search.run().polish(1).formula(multiplicative=True)
