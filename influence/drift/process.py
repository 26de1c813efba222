"""One Gaussian process for all runs: log value = the configuration's effect + the machine's + independent noise."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from influence.core import MAD_TO_DEVIATION
from influence.drift.kernels import Same
from influence.drift.parameters import PARAMETERS
from influence.drift.repeats import MachinePrior, Variation
from influence.drift.timeline import COLUMNS, CONFIGURATION, Series
from influence.gp import RBF, Constant, Coordinates, Covariance, GaussianProcess, Hyperprior, Kernel, Linear, Variance
from influence.space import Space
from influence.trials import Identity, Trial, identity


class Axes:
    """The points of a study's runs: their columns in the timeline, and then the coordinates of their configurations."""

    def __init__(self, space: Space) -> None:
        self.space, self.coordinates = space, Coordinates(space)
        self._known: dict[Identity, np.ndarray] = {}

    def points(self, series: Series, runs: Sequence[Trial]) -> np.ndarray:
        chosen = [runs[place].configuration for place in series.places]
        keys = list(map(identity, chosen))
        if new := {key: one for key, one in zip(keys, chosen, strict=True) if key not in self._known}:
            self._known.update(zip(new, self.coordinates(self.space.encode(new.values())), strict=True))
        return np.hstack([series.points, [self._known[key] for key in keys]])

    def kernel(self, prior: Hyperprior) -> Kernel:
        """Effects that add up, interactions, and what is a configuration's own. The first two share their options."""
        axes, spread = self.coordinates, PARAMETERS.common_spread
        own = Same(Variance(prior.log_normal(PARAMETERS.own_variance, spread))).on([CONFIGURATION])
        importance = prior.normal(PARAMETERS.factor_spread, axes.factors)[axes.factor]
        importance += prior.normal(PARAMETERS.family_spread, axes.families)[axes.family]
        weights, rates = (
            prior.log_normal(total / max(axes.factors, 1), spread) + importance
            for total in (PARAMETERS.additive_variance, PARAMETERS.decay_rate)
        )
        interactions = RBF(rates, Variance(prior.log_normal(PARAMETERS.interaction_variance, spread)))
        return (Linear(weights) + interactions).on(slice(COLUMNS, None)) + own


@dataclass(frozen=True, eq=False)
class JointProcess:
    """The hyperparameters, and the `origin`, `mean` and `deviation` that standardise points and logarithms."""

    machine: MachinePrior
    covariance: Covariance
    theta: np.ndarray
    origin: np.ndarray
    mean: float
    deviation: float

    @classmethod
    def fit(cls, points: np.ndarray, y: np.ndarray, centre: Variation, axes: Axes | None) -> JointProcess:
        """Without `axes`, all configurations are taken to be alike."""
        prior = Hyperprior()
        machine = MachinePrior(prior, centre, PARAMETERS.anchored_spread, y.var(), points)
        kernel = machine.kernel + Constant()
        covariance = Covariance(np.asarray, kernel + axes.kernel(prior) if axes else kernel, machine.noise, prior, 1e-9)
        scales = points.mean(axis=0), float(y.mean()), float(y.std())
        first = cls(machine, covariance, np.zeros(prior.size), *scales)
        weights = first.solve(points, y)[1]
        theta = GaussianProcess(covariance, points, y, weights).fit(PARAMETERS.fit_steps, len(y)).theta
        return cls(machine, covariance, theta, *scales)

    def solve(self, points: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the targets' covariance, (n, n), and weights, (n,), that give each wild run more noise."""
        points, targets = points - self.origin, (y - self.mean) / self.deviation
        gram = self.covariance.kernel(self.theta, points, points)
        noise = self.covariance.noise_variance(self.theta, points)
        extra = np.zeros(len(y))
        precision = _inverse(gram + np.diag(noise))
        # A wild run makes its neighbours look wild too, so they are set aside one at a time.
        for _ in range(len(y) // 10 + 1):
            variances = 1 / precision.diagonal()
            scores = np.abs(precision @ targets) * np.sqrt(variances)
            limit = PARAMETERS.outlier_score * max(MAD_TO_DEVIATION * np.median(scores), 1.0)
            if scores[worst := scores.argmax()] <= limit:
                break
            more = variances[worst] * (scores[worst] ** 2 - 1)
            column = precision[worst].copy()
            precision -= np.outer(column, column) / (1 / more + column[worst])
            extra[worst] += more
        return precision, noise / (noise + extra)

    def factors(
        self, points: np.ndarray, y: np.ndarray, usual: np.ndarray, others: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The machine's part in each logarithm, and its standard error: for these runs, and then at `others`.

        It is 0 on average over the `usual` rows. A run has no say in its own part, so neither its luck nor what is
        special about its configuration is removed with it.
        """
        precision, count = self.solve(points, y)[0], len(y)
        alpha = precision @ ((y - self.mean) / self.deviation)
        wanted = np.vstack([points[:, :COLUMNS], others]) - self.origin[:COLUMNS]
        gram = self.machine.kernel(self.theta, wanted, wanted)
        cross = gram - gram[usual].mean(axis=0)
        variances = cross.diagonal() - cross[:, usual].mean(axis=1)
        gains = cross[:, :count] @ precision
        parts = cross[:, :count] @ alpha
        variances -= np.einsum("ij,ij->i", gains, cross[:, :count])
        own = gains.diagonal() / precision.diagonal()
        parts[:count] -= own * alpha
        variances[:count] += own * gains.diagonal()
        return self.deviation * parts, self.deviation * np.sqrt(np.maximum(variances, 0))

    def description_length(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
        return GaussianProcess(self.covariance, points, y, weights, self.theta).description_length()

    def evidence(self, points: np.ndarray, y: np.ndarray) -> float:
        """By how many nats the runs are likelier than if the machine's part were independent noise too."""
        weights, points = self.solve(points, y)[1], points - self.origin
        machine, targets = self.machine.kernel(self.theta, points, points), (y - self.mean) / self.deviation
        whole = self.covariance.kernel(self.theta, points, points)
        whole = whole + np.diag(self.covariance.noise_variance(self.theta, points) / weights)
        steady = whole - machine + (machine.diagonal().mean() - machine.mean()) * np.eye(len(y))
        first, second = (np.linalg.slogdet(one)[1] + targets @ np.linalg.solve(one, targets) for one in (steady, whole))
        return float(first - second) / 2


def _inverse(covariance: np.ndarray) -> np.ndarray:
    covariance.flat[:: len(covariance) + 1] += 1e-11 * covariance.diagonal().max()
    triangle = lapack.dpotri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
    return triangle + np.tril(triangle, -1).T
