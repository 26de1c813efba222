"""Strategies as objects, and the names that stand for the built-in ones. A sampler's name makes a strategy too."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Protocol

from influence.core import InfluenceError, brief, listed, located, pick
from influence.search.active.strategy import ActiveStrategy
from influence.search.auto.strategy import AutoStrategy
from influence.search.bliss.strategy import BlissStrategy, GPStrategy
from influence.search.inputs.strategy import InputsStrategy, has_several_inputs
from influence.search.problem import Problem
from influence.search.sampling import SAMPLERS, SamplingStrategy, is_sampler
from influence.trials import Purpose, Result, Trial

STRATEGIES = {strategy.name: strategy for strategy in (AutoStrategy, BlissStrategy, GPStrategy, ActiveStrategy)}
_BUILT_IN = (*STRATEGIES.values(), InputsStrategy, SamplingStrategy)


class Strategy(Protocol):
    """Any object with `propose`.

    If it also has `prepare(problem)`, each problem gets a shallow copy of it, on which that is called first. So one
    object serves several studies, or several settings of the inputs, and what `prepare` sets stays apart.
    """

    def propose(self, history: Sequence[Result]) -> Mapping[str, Any] | Trial | None:
        """The next run, or None when there is none to make before the pending ones have ended."""


StrategyLike = str | Strategy


def check_strategy(strategy: StrategyLike, objectives: int = 1) -> Any:
    """The strategy as an object. Refuses one that is unknown, or that cannot serve so many objectives."""
    if isinstance(strategy, str):
        if is_sampler(strategy):
            return SamplingStrategy(strategy)
        pick(dict.fromkeys([*STRATEGIES, *SAMPLERS]), strategy, "strategy")
        strategy = STRATEGIES[strategy]()
    if isinstance(strategy, type) or not callable(getattr(strategy, "propose", None)):
        fix = 'Give a name such as "auto", or an object that has the method propose(history).'
        raise InfluenceError(f"{brief(strategy)} is not a strategy", fix=fix)
    if objectives > 1 and not getattr(strategy, "several_objectives", True):
        fix = "Use auto for several, or bound the others."
        raise InfluenceError(f"{strategy_name(strategy)} tunes one metric", fix=fix)
    return strategy


def strategy_name(strategy: Any) -> str:
    """What a study's folder records. The command line can go on with a built-in strategy, by its name."""
    if isinstance(strategy, str):
        return strategy
    return strategy.name if type(strategy) in _BUILT_IN else type(strategy).__name__


def needs_budget(strategy: StrategyLike) -> bool:
    """Whether the strategy would go on until the space is used up."""
    name = strategy_name(strategy)
    return not is_sampler(name) or (name in SAMPLERS and SAMPLERS[name].endless)


def chooses_inputs(given: StrategyLike, problem: Problem) -> bool:
    """Whether the strategy weighs a run at one input against a run at another. Others stay at a target."""
    return strategy_name(given) == AutoStrategy.name and has_several_inputs(problem)


def make_strategy(given: StrategyLike, problem: Problem) -> "_Checked":
    """The strategy, prepared for this problem."""
    strategy = check_strategy(given, len(problem.metrics))
    if chooses_inputs(strategy, problem):
        strategy = InputsStrategy(strategy.parameters)
    elif problem.target and not problem.inputs:
        problem = replace(problem, inputs=problem.target)
    if hasattr(strategy, "prepare"):
        strategy = copy(strategy)
        strategy.prepare(problem)
    return strategy if type(strategy) in _BUILT_IN else _Checked(strategy, problem)


class _Checked:
    """Turns what a user's strategy proposes into a trial, and refuses an invalid one."""

    def __init__(self, strategy: Strategy, problem: Problem) -> None:
        self._strategy, self._problem = strategy, problem

    def propose(self, history: Sequence[Result]) -> Trial | None:
        space = self._problem.space
        if (proposed := self._strategy.propose(tuple(history))) is None:
            return None
        trial = proposed if isinstance(proposed, Trial) else Trial(dict(proposed), purpose=Purpose.SEARCH)
        with located("the strategy's proposal"):
            configuration = space.normalise(trial.configuration | self._problem.inputs)
            if broken := space.violations(configuration):
                raise InfluenceError(f"{configuration} breaks {listed(broken)}", fix="Propose only valid ones.")
        return replace(trial, configuration=configuration)
