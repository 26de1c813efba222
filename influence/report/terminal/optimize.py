"""What `optimize` prints, in words and as data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from influence.core import Metric, listed
from influence.model import Model, amount_text, columns_text, direction_text, number_text
from influence.optimize import Answer, Candidate, Goal, assignments_text, outside_text, passed_over_notice
from influence.report.document import plain
from influence.report.wording import ACROSS, assignments, candidate_facts, counted, measured_text, obtained
from influence.space import show_value

_PROOFS = {"listing": "every valid configuration was compared", "cp-sat": "CP-SAT has proven it"}
_MOST_OPTIONS = 30
_NEAR = 0.1  # a ratio closer to 1 says less than a difference


def answers_facts(goal: Goal, answers: Sequence[Answer], across: str) -> dict[str, Any]:
    objectives = _objectives(goal)
    metric = objectives[0].name

    def candidate(one: Candidate) -> dict[str, Any]:
        others = {"metrics": one.predicted, "measured_metrics": one.measured}
        caveats: dict[str, Any] = {"likely_to_fail": one.risk is not None, "outside": list(one.outside)}
        if beyond := _beyond(goal, one):
            caveats["beyond"] = {name: {"value": value, "nearest_measured": edge} for name, value, edge in beyond}
            caveats["interval"] = _interval(goal, one)
        return candidate_facts(one, metric) | {"configuration": _chosen(goal, one, across)} | others | caveats

    def answer(one: Answer) -> dict[str, Any]:
        found = list(map(candidate, one.candidates))
        return {
            "inputs": one.inputs if across == "each" else {},
            "best": found[0] if found else None,
            "front" if len(objectives) > 1 else "top": found,
            "best_measured": one.best_measured and candidate(one.best_measured),
            "passed_over": [{"why": kind, **candidate(other)} for kind, other in one.passed_over.items()],
            "proven": one.caveat is None,
            "method": one.method,
            "reason": one.caveat,
        }

    by_input = list(map(answer, answers))
    goals = {"goal": objectives[0].goal, "goals": {one.name: one.goal for one in objectives}}
    several = by_input if goal.space.inputs and across == "each" else []
    return {"metric": metric, **goals, **by_input[0], "across": across, "by_input": several}


def _chosen(goal: Goal, candidate: Candidate, across: str) -> dict[str, Any]:
    """A configuration for all inputs has no values for them."""
    free = () if across == "each" else goal.space.inputs
    return {name: value for name, value in candidate.configuration.items() if name not in free}


def answers_text(goal: Goal, answers: Sequence[Answer], across: str) -> str:
    parts = ["\n".join(_lines(goal, answer, across)) for answer in answers]
    opening = " ".join(map(direction_text, _objectives(goal)))
    return "\n\n".join([opening, *parts, "\n".join(_closing(goal, answers))]).rstrip()


def _objectives(goal: Goal) -> list[Metric]:
    return [replace(goal.models[name].metric_, goal="max" if sign < 0 else "min") for name, sign in goal.signs.items()]


def _closing(goal: Goal, answers: Sequence[Answer]) -> Iterator[str]:
    if caveats := dict.fromkeys(answer.caveat for answer in answers if answer.method == "local search"):
        yield f"This is the best that a local search found, since {'; '.join(map(str, caveats))}."
    elif all(answer.caveat is None for answer in answers):
        model = _model(goal)
        inside = not any(one.outside for answer in answers for one in answer.candidates)
        scope = " within the measured range" * (inside and bool(model.support_.rules(model.space_)))
        yield f"No other{scope} is expected to do better: {_PROOFS[answers[0].method]}."
    if any(one.status != "ok" for answer in answers for one in answer.candidates):
        yield "What was not run is only a prediction; `influence tune` verifies predictions by real runs."


def _model(goal: Goal) -> Model:
    return goal.models[goal.metrics[0]]


def _lines(goal: Goal, answer: Answer, across: str) -> Iterator[str]:
    if across != "each":
        yield f"For all inputs, {ACROSS[across]} (measured only if it was run on each):"
    elif answer.inputs:
        yield f"For {plain(assignments(answer.inputs, len(answer.inputs)))}:"
    if answer.candidates:
        yield from _table(goal, answer)
    else:
        yield "No configuration is within the bounds." if goal.bounds else "Every configuration failed."
    if remarks := list(_remarks(goal, answer, across)):
        yield from ("", *remarks)


def _table(goal: Goal, answer: Answer) -> Iterator[str]:
    first = answer.candidates[0]
    shown = [name for name in first.configuration if name not in answer.inputs and not goal.space[name].constant]
    if len(shown) > _MOST_OPTIONS:
        default = goal.space.default
        shown = [n for n in shown if any(one.configuration[n] != default[n] for one in answer.candidates)]
        yield "Options that are not listed keep their defaults."
    columns = {}
    for name, model in goal.models.items():
        if model.measured_.ok.any():
            columns[f"{obtained(model)} {model.metric_.label}"] = [_measured(one, name) for one in answer.candidates]
        columns[f"predicted {model.metric_.label}"] = [number_text(one.predicted[name]) for one in answer.candidates]
    if len(answer.candidates) == 1:
        rows = [(name, _cell(first.configuration[name])) for name in shown]
        yield columns_text([*rows, *((heading, cells[0]) for heading, cells in columns.items())])
        return
    table = [
        [str(at + 1), *(cells[at] for cells in columns.values()), *(_cell(one.configuration[name]) for name in shown)]
        for at, one in enumerate(answer.candidates)
    ]
    yield columns_text([["#", *columns, *shown], *table])


def _measured(candidate: Candidate, metric: str) -> str:
    if metric not in candidate.measured:
        return "not run" if candidate.status is None else "-"
    return measured_text(candidate.status, number_text(candidate.measured[metric]))


def _remarks(goal: Goal, answer: Answer, across: str) -> Iterator[str]:
    model, best = _model(goal), answer.best_measured
    several = len(answer.candidates) > 1
    if risky := next((one for one in answer.candidates if one.risk), None):
        yield f"All that is allowed is likely to fail: {risky.risk}."
    if beyond := [one for one in answer.candidates if one.outside and one.status is None]:
        which = (
            f"{counted(len(beyond), 'prediction')} may be far off; the first" if several else "This may be far off: it"
        )
        yield f"{which} lies {outside_text(beyond[0])}."
        if distances := _beyond(goal, beyond[0]):
            ends = _interval(goal, beyond[0])
            interval = (
                f" Its 90% interval is {number_text(ends[0])} to {amount_text(ends[1], model.metric_)}." if ends else ""
            )
            yield f"{listed(_distance_text(*distance) for distance in distances)}.{interval}"
    if best is not None and best not in answer.candidates and len(goal.signs) == 1:
        value = amount_text(best.measured[model.metric_.name], model.metric_)
        named = assignments_text(model.space_, best.configuration)
        if across != "each":
            named = plain(assignments({name: v for name, v in _chosen(goal, best, across).items() if v is not None}))
        yield f"The best that was measured is {value}, for {named}."
    yield from (str(passed_over_notice(kind, other, model)) for kind, other in answer.passed_over.items())


def _beyond(goal: Goal, candidate: Candidate) -> list[tuple[str, float, float]]:
    """Each number that lies outside the measured range: its name, its value and the nearest measured one."""
    model = _model(goal)
    row = model.space_.encode([candidate.configuration])[0].tolist()
    return [
        (model.space_.names[column], row[column], low if row[column] < low else high)
        for column, low, high in model.support_.ranges(model.space_)
        if row[column] < low or row[column] > high
    ]


def _interval(goal: Goal, candidate: Candidate) -> list[float] | None:
    model = _model(goal)
    ends = [float(end[0]) for end in model.interval_codes(model.space_.encode([candidate.configuration]))]
    return ends if all(map(math.isfinite, ends)) else None


def _distance_text(name: str, value: float, edge: float) -> str:
    side = "largest" if value > edge else "smallest"
    if min(value, edge) > 0 and abs(value / edge - 1) >= _NEAR:
        return f"{name}={value:.12g} is {float(f'{value / edge:.2g}'):g} times the {side} measured value"
    gap = f"{abs(value - edge):.4g} {'above' if value > edge else 'below'}"
    return f"{name}={value:.12g} is {gap} the {side} measured value"


def _cell(value: object) -> str:
    return "-" if value is None else show_value(value)
