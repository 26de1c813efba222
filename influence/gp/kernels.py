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
from typing import NamedTuple

import numpy as np

from influence.gp.hyperparameters import Hyperparameter

Backward = Callable[[np.ndarray, np.ndarray], None]
"""Takes a function's derivative by a Gram matrix, symmetric (n, n), and adds its derivative by theta to a gradient."""

_Slope = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the derivatives by a Gram matrix and by its logarithm to that by `-d`. The shape's own go to the gradient."""

_LOG_LIMITS = -36.0, 12.0  # keep a wild step of the optimizer from overflowing
_LOG_ONE = Hyperparameter.fixed(0.0)


@dataclass(frozen=True)
class Variance:
    """The variance `exp(log_level + x @ slopes)` of a signal or of noise. Without slopes it is the same everywhere."""

    log_level: Hyperparameter = _LOG_ONE
    slopes: Hyperparameter | None = None

    def __post_init__(self) -> None:
        if self.slopes is not None and not self.slopes.learned and not self.slopes.mean.any():
            object.__setattr__(self, "slopes", None)

    def log(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Its logarithm at each point, (n,)."""
        if self.slopes is None:
            return np.full(len(points), min(max(self.log_level(theta)[0], _LOG_LIMITS[0]), _LOG_LIMITS[1]))
        return _clip(self.log_level(theta) + points @ self.slopes(theta))

    def backward(self, points: np.ndarray, derivative: np.ndarray, gradient: np.ndarray) -> None:
        """Given a function's `derivative` by `log`, (n,), add its derivative by theta to `gradient`."""
        self.log_level.backward(derivative.sum(), gradient)
        if self.slopes is not None:
            self.slopes.backward(derivative @ points, gradient)


class Kernel(ABC):
    """A covariance function."""

    @abstractmethod
    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The covariance between n and m points, as a new array, (n, m). The larger set is best on the left."""

    @abstractmethod
    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The variance at each point, (n,)."""

    @abstractmethod
    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        """The covariance among the points, (n, n), and the chain rule from it back to theta."""

    def weighted(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The covariance times m weights, (n,). Some kernels need not build the matrix for that."""
        return self(theta, left, right) @ weights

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
        total = self.first(theta, left, right)
        total += self.second(theta, left, right)
        return total

    def weighted(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.first.weighted(theta, left, right, weights) + self.second.weighted(theta, left, right, weights)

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

    def weighted(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.kernel.weighted(theta, left[:, self.axes], right[:, self.axes], weights)

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.kernel.diagonal(theta, points[:, self.axes])

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        return self.kernel.gram(theta, points[:, self.axes])


@dataclass(frozen=True)
class Constant(Kernel):
    """A fixed covariance between all points, which stands for an unknown mean."""

    value: float = 1.0

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.full((len(left), len(right)), self.value)

    def weighted(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.full(len(left), self.value * weights.sum())

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.full(len(points), self.value)

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        return self(theta, points, points), lambda derivative, gradient: None


@dataclass(frozen=True)
class Linear(Kernel):
    """`sum(weight * x * x')`, with a weight for each axis: effects that add up."""

    log_weights: Hyperparameter

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left @ (right * _exp(self.log_weights(theta))).T

    def weighted(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return left @ (weights @ right * _exp(self.log_weights(theta)))

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return (points * points) @ _exp(self.log_weights(theta))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        weights = _exp(self.log_weights(theta))

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            self.log_weights.backward(weights * np.einsum("ij,ij->j", points, derivative @ points), gradient)

        return points @ (points * weights).T, backward


@dataclass(frozen=True)
class _Stationary(Kernel):
    """`sqrt(variance(x) variance(x')) correlation(d)`, where `d = sum(rate * (x - x')^2)` has a rate for each axis.

    Most of a fit is spent here, so matrices are updated in place.
    """

    log_rates: Hyperparameter
    variance: Variance = Variance()

    @abstractmethod
    def _covariance(self, theta: np.ndarray, left: _Side, right: _Side) -> tuple[np.ndarray, _Slope]: ...

    def __call__(self, theta: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        rates = _exp(self.log_rates(theta))
        return self._covariance(theta, self._side(theta, left, rates), self._side(theta, right, rates))[0]

    def diagonal(self, theta: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.exp(self.variance.log(theta, points))

    def gram(self, theta: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, Backward]:
        side = self._side(theta, points, _exp(self.log_rates(theta)))
        gram, slope = self._covariance(theta, side, side)

        def backward(derivative: np.ndarray, gradient: np.ndarray) -> None:
            by_log = derivative * gram
            sums = np.add.reduce(by_log)
            self.variance.backward(points, sums, gradient)
            pairs = slope(derivative, by_log, gradient)
            # The sum of pairs[i, j] (x_i - x_j)^2 is a quadratic form, so the differences are never built.
            np.einsum("ii->i", pairs)[...] -= sums if pairs is by_log else np.add.reduce(pairs)
            self.log_rates.backward(2 * np.einsum("ij,ij->j", side.scaled, pairs @ side.scaled), gradient)

        return gram, backward

    def _side(self, theta: np.ndarray, points: np.ndarray, rates: np.ndarray) -> _Side:
        scaled = points * np.sqrt(rates)
        return _Side(scaled, np.einsum("ij,ij->i", scaled, scaled), self.variance.log(theta, points) / 2)


class _Side(NamedTuple):
    """Points times the roots of the rates, (n, axes), their squared lengths, and their log standard deviations."""

    scaled: np.ndarray
    squares: np.ndarray
    log_std: np.ndarray


class RBF(_Stationary):
    """The squared exponential, `exp(-d)`."""

    def _covariance(self, theta: np.ndarray, left: _Side, right: _Side) -> tuple[np.ndarray, _Slope]:
        exponent = _paired(left, right, 2, left.log_std - left.squares, right.log_std - right.squares)
        return np.exp(exponent, out=exponent), lambda derivative, by_log, gradient: by_log


class Matern(_Stationary):
    """The Matérn kernel of smoothness 3/2, `(1 + r) exp(-r)` with `r = sqrt(3 d)`."""

    def _covariance(self, theta: np.ndarray, left: _Side, right: _Side) -> tuple[np.ndarray, _Slope]:
        r = _paired(left, right, -6, 3 * left.squares, 3 * right.squares)
        np.sqrt(np.abs(r, out=r), out=r)
        decayed = left.log_std[:, None] - r
        decayed += right.log_std
        np.exp(decayed, out=decayed)
        r += 1
        r *= decayed
        return r, lambda derivative, by_log, gradient: 1.5 * derivative * decayed


@dataclass(frozen=True)
class RationalQuadratic(_Stationary):
    """`(1 + d / alpha) ** -alpha`: a mixture of squared exponentials of all lengths."""

    log_alpha: Hyperparameter = _LOG_ONE

    def _covariance(self, theta: np.ndarray, left: _Side, right: _Side) -> tuple[np.ndarray, _Slope]:
        alpha, distances = _exp(self.log_alpha(theta)), np.abs(_paired(left, right, -2, left.squares, right.squares))
        decay = alpha * np.log1p(distances / alpha)

        def slope(derivative: np.ndarray, by_log: np.ndarray, gradient: np.ndarray) -> np.ndarray:
            pairs = by_log / (1 + distances / alpha)
            self.log_alpha.backward(np.vdot(pairs, distances) - np.vdot(by_log, decay), gradient)
            return pairs

        return np.exp(left.log_std[:, None] + right.log_std - decay), slope


def _paired(left: _Side, right: _Side, factor: float, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`factor * x @ x' + rows[i] + columns[j]` for each pair, (n, m)."""
    pairs = left.scaled @ (factor * right.scaled).T
    pairs += rows[:, None]
    pairs += columns
    return pairs


def _clip(logarithm: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(logarithm, _LOG_LIMITS[0]), _LOG_LIMITS[1])


def _exp(logarithm: np.ndarray) -> np.ndarray:
    return np.exp(_clip(logarithm))
