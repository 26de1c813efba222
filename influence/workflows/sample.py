"""From a space, and perhaps the measurements so far, to a plan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from influence.core import BETTER, Goal, InfluenceError, Notice, listed
from influence.formats import read_dataset, read_space, read_table, write_table
from influence.search import SAMPLERS, Runs, draw, is_sampler, recipes
from influence.space import Space
from influence.trials import group_runs
from samplers import Recipe


@dataclass(frozen=True)
class SamplingPlan:
    space: Space
    matrix: np.ndarray
    notices: tuple[Notice, ...]


def sample_file(
    path: Path,
    recipe: Recipe,
    *,
    fix: Mapping[str, str] | None = None,
    where: Sequence[str] = (),
    measured: Sequence[Path] = (),
    metric: str | None = None,
    goal: Goal | None = None,
) -> SamplingPlan:
    """The rounds that need no measurements, or the next round after those in the `measured` files."""
    if not is_sampler(recipe.name):
        _refuse_search(recipe.name)
    if not measured and (metric or goal):
        cause = "--metric, --maximize and --minimize describe measurements"
        raise InfluenceError(cause, fix="Add --measured, or leave them out.")
    parts = recipes(recipe)
    whole, found = read_space(path)
    notices = list(found)
    space = whole.restrict(fix, where)
    space.check()
    runs = _read_runs(measured, whole, metric, goal, notices) if measured else None
    matrix = draw(space, *parts, measured=runs)
    if runs is not None and not len(matrix):
        notices.append(Notice("complete", f"{recipe.name} has nothing left to measure.", "Go on with influence fit."))
    elif parts[1] is None and SAMPLERS[parts[0].name].adaptive:
        message = f"{recipe.name} works in rounds."
        notices.append(Notice("rounds", message, "Measure this plan, then sample again with --measured for the next."))
    if recipe.n is not None and len(matrix) < recipe.n and runs is None:
        notices.append(Notice("short", f"{recipe.name} has only {len(matrix):,} configurations in this space."))
    return SamplingPlan(space, matrix, tuple(notices))


def _refuse_search(name: str) -> None:
    from influence.search import STRATEGIES

    if name in STRATEGIES:
        raise InfluenceError(
            f"{name} chooses each run from the ones before, so it has no plan",
            fix=f"Use influence tune --strategy {name}, or a sampler such as covering.",
        )


def write_plan(plan: SamplingPlan, path: Path) -> None:
    """Write the plan, but never over one that results have been added to."""
    try:
        columns = set(read_table(path).cells.columns) if path.is_file() else set()
    except InfluenceError:
        columns = set()
    if columns & set(plan.space.names) and (added := sorted(columns - set(plan.space.names))):
        cause = f"this file may hold measurements: it has columns that are not options ({listed(added, 3)})"
        raise InfluenceError(cause, where=path, fix="Name another file, or delete this one.")
    write_table(path, plan.space.frame(plan.matrix))


def _read_runs(
    paths: Sequence[Path], space: Space, metric: str | None, goal: Goal | None, notices: list[Notice]
) -> Runs:
    datasets = [read_dataset(path, space=space, metric=metric) for path in paths]
    notices += [notice for dataset in datasets for notice in dataset.notices]
    target = datasets[0].objective(goal)
    for dataset in datasets:
        if dataset.metrics[0].name != target.name:
            cause = f"its metric is {dataset.metrics[0].name!r}, and that of {paths[0]} is {target.name!r}"
            raise InfluenceError(cause, where=dataset.path, fix="Name one with --metric.")
    notices.append(Notice("goal", f"The measurements are of {target.name}; {BETTER[target.goal]}."))
    results = group_runs(run for dataset in datasets for run in dataset.measurements)
    values = [[target.sign * value for value in result.values(target.name)] for result in results]
    return zip(space.encode(result.configuration for result in results), values, strict=True)
