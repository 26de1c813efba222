"""What a run is expected to gain: on the best value of one objective, or on the Pareto front of several."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import ndtri

from influence.optimize import non_dominated
from influence.search.acquisition import log_improvement
from influence.search.auto.belief import Belief

_DRAWS = 32
_MOST_DRAWN = 1500


class SingleGain:
    """The expected improvement on the best of the `leaders`, as the belief sees them: noise does not set the bar."""

    def __init__(self, belief: Belief, leaders: np.ndarray, doubt: float) -> None:
        self._belief, self._doubt = belief, doubt
        self._best = float(belief.process.predict(leaders).min())

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        mean, deviation = self._belief.process.predict_with_std(matrix)
        return log_improvement(mean, self._doubt * deviation, self._best)

    def share(self, log_gain: float) -> float:
        return self._belief.scale.share(self._best, np.exp(log_gain))


class FrontGain:
    """The expected distance by which a run passes the front, in the objective in which it passes it furthest."""

    def __init__(self, beliefs: Sequence[Belief], leaders: np.ndarray, doubt: float) -> None:
        self._beliefs, self._doubt = beliefs, doubt
        self._units = np.array([belief.spread or 1.0 for belief in beliefs])
        costs = self._predict(leaders)[0]
        self._front = costs[non_dominated(costs)]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        mean, deviation = self._predict(matrix)
        hope = self._lead(mean - 2 * deviation)
        drawn = np.argsort(-hope)[:_MOST_DRAWN]
        costs = mean[drawn] + self._doubt * deviation[drawn] * normal_draws(len(self._beliefs))[:, None]
        gain = 1e-9 * np.exp(np.clip(hope, -30, 5))  # ranks the rows that no draw takes past the front
        gain[drawn] += np.maximum(self._lead(costs), 0).mean(axis=0)
        return np.log(gain)

    def share(self, log_gain: float) -> float:
        best = self._front.min(axis=0) * self._units
        gains = np.exp(log_gain) * self._units
        return max(b.scale.share(cost, gain) for b, cost, gain in zip(self._beliefs, best, gains, strict=True))

    def _predict(self, matrix: np.ndarray) -> np.ndarray:
        """The means and the deviations, each with a column for each objective."""
        return np.stack([belief.process.predict_with_std(matrix) for belief in self._beliefs], axis=-1) / self._units

    def _lead(self, costs: np.ndarray) -> np.ndarray:
        columns = np.moveaxis(costs, -1, 0).copy()
        lead = np.full(costs.shape[:-1], np.inf)
        for point in self._front:
            np.minimum(lead, np.max([at - column for at, column in zip(point, columns, strict=True)], axis=0), out=lead)
        return lead


@cache
def normal_draws(width: int) -> np.ndarray:
    """A fixed Latin hypercube of standard normal draws."""
    quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    return np.random.default_rng(0).permuted(np.tile(quantiles[:, None], width), axis=0)
