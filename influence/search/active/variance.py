"""How much a run would lower a Gaussian process's variance over a space (Cohn's criterion, or I-optimality)."""

import numpy as np
from scipy.linalg import solve_triangular

from influence.gp import Covariance


class VarianceReduction:
    """The posterior given runs at the `tried` rows, whose values it does not need.

    The `reference` rows stand for the space, each with its `weights` entry. All rows are encoded, and the kernel is
    stationary.
    """

    def __init__(
        self,
        covariance: Covariance,
        theta: np.ndarray,
        tried: np.ndarray,
        candidates: np.ndarray,
        reference: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        self._kernel, self._theta, self._weights = covariance.kernel, theta, weights
        self._points, targets = covariance.coordinates(candidates), covariance.coordinates(reference)
        self._noise = covariance.noise_variance(theta, self._points)
        self._own = self._kernel.diagonal(theta, self._points) + self._noise
        self._theirs = self._kernel.diagonal(theta, targets) + covariance.noise_variance(theta, targets)
        self._cross = np.array(self._kernel(theta, self._points, targets))
        self._explained = [np.empty((0, len(candidates)))]  # rows of the Cholesky factor, in blocks
        if len(tried):
            known = covariance.coordinates(tried)
            gram = self._kernel(theta, known, known)
            noise = covariance.noise_variance(theta, known) + 1e-11 * gram.diagonal().max()
            factor = np.linalg.cholesky(gram + np.diag(noise))
            own, theirs = (
                solve_triangular(factor, self._kernel(theta, points, known).T, lower=True, check_finite=False)
                for points in (self._points, targets)
            )
            self._explain(own, theirs)

    def gains(self) -> np.ndarray:
        """For each candidate, the share by which its run would lower the mean standard deviation, (candidates,).

        That is what a mean absolute error follows. The mean variance would favour the few least known rows.
        """
        weights = self._weights / np.sqrt(self._theirs)
        return self._cross**2 @ weights / self._own / (2 * weights @ self._theirs)

    def add(self, at: int) -> None:
        """Take this candidate as run."""
        prior = self._kernel(self._theta, self._points, self._points[[at]])[:, 0]
        own = prior - sum(block[:, at] @ block for block in self._explained)
        self._explain(own[None] / np.sqrt(self._own[at]), self._cross[[at]] / np.sqrt(self._own[at]))

    def _explain(self, own: np.ndarray, theirs: np.ndarray) -> None:
        self._explained.append(own)
        self._cross -= own.T @ theirs
        self._own = np.maximum(self._own - (own**2).sum(axis=0), self._noise)
        self._theirs = np.maximum(self._theirs - (theirs**2).sum(axis=0), 1e-12)
