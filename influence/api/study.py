"""The loop: ask for a configuration, measure it, tell the result."""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from influence.core.errors import InfluenceError, brief, listed, pick
from influence.core.failures import is_sentinel, unreliable
from influence.core.files import PathLike
from influence.core.keys import one_or_many
from influence.core.metric import Goal, Metric, named_metric
from influence.optimize.bounds import check_bounds
from influence.search.strategies import make_strategy
from influence.search.strategy import Observation, Problem, Proposal, Strategy
from influence.space.expression import Expression
from influence.space.option import Configuration
from influence.space.space import Space
from influence.study.earlier import carried_over, counterparts
from influence.study.favourites import fit_models
from influence.study.leaders import next_repeat, standings
from influence.trials import Result, group_runs

if TYPE_CHECKING:
    import pandas as pd

    from influence.model.estimator import InfluenceRegressor

_GOALS: dict[str, Goal] = {"min": "min", "max": "max"}


class Study:
    """A search that you drive: `ask` for a configuration, run it, and `tell` what you measured.

    `budget` counts distinct configurations. `metrics` maps each objective's name to "min" or "max"; several ask for
    their Pareto front. `bounds` are conditions on told metrics, such as "memory < 2000". `earlier` names a file of
    measurements from elsewhere, to start from. With `repeatable`, the leaders are asked for again at the end, until
    one has clearly won.
    """

    def __init__(
        self,
        space: Space,
        strategy: str = "auto",
        budget: int | None = None,
        seed: int = 0,
        *,
        metrics: Mapping[str, str] | None = None,
        bounds: Iterable[str] = (),
        earlier: PathLike | None = None,
        repeatable: bool = False,
    ) -> None:
        if not isinstance(space, Space):
            raise InfluenceError(f"{brief(space)} is not a Space", fix="Use Space.load(path) or Space.from_table(X).")
        check_count("budget", 0 if budget is None else budget)
        check_count("seed", seed)
        if not isinstance(earlier, str | os.PathLike | None):
            raise InfluenceError(f"earlier cannot be a {type(earlier).__name__}", fix="Name one file of measurements.")
        space.check()
        objectives, rules = _objectives(metrics, space), _bounds(bounds, space)
        problem = Problem(space, objectives, rules, None if budget is None else int(budget), int(seed), (), repeatable)
        if earlier is not None:
            problem = replace(problem, earlier=read_earlier(earlier, problem, named=metrics is not None))
        self._loop = Loop(problem, make_strategy(strategy, problem))

    def ask(self) -> Configuration | None:
        """The next configuration to run, or None when there is none before the open ones are told, or none at all."""
        proposal = self._loop.propose()
        return None if proposal is None else dict(proposal.configuration)

    def tell(self, configuration: Mapping[str, Any], value: Any) -> None:
        """Record a run: a number, a list of repeats, a dict of those by metric, or None if it failed.

        The configuration need not have been asked for. Telling it again adds a repeat. One that fails in more than
        a tenth of its runs has failed.
        """
        problem = self._loop.problem
        if not hasattr(configuration, "items"):
            raise InfluenceError(f"{brief(configuration)} is not a configuration", fix="Tell the dict that ask gave.")
        configuration = problem.space.normalise(configuration)
        if broken := problem.space.violations(configuration):
            raise InfluenceError(f"the configuration breaks {listed(broken)}", fix="Tell only valid configurations.")
        values = _read_values(value, problem)
        known = self._loop.known(configuration)
        runs = known.runs + _count_runs(value, problem.metrics[0].name)
        values = {name: (*known.values.get(name, ()), *values.get(name, ())) for name in {**known.values, **values}}
        failed = unreliable(runs - len(values.get(problem.metrics[0].name, ())), runs)
        self._loop.record(replace(known, status="failed" if failed else "ok", values=values, runs=runs))

    @property
    def best(self) -> Configuration | None:
        """The best measured configuration within the bounds. With inputs, it is the best for the default inputs."""
        winner = standings(self._loop.problem, self._loop.history).winner
        return None if winner is None else dict(winner.configuration)

    @property
    def front(self) -> list[Configuration]:
        """The measured configurations that no other beats in every objective. With one objective, the best."""
        table = standings(self._loop.problem, self._loop.history)
        return [dict(entry.configuration) for entry in table.front or table.ranking[:1]]

    def model(self, metric: str | None = None, *, learner: str = "stepwise") -> InfluenceRegressor:
        """A model of what was told so far, for the first objective unless `metric` names another."""
        problem = self._loop.problem
        known = {name: named_metric(name) for seen in self._loop.history for name in seen.values}
        chosen = pick(known | {m.name: m for m in problem.metrics}, metric or problem.metrics[0].name, "metric")
        models = fit_models(problem.space, self._loop.history, [chosen], problem.seed, learner=learner)
        if not models:
            raise InfluenceError("no run has succeeded yet", fix="Tell some measurements first.")
        return models[chosen.name]

    @property
    def measurements(self) -> pd.DataFrame:
        """A row for each told run, with the options, the metrics and `status`."""
        import pandas as pd

        history, options = self._loop.history, self._loop.problem.space.names
        metrics = list(dict.fromkeys(name for seen in history for name in seen.values))
        objective = self._loop.problem.metrics[0].name
        status = "run_status" if "status" in (*options, *metrics) else "status"
        rows = [
            seen.configuration
            | {name: repeats[at] for name, repeats in seen.values.items() if at < len(repeats)}
            | {status: "ok" if at < len(seen.values.get(objective, ())) else "failed"}
            for seen in history
            for at in range(max(seen.runs, *map(len, seen.values.values()), 0))
        ]
        return pd.DataFrame(rows, columns=[*options, *metrics, status])


class Loop:
    """The history of a search. Whatever the strategy, it keeps to the budget and proposes nothing twice unasked."""

    def __init__(self, problem: Problem, strategy: Strategy) -> None:
        self.problem = problem
        self._strategy = strategy
        self._seen: dict[tuple[Any, ...], Observation] = {}
        self._ended_at: int | None = None  # the length of the history when the strategy last had nothing to add

    @property
    def history(self) -> list[Observation]:
        return list(self._seen.values())

    def known(self, configuration: Configuration) -> Observation:
        return self._seen.get(self.problem.space.key(configuration)) or Observation(configuration, "pending")

    def record(self, observation: Observation) -> None:
        """Store all that is now known of a configuration."""
        self._seen[self.problem.space.key(observation.configuration)] = observation

    def start(self, configuration: Configuration, purpose: str) -> None:
        known = self.known(configuration)
        self.record(replace(known, status="pending", purpose=known.purpose or purpose))

    def propose(self) -> Proposal | None:
        problem, history = self.problem, self.history
        # Finding that no new configuration is worth a run can take a fit, which is not made again for each repeat.
        repeating = self._ended_at == len(history)
        if repeating and any(seen.status == "pending" for seen in history):
            return None
        proposal = next_repeat(problem, history) if repeating else None
        if proposal is None and (problem.budget is None or len(history) < problem.budget):
            proposal = self._strategy.propose(history)
        if proposal is None and not repeating:
            proposal = next_repeat(problem, history)
            self._ended_at = None if proposal is None else len(history)
        if proposal is None:
            return None
        if not proposal.again and problem.space.key(proposal.configuration) in self._seen:
            raise RuntimeError(f"the strategy proposed {proposal.configuration} twice")
        self.start(proposal.configuration, proposal.purpose)
        return proposal


def observe(result: Result) -> Observation:
    """A configuration's runs as a strategy sees them."""
    names = dict.fromkeys(name for run in result.counted for name in run.metrics)
    values = {name: result.values(name) for name in names}
    return Observation(
        result.configuration, result.status, values, result.runs[0].purpose, len(result.runs), result.estimated
    )


def read_earlier(path: PathLike, problem: Problem, *, named: bool = True) -> tuple[Observation, ...]:
    """The runs of a file or a study's folder, whose options need not be the problem's."""
    from influence.formats.datasets import read_dataset

    names = [metric.name for metric in problem.metrics]
    read = partial(read_dataset, path, metric=names if named else None)
    try:
        dataset = read(space=problem.space)
    except InfluenceError as misfit:
        dataset = read()
        if not counterparts(dataset.space, problem.space):
            raise misfit from None
    for notice in dataset.notices:
        notice.warn()
    earlier = carried_over(map(observe, group_runs(dataset.measurements)), dataset.space, problem.space)
    first = dataset.metrics[0].name
    return tuple(earlier if named else (replace(s, values={names[0]: s.values.get(first, ())}) for s in earlier))


def check_count(name: str, number: object) -> None:
    if not isinstance(number, numbers.Integral) or isinstance(number, bool) or int(number) < 0:
        raise InfluenceError(f"{name} cannot be {brief(number)}", fix="Give a whole number, 0 or more.")


def _objectives(metrics: Mapping[str, str] | None, space: Space) -> tuple[Metric, ...]:
    goals = {"value": "min"} if metrics is None else metrics
    if not isinstance(goals, Mapping) or not goals or not all(isinstance(name, str) for name in goals):
        raise InfluenceError(f"metrics cannot be {brief(metrics)}", fix='Give names and goals, as in {"time": "min"}.')
    _check_names(goals, space)
    return tuple(Metric(name, pick(_GOALS, goal, "goal")) for name, goal in goals.items())


def _check_names(metrics: Iterable[str], space: Space) -> None:
    for name in metrics:
        if name in space:
            cause = f"an option and a metric are both named {brief(name)}"
            raise InfluenceError(cause, fix='Give the metric another name, as in metrics={"time": "min"}.')


def _bounds(texts: Iterable[str], space: Space) -> tuple[Expression, ...]:
    bounds = []
    for text in one_or_many(texts) if isinstance(texts, Iterable | None) else [texts]:
        if not isinstance(text, str):
            raise InfluenceError(f"a bound cannot be {brief(text)}", fix='Give text, as in "memory < 2000".')
        bounds.append(Expression(text))
        if all(name in space for name in bounds[-1].names):
            cause = f"the bound {brief(text)} names no metric"
            raise InfluenceError(cause, fix="Narrow the options with space.restrict(where=[...]).")
    check_bounds(space, bounds)
    return tuple(bounds)


def _read_values(told: Any, problem: Problem) -> dict[str, tuple[float, ...]]:
    """The finite repeats of each metric. A run without a value for every objective has failed."""
    if told is None:
        return {}
    needed = list(dict.fromkeys((*(metric.name for metric in problem.metrics), *problem.bounded)))
    by_metric = _by_metric(told, needed[0])
    _check_names(by_metric, problem.space)
    if missing := [name for name in needed if name not in by_metric]:
        raise InfluenceError(f"no value for {listed(map(brief, missing))}", fix=f"Tell a dict with the keys {needed}.")
    values = {name: repeats for name, value in by_metric.items() if (repeats := _repeats(value))}
    return values if all(metric.name in values for metric in problem.metrics) else {}


def _by_metric(told: Any, objective: str) -> dict[str, Any]:
    # A pandas Series holds metrics if it is labelled with names, and else repeats.
    named = hasattr(told, "keys") and all(isinstance(name, str) for name in told.keys())  # noqa: SIM118
    return dict(told) if named else {objective: told}


def _count_runs(told: Any, objective: str) -> int:
    return len(_items(_by_metric(told, objective)[objective])) or 1


def _items(value: Any) -> Sequence[Any]:
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _repeats(value: Any) -> tuple[float, ...]:
    items = _items(value)
    if not all(item is None or isinstance(item, numbers.Real) for item in items):
        raise InfluenceError(f"{brief(value)} is not a number", fix="Tell a number, or None for a failed run.")
    return tuple(float(item) for item in items if item is not None and math.isfinite(item) and not is_sentinel(item))
