"""Listing a space that is small, and finding out quickly that one is not."""

from __future__ import annotations

import math
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from influence.space.expr.expression import Expression
from influence.space.rows import distinct_rows
from influence.space.sat.cnf import MAX_LEVELS
from influence.space.sat.positions import Positions

if TYPE_CHECKING:
    from influence.space.space import Space

_MAX_CELLS = 1 << 25
_GRID_CELLS = 1 << 21
_MOST_PROBED = 600


def list_space(space: Space, limit: int) -> np.ndarray | None:
    for lean in ({}, {option.name: option.high for option in space.options}):
        start = space.complete({}, lean)
        if start is not None and _at_least(space, space.encode([start])[0]) > limit:
            return None
    most = min(max(16 * limit, 1 << 16), _MAX_CELLS // max(1, len(space.options)))
    rows, solved = _grow(space, most), space
    if rows is None and isinstance(positions := space.solver, Positions):
        solved, rows = positions.space, _grow(positions.space, most)
        rows = rows if rows is None else positions.contract(rows)
    if rows is None:
        count = space.count() if solved.cnf.exact else None
        if count is None or count > limit:
            return None
        empty = np.empty((0, len(space.options)))
        rows = np.vstack([empty, *space.solver.distinct(repeat(space.defaults), empty)])
    return distinct_rows(rows) if len(rows) <= limit else None


def list_grid(space: Space) -> np.ndarray | None:
    """Every row that the solver can find, which has wide ranges on a grid. None if they are many."""
    return None if space.wide_permutations else _grow(space, _GRID_CELLS // len(space.options), on_grid=True)


def _at_least(space: Space, row: np.ndarray) -> float:
    """A lower bound on the count: changes to one valid configuration that share no rule can be combined freely."""
    rules = space.rules
    bound = math.prod(
        float(min(option.size, 1e9))
        for option, code in zip(space.options, row, strict=True)
        if option.name not in rules.mentioned and not np.isnan(code)
    )
    neighbours: dict[str, set[str]] = defaultdict(set)
    for names in rules.ties:
        for name in names:
            neighbours[name].update(names)
    probed = sorted(rules.mentioned, key=lambda name: (len(neighbours[name]), name))[:_MOST_PROBED]
    changes = [(name, space[name].code(value)) for name in probed for value in space[name].grid(8)]
    trials = np.tile(row, (len(changes), 1))
    for trial, (name, code) in zip(trials, changes, strict=True):
        trial[space.index(name)] = code
    choices: dict[str, int] = defaultdict(int)
    for (name, _), valid in zip(changes, space.valid(trials), strict=True):
        choices[name] += int(valid)
    blocked: set[str] = set()
    for name in probed:
        if choices[name] > 1 and name not in blocked:
            bound *= choices[name]
            blocked |= neighbours[name]
    return bound


def _grow(space: Space, most: int, on_grid: bool = False) -> np.ndarray | None:
    """Add one option at a time, dropping rows as soon as a constraint can be checked. None if they grow too many."""
    rules = space.rules
    parents = {name: rules.conditions[name].names if name in rules.conditions else () for name in space.names}
    order = sorted(TopologicalSorter(parents).static_order(), key=lambda name: _turn(space, name))
    step = {name: position for position, name in enumerate(order)}
    due: dict[int, list[Expression]] = defaultdict(list)
    for rule in rules.constraints.values():
        due[max((step[name] for name in rule.names), default=0)].append(rule)
    rows = np.full((1, len(order)), np.nan)
    for position, name in enumerate(order):
        option = space[name]
        active = rules.active(name, rows) if option.when is not None else np.ones(len(rows), bool)
        if active.any():
            if on_grid or (option.ordered and option.size > MAX_LEVELS and name not in space.cnf.coarse):
                codes = space.cnf.codes[name][~np.isnan(space.cnf.codes[name])]
            else:
                codes = option.codes if option.size <= most else np.empty(most + 1)
            if active.sum() * len(codes) > most:
                return None
            grown = np.repeat(rows[active], len(codes), axis=0)
            grown[:, space.index(name)] = np.tile(codes, active.sum())
            rows = np.vstack([rows[~active], grown]) if not active.all() else grown
        for rule in due[position]:
            rows = rows[np.broadcast_to(rule.allows(rules.columns(rows)), len(rows))]
    return rows


def _turn(space: Space, name: str) -> int:
    """Options that no rule mentions come last, since they only multiply the rows; parents precede their children."""
    return 2 if name not in space.rules.mentioned else int(name in space.rules.conditions)
