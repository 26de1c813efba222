"""Kernels on one column of the points: an order, or a label."""

from dataclasses import dataclass

import numpy as np

from influence.gp import Backward, Hyperparameter, Kernel, Variance


@dataclass(frozen=True)
class Same(Kernel):
    """An independent effect for each label."""

    variance: Variance

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.diagonal(theta, left)[:, None] * (left == right.T)

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.exp(self.variance.log(theta, points))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        gram = self(theta, points, points)
        return gram, lambda derivative, gradient: self.variance.backward(points, (derivative * gram).sum(1), gradient)


@dataclass(frozen=True)
class Exponential(Kernel):
    """`variance * exp(-distance / length)`. Its paths are rough, as is a load that comes and goes."""

    variance: Variance
    log_length: Hyperparameter

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.exp(self.variance.log(theta, left)[:, None] - self._lags(theta, left, right))

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.exp(self.variance.log(theta, points))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        gram = self(theta, points, points)

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            self.variance.backward(points, (derivative * gram).sum(axis=1), gradient)
            self.log_length.backward(np.sum(derivative * gram * self._lags(theta, points, points)), gradient)

        return gram, backward

    def _lags(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        # The limit keeps denormal numbers, which are slow, out of the matrices.
        return np.minimum(np.abs(left - right.T) * np.exp(-np.clip(self.log_length(theta), -10, 20)), 50)
