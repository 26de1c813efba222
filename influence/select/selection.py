"""From a table of runs to a selector, and from a selector to choices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from influence.core import InfluenceError, Notice, PathLike, brief
from influence.formats import read_configurations
from influence.select.learning.models import fill_in
from influence.select.learning.validation import learn_tree, next_inputs, validate
from influence.select.reading import SelectorColumns, read_timings
from influence.select.selector import Selector, load_selector
from influence.select.timings import Timings
from influence.space import Configuration


def learn_selector(
    path: PathLike, roles: SelectorColumns, *, where: Sequence[str] = (), suggest: int = 0, seed: int = 0
) -> tuple[Selector, list[Configuration], list[Notice]]:
    """The selector of a table, `suggest` inputs to measure next, and what was noticed."""
    timings, metric, notices = read_timings(path, roles, where)
    together = timings.ran.sum(axis=1) + timings.failed.sum(axis=1) > 1
    if together.mean() >= 0.5:
        timings = _comparable(timings, notices)
        validation, least_margin = validate(timings, seed), 0.0
    else:
        (timings, least_margin), validation = fill_in(timings, seed), None
        if not np.isfinite(least_margin):
            cause = "there are too few runs to compare algorithms that were measured on different inputs"
            raise InfluenceError(cause, where=path, fix="Run all algorithms on the same inputs.")
        message = "Most inputs were measured with one algorithm only, so a tensor model stands in for the others."
        notices.append(Notice("unpaired", message, "Run all algorithms on the same inputs to validate the selector."))
    tree, policy = learn_tree(timings, seed, least_margin)
    space = timings.space
    count, size = (None if column is None else space.names[column] for column in (timings.count, timings.size))
    default = None if timings.default is None else timings.algorithms[timings.default]
    if validation and validation.default_over_chosen and validation.default_over_chosen < 0.99:
        message = f"On the {validation.left_out!r} values that were left out, the choices were worse than the default."
        notices.append(Notice("poor-selector", message, "Use the selector only on measured inputs, or measure more."))
    selector = Selector(
        space, tree, timings.algorithms, default, count, size, validation, metric, timings, policy.margin
    )
    return selector, space.decode(next_inputs(timings, policy, suggest, seed)), notices


def _comparable(timings: Timings, notices: list[Notice]) -> Timings:
    """Drop the inputs whose best time may be far from the true best, as the default and most others are missing."""
    tried = timings.ran | timings.failed
    if timings.default is None:
        keep = tried.sum(axis=1) > 1
    else:
        keep = tried[:, timings.default] | (tried.sum(axis=1) >= max(2, np.median(tried.sum(axis=1)) * 0.75))
    if not keep.all():
        message = f"{(~keep).sum():,} of {len(keep):,} inputs were measured with too few algorithms to compare."
        notices.append(Notice("unpaired", message, "They are not used."))
    return timings.take(keep)


def predict_choices(path: PathLike, configurations_path: PathLike) -> tuple[pd.DataFrame, list[Notice]]:
    """The file's rows, with the selector's algorithm for each in the column `choice`."""
    selector = load_selector(path)
    rows = read_configurations(configurations_path, selector.space)
    if len(empty := np.argwhere(np.isnan(rows.matrix))):
        row, column = empty[0]
        cause = f"the input {brief(selector.space.names[column])} is empty"
        raise InfluenceError(cause, where=rows.where(row), fix="Fill it in.")
    notices = [*rows.notices, *_beyond_range(selector, rows.matrix)]
    if "choice" in rows.frame:
        notices.append(Notice("replaced", "The file's column choice is replaced in the output."))
    return rows.frame.drop(columns="choice", errors="ignore").assign(choice=selector.choose(rows.matrix)), notices


def _beyond_range(selector: Selector, matrix: np.ndarray) -> list[Notice]:
    notices = []
    for option, codes in zip(selector.space.options, matrix.T, strict=True):
        if option.ordered and (outside := int(((codes < option.low) | (codes > option.high)).sum())):
            rows = f"{outside:,} of {len(matrix):,} rows"
            message = f"In {rows}, {option.name!r} lies outside the measured {option.low} to {option.high}."
            notices.append(Notice("extrapolation", message, "No measurement backs the choice there."))
    return notices
