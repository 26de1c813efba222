"""What measurements from another machine or problem size suggest."""

from collections.abc import Sequence

import numpy as np

from influence.search.auto.axes import Axes, Hint
from influence.search.auto.belief import fit_process
from influence.search.auto.covariance import AdditiveCovariance
from influence.search.auto.habits import Habits
from influence.search.evidence import EvidenceReader, step_generator
from influence.search.scale import Scale
from influence.search.strategy import Problem
from influence.trials import Result

_BEST_ROWS = 100
_OTHER_ROWS = 200


def earlier_hint(problem: Problem) -> Hint | None:
    """The first objective's cost there, in standard deviations: the mean of each source's own prediction."""
    hints = [hint for source in problem.earlier if (hint := _of_source(problem, source))]
    return (lambda matrix: np.mean([hint(matrix) for hint in hints], axis=0)) if hints else None


def _of_source(problem: Problem, source: Sequence[Result]) -> Hint | None:
    evidence, metric = EvidenceReader(problem).read(source), problem.metrics[0]
    values = evidence.values[metric.name]
    known = evidence.having("ok") & np.isfinite(values)
    if not known.any():
        return None
    scale = Scale.of(values[known], metric.sign, stretch=True)
    costs = np.full(len(evidence), scale.costs(values[known]).max())  # what failed there is taken to be poor
    costs[known] = scale.costs(values[known])
    if not np.ptp(costs):
        return None
    costs = (costs - costs.mean()) / costs.std()
    order = np.lexsort((*evidence.matrix.T, costs))
    rows = np.append(order[:_BEST_ROWS], step_generator(problem, 0).permutation(order[_BEST_ROWS:])[:_OTHER_ROWS])
    kernel = AdditiveCovariance(Axes(problem.space, Habits(problem.space), None, None))
    return fit_process(problem.space, kernel, evidence.matrix[rows], costs[rows]).predict
