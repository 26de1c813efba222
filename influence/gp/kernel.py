"""The covariance of the Gaussian process, its priors, and the search for its most probable settings."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from influence.gp.coordinates import Coordinates

_JITTER = 1e-7
_LARGEST_LOG = 12.0  # keeps a wild step of the optimizer from overflowing


@dataclass(frozen=True)
class Priors:
    """Log-normal priors, for a target of unit variance. A spread of 0 holds that setting at its centre."""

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


class Covariance(ABC):
    """A covariance with `size` settings, which are in units of their priors' spreads away from their centres."""

    axes: Coordinates
    size: int

    @abstractmethod
    def between(self, settings: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The signal's covariance between two sets of points."""

    @abstractmethod
    def variance(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The signal's variance at each point."""

    @abstractmethod
    def noise(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The variance of a measurement of weight 1 at each point."""

    @abstractmethod
    def surprise(
        self, settings: np.ndarray, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log marginal likelihood and its gradient."""

    def most_probable(
        self, batches: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]], start: np.ndarray, steps: int
    ) -> np.ndarray:
        """The settings that best explain independent batches of (points, targets, weights)."""
        from scipy.optimize import minimize

        def cost(settings: np.ndarray) -> tuple[float, np.ndarray]:
            values, slopes = zip(*(self.surprise(settings, *batch) for batch in batches), strict=True)
            return sum(values) + settings @ settings / 2, np.sum(slopes, axis=0) + settings

        if not steps:
            return start
        limits = {"maxiter": steps, "maxfun": steps + steps // 2 + 5, "maxcor": 20, "ftol": 1e-5}
        return minimize(cost, start, jac=True, method="L-BFGS-B", options=limits).x


class Kernel(Covariance):
    """A sum of kernels `s(x) s(x') exp(-sum(rate * (x - x')^2))` plus noise, where `log s` is linear in x.

    Its settings are one vector, in units of the priors' spreads away from their centres.
    """

    def __init__(self, axes: Coordinates, priors: Priors) -> None:
        self.axes = axes
        self._count = len(priors.reach)
        width = len(axes.family)
        centres: list[Any] = []
        spreads: list[Any] = []
        for position, (reach, variance) in enumerate(zip(priors.reach, priors.variance, strict=True), start=1):
            amplitude = priors.amplitude_spread * (position == self._count)
            centres += [[np.log(variance)], [np.log(reach / max(axes.factors, 1))]]
            centres += [np.zeros(axes.families), np.zeros(width), np.zeros(width)]
            spreads += [[priors.variance_spread], [priors.reach_spread], np.full(axes.families, priors.factor_spread)]
            spreads += [priors.level_spread * ~axes.alone, np.full(width, amplitude)]
        centres += [np.zeros(axes.factors), [np.log(priors.noise)], np.zeros(width)]
        spreads += [
            np.full(axes.factors, priors.shared_spread),
            [priors.noise_spread],
            np.full(width, priors.uneven_noise_spread),
        ]
        self._slices = [slice(*ends) for ends in pairwise(accumulate(map(len, centres), initial=0))]
        self._centre, self._spread = np.concatenate(centres), np.concatenate(spreads)
        self.size = len(self._centre)

    def unpack(self, settings: np.ndarray) -> tuple[list[tuple[float, np.ndarray, np.ndarray]], float, np.ndarray]:
        """Each kernel's log variance, rates and amplitude slopes; then the log noise and its slopes."""
        natural = self._centre + self._spread * settings
        parts = [natural[piece] for piece in self._slices]
        kernels, shared = [], parts[-3][self.axes.factor]
        for start in range(0, 5 * self._count, 5):
            variance, common, families, levels, slopes = parts[start : start + 5]
            kernels.append((variance[0], _exp(common + shared + families[self.axes.family] + levels), slopes))
        return kernels, parts[-2][0], parts[-1]

    def parts(self, settings: np.ndarray, left: np.ndarray, right: np.ndarray) -> list[np.ndarray]:
        """Each kernel's covariance between two sets of points."""
        covariances = []
        for variance, rates, slopes in self.unpack(settings)[0]:
            exponent = (left * (2 * rates)) @ right.T
            exponent += (_clip(variance + left @ slopes) / 2 - left**2 @ rates)[:, None]
            exponent += _clip(variance + right @ slopes) / 2 - right**2 @ rates
            covariances.append(np.exp(exponent, out=exponent))
        return covariances

    def between(self, settings: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The signal's covariance. The 1 stands for the unknown mean."""
        total, *others = self.parts(settings, left, right)
        for other in others:
            total += other
        total += 1.0
        return total

    def variance(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        return 1.0 + np.sum([_exp(level + points @ slopes) for level, _, slopes in self.unpack(settings)[0]], axis=0)

    def noise(self, settings: np.ndarray, points: np.ndarray) -> np.ndarray:
        _, level, slopes = self.unpack(settings)
        return _exp(level + points @ slopes) + _JITTER

    def surprise(
        self, settings: np.ndarray, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The negative log marginal likelihood and its gradient."""
        parts = self.parts(settings, points, points)
        noise = self.noise(settings, points) / weights
        covariance = sum(parts[1:], parts[0] + 1.0)
        covariance.flat[:: len(points) + 1] += noise
        if (found := likelihood(covariance, targets)) is None:
            return 1e10, np.zeros(self.size)
        value, pull = found
        gradient: list[Any] = []
        by_factor = np.zeros(self.axes.factors)
        for part, (_, rates, _) in zip(parts, self.unpack(settings)[0], strict=True):
            part *= pull
            rows = part.sum(axis=1)
            by_rate = rates * (np.einsum("ij,ij->j", points, part @ points) - rows @ points**2)
            by_family = np.bincount(self.axes.family, by_rate, self.axes.families)
            by_factor += np.bincount(self.axes.factor, by_rate, self.axes.factors)
            gradient += [[rows.sum() / 2], [by_rate.sum()], by_family, by_rate, rows @ points / 2]
        by_noise = pull.diagonal() * (noise - _JITTER / weights) / 2
        gradient += [by_factor, [by_noise.sum()], by_noise @ points]
        return value, np.concatenate(gradient) * self._spread


def likelihood(covariance: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The negative log likelihood and twice its derivative by `covariance`, which is overwritten; None if singular."""
    from scipy.linalg import lapack

    root, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return None
    solved = lapack.dpotrs(root, targets, lower=True)[0]
    value = targets @ solved / 2 + np.log(root.diagonal()).sum()
    half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    pull = half + half.T
    pull.flat[:: len(targets) + 1] /= 2
    pull -= np.outer(solved, solved)
    return value, pull


def _clip(logarithm: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(logarithm, -3 * _LARGEST_LOG), _LARGEST_LOG)


def _exp(logarithm: np.ndarray) -> np.ndarray:
    return np.exp(_clip(logarithm))
