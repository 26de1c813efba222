"""The search's covariance: effects that add up, plus a smooth part for their interactions."""

import numpy as np

from influence.gp import Covariance, likelihood
from influence.search.auto.axes import Axes

# Centres of log-normal priors, for a target of unit variance. The first two are shared out among the factors.
_ADDITIVE = 2.0
_REACH = 1.2
_INTERACTIONS = 0.5
_NOISE = 0.003
# Their spreads.
_FACTOR_SPREAD = 1.0
_FAMILY_SPREAD = 0.5
_OWN_SPREAD = 0.7
_COMMON_SPREAD = 0.7
_NOISE_SPREAD = 1.5
_JITTER = 1e-6


class AdditiveCovariance(Covariance):
    """`1 + sum(weight * x * x') + variance * exp(-sum(rate * (x - x')^2))`, plus noise.

    A factor's weights and rates share one importance, so an option with a large effect is expected to interact too.
    """

    def __init__(self, axes: Axes) -> None:
        self.axes, self._interacts = axes, axes.interacts
        self._factors = int(axes.factor.max(initial=-1)) + 1
        sizes = [self._factors, axes.families, axes.families, axes.families, 4]
        # The more options there are, the smaller the share of them that matters.
        spreads = [
            _FACTOR_SPREAD * np.sqrt(max(1, np.log(axes.factors + 1) / 2.2)),
            _FAMILY_SPREAD,
            _OWN_SPREAD,
            _OWN_SPREAD,
        ]
        self._spread = np.append(np.repeat(spreads, sizes[:-1]), [*[_COMMON_SPREAD] * 3, _NOISE_SPREAD])
        share = 1 / max(axes.factors, 1)
        self._centre = np.array([_ADDITIVE * share, _REACH * share, _INTERACTIONS, _NOISE])
        self._cuts = np.cumsum(sizes)[:-1]
        self.size = sum(sizes)

    def _unpack(self, settings: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
        """The weights, the rates, the variance and the noise."""
        factors, families, weights, rates, common = np.split(np.clip(settings, -8, 8) * self._spread, self._cuts)
        family = self.axes.family
        shared = factors[self.axes.factor] + families[family]
        weight, rate, variance, noise = self._centre * np.exp(common)
        weights, rates = weight * np.exp(shared + weights[family]), rate * np.exp(shared + rates[family])
        return weights, rates * self._interacts, variance, noise

    def between(self, settings: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        weights, rates, variance, _ = self._unpack(settings)
        total = left @ (2 * right * rates).T
        total -= (left**2 @ rates)[:, None]
        total += np.log(variance) - right**2 @ rates
        np.exp(total, out=total)
        total += left @ (right * weights).T
        total += 1.0
        return total

    def variance(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        weights, _, variance, _ = self._unpack(settings)
        return 1.0 + variance + points**2 @ weights

    def noise(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.full(len(points), self._unpack(settings)[3] + _JITTER)

    def surprise(
        self, settings: np.ndarray, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        additive, rates, variance, noise = self._unpack(settings)
        # The product of a matrix with itself takes half the time of another.
        near, along = (scaled @ scaled.T for scaled in (points * np.sqrt(rates), points * np.sqrt(additive)))
        smooth = variance * np.exp(2 * near - near.diagonal() - near.diagonal()[:, None])
        covariance = smooth + along + 1.0
        covariance.flat[:: len(points) + 1] += (noise + _JITTER) / weights
        if (found := likelihood(covariance, targets)) is None:
            return 1e10, np.zeros(self.size)
        value, pull = found
        by_weight = additive * np.einsum("ij,ij->j", points, pull @ points) / 2
        smooth *= pull
        rows = smooth.sum(axis=1)
        by_rate = rates * np.einsum("ij,ij->j", points, (smooth - np.diag(rows)) @ points)
        by_family = [np.bincount(self.axes.family, part, self.axes.families) for part in (by_weight, by_rate)]
        by_factor = np.bincount(self.axes.factor, by_weight + by_rate, self._factors)
        common = [by_weight.sum(), by_rate.sum(), rows.sum() / 2, noise * (pull.diagonal() / weights).sum() / 2]
        return value, np.concatenate([by_factor, sum(by_family), *by_family, common]) * self._spread
