"""The chance that a run succeeds and keeps within the bounds."""

from collections.abc import Mapping

import numpy as np
from scipy.special import log_ndtr

from influence.gp import Covariance
from influence.search.auto.belief import Belief, fit_process
from influence.search.auto.gain import normal_draws
from influence.search.evidence import Evidence
from influence.search.strategy import Problem

# Draws from wider and wider beliefs, with less and less weight, lead the way where no bound is likely to hold.
_WIDENINGS = ((1.0, 1.0), (3.0, 1e-3), (10.0, 1e-6))
_AVERSION = 2.0  # a failed run also teaches nothing about the objective


class FailureRisk:
    """A Gaussian process on whether runs succeeded."""

    def __init__(self, problem: Problem, kernel: Covariance, evidence: Evidence) -> None:
        ended = ~evidence.having("pending")
        succeeded = evidence.having("ok", "stopped")[ended]
        self._process = None
        if not succeeded.all():
            self._process = fit_process(problem.space, kernel, evidence.matrix[ended], succeeded - 0.5)

    def log_safety(self, matrix: np.ndarray) -> np.ndarray:
        return _AVERSION * self.log_chance(matrix)

    def log_chance(self, matrix: np.ndarray) -> np.ndarray:
        if self._process is None:
            return np.zeros(len(matrix))
        mean, deviation = self._process.predict_with_std(matrix)
        return log_ndtr(mean / np.hypot(deviation, self._process.noise_std(matrix[:1])))


class BoundRisk:
    """Tries the bounds on draws from a belief about each metric that they name."""

    def __init__(self, problem: Problem, beliefs: Mapping[str, Belief]) -> None:
        self._problem, self._beliefs = problem, beliefs

    def log_safety(self, matrix: np.ndarray) -> np.ndarray:
        if not self._problem.bounds:
            return np.zeros(len(matrix))
        predictions = [belief.process.predict_with_std(matrix) for belief in self._beliefs.values()]
        draws = normal_draws(len(predictions)).T[:, :, None]
        chance = np.full(len(matrix), 1e-12)
        for width, weight in _WIDENINGS:
            if (chance > 1e-12).all():
                break
            values = {
                name: belief.scale.values(mean + width * deviation * draw)
                for (name, belief), (mean, deviation), draw in zip(
                    self._beliefs.items(), predictions, draws, strict=True
                )
            }
            chance += weight * np.atleast_2d(self._problem.within_bounds(matrix, values)).mean(axis=0)
        return np.log(chance)
