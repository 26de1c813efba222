"""The portability aid: passing over what was slow on another machine."""

import numpy as np

from influence.core import Metric
from influence.search.bliss.parameters import BlissParameters
from influence.search.observations import HistoryReader, Observations
from influence.search.problem import Problem
from influence.search.transform import CostTransform

_MOST_LEVELS = 64


class PortabilityAid:
    """A row is passed over if the nearest earlier run is near, and was slow or failed."""

    def __init__(self, problem: Problem, parameters: BlissParameters) -> None:
        self._parameters = parameters
        self._factors = [factor for factor in problem.space.factors if factor.name not in problem.space.inputs]
        self._radius = parameters.near_share * sum(len(factor.settings(_MOST_LEVELS)) for factor in self._factors)
        sources = [HistoryReader(problem).read(source) for source in problem.earlier or [()]]
        self._slow = np.concatenate(
            [_slow(observed, problem.metrics[0], parameters.slow_ratio) for observed in sources]
        )
        self._places = self._positions(np.vstack([observed.matrix for observed in sources]))

    def first_passed(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The first row that is not rejected, or a random one after too many rejections."""
        passed = (row for row in rows[: self._parameters.max_rejections] if not self.rejects(row))
        return next(passed, rows[rng.integers(len(rows))])

    def rejects(self, row: np.ndarray) -> bool:
        if not len(self._places):
            return False
        distances = np.linalg.norm(self._places - self._positions(row[None]), axis=1)
        return bool(distances.min() < self._radius and self._slow[distances == distances.min()].all())

    def _positions(self, matrix: np.ndarray) -> np.ndarray:
        positions = np.zeros((len(matrix), len(self._factors)))
        for at, factor in enumerate(self._factors):
            positions[:, at] = factor.codes(matrix)
            if factor.ordered:
                levels = np.array(factor.options[0].grid(_MOST_LEVELS), float)
                positions[:, at] = np.interp(positions[:, at], levels, np.arange(len(levels)))
        return np.nan_to_num(positions, nan=-1)


def _slow(observed: Observations, metric: Metric, ratio: float) -> np.ndarray:
    slow = ~observed.feasible
    if len(good := observed.values[metric.name][observed.feasible]):
        transform = CostTransform.of(good, metric.sign)
        costs = transform.costs(good)
        slow[observed.feasible] = costs > (costs.min() + np.log(ratio) if transform.ratio else np.median(costs))
    return slow
