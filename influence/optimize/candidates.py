"""A configuration with all that models know of it, and the words for one that was passed over."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from influence.core import Metric, Notice, listed
from influence.model import Model, Part, amount_text, parts_of_difference
from influence.optimize.forecast import Forecast
from influence.optimize.recommendation import Kind
from influence.space import Configuration, Space, level_text

_MOST_NAMED = 12


@dataclass(frozen=True)
class Candidate:
    """A configuration with its metrics, as the models predict them and as the medians of its runs.

    `status` is None if it was never run, and `runs` is 0 if their number is not known. `risk` says why it is likely
    to fail. `outside` has the measured range of each option in which it leaves that. Only a study knows the rest:
    `forecast` was made before the run, so it alone tests the formula. Where `measured` is freed of the machine's
    drift, `unadjusted` has the median of the same runs as they were.
    """

    configuration: Configuration
    predicted: dict[str, float]
    measured: dict[str, float] = field(default_factory=dict)
    status: str | None = None
    runs: int = 0
    risk: str | None = None
    outside: dict[str, str] = field(default_factory=dict)
    estimated: bool = False
    forecast: Forecast | None = None
    command: str | None = None
    unadjusted: dict[str, float] = field(default_factory=dict)


def candidates_of(models: Mapping[str, Model], rows: np.ndarray) -> list[Candidate]:
    """The first model speaks for the status and the range."""
    first = next(iter(models.values()))
    space, neighbours = first.space_, first.neighbours_
    predicted = {name: model.predict_codes(rows).tolist() for name, model in models.items()}
    known = {name: model.measured_.at(rows) for name, model in models.items()}
    own, likely, columns = known[first.metric_.name], neighbours.failures(rows) == "likely", space.columns(rows)
    within = {name: rule.allows(columns) for name, rule in first.support_.rules(space).items()}
    for column, low, high in first.support_.ranges(space):  # a fixed number may lie outside the model's own space
        name, codes = space.names[column], rows[:, column]
        within[name] = within.get(name, True) & ~((codes < low) | (codes > high))
    return [
        Candidate(
            configuration,
            {name: values[at] for name, values in predicted.items()},
            {name: float(runs.values[at]) for name, runs in known.items() if not math.isnan(runs.values[at])},
            str(own.status[at]) or None,
            int(own.runs[at]),
            neighbours.reason(rows[at]) if likely[at] else None,
            {name: first.support_.range_text(space, name) for name, inside in within.items() if not inside[at]},
        )
        for at, configuration in enumerate(space.decode(rows))
    ]


def candidate_of(models: Mapping[str, Model], row: np.ndarray) -> Candidate:
    return candidates_of(models, row[None])[0]


class Explanation(NamedTuple):
    """Two configurations, their predictions and 90% intervals, of shape (2,), and the parts of their difference."""

    metric: Metric
    candidates: list[Candidate]
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    parts: list[Part]


def explain(model: Model, rows: np.ndarray) -> Explanation:
    """Why two encoded configurations, of shape (2, options), differ in their predictions."""
    predictions = model.predict_codes(rows), *model.interval_codes(rows)
    candidates = candidates_of({model.metric_.name: model}, rows)
    return Explanation(model.metric_, candidates, *predictions, parts_of_difference(model, rows))


def assignments_text(space: Space, configuration: Configuration) -> str:
    """`a=1, b=2`. Of many options, only those that differ from the default."""
    row, usual = space.encode([configuration, space.default])[:, None]
    pairs = [
        (factor.name, *(level_text(factor, factor.codes(one)[0]) for one in (row, usual))) for factor in space.factors
    ]
    if len(pairs) <= _MOST_NAMED:
        return ", ".join(f"{name}={level}" for name, level, _ in pairs if level != "inactive") or "the default"
    changes = [f"{name}={level}" for name, level, default in pairs if level not in (default, "inactive")]
    return f"the default with {listed(changes, 2 * _MOST_NAMED)}" if changes else "the default"


def outside_text(candidate: Candidate) -> str:
    ranges = (f"{name} (measured: {seen})" for name, seen in candidate.outside.items())
    return f"outside the measured range of {listed(ranges, 5)}"


def passed_over_notice(kind: Kind, candidate: Candidate, model: Model) -> Notice:
    metric = model.metric_
    predicted = amount_text(candidate.predicted[metric.name], metric)
    opening = f"The model predicts {predicted} for {assignments_text(model.space_, candidate.configuration)}"
    if kind == "failed":
        ended = "timed out" if candidate.status == "timeout" else "failed"
        return Notice("known-failure", f"{opening}, but it {ended} when it was run.")
    if kind == "disturbed":
        message = f"{opening}, but it measured {amount_text(candidate.measured[metric.name], metric)}."
        return Notice("measure-again", message, "Measure it again, in case that was disturbed.")
    if kind == "likely-failure":
        because = f": {candidate.risk}" if candidate.risk else ""
        return Notice("likely-failure", f"{opening}, but it is likely to fail{because}.")
    where = outside_text(candidate) if candidate.outside else "outside the measured range"
    return Notice("worth-a-run", f"{opening}, which lies {where}.", "Measure it and fit again.")
