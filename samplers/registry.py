"""The table of samplers."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from influence.core import InfluenceError
from influence.space import Factor
from samplers import chance, covering, distance, uniform
from samplers.designs import classical, optimal
from samplers.heuristics import function_learning, interactions
from samplers.recipe import Recipe
from samplers.task import Rounds, Task


@dataclass(frozen=True)
class Sampler:
    """`takes` names the settings of a recipe that it reads, and `places` says whether it can place a factor.

    The sampler `beside` takes any other factors. An `endless` sampler goes on until the space is used up, and an
    `adaptive` one is nothing without measured values.
    """

    rounds: Callable[[Task], Rounds]
    takes: tuple[str, ...] = ()
    places: Callable[[Factor], bool] = lambda factor: True
    beside: str = "feature-wise"
    endless: bool = False
    adaptive: bool = False


_ordered = attrgetter("ordered")

SAMPLERS = {
    "feature-wise": Sampler(interactions.feature_wise),
    "pair-wise": Sampler(interactions.pair_wise),
    "higher-order": Sampler(interactions.higher_order, adaptive=True),
    "hot-spot": Sampler(interactions.hot_spot, adaptive=True),
    "function-learning": Sampler(function_learning.function_learning, adaptive=True),
    "negative-feature-wise": Sampler(interactions.negative_feature_wise),
    "t-wise": Sampler(interactions.t_wise, ("t",)),
    "all": Sampler(chance.everything),
    "random": Sampler(chance.random, endless=True),
    "uniform": Sampler(uniform.uniform, endless=True),
    "covering": Sampler(covering.covering, ("t", "levels")),
    "distance-based": Sampler(distance.distance_based, endless=True),
    "distribution-aware": Sampler(distance.distribution_aware, ("distribution",), endless=True),
    "full-factorial": Sampler(classical.full_factorial),
    "factorial": Sampler(classical.factorial, ("levels",), places=_ordered, beside="all"),
    "grid": Sampler(classical.grid, ("share",), places=_ordered, beside="all"),
    "one-factor-at-a-time": Sampler(classical.one_factor_at_a_time, ("levels",)),
    "central-composite": Sampler(classical.central_composite, places=_ordered),
    "box-behnken": Sampler(classical.box_behnken, places=_ordered),
    "plackett-burman": Sampler(classical.plackett_burman, ("levels",), places=lambda factor: not factor.categorical),
    "d-optimal": Sampler(optimal.d_optimal),
    "latin-hypercube": Sampler(classical.latin_hypercube),
    "sobol": Sampler(classical.sobol),
}


def look_up(recipe: Recipe) -> Sampler:
    """The recipe's sampler, which must have a use for each of its settings."""
    if recipe.name not in SAMPLERS:
        raise InfluenceError(f"unknown sampler {recipe.name!r}", fix=f"Use one of: {', '.join(SAMPLERS)}.")
    sampler = SAMPLERS[recipe.name]
    for setting in sorted(recipe.settings - set(sampler.takes)):
        users = ", ".join(name for name, other in SAMPLERS.items() if setting in other.takes)
        raise InfluenceError(f"{recipe.name} has no setting {setting!r}", fix=f"Leave it out, or use one of: {users}.")
    return sampler
