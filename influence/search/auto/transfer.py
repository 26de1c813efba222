"""Transfer learning: runs that are chosen by what other machines measured, for as long as this one agrees with them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp

from influence.core import Metric
from influence.optimize import Score
from influence.search.acquisition import log_expected_improvement
from influence.search.auto.hypervolume import runs_since_gain
from influence.search.auto.source import Source, SourceFit, fit_source
from influence.search.auto.surrogate import SurrogateModel
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.search.transform import CostTransform
from influence.space import Configuration, row_keys, rows_with
from influence.trials import FAILED, Purpose, Result

_MOST_SETTINGS = 64  # of the inputs, whose view of the sources is kept
_OFFSET_VARIANCE = 25.0  # nothing is known of this machine's speed


@dataclass(frozen=True)
class TransferParameters:
    """The tuned numbers of `Transfer`. Standard deviations are in units of a typical configuration's regret."""

    # How this machine differs from the sources that it resembles
    least_std: float = 0.15  # at their best configurations
    growth: float = 0.3  # and more by this share of the predicted regret
    roughness: float = 0.1  # the share of that variance which neighbouring configurations do not have in common
    scale_std: float = 0.4  # of the factor on all regrets
    weight_std: float = 0.7  # of the weights of the sources, together
    freedom: float = 4.0  # of the Student-t prior on the size of all these

    # Prior probabilities, beside that of resembling all sources
    one_source: float = 0.3  # that it resembles just one
    no_source: float = 0.3
    unrelated_std: float = 0.5  # of the regrets, in that case

    # Which runs are chosen in this way
    winners: int = 4  # at most, before any other configuration
    least_trust: float = 0.5
    patience: int = 1  # runs without a gain, after which it is every other run
    give_up: int = 6  # runs without a gain, after which it is none
    min_gain: float = 0.01
    most_runs: int = 50


TRANSFER = TransferParameters()


class Transfer:
    """The sources of a problem. Each is fitted once, when it is first needed."""

    def __init__(self, problem: Problem, model: SurrogateModel) -> None:
        self._problem, self._model = problem, model
        self._fits: dict[str, list[SourceFit | None]] = {}
        self._sources: dict[tuple[object, ...], list[Source | None]] = {}

    def sources(self, metric: Metric, inputs: Configuration) -> list[Source | None]:
        """One for each of `problem.earlier`, or None where it shows nothing."""
        problem = self._problem
        if metric.name not in self._fits:
            common = problem.space, self._model.parameters, metric
            self._fits[metric.name] = [
                problem.once(partial(fit_source, problem, self._model, one, metric), *common, one)
                for one in problem.earlier
            ]
        if (key := (metric.name, *inputs.items())) not in self._sources:
            if len(self._sources) >= _MOST_SETTINGS:
                self._sources.clear()
            self._sources[key] = [fit and Source(problem, fit, inputs) for fit in self._fits[metric.name]]
        return self._sources[key]

    def choose(
        self,
        observed: Observations,
        inputs: Configuration,
        maximize: Callable[[Score, Configuration], np.ndarray | None],
        log_feasible: Score,
    ) -> tuple[np.ndarray | None, Purpose] | None:
        """The next run at these inputs, or None to leave it to the search that knows only this machine.

        Several objectives take turns.
        """
        problem, space = self._problem, self._problem.space
        if not problem.earlier or len(inputs) < len(space.inputs):
            return None
        here = rows_with(space, observed.matrix, inputs)
        runs = int(here.sum())
        metric = problem.metrics[runs % len(problem.metrics)]
        opening = runs <= min(TRANSFER.winners, len(problem.earlier))
        if not opening and not _is_due(observed.costs(metric)[here], len(problem.metrics)):
            return None
        if not (sources := [source for source in self.sources(metric, inputs) if source]):
            return None
        posterior = _Posterior(sources, observed, here, metric)
        if posterior.trust < TRANSFER.least_trust:
            return None
        winners = np.array([row for source in sources if (row := source.winner) is not None])
        if opening and len(winners):
            taken = set(row_keys(observed.matrix))
            fresh = winners[[key not in taken for key in row_keys(winners)]]
            if len(fresh):
                return fresh[np.argmax(posterior.score(fresh))], Purpose.START
        if not observed.having("ok").any():
            return None
        return maximize(lambda matrix: posterior.score(matrix) + log_feasible(matrix), inputs), Purpose.SEARCH


def default_waits(problem: Problem, history: Sequence[Result]) -> bool:
    """Whether the default comes after the winners of the sources.

    It is the first test of a single source, and after a failure it shows whether anything works.
    """
    runs = min(len(problem.earlier) - 1, TRANSFER.winners, (problem.budget or math.inf) / 4 - 1)
    return len(history) < runs and not problem.space.inputs and all(seen.status not in FAILED for seen in history)


def _is_due(costs: np.ndarray, objectives: int) -> bool:
    """Sources that are right on the whole may be wrong about the best, so their turns end when the gains do."""
    stalled = runs_since_gain(costs[:, None], TRANSFER.min_gain) if np.isfinite(costs).any() else len(costs)
    if len(costs) >= TRANSFER.most_runs or stalled >= TRANSFER.give_up:
        return False
    return (objectives == 1 and stalled < TRANSFER.patience) or len(costs) // objectives % 2 == 1


class _Posterior:
    """This machine's costs, as a mixture of hypotheses: it resembles all sources, or one of them, or none.

    Under each, a cost is an offset + a scale times the regret there + a weighted sum of how each source differs from
    their mean + a Gaussian process that is small where the sources are good and sure. The runs weigh the hypotheses by
    their marginal likelihoods. `trust` is the probability of all but the last.
    """

    def __init__(self, sources: Sequence[Source], observed: Observations, here: np.ndarray, metric: Metric) -> None:
        self._sources, count = sources, len(sources)
        self._mixing = np.vstack([np.full((1, count), 1 / count), np.eye(count), np.zeros((1, count))])
        every = 1 - TRANSFER.one_source - TRANSFER.no_source
        log_weights = np.log([every, *[TRANSFER.one_source / count] * count, TRANSFER.no_source])
        self._covariance = sources[0].process.covariance
        self._theta = np.mean([source.process.theta for source in sources], axis=0)
        self._origin = self._covariance.coordinates(np.vstack([one.process.matrix for one in sources])).mean(axis=0)
        self._fits: list[tuple[np.ndarray, np.ndarray, float]] = []
        values = observed.values[metric.name][here]
        finished = observed.having("ok")[here] & np.isfinite(values)
        if finished.any():
            self._points = self._covariance.coordinates(observed.matrix[here]) - self._origin
            self._at_runs = self._priors(observed.matrix[here])
            log_weights += self._condition(self._regrets(observed, here, metric, finished), finished)
        self.trust = 1 - float(np.exp(log_weights[-1] - logsumexp(log_weights)))
        self._log_weights = log_weights[:-1] - logsumexp(log_weights[:-1])

    def score(self, matrix: np.ndarray) -> np.ndarray:
        """The logarithm of the expected improvement. Until a run has finished, the sources' mean regret, negated."""
        means, stds, effects = self._priors(matrix)
        if not self._fits:
            return -means[0]
        correlation, scores = self._correlation(self._covariance.coordinates(matrix) - self._origin), []
        for at, weight in enumerate(self._log_weights):
            if weight > self._log_weights.max() - 5:
                factor, whitened, size = self._fits[at]
                cross = self._cross(at, correlation, stds, effects)
                known = solve_triangular(factor, cross.T, lower=True, check_finite=False)
                variance = stds[at] ** 2 + (effects[at] ** 2).sum(axis=0) + _OFFSET_VARIANCE - (known**2).sum(axis=0)
                std = np.sqrt(size * np.maximum(variance, 1e-9))
                scores.append(weight + log_expected_improvement(means[at] + whitened @ known, std, self._best))
        return logsumexp(scores, axis=0)

    def _priors(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """For h hypotheses and m rows: the means, (h, m), the process's deviations, (h, m), and the linear effects."""
        regrets, doubts = np.stack([source.regret(matrix) for source in self._sources], axis=1)
        means = self._mixing @ regrets
        stds = np.sqrt((TRANSFER.least_std + TRANSFER.growth * np.maximum(means, 0)) ** 2 + self._mixing**2 @ doubts**2)
        stds[-1] = TRANSFER.unrelated_std
        differences = TRANSFER.weight_std * (regrets - means[0]) / np.sqrt(len(regrets))
        scales = TRANSFER.scale_std * means[:, None]
        return means, stds, [np.vstack([scales[0], differences]), *scales[1:]]

    def _regrets(self, observed: Observations, here: np.ndarray, metric: Metric, finished: np.ndarray) -> np.ndarray:
        """The runs' costs in the sources' unit. Where a run has not finished, the least that it is taken to cost."""
        values = observed.values[metric.name][here]
        known = finished | (observed.having("stopped")[here] & np.isfinite(values))
        transform = CostTransform.of(values[known], metric.sign)
        costs = transform.costs_or_worst(values, known)
        costs -= costs[finished].min()
        costs[observed.having("pending")[here]] = 0
        if transform.ratio and all(source.ratio for source in self._sources):
            costs /= np.median([source.unit for source in self._sources])
        else:  # differences in one metric's unit say nothing of those in another's
            costs *= np.hypot(self._at_runs[0][0][known].std(), TRANSFER.least_std) / (costs[known].std() or 1.0)
        costs[observed.having(*FAILED)[here]] += TRANSFER.least_std
        feasible = observed.feasible[here]
        self._best = float(costs[feasible].min() if feasible.any() else costs.max())
        return costs

    def _condition(self, regrets: np.ndarray, finished: np.ndarray) -> np.ndarray:
        """Condition each hypothesis on the runs, and give its log marginal likelihood."""
        means, stds, effects = self._at_runs
        correlation, freedom, likelihoods = self._correlation(self._points), TRANSFER.freedom, []
        np.fill_diagonal(correlation, 1.0)
        for at, mean in enumerate(means):
            residuals = regrets - mean
            residuals[~finished] = np.maximum(residuals[~finished], residuals[finished].mean())
            factor = np.linalg.cholesky(self._cross(at, correlation, stds, effects))
            whitened = solve_triangular(factor, residuals, lower=True)
            misfit, count = freedom + whitened @ whitened, freedom + len(regrets) - 1
            self._fits.append((factor, whitened, misfit / count))
            likelihoods.append(-count / 2 * np.log(misfit) - np.log(factor.diagonal()).sum())
        return np.array(likelihoods)

    def _cross(self, at: int, correlation: np.ndarray, stds: np.ndarray, effects: list[np.ndarray]) -> np.ndarray:
        """The covariance between m rows and the n runs under one hypothesis, (m, n)."""
        _, run_stds, run_effects = self._at_runs
        return stds[at][:, None] * correlation * run_stds[at] + effects[at].T @ run_effects[at] + _OFFSET_VARIANCE

    def _correlation(self, points: np.ndarray) -> np.ndarray:
        """Between m points and the runs, by the kernel that the sources have learned, (m, n)."""
        kernel, theta = self._covariance.kernel, self._theta
        left, right = (np.sqrt(kernel.diagonal(theta, one)) for one in (points, self._points))
        return (1 - TRANSFER.roughness) * kernel(theta, points, self._points) / left[:, None] / right
