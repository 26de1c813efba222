"""The parts of the acquisition function. Each maps m encoded rows, (m, options), to a logarithm, (m,)."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtri

from influence.gp import GaussianProcess
from influence.search.acquisition import log_expected_improvement
from influence.search.auto.surrogate import Surrogate
from influence.search.problem import Problem

_DRAWS = 32
# Pairs of a factor on the standard deviation and a weight. The wider draws rank rows where no bound is likely to hold.
_WIDENINGS = ((1.0, 1.0), (3.0, 1e-3), (10.0, 1e-6))


class ExpectedImprovement:
    """The improvement is on the best posterior mean at the `incumbents`, so that a lucky run does not set the bar."""

    def __init__(self, surrogates: Sequence[Surrogate], incumbents: np.ndarray, std_factor: float) -> None:
        (self._surrogate,), self._std_factor = surrogates, std_factor
        self._best = float(self._surrogate.process.predict(incumbents).min())

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        mean, std = self._surrogate.process.predict_with_std(matrix)
        return log_expected_improvement(mean, self._std_factor * std, self._best)

    def relative(self, log_improvement: float) -> float:
        """An improvement as a share of the best value."""
        return self._surrogate.transform.relative_gain(self._best, np.exp(log_improvement))


def log_probability_of_success(process: GaussianProcess, matrix: np.ndarray) -> np.ndarray:
    """`process` has positive targets for the runs that succeeded, and negative ones for those that failed."""
    mean, std = process.predict_with_std(matrix)
    return log_ndtr(mean / np.hypot(std, process.noise_std(matrix[:1])))


def log_probability_of_bounds(problem: Problem, surrogates: Mapping[str, Surrogate], matrix: np.ndarray) -> np.ndarray:
    """Evaluates the bounds on draws from the surrogate of each metric that they name."""
    predictions = [surrogate.process.predict_with_std(matrix) for surrogate in surrogates.values()]
    draws = _normal_draws(len(predictions)).T[:, :, None]
    probability = np.full(len(matrix), 1e-12)
    for width, weight in _WIDENINGS:
        if (probability > 1e-12).all():
            break
        values = {
            name: surrogates[name].transform.values(mean + width * std * draw)
            for name, (mean, std), draw in zip(surrogates, predictions, draws, strict=True)
        }
        probability += weight * np.atleast_2d(problem.within_bounds(matrix, values)).mean(axis=0)
    return np.log(probability)


@cache
def _normal_draws(width: int) -> np.ndarray:
    """A fixed Latin hypercube of standard normal draws, (draws, width)."""
    quantiles = ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    return np.random.default_rng(0).permuted(np.tile(quantiles[:, None], width), axis=0)
