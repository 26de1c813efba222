"""The models of a history, and the configurations that they favour."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core.metric import Metric
from influence.search.auto.axes import Axes
from influence.search.auto.covariance import AdditiveCovariance
from influence.search.auto.habits import Habits
from influence.search.auto.risk import FailureRisk
from influence.search.auto.strategy import MOST_MODELLED
from influence.search.evidence import EvidenceReader
from influence.search.optimize.goal import Goal
from influence.search.optimize.optimum import find_optimum
from influence.search.strategy import Observation, Problem
from influence.space.inputs import input_settings
from influence.space.option import Configuration
from influence.space.space import Space

if TYPE_CHECKING:
    from influence.model.estimator import InfluenceRegressor

_RUNS_FOR_AN_INPUT = 6  # with fewer, a default and a check for every input would crowd out the search
_MOST_INPUTS = 64
_TIME_LIMIT = 10.0

RowTest = Callable[[np.ndarray], np.ndarray]


def fit_models(
    space: Space, history: Sequence[Observation], metrics: Iterable[Metric], seed: int, **learning: Any
) -> dict[str, InfluenceRegressor]:
    """A model of each metric that a run which succeeded has a value of."""
    from influence.model.fitting import fit_model

    models = {}
    for metric in metrics:
        good = [seen for seen in history if seen.status == "ok" and seen.values.get(metric.name)]
        if good and metric.name not in models:
            matrix = space.encode(seen.configuration for seen in good)
            repeats = [seen.values[metric.name] for seen in good]
            models[metric.name] = fit_model(space, matrix, repeats, metric, seed=seed, **learning)
    return models


def checked_inputs(problem: Problem) -> list[Configuration]:
    """The settings of the inputs that get a default and a check of their own."""
    most = _MOST_INPUTS if problem.budget is None else max(1, min(_MOST_INPUTS, problem.budget // _RUNS_FOR_AN_INPUT))
    space = problem.space
    return input_settings(space, most) or [{name: space.default[name] for name in space.inputs}]


def likely_to_fail(problem: Problem, history: Sequence[Observation]) -> RowTest:
    """A formula learns only from runs that succeed, so it may favour a place where the runs have failed."""
    space, evidence = problem.space, EvidenceReader(problem).read(history).thinned(MOST_MODELLED, problem.metrics[0])
    risk = FailureRisk(problem, AdditiveCovariance(Axes(space, Habits(space), None, None)), evidence)
    return lambda rows: risk.log_chance(rows) < math.log(0.5)


def favourites(
    problem: Problem,
    models: Mapping[str, InfluenceRegressor],
    inputs: Configuration,
    top: int,
    avoid: RowTest | None = None,
) -> list[Configuration]:
    """The configurations predicted best for these inputs. Of a front, the ends come first and then its middle."""
    signs = {metric.name: metric.sign for metric in problem.metrics}
    goal = Goal(problem.space.restrict(inputs), models, signs, problem.bounds)
    optimize = partial(find_optimum, top=top, distinct=True, time_limit=_TIME_LIMIT, seed=problem.seed)
    rows = optimize(goal).rows
    if avoid is not None and len(rows) and avoid(rows).any():  # only then, as it rules out the exact solver
        rows = optimize(replace(goal, avoid=avoid)).rows
    found = problem.space.decode(rows)
    if len(signs) == 1:
        return found
    middle = sorted(range(len(found)), key=lambda at: abs(at - len(found) / 2))
    turns = zip_longest(range(len(found)), reversed(range(len(found))), middle)
    return [found[at] for at in dict.fromkeys(at for turn in turns for at in turn)]
