"""The strategies that choose an input together with a configuration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from influence.core import InfluenceError
from influence.gp import one_thread
from influence.optimize import Score
from influence.search.active.strategy import Refiner
from influence.search.auto.parameters import AutoParameters
from influence.search.auto.strategy import AutoStrategy
from influence.search.cache import RowCache
from influence.search.candidates import CandidateRows
from influence.search.inputs.across import AcrossStep
from influence.search.inputs.aims import settings_across
from influence.search.inputs.each import EachStep
from influence.search.inputs.model import InputModel
from influence.search.inputs.parameters import INPUTS
from influence.search.inputs.target import TargetStep, opening_input
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.space import Configuration, input_settings
from influence.trials import FAILED, Purpose, Result, Trial

_MOST_CACHED = 64  # settings with their candidates
_PERIOD = 8  # runs for each input, after which a study without a budget confirms its leader


def has_several_inputs(problem: Problem) -> bool:
    return bool(problem.space.inputs) and input_settings(problem.space, 1) is None


class InputsStrategy(AutoStrategy):
    """What "auto" is for a space whose inputs have several settings."""

    def __init__(self, parameters: AutoParameters) -> None:
        self.parameters = parameters

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self.across = InputModel(problem, self.model)
        self._candidates: dict[tuple[object, ...], CandidateRows] = {}
        # The formula's runs would be dear at a target.
        self.refiner = _StepRefiner(
            replace(problem, inputs=opening_input(problem)) if self._aims_at_target else problem
        )

    @property
    def _aims_at_target(self) -> bool:
        return bool(self.problem.target) and not self.problem.inputs

    def _propose(self, observed: Observations) -> Trial | None:
        kind = TargetStep if self._aims_at_target else EachStep if self.problem.across == "each" else AcrossStep
        row, purpose = (step := kind(self, observed)).next_run()
        return None if row is None else replace(self._trial(row, purpose), bound=step.bound(row))

    def candidates_at(self, inputs: Configuration) -> CandidateRows:
        """A space may be small enough to be scored whole at one setting, and not at all of them."""
        if (key := tuple(inputs.items())) not in self._candidates:
            if len(self._candidates) >= _MOST_CACHED:
                self._candidates.clear()
            self._candidates[key] = CandidateRows(replace(self.problem, space=self.problem.space.restrict(inputs)))
        return self._candidates[key]

    @cached_property
    def valid_everywhere(self) -> RowCache:
        return RowCache(settings_across(self.problem).valid_everywhere)

    @cached_property
    def fullest_setting(self) -> int:
        """The one at which the most options are active, so that a configuration for it says most about the others."""
        settings = settings_across(self.problem)
        return int(np.isnan(settings.spread(self.problem.space.random(32, self.problem.rng(0)))).sum((0, 2)).argmin())


class _StepRefiner(Refiner):
    """Several settings may ask for the formula's run in one step."""

    _last: tuple[Observations, np.ndarray | None] | None = None

    def row(self, observed: Observations, penalty: Score | None = None) -> np.ndarray | None:
        if self._last is None or self._last[0] is not observed:
            self._last = observed, super().row(observed, penalty)
        return self._last[1]


class Confirmation:
    """The end of a search for one winner across inputs, whatever its strategy: the leader is run on all of them."""

    def __init__(self, problem: Problem, strategy: object) -> None:
        """It shares the models of the study's `strategy`, if that is the default one."""
        self._problem, self._count = problem, len(settings_across(problem))
        if problem.budget is not None and problem.budget <= self._count:
            cause = (
                f"a budget of {problem.budget} cannot compare configurations and confirm one on {self._count} inputs"
            )
            raise InfluenceError(cause, fix=f"Give a budget of about {6 * self._count}, or list fewer inputs.")
        if not isinstance(strategy, InputsStrategy):
            strategy = InputsStrategy(AutoParameters())
            strategy.prepare(problem)
        self._strategy = strategy

    def is_due(self, history: Sequence[Result]) -> bool:
        """Where runs fail, the first leader may well do so too, and runs for a second are held back."""
        count, budget = self._count, self._problem.budget
        if budget is None:
            return -len(history) % (_PERIOD * count) <= count < len(history)
        risky = bool(self._problem.bounds) or any(seen.status in FAILED for seen in history)
        slack = min((INPUTS.slack + risky) * count + 1, (budget - count) / 3)
        return budget - len(history) <= count + slack

    def propose(self, history: Sequence[Result]) -> Trial | None:
        """Once the winner is confirmed, the rest of a budget goes to the inputs' own best, which it is held against."""
        budget, strategy = self._problem.budget, self._strategy
        left = np.inf if budget is None else max(budget - len(history), 0)
        with one_thread():
            step = AcrossStep(strategy, strategy.reader.read(history))
            row, purpose = step.confirmation(left)
            waiting = any(seen.status == "pending" for seen in history)
            if row is None and 0 < left < np.inf and not waiting and self.is_due(history):
                row, purpose = EachStep.next_run(step)[0], Purpose.SEARCH
        return None if row is None else Trial(self._problem.space.decode(row[None])[0], purpose=purpose)
