"""A winner for each input: the next run goes to the input at which it promises most."""

from itertools import islice

import numpy as np

from influence.search.auto.acquisition import ExpectedImprovement
from influence.search.inputs.parameters import INPUTS
from influence.search.inputs.step import Choice, InputStep
from influence.space import Configuration
from influence.trials import Purpose


class EachStep(InputStep):
    """The least measured settings compete, so that a step does not grow dearer with the number of inputs."""

    def next_run(self) -> Choice:
        if self._problem.inputs:
            return self.choose(self._problem.inputs)
        settings = self._strategy.candidates.least_measured(self._observed, self.rng)
        choices = ((inputs, *self.choose(inputs)) for inputs in settings)
        possible = ((inputs, row, purpose) for inputs, row, purpose in choices if row is not None)
        if (first := next(possible, None)) is None:
            return self.choose({})  # a range of inputs has more settings than the few that are searched
        if first[2] == Purpose.START or len(self._problem.metrics) > 1 or not self._incumbents(first[0]).size:
            return first[1:]
        rivals = [first, *islice(possible, INPUTS.rivals - 1)]
        searches = [one for one in rivals if one[2] == Purpose.SEARCH and self._incumbents(one[0]).size]
        return max(searches, key=lambda one: self._promise(*one[:2]), default=first)[1:]

    def _incumbents(self, inputs: Configuration) -> np.ndarray:
        return self._observed.matrix[self._observed.feasible & self._at(inputs)]

    def _promise(self, inputs: Configuration, row: np.ndarray) -> float:
        """The log expected improvement, divided by the runs there: the model knows least where they are few."""
        improvement = ExpectedImprovement(self._surrogates, self._incumbents(inputs), self._parameters.std_factor)
        return float((improvement(row[None]) + self._log_feasible(row[None]))[0] - np.log(self._at(inputs).sum()))
