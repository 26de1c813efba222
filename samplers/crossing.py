"""Give each factor to the sampler that is meant for it, and join their rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from influence.core import InfluenceError
from influence.space.rows import row_key
from samplers.recipe import Recipe
from samplers.registry import look_up
from samplers.repair import repaired
from samplers.task import Rounds, Task
from samplers.views import Projection, Row

_BATCH = 256


def arrange(task: Task, design: Recipe | None) -> tuple[Rounds, bool]:
    """The rounds of a task, and whether they go on until the space is used up.

    With a design, that takes the numbers. A design on its own leaves what it cannot place to another sampler.
    """
    recipe, factors = task.recipe, task.space.factors
    sampler = look_up(recipe)
    chosen = _chosen(task, recipe)
    if design is not None:
        check_crossing(recipe, design)
        first = [f for f in chosen if not factors[f].ordered]
        second = [f for f in _chosen(task, design) if factors[f].ordered]
    else:
        second = [f for f in chosen if sampler.places(factors[f])]
        if factors and len(second) == len(factors):
            return sampler.rounds(task), sampler.endless
        first = [f for f in chosen if not sampler.places(factors[f])]
        recipe, design = Recipe(sampler.beside, recipe.n, recipe.seed), recipe
    return _crossed(task, (recipe, first), (design, second)), False


def check_crossing(*parts: Recipe) -> None:
    for part in parts:
        if look_up(part).adaptive:
            raise InfluenceError(f"{part.name} follows measured values and cannot be crossed", fix="Use it on its own.")


def _chosen(task: Task, recipe: Recipe) -> list[int]:
    return [f for f, factor in enumerate(task.space.factors) if not recipe.only or factor.name in recipe.only]


def _crossed(task: Task, *sides: tuple[Recipe, Sequence[int]]) -> Rounds:
    # Where the two sides clash the features stay and the numbers move, so the numbers need no repair before that.
    first, second = _part(task, *sides[0]), _part(task, *sides[1], lenient=bool(sides[0][1]))
    task.expect(len(first) * len(second))
    both = Projection(task.space, [*sides[0][1], *sides[1][1]])
    keep = sides[0][1] or sides[1][1]

    def rows() -> Iterator[Row | None]:
        total, cycle = len(first) * len(second), math.lcm(len(first), len(second))
        for start in range(0, total, _BATCH):
            # Both sides advance at every step, so that a plan cut short has seen as much of each as it could.
            steps = np.arange(start, min(start + _BATCH, total))
            points = np.hstack([first[steps % len(first)], second[(steps + steps // cycle) % len(second)]])
            yield from repaired(task.space, both.lift(points), keep)

    yield rows()


def _part(task: Task, recipe: Recipe, positions: Sequence[int], lenient: bool = False) -> np.ndarray:
    if not positions:
        return np.empty((1, 0))
    sampler = look_up(recipe)
    whole = len(positions) == len(task.space.factors)
    part = Task(task.space if whole else Projection(task.space, positions, lenient), replace(recipe, only=()))
    most = part.size if sampler.endless else recipe.n
    rows: dict[bytes, Row] = {}
    for row in chain.from_iterable(sampler.rounds(part)):
        if row is not None:
            rows.setdefault(row_key(row), row)
            part.expect(len(rows))
        if len(rows) == most:
            break
    return np.array(list(rows.values()))
