"""Learning a selector's tree again, for a library that cannot follow all of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from influence.select.learning.validation import learn_tree
from influence.select.selector import Selector, Split, Tree
from influence.select.timings import Timings

_HARMLESS = np.log(1.1)  # a loss against the default that gains at other inputs may outweigh


def restricted_tree(
    selector: Selector, levels: Mapping[int, float], banned: Sequence[str], unseen: Sequence[int]
) -> Tree | None:
    """A tree for the rows with these `levels` that names no `banned` algorithm and tests no `unseen` column.

    None if the selector holds no measurements of the default to compare with.
    """
    timings = selector.timings
    if timings is None or timings.default is None:
        return None
    allowed = replace(timings, logs=np.where(np.isin(selector.algorithms, banned), np.nan, timings.logs))
    rows = allowed.ran[:, timings.default]
    for column, code in levels.items():
        rows = rows & (timings.points[:, column] == code)
    if not rows.any():
        return None
    pooled = _pooled(allowed.take(rows), list(unseen), timings.default)
    return _without(learn_tree(pooled, 0, selector.margin)[0], unseen, pooled.points[:1])


def _pooled(timings: Timings, columns: list[int], default: int) -> Timings:
    """One row for all values of the columns. An algorithm that falls clearly behind the default has its worst loss."""
    points = timings.points.copy()
    points[:, columns] = points[0, columns]
    if (points == timings.points).all():
        return timings
    points, group = np.unique(points, axis=0, return_inverse=True)
    behind = timings.logs - timings.logs[:, [default]]
    logs = np.full((len(points), len(timings.algorithms)), np.nan)
    failed = np.zeros(logs.shape, bool)
    for at in range(len(points)):
        rows = group.ravel() == at
        own, cell = behind[rows], np.unique(timings.points[rows], axis=0, return_inverse=True)[1].ravel()
        failed[at] = timings.failed[rows].any(axis=0)
        for algorithm in np.flatnonzero(~failed[at]):
            ran = ~np.isnan(own[:, algorithm])
            if set(cell[ran]) == set(cell):
                losses = own[ran, algorithm]
                logs[at, algorithm] = losses.max() if losses.max() > _HARMLESS else losses.mean()
    return replace(timings, points=points, logs=logs, failed=failed)


def _without(tree: Tree, columns: Sequence[int], row: np.ndarray) -> Tree:
    """The tree with its tests on the columns answered as for the row."""
    if not isinstance(tree, Split):
        return tree
    yes, no = (_without(branch, columns, row) for branch in (tree.yes, tree.no))
    if tree.test.column in columns:
        return yes if tree.test.holds(row)[0] else no
    return Split(tree.test, yes, no)
