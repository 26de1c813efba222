"""From a file of measurements to a model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from influence.core import Goal, Notice, located
from influence.formats import read_dataset
from influence.model import InfluenceRegressor, find_learner, fit_model


def fit_file(
    data: Path,
    *,
    space: Path | None = None,
    metric: str | None = None,
    where: Sequence[str] = (),
    options: Sequence[str] | None = None,
    goal: Goal | None = None,
    learner: str = "stepwise",
    max_terms: int | None = None,
    terms: str | None = None,
    seed: int = 0,
) -> tuple[InfluenceRegressor, list[Notice]]:
    """The model, and what was noticed while reading the file."""
    find_learner(learner)
    dataset = read_dataset(data, space=space, metric=metric, where=where, options=options)
    target = dataset.objective(goal)
    with located(data):
        model = fit_model(
            dataset.space,
            dataset.matrix,
            dataset.values[:, :1],
            target,
            status=dataset.status,
            learner=learner,
            max_terms=max_terms,
            terms=terms,
            seed=seed,
        )
    return model, list(dataset.notices)
