"""Learning from runs that were stopped: a Gaussian process estimates what each would have measured."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from influence.gp import (
    RBF,
    CensoredProcess,
    Constant,
    Covariance,
    HintedCoordinates,
    Hyperprior,
    Linear,
    TruncatedNormal,
    Variance,
    one_thread,
)
from influence.model.coverage.measured import Measured
from influence.model.learners import Learner
from influence.model.training import FitSettings, Training
from influence.space import Space

_MOST_ROWS = 400  # in the process, whose cost grows with their cube
_FIT_STEPS = 10
_WIDENING = 1.5  # of the process's standard deviation, for the error: slow runs have a heavier tail than it expects
_LEAST_WEIGHT = 0.1
_EXACT = 0.01  # the mean relative error of a formula that no estimate can improve
_FEWEST_EXACT, _ROWS_PER_WEIGHT = 9, 3


class Censoring:
    """The configurations that `finished`, and after them those that were stopped at a lower bound.

    Without `measured` there are none of the latter, and every table here is `finished` itself.
    """

    def __init__(self, finished: Training, measured: Measured | None = None) -> None:
        self._finished = self._bounded = finished
        if measured is not None and finished.positive:
            stopped = (measured.status == "stopped") & (measured.values > 0)
            matrix = np.vstack([finished.matrix, measured.matrix[stopped]])
            y, weights = np.append(finished.y, measured.values[stopped]), np.append(finished.weights, stopped[stopped])
            self._bounded = Training(finished.space, matrix, y, weights) if stopped.any() else finished
        self._stopped = np.arange(len(self._bounded)) >= len(finished)
        self.matrix, self.count = self._bounded.matrix, int(self._stopped.sum())

    def fit(self, learner: type[Learner], settings: FitSettings) -> tuple[Learner, int]:
        """The fitted learner, and how many bounds it has learned from."""
        if not self.count:
            return learner.fit(self._finished, settings), 0
        if len(self._finished) >= _FEWEST_EXACT and self._explains(plain := learner.fit(self._finished, settings)):
            return plain, 0
        return learner.fit(self.completed, settings), self.count

    def _explains(self, learner: Learner) -> bool:
        """Whether a formula fits the finished runs all but exactly, with rows to spare, and keeps every bound."""
        if learner.formula is None or len(self._finished) < _ROWS_PER_WEIGHT * (len(learner.formula.terms) + 2):
            return False
        misses = learner.predict(self._bounded.matrix) / self._bounded.y - 1
        return bool(np.abs(misses[~self._stopped]).mean() < _EXACT and misses[self._stopped].min() > -_EXACT)

    @cached_property
    def completed(self) -> Training:
        """What a learner is given: each stopped run has its expected value, and counts for less the vaguer that is."""
        return self.part(np.arange(len(self._bounded))) if self.count else self._finished

    def part(self, rows: np.ndarray) -> Training:
        """The same for some of the rows, which learn nothing from the others' values."""
        part, stopped = self._bounded.take(rows), self._stopped[rows]
        if not stopped.any():
            return part
        hidden, misfit = self._hidden(part, stopped)
        expected, narrowing = hidden.moments
        y, weights = part.y.copy(), part.weights.copy()
        y[stopped] = np.exp(expected)
        weights[stopped] = np.maximum(misfit / (misfit + hidden.scale**2 * (1 - narrowing)), _LEAST_WEIGHT)
        return replace(part, y=y, weights=weights / weights.mean())

    @cached_property
    def tested(self) -> Training:
        """What predictions are held against. A stopped run has a draw, as its expected value would hide its spread."""
        if not self.count:
            return self._finished
        shares = np.random.default_rng(0).permutation((np.arange(self.count) + 0.5) / self.count)
        hidden = self._hidden(self._bounded, self._stopped)[0]
        drawn = np.exp(replace(hidden, scale=_WIDENING * hidden.scale).quantile(shares))
        return replace(self.completed, y=np.append(self._finished.y, drawn))

    @cached_property
    def _theta(self) -> np.ndarray:
        return self._process(self._bounded, self._stopped, None)[0].fit(_FIT_STEPS).fit(_FIT_STEPS).process.theta

    def _process(
        self, runs: Training, stopped: np.ndarray, theta: np.ndarray | None
    ) -> tuple[CensoredProcess, np.ndarray]:
        rows, covariance = runs.some(_MOST_ROWS), _covariance(runs.space)
        some = runs.take(rows)
        return CensoredProcess(covariance, some.matrix, some.levelled, stopped[rows], some.weights, theta), rows

    def _hidden(self, runs: Training, stopped: np.ndarray) -> tuple[TruncatedNormal, float]:
        """The logarithms of the stopped runs, and the variance with which the others are predicted."""
        with one_thread():
            censored, rows = self._process(runs, stopped, self._theta)
            process, inside = censored.process, stopped[rows]
            location, scale = process.predict_with_std(runs.matrix)
            scale = np.hypot(scale, process.noise_std(runs.matrix))
            if inside.any():
                location[rows[inside]], scale[rows[inside]] = censored.hidden.location, censored.hidden.scale
            misfit = np.median(process.leave_one_out()[1][~inside] if not inside.all() else scale) ** 2
        return TruncatedNormal(location[stopped], scale[stopped], runs.levelled[stopped]), float(misfit)


def _covariance(space: Space) -> Covariance:
    """Mostly effects that add up, which reach beyond the bounds. They are large, as bounds hide much of the spread."""
    axes, prior = HintedCoordinates(space), Hyperprior()
    factors, families = max(axes.factors, 1), axes.families
    importance = prior.normal(1.0, axes.factors)[axes.factor] + prior.normal(0.5, families)[axes.family]
    additive = Linear(prior.log_normal(15 / factors, 0.7) + importance + prior.normal(0.7, len(axes.family)))
    rates = prior.log_normal(1.2 / factors, 0.7) + importance + prior.normal(0.7, families)[axes.family]
    kernel = additive + RBF(rates, Variance(prior.log_normal(3.0, 0.7))) + Constant()
    return Covariance(axes, kernel, Variance(prior.log_normal(0.005, 1.5)), prior, jitter=1e-6)
