"""What a run will cost, so that the search can weigh it against what the run promises."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from influence.gp import GaussianProcess
from influence.search.auto.surrogate import SurrogateModel
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.space import row_keys


@dataclass(frozen=True)
class CostParameters:
    """The tuned numbers of `CostModel`."""

    # The power of the seconds by which a gain is divided. At 1, a budget of runs would go to the cheapest ones.
    search_power: float = 0.5
    formula_power: float = 0.1  # more would leave the slow part of the space to guesswork
    usual_cutoff: float = 1.5  # times the quickest run
    # Shorter durations are mostly the machine's jitter, which would make the same seed give another search.
    least_seconds: float = 0.5


COST = CostParameters()


def run_seconds(problem: Problem, observed: Observations) -> np.ndarray:
    """What a run of each row took without its build, (n,): at least that, unless it is `ok`. NaN for a failure."""
    rows = np.flatnonzero(observed.having("ok", "stopped", "timeout")).tolist()
    runs = [observed.results[at].quickest for at in rows]
    name, seconds = problem.metrics[0].name, np.full(len(observed), np.nan)
    seconds[rows] = [run.seconds + run.other_seconds for run in runs]
    # Where the objective is the duration itself, as in a replayed table, no duration is too short to count.
    paces = [run.seconds / run.metrics[name] for run in runs if run.metrics.get(name)]
    exact = len(paces) > 1 and min(paces) > 0 and np.ptp(paces) < 1e-9 * min(paces)
    return np.maximum(seconds, seconds[seconds > 0].min() if exact else COST.least_seconds)


def build_seconds(observed: Observations) -> float:
    """The median time of a build, or 0 if there was none."""
    builds = [run.build_seconds for seen in observed.results for run in seen.runs if run.build_seconds]
    return float(np.median(builds)) if builds else 0.0


class CostModel:
    """A Gaussian process on the logarithm of a run's seconds, and the usual time of a build that does not exist yet.

    Methods map m encoded rows, (m, options), to (m,).
    """

    def __init__(self, model: SurrogateModel, problem: Problem, observed: Observations) -> None:
        self._model, self._problem, self._observed = model, problem, observed
        self._built = [problem.space.index(name) for name in problem.build_options]
        self._inputs = [problem.space.index(name) for name in problem.space.inputs]
        self._build = build_seconds(observed) if self._built else 0.0

    def log_seconds(self, matrix: np.ndarray) -> np.ndarray:
        """Of a run that is left to finish, with its build. It is the same for all rows while durations say nothing."""
        return self._with_build(matrix, self._run(matrix))

    def penalty(self, matrix: np.ndarray) -> np.ndarray:
        """What to take from the logarithm of a search run's gain. A hopeless run costs no more than its limit."""
        if self._is_flat:
            return np.zeros(len(matrix))
        run = np.minimum(self._run(matrix), self._limits(matrix))
        return COST.search_power * (self._with_build(matrix, run) - self._runs[0])

    def formula_penalty(self, matrix: np.ndarray) -> np.ndarray:
        """The same for a run that is to teach the formula."""
        return (
            np.zeros(len(matrix)) if self._is_flat else COST.formula_power * (self.log_seconds(matrix) - self._runs[0])
        )

    @property
    def _is_flat(self) -> bool:
        """With several objectives, the slow end of the front counts as much as the other."""
        return len(self._problem.metrics) > 1 or (self._runs[1] is None and self._build < COST.least_seconds)

    def _run(self, matrix: np.ndarray) -> np.ndarray:
        usual, process = self._runs
        return np.full(len(matrix), usual) if process is None else np.clip(process.predict(matrix), *self._range)

    def _limits(self, matrix: np.ndarray) -> np.ndarray | float:
        """Where runs are cut short, about where: by the quickest at each row's inputs."""
        if not self._inputs or not self._quickest:
            return min(self._quickest.values(), default=np.inf) + np.log(COST.usual_cutoff)
        quickest = [self._quickest.get(key, np.inf) for key in row_keys(matrix[:, self._inputs])]
        return np.array(quickest) + np.log(COST.usual_cutoff)

    @cached_property
    def _quickest(self) -> dict[bytes, float]:
        """The least logarithm at each setting of the inputs, once a run has been cut short."""
        observed, (rows, logarithms) = self._observed, self._known
        order = np.argsort(-logarithms)
        order = order[observed.having("ok")[rows[order]] & observed.having("stopped").any()]
        return dict(zip(row_keys(observed.matrix[rows[order]][:, self._inputs]), logarithms[order], strict=True))

    def _with_build(self, matrix: np.ndarray, run: np.ndarray) -> np.ndarray:
        if self._build < COST.least_seconds:
            return run
        made = set(row_keys(self._observed.matrix[:, self._built]))
        missing = np.array([key not in made for key in row_keys(matrix[:, self._built])], bool)
        return np.where(missing, np.logaddexp(run, np.log(self._build)), run)

    @cached_property
    def _known(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose runs took their time, and the logarithm of that."""
        seconds = run_seconds(self._problem, self._observed)
        return np.flatnonzero(seconds > 0), np.log(seconds[seconds > 0])

    @cached_property
    def _range(self) -> tuple[float, float]:
        """A guess far beyond all that was seen must not outweigh the gain."""
        logarithms = self._known[1]
        return logarithms.min() - 1, logarithms.max() + 2

    @cached_property
    def _runs(self) -> tuple[float, GaussianProcess | None]:
        """The usual logarithm, and a process unless all are equal."""
        rows, logarithms = self._known
        if not len(rows) or not np.ptp(logarithms):
            return float(logarithms[0] if len(rows) else np.log(COST.least_seconds)), None
        unfinished = ~self._observed.having("ok")[rows]
        return float(logarithms.mean()), self._model.fit(self._observed.matrix[rows], logarithms, censored=unfinished)
