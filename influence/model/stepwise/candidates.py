"""The candidate models of one training set: the direct formula, Gaussian processes, and their distilled ensemble."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.forms import forms_for
from influence.model.formula import Formula
from influence.model.smoother import EVEN, ROUGH, UNEVEN, Smoother, SmootherPriors
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.description_length import outlier_cost
from influence.model.stepwise.direct import ScoredFormula, best_formula, restarted
from influence.model.stepwise.distillation import Teacher, distil, misfit
from influence.model.stepwise.ensemble import Ensemble, limits_of
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.stepwise.unmeasured import Unmeasured, is_designed, varies_base
from influence.model.training import USUAL_TERMS, Training

FEWEST_SMOOTHED = 5
MOST_RESTARTED = 400  # rows; with more, the first search seldom ends in a poor local optimum
_MOST_FACTORS = 48
_FULL_LEVERAGE = 0.99
_MOST_BAGGED_ROWS = 1000
_MOST_SMOOTHED_ROWS = 3000


@dataclass(eq=False)
class CandidateModels:
    """Each model is fitted when it is first needed. `thorough` is passed to `Smoother.fit`.

    `multiplicative` is the form of the direct and the distilled formula, where that has been settled.
    """

    training: Training
    max_terms: int
    seed: int
    thorough: bool = False
    multiplicative: bool | None = None

    @cached_property
    def _full_basis(self) -> Basis:
        return Basis.of(self.training.space, self.training.matrix)

    @cached_property
    def direct(self) -> ScoredFormula:
        return best_formula(self.training, self._full_basis, self.max_terms, self.multiplicative)

    def restart(self, start: Formula) -> bool:
        """Search for the direct formula again from these terms, and say whether that gave a better one."""
        if len(self.training) > MOST_RESTARTED:
            return False
        first = self.direct
        self.direct = restarted(first, start, self.training, self.basis, self.max_terms)
        if self.direct is not first:
            vars(self).pop("_teacher", None)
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

    def _misses(self) -> np.ndarray:
        """The direct formula's absolute residuals, on the scale of `Training.levelled`."""
        training, fitted = self.training, self.direct.formula.predict(self.training.matrix)
        return np.abs(np.log(np.maximum(fitted / training.y, 1e-9)) if training.positive else fitted - training.y)

    @cached_property
    def _residuals(self) -> np.ndarray:
        return np.where(np.isin(np.arange(len(self.training)), self.direct.outliers), np.inf, self._misses())

    @property
    def direct_error(self) -> float:
        """Its mean residual for each degree of freedom. A row that it alone sets aside counts too."""
        misses = np.delete(self._misses(), self._suspects)
        return float(misses.sum() / max(len(misses) - len(self.direct.formula.weights), 1))

    @cached_property
    def _first(self) -> Smoother:
        rows = self._rows
        return Smoother.fit(self.training.take(rows), self.factors, EVEN, 0.0, self._residuals[rows], self.thorough)

    @cached_property
    def _suspects(self) -> np.ndarray:
        """The rows that are outliers both to the direct formula and to the first process."""
        return np.intersect1d(self._rows[self._first.trust < hp.ENSEMBLE.outlier_trust], self.direct.outliers).astype(
            int
        )

    @cached_property
    def outliers(self) -> tuple[int, ...]:
        return tuple(row for row in self._suspects.tolist() if not self._may_be_region(row))

    def _may_be_region(self, row: int) -> bool:
        """Whether a row is low, stands for unmeasured ones, and is not contradicted by a usual row just like it.

        Real programs have small regions that are many times faster, and to miss one costs an unbounded relative error.
        """
        training, formula = self.training, self.direct.formula
        if not training.positive or training.y[row] > formula.predict(training.matrix[[row]])[0]:
            return False
        columns = sorted({block.column for block in formula.blocks})
        usual, unmeasured = (
            np.isclose(rows, training.matrix[row], atol=0, equal_nan=True)
            for rows in (np.delete(training.matrix, self._suspects, axis=0), self.unmeasured.rows)
        )
        alike = unmeasured[:, columns].all(axis=1) & ~unmeasured.all(axis=1)
        contradicted = usual[:, columns].all(axis=1).any() and self._first.is_sure(training.matrix[[row]])[0]
        return bool(alike.any() and not contradicted)

    @cached_property
    def smoothed(self) -> Training:
        """The rows that the smoothers learn from."""
        return self.training.take(np.setdiff1d(self._rows, self.outliers)) if self.outliers else self._first.training

    def smoother(self, priors: SmootherPriors, power: float) -> Smoother:
        rows = np.setdiff1d(self._rows, self.outliers)
        residuals = np.where(np.isin(rows, self._suspects), 0, np.nan_to_num(self._residuals[rows], posinf=1e300))
        return Smoother.fit(self.smoothed, self.factors, priors, power, residuals, self.thorough)

    @cached_property
    def smoothers(self) -> list[Smoother]:
        """Smooth processes of the logarithm and of the metric, and a rough one of a negative power.

        Powers are left out where they make no difference. From many rows, a formula cannot hold what the last adds.
        """
        found = [self.smoother(EVEN, 0.0) if len(self._suspects) else self._first]
        wide = self.smoothed.positive and self.smoothed.levelled.std() >= hp.ENSEMBLE.narrow_range
        if wide:
            found.append(self.smoother(EVEN, 1.0))
        if self.thorough or len(self.training) <= MOST_RESTARTED:
            found.append(self.smoother(ROUGH, hp.ENSEMBLE.rough_power if wide else 0.0))
        return found

    @cached_property
    def _bag(self) -> list[Formula]:
        """Bagging: long formulas from subsamples. Each is a poor predictor, but they err in different ways."""
        training, basis, rng = self.smoothed, self.basis, np.random.default_rng(self.seed)
        if len(training) > (_MOST_BAGGED_ROWS if self.thorough else MOST_RESTARTED):
            return []
        functions, bag = FunctionValues.of(basis, training.matrix), []
        size = round(hp.ENSEMBLE.bag_share * len(training))
        rules = rules_for(size, USUAL_TERMS, hp.ENSEMBLE.bag_strictness, patience=4)
        for form in forms_for(training.y) * hp.ENSEMBLE.bag_runs * (1 + self.thorough):
            rows = rng.choice(len(training), size, replace=False)
            target, scale = form.target(training.y)[rows], form.scale(training.y, training.weights)[rows]
            found = StepwiseSearch(basis, functions.take(rows), target, scale, rules, rng).run()
            bag.append(found.formula(form.multiplicative))
        return bag

    @cached_property
    def unmeasured(self) -> Unmeasured:
        return Unmeasured(self.training, self.seed)

    @property
    def error(self) -> float:
        """The least leave-one-out error of a process, on the scale of `Training.levelled`."""
        return float(min(smoother.misses.mean() for smoother in self.smoothers))

    def lead(self) -> float:
        """The best process's description length of the measurements less the direct formula's, in nats."""
        if self.direct.exact:
            return 0.0  # by a chance that the score cannot weigh, or it would have been certain
        rows, wild, y = len(self.training), len(self.outliers), self.training.y
        smoothed = (
            min(smoother.description_length() for smoother in self.smoothers) * (rows - wild) / len(self.smoothed)
        )
        smoothed += wild * outlier_cost(rows)
        # Where the smoothers' factors were picked from many, that choice has to be stated too.
        smoothed += math.log(math.comb(len(np.unique(self._full_basis.factor)), len(self.factors)))
        unit = 1.0 if self.training.positive else np.abs(y).max()
        lead = float(smoothed - self.direct.score - (rows + np.log(rows)) / 2 - rows * np.log(unit))
        # With few rows for each weight, it may only interpolate a cluster of nearly equal configurations.
        needed = hp.ENSEMBLE.designed_rows_per_weight if is_designed(self.training) else hp.ENSEMBLE.rows_per_weight
        return lead if rows >= needed * len(self.direct.formula.weights) else min(lead, 0.0)

    def ensemble(self, uneven: bool = False) -> Ensemble:
        """The processes, the direct formula and the bag. `uneven` adds a non-stationary process."""
        errors = np.array([smoother.misses.mean() for smoother in self.smoothers]) + 1e-300
        shares = (errors.min() / errors) ** hp.ENSEMBLE.sharpness
        smoothers, weights = [*self.smoothers], [*shares / shares.sum()]
        if uneven:
            smoothers.append(self.smoother(UNEVEN, 0.0))
            weights.append(hp.BLEND.uneven_weight)
        lead = min(self.lead(), 0) if self._interpolates() else self.lead()
        weights.append(hp.ENSEMBLE.formula_weight * np.exp(np.clip(lead / hp.ENSEMBLE.lead_scale, -0.7, 3)))
        weights += [hp.ENSEMBLE.bag_weight / len(self._bag) for _ in self._bag]
        smoothed, formulas = self.smoothed, [self.direct.formula, *self._bag]
        shrinkage = hp.ENSEMBLE.shrinkage * (smoothed.positive and len(smoothed) <= _MOST_BAGGED_ROWS)
        return Ensemble(
            smoothers, formulas, np.array(weights), smoothed.positive, limits_of(smoothed.levelled), shrinkage
        )

    def stray(self) -> float:
        """The direct formula's mean misfit to the ensemble on unmeasured rows, on the scale of `Training.levelled`."""
        predicted = self.direct.formula.predict(self.unmeasured.rows)
        expected = self._teacher.transfer_set[1][len(self._teacher.measured) :]
        return float(np.mean(misfit(predicted, expected) if self.training.positive else np.abs(predicted - expected)))

    def _interpolates(self) -> bool:
        """Whether the direct formula spends a term on a single row, outside a design that is made for that."""
        training = self.training
        if not training.positive or not FEWEST_SMOOTHED <= len(training) <= MOST_RESTARTED or varies_base(training):
            return False
        design = self.direct.formula.design(np.delete(training.matrix, list(self.direct.outliers), axis=0))
        return bool((np.linalg.qr(design)[0] ** 2).sum(axis=1).max() > _FULL_LEVERAGE)

    def runs_away(self) -> bool:
        """Where runs cluster, a formula can fit the cluster exactly and interpolate the few others with any terms."""
        return self._interpolates() and self.stray() > hp.DISTILLATION.interpolated_stray + self.error

    @property
    def certain(self) -> bool:
        """Whether the direct formula is exact, and not by chance."""
        return self.direct.certain and not self.runs_away()

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(self.ensemble().predict, self.error, self.smoothed, self.unmeasured)

    def distilled(self, *, polish: bool = True) -> Formula:
        """The formula closest to the ensemble."""
        # The direct search's preference between the forms counts half, since a poor local optimum overstates it.
        student = distil(self._teacher, self.basis, self.max_terms, self.direct.sum_ahead / 2, self.multiplicative)
        return student.polished() if polish else student.formula()
