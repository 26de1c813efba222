"""Influence for users of Optuna: its search as a sampler, and a finished study as measurements."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core.errors import InfluenceError, brief, require
from influence.formats.measurements.optuna_study import Trials, table_of_studies
from influence.formats.tables.assembly import assemble
from influence.formats.tables.roles import Wishes
from influence.search.strategies import make_strategy
from influence.search.strategy import Observation, Problem, Strategy
from influence.space.expression import Expression
from influence.space.option import Configuration, Option
from influence.space.space import Space
from influence.space.spec import kind_of
from influence.space.steps import Steps
from influence.space.table import with_conditions
from influence.study import check_count

if TYPE_CHECKING:
    import optuna
    import pandas as pd
else:
    optuna = require("optuna", "optuna")

__all__ = ["InfluenceSampler", "read_trials"]

_VIOLATION = "constraint_violation"
_STATUS: dict[str, Any] = {"COMPLETE": "ok", "FAIL": "failed", "PRUNED": "timeout", "RUNNING": "pending"}


def read_trials(study: optuna.Study) -> pd.DataFrame:
    """A row for each completed trial, with a column for each parameter and then one for each objective."""
    if not isinstance(study, optuna.Study):
        raise InfluenceError(f"{brief(study)} is not an Optuna study", fix="Read a file with read_measurements(path).")
    table = table_of_studies(Path(study.study_name), [Trials.of(study)])
    dataset = assemble(table, None, Wishes(), ())
    columns = [*dataset.space.names, *(metric.name for metric in dataset.metrics)]
    return dataset.frame.loc[dataset.status == "ok", columns].reset_index(drop=True)


class InfluenceSampler(optuna.samplers.BaseSampler):
    """Proposes trials with the `auto` strategy.

    Without a `space`, the parameters are learned from the trials, and one that is new is drawn at random. With one,
    the objective suggests the space's options by name, and every trial meets its constraints.

    Example:
        study = optuna.create_study(sampler=InfluenceSampler(seed=0))
    """

    def __init__(self, space: Space | None = None, *, seed: int = 0) -> None:
        if space is not None and not isinstance(space, Space):
            raise InfluenceError(f"{brief(space)} is not a Space", fix="Use Space.load(path), or leave it out.")
        check_count("seed", seed)
        self._space, self._seed = space, int(seed)
        self._random = optuna.samplers.RandomSampler(self._seed % 2**32)
        self._lock = threading.Lock()
        self._open: dict[tuple[str, int], dict[str, Any]] = {}
        self._search: tuple[object, Strategy] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Users pickle samplers to resume a study. All that this one knows is in the trials."""
        return _restore, (None if self._space is None else self._space.to_dict(), self._seed)

    def infer_relative_search_space(self, study: optuna.Study, trial: Any) -> dict[str, Any]:
        return {}  # a trial's proposal is made at its first suggestion, and handed out one parameter at a time

    def sample_relative(self, study: optuna.Study, trial: Any, search_space: dict[str, Any]) -> dict[str, Any]:
        return {}

    def sample_independent(self, study: optuna.Study, trial: Any, param_name: str, param_distribution: Any) -> Any:
        with self._lock:
            key = study.study_name, trial.number
            if key not in self._open:
                self._open[key] = self._propose(study, trial.number)
            proposal = self._open[key]
        if param_name in proposal and _holds(param_distribution, proposal[param_name]):
            return param_distribution.to_external_repr(param_distribution.to_internal_repr(proposal[param_name]))
        if self._space is not None and (param_name in proposal or param_name not in self._space):
            cause = f"the suggestion of {brief(param_name)} from {param_distribution} does not fit the space"
            raise InfluenceError(cause, fix="Give both the same names and values.")
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(self, study: optuna.Study, trial: Any, state: Any, values: Any) -> None:
        self._open.pop((study.study_name, trial.number), None)

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def _propose(self, study: optuna.Study, number: int) -> dict[str, Any]:
        seen = Trials.of(study)
        trials = [trial for trial in seen.trials if trial.number != number and trial.state.name in _STATUS]
        view = _Inferred(trials) if self._space is None else _Given(self._space)
        if not view.space.options:
            return {}
        bounded = any(_violation(trial) is not None for trial in trials)
        bounds = (Expression(f"{_VIOLATION} <= 0"),) if bounded else ()
        problem = Problem(view.space, seen.objectives, bounds, seed=self._seed)
        identity = view.space.options, seen.objectives, bounded
        if self._search is None or self._search[0] != identity:
            self._search = identity, make_strategy("auto", problem)
        history: dict[tuple[Any, ...], Observation] = {}
        for trial in trials:
            configuration = view.configuration(self._open.get((seen.name, trial.number), {}) | trial.params)
            before = history.get(view.space.key(configuration))
            history[view.space.key(configuration)] = _observe(configuration, trial, problem, before)
        proposal = self._search[1].propose(list(history.values()))
        if proposal is not None:
            return view.params(proposal.configuration)
        # Optuna cannot be told that nothing is left, so a valid configuration is repeated.
        return view.params(view.space.decode(view.space.random(1, np.random.default_rng([self._seed, number])))[0])


class _Given:
    """Parameters as the options of the user's space."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def configuration(self, params: Mapping[str, Any]) -> Configuration:
        row = [option.code(option.parse(params.get(option.name, option.default))) for option in self.space.options]
        return self.space.decode(self.space.settle(np.array([row])))[0]

    def params(self, configuration: Configuration) -> dict[str, Any]:
        return {name: value for name, value in configuration.items() if value is not None}


class _Inferred(_Given):
    """The space of all parameters that trials have used, each with its latest distribution.

    A categorical parameter with numbers for choices is a number. The others' levels are their positions.
    """

    def __init__(self, trials: list[Any]) -> None:
        distributions = {name: found for trial in trials for name, found in trial.distributions.items()}
        options = [_option(name, distribution) for name, distribution in distributions.items()]
        self._levels = {o.name: distributions[o.name].choices for o in options if o.kind == "choice"}
        complete = [self._own(trial.params) for trial in trials if trial.state.name == "COMPLETE"]
        rows = np.array([[option.code(params.get(option.name)) for option in options] for params in complete])
        if len(rows):
            known = ~np.isnan(rows).all(axis=0)
            conditional = iter(
                with_conditions([o for o, kept in zip(options, known, strict=True) if kept], rows[:, known])
            )
            options = [next(conditional) if kept else option for option, kept in zip(options, known, strict=True)]
        super().__init__(Space(options))

    def configuration(self, params: Mapping[str, Any]) -> Configuration:
        return super().configuration(self._own(params))

    def params(self, configuration: Configuration) -> dict[str, Any]:
        given = super().params(configuration)
        return given | {name: levels[int(given[name])] for name, levels in self._levels.items() if name in given}

    def _own(self, params: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in params.items() if name not in self._levels}
        known = ((name, levels) for name, levels in self._levels.items() if name in params and params[name] in levels)
        return own | {name: str(levels.index(params[name])) for name, levels in known}


def _option(name: str, distribution: Any) -> Option:
    if hasattr(distribution, "choices"):
        choices = distribution.choices
        if kind_of(choices) == "numeric" and np.isfinite(choices).all():
            return Option(name, "numeric", choices)
        return Option(name, "choice", [str(at) for at in range(len(choices))])
    low, high, log = distribution.low, distribution.high, distribution.log
    if distribution.single():
        return Option(name, "numeric", [low])
    if distribution.step is None:
        return Option(name, "numeric", bounds=(low, high), log=log)
    return Option(name, "numeric", Steps(low, high, distribution.step), log=log)


def _holds(distribution: Any, value: Any) -> bool:
    if hasattr(distribution, "choices"):
        return value in distribution.choices
    if isinstance(value, str) or not distribution.low <= value <= distribution.high:
        return False
    steps = (value - distribution.low) / distribution.step if distribution.step else 0
    return abs(steps - round(steps)) < 1e-8


def _violation(trial: Any) -> float | None:
    """The largest of a trial's constraint values, which Optuna keeps from version 5 on."""
    return max(getattr(trial, "constraints", {}).values(), default=None)


def _observe(configuration: Configuration, trial: Any, problem: Problem, before: Observation | None) -> Observation:
    """A trial, joined with the earlier ones of the same configuration. A pruned one counts as a timeout."""
    status = _STATUS[trial.state.name]
    if status != "ok" or not np.isfinite(trial.values).all():
        return before or Observation(configuration, "failed" if status == "ok" else status)
    told = {metric.name: value for metric, value in zip(problem.metrics, trial.values, strict=True)}
    told[_VIOLATION] = _violation(trial) or 0.0
    known = before.values if before else {}
    return Observation(configuration, "ok", {name: (*known.get(name, ()), value) for name, value in told.items()})


def _restore(space: dict[str, Any] | None, seed: int) -> InfluenceSampler:
    return InfluenceSampler(None if space is None else Space.from_dict(space), seed=seed)
