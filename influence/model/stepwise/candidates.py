"""What the measurements say: the formula that they support, the smoothers, and which of them to believe."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from influence.gp import Priors
from influence.model.formula import Formula
from influence.model.smoother import EVEN, Smoother
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.description_length import outlier_cost
from influence.model.stepwise.direct import Found, best_formula, restarted
from influence.model.stepwise.ensemble import Ensemble, limits_of
from influence.model.stepwise.unmeasured import is_designed
from influence.model.training import Training

FEWEST_SMOOTHED = 5
_MOST_FACTORS = 48
_MOST_SMOOTHED_ROWS = 3000
_NARROW = 0.1  # logarithms that vary less than this look the same under every power
_SHARPNESS = 4.0  # a smoother with twice the error of another has 2 ** -this of its weight
_OUTLIER_TRUST = 0.02
_ROWS_PER_WEIGHT, _DESIGNED_ROWS_PER_WEIGHT = 3, 2


@dataclass(eq=False)
class Evidence:
    training: Training
    max_terms: int
    seed: int
    thorough: bool = False

    @cached_property
    def _all_functions(self) -> Basis:
        return Basis.of(self.training.space, self.training.matrix)

    @cached_property
    def direct(self) -> Found:
        return best_formula(self.training, self._all_functions, self.max_terms)

    def restart(self, start: Formula) -> bool:
        """Search for the direct formula again from these terms, and say whether that gave a better one."""
        first = self.direct
        self.direct = restarted(first, start, self.training, self.basis, self.max_terms)
        return self.direct is not first

    @cached_property
    def factors(self) -> list[int]:
        """The factors that may matter. Of very many, those in the formula and those that best fit its residuals."""
        functions, training = self._all_functions, self.training
        varied = np.unique(functions.factor)
        if len(varied) <= _MOST_FACTORS:
            return varied.tolist()
        formula, form = self.direct.formula, self.direct.form
        residual = (form.target(training.y) - formula.linear(training.matrix)) * form.scale(
            training.y, training.weights
        )
        residual[list(self.direct.outliers)] = 0
        columns = {block.column for block in formula.blocks}
        used = {function.factor for function in functions.functions if function.block.column in columns}
        return sorted(used.union(functions.ranked(training.matrix, residual)[: max(_MOST_FACTORS - len(used), 8)]))

    @cached_property
    def relevant_functions(self) -> Basis:
        return self._all_functions.only(self.factors)

    @property
    def basis(self) -> Basis:
        return self.relevant_functions.including(self.direct.formula.blocks)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.training.some(_MOST_SMOOTHED_ROWS, self.seed)

    @cached_property
    def _doubts(self) -> np.ndarray:
        training, fitted = self.training, self.direct.formula.predict(self.training.matrix)
        doubts = np.abs(np.log(np.maximum(fitted / training.y, 1e-9)) if training.positive else fitted - training.y)
        doubts[list(self.direct.outliers)] = np.inf
        return doubts

    @cached_property
    def _first(self) -> Smoother:
        rows = self._rows
        return Smoother.fit(self.training.take(rows), self.factors, EVEN, 0.0, self._doubts[rows], self.thorough)

    @cached_property
    def outliers(self) -> tuple[int, ...]:
        """The rows that neither a formula nor a smoother can make sense of."""
        return tuple(np.intersect1d(self._rows[self._first.trust < _OUTLIER_TRUST], self.direct.outliers).tolist())

    @cached_property
    def smoothed(self) -> Training:
        """The rows that the smoothers learn from."""
        return self.training.take(np.setdiff1d(self._rows, self.outliers)) if self.outliers else self._first.training

    def smoother(self, priors: Priors, power: float) -> Smoother:
        doubts = np.nan_to_num(self._doubts[np.setdiff1d(self._rows, self.outliers)], posinf=1e300)
        return Smoother.fit(self.smoothed, self.factors, priors, power, doubts, self.thorough)

    def smoothers(self, powers: Sequence[float]) -> list[Smoother]:
        """One for the logarithm, and one for each other power if that would be any different."""
        first = self.smoother(EVEN, 0.0) if self.outliers else self._first
        if not self.smoothed.positive or self.smoothed.levelled.std() < _NARROW:
            return [first]
        return [first, *(self.smoother(EVEN, power) for power in powers)]

    def lead(self, smoothers: Sequence[Smoother]) -> float:
        """By how many nats the formula describes the measurements more briefly than the best smoother does."""
        if self.direct.exact:
            return 0.0  # by a chance that the score cannot weigh, or it would have been certain
        rows, wild, y = len(self.training), len(self.outliers), self.training.y
        smoothed = min(smoother.surprise() for smoother in smoothers) * (rows - wild) / len(self.smoothed)
        smoothed += wild * outlier_cost(rows)
        # Where the smoothers' factors were picked from many, that choice has to be stated too.
        smoothed += math.log(math.comb(len(np.unique(self._all_functions.factor)), len(self.factors)))
        unit = 1.0 if self.training.positive else np.abs(y).max()
        lead = float(smoothed - self.direct.score - (rows + np.log(rows)) / 2 - rows * np.log(unit))
        # With few rows for each weight, it may only have threaded a cluster of nearly equal configurations.
        needed = _DESIGNED_ROWS_PER_WEIGHT if is_designed(self.training) else _ROWS_PER_WEIGHT
        return lead if rows >= needed * len(self.direct.formula.weights) else min(lead, 0.0)

    def committee(self, smoothers: Sequence[Smoother], formulas: Sequence[Formula], weights: np.ndarray) -> Ensemble:
        return Ensemble(smoothers, formulas, weights, self.smoothed.positive, limits_of(self.smoothed.levelled))


def merits(smoothers: Sequence[Smoother]) -> np.ndarray:
    """Weights that sum to 1, by each smoother's error on rows left out."""
    errors = np.array([smoother.misses.mean() for smoother in smoothers]) + 1e-300
    weights = (errors.min() / errors) ** _SHARPNESS
    return weights / weights.sum()


def least_error(smoothers: Sequence[Smoother]) -> float:
    return float(min(smoother.misses.mean() for smoother in smoothers))


def formula_weight(lead: float) -> float:
    """The say of the direct formula, where all smoothers together have 1."""
    return float(0.4 * np.exp(np.clip(lead / 25, -0.7, 3)))
