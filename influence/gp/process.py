"""A Gaussian process over a space's factors. The learners and the search both build on it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from influence.gp.coordinates import Coordinates
from influence.gp.kernel import Covariance, Kernel, Priors

if TYPE_CHECKING:
    from influence.space import Space

_BATCH_ROWS = 320  # settings are learned from batches, since the cost of one grows with the cube of its rows
_MOST_BATCHES = 3
_CHUNK_CELLS = 1 << 18  # predictions are made in pieces that fit the processor's cache


class GaussianProcess:
    """The posterior given encoded rows and their targets, which are modelled as they are: take logarithms first.

    A row's noise variance is inversely proportional to its weight.
    """

    def __init__(
        self,
        space: Space,
        matrix: np.ndarray,
        y: np.ndarray,
        priors: Priors,
        weights: np.ndarray | None = None,
        settings: np.ndarray | None = None,
        *,
        kernel: Covariance | None = None,
    ) -> None:
        self.matrix, self.y, self.priors = matrix, np.asarray(y, dtype=float), priors
        self.weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        self.kernel = kernel or Kernel(Coordinates(space), priors)
        self.axes = self.kernel.axes
        self.settings = np.zeros(self.kernel.size) if settings is None else settings
        self._mean, self._scale = float(self.y.mean()), float(self.y.std()) or 1.0
        self._targets = (self.y - self._mean) / self._scale
        points = self.axes(matrix)
        self._origin = points.mean(axis=0)
        self._points = points - self._origin

    @classmethod
    def fit(
        cls,
        space: Space,
        matrix: np.ndarray,
        y: np.ndarray,
        *,
        priors: Priors | None = None,
        weights: np.ndarray | None = None,
        start: GaussianProcess | None = None,
        steps: int = 40,
        kernel: Covariance | None = None,
    ) -> GaussianProcess:
        """Learn the kernel's settings in at most `steps` steps, from those of `start` or from the priors' centres."""
        settings = None if start is None else start.settings
        process = cls(space, matrix, y, priors or Priors(), weights, settings, kernel=kernel)
        process.settings = process.learned(steps)
        return process

    def learned(self, steps: int, batch_rows: int = _BATCH_ROWS, batches: int = _MOST_BATCHES) -> np.ndarray:
        """More probable settings than the present ones."""
        order = np.random.default_rng(0).permutation(len(self.y))[: batch_rows * batches]
        parts = np.array_split(order, -(-len(order) // batch_rows))
        data = [(self._points[rows], self._targets[rows], self.weights[rows]) for rows in parts]
        return self.kernel.most_probable(data, self.settings, steps)

    @cached_property
    def _root(self) -> np.ndarray:
        from scipy.linalg import lapack

        covariance = self.kernel.between(self.settings, self._points, self._points)
        noise = self.kernel.noise(self.settings, self._points) / self.weights
        covariance.flat[:: len(noise) + 1] += noise + 1e-11 * covariance.diagonal().max()
        return lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]

    @cached_property
    def _solved(self) -> np.ndarray:
        from scipy.linalg import lapack

        return lapack.dpotrs(self._root, self._targets, lower=True)[0]

    def _chunks(self, matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows as points, each piece with its covariance with the measured points."""
        pieces = max(1, min(len(matrix) * len(self.y) // _CHUNK_CELLS, len(matrix) // 256))
        for points in np.array_split(self.axes(matrix) - self._origin, pieces):
            yield points, self.kernel.between(self.settings, points, self._points)

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return self._mean + self._scale * np.concatenate([cross @ self._solved for _, cross in self._chunks(matrix)])

    def predict_with_std(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of the true value, without the noise of measuring it."""
        from scipy.linalg import solve_triangular

        means, variances = [], []
        for points, cross in self._chunks(matrix):
            means.append(cross @ self._solved)
            known = solve_triangular(self._root, cross.T, lower=True, check_finite=False, overwrite_b=True)
            variances.append(self.kernel.variance(self.settings, points) - np.einsum("ij,ij->j", known, known))
        deviation = np.sqrt(np.maximum(np.concatenate(variances), 1e-12))
        return self._mean + self._scale * np.concatenate(means), self._scale * deviation

    def noise_std(self, matrix: np.ndarray) -> np.ndarray:
        """The standard deviation of a measurement of weight 1 at each row."""
        return self._scale * np.sqrt(self.kernel.noise(self.settings, self.axes(matrix) - self._origin))

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Each measured row as the others predict it: the mean and the standard deviation, noise included."""
        from scipy.linalg import lapack

        inverse_root = lapack.dtrtri(self._root, lower=True)[0]
        precision = np.einsum("ij,ij->j", inverse_root, inverse_root)
        return self.y - self._scale * self._solved / precision, self._scale / np.sqrt(precision)

    def surprise(self) -> float:
        """The nats that it takes to state the settings and then the targets, less log(2 pi) / 2 for each row."""
        fit = self._targets @ self._solved / 2 + np.log(self._root.diagonal() * self._scale).sum()
        return float(fit + self.settings @ self.settings / 2)
