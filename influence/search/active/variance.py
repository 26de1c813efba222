"""How much a run would lower a Gaussian process's variance over a space (Cohn's criterion, or I-optimality)."""

from copy import copy
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from influence.gp import Covariance


class VarianceReduction:
    """The prior at the `candidates`, and at the `reference` rows that stand for the space.

    All rows are encoded, and the kernel is stationary.
    """

    def __init__(
        self, covariance: Covariance, theta: np.ndarray, candidates: np.ndarray, reference: np.ndarray
    ) -> None:
        self._covariance, self._kernel, self._theta = covariance, covariance.kernel, theta
        self._points, self._targets = covariance.coordinates(candidates), covariance.coordinates(reference)
        self._noise = covariance.noise_variance(theta, self._points)
        self._own = self._kernel.diagonal(theta, self._points) + self._noise
        self._theirs = self._kernel.diagonal(theta, self._targets) + covariance.noise_variance(theta, self._targets)
        self._cross = self._kernel(theta, self._points, self._targets)
        self._explained = np.empty((0, len(candidates)))  # rows of the Cholesky factor

    def given(self, tried: np.ndarray) -> Self:
        """From the prior, a copy that is the posterior given runs at these rows, whose values it does not need."""
        posterior, theta = copy(self), self._theta
        if len(tried):
            known = self._covariance.coordinates(tried)
            gram = self._kernel(theta, known, known)
            noise = self._covariance.noise_variance(theta, known) + 1e-11 * gram.diagonal().max()
            factor = np.linalg.cholesky(gram + np.diag(noise))
            own, theirs = (
                solve_triangular(factor, self._kernel(theta, points, known).T, lower=True, check_finite=False)
                for points in (self._points, self._targets)
            )
            posterior._explain(own, theirs)
        return posterior

    def gains(self, weights: np.ndarray) -> np.ndarray:
        """For each candidate, the share by which its run would lower the mean standard deviation, (candidates,).

        That is what a mean absolute error follows. The mean variance would favour the few least known rows.
        The mean is over the reference rows, with these `weights`.
        """
        weights = weights / np.sqrt(self._theirs)
        return np.square(self._cross) @ weights / self._own / (2 * weights @ self._theirs)

    def add(self, at: int) -> None:
        """Take this candidate as run."""
        prior = self._kernel(self._theta, self._points, self._points[[at]])[:, 0]
        own = prior - self._explained[:, at] @ self._explained
        self._explain(own[None] / np.sqrt(self._own[at]), self._cross[[at]] / np.sqrt(self._own[at]))

    def _explain(self, own: np.ndarray, theirs: np.ndarray) -> None:
        self._explained, self._cross = np.vstack([self._explained, own]), self._cross - own.T @ theirs
        self._own = np.maximum(self._own - (own**2).sum(axis=0), self._noise)
        self._theirs = np.maximum(self._theirs - (theirs**2).sum(axis=0), 1e-12)
