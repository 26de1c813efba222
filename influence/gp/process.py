"""Gaussian-process regression: the marginal likelihood, the fit of hyperparameters, and the posterior."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from influence.gp.hyperparameters import Hyperprior
from influence.gp.kernels import Kernel, Variance
from influence.gp.lbfgs import minimize

_CHUNK_CELLS = 1 << 16  # predictions are made in pieces that fit the processor's cache
_LAPACK_ROWS = 64


@dataclass(frozen=True)
class Covariance:
    """The prior of a process with targets of unit variance: a kernel, and independent noise of at least `jitter`.

    `coordinates` turns encoded rows, (n, columns), into the points that the kernel compares, (n, axes).
    """

    coordinates: Callable[[np.ndarray], np.ndarray]
    kernel: Kernel
    noise: Variance
    hyperprior: Hyperprior
    jitter: float = 1e-7

    def noise_variance(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        """That of a measurement of weight 1 at each point, (n,)."""
        return np.exp(self.noise.log(theta, points)) + self.jitter

    def log_marginal_likelihood(
        self, theta: np.ndarray, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Its value, without the constant `-n log(2 pi) / 2`, and its gradient by theta.

        `targets` and `weights` have the shape (n,). A singular covariance gives a very low value.
        """
        gram, backward = self.kernel.gram(theta, points)
        noise, gradient = self.noise_variance(theta, points), np.zeros(len(theta))
        factor, singular = _cholesky(gram, noise / weights)
        if singular:
            return -1e10, gradient
        alpha = lapack.dpotrs(factor, targets, lower=True)[0]
        value = _log_density(targets, alpha, factor)
        # The derivative by the covariance K is (alpha alpha' - inverse(K)) / 2. LAPACK gives one triangle.
        triangle = lapack.dlauum(_inverted(factor), lower=True, overwrite_c=True)[0]
        triangle = blas.dsyr(-1.0, alpha, lower=True, a=triangle, overwrite_a=True)
        negated = triangle + triangle.T
        _diagonal(negated)[...] = triangle.diagonal()
        backward(negated, gradient)
        self.noise.backward(points, triangle.diagonal() * (noise - self.jitter) / weights, gradient)
        return value, gradient / -2


class GaussianProcess:
    """The posterior given encoded rows, (n, columns), and their targets `y`, (n,).

    Targets are standardised, and otherwise modelled as they are: take logarithms first. A row's noise variance is
    inversely proportional to its weight. Without `theta`, each hyperparameter is at the centre of its prior.
    """

    def __init__(
        self,
        covariance: Covariance,
        matrix: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None = None,
        theta: np.ndarray | None = None,
    ) -> None:
        self.covariance, self.matrix = covariance, matrix
        self.theta = np.zeros(covariance.hyperprior.size) if theta is None else theta
        if self.theta.shape != (covariance.hyperprior.size,):
            raise ValueError("the Gaussian process has the wrong number of hyperparameters")
        points = covariance.coordinates(matrix)
        self.origin = points.mean(axis=0)
        self.points = points - self.origin
        self.observe(y, weights)

    def observe(self, y: np.ndarray, weights: np.ndarray | None = None) -> None:
        """Take these targets and weights for the same rows, whose points need not be computed again."""
        self.y = np.asarray(y, dtype=float)
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        self._mean, self._scale = float(self.y.mean()), float(self.y.std()) or 1.0
        self._targets = (self.y - self._mean) / self._scale
        self._forget()

    def _forget(self) -> None:
        for stale in ("_factor", "_inverse_factor", "_alpha"):
            vars(self).pop(stale, None)

    def fit(self, steps: int = 40, batch_rows: int = 320, batches: int = 3) -> GaussianProcess:
        """Move theta towards the mode of its posterior, by at most `steps` steps of L-BFGS, and return the process.

        The likelihood is that of independent batches of random rows, as its cost grows with the cube of the rows.
        """
        order = np.random.default_rng(0).permutation(len(self.y))[: batch_rows * batches]
        parts = np.array_split(order, -(-len(order) // batch_rows))
        data = [(self.points[rows], self._targets[rows], self.weights[rows]) for rows in parts]

        def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = theta @ theta / 2, theta
            for batch in data:
                likelihood, slope = self.covariance.log_marginal_likelihood(theta, *batch)
                value, gradient = value - likelihood, gradient - slope
            return value, gradient

        if steps:
            self.theta = minimize(loss, self.theta, steps)
            self._forget()
        return self

    @cached_property
    def _factor(self) -> np.ndarray:
        """The lower Cholesky factor of the targets' covariance, (n, n)."""
        gram = self.covariance.kernel(self.theta, self.points, self.points)
        noise = self.covariance.noise_variance(self.theta, self.points) / self.weights
        return _cholesky(gram, noise + 1e-11 * gram.diagonal().max())[0]

    @cached_property
    def _inverse_factor(self) -> np.ndarray:
        """Multiplying by it takes a third of the time of solving with the factor."""
        return _inverted(self._factor.copy(order="F"))

    @cached_property
    def _alpha(self) -> np.ndarray:
        return lapack.dpotrs(self._factor, self._targets, lower=True)[0]

    def _chunks(self, matrix: np.ndarray) -> Iterator[np.ndarray]:
        """The rows as points, in pieces."""
        points, size = self.covariance.coordinates(matrix), max(_CHUNK_CELLS // max(self.points.shape), 256)
        return (points[start : start + size] - self.origin for start in range(0, max(len(points), 1), size))

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """The posterior mean at m rows, (m,)."""
        weighted = self.covariance.kernel.weighted
        means = [weighted(self.theta, points, self.points, self._alpha) for points in self._chunks(matrix)]
        return self._mean + self._scale * np.concatenate(means)

    def predict_with_std(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the true value, without the noise of measuring it, each (m,)."""
        means, variances = [], []
        for points in self._chunks(matrix):
            cross = self.covariance.kernel(self.theta, points, self.points)
            means.append(cross @ self._alpha)
            known = blas.dtrmm(1.0, self._inverse_factor, cross.T, lower=True, overwrite_b=True)
            variances.append(self.covariance.kernel.diagonal(self.theta, points) - np.einsum("ij,ij->j", known, known))
        std = np.sqrt(np.maximum(np.concatenate(variances), 1e-12))
        return self._mean + self._scale * np.concatenate(means), self._scale * std

    def noise_std(self, matrix: np.ndarray | None = None) -> np.ndarray:
        """The standard deviation of a measurement of weight 1 at each row, (m,), by default the measured ones."""
        points = self.points if matrix is None else self.covariance.coordinates(matrix) - self.origin
        return self._scale * np.sqrt(self.covariance.noise_variance(self.theta, points))

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """Values at the measured rows, (n, k), mixed so that least squares on them is generalised least squares."""
        return self._inverse_factor @ columns

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each measured row as the others predict it: the mean and the standard deviation with noise, each (n,)."""
        precision = np.einsum("ij,ij->j", self._inverse_factor, self._inverse_factor)
        return self.y - self._scale * self._alpha / precision, self._scale / np.sqrt(precision)

    def description_length(self) -> float:
        """The nats that it takes to state theta and then the targets, less log(2 pi) / 2 for each row."""
        likelihood = _log_density(self._targets, self._alpha, self._factor) - len(self.y) * np.log(self._scale)
        return float(self.theta @ self.theta / 2 - likelihood)


def _cholesky(gram: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, int]:
    """The lower factor of `gram + diag(noise)`, and a number that is 0 unless that is singular."""
    covariance = gram.copy()
    _diagonal(covariance)[...] += noise
    return lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)


def _inverted(factor: np.ndarray) -> np.ndarray:
    """The inverse of a lower triangle, which it may overwrite. By halves, most of the work is in quicker products."""
    if len(factor) <= _LAPACK_ROWS:
        return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    half = len(factor) // 2
    first, last = _inverted(factor[:half, :half]), _inverted(factor[half:, half:])
    corner = blas.dtrmm(-1.0, first, factor[half:, :half], side=True, lower=True)
    factor[half:, :half] = blas.dtrmm(1.0, last, corner, lower=True, overwrite_b=True)
    factor[:half, :half], factor[half:, half:] = first, last
    return factor


def _diagonal(matrix: np.ndarray) -> np.ndarray:
    """A view that can be written to."""
    return np.einsum("ii->i", matrix)


def _log_density(targets: np.ndarray, alpha: np.ndarray, factor: np.ndarray) -> float:
    return -(targets @ alpha / 2 + np.log(factor.diagonal()).sum())
