"""The optimizer's answer, in words and as data."""

from collections.abc import Iterator
from typing import Any

from influence.model.text import columns_text, number_text
from influence.space.option import Configuration, show_value
from influence.workflows.optimize import Advice, Answer, Candidate

_PROOFS = {"listing": "Proven by predicting every valid configuration.", "cp-sat": "Proven optimal by CP-SAT."}
_MOST_OPTIONS = 30


def advice_facts(advice: Advice) -> dict[str, Any]:
    metric = next(iter(advice.goal.signs))

    def candidate(one: Candidate) -> dict[str, Any]:
        return {"configuration": one.configuration, "predicted": one.predicted[metric], "metrics": one.predicted}

    def answer(one: Answer) -> dict[str, Any]:
        found = list(map(candidate, one.candidates))
        proof = {"proven": one.optimum.proven, "method": one.optimum.method, "reason": one.optimum.doubt}
        listing = "front" if len(advice.goal.signs) > 1 else "top"
        return {"inputs": one.inputs, "best": found[0] if found else None, listing: found, **proof}

    by_input = list(map(answer, advice.answers))
    return {"metric": metric, **by_input[0], "by_input": by_input if advice.goal.space.inputs else []}


def advice_text(advice: Advice) -> str:
    parts = ["\n".join(_lines(advice, answer)) for answer in advice.answers]
    doubts = dict.fromkeys(answer.optimum.doubt for answer in advice.answers if answer.optimum.doubt)
    proof = _PROOFS.get(advice.answers[0].optimum.method, "")
    if doubts:
        proof = f"Not proven, since {'; '.join(doubts)}. This is the best that a local search found."
    return "\n\n".join([*parts, f"{proof}\nThese are predictions; `influence tune` checks them by real runs."])


def _lines(advice: Advice, answer: Answer) -> Iterator[str]:
    if answer.inputs:
        yield f"For {_pairs(answer.inputs)}:"
    if not answer.candidates:
        yield "No configuration is within the bounds."
        return
    goal, first = advice.goal, answer.candidates[0].configuration
    shown = [name for name in first if name not in answer.inputs and not goal.space[name].constant]
    if len(shown) > _MOST_OPTIONS:
        default = goal.space.default
        shown = [n for n in shown if any(one.configuration[n] != default[n] for one in answer.candidates)]
        yield "Options that are not listed keep their defaults."
    headings = [model.metric_.label for model in goal.models.values()]
    if len(answer.candidates) == 1:
        rows = [(name, _cell(first[name])) for name in shown]
        values = map(number_text, answer.candidates[0].predicted.values())
        yield columns_text(
            [*rows, *((f"predicted {name}", value) for name, value in zip(headings, values, strict=True))]
        )
        return
    table = [
        [str(rank), *map(number_text, one.predicted.values()), *(_cell(one.configuration[name]) for name in shown)]
        for rank, one in enumerate(answer.candidates, 1)
    ]
    yield columns_text([["#", *headings, *shown], *table])


def _pairs(configuration: Configuration) -> str:
    return ", ".join(f"{name} = {_cell(value)}" for name, value in configuration.items())


def _cell(value: object) -> str:
    return "-" if value is None else show_value(value)
