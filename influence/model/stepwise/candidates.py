"""The candidate models of one training set: the direct formula, Gaussian processes, and their distilled ensemble."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import Formula
from influence.model.smoother import EVEN, Smoother, SmootherPriors
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.description_length import outlier_cost
from influence.model.stepwise.direct import ScoredFormula, best_formula, restarted
from influence.model.stepwise.distillation import distil
from influence.model.stepwise.ensemble import Ensemble, limits_of
from influence.model.stepwise.unmeasured import is_designed
from influence.model.training import FitSettings, Training

FEWEST_SMOOTHED = 5
MOST_RESTARTED = 400  # rows; with more, the first search seldom ends in a poor local optimum
_MOST_FACTORS = 48
_MOST_SMOOTHED_ROWS = 3000


@dataclass(eq=False)
class CandidateModels:
    """Each model is fitted when it is first needed. `thorough` is passed to `Smoother.fit`."""

    training: Training
    max_terms: int
    seed: int
    thorough: bool = False

    @cached_property
    def _full_basis(self) -> Basis:
        return Basis.of(self.training.space, self.training.matrix)

    @cached_property
    def direct(self) -> ScoredFormula:
        return best_formula(self.training, self._full_basis, self.max_terms)

    def restart(self, start: Formula) -> bool:
        """Search for the direct formula again from these terms, and say whether that gave a better one."""
        first = self.direct
        self.direct = restarted(first, start, self.training, self.basis, self.max_terms)
        return self.direct is not first

    @cached_property
    def factors(self) -> list[int]:
        """The factors that may matter. Of very many, those in the formula and those that best fit its residuals."""
        basis, training = self._full_basis, self.training
        varied = np.unique(basis.factor)
        if len(varied) <= _MOST_FACTORS:
            return varied.tolist()
        formula, form = self.direct.formula, self.direct.form
        scale = form.scale(training.y, training.weights)
        residual = (form.target(training.y) - formula.linear(training.matrix)) * scale
        residual[list(self.direct.outliers)] = 0
        columns = {block.column for block in formula.blocks}
        used = {function.factor for function in basis.functions if function.block.column in columns}
        return sorted(used.union(basis.ranked(training.matrix, residual)[: max(_MOST_FACTORS - len(used), 8)]))

    @cached_property
    def relevant_basis(self) -> Basis:
        return self._full_basis.only(self.factors)

    @property
    def basis(self) -> Basis:
        return self.relevant_basis.including(self.direct.formula.blocks)

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.training.some(_MOST_SMOOTHED_ROWS, self.seed)

    @cached_property
    def _residuals(self) -> np.ndarray:
        training, fitted = self.training, self.direct.formula.predict(self.training.matrix)
        residuals = np.abs(np.log(np.maximum(fitted / training.y, 1e-9)) if training.positive else fitted - training.y)
        residuals[list(self.direct.outliers)] = np.inf
        return residuals

    @cached_property
    def _first(self) -> Smoother:
        rows = self._rows
        return Smoother.fit(self.training.take(rows), self.factors, EVEN, 0.0, self._residuals[rows], self.thorough)

    @cached_property
    def outliers(self) -> tuple[int, ...]:
        """The rows that are outliers both to the direct formula and to the first process."""
        return tuple(
            np.intersect1d(self._rows[self._first.trust < hp.ENSEMBLE.outlier_trust], self.direct.outliers).tolist()
        )

    @cached_property
    def smoothed(self) -> Training:
        """The rows that the smoothers learn from."""
        return self.training.take(np.setdiff1d(self._rows, self.outliers)) if self.outliers else self._first.training

    def smoother(self, priors: SmootherPriors, power: float) -> Smoother:
        residuals = np.nan_to_num(self._residuals[np.setdiff1d(self._rows, self.outliers)], posinf=1e300)
        return Smoother.fit(self.smoothed, self.factors, priors, power, residuals, self.thorough)

    def smoothers(self, powers: Sequence[float]) -> list[Smoother]:
        """One for the logarithm, and one for each other power if that would be any different."""
        first = self.smoother(EVEN, 0.0) if self.outliers else self._first
        if not self.smoothed.positive or self.smoothed.levelled.std() < hp.ENSEMBLE.narrow_range:
            return [first]
        return [first, *(self.smoother(EVEN, power) for power in powers)]

    def lead(self, smoothers: Sequence[Smoother]) -> float:
        """The best process's description length of the measurements less the direct formula's, in nats."""
        if self.direct.exact:
            return 0.0  # by a chance that the score cannot weigh, or it would have been certain
        rows, wild, y = len(self.training), len(self.outliers), self.training.y
        smoothed = min(smoother.description_length() for smoother in smoothers) * (rows - wild) / len(self.smoothed)
        smoothed += wild * outlier_cost(rows)
        # Where the smoothers' factors were picked from many, that choice has to be stated too.
        smoothed += math.log(math.comb(len(np.unique(self._full_basis.factor)), len(self.factors)))
        unit = 1.0 if self.training.positive else np.abs(y).max()
        lead = float(smoothed - self.direct.score - (rows + np.log(rows)) / 2 - rows * np.log(unit))
        # With few rows for each weight, it may only interpolate a cluster of nearly equal configurations.
        needed = hp.ENSEMBLE.designed_rows_per_weight if is_designed(self.training) else hp.ENSEMBLE.rows_per_weight
        return lead if rows >= needed * len(self.direct.formula.weights) else min(lead, 0.0)

    def ensemble(self, smoothers: Sequence[Smoother], formulas: Sequence[Formula], weights: np.ndarray) -> Ensemble:
        return Ensemble(smoothers, formulas, weights, self.smoothed.positive, limits_of(self.smoothed.levelled))

    def distilled(self, smoothers: Sequence[Smoother]) -> Formula:
        """The formula closest to the ensemble of these processes and the direct formula."""
        weights = np.append(process_weights(smoothers), formula_weight(self.lead(smoothers)))
        teacher = self.ensemble(smoothers, [self.direct.formula], weights)
        # The direct search's preference between the forms counts half, since a poor local optimum overstates it.
        penalty, settings = self.direct.sum_ahead / 2, FitSettings(self.max_terms, seed=self.seed)
        return distil(teacher.predict, least_error(smoothers), self.smoothed, self.basis, settings, penalty)


def process_weights(smoothers: Sequence[Smoother]) -> np.ndarray:
    """Weights (processes,) that sum to 1, by each one's leave-one-out error."""
    errors = np.array([smoother.misses.mean() for smoother in smoothers]) + 1e-300
    weights = (errors.min() / errors) ** hp.ENSEMBLE.sharpness
    return weights / weights.sum()


def least_error(smoothers: Sequence[Smoother]) -> float:
    return float(min(smoother.misses.mean() for smoother in smoothers))


def formula_weight(lead: float) -> float:
    """The direct formula's weight, relative to the sum of the processes' weights."""
    return float(hp.ENSEMBLE.formula_weight * np.exp(np.clip(lead / hp.ENSEMBLE.lead_scale, -0.7, 3)))
