"""Asking saved models for their best configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from influence.core.errors import InfluenceError, listed
from influence.core.notices import Notice
from influence.model.estimator import InfluenceRegressor
from influence.search.bounds import narrow
from influence.search.optimize.goal import Goal
from influence.search.optimize.optimum import TIME_LIMIT, Optimum, find_optimum
from influence.space.expression import Expression
from influence.space.inputs import input_settings
from influence.space.option import Configuration
from influence.space.space import Space
from influence.workflows.folder import read_models

MAX_INPUT_SETTINGS = 256


@dataclass(frozen=True)
class Candidate:
    configuration: Configuration
    predicted: dict[str, float]


@dataclass(frozen=True)
class Answer:
    """The best configurations, or the Pareto front, for one setting of the inputs."""

    inputs: Configuration
    candidates: list[Candidate]
    optimum: Optimum


@dataclass(frozen=True)
class Advice:
    """The first answer is for the default inputs, or the first that have one."""

    goal: Goal
    answers: list[Answer]
    notices: list[Notice]


def optimize(
    paths: Sequence[Path],
    *,
    fix: Mapping[str, object],
    where: Sequence[str] = (),
    top: int = 1,
    maximize: bool = False,
    metric: str | None = None,
    pareto: bool = False,
    unseen: bool = False,
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
) -> Advice:
    models = read_models(paths, first=metric, wanted={name for text in where for name in Expression(text).names})
    first = next(iter(models.values()))
    if pareto and len(models) < 2:
        raise InfluenceError("a Pareto front needs two models", where=paths[0], fix="Name one for each metric.")
    whole = Space.from_dict(first.space_.to_dict(rows=False)) if unseen else first.space_
    space, bounds = narrow(whole, models, fix, where)
    signs = {name: model.metric_.sign for name, model in models.items() if pareto or model is first}
    signs |= {first.metric_.name: -1} if maximize else {}
    goal = Goal(space, models, signs, bounds)
    notices = []
    if space.rows is not None:
        message = f"The model was fitted without a space, so only the table's {len(whole.rows):,} rows count as valid."  # type: ignore[arg-type]
        notices.append(Notice("table-space", message, "Pass --unseen to try every combination of their values."))
    settings = input_settings(space, MAX_INPUT_SETTINGS)
    if settings is None:
        settings = [{name: space.default[name] for name in space.inputs}]
        message = f"The inputs have over {MAX_INPUT_SETTINGS} settings, so this is for their defaults."
        notices.append(Notice("many-inputs", message, "Choose others with --fix."))
    answers = [_answer(goal, inputs, top, time_limit / len(settings), seed) for inputs in settings]
    if not any(answer.candidates for answer in answers):
        sure = "is predicted" if all(answer.optimum.proven for answer in answers) else "was found that is predicted"
        raise InfluenceError(f"no configuration {sure} to satisfy {listed(bounds)}", fix="Loosen the bound.")
    return Advice(goal, sorted(answers, key=lambda answer: not answer.candidates), notices)


def _answer(goal: Goal, inputs: Configuration, top: int, time_limit: float, seed: int) -> Answer:
    here = Goal(goal.space.restrict(inputs), goal.models, goal.signs, goal.bounds)
    optimum = find_optimum(here, top, time_limit=time_limit, seed=seed)
    return Answer(inputs, _candidates(goal.space, goal.models, optimum), optimum)


def _candidates(space: Space, models: Mapping[str, InfluenceRegressor], optimum: Optimum) -> list[Candidate]:
    if not len(optimum.rows):
        return []
    predicted = {name: model.predict_codes(optimum.rows).tolist() for name, model in models.items()}
    return [
        Candidate(configuration, {name: values[at] for name, values in predicted.items()})
        for at, configuration in enumerate(space.decode(optimum.rows))
    ]
