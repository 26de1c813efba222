"""Chooses between the initial design, the search and refining the formula, and proposes the best run for that."""

from __future__ import annotations

from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from influence.core import Metric
from influence.gp import GaussianProcess
from influence.optimize import Score
from influence.search.auto.acquisition import ExpectedImprovement, log_probability_of_bounds, log_probability_of_success
from influence.search.auto.cost import CostModel
from influence.search.auto.hypervolume import ExpectedHypervolumeImprovement, runs_since_gain
from influence.search.auto.surrogate import Surrogate
from influence.search.observations import Observations
from influence.space import Configuration, differ, rows_with
from influence.trials import Purpose

if TYPE_CHECKING:
    from influence.search.auto.strategy import AutoStrategy

MEASURED_STARTS = 2  # of the local search


class Step:
    """The making of one proposal. Its scores map m encoded rows, (m, options), to (m,), higher being better."""

    def __init__(self, auto: AutoStrategy, observed: Observations) -> None:
        self._auto, self._problem, self._parameters, self._observed = auto, auto.problem, auto.parameters, observed
        self._metric = auto.problem.metrics[0]
        self._modelled = observed.thinned(auto.parameters.max_rows, self._metric)
        self._cost = CostModel(auto.model, auto.problem, self._modelled)
        self._owed = cache(partial(auto.branches.owed, observed))
        self.rng = auto.problem.rng(len(observed))

    def choose(self, inputs: Configuration) -> tuple[np.ndarray | None, Purpose]:
        observed, parameters = self._observed, self._parameters
        if choice := self._auto.transfer.choose(observed, inputs, self._maximize, self._log_feasible):
            return choice
        # The default is often a corner, and no substitute for a draw from the prior.
        if all(result.purpose == Purpose.DEFAULT for result in observed.results):
            return self._maximize(self._first_score, inputs), Purpose.START
        if observed.having("ok", "stopped").sum() < parameters.n_initial:
            return self._maximize(self._initial_score, inputs), Purpose.START
        incumbents = observed.feasible & rows_with(self._problem.space, observed.matrix, inputs)
        if not incumbents.any():
            return self._maximize(self._feasibility_score, inputs), Purpose.SEARCH
        costs, single = observed.costs(self._metric, incumbents), len(self._problem.metrics) == 1
        every = np.column_stack([observed.costs(metric, incumbents) for metric in self._problem.metrics])
        stalled = runs_since_gain(every, parameters.min_gain)
        # A front keeps gaining, and passes through the middle of ranges, so there the prior fades in any case.
        faded = stalled if single else max(stalled, len(observed) // 2)
        local = single and stalled >= parameters.local_after and len(observed) % 2 == 0
        improvement = (ExpectedImprovement if single else ExpectedHypervolumeImprovement)(
            self._surrogates,
            observed.matrix[incumbents],
            parameters.local_std_factor if local else parameters.std_factor,
        )

        def acquisition(matrix: np.ndarray) -> np.ndarray:
            score = improvement(matrix) + self._log_feasible(matrix) + self._log_prior(matrix, faded)
            score -= self._cost.penalty(matrix)
            if local:
                score -= parameters.local_log_odds * self._changes(matrix, observed.matrix[costs.argmin()])
            return score

        row = self._maximize(acquisition, inputs)
        budget_share = min(1.0, (self._problem.budget or parameters.ample_budget) / parameters.ample_budget)
        due = self._formula_is_due()
        if row is None or stalled < max(parameters.patience * budget_share * (not due), parameters.min_patience):
            return row, Purpose.SEARCH
        if self._fair_trial(row[None], stalled)[0]:
            return row, Purpose.SEARCH
        expected = improvement.relative(float((improvement(row[None]) + self._log_feasible(row[None]))[0]))
        worthwhile = parameters.min_gain if due else parameters.min_expected_gain / budget_share
        if expected >= worthwhile and any(one.spread for one in self._surrogates):
            return row, Purpose.SEARCH
        return self._auto.refiner.row(observed, self._cost.formula_penalty), Purpose.REFINE

    def _formula_is_due(self) -> bool:
        """Whether the formula's share of the budget can wait no longer. A larger budget puts it off again."""
        budget, parameters, results = self._problem.budget, self._parameters, self._observed.results
        if budget is None:
            return False
        searches = len(self._problem.metrics) * self._auto.candidates.input_settings
        spare = budget - parameters.search_runs * searches
        share = min(parameters.formula_share * spare, parameters.formula_growth * budget**0.5)
        owed = share - sum(result.purpose == Purpose.REFINE for result in results)
        return owed >= max(1, (1 - parameters.closing_share) * budget - len(results))

    def _maximize(self, score: Score, inputs: Configuration) -> np.ndarray | None:
        observed = self._observed
        elsewhere = ~rows_with(self._problem.space, observed.matrix, inputs)
        starts = observed.matrix[np.lexsort((observed.costs(self._metric), elsewhere))[:MEASURED_STARTS]]
        return self._auto.candidates.best(score, observed.matrix, self.rng, inputs, starts)

    def _changes(self, matrix: np.ndarray, row: np.ndarray) -> np.ndarray:
        """In how many factors each row differs from `row`. A change within a group alters two of its options."""
        space = self._problem.space
        grouped = {name for group in space.groups for name in group}
        return differ(matrix, row) @ np.array([0.5 if name in grouped else 1.0 for name in space.names])

    def _first_score(self, matrix: np.ndarray) -> np.ndarray:
        """Its maximum is a draw from the prior."""
        return self._log_prior(matrix) + self.rng.gumbel(size=len(matrix))

    def _initial_score(self, matrix: np.ndarray) -> np.ndarray:
        return self._uncertainty(matrix) + self._log_prior(matrix) - self._cost.penalty(matrix)

    def _feasibility_score(self, matrix: np.ndarray) -> np.ndarray:
        """While nothing measured is within the bounds, or at these inputs: what is likely to be, and may be good."""
        surrogate = self._surrogates[0]
        mean, std = surrogate.process.predict_with_std(matrix)
        return self._log_feasible(matrix) - (mean - std) / (4 * surrogate.spread or 1.0)

    def _uncertainty(self, matrix: np.ndarray) -> np.ndarray:
        std = self._unstretched.process.predict_with_std(matrix)[1]
        return self._parameters.exploration * np.log(std) + self._log_success(matrix)

    def _log_success(self, matrix: np.ndarray) -> np.ndarray:
        if self._success is None:
            return np.zeros(len(matrix))
        return self._parameters.failure_aversion * log_probability_of_success(self._success, matrix)

    def _log_feasible(self, matrix: np.ndarray) -> np.ndarray:
        bounds = log_probability_of_bounds(self._problem, self._bounded, matrix) if self._problem.bounds else 0.0
        return self._log_success(matrix) + bounds

    def _log_prior(self, matrix: np.ndarray, stalled: int = 0) -> np.ndarray:
        return self._auto.prior.log_odds(matrix, stalled) + self._fair_trial(matrix, stalled)

    def _fair_trial(self, matrix: np.ndarray, stalled: int) -> np.ndarray:
        return self._auto.branches.log_odds(matrix, self._owed(stalled))

    @cached_property
    def _surrogates(self) -> list[Surrogate]:
        # Costs at different inputs, or of several objectives, have no one best to be stretched around.
        one_best = len(self._problem.metrics) == 1 and not self._problem.space.inputs
        return [self._surrogate(metric, self._parameters.stretch * one_best) for metric in self._problem.metrics]

    @cached_property
    def _unstretched(self) -> Surrogate:
        return self._surrogate(self._metric)

    @cached_property
    def _bounded(self) -> dict[str, Surrogate]:
        return {name: self._surrogate(Metric(name)) for name in self._problem.bounded}

    @cached_property
    def _success(self) -> GaussianProcess | None:
        """A process on whether runs succeeded, once one has failed."""
        ended = ~self._modelled.having("pending")
        succeeded = self._modelled.having("ok", "stopped")[ended]
        return None if succeeded.all() else self._auto.model.fit(self._modelled.matrix[ended], succeeded - 0.5)

    def _surrogate(self, metric: Metric, stretch: float = 0.0) -> Surrogate:
        return Surrogate(self._auto.model, self._modelled, metric, stretch=stretch, timed=metric is self._metric)
