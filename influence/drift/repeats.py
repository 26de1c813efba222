"""How the machine varies, from repeats alone. Which configurations a search chose, and when, plays no part here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from influence.core import MAD_TO_DEVIATION
from influence.drift.kernels import Exponential, Same
from influence.drift.parameters import PARAMETERS
from influence.drift.timeline import CONFIGURATION, NODE, OVERLAP, POSITION, Series, Timeline
from influence.gp import Covariance, GaussianProcess, Hyperparameter, Hyperprior, Kernel, Linear, Variance
from influence.trials import Trial

_FREE = 100.0  # the variance of a configuration's effect, against that of its repeats: nothing is assumed of it
_WILD = 4.0  # robust standard deviations, at which a repeat is capped


@dataclass(frozen=True)
class Variation:
    """The variances of a logarithm that come from the machine, and over how many runs its drift forgets."""

    drift: float
    node: float
    overlap: float
    noise: float
    length: float

    @property
    def systematic(self) -> float:
        return self.drift + self.node + self.overlap

    @classmethod
    def expected(cls, variance: float) -> Variation:
        """What is assumed of a machine on which repeats have this variance."""
        shares = (PARAMETERS.drift_share, PARAMETERS.node_share, PARAMETERS.overlap_share, PARAMETERS.noise_share)
        drift, node, overlap, noise = (variance * share for share in shares)
        return cls(drift, node, overlap, noise, PARAMETERS.length)


class MachinePrior:
    """The machine's kernel and its noise, for targets that were divided by the root of `scale`."""

    def __init__(self, prior: Hyperprior, centre: Variation, spread: float, scale: float, points: np.ndarray) -> None:
        self._units = [scale, scale, scale, scale, 1.0]
        self._logs = [
            prior.log_normal(at / unit, spread) for at, unit in zip(astuple(centre), self._units, strict=True)
        ]
        drift, node, overlap, noise, length = self._logs
        self.noise = Variance(noise)
        self.kernel: Kernel = Exponential(Variance(drift), length).on([POSITION])
        if np.ptp(points[:, NODE]):
            self.kernel += Same(Variance(node)).on([NODE])
        if np.ptp(points[:, OVERLAP]):
            self.kernel += Linear(overlap).on([OVERLAP])

    def variation(self, theta: np.ndarray) -> Variation:
        return Variation(*(math.exp(log(theta)[0]) * unit for log, unit in zip(self._logs, self._units, strict=True)))


@dataclass(frozen=True)
class Repeats:
    """`shared` is the variance that a run has in common with the next, and `evidence` the nats that speak for any."""

    variation: Variation
    shared: float
    evidence: float

    @classmethod
    def of(cls, series: Series) -> Repeats | None:
        """None if no repeat differs from another."""
        series = series.take(series.repeated())
        if not (series.y != series.y[series.previous]).any():
            return None
        y, groups = _about_medians(series), series.groups
        freedom, means = len(y) - groups.max() - 1, np.bincount(groups, y) / np.bincount(groups)
        y -= means[groups]
        variance, prior = float(y @ y / freedom), Hyperprior()
        machine = MachinePrior(prior, Variation.expected(variance), PARAMETERS.spread, y.var(), series.points)
        free = Same(Variance(Hyperparameter.fixed(math.log(_FREE)))).on([CONFIGURATION])
        covariance = Covariance(np.asarray, free + machine.kernel, machine.noise, prior)
        fitted = GaussianProcess(covariance, series.points, y).fit(PARAMETERS.fit_steps)
        white = Variance(Hyperparameter.fixed(math.log(variance / y.var())))
        steady = GaussianProcess(Covariance(np.asarray, free, white, Hyperprior()), series.points, y)
        found = machine.variation(fitted.theta)
        evidence = steady.description_length() - fitted.description_length()
        return cls(found, found.drift * math.exp(-1 / found.length), evidence)


def removable_variance(runs: Sequence[Trial], metric: str) -> float:
    """How much of a run's variance a reference run beside it would show."""
    series = Timeline(runs).series(metric)
    return repeats.shared if series and (repeats := Repeats.of(series)) else 0.0


def _about_medians(series: Series) -> np.ndarray:
    """One disturbed run must not pass for a restless machine, so it is capped."""
    groups = series.groups
    gaps = series.y - np.array([np.median(series.y[groups == group]) for group in range(groups.max() + 1)])[groups]
    limit = _WILD * MAD_TO_DEVIATION * np.median(np.abs(gaps[gaps != 0]))
    return np.clip(gaps, -limit, limit)
