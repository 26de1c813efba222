"""What the choices of a run share: the default strategy's step, with the model across inputs."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from influence.optimize import Score
from influence.search.auto.step import MEASURED_STARTS, Step
from influence.search.auto.surrogate import Surrogate
from influence.search.inputs.model import InputSurrogate
from influence.search.observations import Observations
from influence.space import Configuration, rows_with
from influence.trials import Purpose

if TYPE_CHECKING:
    from influence.search.inputs.strategy import InputsStrategy

Choice = tuple[np.ndarray | None, Purpose]


class InputStep(Step):
    """`choose(inputs)` gives the best run for one setting, from what the runs at all settings have shown."""

    def __init__(self, strategy: InputsStrategy, observed: Observations) -> None:
        super().__init__(strategy, observed)
        self._strategy = strategy

    def bound(self, row: np.ndarray) -> float | None:
        """The value before which a run is not to be cut short, if the usual limit would be too low."""
        return None

    def _at(self, inputs: Configuration) -> np.ndarray:
        return rows_with(self._problem.space, self._observed.matrix, inputs)

    def _maximize(self, score: Score, inputs: Configuration) -> np.ndarray | None:
        observed, here = self._observed, self._at(inputs)
        costs = observed.costs(self._metric)
        # The best here, and the best of the other inputs, each against its own input's level.
        best = [np.argsort(np.where(here, costs, np.inf))[: min(MEASURED_STARTS, here.sum())]]
        if observed.feasible[~here].any():
            gaps = self._fitted[0].process.predict(observed.matrix)
            best.append(np.argsort(np.where(observed.feasible & ~here, gaps, np.inf))[:1])
        starts = observed.matrix[np.concatenate(best)]
        return self._strategy.candidates_at(inputs).best(score, observed.matrix, self.rng, inputs, starts)

    @cached_property
    def _fitted(self) -> list[InputSurrogate]:
        metrics = self._problem.metrics
        stretch = self._parameters.stretch * (len(metrics) == 1)
        return [self._strategy.across.fit(self._modelled, one, stretch, timed=one is self._metric) for one in metrics]

    @cached_property
    def _surrogates(self) -> list[Surrogate]:
        return [one.relative for one in self._fitted]

    @cached_property
    def _unstretched(self) -> Surrogate:
        return self._strategy.across.fit(self._modelled, self._metric).relative
