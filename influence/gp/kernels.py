"""Kernels, which add and multiply. Points have the shape (n, axes), and theta is as in `hyperparameters.py`.

>>> from influence.gp import Hyperprior
>>> prior = Hyperprior()
>>> effect = RBF(prior.normal(1.0, size=2), Variance(prior.normal(1.0))).on([0, 1])
>>> drift = Matern(prior.log_normal(0.01, 1.0), Variance(prior.log_normal(0.1, 1.0))).on([2])
>>> (effect + drift).diagonal(np.zeros(prior.size), np.ones((1, 3)))
array([1.1])
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from influence.gp.hyperparameters import Hyperparameter

Backward = Callable[[np.ndarray, np.ndarray], None]
"""Takes a function's derivative by a Gram matrix, symmetric (n, n), and adds its derivative by theta to a gradient."""

_LOG_LIMITS = -36.0, 12.0  # keep a wild step of the optimizer from overflowing
_LOG_ONE = Hyperparameter.fixed(0.0)


@dataclass(frozen=True)
class Variance:
    """The variance `exp(log_level + x @ slopes)` of a signal or of noise. Without slopes it is the same everywhere."""

    log_level: Hyperparameter = _LOG_ONE
    slopes: Hyperparameter | None = None

    def log(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Its logarithm at each point, (n,)."""
        trend = np.zeros(len(points)) if self.slopes is None else points @ self.slopes(theta)
        return _clip(self.log_level(theta) + trend)

    def backward(self, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray) -> None:
        """Given a function's `derivative` by `log`, (n,), add its derivative by theta to `gradient`."""
        self.log_level.backward(derivative.sum(), gradient)
        if self.slopes is not None:
            self.slopes.backward(derivative @ points, gradient)


class Kernel(ABC):
    """A covariance function."""

    @abstractmethod
    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The covariance between n and m points, (n, m). It is quickest with the larger set on the left."""

    @abstractmethod
    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The variance at each point, (n,)."""

    @abstractmethod
    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The covariance among the points, (n, n), and the chain rule from it back to theta."""

    def __add__(self, other: Kernel) -> Kernel:
        return _Sum(self, other)

    def __mul__(self, other: Kernel) -> Kernel:
        return _Product(self, other)

    def on(self, axes: Sequence[int] | slice) -> Kernel:
        """This kernel on some axes of the points alone."""
        return _OnAxes(self, axes)


@dataclass(frozen=True)
class _Sum(Kernel):
    first: Kernel
    second: Kernel

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.first(theta, left, right) + self.second(theta, left, right)

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.first.diagonal(theta, points) + self.second.diagonal(theta, points)

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        first, first_backward = self.first.gram(theta, points)
        second, second_backward = self.second.gram(theta, points)

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            first_backward(derivative, gradient)
            second_backward(derivative, gradient)

        return first + second, backward


@dataclass(frozen=True)
class _Product(Kernel):
    first: Kernel
    second: Kernel

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.first(theta, left, right) * self.second(theta, left, right)

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.first.diagonal(theta, points) * self.second.diagonal(theta, points)

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        first, first_backward = self.first.gram(theta, points)
        second, second_backward = self.second.gram(theta, points)

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            first_backward(derivative * second, gradient)
            second_backward(derivative * first, gradient)

        return first * second, backward


@dataclass(frozen=True)
class _OnAxes(Kernel):
    kernel: Kernel
    axes: Sequence[int] | slice

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.kernel(theta, left[:, self.axes], right[:, self.axes])

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.kernel.diagonal(theta, points[:, self.axes])

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        return self.kernel.gram(theta, points[:, self.axes])


@dataclass(frozen=True)
class Constant(Kernel):
    """A fixed covariance between all points, which stands for an unknown mean."""

    value: float = 1.0

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.value, (len(left), len(right)))

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.full(len(points), self.value)

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        return self(theta, points, points), lambda derivative, gradient: None


@dataclass(frozen=True)
class Linear(Kernel):
    """`sum(weight * x * x')`, with a weight for each axis: effects that add up."""

    log_weights: Hyperparameter

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return _inner(left, right, _exp(self.log_weights(theta)))

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return points**2 @ _exp(self.log_weights(theta))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        weights = _exp(self.log_weights(theta))

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            self.log_weights.backward(weights * np.einsum("ij,ij->j", points, derivative @ points), gradient)

        return _inner(points, points, weights), backward


@dataclass(frozen=True)
class _Stationary(Kernel):
    """`sqrt(variance(x) variance(x')) exp(-decay(d))`, where `d = sum(rate * (x - x')^2)` has a rate for each axis."""

    log_rates: Hyperparameter
    variance: Variance = Variance()

    @abstractmethod
    def _decay(self, theta: np.ndarray, distances: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _decay_backward(
        self, theta: np.ndarray, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        """The derivative by `-d`, given that by `-decay`, both (n, n). Its own hyperparameters add to `gradient`."""

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        log_scales = (self.variance.log(theta, left)[:, None] + self.variance.log(theta, right)) / 2
        return np.exp(log_scales - self._decay(theta, self._distances(theta, left, right)))

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.exp(self.variance.log(theta, points))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        gram = self(theta, points, points)

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            by_log = derivative * gram
            self.variance.backward(points, by_log.sum(axis=1), gradient)
            pairs = self._decay_backward(theta, points, by_log, gradient)
            # The sum of pairs[i, j] (x_i - x_j)^2 is a quadratic form, so the differences are never built.
            pairs.flat[:: len(points) + 1] -= pairs.sum(axis=1)
            by_rate = 2 * np.einsum("ij,ij->j", points, pairs @ points)
            self.log_rates.backward(_exp(self.log_rates(theta)) * by_rate, gradient)

        return gram, backward

    def _distances(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        rates = _exp(self.log_rates(theta))
        return np.maximum((left**2 @ rates)[:, None] + right**2 @ rates - _inner(left, right, 2 * rates), 0)


class RBF(_Stationary):
    """The squared exponential, `exp(-d)`."""

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        # Most of a fit is spent here. The variances join the terms of `d`, and one matrix is updated in place.
        rates = _exp(self.log_rates(theta))
        rows = self.variance.log(theta, left) / 2 - left**2 @ rates
        exponent = _inner(left, right, 2 * rates)
        exponent += rows[:, None]
        exponent += rows if right is left else self.variance.log(theta, right) / 2 - right**2 @ rates
        return np.exp(exponent, out=exponent)

    def _decay(self, theta: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return distances

    def _decay_backward(
        self, theta: np.ndarray, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        return derivative


class Matern(_Stationary):
    """The Matérn kernel of smoothness 3/2, `(1 + r) exp(-r)` with `r = sqrt(3 d)`."""

    def _decay(self, theta: np.ndarray, distances: np.ndarray) -> np.ndarray:
        r = np.sqrt(3 * distances)
        return r - np.log1p(r)

    def _decay_backward(
        self, theta: np.ndarray, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        return derivative * 1.5 / (1 + np.sqrt(3 * self._distances(theta, points, points)))


@dataclass(frozen=True)
class RationalQuadratic(_Stationary):
    """`(1 + d / alpha) ** -alpha`: a mixture of squared exponentials of all lengths."""

    log_alpha: Hyperparameter = _LOG_ONE

    def _decay(self, theta: np.ndarray, distances: np.ndarray) -> np.ndarray:
        alpha = _exp(self.log_alpha(theta))
        return alpha * np.log1p(distances / alpha)

    def _decay_backward(
        self, theta: np.ndarray, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        distances = self._distances(theta, points, points)
        slope = 1 / (1 + distances / _exp(self.log_alpha(theta)))
        self.log_alpha.backward(np.sum(derivative * (distances * slope - self._decay(theta, distances))), gradient)
        return derivative * slope


def _clip(logarithm: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(logarithm, _LOG_LIMITS[0]), _LOG_LIMITS[1])


def _exp(logarithm: np.ndarray) -> np.ndarray:
    return np.exp(_clip(logarithm))


def _inner(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`sum(weight * x * x')` for each pair, (n, m)."""
    if left is right:  # the product of a matrix with itself takes half the time of another
        scaled = left * np.sqrt(weights)
        return scaled @ scaled.T
    return left @ (right * weights).T
