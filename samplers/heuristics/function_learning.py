"""Function learning (Grebhahn et al., 2014): numbers stay numbers, with one curve for each number and feature.

The paper gives no sampling rule. This one has four steps, each a round: three points on each curve, more where a
curve bends, rows that tie the curves together, and the rows that all of these predict to be best.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from influence.space.rows import first_rows, row_key
from samplers.candidates import pool
from samplers.designs.optimal import Information, terms
from samplers.heuristics.features import Features, coarse_to_fine
from samplers.heuristics.interactions import single_rows
from samplers.repair import repaired
from samplers.task import Rounds, Task
from samplers.views import Projection, Row

Curve = tuple[int, list[Row]]  # a number's position, and rows that differ in it

_POINTS = 3
_BEND = 0.05  # how far the middle of a curve may be from the straight line, as a share of its value
_REFINED = 0.2  # the sizes of the later rounds, as shares of the first
_TYING = 0.5
_LEADING = 0.1
_LEADING_ROUNDS = 3
_BUMP = 0.5
_RIDGE = 0.03


def function_learning(task: Task) -> Rounds:
    anchors = list(_anchors(task))
    numbers = [f for f, factor in enumerate(task.space.factors) if factor.ordered]
    curves = [(f, _curve(task, row, f, _POINTS)) for row in anchors for f in numbers if not np.isnan(row[f])]
    first = first_rows(np.array([*anchors, *(row for _, rows in curves for row in rows)]))
    budget = task.recipe.n
    if task.measured is not None and budget is not None:
        # A small budget is shared among the rounds, as the first alone leaves out what options do together.
        first = first[: max(len(anchors), int(budget / (1 + _REFINED + _TYING + _LEADING * _LEADING_ROUNDS)))]
    yield first
    if task.measured is None:
        return
    taken = {row_key(row): row for row in first}
    whole = [(f, rows) for f, rows in curves if all(row_key(row) in taken for row in rows)]
    yield _take(_refinements(task, whole), int(_REFINED * len(first)), taken)
    candidates, leading = pool(task), max(1, int(_LEADING * len(first)))
    tying = int(_TYING * len(first))
    spare = tying if budget is None else budget - len(taken) - leading * _LEADING_ROUNDS
    # The least certain rows lie on the edges of the space, so what is left of a budget goes to random rows.
    yield itertools.chain(
        _take(_tying(task, np.array(list(taken.values())), candidates), min(tying, spare), taken),
        _take(iter(candidates), spare - tying, taken),
    )
    for _ in range(_LEADING_ROUNDS):
        yield _take(_leading(task, np.array(list(taken.values())), candidates), leading, taken)


def _take(rows: Iterator[Row], count: int, taken: dict[bytes, Row]) -> Iterator[Row]:
    """The first rows that are not in `taken`, which they join."""
    for row in itertools.islice((row for row in rows if row_key(row) not in taken), max(0, count)):
        taken[row_key(row)] = row
        yield row


def _anchors(task: Task) -> Iterator[Row]:
    """The feature-wise rows of the booleans and choices, each with the numbers at other values."""
    space = task.space
    others = [f for f, factor in enumerate(space.factors) if not factor.ordered]
    view = Projection(space, others)
    points = view.lift(first_rows(np.array([row for row in single_rows(Features(view)) if row is not None])))
    for f, factor in enumerate(space.factors):
        if factor.ordered:
            points[:, f] = factor.option.spread((task.rng.permutation(len(points)) + 0.5) / len(points))
    return (row for row in repaired(space, points, others) if row is not None)


def _curve(task: Task, anchor: Row, f: int, count: int) -> list[Row]:
    """The anchor with this number at values spread over what the anchor's features allow, in rising order."""
    space, factor = task.space, task.space.factors[f]
    codes = np.union1d(factor.levels, anchor[f])
    points = np.tile(anchor, (len(codes), 1))
    points[:, f] = codes
    points = space.settle(points)
    rows = points[space.valid(points)]
    if len(rows) < min(count, len(codes)):  # other numbers have to give way
        keep = [g for g, other in enumerate(space.factors) if g == f or not other.ordered]
        rows = np.array([row for row in repaired(space, points, keep) if row is not None])
    start = int(np.abs(rows[:, f] - anchor[f]).argmin())
    return list(first_rows(rows[sorted(coarse_to_fine(len(rows), start)[:count])]))


def _refinements(task: Task, curves: list[Curve]) -> Iterator[Row]:
    """The points between those of each curve that is not straight, the most bent of each number first."""
    bent: dict[int, list[tuple[float, Row]]] = {}
    for f, rows in curves:
        x, y = np.array([(row[f], task.value(row)) for row in rows]).T
        if len(rows) == _POINTS and np.abs(y).min() > 0:
            bend = abs(1 - np.interp(x[1], x[::2], y[::2]) / y[1])
            if bend > _BEND:
                bent.setdefault(f, []).append((bend, rows[1]))
    ranked = [[(f, row) for _, row in sorted(found, key=lambda pair: -pair[0])] for f, found in bent.items()]
    for f, anchor in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*ranked))):
        yield from _curve(task, anchor, f, 2 * _POINTS - 1)


def _design(task: Task, rows: np.ndarray) -> np.ndarray:
    """A quadratic formula, and a little freedom for each value of a number, since no curve is quite a parabola."""
    numbers = [(factor, codes) for factor, codes in zip(task.space.factors, rows.T, strict=True) if factor.ordered]
    bumps = [np.rint(f.place(codes) * (len(f.levels) - 1))[:, None] == np.arange(len(f.levels)) for f, codes in numbers]
    return np.hstack([terms(task.space, rows), *(_BUMP * bump for bump in bumps)])


def _tying(task: Task, taken: np.ndarray, candidates: np.ndarray) -> Iterator[Row]:
    """Always the row about which the rows so far say least."""
    information = Information(_design(task, np.vstack([taken, candidates])))
    for position in range(len(taken)):
        information.update(position)
    free = np.arange(len(taken) + len(candidates)) >= len(taken)
    while free.any():
        yield candidates[information.add_best(free) - len(taken)]


def _leading(task: Task, taken: np.ndarray, candidates: np.ndarray) -> Iterator[Row]:
    """The candidates, from best to worst as a ridge regression on the rows so far predicts them."""
    values = np.array([task.value(row) for row in taken])
    taken, values = taken[np.isfinite(values)], values[np.isfinite(values)]
    if not len(values):
        return
    if (values > 0).all() or (values < 0).all():
        values = np.sign(values) * np.log(np.abs(values))
    design = _design(task, taken)
    dual = np.linalg.solve(design @ design.T + _RIDGE * np.eye(len(design)), values - values.mean())
    yield from candidates[np.argsort((_design(task, candidates) @ (dual @ design)).round(9), kind="stable")]
