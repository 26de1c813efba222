"""The search strategies by name. A sampler's name makes a strategy too."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol
from weakref import WeakValueDictionary

from influence.core import InfluenceError, brief, listed, located, pick
from influence.model import one_thread
from influence.search.auto.strategy import AutoStrategy
from influence.search.bliss.strategy import BlissStrategy, SingleProcessStrategy
from influence.search.sampling import SAMPLERS, SamplingStrategy, is_sampler, recipes
from influence.search.strategy import Problem, Strategy
from influence.trials import Purpose, Result, Trial
from samplers import Recipe


@dataclass(frozen=True)
class _Known:
    make: Callable[[Problem], Strategy]
    several_objectives: bool = False


STRATEGIES = {
    "auto": _Known(AutoStrategy, several_objectives=True),
    "bliss": _Known(BlissStrategy),
    "gp": _Known(SingleProcessStrategy),
}


class UserStrategy(Protocol):
    """A strategy that is given as an object. If it has `prepare(problem)`, that is called before the first proposal."""

    def propose(self, history: Sequence[Result]) -> Mapping[str, Any] | Trial | None: ...


StrategyLike = str | UserStrategy


def check_strategy(name: StrategyLike, objectives: int = 1) -> None:
    """Refuse a name that is unknown, or that cannot serve so many objectives."""
    if not isinstance(name, str):
        if isinstance(name, type) or not callable(getattr(name, "propose", None)):
            fix = 'Give a name such as "auto", or an object that has the method propose(history).'
            raise InfluenceError(f"{brief(name)} is not a strategy", fix=fix)
        return
    if is_sampler(name):
        recipes(Recipe(name))
        return
    pick(dict.fromkeys([*STRATEGIES, *SAMPLERS]), name, "strategy")
    if objectives > 1 and not STRATEGIES[name].several_objectives:
        raise InfluenceError(f"{name} tunes one metric", fix="Use auto for several, or bound the others.")


def needs_budget(name: StrategyLike) -> bool:
    """Whether the strategy would go on until the space is used up."""
    return not isinstance(name, str) or not is_sampler(name) or (name in SAMPLERS and SAMPLERS[name].endless)


def make_strategy(name: StrategyLike, problem: Problem) -> Strategy:
    check_strategy(name, len(problem.metrics))
    if not isinstance(name, str):
        return _Given(name, problem)
    return SamplingStrategy(name, problem) if is_sampler(name) else _OnOneThread(STRATEGIES[name].make(problem))


class _Given:
    """Checks what a strategy object proposes. The object may serve several problems in turn."""

    def __init__(self, strategy: UserStrategy, problem: Problem) -> None:
        self._strategy, self._problem = strategy, problem

    def propose(self, history: Sequence[Result]) -> Trial | None:
        space = self._problem.space
        if hasattr(self._strategy, "prepare") and _PREPARED.get(id(self._strategy)) is not self:
            _PREPARED[id(self._strategy)] = self
            self._strategy.prepare(self._problem)
        if (proposed := self._strategy.propose(tuple(history))) is None:
            return None
        trial = proposed if isinstance(proposed, Trial) else Trial(dict(proposed), purpose=Purpose.SEARCH)
        with located("the strategy's proposal"):
            configuration = space.normalise(trial.configuration | self._problem.inputs)
            if broken := space.violations(configuration):
                raise InfluenceError(f"{configuration} breaks {listed(broken)}", fix="Propose only valid ones.")
        return replace(trial, configuration=configuration)


_PREPARED: WeakValueDictionary[int, _Given] = WeakValueDictionary()  # by strategy, whose problem it was last given


class _OnOneThread:
    """Threads only slow down algebra on small matrices, and would disturb the runs that are being measured."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def propose(self, history: Sequence[Result]) -> Trial | None:
        with one_thread():
            return self._strategy.propose(history)
