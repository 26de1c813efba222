"""A Gaussian process for targets of which some are only lower bounds, by expectation propagation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from influence.gp.process import Covariance, GaussianProcess

_SWEEPS = 6
_LEAST_NARROWING = 1e-3  # a bound far below the prediction says nothing, and would get an infinite variance


@dataclass(frozen=True, eq=False)
class TruncatedNormal:
    """Values that would be normal with `location` and `scale`, but are known to exceed `bound`. Each is (m,)."""

    location: np.ndarray
    scale: np.ndarray
    bound: np.ndarray

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the share of the variance that the bound takes away."""
        z = np.minimum((self.bound - self.location) / self.scale, 1e3)
        hazard = np.exp(-(z**2) / 2 - np.log(2 * np.pi) / 2 - log_ndtr(-z))
        mean = np.maximum(self.location + self.scale * hazard, self.bound)
        return mean, np.clip(hazard * (hazard - z), _LEAST_NARROWING, 1.0)

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        above = log_ndtr((self.location - self.bound) / self.scale) + np.log1p(-shares)
        return np.maximum(self.location - self.scale * ndtri_exp(above), self.bound)


class CensoredProcess:
    """`y` (n,) is a lower bound where `censored` (n,). `process` has, in place of each, a value and a weight that move
    the posterior as the bound does. `hidden` is what the censored rows would have measured.
    """

    def __init__(
        self,
        covariance: Covariance,
        matrix: np.ndarray,
        y: np.ndarray,
        censored: np.ndarray,
        weights: np.ndarray | None = None,
        theta: np.ndarray | None = None,
    ) -> None:
        self.process = GaussianProcess(covariance, matrix, y, weights, theta)
        self._censored, self._bounds, self._weights = censored, y[censored], self.process.weights[censored]
        self._propagate()

    def fit(self, steps: int) -> "CensoredProcess":
        self.process.fit(steps)
        self._propagate()
        return self

    def _propagate(self) -> None:
        rows = self._censored
        for _ in range(_SWEEPS if rows.any() else 0):
            old = self.process
            mean, std = (one[rows] for one in old.leave_one_out())
            noise = old.noise_std()[rows] ** 2
            variance = np.maximum(std**2 - noise / old.weights[rows], 0) + noise / self._weights
            self.hidden = TruncatedNormal(mean, np.sqrt(variance), self._bounds)
            expected, narrowing = self.hidden.moments
            y, weights = old.y.copy(), old.weights.copy()
            y[rows] = mean + (expected - mean) / narrowing
            weights[rows] = noise / (noise / self._weights + variance * (1 / narrowing - 1))
            self.process.observe(y, weights)
