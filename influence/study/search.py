"""What every study puts around its strategy: the default first, the budget, the check and the final comparison."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from influence.search import (
    Confirmation,
    FitCache,
    Problem,
    StrategyLike,
    chooses_inputs,
    default_waits,
    defaults_across,
    make_strategy,
    opening_input,
    strategy_name,
)
from influence.space import Configuration, Space
from influence.study.findings.ablation import Ablation
from influence.study.findings.favourites import checked_inputs, favourites, latest_checks, verifying_models
from influence.study.findings.race import next_repeat
from influence.trials import Purpose, Result, Trial, identity

_LEADERS = 3
_MOST_CHECKS = 12
_LATE = 60  # configurations, after which a study without a budget runs the default at its target
_HAIR = 0.005  # of a range


class Search:
    """Some of the budget is held back for real runs of the formula's favourites. A strategy that ends early leaves
    them more. Without `check`, the strategy has the whole budget, and the default is not run.

    At a target, the default waits for the check, as it may take longer than all runs at cheaper inputs. For one winner
    across inputs, the check is the leader's confirmation on all of them.

    Those of the `known` results that the problem's space rules out inform the search, but cost none of its budget.
    """

    def __init__(
        self,
        problem: Problem,
        strategy: StrategyLike,
        known: Sequence[Result] = (),
        *,
        check: bool = True,
        **learning: Any,
    ) -> None:
        valid = problem.space.valid(problem.space.encode(result.configuration for result in known))
        outside = tuple(result for result, inside in zip(known, valid, strict=True) if not inside)
        self._outside = {identity(result.configuration) for result in outside}
        self.problem = problem = replace(problem, earlier=(*problem.earlier, *[outside] * bool(outside)))
        self._learning, self._transfers = learning, strategy_name(strategy) == "auto"
        self._ablation = Ablation(problem, wanted=check)
        problem = replace(problem, budget=problem.budget and problem.budget - self._ablation.held)
        across = problem.across != "each"
        self._settings = checked_inputs(problem) if check and not across else []
        self._defaults = [problem.space.closest(inputs) or problem.space.default for inputs in self._settings]
        self._late: list[Configuration] = []
        wanted = max(_LEADERS, len(self._settings)) * bool(self._settings)
        if across and check:
            self._defaults = [one for one in defaults_across(problem) if problem.inputs.items() <= one.items()]
        elif check and problem.target and not problem.inputs and chooses_inputs(strategy, problem):
            self._late, wanted = self._defaults, 2
            self._defaults = [problem.space.closest(opening_input(problem)) or problem.space.default]
        self._held = wanted if problem.budget is None else min(wanted, (problem.budget + 2) // 6)
        self._search_budget = None if problem.budget is None else problem.budget - self._held
        self._strategy = make_strategy(strategy, replace(problem, budget=self._search_budget))
        self._confirmation = Confirmation(problem, self._strategy) if across else None
        self._favourites = FitCache()
        self._ended_at: int | None = None  # the length of the history when there was last nothing new to run

    def within(self, history: Sequence[Result]) -> Sequence[Result]:
        return (
            [seen for seen in history if identity(seen.configuration) not in self._outside]
            if self._outside
            else history
        )

    def propose(self, history: Sequence[Result], *, patient: bool = True) -> Trial | None:
        """The check waits for the search's last results, unless the caller is not `patient` and wants a run now."""
        problem, history = self.problem, self.within(history)
        # Finding that no new configuration is worth a run can take a fit, which is not made again for each repeat.
        comparing = self._ended_at == len(history)
        if comparing and any(seen.status == "pending" for seen in history):
            return None
        trial = next_repeat(problem, history) if comparing else None
        if simplifying := not comparing and self._ablation.is_due(history):
            if patient and self._ablation.held and any(seen.status == "pending" for seen in history):
                return None
            trial = self._ablation.propose(history)
        if trial is None and (problem.budget is None or len(history) < problem.budget):
            trial = self._new(history, patient)
        if trial is None and self._confirmation and not comparing:
            trial = self._confirmation.propose(history)
        if trial is None and not comparing and not simplifying:
            trial = self._ablation.propose(history)
        if trial is None and not comparing:
            trial = next_repeat(problem, history)
            self._ended_at = None if trial is None else len(history)
        return trial

    def _new(self, history: Sequence[Result], patient: bool) -> Trial | None:
        due = len(history) >= (self._search_budget or _LATE)
        waits, defaults = self._transfers and default_waits(self.problem, history), self._defaults + self._late
        if not waits and (trial := _unmeasured_default(self._defaults + self._late * due, history)):
            return trial
        if self._confirmation and self._confirmation.is_due(history):
            trial = self._confirmation.propose(history)
            if trial or self.problem.budget is not None:
                return trial
        searching = self._search_budget is None or len(history) < self._search_budget
        if searching and (trial := self._strategy.propose(history)) is not None:
            return replace(trial, purpose=Purpose.DEFAULT) if trial.configuration in defaults else trial
        if trial := _unmeasured_default(defaults, history):
            return trial
        unfinished = any(seen.status == "pending" and seen.purpose != Purpose.CHECK for seen in history)
        if not self._settings or (unfinished and (patient or searching)):
            return None
        if self._search_budget is not None and len(history) >= self._search_budget + self._held:
            return self._strategy.propose(history)  # with what the ablation has left
        checks = len(latest_checks(history))
        if checks >= max(_MOST_CHECKS, self._held) or self.problem.space.listing(len(history)) is not None:
            return None
        # Runs that were held back are spent: on lesser favourites if the first are measured, and else on the search.
        favourite = self._untried(history, checks, [_LEADERS] if searching else [_LEADERS, _MOST_CHECKS])
        if favourite is not None:
            return Trial(favourite, purpose=Purpose.CHECK)
        return None if searching else self._strategy.propose(history)

    def _untried(self, history: Sequence[Result], turn: int, depths: Sequence[int]) -> Configuration | None:
        """The best favourite that has not been run, and may well succeed. The settings of the inputs take turns."""
        problem, space = self.problem, self.problem.space
        if not (models := verifying_models(problem, history, **self._learning)):
            return None
        tried = space.encode(seen.configuration for seen in history)
        turn %= len(self._settings)
        for inputs, top in product(self._settings[turn:] + self._settings[:turn], depths):
            find = partial(favourites, problem, models, inputs, top, safe=True)
            for configuration in self._favourites.get((models, inputs, top), find):
                if not _tried(space, configuration, tried):
                    return dict(configuration)
        return None

    def upcoming(self, history: Sequence[Result], most: int) -> list[Configuration]:
        """The runs that can be started before another result is known."""
        history, known = list(history), len(history)
        while len(history) < known + most and (trial := self.propose(history)):
            history.append(Result(trial.configuration, (trial,)))
        return [seen.configuration for seen in history[known:]]


def _unmeasured_default(defaults: Sequence[Configuration], history: Sequence[Result]) -> Trial | None:
    lacking = (one for one in defaults if all(seen.configuration != one for seen in history))
    return next((Trial(one, purpose=Purpose.DEFAULT) for one in lacking), None)


def _tried(space: Space, configuration: Configuration, rows: np.ndarray) -> bool:
    """Whether it is one of the rows, or only a hair's breadth from one in its continuous options."""
    row = space.encode([configuration])[0]
    spans = [code if o.log else o.high - o.low for o, code in zip(space.options, row, strict=True) if o.continuous]
    reach = np.zeros(len(row))
    reach[[option.continuous for option in space.options]] = _HAIR * np.array(spans)
    return bool(((np.abs(rows - row) <= reach) | (np.isnan(rows) & np.isnan(row))).all(axis=1).any())
