"""Measurements from elsewhere or from before, carried over to a space whose options may differ."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from influence.core import InfluenceError, Metric, Notice
from influence.measure import Journal
from influence.space import Option, Space, show_value
from influence.trials import Result, Trial, group_runs, identity, problem_of

if TYPE_CHECKING:
    from influence.formats import Dataset
    from influence.search import Problem

MOST_SOURCES = 64
_MOST_PARTS = 16
_FEWEST_IN_PART = 5  # configurations, on average


class Earlier(tuple[Result, ...]):
    """The results of one source, with what a report calls it."""

    name = ""

    @classmethod
    def called(cls, name: str, results: Iterable[Result]) -> Earlier:
        source = cls(results)
        source.name = name
        return source


def read_earlier(
    sources: Sequence[Any], space: Space, metrics: Sequence[Metric], *, named: bool = True
) -> tuple[Earlier, ...]:
    """The runs of files, studies' folders and DataFrames. One that holds several problems or machines is split up.

    Unless the objectives were `named` by the user, it goes without saying that a source has its own name for them.
    """
    if len(sources) > MOST_SOURCES:
        fix = f"Give the {MOST_SOURCES} that are most like this machine, or fewer."
        raise InfluenceError(f"there are {len(sources):,} sources of earlier runs", fix=fix)
    found = []
    for name, source in zip(_names(sources), sources, strict=True):
        dataset = _read(source, space, metrics)
        for notice in dataset.notices:
            notice.warn()
        runs = _as_objectives(dataset, metrics, name, tell=named)
        parts = [
            Earlier.called(name + label, results)
            for label, part in _parts(runs, dataset.space, space, min(_MOST_PARTS, MOST_SOURCES // len(sources)))
            if (results := carried_over(group_runs(part), dataset.space, space))
        ]
        if not parts:
            message = f"No run of {name} fits this study's options, so the search goes on without it."
            Notice("earlier", message, "Each run needs values that these options can take.").warn()
        found += parts
    return tuple(found)


def _names(sources: Sequence[Any]) -> list[str]:
    """The ends of the paths, as long as it takes to tell them apart. A DataFrame is known by its place in the list."""
    paths = [os.path.abspath(one).split(os.sep) if isinstance(one, str | os.PathLike) else [] for one in sources]
    distinct = {tuple(path) for path in paths}
    depth = next(depth for depth in range(1, 1000) if len({path[-depth:] for path in distinct}) == len(distinct))
    return ["/".join(path[-depth:]) or f"DataFrame {at}" for at, path in enumerate(paths, 1)]


def _read(source: Any, space: Space, metrics: Sequence[Metric]) -> Dataset:
    """With the study's metrics and options as far as it has them, and else with its own."""
    from influence.formats import read_dataset

    misfits = []
    for names, known in product(([metric.name for metric in metrics], None), (space, None)):
        try:
            dataset = read_dataset(source, metric=names, space=known)
        except InfluenceError as error:
            misfits += [error] * (known is not None)
        else:
            if counterparts(dataset.space, space):
                return dataset
    raise misfits[-1]


def _as_objectives(dataset: Dataset, metrics: Sequence[Metric], name: str, *, tell: bool) -> list[Trial]:
    """Where it has none of the objectives, its own first metric stands for the first."""
    own, wanted = dataset.metrics[0], metrics[0]
    if {metric.name for metric in metrics} & {metric.name for metric in dataset.metrics}:
        return dataset.measurements
    turned, positive = own.sign != wanted.sign, not (dataset.values[:, 0] <= 0).any()
    if tell or turned:
        better = f", where {'higher' if own.goal == 'max' else 'lower'} is better," * turned
        message = f"{name} has no {wanted.name!r}, so its {own.name!r}{better} guides the search."
        Notice("earlier", message, f"To use another column, call it {wanted.name!r}.").warn()

    def renamed(run: Trial) -> Trial:
        if (value := run.metrics.get(own.name)) is None:
            return run
        return replace(
            run, metrics=run.metrics | {wanted.name: (1 / value if positive else -value) if turned else value}
        )

    return list(map(renamed, dataset.measurements))


def _parts(runs: Sequence[Trial], old: Space, new: Space, most: int) -> list[tuple[str, list[Trial]]]:
    """The runs at each setting of the columns that the study lacks, such as a machine: each has a scale of its own.

    A column with too many values for that is passed over, and counts as noise.
    """
    kept = _carried_names(runs, old, new).values()
    size = len({identity(run.configuration) for run in runs})
    columns: list[str] = []
    for name in sorted((name for name in old.names if name not in kept), key=lambda name: name not in old.inputs):
        count = len({problem_of(run.configuration, [*columns, name]) for run in runs})
        if count <= min(most, size / _FEWEST_IN_PART) and len({run.configuration[name] for run in runs}) > 1:
            columns.append(name)
    parts: dict[str, list[Trial]] = {}
    for run in runs:
        label = "".join(f", {name} = {show_value(run.configuration[name])}" for name in columns)
        parts.setdefault(label, []).append(run)
    return sorted(parts.items())


def _carried_names(runs: Sequence[Trial | Result], old: Space, new: Space) -> dict[str, str]:
    """The `counterparts`, but for the inputs whose values these runs do not share with the study."""
    return {
        name: before
        for name, before in counterparts(old, new).items()
        if name not in new.inputs or _accepts(new[name], {run.configuration[before] for run in runs} - {None})
    }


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
    return old.role == new.role and old.boolean == new.boolean and _accepts(new, old.grid(16))


def _accepts(option: Option, values: Iterable[Any]) -> bool:
    with suppress(InfluenceError):
        return all(option.accept(show_value(value)) is not None for value in values)
    return False


def carried_over(results: Sequence[Result], old: Space, new: Space) -> tuple[Result, ...]:
    """An option that is new is taken to have been at its default, and so is an input with other values.

    Runs with a level that is gone are left out.
    """
    names, carried = _carried_names(results, old, new), []
    for seen in results if names else ():
        with suppress(InfluenceError):
            values = {name: new[name].parse(seen.configuration[before]) for name, before in names.items()}
            row = new.encode([{option.name: option.default for option in new.options} | values])
            carried.append(replace(seen, configuration=new.decode(new.settle(row))[0]))
    return tuple(carried)
