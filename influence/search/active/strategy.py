"""The sampler `active` as the strategy of a study."""

from functools import cached_property

import numpy as np

from influence.optimize import Score
from influence.search.active.design import ActiveDesign
from influence.search.base import ModelBasedStrategy
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.trials import FAILED, Purpose, Trial

_TELLING_BOUND = 5.0  # times the best value


class Refiner:
    """The next run for the formulas of a problem's objectives."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    @cached_property
    def _design(self) -> ActiveDesign:
        return ActiveDesign(self._problem.space.restrict(self._problem.inputs), self._problem.seed)

    def row(self, observed: Observations, penalty: Score | None = None) -> np.ndarray | None:
        """None if every row has been tried. The `penalty` is taken from the logarithm of what a row would teach."""
        values = np.array([observed.values[metric.name] for metric in self._problem.metrics])
        # A stopped run has not failed, and its bound shows which options matter.
        values = np.where(observed.having("ok", "stopped"), values, np.nan)
        failed = observed.having(*FAILED)
        # One that was stopped soon after the best time has not shown how slow its neighbours are.
        best = values[0, observed.having("ok")].min(initial=np.inf)
        vague = observed.having("stopped") & ~(values[0] >= _TELLING_BOUND * best)
        return next(iter(self._design.choose(observed.matrix, values, failed, penalty=penalty, vague=vague)), None)


class ActiveStrategy(ModelBasedStrategy):
    """The sampler "active": every run is the one that teaches the formula most. It does not look for the optimum."""

    name = "active"
    several_objectives = True

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self._refiner = Refiner(problem)

    def _propose(self, observed: Observations) -> Trial | None:
        row = self._refiner.row(observed)
        return None if row is None else self._trial(row, Purpose.REFINE)
