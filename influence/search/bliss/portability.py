"""The portability aid: passing over what was slow on another machine."""

import numpy as np

from influence.core import Metric
from influence.search.evidence import Evidence, EvidenceReader, is_ratio_scale
from influence.search.strategy import Problem

_SLOW = 2.0  # times the best
_NEAR = 0.05  # of the number of levels of all factors
_MOST_LEVELS = 64


class PortabilityAid:
    """A row is passed over if the nearest earlier run is near, and was slow or failed."""

    def __init__(self, problem: Problem) -> None:
        self._factors = [factor for factor in problem.space.factors if factor.name not in problem.space.inputs]
        self._radius = _NEAR * sum(len(factor.settings(_MOST_LEVELS)) for factor in self._factors)
        sources = [EvidenceReader(problem).read(source) for source in problem.earlier or [()]]
        self._slow = np.concatenate([_slow(evidence, problem.metrics[0]) for evidence in sources])
        self._places = self._positions(np.vstack([evidence.matrix for evidence in sources]))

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


def _slow(evidence: Evidence, metric: Metric) -> np.ndarray:
    slow = ~evidence.feasible
    if len(good := evidence.values[metric.name][evidence.feasible]):
        ratio = is_ratio_scale(good)
        costs = metric.sign * (np.log(good) if ratio else good)
        slow[evidence.feasible] = costs > (costs.min() + np.log(_SLOW) if ratio else np.median(costs))
    return slow
