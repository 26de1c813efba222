"""Measurements from elsewhere or from before, carried over to a space whose options may differ."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from influence.core import InfluenceError
from influence.measure import Journal
from influence.search import Problem
from influence.space import Option, Space, show_value
from influence.trials import Result, group_runs


def read_earlier(source: Any, space: Space, metrics: Sequence[str], *, named: bool = True) -> tuple[Result, ...]:
    """The runs of a file, a study's folder or a DataFrame. Unless `named`, its own metric stands for the first."""
    from influence.formats import read_dataset

    named = named or metrics[0] in getattr(source, "columns", ())
    read = partial(read_dataset, source, metric=metrics if named else None)
    try:
        dataset = read(space=space)
    except InfluenceError as misfit:
        dataset = read()
        if not counterparts(dataset.space, space):
            raise misfit from None
    for notice in dataset.notices:
        notice.warn()
    runs, own = dataset.measurements, dataset.metrics[0].name
    if not named:
        runs = [replace(run, metrics={metrics[0]: run.metrics[own]}) if own in run.metrics else run for run in runs]
    return carried_over(group_runs(runs), dataset.space, space)


def earlier_revision(journal: Journal, problem: Problem) -> list[tuple[Result, ...]]:
    """The runs of the latest revision that got far, if there is one."""
    name = problem.metrics[0].name
    others = [old for old in reversed(journal.revisions) if old is not journal.revision]
    sizes = [sum(result.status == "ok" and name in result.medians for result in old.results) for old in others]
    far = [old for old, size in zip(others, sizes, strict=True) if size > max(sizes) / 2]
    return [carried_over(old.results, old.space, problem.space) for old in far[:1]]


def counterparts(old: Space, new: Space) -> dict[str, str]:
    """The old name of each new option that has one. One that is gone was renamed if a new one takes its values."""
    found = {name: name for name in new.names if name in old}
    gone = [option for option in old.options if option.name not in new]
    for fits in (_same_values, _takes_values):
        for option in (option for option in new.options if option.name not in found):
            if (before := next((one for one in gone if fits(one, option)), None)) is not None:
                found[option.name] = before.name
                gone.remove(before)
    return found


def _same_values(old: Option, new: Option) -> bool:
    return old.size == new.size and _takes_values(old, new)


def _takes_values(old: Option, new: Option) -> bool:
    if old.role != new.role or old.boolean != new.boolean:
        return False
    with suppress(InfluenceError):
        return all(new.accept(show_value(value)) is not None for value in old.grid(16))
    return False


def carried_over(results: Iterable[Result], old: Space, new: Space) -> tuple[Result, ...]:
    """An option that is new is taken to have been at its default. Runs with a level that is gone are left out."""
    names, carried = counterparts(old, new), []
    for seen in results if names else ():
        with suppress(InfluenceError):
            values = {name: new[name].parse(seen.configuration[before]) for name, before in names.items()}
            row = new.encode([{option.name: option.default for option in new.options} | values])
            carried.append(replace(seen, configuration=new.decode(new.settle(row))[0]))
    return tuple(carried)
