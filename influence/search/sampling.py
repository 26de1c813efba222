"""The samplers, as plans for a space and as strategies of a study."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from influence.core import InfluenceError, pick
from influence.search.problem import Problem
from influence.space import Space, row_key
from influence.trials import Purpose, Result, Trial
from samplers import Recipe
from samplers.crossing import check_crossing
from samplers.plan import Plan
from samplers.registry import SAMPLERS, look_up
from samplers.task import Task
from samplers.views import FactorView

__all__ = ["ACTIVE", "SAMPLERS", "SamplingStrategy", "draw", "is_sampler", "recipes", "works_in_rounds"]

ACTIVE = "active"  # needs a Gaussian process, which lies above the package `samplers`
_CROSS = "+"

Runs = Iterable[tuple[np.ndarray, Sequence[float]]]  # rows with their repeats, lower being better; none if it failed


def is_sampler(name: str) -> bool:
    return isinstance(name, str) and (name in SAMPLERS or _CROSS in name)


def works_in_rounds(name: str) -> bool:
    """Whether a sampler's later rows depend on the values of its earlier ones."""
    return name == ACTIVE or SAMPLERS[name].adaptive


def recipes(asked: Recipe) -> tuple[Recipe, Recipe | None]:
    """Split a name such as `pair-wise+box-behnken`, giving each setting to the part that takes it."""
    names = [name.strip() for name in asked.name.split(_CROSS)]
    if len(names) > 2:
        raise InfluenceError(f"{len(names)} samplers are crossed", fix="Cross two, as in pair-wise+box-behnken.")
    for name in names:
        pick(dict.fromkeys([*SAMPLERS, ACTIVE]), name, "sampling strategy")
    if ACTIVE in names and len(names) > 1:
        raise InfluenceError(f"{ACTIVE} follows measured values and cannot be crossed", fix="Use it on its own.")
    if ACTIVE in names and asked.settings:
        raise InfluenceError(f"{ACTIVE} has no setting {min(asked.settings)!r}", fix="Leave it out.")
    if len(names) == 1:
        return replace(asked, name=names[0]), None
    # The design has first claim, since levels are about numbers. The first part refuses what neither takes.
    claimed = asked.settings.intersection(SAMPLERS[names[1]].takes)
    recipe, design = _without(asked, names[0], claimed), _without(asked, names[1], asked.settings - claimed)
    check_crossing(recipe, design)
    return recipe, design


def _without(recipe: Recipe, name: str, settings: set[str]) -> Recipe:
    cleared: dict[str, Any] = dict.fromkeys(settings)
    return replace(recipe, name=name, **cleared)


def draw(space: Space, recipe: Recipe, design: Recipe | None = None, measured: Runs | None = None) -> np.ndarray:
    """A matrix of distinct, valid rows: the rounds that need no values, or the next round after `measured`.

    With a `design`, that places the numbers, and each of its points is joined with each of the recipe's.
    """
    if recipe.name == ACTIVE:
        return _active_round(space, recipe, list(measured or ()))
    view = FactorView(space)
    known = None if measured is None else {row_key(view.fold(row[None])[0]): values for row, values in measured}
    most = recipe.n
    if known is not None and look_up(recipe).adaptive:
        recipe = replace(recipe, n=None)  # here it limits one round, and is no budget to share among them
    plan = Plan(view, _by_factor(space, recipe), design and _by_factor(space, design), known)
    return view.unfold(plan.rows(most))


def _active_round(space: Space, recipe: Recipe, measured: Sequence[tuple[np.ndarray, Sequence[float]]]) -> np.ndarray:
    from influence.gp import one_thread
    from influence.search.active.design import DESIGN, ActiveDesign, round_of

    tried = np.array([row for row, _ in measured]).reshape(len(measured), len(space.options))
    values = np.array([np.median(repeats) if len(repeats) else np.nan for _, repeats in measured])
    # A round by hand costs the user's time, so none is smaller than the first.
    count = recipe.n or max(DESIGN.first_round, len(round_of(len(tried))))
    Task(FactorView(space), recipe).expect(count)
    with one_thread():
        return ActiveDesign(space, recipe.seed).choose(tried, values[None], np.isnan(values), count)


def _by_factor(space: Space, recipe: Recipe) -> Recipe:
    """`only` names options, and a sampler knows factors."""
    columns = {space.index(name) for name in recipe.only}
    names = tuple(factor.name for factor in space.factors if columns.intersection(factor.columns))
    return replace(recipe, only=names or recipe.only)


class SamplingStrategy:
    """Proposes a sampler's rows, and waits for each round to be told before it starts the next.

    Args:
        name: That of a sampler, or of two that are crossed, as in "pair-wise+box-behnken".

    Example:
        >>> from influence.search import SamplingStrategy
        >>> space = Space.from_dict({"options": {"x": [1, 2, 3, 4]}})
        >>> study = Study(space, SamplingStrategy("random"), budget=2)
        >>> len(list(iter(study.ask, None)))
        2
    """

    def __init__(self, name: str) -> None:
        recipes(Recipe(name))
        self.name = name

    def prepare(self, problem: Problem) -> None:
        self._space, self._metric = problem.space.restrict(problem.inputs), problem.metrics[0]
        self._view = FactorView(self._space)
        self._recipes = recipes(Recipe(self.name, problem.budget or None, problem.seed))
        self._inputs = problem.inputs.items()
        self._start()

    def _start(self) -> None:
        self._read: list[tuple[Result, bytes]] = []
        self._pending: set[bytes] = set()
        self._measured: dict[bytes, Sequence[float]] = {}
        self._plan = Plan(self._view, *self._recipes, self._measured)

    def propose(self, history: Sequence[Result]) -> Trial | None:
        self._catch_up(
            [seen for seen in history if self._inputs <= seen.configuration.items()] if self._inputs else history
        )
        row = next((row for row in self._plan.wanted() if row_key(row) not in self._pending), None)
        if row is None:
            return None
        return Trial(self._space.decode(self._view.unfold(row[None]))[0], purpose=Purpose.SEARCH, source=self.name)

    def _catch_up(self, history: Sequence[Result]) -> None:
        """Read only what has changed, unless this is no continuation of the history seen so far."""
        changed = [at for at, (old, _) in enumerate(self._read[: len(history)]) if history[at] is not old]
        if len(history) < len(self._read) or any(
            history[at].configuration != self._read[at][0].configuration for at in changed
        ):
            self._start()
            changed = []
        fresh = history[len(self._read) :]
        rows = self._view.fold(self._space.encode(seen.configuration for seen in fresh)) if fresh else ()
        changed += range(len(self._read), len(history))
        self._read += zip(fresh, map(row_key, rows), strict=True)
        for at in changed:
            seen, name = self._read[at] = history[at], self._read[at][1]
            if seen.status == "pending":
                self._pending.add(name)
            else:
                self._pending.discard(name)
                self._measured[name] = [self._metric.sign * value for value in seen.values(self._metric.name)]
