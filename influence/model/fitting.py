"""From measurements and the user's settings to a model."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from influence.core import InfluenceError, Metric, brief, named_metric
from influence.gp import one_thread
from influence.model.censoring import Censoring
from influence.model.coverage.measured import Measured, Repeats
from influence.model.coverage.repeats import gather
from influence.model.formula import Formula
from influence.model.learners import find_learner
from influence.model.machine import Machine
from influence.model.model import Model
from influence.model.stepwise.learner import Stepwise
from influence.model.training import USUAL_TERMS, FitSettings, Training
from influence.space import Space

MOST_TERMS = 500


def fit_model(
    space: Space,
    matrix: np.ndarray,
    repeats: Repeats,
    metric: Metric | str,
    *,
    status: Sequence[str] | np.ndarray | None = None,
    learner: str = "stepwise",
    max_terms: int | None = None,
    terms: str | Sequence[str] | None = None,
    seed: int = 0,
    machine: Machine | None = None,
) -> Model:
    """`repeats[i]` holds every measured value of row i. Noisy rows count for less.

    `status[i]` says how those runs ended, `ok` by default. A `stopped` one's value is a lower bound.
    A study says what it knows of the `machine`. If that explains all runs, the formula is a constant.
    """
    (name, settings), metric = _settings(learner, max_terms, terms, seed), _metric(metric)
    if machine and machine.hidden is not None:
        name, settings = "stepwise", FitSettings(0, seed=seed)
    kind = find_learner(name)
    measured, training, noise = gather(space, np.asarray(matrix, float), repeats, status)
    censoring = Censoring(training, measured if metric.goal == "min" else None)
    with one_thread():
        learned, stopped = censoring.fit(kind, settings)
    model = Model(name, learned, training, settings, metric, measured, noise, stopped, machine)
    if stopped:
        model._censoring = censoring  # with the estimates that it has made
    return model


def model_from_formula(space: Space, formula: Formula, metric: Metric | str) -> Model:
    """A model without measurements, so without an error or intervals."""
    nothing = Training(space, np.empty((0, len(space.names))), np.empty(0), np.empty(0))
    return Model(
        "stepwise", Stepwise(formula), nothing, FitSettings(), _metric(metric), Measured.of_training(nothing), None
    )


def _metric(metric: Metric | str) -> Metric:
    return named_metric(metric) if isinstance(metric, str) else metric


def _settings(
    learner: str, max_terms: int | None, terms: str | Sequence[str] | None, seed: int
) -> tuple[str, FitSettings]:
    most = USUAL_TERMS if max_terms is None else max_terms
    if not isinstance(most, Integral) or not 1 <= most <= MOST_TERMS:
        raise InfluenceError(f"max_terms cannot be {brief(most)}", fix=f"Use a whole number, 1 to {MOST_TERMS}.")
    if seed < 0:
        raise InfluenceError(f"the seed cannot be {seed}", fix="Use a whole number from 0 up.")
    terms = split_terms(terms)
    if terms and learner not in ("stepwise", "hybrid"):
        find_learner(learner)
        raise InfluenceError(f"the learner {learner!r} takes no analytical terms", fix="Leave out one of them.")
    return "hybrid" if terms else learner, FitSettings(int(most), terms, int(seed))


def split_terms(terms: str | Sequence[str] | None) -> tuple[str, ...]:
    """Analytical terms from a list, or from text that is cut at the commas outside brackets."""
    if terms is None:
        return ()
    if not isinstance(terms, str):
        if not isinstance(terms, Sequence) or not all(isinstance(term, str) for term in terms):
            raise InfluenceError(f"terms cannot be {brief(terms)}", fix='Use text, such as "m*n*k, m*n".')
        terms = ",".join(terms)
    cuts, depth = [-1], 0
    for position, character in enumerate(terms):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            cuts.append(position)
    parts = (terms[start + 1 : end].strip() for start, end in zip(cuts, [*cuts[1:], len(terms)], strict=True))
    return tuple(part for part in parts if part)
