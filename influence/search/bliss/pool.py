"""The twelve members of the pool: four kernels, each with three ways of choosing a run."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from influence.search.acquisition import log_improvement

_NUGGET = 1e-4
_LEARNING_ROWS = 48  # are enough for a kernel's one or two settings, and keep a member light
_LENGTHS = (0.1, 100.0)


def _confidence_width(runs: int, dimensions: int) -> float:
    return float(np.sqrt(2 * ((dimensions / 2 + 2) * np.log(runs) + np.log(np.pi**2 / 0.3))))


KERNELS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda kernels: kernels.DotProduct() + kernels.WhiteKernel(0.1, (1e-4, 10.0)),
    "matern": lambda kernels: kernels.Matern(1.0, _LENGTHS, nu=1.5),
    "rbf": lambda kernels: kernels.RBF(1.0, _LENGTHS),
    "quadratic": lambda kernels: kernels.RationalQuadratic(1.0, 1.0, _LENGTHS),
}
ACQUISITIONS: dict[str, Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]] = {
    "ei": lambda mean, deviation, best, _: log_improvement(mean, deviation, best),
    "pi": lambda mean, deviation, best, _: log_ndtr((best - mean) / deviation),
    "ucb": lambda mean, deviation, _, width: width * deviation - mean,
}


@dataclass(frozen=True)
class Member:
    kernel: str
    acquisition: str

    @property
    def name(self) -> str:
        """What the journal says of a run that this member proposed."""
        return f"search {self.kernel}-{self.acquisition}"


POOL = tuple(Member(kernel, acquisition) for kernel in KERNELS for acquisition in ACQUISITIONS)


class FittedMember:
    """A member's Gaussian process, given points and their costs."""

    def __init__(self, member: Member, points: np.ndarray, costs: np.ndarray) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

        self._acquisition = ACQUISITIONS[member.acquisition]
        process = GaussianProcessRegressor(KERNELS[member.kernel](kernels), alpha=_NUGGET, normalize_y=True)
        some = np.unique(np.linspace(0, len(costs) - 1, _LEARNING_ROWS).astype(int))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a setting at its limit is a fit like any other
            process.fit(points[some], costs[some])
        if len(some) < len(costs):
            process.set_params(kernel=process.kernel_, optimizer=None).fit(points, costs)
        self._process = process
        self._best = float(self.predict(points).min())

    def predict(self, points: np.ndarray) -> np.ndarray:
        return self._process.predict(points)

    def appeal(self, points: np.ndarray, runs: int, dimensions: int) -> np.ndarray:
        mean, deviation = self._process.predict(points, return_std=True)
        return self._acquisition(mean, np.maximum(deviation, 1e-9), self._best, _confidence_width(runs, dimensions))
