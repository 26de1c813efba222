"""Hyperparameters with normal priors, as functions of one vector `theta` whose own prior is standard normal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Hyperparameter:
    """A vector `mean + sum(spreads * theta[positions])`, with `mean` of shape (k,) and the others (terms, k).

    Adding and indexing give hierarchical priors: `common + by_factor[factor_of_axis]` has one entry for each axis.
    Kernels that are given the same term share it.
    """

    mean: np.ndarray
    positions: np.ndarray
    spreads: np.ndarray

    @classmethod
    def fixed(cls, value: ArrayLike) -> Hyperparameter:
        """One that is not learned."""
        mean = np.atleast_1d(np.asarray(value, float))
        return cls(mean, np.empty((0, len(mean)), int), np.empty((0, len(mean))))

    def __getitem__(self, entries: np.ndarray) -> Hyperparameter:
        return Hyperparameter(self.mean[entries], self.positions[:, entries], self.spreads[:, entries])

    def __add__(self, other: Hyperparameter) -> Hyperparameter:
        """The sum, entry by entry. A single entry is added to each of the other's."""
        mine, its = np.broadcast_arrays(np.arange(len(self.mean)), np.arange(len(other.mean)))
        first, second = self[mine], other[its]
        positions, spreads = np.vstack([first.positions, second.positions]), np.vstack([first.spreads, second.spreads])
        return Hyperparameter(first.mean + second.mean, positions, spreads)

    def __call__(self, theta: np.ndarray) -> np.ndarray:
        if len(self.positions) > 1:
            return self.mean + np.add.reduce(self.spreads * theta[self.positions])
        return self.mean + self.spreads[0] * theta[self.positions[0]] if self.learned else self.mean

    @property
    def learned(self) -> bool:
        return len(self.positions) > 0

    def backward(self, derivative: np.ndarray | float, gradient: np.ndarray) -> None:
        """Given a function's `derivative` by this vector, (k,), add its derivative by theta to `gradient`."""
        if self.learned:
            gradient += np.bincount(self.positions.ravel(), (self.spreads * derivative).ravel(), len(gradient))


class Hyperprior:
    """Hands out the entries of theta, in the order in which they are asked for. One covariance has one hyperprior."""

    def __init__(self) -> None:
        self.size = 0

    def normal(self, spread: ArrayLike, size: int = 1, mean: ArrayLike = 0.0) -> Hyperparameter:
        """`size` independent normal variables. A standard deviation, or `spread`, of 0 holds one at its mean."""
        positions = np.arange(self.size, self.size + size)
        self.size += size
        means, spreads = np.full(size, mean, float), np.full(size, spread, float)
        return Hyperparameter(means, positions[None], spreads[None]) if spreads.any() else Hyperparameter.fixed(means)

    def log_normal(self, median: float, spread: float) -> Hyperparameter:
        """The logarithm of one positive variable."""
        return self.normal(spread, mean=np.log(median) if median else -np.inf)
