"""A Gaussian process as a predictor of the metric: on a power of it, and not led astray by outliers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from msgspec import convert

from influence.gp import (
    RBF,
    Constant,
    Coordinates,
    Covariance,
    GaussianProcess,
    HintedCoordinates,
    Hyperprior,
    Kernel,
    Matern,
    Variance,
)
from influence.model.training import Training
from influence.space import Space, pack, unpack


@dataclass(frozen=True)
class SmootherPriors:
    """Log-normal priors, for a target of unit variance. A spread of 0 holds that hyperparameter at its median."""

    reach: tuple[float, ...] = (1.0,)  # one kernel for each: how fast it decays, summed over all factors
    variance: tuple[float, ...] = (1.0,)  # of each kernel
    variance_spread: float = 1.0
    reach_spread: float = 1.0  # of all factors together
    factor_spread: float = 1.5  # between factors
    shared_spread: float = 0.0  # between factors, in all kernels alike
    level_spread: float = 0.0  # between a choice's levels, and between a number's gaps
    amplitude_spread: float = 0.0  # how far an option may scale the last kernel's signal up or down
    noise: float = 0.01  # variance of a row of weight 1
    noise_spread: float = 2.0
    uneven_noise_spread: float = 0.0  # how far an option may scale the noise up or down
    matern: bool = False  # kernels that allow kinks, where the squared exponential is smooth throughout

    def covariance(self, axes: Coordinates) -> Covariance:
        """A constant, the kernels and noise. Model files store theta, so the order of its entries is fixed."""
        prior, width, scales = Hyperprior(), len(axes.family), []
        for position, (reach, variance) in enumerate(zip(self.reach, self.variance, strict=True), start=1):
            level = prior.log_normal(variance, self.variance_spread)
            rates = (
                prior.log_normal(reach / max(axes.factors, 1), self.reach_spread)
                + prior.normal(self.factor_spread, axes.families)[axes.family]
                + prior.normal(self.level_spread * ~axes.alone, width)
            )
            slopes = prior.normal(self.amplitude_spread * (position == len(self.reach)), width)
            scales.append((rates, Variance(level, slopes)))
        shared = prior.normal(self.shared_spread, axes.factors)[axes.factor]
        noise = Variance(prior.log_normal(self.noise, self.noise_spread), prior.normal(self.uneven_noise_spread, width))
        kernel: Kernel = Constant()
        for rates, amplitude in scales:
            kernel = (Matern if self.matern else RBF)(rates + shared, amplitude) + kernel
        return Covariance(axes, kernel, noise, prior)


# A broad kernel for trends and a short one for detail.
EVEN = SmootherPriors((0.5, 5), (1.5, 0.03), factor_spread=1.3, shared_spread=1.5, level_spread=1.5, noise=0.003)
# The same, where options may also make the detail and the noise larger or smaller.
UNEVEN = replace(EVEN, amplitude_spread=1.0, uneven_noise_spread=0.7)
# For a metric with steps and kinks. Few rows say little about each level, so levels share more of their length scale.
ROUGH = replace(EVEN, reach=(0.7, 4), variance=(1.5, 0.05), factor_spread=1.6, level_spread=1.0, matern=True)

_STEPS, _LATER_STEPS = 25, 12
_BATCH_ROWS, _BATCHES, _LARGE_BATCH_ROWS = 280, 3, 900
_OUTLIER_SCORE = 3.0  # standard deviations, beyond which a row counts for less
_LEAST_TRUST = 1e-6
_UNEXPLAINED = 0.25


@lru_cache(maxsize=4)  # every fold asks for the same ones
def _covariance(space: Space, factors: tuple[int, ...], priors: SmootherPriors) -> Covariance:
    return priors.covariance(HintedCoordinates(space, factors))


@dataclass(frozen=True, eq=False)
class Smoother:
    """Models `y ** power`, where 0 stands for the logarithm. Errors are relative if the metric is positive.

    `factors` are those that it looks at. `trust`, (n,), scales the weights of the training rows.
    """

    training: Training
    factors: tuple[int, ...]
    priors: SmootherPriors
    power: float
    trust: np.ndarray
    theta: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        training: Training,
        factors: Sequence[int],
        priors: SmootherPriors,
        power: float,
        residuals: np.ndarray,
        thorough: bool,
    ) -> Smoother:
        """`residuals`, (n,), are absolute ones under a formula, and infinite for the rows that it sets aside.

        Those count for nothing at first. A `thorough` fit ends on a larger batch of rows, which shows finer detail.
        """
        trust = np.where(np.isinf(residuals), _LEAST_TRUST, 1.0)
        first = cls(training, tuple(factors), priors, power, trust)._tuned(_STEPS, _BATCH_ROWS, _BATCHES)
        # A row that a term explains, such as the only one with some level, is no outlier.
        trust = np.where(residuals > _UNEXPLAINED * first.misses, first._robust_trust(), 1.0)
        last = (_LARGE_BATCH_ROWS, 1) if thorough else (_BATCH_ROWS, _BATCHES)
        return replace(first, trust=trust)._tuned(_LATER_STEPS, *last)

    def _tuned(self, steps: int, batch_rows: int, batches: int) -> Smoother:
        process = self._new_process().fit(steps, batch_rows, batches)
        tuned = replace(self, theta=process.theta)
        vars(tuned)["_process"] = process
        return tuned

    def _robust_trust(self) -> np.ndarray:
        """Weights that add noise to each row, as far as its leave-one-out error exceeds the outlier score."""
        process = self._process
        mean, deviation = process.leave_one_out()
        noise = process.noise_std(process.matrix) ** 2 / process.weights
        variance = np.maximum(deviation**2 - noise, 0) + noise * self.trust
        squares = (process.y - mean) ** 2
        variance *= max(np.median(squares / variance) / 0.455, 0.25)  # 0.455 is the median of a squared normal
        extra = np.maximum(squares - _OUTLIER_SCORE**2 * variance, 0) / 4
        return np.maximum(noise * self.trust / (noise * self.trust + extra), _LEAST_TRUST)

    @cached_property
    def _centre(self) -> float:
        return float(np.log(self.training.y).mean()) if self.training.positive else 0.0

    @cached_property
    def _process(self) -> GaussianProcess:
        return self._new_process()

    def _new_process(self) -> GaussianProcess:
        space, matrix, weights = self.training.space, self.training.matrix, self.training.weights * self.trust
        targets = self.training.levelled - self._centre
        if self.power:
            logarithms, targets = targets, np.expm1(self.power * targets) / self.power
            weights = weights * np.exp(-2 * self.power * logarithms) * targets.var() / logarithms.var()
        return GaussianProcess(_covariance(space, self.factors, self.priors), matrix, targets, weights, self.theta)

    def _levelled(self, targets: np.ndarray) -> np.ndarray:
        if self.power:
            targets = np.log(np.maximum(1 + self.power * targets, 1e-9)) / self.power
        return targets + self._centre

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """Predictions on the scale of `Training.levelled`."""
        return self._levelled(self._process.predict(matrix))

    def predict_with_variance(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same, and the posterior variance of each, without noise. Only for the power 0."""
        mean, deviation = self._process.predict_with_std(matrix)
        return mean + self._centre, deviation**2

    def is_sure(self, matrix: np.ndarray) -> np.ndarray:
        """Where the posterior is narrower than the noise, as beside a measured row: (rows,)."""
        return self._process.predict_with_std(matrix)[1] <= self._process.noise_std(matrix)

    @cached_property
    def misses(self) -> np.ndarray:
        """How far each training row lies from what the other rows predict, on the scale of `Training.levelled`."""
        return np.abs(self._levelled(self._process.leave_one_out()[0]) - self.training.levelled)

    def description_length(self) -> float:
        return self._process.description_length()

    def to_dict(self) -> dict[str, Any]:
        arrays = {"trust": pack(self.trust), "settings": pack(self._process.theta)}
        return {"factors": list(self.factors), "priors": asdict(self.priors), "power": self.power} | arrays

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], training: Training) -> Smoother:
        trust, theta = unpack(stored["trust"]).reshape(len(training)), unpack(stored["settings"])
        factors, priors = tuple(map(int, stored["factors"])), convert(stored["priors"], SmootherPriors)
        if not (np.array([*trust, *priors.reach, *priors.variance, priors.noise], dtype=float) > 0).all():
            raise ValueError("a weight or a variance of the Gaussian process is not above 0")
        smoother = cls(training, factors, priors, float(stored["power"]), trust, theta)
        if not np.isfinite(smoother.predict(training.matrix[:1])).all():
            raise ValueError("a hyperparameter of the Gaussian process is not a finite number")
        return smoother
