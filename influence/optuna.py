"""Influence for users of Optuna: its search as a sampler, and a finished study as measurements."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.api import check_count
from influence.core import InfluenceError, brief, require
from influence.formats import ColumnHints, OptunaStudy, assemble, objectives_of, table_of_studies, violation
from influence.search import GivenParams, InferredParams, Problem, holds
from influence.space import Configuration, Expression, Space
from influence.study import Search
from influence.trials import Result, Trial, group_runs

if TYPE_CHECKING:
    import optuna
    import pandas as pd
else:
    optuna = require("optuna", "optuna")

__all__ = ["InfluenceSampler", "read_trials"]

_VIOLATION = "constraint_violation"
_STATUS: dict[str, Any] = {"COMPLETE": "ok", "FAIL": "failed", "PRUNED": "timeout", "RUNNING": "pending"}


def read_trials(study: optuna.Study) -> pd.DataFrame:
    """A row for each completed, feasible trial, with a column for each parameter and then for each objective.

    Args:
        study: An Optuna study, with any sampler and storage.

    Example:
        >>> import optuna
        >>> study = optuna.create_study()
        >>> study.optimize(lambda trial: trial.suggest_int("tile", 1, 64) ** 2, n_trials=5)
        >>> read_trials(study).shape
        (5, 2)
    """
    if not isinstance(study, optuna.Study):
        raise InfluenceError(f"{brief(study)} is not an Optuna study", fix="Read a file with read_measurements(path).")
    table = table_of_studies(Path(study.study_name), [OptunaStudy.of(study)])
    dataset = assemble(table, None, ColumnHints(), ())
    columns = [*dataset.space.names, *(metric.name for metric in dataset.metrics)]
    return dataset.frame.loc[dataset.status == "ok", columns].reset_index(drop=True)


@dataclass(frozen=True)
class _Plan:
    """The parameters proposed for a trial under way, and the distributions that they were chosen from."""

    params: dict[str, Any]
    distributions: dict[str, Any]


class InfluenceSampler(optuna.samplers.BaseSampler):
    """Proposes trials with the `auto` strategy.

    Args:
        space: With one, the objective suggests its options by name, the default comes first, and every trial meets
            its constraints. Without, the parameters are learned from the trials, and a new one is drawn at random.
        seed: The same seed gives the same trials.

    Example:
        >>> import optuna
        >>> study = optuna.create_study(sampler=InfluenceSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_int("tile", 1, 8) - 3) ** 2, n_trials=8)
        >>> study.best_params
        {'tile': 3}
    """

    def __init__(self, space: Space | None = None, *, seed: int = 0) -> None:
        if space is not None and not isinstance(space, Space):
            raise InfluenceError(f"{brief(space)} is not a Space", fix="Use Space.load(path), or leave it out.")
        check_count("seed", seed)
        self._space, self._seed = space, int(seed)
        self._random = optuna.samplers.RandomSampler(self._seed % 2**32)
        self._lock = threading.Lock()
        self._open: dict[tuple[str, int], _Plan] = {}
        self._search: tuple[object, Search] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Users pickle samplers to resume a study. All that this one knows is in the trials."""
        return _restore, (None if self._space is None else self._space.to_dict(), self._seed)

    def infer_relative_search_space(self, study: optuna.Study, trial: Any) -> dict[str, Any]:
        return {}  # a trial's proposal is made at its first suggestion, and handed out one parameter at a time

    def sample_relative(self, study: optuna.Study, trial: Any, search_space: dict[str, Any]) -> dict[str, Any]:
        return {}

    def sample_independent(self, study: optuna.Study, trial: Any, param_name: str, param_distribution: Any) -> Any:
        with self._lock:
            plan = self._open.get(key := (study.study_name, trial.number))
            # A range may depend on an earlier parameter, and so differ from the one that the plan assumed.
            if plan is None or plan.distributions.get(param_name, param_distribution) != param_distribution:
                current = trial.distributions | {param_name: param_distribution}
                plan = self._open[key] = self._plan(study, trial, current)
        proposal = plan.params
        if param_name in proposal and holds(param_distribution, proposal[param_name]):
            return _as_suggested(param_distribution, proposal[param_name])
        if self._space is not None and (param_name in proposal or param_name not in self._space):
            cause = f"the suggestion of {brief(param_name)} from {param_distribution} does not fit the space"
            raise InfluenceError(cause, fix="Give both the same names and values.")
        return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(self, study: optuna.Study, trial: Any, state: Any, values: Any) -> None:
        self._open.pop((study.study_name, trial.number), None)

    def reseed_rng(self) -> None:
        self._random.reseed_rng()

    def _plan(self, study: optuna.Study, trial: Any, distributions: dict[str, Any]) -> _Plan:
        # Hyperband shows a sampler only one bracket. Without the whole study, each bracket would repeat the others.
        study = getattr(study, "_study", study)
        others = [t for t in study.get_trials(deepcopy=False) if t.number != trial.number and t.state.name in _STATUS]
        view = InferredParams(others, distributions) if self._space is None else GivenParams(self._space)
        return _Plan(self._propose(study, trial, others, view) if view.space.options else {}, view.distributions)

    def _propose(self, study: optuna.Study, trial: Any, others: Sequence[Any], view: GivenParams) -> dict[str, Any]:
        fixed = _fixed_params(study, trial)
        space = view.holding(fixed)
        bounded = any(violation(other.system_attrs) is not None for other in others)
        bounds = (Expression(f"{_VIOLATION} <= 0"),) if bounded else ()
        problem = Problem(space, objectives_of(study.directions), bounds, seed=self._seed)
        history, repeated = self._history(study, others, view, problem)
        rng = np.random.default_rng([self._seed, trial.number])
        if not len(any_valid := space.random(1, rng)):
            fix = "Fix other values, or loosen the space's constraints."
            raise InfluenceError(f"no valid configuration has the fixed parameters {brief(fixed, 200)}", fix=fix)
        # A repeat taught the strategy nothing, so it would only make the same proposal again.
        if not repeated and (proposal := self._search_for(problem).propose(history)) is not None:
            return view.params(proposal.configuration)
        rows = space.random(1, rng, [seen.configuration for seen in history])
        # Optuna cannot be told that nothing is left, so a valid configuration is repeated.
        return view.params(space.decode(rows if len(rows) else any_valid)[0])

    def _history(
        self, study: optuna.Study, trials: Sequence[Any], view: GivenParams, problem: Problem
    ) -> tuple[list[Result], bool]:
        """A result for each configuration, and whether the last trial repeated an earlier one."""
        runs = []
        for trial in trials:
            plan = self._open.get((study.study_name, trial.number))
            runs.append(_as_ours(view.configuration((plan.params if plan else {}) | trial.params), trial, problem))
        history = group_runs(runs)
        return history, any(len(result.runs) > 1 and result.runs[-1] is runs[-1] for result in history)

    def _search_for(self, problem: Problem) -> Search:
        identity = problem.space.options, list(problem.space.constraints), problem.metrics, bool(problem.bounds)
        if self._search is None or self._search[0] != identity:
            # Parameters that are learned from the trials have no default.
            self._search = identity, Search(problem, "auto", check=self._space is not None)
        return self._search[1]


def _fixed_params(study: optuna.Study, trial: Any) -> dict[str, Any]:
    """What is not ours to choose: set by `PartialFixedSampler` or `enqueue_trial`, or suggested already."""
    fixed: dict[str, Any] = {}
    sampler = study.sampler
    while isinstance(sampler, optuna.samplers.PartialFixedSampler):  # it tells its base sampler nothing
        fixed, sampler = sampler._fixed_params | fixed, sampler._base_sampler
    return {**fixed, **trial.system_attrs.get("fixed_params", {}), **trial.params}


def _as_suggested(distribution: Any, value: Any) -> Any:
    """The value in the distribution's own type. A float would round a 64-bit integer."""
    if isinstance(distribution, optuna.distributions.IntDistribution):
        return round(value)
    return distribution.to_external_repr(distribution.to_internal_repr(value))


def _as_ours(configuration: Configuration, trial: Any, problem: Problem) -> Trial:
    """A pruned trial counts as a timeout."""
    run = Trial(configuration, _STATUS[trial.state.name], id=trial.number + 1)
    if trial.datetime_start and trial.duration:
        run = replace(run, started=trial.datetime_start.timestamp(), seconds=trial.duration.total_seconds())
    if run.status != "ok" or not np.isfinite(trial.values).all():
        return replace(run, status="failed") if run.status == "ok" else run
    told = {metric.name: value for metric, value in zip(problem.metrics, trial.values, strict=True)}
    return replace(run, metrics=told | {_VIOLATION: violation(trial.system_attrs) or 0.0})


def _restore(space: dict[str, Any] | None, seed: int) -> InfluenceSampler:
    return InfluenceSampler(None if space is None else Space.from_dict(space), seed=seed)
