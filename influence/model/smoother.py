"""A Gaussian process as a predictor of the metric: on a power of it, and not led astray by outliers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from influence.gp import GaussianProcess, HintedCoordinates, Kernel, Priors
from influence.model.training import Training
from influence.space import pack, unpack

# A broad kernel for trends and a short one for detail.
EVEN = Priors(reach=(0.5, 5), variance=(1.5, 0.03), factor_spread=1.3, shared_spread=1.5, level_spread=1.5, noise=0.003)
# The same, where options may also make the detail and the noise larger or smaller.
UNEVEN = replace(EVEN, amplitude_spread=1.0, uneven_noise_spread=0.7)

_STEPS, _LATER_STEPS = 25, 12
_BATCH_ROWS, _BATCHES, _LARGE_BATCH_ROWS = 280, 3, 900
_SURPRISING = 3.0  # standard deviations, beyond which a row counts for less
_DOUBTED = 1e-6
_UNEXPLAINED = 0.25


@dataclass(frozen=True, eq=False)
class Smoother:
    """Models `y ** power`, where 0 stands for the logarithm. Errors are relative if the metric is positive.

    `factors` are those that it looks at. `trust` scales the weights of the training rows.
    """

    training: Training
    factors: tuple[int, ...]
    priors: Priors
    power: float
    trust: np.ndarray
    settings: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        training: Training,
        factors: Sequence[int],
        priors: Priors,
        power: float,
        doubts: np.ndarray,
        thorough: bool,
    ) -> Smoother:
        """`doubts` are the rows' residuals under a formula, and infinite for those that it sets aside.

        Those count for nothing at first. A `thorough` fit ends on a larger batch of rows, which shows finer detail.
        """
        trust = np.where(np.isinf(doubts), _DOUBTED, 1.0)
        first = cls(training, tuple(factors), priors, power, trust)._tuned(_STEPS, _BATCH_ROWS, _BATCHES)
        # A row that a term explains, such as the only one with some level, is news and no outlier.
        trust = np.where(doubts > _UNEXPLAINED * first.misses, first._deserved_trust(), 1.0)
        last = (_LARGE_BATCH_ROWS, 1) if thorough else (_BATCH_ROWS, _BATCHES)
        return replace(first, trust=trust)._tuned(_LATER_STEPS, *last)

    def _tuned(self, steps: int, batch_rows: int, batches: int) -> Smoother:
        return replace(self, settings=self._process.learned(steps, batch_rows, batches))

    def _deserved_trust(self) -> np.ndarray:
        """Give a surprising row as much more noise as makes it unsurprising."""
        process = self._process
        mean, deviation = process.leave_one_out()
        noise = process.noise_std(process.matrix) ** 2 / process.weights
        variance = np.maximum(deviation**2 - noise, 0) + noise * self.trust
        squares = (process.y - mean) ** 2
        variance *= max(np.median(squares / variance) / 0.455, 0.25)  # 0.455 is the median of a squared normal
        extra = np.maximum(squares - _SURPRISING**2 * variance, 0) / 4
        return np.maximum(noise * self.trust / (noise * self.trust + extra), _DOUBTED)

    @cached_property
    def _centre(self) -> float:
        return float(np.log(self.training.y).mean()) if self.training.positive else 0.0

    @cached_property
    def _process(self) -> GaussianProcess:
        space, matrix, weights = self.training.space, self.training.matrix, self.training.weights * self.trust
        targets = self.training.levelled - self._centre
        if self.power:
            logarithms, targets = targets, np.expm1(self.power * targets) / self.power
            weights = weights * np.exp(-2 * self.power * logarithms) * targets.var() / logarithms.var()
        kernel = Kernel(HintedCoordinates(space, self.factors), self.priors)
        return GaussianProcess(space, matrix, targets, self.priors, weights, self.settings, kernel=kernel)

    def _levelled(self, targets: np.ndarray) -> np.ndarray:
        if self.power:
            targets = np.log(np.maximum(1 + self.power * targets, 1e-9)) / self.power
        return targets + self._centre

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """Predictions on the scale of `Training.levelled`."""
        return self._levelled(self._process.predict(matrix))

    @cached_property
    def misses(self) -> np.ndarray:
        """How far each training row lies from what the other rows predict, on the scale of `Training.levelled`."""
        return np.abs(self._levelled(self._process.leave_one_out()[0]) - self.training.levelled)

    def surprise(self) -> float:
        return self._process.surprise()

    def to_dict(self) -> dict[str, Any]:
        arrays = {"trust": pack(self.trust), "settings": pack(self._process.settings)}
        return {"factors": list(self.factors), "priors": asdict(self.priors), "power": self.power} | arrays

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], training: Training) -> Smoother:
        trust, settings = unpack(stored["trust"]).reshape(len(training)), unpack(stored["settings"])
        factors, priors = tuple(map(int, stored["factors"])), Priors(**stored["priors"])
        if not (np.array([*trust, *priors.reach, *priors.variance, priors.noise], dtype=float) > 0).all():
            raise ValueError("a weight or a variance of the Gaussian process is not above 0")
        smoother = cls(training, factors, priors, float(stored["power"]), trust, settings)
        if not np.isfinite(smoother.predict(training.matrix[:1])).all():
            raise ValueError("a setting of the Gaussian process is not a finite number")
        return smoother
