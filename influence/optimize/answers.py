"""The best configurations of models for each setting of the inputs, with all that the models know of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from influence.core import InfluenceError, Notice, listed
from influence.optimize.candidates import Candidate, assignments_text, candidate_of, candidates_of
from influence.optimize.goal import Goal
from influence.optimize.recommendation import Kind, recommend
from influence.space import Configuration, input_settings

MAX_INPUT_SETTINGS = 256


@dataclass(frozen=True)
class Answer:
    """The best configurations, or the Pareto front, for one setting of the inputs.

    `caveat` says why they are not proven best, and is None when they are.
    """

    inputs: Configuration
    candidates: list[Candidate]
    best_measured: Candidate | None
    passed_over: dict[Kind, Candidate]
    method: str
    caveat: str | None


def answer_for(goal: Goal, inputs: Configuration, top: int, **search: Any) -> Answer:
    """`search` holds the keywords of `recommend`."""
    found = recommend(replace(goal, space=goal.space.restrict(inputs)), top, **search)
    return Answer(
        inputs,
        candidates_of(goal.models, found.optimum.rows),
        None if found.best_measured is None else candidate_of(goal.models, found.best_measured),
        {kind: candidate_of(goal.models, row) for kind, row in found.passed_over.items()},
        found.optimum.method,
        found.caveat,
    )


def answers_by_input(
    goal: Goal, top: int, *, extrapolate: bool, time_limit: float, seed: int
) -> tuple[list[Answer], list[Notice]]:
    """The first answer is for the default inputs, or else the first inputs that have a candidate."""
    space, notices = goal.space, []
    settings = input_settings(space, MAX_INPUT_SETTINGS)
    if settings is None:
        settings = [{name: space.default[name] for name in space.inputs}]
        message = f"The inputs have over {MAX_INPUT_SETTINGS} settings, so this is for their defaults."
        notices.append(Notice("many-inputs", message, "Choose others with --fix."))
    share = time_limit / len(settings)
    answers = [answer_for(goal, one, top, extrapolate=extrapolate, time_limit=share, seed=seed) for one in settings]
    if not any(answer.candidates for answer in answers):
        raise _no_answer(goal, answers)
    return sorted(answers, key=lambda answer: not answer.candidates), notices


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
