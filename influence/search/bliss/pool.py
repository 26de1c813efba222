"""The pool of twelve surrogates: four kernels, each with three acquisition functions."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from influence.gp import (
    RBF,
    Constant,
    Coordinates,
    Covariance,
    GaussianProcess,
    Hyperparameter,
    Hyperprior,
    Linear,
    Matern,
    RationalQuadratic,
    Variance,
)
from influence.search.acquisition import confidence_bound, log_expected_improvement, log_probability_of_improvement
from influence.search.bliss.parameters import BlissParameters
from influence.search.bliss.portability import PortabilityAid
from influence.search.candidates import CandidateRows
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.search.transform import CostTransform
from influence.space import row_keys

_KERNELS = ("linear", "matern", "rbf", "quadratic")
_NUGGET = 1e-4


class Member(NamedTuple):
    kernel: str
    acquisition: str

    @property
    def name(self) -> str:
        """What the journal says of a run that this member proposed."""
        return f"search {self.kernel}-{self.acquisition}"


POOL = tuple(map(Member._make, product(_KERNELS, ("ei", "pi", "ucb"))))


class PseudoObservation(NamedTuple):
    """A row with a predicted value. It informs the members, and never leaves the strategy."""

    row: np.ndarray
    value: float


class SurrogatePool:
    """Asks a member for a run, or for a prediction."""

    def __init__(self, problem: Problem, candidates: CandidateRows, parameters: BlissParameters) -> None:
        self._space, self._metric = problem.space, problem.metrics[0]
        self._candidates, self._parameters = candidates, parameters
        self._inputs = problem.inputs
        self._aid = PortabilityAid(problem, parameters)
        axes = Coordinates(problem.space)
        self._covariances = {kernel: _covariance(kernel, axes, parameters.prior_spread) for kernel in _KERNELS}
        listed, most = candidates.listed, parameters.candidates
        self._draws = most if listed is None else int(np.clip(len(listed) // 2, 1, most))

    def pick(
        self,
        member: Member | None,
        observed: Observations,
        skipped: Sequence[PseudoObservation],
        rng: np.random.Generator,
    ) -> PseudoObservation | None:
        """The member's choice among random rows that are neither run nor skipped; any of them without a member."""
        taken, candidates = np.vstack([observed.matrix, *(one.row for one in skipped)]), self._candidates
        settings = [self._inputs] if self._inputs else [*candidates.least_measured(observed, rng), {}]
        draws = (candidates.drawn(self._draws, taken, rng, at) for at in settings)
        rows = next((rows for rows in draws if len(rows)), None)
        if rows is None:
            return None
        rows = rng.permutation(rows)
        if member is None or not observed.feasible.any() or not self._space.factors:
            return PseudoObservation(self._aid.first_passed(rows, rng), np.nan)
        process, transform = self._fit(member, observed, skipped)
        mean, std = process.predict_with_std(rows)
        if member.acquisition == "ucb":
            scores = confidence_bound(mean, std, len(observed), len(self._space.factors))
        else:
            acquisition = log_expected_improvement if member.acquisition == "ei" else log_probability_of_improvement
            scores = acquisition(mean, std, process.predict(process.matrix).min())
        row = self._aid.first_passed(rows[np.argsort(-scores, kind="stable")], rng)
        return PseudoObservation(row, float(transform.values(process.predict(row[None]))[0]))

    def predict(
        self, member: Member, observed: Observations, skipped: Sequence[PseudoObservation], row: np.ndarray
    ) -> float:
        if not observed.feasible.any():
            return np.nan
        process, transform = self._fit(member, observed, skipped)
        return float(transform.values(process.predict(row[None]))[0])

    def _fit(
        self, member: Member, observed: Observations, skipped: Sequence[PseudoObservation]
    ) -> tuple[GaussianProcess, CostTransform]:
        """Runs that failed or broke a bound count as the worst so far, and those under way as the median."""
        run = set(row_keys(observed.matrix))
        skipped = [one for one in skipped if row_keys(one.row[None])[0] not in run]
        values = np.append(observed.values[self._metric.name], [one.value for one in skipped])
        known = np.append(observed.feasible | observed.having("stopped"), np.ones(len(skipped), bool))
        known &= np.isfinite(values)
        transform = CostTransform.of(values[known], self._metric.sign)
        costs = transform.costs_or_worst(values, known)
        costs[np.flatnonzero(observed.having("pending"))] = np.median(costs[known])
        matrix = np.vstack([observed.matrix, *(one.row for one in skipped)])
        process = GaussianProcess(self._covariances[member.kernel], matrix, costs)
        return process.fit(batch_rows=self._parameters.fit_rows, batches=1), transform


def _covariance(kernel: str, axes: Coordinates, spread: float) -> Covariance:
    """The linear kernel fits its noise. The others interpolate, and fit one decay rate for all axes."""
    prior, ones = Hyperprior(), Hyperparameter.fixed(np.zeros(len(axes.family)))
    if kernel == "linear":
        return Covariance(axes, Linear(ones) + Constant(), Variance(prior.log_normal(0.1, spread)), prior, _NUGGET)
    rates, noise = prior.log_normal(0.5, spread) + ones, Variance(Hyperparameter.fixed(-np.inf))
    if kernel == "quadratic":
        return Covariance(axes, RationalQuadratic(rates, log_alpha=prior.normal(spread)), noise, prior, _NUGGET)
    return Covariance(axes, Matern(rates) if kernel == "matern" else RBF(rates), noise, prior, _NUGGET)
