"""Score a strategy on a table in which everything has been measured, by replaying it to a study."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from influence.core import Goal, InfluenceError, Metric, Notice, located, stage
from influence.formats import Dataset
from influence.measure import FunctionRunner, Settings, told_trials
from influence.search import ACTIVE, Problem, is_sampler
from influence.space import Configuration, Space
from influence.study.findings.favourites import fit_models
from influence.study.search import Search
from influence.study.setup import Setup


@dataclass(frozen=True)
class Score:
    """Errors are relative, over the rows that the strategy did not measure; over all if it measured all.

    `delta_pct` is how much worse the predicted best row is than the true best, and `rank` its place in the table.
    `found_delta_pct` and `found_rank` say the same of the best row that was measured. A figure that would divide
    by zero is NaN.
    """

    metric: str
    goal: Goal
    configurations: int
    measurements: int
    mean_error_pct: float
    std_error_pct: float
    median_error_pct: float
    all_rows_error_pct: float
    delta_pct: float
    rank: int
    found_delta_pct: float
    found_rank: int
    predicted_best: Configuration


def evaluate(
    dataset: Dataset,
    strategy: str,
    budget: int | None = None,
    *,
    goal: Goal | None = None,
    learner: str = "stepwise",
    seed: int = 0,
) -> tuple[Score, list[Notice]]:
    """The score, and what was noticed on the way. The strategy sees a value only after it has asked for its row."""
    objective = Metric(dataset.metrics[0].name, dataset.objective(goal).goal)
    name, path, sign = objective.name, dataset.path, objective.sign
    table = _table_space(dataset)
    matrix, repeats = dataset.observed()
    valid = table.valid(matrix)
    matrix, repeats = matrix[valid], [values for values, keep in zip(repeats, valid, strict=True) if keep]
    if len(matrix) < 2:
        raise InfluenceError("fewer than two configurations have a value", where=path, fix="Name a complete table.")
    positions = {table.key(configuration): at for at, configuration in enumerate(table.decode(matrix))}
    # A sampler is scored on its own plan, as it was published. A search is run as `tune` runs it.
    check = not (is_sampler(strategy) or strategy == ACTIVE)
    search = Search(Problem(table, (objective,), budget=budget, seed=seed), strategy, check=check)
    asked: list[int | None] = []

    def look_up(configuration: Configuration) -> np.ndarray | None:
        asked.append(at := positions.get(table.key(configuration)))
        return None if at is None else repeats[at]

    setup = Setup(table, Settings.of_function([objective], max_failures=0, reference_every=0), None, seed)
    runner = FunctionRunner(look_up, partial(told_trials, objectives=[name], bounded=()))
    with setup.execute(runner=runner) as execution, stage("replaying", budget) as update:
        try:
            execution.run(search.propose, lambda _: update(len(asked)))
        except InfluenceError:
            if not asked or execution.loop.succeeded:
                raise
            raise InfluenceError(
                f"every run that {strategy} asked for had failed", where=path, fix="Raise -n."
            ) from None
    with located(path):
        model = fit_models(table, execution.loop.history, [objective], seed, learner=learner)[name]
        predicted = model.predict_codes(matrix)
    truth = np.array([np.median(values) for values in repeats])
    seen = np.isin(np.arange(len(matrix)), [at for at in asked if at is not None])
    # Ties go by the options' values, as a table's order may follow its metric.
    best = int(np.lexsort((*matrix.T, sign * predicted))[0])
    found = int(np.where(seen, sign * truth, np.inf).argmin())
    unseen = ~seen | seen.all()
    score = Score(
        name,
        objective.goal,
        table.count() or 0,
        len(asked),
        *_errors(predicted[unseen], truth[unseen]),
        _errors(predicted, truth)[0],
        *_standing(sign * truth, best),
        *_standing(sign * truth, found),
        table.decode(matrix[[best]])[0],
    )
    zeros = int((truth == 0).sum())
    message = f"{name} is 0 in {zeros:,} rows, which have no relative error and are left out."
    return score, [Notice("zeros", message)] if zeros else []


def _table_space(dataset: Dataset) -> Space:
    """Only what the table holds can be replayed, whatever else its space allows."""
    space = dataset.space
    rows = dataset.matrix[space.valid(dataset.matrix)]
    return Space(space.options, space.constraints, groups=space.groups, rows=rows, name=space.name)


def _errors(predicted: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    errors = 100 * np.abs(predicted[truth != 0] / truth[truth != 0] - 1)
    if not len(errors):
        return np.nan, np.nan, np.nan
    return float(errors.mean()), float(errors.std()), float(np.median(errors))


def _standing(costs: np.ndarray, at: int) -> tuple[float, int]:
    least, gap = costs.min(), costs[at] - costs.min()
    return float(100 * gap / abs(least) if least else np.nan if gap else 0), int((costs < costs[at]).sum()) + 1
