"""What a caller hands to a `Study`, checked and put in the shape that a study file gives."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from influence.core import Goal, InfluenceError, Metric, brief, did_you_mean, listed, one_or_many, pick, read_duration
from influence.measure import JOURNAL, Journal, Settings, load_journal
from influence.optimize import check_bounds
from influence.search import Problem, StrategyLike, check_strategy, checked_setting, strategy_name, with_aim
from influence.space import Configuration, Expression, Space
from influence.study import Choices, Setup, read_earlier, read_record
from influence.trials import RUN_COLUMNS

_GOALS: dict[str, Goal] = {"min": "min", "max": "max"}


def check_count(name: str, number: object) -> None:
    if not isinstance(number, numbers.Integral) or isinstance(number, bool) or int(number) < 0:
        raise InfluenceError(f"{name} cannot be {brief(number)}", fix="Give a whole number, 0 or more.")


def seconds(given: Any) -> float | None:
    if given is not None and not (isinstance(given, numbers.Real) and 0 <= float(given) < 1e9):
        raise InfluenceError(f"seconds cannot be {brief(given)}", fix="Give a number from 0.")
    return None if given is None else float(given)


def setup(space: Any, seed: Any, metrics: Any, folder: Any) -> Setup:
    if not isinstance(space, Space):
        raise InfluenceError(f"{brief(space)} is not a Space", fix="Use Space.load(path) or Space.from_table(X).")
    check_count("seed", seed)
    if not isinstance(folder, str | os.PathLike | None):
        raise InfluenceError(f"folder cannot be {brief(folder)}", fix='Give a path, such as "out".')
    space.check()
    out = None if folder is None else Path(folder).expanduser().absolute()  # a notebook may change its directory
    stored = load_journal(out / JOURNAL) if out and (out / JOURNAL).is_file() else None
    objectives = stored.objectives if metrics is None and stored and stored.header else _objectives(metrics)
    check_names([metric.name for metric in objectives], space, out)
    return Setup(space, Settings.of_function(objectives), out, int(seed))


def _objectives(metrics: Any) -> tuple[Metric, ...]:
    goals = {"value": "min"} if metrics is None else metrics
    if not isinstance(goals, Mapping) or not goals or not all(isinstance(name, str) for name in goals):
        raise InfluenceError(f"metrics cannot be {brief(metrics)}", fix='Give names and goals, as in {"time": "min"}.')
    return tuple(Metric(name, pick(_GOALS, goal, "goal")) for name, goal in goals.items())


def check_names(metrics: Sequence[str], space: Space, folder: Path | None) -> None:
    if folder and (taken := [name for name in (*space.names, *metrics) if name in RUN_COLUMNS]):
        raise InfluenceError(f"measurements.csv needs the name {brief(taken[0])}", fix="Rename it, or give no folder.")
    for name in metrics:
        if name in space:
            cause = f"an option and a metric are both named {brief(name)}"
            raise InfluenceError(cause, fix='Give the metric another name, as in metrics={"time": "min"}.')


def choices(setup: Setup, strategy: StrategyLike, budget: Any, bounds: Any, earlier: Any, time: Any) -> Choices:
    check_count("budget", 0 if budget is None else budget)
    check_strategy(strategy, len(setup.settings.objectives))
    texts = list(one_or_many(bounds) if isinstance(bounds, Iterable | None) else [bounds])
    if wrong := [text for text in texts if not isinstance(text, str)]:
        raise InfluenceError(f"a bound cannot be {brief(wrong[0])}", fix='Give text, as in "memory < 2000".')
    before = (setup.folder and read_record(setup.folder)[0]) or Choices()
    before = before.ending_anew({name: one for name, one in (("budget", budget), ("time", time)) if one is not None})
    return replace(
        before,
        strategy=strategy_name(strategy),
        budget=before.budget if budget is None else int(budget),
        time=before.time if time is None else read_duration(time),
        seed=setup.seed,
        fix={},
        where=texts,
        earlier=[os.path.abspath(source) for source in _sources(earlier) if isinstance(source, str | os.PathLike)],
    )


def aimed(choices: Choices, space: Space, across: Any, target: Any) -> Choices:
    given = {"across": across, "target": None if target is None else inputs(space, target, "target")}
    return choices.under({name: value for name, value in given.items() if value is not None})


def problem(setup: Setup, choices: Choices, earlier: Any, *, named: bool) -> Problem:
    """Unless the objectives were `named`, each source of `earlier` gives its own metric for the first."""
    space, objectives = setup.space, setup.settings.objectives
    bounds = tuple(map(Expression, choices.where))
    for bound in bounds:
        if all(name in space for name in bound.names):
            cause = f"the bound {brief(bound.text)} names no metric"
            raise InfluenceError(cause, fix="Narrow the options with space.restrict(where=[...]).")
    check_bounds(space, bounds)
    sources = read_earlier(_sources(earlier), space, objectives, named=named)
    posed = Problem(space, objectives, bounds, choices.budget, choices.seed, sources)
    return with_aim(posed, choices.across, choices.target)


def check_bounded(problem: Problem, journal: Journal) -> None:
    """Finished runs are not made again, so without the metric none of them could ever win."""
    known = [metric.name for metric in journal.metrics]
    if journal.revision.succeeded and (missing := [name for name in problem.bounded if name not in known]):
        fix = did_you_mean(missing[0], known) or "Name a new folder, and pass this one as earlier."
        raise InfluenceError(f"its runs have no {brief(missing[0])} for the bounds", where=journal.folder, fix=fix)


def _sources(earlier: Any) -> list[Any]:
    sources = list(earlier) if isinstance(earlier, list | tuple) else [] if earlier is None else [earlier]
    for source in sources:
        if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
            fix = "Give a file, a study's folder or a DataFrame, or a list of those."
            raise InfluenceError(f"earlier cannot hold {brief(source)}", fix=fix)
    return sources


def inputs(space: Space, given: Any, name: str = "inputs") -> Configuration:
    if not isinstance(given, Mapping | None):
        raise InfluenceError(f"{name} cannot be {brief(given)}", fix='Give a dict, such as {"size": 129}.')
    return checked_setting(space, given or {})


def configuration(space: Space, given: Any) -> Configuration:
    if not hasattr(given, "items"):
        raise InfluenceError(f"{brief(given)} is not a configuration", fix="Tell the dict that ask gave.")
    if broken := space.violations(found := space.normalise(given)):
        raise InfluenceError(f"the configuration breaks {listed(broken)}", fix="Tell only valid configurations.")
    return found
