"""Learning a rule: a few configurations that serve all measured inputs, and a selector's tree among them."""

import math

import numpy as np

from influence.select.learning.lattice import Lattice, make_lattice
from influence.select.learning.models import Smoothing
from influence.select.learning.policy import Policy, score_algorithms
from influence.select.learning.rules import make_tree
from influence.select.reading import count_column, input_space, size_column
from influence.select.rule.conditions import condition_of
from influence.select.rule.rule import Rule
from influence.select.rule.table import Costs
from influence.select.selector import Selector, leaves, renamed
from influence.select.timings import Timings
from influence.space import Space

_MOST_CONFIGURATIONS = 8  # unless it takes more to have one for each input
_WORTHWHILE = 0.01  # what one more must save in the mean log cost, divided by the root of the inputs that there are
_UNSERVED = 1e6  # the loss at an input for which none is usable


def learn_rule(costs: Costs) -> Rule:
    space, table = costs.problem.space, costs.table
    served = table.usable.any(axis=1)
    logs = table.cautious[served]
    losses = logs - np.nanmin(logs, axis=1, keepdims=True)
    kept = _portfolio(np.nan_to_num(losses, nan=_UNSERVED))
    inputs = input_space(space, space.inputs)
    count = count_column(inputs)
    points, failed = points_of(space, costs.settings[served]), table.failed[served][:, kept]
    timings = Timings(
        inputs, tuple(map(str, kept)), points, logs[:, kept], failed, None, count, size_column(inputs, count)
    )
    lattice = _with_unknown_levels(make_lattice(timings, costs.problem.seed), inputs)
    scores = score_algorithms(timings, lattice.points, Policy(Smoothing(), 0.0))[0]
    tree = make_tree(timings, lattice, scores, costs.noise)
    used = sorted({int(name) for _, name in leaves(tree)}, key=lambda at: (np.nanmean(losses[:, at]), at))
    numbers = {str(at): str(number) for number, at in enumerate(used)}
    selector = Selector(inputs, renamed(tree, numbers.__getitem__), tuple(numbers.values()), None, None, None)
    return Rule(
        space, selector, costs.candidates[used], tuple(condition_of(space, costs.candidates[at]) for at in used)
    )


def points_of(space: Space, settings: np.ndarray) -> np.ndarray:
    """Settings as a rule is given them: an inactive input is at its default, or off."""
    usual = [0.0 if space[name].boolean else space.defaults[space.index(name)] for name in space.inputs]
    return np.where(np.isnan(settings), usual, settings)


def _portfolio(losses: np.ndarray) -> list[int]:
    """Greedily, the columns that lower the mean of each row's least loss most."""
    kept = [int(losses.mean(axis=0).argmin())]
    while True:
        least = losses[:, kept].min(axis=1, keepdims=True)
        gains = np.maximum(least - losses, 0).mean(axis=0)
        full = len(kept) >= _MOST_CONFIGURATIONS and least.max() < _UNSERVED
        if full or gains.max() < _WORTHWHILE * min(1, math.sqrt(4 / len(losses))):
            return kept
        kept.append(int(gains.argmax()))


def _with_unknown_levels(lattice: Lattice, inputs: Space) -> Lattice:
    """Add the points of a level that no choice lists. It is equally far from all, so what is best on average wins."""
    points = lattice.points
    for column, option in enumerate(inputs.options):
        if option.categorical:
            unknown = points[points[:, column] == points[0, column]]
            unknown[:, column] = len(option.values)
            points = np.vstack([points, unknown])
    return lattice._replace(points=points)
