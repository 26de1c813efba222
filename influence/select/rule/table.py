"""Each configuration's cost at each input. A study measures few of those pairs, and its surrogate predicts the rest."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from influence.core import Metric, Noise
from influence.model import Measured, Neighbours
from influence.search import HistoryReader, InputModel, InputSurrogate, Problem
from influence.space import distinct_rows, row_keys
from influence.trials import Result

_MOST_PAIRS = 50_000
_FEWEST_CANDIDATES = 16
_PESSIMISM = 1.0  # standard deviations: a configuration that was run wins over one that only promises as much


class Pairs(NamedTuple):
    """Arrays of one shape. `mean` is a log ratio, or else in units of `Costs.unit`; `std` is 0 where it is measured.

    A pair is `usable` if it is valid, and neither `failed` nor is expected to. To break a bound counts as failing.
    """

    mean: np.ndarray
    std: np.ndarray
    measured: np.ndarray
    failed: np.ndarray
    usable: np.ndarray

    @property
    def cautious(self) -> np.ndarray:
        """NaN where it is not usable."""
        return np.where(self.usable, self.mean + _PESSIMISM * self.std, np.nan)


class Costs:
    """What some results say of the first objective. At least one of them must be feasible."""

    def __init__(self, problem: Problem, results: Sequence[Result]) -> None:
        self.problem, self.results, self.observed = problem, results, HistoryReader(problem).read(results)
        self.is_input = np.isin(problem.space.names, problem.space.inputs)
        observed, metric = self.observed, problem.metrics[0]
        self._runs = Measured(observed.matrix, observed.status, observed.values[metric.name], observed.repeats)

    @cached_property
    def _surrogate(self) -> InputSurrogate:
        return InputModel(self.problem).fit(self.observed, self.problem.metrics[0])

    @cached_property
    def _bounded(self) -> dict[str, InputSurrogate]:
        problem = self.problem
        return {name: InputModel(problem).fit(self.observed, Metric(name), timed=False) for name in problem.bounded}

    @cached_property
    def unit(self) -> float | None:
        """The amount of the metric that a cost of 1 stands for. None if costs are logarithms."""
        return (
            None if self._surrogate.levels.transform.ratio else float(np.std(self._runs.values[self._runs.ok])) or 1.0
        )

    @property
    def noise(self) -> float:
        """The standard deviation of the difference between two runs' costs. It is 0 if nothing was repeated."""
        repeats = (one.values(self.problem.metrics[0].name) for one in self.results if one.status == "ok")
        return 2**0.5 * Noise.robust(repeats, relative=self.unit is None).deviation / (self.unit or 1)

    @cached_property
    def settings(self) -> np.ndarray:
        """The codes (settings, inputs) of the inputs at which a run was feasible."""
        return distinct_rows(self.observed.matrix[self.observed.feasible][:, self.is_input])

    @cached_property
    def setting_of(self) -> np.ndarray:
        """Each result's position in `settings`, or -1."""
        places = {key: at for at, key in enumerate(row_keys(self.settings))}
        return np.array([places.get(key, -1) for key in row_keys(self.observed.matrix[:, self.is_input])])

    @cached_property
    def candidates(self) -> np.ndarray:
        """A row for each configuration that was feasible at some input. Of too many, those nearest to the best."""
        good = np.flatnonzero(self.observed.feasible)
        costs, setting = self._surrogate.levels.transform.costs(self._runs.values[good]), self.setting_of[good]
        best = np.full(len(self.settings), np.inf)
        np.minimum.at(best, setting, costs)
        rows = self.observed.matrix[good[np.argsort(costs - best[setting], kind="stable")]]
        first = {key: at for at, key in reversed(list(enumerate(row_keys(rows[:, ~self.is_input]))))}
        return rows[sorted(first.values())[: max(_MOST_PAIRS // len(self.settings), _FEWEST_CANDIDATES)]]

    @cached_property
    def table(self) -> Pairs:
        """Of shape (settings, candidates)."""
        count, width = len(self.settings), len(self.candidates)
        pairs = self.at(np.tile(self.candidates, (count, 1)), np.repeat(self.settings, width, axis=0))
        return Pairs(*(part.reshape(count, width) for part in pairs))

    def at(self, configurations: np.ndarray, settings: np.ndarray) -> Pairs:
        """The i-th configuration, whose own inputs are ignored, at the i-th setting."""
        rows, runs = configurations.copy(), self._runs
        rows[:, self.is_input] = settings
        mean, std = self._surrogate.costs(rows)
        known = runs.at(rows)
        stopped = (known.status == "stopped") & np.isfinite(known.values)
        measured = known.ok & np.isfinite(known.values)
        mean[measured], std[measured] = self._surrogate.levels.transform.costs(known.values[measured]), 0.0
        mean[stopped] = np.maximum(mean[stopped], self._surrogate.levels.transform.costs(known.values[stopped]))
        feasible = np.append(self.observed.feasible, False)[runs.find(rows)]
        failed = known.failed | (known.ok & ~feasible)
        usable = feasible | (self.problem.space.valid(rows) & ~failed & self._may_succeed(rows))
        return Pairs(mean / (self.unit or 1), std / (self.unit or 1), measured, failed, usable)

    def _may_succeed(self, rows: np.ndarray) -> np.ndarray:
        """A configuration that failed on one input is trusted only on those where it was seen to succeed."""
        problem, runs = self.problem, self._runs
        lost = set(row_keys(runs.matrix[runs.failed][:, ~self.is_input]))
        good = np.array([key not in lost for key in row_keys(rows[:, ~self.is_input])], bool)
        neighbours = Neighbours(problem.space, runs, partial(_values, self._surrogate, 0.0), problem.space.names)
        good &= neighbours.failures(rows) == ""
        for side in (-_PESSIMISM, _PESSIMISM):
            good &= problem.within_bounds(rows, {name: _values(one, side, rows) for name, one in self._bounded.items()})
        return good


def _values(surrogate: InputSurrogate, deviations: float, rows: np.ndarray) -> np.ndarray:
    mean, std = surrogate.costs(rows)
    return surrogate.levels.transform.values(mean + deviations * std)
