"""The models of a history, and the configurations that they predict to be best."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import Metric, Notice
from influence.optimize import Goal, find_optimum, without_failures
from influence.search import Problem
from influence.space import Configuration, Space, input_settings
from influence.study.findings.machine import machine_of
from influence.trials import Purpose, Result

if TYPE_CHECKING:
    from influence.model import Model

_RUNS_FOR_AN_INPUT = 6  # with fewer, a default and a check for every input would crowd out the search
_MOST_INPUTS = 64
_CLOSE = 0.05  # a run within this share of its prediction is no reason to fit the formula again
TIME_LIMIT = 10.0


def fit_models(
    space: Space, history: Sequence[Result], metrics: Iterable[Metric], seed: int, **learning: Any
) -> dict[str, Model]:
    """A model of each metric that a run which succeeded has a value of."""
    from influence.model import fit_model

    models = {}
    for metric in metrics:
        if metric.name not in models and any(seen.status == "ok" and seen.values(metric.name) for seen in history):
            matrix, repeats, status = runs_of(space, history, metric.name)
            machine = machine_of(space, history, metric.name)
            models[metric.name] = fit_model(
                space, matrix, repeats, metric, status=status, seed=seed, machine=machine, **learning
            )
    return models


def shared_models(
    problem: Problem, history: Sequence[Result], metrics: Iterable[Metric], **learning: Any
) -> dict[str, Model]:
    """The same for the runs that have ended, without fitting again what was fitted for this problem before."""
    models: dict[str, Model] = {}
    ended = [seen for seen in history if seen.status != "pending"]
    for metric in metrics:
        if metric.name not in models:
            given = problem.space, ended, [metric], problem.seed
            models |= problem.once(partial(fit_models, *given, **learning), *given, learning)
    return models


def deciding_models(problem: Problem, history: Sequence[Result], **learning: Any) -> dict[str, Model]:
    """A model of each objective and each bounded metric, or none if one of them has no value yet."""
    metrics = (*problem.metrics, *map(Metric, problem.bounded))
    models = shared_models(problem, history, metrics, **learning)
    return models if all(metric.name in models for metric in metrics) else {}


def before(history: Sequence[Result], position: int) -> list[Result]:
    """The history as it stood before the configuration at this position was first run."""
    until = history[position].runs[0].id or math.inf
    return [
        Result(seen.configuration, (seen.runs[0], *(run for run in seen.runs[1:] if run.id < until)))
        for seen in history[:position]
    ]


def verifying_models(problem: Problem, history: Sequence[Result], **learning: Any) -> dict[str, Model]:
    """Those from before the verification under way, for as long as they have predicted every run since."""
    if checks := latest_checks(history):
        models = deciding_models(problem, before(history, checks[0]), **learning)
        later = [seen for seen in history[checks[0] :] if seen.status != "pending"]
        if models and all(_has_predicted(model, later) for model in models.values()):
            return models
    return deciding_models(problem, history, **learning)


def _has_predicted(model: Model, results: Sequence[Result]) -> bool:
    name = model.metric_.name
    values = np.array([seen.medians.get(name, np.nan) if seen.status == "ok" else np.nan for seen in results])
    predicted = model.predict_codes(model.space_.encode(seen.configuration for seen in results))
    return bool((np.abs(predicted - values) <= _CLOSE * np.abs(values)).all())


def latest_checks(history: Sequence[Result]) -> list[int]:
    """The positions of the verification's runs since the last of the search. A larger budget starts a new round."""
    latest = takewhile(lambda at: history[at].purpose in (Purpose.CHECK, Purpose.SIMPLIFY), range(len(history))[::-1])
    return sorted(at for at in latest if history[at].purpose == Purpose.CHECK)


def runs_of(
    space: Space, history: Sequence[Result], metric: str
) -> tuple[np.ndarray, list[tuple[float, ...]], list[str]]:
    """The encoded configurations whose runs have ended, each one's values, and its status."""
    ended = [seen for seen in history if seen.status != "pending"]
    matrix = space.encode(seen.configuration for seen in ended)
    return matrix, [seen.values(metric) for seen in ended], [seen.status for seen in ended]


def best_predicted(problem: Problem, history: Sequence[Result], inputs: Configuration) -> Configuration | None:
    """The favourite for inputs at which nothing has been measured."""
    if not (models := deciding_models(problem, history)):
        return None
    message = f"Nothing has succeeded with the inputs {inputs}, so this configuration is predicted, not measured."
    Notice("predicted", message, "Measure some with ask(inputs=...).").warn()
    return next(iter(favourites(problem, models, inputs, 1, safe=True)), None)


def checked_inputs(problem: Problem) -> list[Configuration]:
    """The settings of the inputs that get a default and a check of their own."""
    if problem.inputs or problem.target:
        return [problem.inputs or problem.target]
    most = _MOST_INPUTS if problem.budget is None else max(1, min(_MOST_INPUTS, problem.budget // _RUNS_FOR_AN_INPUT))
    space = problem.space
    return input_settings(space, most) or [{name: space.default[name] for name in space.inputs}]


def favourites(
    problem: Problem,
    models: Mapping[str, Model],
    inputs: Configuration,
    top: int,
    *,
    safe: bool = False,
) -> list[Configuration]:
    """The configurations predicted best for these inputs. Of a front, the ends come first and then its middle.

    A formula learns only from runs that succeed, so it may favour a place where runs fail. `safe` passes over those.
    """
    signs = {metric.name: metric.sign for metric in problem.metrics}
    goal = Goal(problem.space.restrict(inputs), models, signs, problem.bounds)
    goal = without_failures(goal) if safe else goal
    rows = find_optimum(goal, top, distinct=True, time_limit=TIME_LIMIT, seed=problem.seed).rows
    found = problem.space.decode(rows)
    if len(signs) == 1:
        return found
    middle = sorted(range(len(found)), key=lambda at: abs(at - len(found) / 2))
    turns = zip_longest(range(len(found)), reversed(range(len(found))), middle)
    return [found[at] for at in dict.fromkeys(at for turn in turns for at in turn)]
