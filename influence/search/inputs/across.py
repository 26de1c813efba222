"""One winner for all inputs. A candidate is run on the input that tells most, and only the leader on all of them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from influence.search.acquisition import log_expected_improvement
from influence.search.auto.branches import MOST_FAILURES
from influence.search.auto.step import MEASURED_STARTS
from influence.search.inputs.aggregate import Aggregate
from influence.search.inputs.aims import settings_across
from influence.search.inputs.each import EachStep
from influence.search.inputs.model import InputSurrogate
from influence.search.inputs.parameters import INPUTS
from influence.search.inputs.shared import SharedConfigurations
from influence.search.inputs.step import Choice
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.space import Configuration, row_key, row_keys
from influence.trials import FAILED, Purpose

if TYPE_CHECKING:
    from influence.search.inputs.strategy import InputsStrategy


def defaults_across(problem: Problem) -> list[Configuration]:
    """The default at every input, or at as many as the budget affords. Its runs also give the inputs' levels.

    A total and a worst case depend on those levels, so they get more of them.
    """
    settings = settings_across(problem)
    assert settings.shared_default is not None
    count, runs_for_each = len(settings), 4 if problem.across == "geomean" else 2
    if problem.budget is not None:
        count = min(count, max((problem.budget - count) // runs_for_each, 1))
    chosen = np.linspace(0, len(settings) - 1, count).round().astype(int)
    return problem.space.decode(settings.spread(settings.shared_default[None])[0, chosen])


class AcrossStep(EachStep):
    """The challenger has the highest expected improvement on the leader, over all inputs.

    Of the runs that the two still lack, the next is the one that tells most about the gap between them.
    """

    def __init__(self, strategy: InputsStrategy, observed: Observations) -> None:
        super().__init__(strategy, observed)
        self._settings = settings_across(self._problem)
        self._shared = SharedConfigurations(self._settings, observed)
        self._where = self._settings.of(observed.matrix)
        self._allowed = np.array([self._problem.inputs.items() <= one.items() for one in self._settings.values])

    def next_run(self) -> Choice:
        shared, tries = self._shared, np.bincount(self._where[self._where >= 0], minlength=len(self._settings))
        failing = np.isin(np.arange(len(tries)), self._where[self._observed.having(*FAILED)])
        for at in np.flatnonzero(
            self._allowed & failing & ~shared.counted & (tries < max(MOST_FAILURES, tries.mean()))
        ):
            if (choice := self.choose(self._settings.values[at]))[0] is not None:
                return choice
        if self._problem.earlier and (row := self._earlier_winner()) is not None:
            return row, Purpose.START
        if shared.counted.any() and len(shared.rows) and (row := self._search()) is not None:
            return row, Purpose.SEARCH
        return super().next_run()

    def _earlier_winner(self) -> np.ndarray | None:
        """The winners of earlier studies enter the contest with a run at one input."""
        inputs = self._settings.values[int(self._allowed.argmax())]
        choice = self._strategy.transfer.choose(self._observed, inputs, lambda *_: None, self._log_feasible)
        return choice[0] if choice else None

    def confirmation(self, left: float) -> Choice:
        """A run that the leader lacks, among those that `left` new runs can confirm. Then those of a close rival."""
        shared, results = self._shared, self._observed.results
        again = np.array([any(run.purpose == Purpose.CONFIRM for run in seen.runs) for seen in results] + [False])
        cut = shared.status == "stopped"
        able = shared.alive & ((shared.status == "").sum(axis=1) <= left) & ~(cut & again[shared.at]).any(axis=1)
        if not able.any():
            return None, Purpose.ACROSS
        chosen = self._leader(able)
        if shared.confirmed[chosen] and (rivals := np.flatnonzero(able & ~shared.confirmed)).size:
            mean, std = self._aggregate.gaps(shared.merged[rivals], shared.merged[chosen])
            chosen = rivals[np.argmin(mean / std)] if ndtr(-mean / std).max() >= INPUTS.contender else chosen
        # New runs come before those that were cut short, and the least certain first: a loser is found out soonest.
        for lacking, purpose in ((shared.status == "", Purpose.ACROSS), (cut, Purpose.CONFIRM)):
            if len(rows := shared.rows[chosen, lacking[chosen] & self._allowed]):
                doubts = np.log(self._fitted[0].costs(rows)[1]) - self._log_feasible(rows)
                return rows[doubts.argmax()], purpose
        return None, Purpose.ACROSS

    def _leader(self, among: np.ndarray) -> int:
        """The best prediction. One that is likely to fail on some input leads only if all are."""
        chosen = np.flatnonzero(among)
        means, risky = self._aggregate.mean(self._shared.merged[chosen]), np.zeros(len(chosen), bool)
        if not self._observed.feasible[self._observed.having("ok", *FAILED)].all():
            rows, unseen = self._shared.rows[chosen], (self._shared.status[chosen] != "ok") & self._shared.counted
            chances = self._log_feasible(rows.reshape(-1, rows.shape[2])).reshape(unseen.shape)
            risky = ((chances < self._parameters.failure_aversion * np.log(0.5)) & unseen).any(axis=1)
        return int(chosen[np.lexsort((means, risky))[0]])

    def _search(self) -> np.ndarray | None:
        shared, settings, aggregate = self._shared, self._settings, self._aggregate
        leading = self._leader(shared.alive if shared.alive.any() else np.ones(len(shared.rows), bool))
        leader, lacking = shared.merged[leading], (shared.status == "") & self._allowed
        # While none is alive, any configuration that works is an improvement.
        bar = 0.0 if shared.alive.any() else 2 * self._fitted[0].scale
        means = aggregate.mean(shared.merged)
        stalled = (
            len(self._observed) - 1 - int(np.min(shared.at[leading], where=shared.at[leading] >= 0, initial=10**9))
        )
        hardest = self._hardest()

        def acquisition(rows: np.ndarray) -> np.ndarray:
            mean, std = aggregate.gaps(rows, leader)
            score = log_expected_improvement(mean, std, bar)
            score += self._log_feasible(rows if hardest == base else settings.moved(rows, hardest))
            return np.where(self._strategy.valid_everywhere(rows), score + self._log_prior(rows, stalled), -np.inf)

        base = self._strategy.fullest_setting
        done = ~shared.alive | ~lacking.any(axis=1)
        done[leading] = True
        candidates = self._strategy.candidates_at(settings.values[base])
        starts = shared.rows[np.argsort(means)[:MEASURED_STARTS], base]
        row = candidates.best(acquisition, shared.rows[done, base], self.rng, settings.values[base], starts)
        runs = shared.rows[leading, lacking[leading] & shared.alive[leading]]
        if row is None or not settings.valid_everywhere(row[None])[0]:
            return next(iter(runs), None)
        taken, own = set(row_keys(self._observed.matrix)), settings.spread(row[None])[0, self._allowed]
        runs = np.vstack([own[[row_key(run) not in taken for run in own]], runs])
        if not len(runs):
            return None
        variances = aggregate.told(row, leader, runs) ** 2
        return runs[np.argmax(np.log(variances + 1e-300) - self._cost.penalty(runs))]

    def _hardest(self) -> int:
        """The input at which the most runs have failed or broken a bound, though some succeed."""
        lost = ~self._observed.feasible & ~self._observed.having("pending", "stopped") & (self._where >= 0)
        counts = np.bincount(self._where[lost], minlength=len(self._settings)) * self._shared.counted
        return int(counts.argmax()) if counts.any() else self._strategy.fullest_setting

    @cached_property
    def _fitted(self) -> list[InputSurrogate]:
        """Costs are not stretched, as those of different inputs are to be added."""
        return [self._strategy.across.fit(self._modelled, self._metric)]

    @cached_property
    def _aggregate(self) -> Aggregate:
        """An input that has not been run yet counts too."""
        tried = np.isin(np.arange(len(self._settings)), self._where[~self._observed.having("pending")])
        rows = self._shared.rows[0, self._shared.counted | ~tried]
        return Aggregate(self._fitted[0], rows, self._problem.across)

    def _formula_is_due(self) -> bool:
        return False
