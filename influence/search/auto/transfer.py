"""Transfer learning: what measurements from another machine or problem size predict."""

from collections.abc import Sequence

import numpy as np

from influence.search.auto.coordinates import Predictor, SearchCoordinates
from influence.search.auto.prior import OptimumPrior
from influence.search.auto.surrogate import SurrogateModel
from influence.search.observations import HistoryReader
from influence.search.problem import Problem
from influence.search.transform import CostTransform
from influence.trials import Result

_BEST_ROWS = 100
_OTHER_ROWS = 200


def earlier_cost(problem: Problem, prior: OptimumPrior) -> Predictor | None:
    """The first objective's cost there, in standard deviations: the mean of each source's own prediction."""
    found = [predict for source in problem.earlier if (predict := _of_source(problem, prior, source))]
    return (lambda matrix: np.mean([predict(matrix) for predict in found], axis=0)) if found else None


def _of_source(problem: Problem, prior: OptimumPrior, source: Sequence[Result]) -> Predictor | None:
    observed, metric = HistoryReader(problem).read(source), problem.metrics[0]
    values = observed.values[metric.name]
    known = observed.having("ok") & np.isfinite(values)
    if not known.any():
        return None
    costs = CostTransform.of(values[known], metric.sign, prior.parameters.stretch).costs_or_worst(values, known)
    if not np.ptp(costs):
        return None
    costs = (costs - costs.mean()) / costs.std()
    order = np.lexsort((*observed.matrix.T, costs))
    rows = np.append(order[:_BEST_ROWS], problem.rng(0).permutation(order[_BEST_ROWS:])[:_OTHER_ROWS])
    model = SurrogateModel(SearchCoordinates(problem.space, prior), prior.parameters)
    return model.fit(observed.matrix[rows], costs[rows]).predict
