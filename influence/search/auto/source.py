"""One source of earlier measurements, as a model on a scale of its own."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from influence.core import Metric
from influence.search.auto.surrogate import Surrogate, SurrogateModel
from influence.search.cache import RowCache
from influence.search.observations import HistoryReader, Observations
from influence.search.problem import Problem
from influence.space import Configuration, rows_with
from influence.trials import FAILED, Result, problem_of

_MOST_ROWS = 300
_DRAWN = 200


class Source:
    """What was measured elsewhere, seen from one setting of the study's inputs.

    It predicts a configuration's regret: 0 for the source's best, and 1 for a typical one, whatever the machine's
    speed and however much the options mattered there. `unit` is the difference in cost that this 1 stands for.
    """

    def __init__(self, problem: Problem, fit: "SourceFit", inputs: Configuration) -> None:
        space, observed, metric = problem.space, fit.observed, fit.metric
        self._space, self._floor = space, fit.surrogate.transform.floor
        self.process, self.ratio = fit.surrogate.process, fit.surrogate.transform.ratio
        self._columns = [space.index(name) for name in space.inputs]
        here = np.array([space[name].code(inputs[name]) for name in space.inputs])
        # Runs at a single setting of the inputs say nothing of how the others differ.
        self._there = observed.matrix[0, self._columns] if fit.has_one_setting else here
        good = np.flatnonzero(observed.having("ok") & np.isfinite(observed.values[metric.name]))
        elsewhere = ~(rows_with(space, observed.matrix[good], inputs) | fit.has_one_setting)
        costs = metric.sign * observed.values[metric.name][good]
        if elsewhere.any():
            costs[elsewhere] = self._costs(observed.matrix[good[elsewhere]])[0]
        ranked = observed.matrix[good[np.lexsort((costs, elsewhere, ~observed.feasible[good]))]]
        self._best = float(self._costs(ranked[:1])[0][0])
        drawn = self._costs(space.random(_DRAWN, problem.rng(0)))[0]
        self.unit = float(max(np.median(drawn) - self._best, drawn.std(), 1e-6 * fit.surrogate.spread))
        ranked = space.settle(self._moved(ranked, here))
        self.winner: np.ndarray | None = next(iter(ranked[space.valid(ranked)]), None)
        """Its best run that is valid here, within the bounds if any was, as a row at these inputs."""
        self.regret = RowCache(self._regret)

    def _regret(self, matrix: np.ndarray) -> np.ndarray:
        """The mean and the standard deviation at m rows, (2, m)."""
        mean, std = self._costs(matrix)
        return np.array([mean - self._best, std]) / self.unit

    def _costs(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """On the scale of the metric's logarithm, or of the metric itself, without the surrogate's stretch."""
        mean, std = self.process.predict_with_std(self._moved(matrix, self._there))
        return (mean, std) if self._floor is None else (np.exp(mean) + self._floor, np.exp(mean) * std)

    def _moved(self, matrix: np.ndarray, setting: np.ndarray) -> np.ndarray:
        if not self._columns:
            return matrix
        moved = matrix.copy()
        moved[:, self._columns] = setting
        return moved


class SourceFit(NamedTuple):
    """A source's runs and their surrogate, which serves every setting of the inputs."""

    observed: Observations
    metric: Metric
    surrogate: Surrogate
    has_one_setting: bool


def fit_source(problem: Problem, model: SurrogateModel, results: Sequence[Result], metric: Metric) -> SourceFit | None:
    """None unless its runs show that some configuration is better than another."""
    space, observed = problem.space, HistoryReader(problem).read(results)
    values = observed.values[metric.name]
    known = np.isfinite(values) & observed.having("ok", "stopped")
    if not (known & observed.having("ok")).any() or not np.ptp(values[known]):
        return None
    # The order of a file's rows must not matter.
    observed = HistoryReader(problem).read([results[at] for at in np.lexsort((values, *observed.matrix.T))])
    single = len({problem_of(seen.configuration, space.inputs) for seen in results}) == 1
    modelled = _failures_as_worst(observed, metric).thinned(_MOST_ROWS, metric)
    surrogate = Surrogate(model, modelled, metric, stretch=model.parameters.stretch * single, timed=True)
    return SourceFit(observed, metric, surrogate, single)


def _failures_as_worst(observed: Observations, metric: Metric) -> Observations:
    """What failed there is likely to fail here."""
    values, failed = observed.values[metric.name], observed.having(*FAILED)
    worst = metric.sign * np.nanmax(metric.sign * values[~failed])
    changed = {**observed.values, metric.name: np.where(failed, worst, values)}
    return replace(observed, status=np.where(failed, "ok", observed.status), values=changed)
