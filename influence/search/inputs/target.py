"""The winner for one dear input. The others are run for what they tell about it, for each second that they cost."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from influence.optimize import Score
from influence.search.auto.branches import MOST_FAILURES
from influence.search.auto.cost import COST, build_seconds, run_seconds
from influence.search.inputs.parameters import INPUTS
from influence.search.inputs.settings import MOST_SETTINGS, InputSettings
from influence.search.inputs.step import Choice, InputStep
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.space import Configuration, Space, Value, input_settings, row_keys
from influence.trials import Purpose

if TYPE_CHECKING:
    from influence.search.inputs.strategy import InputsStrategy

_TARGET = 0  # its position among the settings
_LEAST_BUDGET = 8  # a smaller one all goes to the target
_RUNS_FOR_A_SOURCE = 10  # of the budget
_CONFIGURATION_PENALTY = 0.3  # lets inputs without a common configuration be compared by their means


def target_settings(problem: Problem) -> InputSettings:
    """The target, and then the inputs that may serve it, those first that are likely to be cheapest."""
    budget = problem.budget
    most = MOST_SETTINGS if budget is None else max(2, budget // _RUNS_FOR_A_SOURCE) * (budget >= _LEAST_BUDGET)
    return InputSettings(
        problem.space, [problem.target, *_sources(problem.space, tuple(problem.target.items()))[:most]]
    )


@lru_cache(maxsize=4)
def _sources(space: Space, target: tuple[tuple[str, Value | None], ...]) -> list[Configuration]:
    """Smaller numbers are taken to be cheaper, and so are the values of a choice that are listed first.

    Where nothing is smaller, as with the tightest tolerance, the nearest of the larger settings come first.
    """
    others = input_settings(space, MOST_SETTINGS) or [{name: space.default[name] for name in space.inputs}]
    settings = InputSettings(space, [dict(target), *(one for one in others if one != dict(target))])
    ordered, codes = np.array([space[name].ordered for name in space.inputs]), np.nan_to_num(settings.codes)
    smaller = (codes <= codes[_TARGET])[:, ordered].all(axis=1)
    kinds = (codes != codes[_TARGET])[:, ~ordered].sum(axis=1)  # the target's own kind of problem tells most
    sources = [at for at in range(1, len(settings)) if smaller[at]] or range(1, len(settings))
    return [settings.values[at] for at in sorted(sources, key=lambda at: (*codes[at, ordered], kinds[at], *codes[at]))]


def opening_input(problem: Problem) -> Configuration:
    """Where the search begins: at the input that is likely to be cheapest, or at the target if none is smaller."""
    settings = target_settings(problem)
    ordered = [problem.space[name].ordered for name in problem.space.inputs]
    smaller = len(settings) > 1 and not (settings.codes[1] > settings.codes[_TARGET])[ordered].any()
    return settings.values[int(smaller)]


class TargetStep(InputStep):
    """The search opens on the cheapest input, and runs its best at the target, which shows what the two cost.

    From then on a run at a cheap input is worth the expected improvement at the target, times the share of that
    configuration's variance at the target which it removes. So an input that disagrees with the target is given up.
    """

    def __init__(self, strategy: InputsStrategy, observed: Observations) -> None:
        super().__init__(strategy, observed)
        self._settings = target_settings(self._problem)
        self._where = self._settings.of(observed.matrix)
        self._budget = self._problem.budget or self._parameters.ample_budget
        self._taken = set(row_keys(observed.matrix))

    def next_run(self) -> Choice:
        observed, there = self._observed, self._where == _TARGET
        if (row := self._probe()) is not None:
            return row, Purpose.START
        waiting = there.any() and observed.having("pending")[there].all() and not self._closing
        if (waiting or not (there.any() or self._has_opened)) and (source := self._cheapest) is not None:
            row, purpose = self.choose(self._settings.values[source])
            if row is not None and purpose != Purpose.REFINE:
                return row, purpose
        if not there.any() and (row := self._best_moved_to(_TARGET)) is not None:
            return row, Purpose.SEARCH
        row, purpose = self.choose(self._problem.target)
        if row is None or purpose != Purpose.SEARCH:
            return row, purpose
        at = int(self._advantages(row[None])[0].argmax())
        return self._settings.moved(row[None], at)[0], purpose

    def bound(self, row: np.ndarray) -> float | None:
        """A run at a cheap input is not cut short as soon as it has lost there: it may still be good at the target."""
        at = self._settings.of(row[None])[0]
        best = self._observed.costs(self._metric)[self._where == at].min(initial=np.inf)
        if at == _TARGET or not self._seconds.keys() >= {at, _TARGET} or not 0 < best < np.inf:
            return None
        return float(INPUTS.cheap_cutoff * best * self._seconds[_TARGET] / self._seconds[at])

    def _maximize(self, score: Score, inputs: Configuration) -> np.ndarray | None:
        def per_second(rows: np.ndarray) -> np.ndarray:
            scores = score(rows)
            best = np.argsort(-scores)[: INPUTS.shortlist]
            scores[best] += self._advantages(rows[best]).max(axis=1)
            return scores

        return super()._maximize(per_second if inputs == self._problem.target and self._savings else score, inputs)

    def _advantages(self, rows: np.ndarray) -> np.ndarray:
        """The logarithm of what a run at each setting is worth for each second, against one at the target, (m, s)."""
        advantages = np.full((len(rows), len(self._settings)), -np.inf)
        advantages[:, _TARGET] = 0.0
        for at, saving in self._savings.items():
            runs = self._settings.moved(rows, at)
            if (free := self._free(runs)).any():
                advantages[free, at] = np.log(saving * self._fitted[0].share_told(runs[free], rows[free]) + 1e-300)
        return advantages

    def _free(self, rows: np.ndarray) -> np.ndarray:
        return self._problem.space.valid(rows) & np.array([key not in self._taken for key in row_keys(rows)], bool)

    @cached_property
    def _savings(self) -> dict[int, float]:
        """How many times cheaper than the target each input is that is worth a run. Every run uses up budget, too."""
        if self._closing or not self._observed.feasible[self._where == _TARGET].any():
            return {}
        price, seconds = INPUTS.run_price / self._budget, self._seconds
        shares = {at: spent / seconds[_TARGET] for at, spent in seconds.items()}
        return {at: (1 + price) / (share + price) for at, share in shares.items() if share < 1}

    @cached_property
    def _seconds(self) -> dict[int, float]:
        """What the same configuration costs at each input at which one has succeeded."""
        known = self._observed.having("ok") & (self._where >= 0)
        inputs, at = np.unique(self._where[known], return_inverse=True)
        keys = row_keys(self._settings.moved(self._observed.matrix[known], _TARGET))
        configuration = np.unique(np.array(keys, object), return_inverse=True)[1]
        logarithms, counts = np.log(self._spent[known]), np.zeros((len(inputs), len(set(keys))))
        np.add.at(counts, (at, configuration), 1)
        # Least squares of log seconds = input + configuration, with the configurations' part solved for by hand.
        shares = counts / (counts.sum(axis=0) + _CONFIGURATION_PENALTY)
        sums = np.bincount(at, logarithms) - shares @ np.bincount(configuration, logarithms)
        levels = np.linalg.solve(np.diag(counts.sum(axis=1)) - shares @ counts.T, sums)
        return dict(zip(inputs.tolist(), np.exp(levels).tolist(), strict=True))

    @cached_property
    def _spent(self) -> np.ndarray:
        """The seconds of each configuration's run, or 0. While all are too short to tell, the objective stands in."""
        observed = self._observed
        seconds, values = run_seconds(self._problem, observed), observed.values[self._metric.name]
        if (seconds[observed.having("ok")] == COST.least_seconds).all() and not (values <= 0).any():
            return np.nan_to_num(values**self._metric.sign)
        return np.nan_to_num(seconds + build_seconds(observed))

    @property
    def _closing(self) -> bool:
        return self._problem.budget is not None and len(self._observed) >= (1 - INPUTS.closing_share) * self._budget

    @cached_property
    def _cheapest(self) -> int | None:
        """Of the inputs that serve the target. Until one has had a success, they are tried in turn."""
        if timed := [at for at in self._seconds if at != _TARGET]:
            return min(timed, key=self._seconds.__getitem__)
        return next((at for at in range(1, len(self._settings)) if np.sum(self._where == at) < MOST_FAILURES), None)

    @property
    def _has_opened(self) -> bool:
        """Whether the search on the cheapest input has stalled, or has had its share of the budget."""
        costs = self._observed.costs(self._metric)[self._where == self._cheapest]
        return len(self._observed) >= INPUTS.opening_share * self._budget or (
            np.isfinite(costs).any() and len(costs) - 1 - costs.argmin() >= INPUTS.patience
        )

    def _probe(self) -> np.ndarray | None:
        """The best configuration at one more input, while such first runs have taken only a part of the time."""
        inputs, firsts = np.unique(self._where, return_index=True)
        probes = firsts[(inputs > _TARGET) & (firsts > 0)]
        if self._closing or len(self._observed) < 2 * self._parameters.n_initial:
            return None
        if self._observed.having("pending")[probes].any():
            return None
        if self._spent[probes].sum() > INPUTS.probe_share * self._spent.sum():
            return None
        if _TARGET in self._seconds and max(self._seconds.values()) > self._seconds[_TARGET]:
            return None  # those that are left are likely to be dearer still
        unseen = (at for at in range(1, len(self._settings)) if at not in inputs)
        return next((row for row in map(self._best_moved_to, unseen) if row is not None), None)

    def _best_moved_to(self, at: int) -> np.ndarray | None:
        """The best of the most measured input that is valid at another."""
        usable = self._observed.feasible & (self._where >= 0)
        if not usable.any():
            return None
        usable &= self._where == np.bincount(self._where[usable]).argmax()
        order = np.argsort(self._observed.costs(self._metric, usable), kind="stable")[: usable.sum()]
        rows = self._settings.moved(self._observed.matrix[order], at)
        return next(iter(rows[self._free(rows)]), None)

    def _formula_is_due(self) -> bool:
        return False
