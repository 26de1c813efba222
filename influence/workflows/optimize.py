"""Asking saved models for their best configuration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from influence.core import Goal as Direction
from influence.core import InfluenceError, Notice, listed
from influence.optimize import (
    TIME_LIMIT,
    Candidate,
    Goal,
    Kind,
    Recommendation,
    assignments_text,
    candidate_of,
    candidates_of,
    narrow,
    recommend,
)
from influence.space import Configuration, Expression, Space, input_settings
from influence.study import lost_measurements, read_models

MAX_INPUT_SETTINGS = 256


@dataclass(frozen=True)
class Answer:
    """The best configurations, or the Pareto front, for one setting of the inputs.

    `doubt` says why they are not proven best, and is None when they are.
    """

    inputs: Configuration
    candidates: list[Candidate]
    best_measured: Candidate | None
    passed_over: dict[Kind, Candidate]
    method: str
    doubt: str | None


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
    direction: Direction | None = None,
    metric: str | None = None,
    pareto: bool = False,
    unseen: bool = False,
    extrapolate: bool = False,
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
) -> Advice:
    """`direction` overrules the first model's own."""
    models = read_models(paths, first=metric, wanted={name for text in where for name in Expression(text).names})
    first = next(iter(models.values()))
    if pareto and len(models) < 2:
        raise InfluenceError("a Pareto front needs two models", where=paths[0], fix="Name one for each metric.")
    whole = Space.from_dict(first.space_.to_dict(rows=False)) if unseen else first.space_
    space, bounds = narrow(whole, models, fix, where)
    signs = {name: model.metric_.sign for name, model in models.items() if pareto or model is first}
    signs |= {first.metric_.name: replace(first.metric_, goal=direction).sign} if direction else {}
    goal = Goal(space, models, signs, bounds)
    notices = lost_measurements(models.values())
    if space.rows is not None:
        message = f"The model was fitted without a space, so only the table's {len(whole.rows):,} rows count as valid."  # type: ignore[arg-type]
        notices.append(Notice("table-space", message, "Pass --unseen to try every combination of their values."))
    settings = input_settings(space, MAX_INPUT_SETTINGS)
    if settings is None:
        settings = [{name: space.default[name] for name in space.inputs}]
        message = f"The inputs have over {MAX_INPUT_SETTINGS} settings, so this is for their defaults."
        notices.append(Notice("many-inputs", message, "Choose others with --fix."))
    answers, share = [], time_limit / len(settings)
    for inputs in settings:
        here = replace(goal, space=space.restrict(inputs))
        answers.append(
            _answer(goal, inputs, recommend(here, top, extrapolate=extrapolate, time_limit=share, seed=seed))
        )
    if not any(answer.candidates for answer in answers):
        raise _no_answer(goal, answers)
    return Advice(goal, sorted(answers, key=lambda answer: not answer.candidates), notices)


def _answer(goal: Goal, inputs: Configuration, found: Recommendation) -> Answer:
    return Answer(
        inputs,
        candidates_of(goal.models, found.optimum.rows),
        None if found.best_measured is None else candidate_of(goal.models, found.best_measured),
        {kind: candidate_of(goal.models, row) for kind, row in found.passed_over.items()},
        found.optimum.method,
        found.doubt,
    )


def _no_answer(goal: Goal, answers: Sequence[Answer]) -> InfluenceError:
    if not goal.bounds:
        return InfluenceError("every configuration that is allowed failed when it was run", fix="Allow others.")
    for answer in answers:
        if beyond := answer.passed_over.get("outside"):
            cause = f"no configuration within the measured range satisfies {listed(goal.bounds)}"
            named = assignments_text(goal.space, beyond.configuration)
            return InfluenceError(cause, fix=f"Loosen the bound, pass --extrapolate, or measure {named}.")
    sure = "is" if all(answer.method != "local search" for answer in answers) else "was found that is"
    return InfluenceError(
        f"no configuration {sure} measured or predicted to satisfy {listed(goal.bounds)}", fix="Loosen the bound."
    )
