"""One surrogate across inputs: cost = the input's level + the configuration's effect + an interaction of the two.

The kernel is that of the configurations times one of the inputs. The second says how far two inputs agree, and how
much the configuration matters on each. Both are learned with the other hyperparameters.
"""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from influence.core import Metric
from influence.gp import RBF, Coordinates, GaussianProcess, Hyperparameter, Variance
from influence.search.auto.coordinates import SearchCoordinates
from influence.search.auto.parameters import AutoParameters
from influence.search.auto.prior import OptimumPrior
from influence.search.auto.surrogate import Surrogate, SurrogateModel
from influence.search.cache import RowCache
from influence.search.inputs.parameters import INPUTS
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.search.transform import CostTransform
from influence.space import row_keys


class InputModel:
    """The prior, built on `single`, which is that for one input."""

    def __init__(self, problem: Problem, single: SurrogateModel | None = None) -> None:
        space = problem.space
        if single is None:
            parameters = AutoParameters()
            single = SurrogateModel(SearchCoordinates(space, OptimumPrior(space, parameters)), parameters)
        self.columns = [space.index(name) for name in space.inputs]
        self._usual, self._single = space.encode([space.default]), single.covariance
        self._inputs = axes = Coordinates(space, [at for at, f in enumerate(space.factors) if f.name in space.inputs])
        width = self._single.coordinates(self._usual).shape[1]
        # A number's trend is its first family of axes. A choice has only one.
        self._trends = np.isin(axes.family, axes.family[np.unique(axes.factor, return_index=True)[1]])
        prior, count = copy(self._single.hyperprior), len(axes.family)
        rates = prior.log_normal(INPUTS.disagreement, INPUTS.common_spread) + prior.normal(INPUTS.input_spread, count)
        amplitudes = Variance(slopes=prior.normal(INPUTS.amplitude_spread, count))
        level = Variance(Hyperparameter.fixed(np.log(INPUTS.level_variance)))
        self.configurations = self._single.kernel.on(slice(width))
        self.agreement = RBF(rates, amplitudes).on(slice(width, None))
        self.levels = RBF(Hyperparameter.fixed(np.full(count, np.log(INPUTS.level_rate))), level).on(slice(width, None))
        kernel = self.configurations * self.agreement + self.levels
        self._model = copy(single)
        self._model.covariance = replace(
            self._single, coordinates=RowCache(self._points), kernel=kernel, hyperprior=prior
        )

    def _points(self, rows: np.ndarray) -> np.ndarray:
        """The configuration's axes, on which all inputs look alike, and then the input's."""
        alike = rows.copy()
        alike[:, self.columns] = self._usual[:, self.columns]
        return np.hstack([self._single.coordinates(alike), self._inputs(rows)])

    def trend_axes(self, rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(rows)), self._inputs(rows)[:, self._trends]])

    def fit(self, observed: Observations, metric: Metric, stretch: float = 0.0, timed: bool = True) -> "InputSurrogate":
        """`stretch` and `timed` are as for a `Surrogate`."""
        levels = _Levels(self, observed, metric)
        relative = replace(observed, values={**observed.values, metric.name: levels.relative})
        return InputSurrogate(self, Surrogate(self._model, relative, metric, stretch=stretch, timed=timed), levels)


class _Levels:
    """Inputs may be thousands of times apart, so a run is modelled relative to the best cost at its own input.

    An input with one value, or none, takes its level from the trend of the others.
    """

    def __init__(self, model: InputModel, observed: Observations, metric: Metric) -> None:
        self._model, values = model, observed.values[metric.name]
        finite = np.isfinite(values)
        self.transform = CostTransform.of(values[finite], metric.sign)
        known = finite & observed.having("ok")
        rows, costs = observed.matrix[known], self.transform.costs(values[known])
        self._slopes = np.linalg.lstsq(model.trend_axes(rows), costs, rcond=None)[0]
        self._slopes[0] += np.min(costs - model.trend_axes(rows) @ self._slopes, initial=0.0)
        by_input: dict[bytes, list[float]] = {}
        for key, cost in zip(row_keys(rows[:, model.columns]), costs, strict=True):
            by_input.setdefault(key, []).append(cost)
        self._best = {key: min(found) for key, found in by_input.items() if len(found) > 1}
        self.relative = self.transform.values(self.transform.costs(values) - self(observed.matrix))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        trend, keys = self._model.trend_axes(rows) @ self._slopes, row_keys(rows[:, self._model.columns])
        return np.array([self._best.get(key, usual) for key, usual in zip(keys, trend, strict=True)])


class InputSurrogate:
    """The posterior. `relative` predicts a run against the best at its input. Rows have the shape (m, options)."""

    def __init__(self, model: InputModel, relative: Surrogate, levels: _Levels) -> None:
        self.model, self.relative, self.levels = model, relative, levels
        self.process: GaussianProcess = relative.process
        self.scale = float(self.process.y.std()) or 1.0

    def costs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation, each (m,), of the cost: the signed logarithm of a positive metric.

        That holds for a fit without `stretch`.
        """
        mean, std = self.process.predict_with_std(rows)
        return self.levels(rows) + mean, std

    def points(self, rows: np.ndarray) -> np.ndarray:
        return self.process.covariance.coordinates(rows) - self.process.origin

    @cached_property
    def whitening(self) -> np.ndarray:
        """(n, n). The squared length of a covariance with the n runs, times this, is the variance they explain."""
        return self.process.whiten(np.eye(len(self.process.y))).T

    def explained(self, points: np.ndarray) -> np.ndarray:
        """The whitened covariance of m points with the runs, (m, n)."""
        return self.process.covariance.kernel(self.process.theta, points, self.process.points) @ self.whitening

    def variance(self, points: np.ndarray, explained: np.ndarray, *, noisy: bool) -> np.ndarray:
        """That of the true value or of a run, in units of `scale`, (m,)."""
        covariance, theta = self.process.covariance, self.process.theta
        true = np.maximum(covariance.kernel.diagonal(theta, points) - np.sum(explained**2, axis=1), 1e-12)
        return true + covariance.noise_variance(theta, points) * noisy

    def share_told(self, runs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The share of the variance at each `wanted` row that a run of the matching row would remove, (m,)."""
        left, right = self.points(runs), self.points(wanted)
        first, second = self.explained(left), self.explained(right)
        prior = self.process.covariance.kernel(self.process.theta, left, right).diagonal()
        covariance = prior - np.sum(first * second, axis=1)
        variances = self.variance(left, first, noisy=True) * self.variance(right, second, noisy=False)
        return np.minimum(covariance**2 / variances, 1.0)
