"""The surrogate: a Gaussian process that predicts one metric from the runs so far."""

import numpy as np

from influence.core import Metric
from influence.gp import (
    RBF,
    CensoredProcess,
    Constant,
    Covariance,
    GaussianProcess,
    Hyperparameter,
    Hyperprior,
    Linear,
    Variance,
)
from influence.search.auto.coordinates import SearchCoordinates
from influence.search.auto.parameters import AutoParameters
from influence.search.cache import RowCache
from influence.search.observations import Observations
from influence.search.transform import CostTransform

_MANY_CELLS = 60_000  # runs times axes, from which a fit gets half the steps


class SurrogateModel:
    """The prior of every surrogate of a search: a linear kernel for effects that add up, and an RBF for interactions.

    The two share each factor's importance, so an option with a large effect is expected to interact too.
    """

    def __init__(self, axes: SearchCoordinates, parameters: AutoParameters) -> None:
        self.parameters, self._width = parameters, len(axes.family)
        prior = Hyperprior()
        # The more options there are, the smaller the share of them that matters.
        spread = parameters.factor_spread * np.sqrt(max(1, np.log(axes.factors + 1) / 2.2))
        importance = prior.normal(spread, axes.factor.max() + 1)[axes.factor]
        importance += prior.normal(parameters.family_spread, axes.families)[axes.family]

        def by_axis(total: float) -> Hyperparameter:
            common = prior.log_normal(total / max(axes.factors, 1), parameters.common_spread)
            return common + importance + prior.normal(parameters.kernel_spread, axes.families)[axes.family]

        additive = Linear(by_axis(parameters.additive_variance))
        rates = by_axis(parameters.decay_rate)[np.arange(count := len(axes.interactions))]
        rates += Hyperparameter.fixed(np.log(np.maximum(axes.interactions, 1e-12)))
        interactions = RBF(rates, Variance(prior.log_normal(parameters.interaction_variance, parameters.common_spread)))
        noise = Variance(prior.log_normal(parameters.noise_variance, parameters.noise_spread))
        kernel = additive + interactions.on(slice(count)) + Constant()
        self.covariance = Covariance(RowCache(axes), kernel, noise, prior, jitter=1e-6)

    def fit(
        self,
        matrix: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        censored: np.ndarray | None = None,
    ) -> GaussianProcess:
        """Fit the hyperparameters afresh, so that a search that was resumed goes on as one that was not.

        The `censored` targets are lower bounds.
        """
        steps = self.parameters.fit_steps // (1 if len(targets) * self._width < _MANY_CELLS else 2)
        censored = np.zeros(len(targets), bool) if censored is None else censored
        process = CensoredProcess(self.covariance, matrix, targets, censored, weights)
        return process.fit(steps if np.ptp(targets) > 0 else 0).process


class Surrogate:
    """A Gaussian process on a metric's costs. `spread` is the standard deviation of the measured ones.

    Runs without a value count as a little worse than predicted, so that the next proposal goes elsewhere. For the
    `timed` metric, a stopped run is a censored observation, and a timeout no better than the median: counting it as
    the worst would hide an optimum next to a setting that hangs.
    """

    def __init__(
        self, model: SurrogateModel, observed: Observations, metric: Metric, *, stretch: float, timed: bool
    ) -> None:
        values = observed.values[metric.name]
        finished = np.isfinite(values) & observed.having("ok")
        # A bound below every value, as when the study's time ran out, says next to nothing.
        censored = observed.having("stopped") & (values >= values[finished].min(initial=np.inf))
        censored &= timed and metric.sign > 0
        known = finished | censored
        self.transform = CostTransform.of(values[known], metric.sign, stretch)
        costs = np.zeros(len(observed))
        costs[known] = self.transform.costs(values[known])
        weights = np.maximum(observed.repeats, 1.0)
        self.spread = float(np.std(costs[known] - costs[known][0])) if known.any() else 0.0
        theta = None
        if known.any():
            self.process = model.fit(observed.matrix[known], costs[known], weights[known], censored[known])
            if known.all():
                return
            theta = self.process.theta
            mean, std = self.process.predict_with_std(observed.matrix[~known])
            slow = observed.having("timeout", "stopped")[~known] & timed
            least = np.where(slow, np.median(costs[known]), -np.inf)
            costs[~known] = np.maximum(mean + model.parameters.pessimism * std, least)
            costs[known], weights[known] = self.process.y, self.process.weights
        self.process = GaussianProcess(model.covariance, observed.matrix, costs, weights, theta)
