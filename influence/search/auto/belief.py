"""What the runs so far say about one metric everywhere else."""

import numpy as np

from influence.core import Metric
from influence.gp import Covariance, GaussianProcess, Priors
from influence.search.evidence import Evidence
from influence.search.scale import Scale
from influence.space import Space

_STEPS = 15
_MANY_CELLS = 60_000  # runs times coordinates, from which a fit gets half the steps
_CAUTION = 0.5  # standard deviations by which a run without a value is taken to be worse than predicted


class Belief:
    """A Gaussian process on a metric's costs.

    Runs without a value count as a little worse than predicted, so that the next proposal goes elsewhere. For the
    `timed` metric, a stopped run counts as its lower bound, and a timeout as no better than the median: counting it as
    the worst would hide an optimum next to a setting that hangs.
    """

    def __init__(
        self, space: Space, kernel: Covariance, evidence: Evidence, metric: Metric, *, stretch: bool, timed: bool
    ) -> None:
        values = evidence.values[metric.name]
        known = np.isfinite(values) & (evidence.having("ok", "stopped") if timed else evidence.having("ok"))
        self.scale = Scale.of(values[known], metric.sign, stretch=stretch)
        costs = np.zeros(len(evidence))
        costs[known] = self.scale.costs(values[known])
        weights = np.maximum(evidence.repeats, 1)
        self.spread = float(np.std(costs[known] - costs[known][0])) if known.any() else 0.0
        settings = None
        if known.any():
            process = fit_process(space, kernel, evidence.matrix[known], costs[known], weights[known])
            settings = process.settings
            if not known.all():
                mean, deviation = process.predict_with_std(evidence.matrix[~known])
                slow = evidence.having("timeout", "stopped")[~known] & timed
                least = np.where(slow, np.median(costs[known]), -np.inf)
                costs[~known] = np.maximum(mean + _CAUTION * deviation, least)
        self.process = GaussianProcess(space, evidence.matrix, costs, Priors(), weights, settings, kernel=kernel)


def fit_process(
    space: Space, kernel: Covariance, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
) -> GaussianProcess:
    """Learn the settings afresh, so that a search that was resumed goes on as one that was not."""
    steps = _STEPS if len(targets) * len(kernel.axes.family) < _MANY_CELLS else _STEPS // 2
    steps = steps if np.ptp(targets) > 0 else 0
    return GaussianProcess.fit(space, matrix, targets, weights=weights, steps=steps, kernel=kernel)
