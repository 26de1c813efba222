"""Learning a selector's tree again, for a library that cannot follow all of it."""

from dataclasses import replace

import numpy as np

from influence.select.learning.validation import learn_tree
from influence.select.selector import Restriction, Selector, Split, Tree
from influence.select.timings import Timings

_HARMLESS = np.log(1.1)  # a loss against the default that gains at other inputs may outweigh


def restricted_tree(selector: Selector, restriction: Restriction) -> Tree | None:
    """None if the selector holds no measurements of the default to compare with."""
    measured, space = selector.measured, selector.space
    if measured is None or selector.default is None:
        return None
    default = selector.algorithms.index(selector.default)
    count, size = (None if name is None else space.index(name) for name in (selector.count, selector.size))
    logs = np.where(np.isin(selector.algorithms, restriction.banned), np.nan, measured.losses)
    rows = ~np.isnan(logs[:, default])
    for column, code in restriction.levels.items():
        rows &= measured.points[:, column] == code
    if not rows.any():
        return None
    timings = Timings(space, selector.algorithms, measured.points, logs, measured.failed, default, count, size)
    timings = _pooled(timings.take(rows), list(restriction.unseen), default)
    tree = learn_tree(timings, 0, measured.margin)[0]
    return _without(tree, restriction.unseen, timings.points[:1])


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


def _without(tree: Tree, columns: tuple[int, ...], row: np.ndarray) -> Tree:
    """The tree with its tests on the columns answered as for the row."""
    if not isinstance(tree, Split):
        return tree
    yes, no = (_without(branch, columns, row) for branch in (tree.yes, tree.no))
    if tree.test.column in columns:
        return yes if tree.test.holds(row)[0] else no
    return Split(tree.test, yes, no)
