"""Reading a table of runs as each algorithm's time at each input."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from influence.core import Goal, InfluenceError, Metric, Notice, PathLike, brief, did_you_mean, listed, located
from influence.formats import Dataset, read_dataset
from influence.select.timings import Timings, numeric_column
from influence.space import Space, show_value

MAX_ALGORITHMS = 500
MAX_INPUTS = 32
MAX_PAIRS = 10_000_000  # of a setting of the inputs and an algorithm, measured or not

_COUNT_NAME = re.compile(r"(n_?|num_?|mpi_?)?(proc(s|ess(es|ors))|ranks?|nodes?|tasks|p|comm_?size)(_?count)?", re.I)
_UNLIKE_REPEATS = 1.5


@dataclass(frozen=True)
class SelectorColumns:
    """The columns as the user named them. Runs are compared only where the `within` columns agree."""

    choice: str
    inputs: tuple[str, ...]
    metric: str | None = None
    default: str | None = None
    within: tuple[str, ...] = ()
    leave_out: str | None = None
    goal: Goal | None = None


def read_timings(path: PathLike, roles: SelectorColumns, where: Sequence[str]) -> tuple[Timings, Metric, list[Notice]]:
    columns = [roles.choice, *roles.inputs, *roles.within]
    if not 0 < len(roles.inputs) <= MAX_INPUTS or len({*columns, roles.metric}) <= len(columns):
        raise InfluenceError(
            f"a selector needs 1 to {MAX_INPUTS} inputs, and no column may have two roles",
            fix="Name them as in --choice algorithm --inputs processes,bytes.",
        )
    if "choice" in roles.inputs:
        raise InfluenceError("an input is named 'choice', as the column that predict adds", fix="Rename it.")
    data = read_dataset(path, metric=roles.metric, where=where, options=columns)
    notices = list(data.notices)
    with located(path):
        codes = data.matrix[:, [data.space.index(name) for name in columns]]
        for column in np.flatnonzero(np.isnan(codes[:, : 1 + len(roles.inputs)]).any(axis=0)):
            cause = f"column {brief(columns[column])} has {np.isnan(codes[:, column]).sum():,} empty cells"
            raise InfluenceError(cause, fix="Fill them in, or leave those rows out with --where.")
        names = [show_value(value) for value in data.space[roles.choice].values_of(codes[:, 0])]
        algorithms, which, default = _algorithms(names, roles, notices)
        keys, cell = np.unique(np.nan_to_num(codes[:, 1:], nan=np.inf), axis=0, return_inverse=True)
        if len(keys) * len(algorithms) > MAX_PAIRS:
            cause = f"{len(keys):,} inputs times {len(algorithms):,} algorithms are past the limit of {MAX_PAIRS:,}"
            raise InfluenceError(cause, fix="Keep some of them with --where.")
        logs, failed, metric = _tabulate(data, roles, cell.ravel(), which, notices)
        space = input_space(data.space, roles.inputs)
        count = count_column(space, roles.leave_out)
        points = keys[:, : len(roles.inputs)]
        timings = Timings(space, algorithms, points, logs, failed, default, count, size_column(space, count))
        if default is not None and not timings.ran[:, default].any():
            raise InfluenceError("no run of the default succeeded", fix="Measure it, or name another with --default.")
    return timings.take(np.flatnonzero(timings.ran.any(axis=1))), metric, notices


def input_space(space: Space, names: Sequence[str]) -> Space:
    """These options alone, with nothing but their values."""
    return Space(replace(space[name], log=False, default=None, when=None, role="option", flag=None) for name in names)


def _algorithms(
    names: list[str], roles: SelectorColumns, notices: list[Notice]
) -> tuple[tuple[str, ...], np.ndarray, int | None]:
    """The algorithms, each run's position among them, and the default's. Several defaults become one."""
    distinct = set(names)
    if roles.default in distinct:
        defaults = [roles.default]
    else:
        defaults = sorted(name for name in distinct if fnmatchcase(name.lower(), (roles.default or "default*").lower()))
    if roles.default is not None and not defaults:
        cause = f"column {brief(roles.choice)} never holds the default {brief(roles.default)}"
        raise InfluenceError(cause, fix=did_you_mean(roles.default, sorted(distinct)))
    if roles.default is None:
        said = f"The default is taken to be {listed(map(brief, defaults))}." if defaults else "There is no default."
        notices.append(Notice("default-algorithm", said, "Name the library's own choice with --default."))
    default = None if not defaults else defaults[0] if len(defaults) == 1 else "default"
    algorithms, which = np.unique([default if name in defaults else name for name in names], return_inverse=True)
    if not 2 <= len(algorithms) <= MAX_ALGORITHMS:
        raise InfluenceError(
            f"column {brief(roles.choice)} holds {len(algorithms):,} algorithm(s), not 2 to {MAX_ALGORITHMS}",
            fix="Name the column of algorithms with --choice.",
        )
    return tuple(algorithms.tolist()), which, None if default is None else algorithms.tolist().index(default)


def _tabulate(
    data: Dataset, roles: SelectorColumns, cell: np.ndarray, which: np.ndarray, notices: list[Notice]
) -> tuple[np.ndarray, np.ndarray, Metric]:
    """The median log time of each cell and algorithm, where runs were tried but none gave a time, and the metric."""
    metric, values = data.metrics[0], data.values[:, 0]
    if (values <= 0).any() or np.isnan(values).all():
        raise InfluenceError(
            f"{brief(metric.name)} must be above 0, but {(~(values > 0)).sum():,} of {len(values):,} values are not",
            fix="Leave those rows out with --where, or name another column with --metric.",
        )
    sign = data.objective(roles.goal).sign
    runs = pd.Series(sign * np.log(values)).groupby([cell, which]).agg(["median", "min", "max", "count"])
    rows, columns = (runs.index.get_level_values(level) for level in (0, 1))
    logs = np.full((cell.max() + 1, which.max() + 1), np.nan)
    failed = np.zeros(logs.shape, bool)
    logs[rows, columns], failed[rows, columns] = runs["median"], runs["count"] == 0
    repeated = runs[runs["count"] > 1]
    if len(repeated) and (ratio := np.exp((repeated["max"] - repeated["min"]).median())) > _UNLIKE_REPEATS:
        message = f"Runs of one algorithm on one input typically differ {ratio:.1f}-fold; their median is used."
        notices.append(
            Notice("unlike-repeats", message, "If a column tells them apart, add it to --inputs or --within.")
        )
    return logs, failed, replace(metric, goal="max" if sign < 0 else "min")


def count_column(space: Space, name: str | None = None) -> int | None:
    """The named input; else one that is called like a process count; else the number with the fewest values."""
    if name is not None:
        return numeric_column(space, name, "--leave-out")
    numeric = {option.name: at for at, option in enumerate(space.options) if option.ordered}
    sizes = {name: len(space[name].values) for name in numeric}
    named = [name for name in numeric if _COUNT_NAME.fullmatch(name)]
    if named:
        return numeric[max(named, key=sizes.__getitem__)]
    return numeric[min(numeric, key=lambda name: (sizes[name] < 3, sizes[name]))] if len(numeric) > 1 else None


def size_column(space: Space, count: int | None) -> int | None:
    """The other number with the widest range."""
    others = {at: o.high / max(o.low, 1) for at, o in enumerate(space.options) if o.ordered and at != count}
    return max(others, key=others.__getitem__, default=None)
