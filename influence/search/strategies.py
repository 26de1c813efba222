"""The search strategies by name. A sampler's name makes a strategy too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from influence.core.errors import InfluenceError, pick
from influence.model.threads import one_thread
from influence.search.auto.strategy import AutoStrategy
from influence.search.bliss.strategy import BlissStrategy, SingleProcessStrategy
from influence.search.sampling import SAMPLERS, SamplingStrategy, is_sampler, recipes
from influence.search.strategy import Observation, Problem, Proposal, Strategy
from samplers import Recipe


@dataclass(frozen=True)
class Search:
    make: Callable[[Problem], Strategy]
    several_objectives: bool = False


STRATEGIES = {
    "auto": Search(AutoStrategy, several_objectives=True),
    "bliss": Search(BlissStrategy),
    "gp": Search(SingleProcessStrategy),
}


def check_strategy(name: str, objectives: int = 1) -> None:
    """Refuse a name that is unknown, or that cannot serve so many objectives."""
    if is_sampler(name):
        recipes(Recipe(name))
        return
    pick(dict.fromkeys([*STRATEGIES, *SAMPLERS]), name, "strategy")
    if objectives > 1 and not STRATEGIES[name].several_objectives:
        raise InfluenceError(f"{name} tunes one metric", fix="Use auto for several, or bound the others.")


def needs_budget(name: str) -> bool:
    """Whether the strategy would go on until the space is used up."""
    return not is_sampler(name) or (name in SAMPLERS and SAMPLERS[name].endless)


def make_strategy(name: str, problem: Problem) -> Strategy:
    check_strategy(name, len(problem.metrics))
    return SamplingStrategy(name, problem) if is_sampler(name) else _OnOneThread(STRATEGIES[name].make(problem))


class _OnOneThread:
    """Threads only slow down algebra on small matrices, and would disturb the runs that are being measured."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def propose(self, history: Sequence[Observation]) -> Proposal | None:
        with one_thread():
            return self._strategy.propose(history)
