"""The posterior of a configuration's cost over all inputs: its geometric mean, total or worst."""

import numpy as np
from scipy.special import logsumexp, softmax

from influence.search.inputs.model import InputSurrogate
from influence.search.inputs.parameters import INPUTS


class Aggregate:
    """`settings` has one row for each of the s inputs that count. The surrogate's costs must not be stretched.

    A row stands for its configuration at all inputs.
    The aggregate is a power mean, which is linearised at each configuration's predictions. The kernel is a product,
    so m configurations take one evaluation of their own kernel, however many inputs there are.
    """

    def __init__(self, surrogate: InputSurrogate, settings: np.ndarray, across: str) -> None:
        self._surrogate, process, model = surrogate, surrogate.process, surrogate.model
        self._points, self._theta = (points := surrogate.points(settings)), process.theta
        self._levels = surrogate.levels(settings)
        self._among = model.agreement(self._theta, points, points)
        self._with_runs = model.agreement(self._theta, points, process.points)
        alpha = surrogate.whitening @ process.whiten(process.y - process.y.mean())
        self._coefficients = (self._with_runs * alpha).T
        self._offsets = process.y.mean() + model.levels(self._theta, points, process.points) @ alpha
        transform, spread = surrogate.levels.transform, surrogate.scale
        powers = {"total": transform.sign * transform.ratio, "worst": 1 / (INPUTS.softness * spread)}
        self._power = powers.get(across, 0.0)

    def mean(self, rows: np.ndarray) -> np.ndarray:
        """The predicted cost of each configuration, (m,)."""
        return self._linearised(self._cross(self._surrogate.points(rows)))[0]

    def gaps(self, rows: np.ndarray, leader: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, each (m,), of how far they are behind the row `leader`.

        The inputs' levels cancel in that, however little is known of them.
        """
        points, reference = self._surrogate.points(rows), self._surrogate.points(leader[None])
        mean, weights, explained = self._against(points, reference)
        kernel, theta = self._surrogate.model.configurations, self._theta
        apart = kernel.diagonal(theta, points) + kernel.diagonal(theta, reference)
        apart -= 2 * kernel(theta, points, reference)[:, 0]
        variance = apart * np.sum(weights @ self._among * weights, axis=1) - np.sum(explained**2, axis=1)
        return mean, self._surrogate.scale * np.sqrt(np.maximum(variance, 1e-12))

    def told(self, row: np.ndarray, leader: np.ndarray, runs: np.ndarray) -> np.ndarray:
        """By how much each of k `runs` would move the mean gap between two rows, as a standard deviation, (k,)."""
        surrogate, theta = self._surrogate, self._theta
        pair, points = surrogate.points(np.array([row, leader])), surrogate.points(runs)
        _, weights, explained = self._against(pair[:1], pair[1:])
        alike = surrogate.model.configurations(theta, points, pair)
        prior = (alike[:, 0] - alike[:, 1]) * (surrogate.model.agreement(theta, points, self._points) @ weights[0])
        known = surrogate.explained(points)
        variance = surrogate.variance(points, known, noisy=True)
        return surrogate.scale * np.abs(prior - known @ explained[0]) / np.sqrt(variance)

    def _cross(self, points: np.ndarray) -> np.ndarray:
        return self._surrogate.model.configurations(self._theta, points, self._surrogate.process.points)

    def _linearised(self, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost, (m,), and its derivative by that at each input, (m, s)."""
        costs = self._levels + self._offsets + cross @ self._coefficients
        if not self._power:
            return costs.mean(axis=1), np.full(costs.shape, 1 / len(self._levels))
        return logsumexp(self._power * costs, axis=1) / self._power, softmax(self._power * costs, axis=1)

    def _against(self, points: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean gaps, their weights, and their whitened covariance with the runs."""
        cross, own = self._cross(points), self._cross(reference)
        mean, weights = self._linearised(cross)
        explained = ((cross - own) * (weights @ self._with_runs)) @ self._surrogate.whitening
        return mean - self._linearised(own)[0], weights, explained
