"""What `tune` puts around a strategy: the default first, and at the end real runs of the formula's favourites."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from influence.core.metric import Metric
from influence.search.strategies import make_strategy
from influence.search.strategy import Observation, Problem, Proposal
from influence.space.option import Configuration
from influence.space.space import Space
from influence.study.favourites import checked_inputs, favourites, fit_models

DEFAULT, CHECK = "default", "check"

_LEADERS = 3
_MOST_CHECKS = 12
_HAIR = 0.005  # of a range


class CheckedStrategy:
    """Some of the budget is held back for the check. A strategy that ends early leaves it more."""

    def __init__(self, name: str, problem: Problem, **learning: Any) -> None:
        self._problem, self._learning = problem, learning
        self._settings = checked_inputs(problem)
        self._defaults = [problem.space.closest(inputs) or problem.space.default for inputs in self._settings]
        wanted = max(_LEADERS, len(self._settings))
        self._held = wanted if problem.budget is None else min(wanted, (problem.budget + 2) // 6)
        self._search_budget = None if problem.budget is None else problem.budget - self._held
        self._search = make_strategy(name, replace(problem, budget=self._search_budget))

    def propose(self, history: Sequence[Observation]) -> Proposal | None:
        for default in self._defaults:
            if all(seen.configuration != default for seen in history):
                return Proposal(default, DEFAULT)
        searching = self._search_budget is None or len(history) < self._search_budget
        if searching and (proposal := self._search.propose(history)) is not None:
            return proposal
        if any(seen.status == "pending" and seen.purpose != CHECK for seen in history):
            return None
        checks = _latest_checks(history)
        if checks >= max(_MOST_CHECKS, self._held) or self._problem.space.listing(len(history)) is not None:
            return None
        # Runs that were held back are spent: on lesser favourites if the first are measured, and else on the search.
        favourite = self._untried(history, checks, [_LEADERS] if searching else [_LEADERS, _MOST_CHECKS])
        if favourite is not None:
            return Proposal(favourite, CHECK)
        return None if searching else self._search.propose(history)

    def _untried(self, history: Sequence[Observation], turn: int, depths: Sequence[int]) -> Configuration | None:
        """The best favourite that has not been run, and may well succeed. The settings of the inputs take turns."""
        problem, space = self._problem, self._problem.space
        metrics = (*problem.metrics, *map(Metric, problem.bounded))
        models = fit_models(space, history, metrics, problem.seed, **self._learning)
        if any(metric.name not in models for metric in metrics):
            return None
        tried = space.encode(seen.configuration for seen in history)
        turn %= len(self._settings)
        for inputs, top in product(self._settings[turn:] + self._settings[:turn], depths):
            for configuration in favourites(problem, models, inputs, top, safe=True):
                if not _tried(space, configuration, tried):
                    return configuration
        return None


def _tried(space: Space, configuration: Configuration, rows: np.ndarray) -> bool:
    """Whether it is one of the rows, or only a hair's breadth from one in its continuous options."""
    row = space.encode([configuration])[0]
    spans = [code if o.log else o.high - o.low for o, code in zip(space.options, row, strict=True) if o.continuous]
    reach = np.zeros(len(row))
    reach[[option.continuous for option in space.options]] = _HAIR * np.array(spans)
    return bool(((np.abs(rows - row) <= reach) | (np.isnan(rows) & np.isnan(row))).all(axis=1).any())


def _latest_checks(history: Sequence[Observation]) -> int:
    """The checks since the last run of the search. A larger budget starts a new round of them."""
    return next((at for at, seen in enumerate(reversed(history)) if seen.purpose != CHECK), len(history))
