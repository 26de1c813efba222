"""Shapley values of a prediction: what each option adds, averaged over the ways from a background row to this one.

`matrix` and `background` hold encoded rows, (rows, options). The values are (rows of `matrix`, players).
"""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import permutations

import numpy as np

from influence.model.explain.population import Population, with_parents
from influence.model.formula import Formula, product
from influence.space import differ

Predict = Callable[[np.ndarray], np.ndarray]  # (rows,), or (rows, models) to explain several at once
Players = Sequence[Sequence[int]]  # the columns of each

_FEWEST_WALKS = 4
_MOST_ORDERS = 720
_CHUNK_CELLS = 1 << 21


def are_free(population: Population, used: Collection[int]) -> bool:
    """Whether every mixture of these factors' values is valid."""
    return set(used) <= set(population.followed) and not any(one.intersection(used) for one in population.components)


def of_sum(
    formula: Formula, matrix: np.ndarray, background: np.ndarray, players: Players, weights: np.ndarray | None = None
) -> np.ndarray:
    """Exact values for the sum of a formula's terms, each of which is a small game of its own. The players are free."""
    owner = {column: player for player, columns in enumerate(players) for column in columns}
    values = np.zeros((len(matrix), len(players)))
    for term in formula.terms:
        involved = sorted({owner[block.column] for block in term.blocks})
        worth = []
        for present in _coalitions(len(involved)):
            given = [block for block in term.blocks if present[involved.index(owner[block.column])]]
            rest = [block for block in term.blocks if block not in given]
            worth.append(term.weight * product(given, matrix) * np.average(product(rest, background), weights=weights))
        values[:, involved] += np.transpose(worth) @ _shares(len(involved))
    return values


def of_function(
    predict: Predict,
    population: Population,
    used: Collection[int],
    matrix: np.ndarray,
    background: np.ndarray,
    budget: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Values (rows, factors) or (rows, factors, models), for a prediction that depends on the `used` factors.

    They are exact if `budget` predictions suffice, and otherwise sampled. `weights` are those of the background.
    """
    usual = predict(background)
    values = np.zeros((len(matrix), len(population.space.factors), usual[0].size))
    weights = np.full(len(background), 1 / len(background)) if weights is None else weights / weights.sum()

    def several(rows: np.ndarray) -> np.ndarray:
        return predict(rows).reshape(len(rows), -1)

    if used and len(matrix):
        if are_free(population, used) and len(matrix) * len(background) * 2 ** len(used) <= budget:
            players = [population.space.factors[at].columns for at in used]
            values[:, list(used)] = _by_coalitions(several, players, matrix, background, weights)
        else:
            walks = _Walks(several, population, used)
            values[:, walks.players] = walks.mean(matrix, background, weights, budget)
    return values.reshape(*values.shape[:2], *usual.shape[1:])


def _coalitions(count: int) -> np.ndarray:
    return (np.arange(2**count)[:, None] >> np.arange(count)) & 1 == 1


def _shares(count: int) -> np.ndarray:
    """How the worth of each coalition enters the value of each player: (2 ** count, count)."""
    present = _coalitions(count)
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)] + [0.0])
    sizes = present.sum(axis=1, keepdims=True)
    return np.where(present, weights[sizes - 1], -weights[sizes])


def _masks(players: Players, width: int) -> np.ndarray:
    masks = np.zeros((len(players), width), dtype=bool)
    for player, columns in enumerate(players):
        masks[player, list(columns)] = True
    return masks


def _by_coalitions(
    predict: Predict, players: Players, matrix: np.ndarray, background: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    masks = _coalitions(len(players)) @ _masks(players, matrix.shape[1])
    shape, step = (len(matrix), len(masks), len(background)), max(_CHUNK_CELLS // matrix.shape[1], 1)
    pieces = []
    for start in range(0, math.prod(shape), step):
        rows, mixes, others = np.unravel_index(np.arange(start, min(start + step, math.prod(shape))), shape)
        pieces.append(predict(np.asfortranarray(np.where(masks[mixes], matrix[rows], background[others]))))
    worth = np.einsum("rcbm,b->rcm", np.concatenate(pieces).reshape(*shape, -1), weights)
    return np.einsum("rcm,cp->rpm", worth, _shares(len(players)))


class _Walks:
    """Ways from one row to another, one option at a time, that pass through valid configurations only.

    A child that is inactive holds a hidden value, which shows when its parent is switched: that step is the parent's.
    A step that would break a rule waits. What cannot be changed alone is changed together, and shared equally.
    """

    def __init__(self, predict: Predict, population: Population, used: Collection[int]) -> None:
        self._predict, self._population, self._rng = predict, population, np.random.default_rng(0)
        credited = with_parents(used, population.branches)
        groups = [group for group in population.components if group & credited]
        # A table with holes ties every option to all the others, if only by chance.
        groups += [set[int]().union(*population.components)] * bool(groups)
        self.players = sorted(credited.union(*groups))
        self._credited = np.isin(self.players, list(credited))
        self._groups = [np.isin(self.players, list(group)) for group in groups]
        self._masks = _masks([population.space.factors[at].columns for at in self.players], len(population.space.names))

    def mean(self, matrix: np.ndarray, background: np.ndarray, weights: np.ndarray, budget: int) -> np.ndarray:
        """(rows, players, models). A row's values add up to its prediction less the background's mean."""
        count, rng, usual = len(self.players), self._rng, self._predict(background)
        each = max(budget // (2 * count * len(matrix)), _FEWEST_WALKS)
        repeats = min(each // len(background), _MOST_ORDERS)
        orders = np.array(list(permutations(range(count)))) if math.factorial(count) <= repeats else None
        if repeats:
            repeats -= 0 if orders is None else repeats % len(orders)
            starts = np.tile(np.repeat(np.arange(len(background)), repeats), (len(matrix), 1))
            portions = weights[starts[0]] / repeats
        else:  # each row gets its own part of the background, from all over the range of predictions
            ranked = np.argsort(usual[:, 0], kind="stable")
            places = (np.arange(each) + rng.random((len(matrix), each))) / each
            starts = ranked[np.minimum(np.searchsorted(weights[ranked].cumsum(), places), len(ranked) - 1)]
            portions = np.full(each, 1 / each)
        step = max(_CHUNK_CELLS // (starts.shape[1] * max(matrix.shape[1], count * usual.shape[1])), 1)
        pieces = []
        for first in range(0, len(matrix), step):
            ends = np.repeat(matrix[first : first + step], starts.shape[1], axis=0)
            if orders is None:
                order = rng.random((len(ends), count)).argsort(axis=1)
            else:
                order = np.tile(orders, (len(ends) // len(orders), 1))
            gains = self._between(background[starts[first : first + step].ravel()], ends, order, background)
            pieces.append(np.einsum("rwpm,w->rpm", gains.reshape(-1, starts.shape[1], *gains.shape[1:]), portions))
        values = np.concatenate(pieces)
        missing = self._predict(matrix) - weights @ usual - values.sum(axis=1)
        moved = np.abs(values) + 1e-300 * self._credited[:, None]
        return values + missing[:, None] * (moved / moved.sum(axis=1, keepdims=True))

    def _between(self, start: np.ndarray, end: np.ndarray, order: np.ndarray, background: np.ndarray) -> np.ndarray:
        """There and back again, since whatever has to wait comes last."""
        population = self._population
        # A user may ask about a row that breaks the rules which a table only implies. Those are not kept on its ways.
        strict = np.ones(len(start), bool)
        for rows in (start, end):
            strict &= population.allows(rows) & ~differ(population.settled(rows), rows).any(axis=1)
        hidden_start, hidden_end = start.copy(), end.copy()
        for child in {branch.child for branch in population.branches}.intersection(self.players):
            columns = list(population.space.factors[child].columns)
            ruled = strict | any(branch.declared for branch in population.branches if branch.child == child)
            before, after = (~population.active(child, rows) & ruled for rows in (start, end))
            donors = background[population.active(child, background)][:, columns]
            if len(donors):
                values = donors[self._rng.integers(len(donors), size=before.sum())]
            else:
                values = np.where(after[before, None], population.space.defaults[columns], end[before][:, columns])
            hidden_start[np.ix_(before, columns)] = values
            hidden_end[np.ix_(after, columns)] = hidden_start[np.ix_(after, columns)]
        there = self._walk(hidden_start, hidden_end, order, strict)
        return (there - self._walk(hidden_end, hidden_start, order, strict)) / 2

    def _walk(self, start: np.ndarray, end: np.ndarray, order: np.ndarray, strict: np.ndarray) -> np.ndarray:
        population, masks = self._population, self._masks
        hidden, waiting = start.copy(), _any_of(differ(start, end), masks)
        level = self._predict(population.settled(hidden, strict))
        gains = np.zeros((*waiting.shape, level.shape[1]))

        def step(walks: np.ndarray, changed: np.ndarray, columns: np.ndarray, *, force: bool = False) -> int:
            trial = np.where(columns, end[walks], hidden[walks])
            shown = population.settled(trial, strict[walks])
            valid = population.allows(shown) | ~strict[walks] | force
            walks, changed, shown = walks[valid], changed[valid], shown[valid]
            hidden[walks] = trial[valid]
            waiting[walks] &= ~changed
            earning = changed & self._credited
            if (counts := earning.any(axis=1)).any():
                walks, earning, reached = walks[counts], earning[counts], self._predict(shown[counts])
                rows, players = np.nonzero(earning)
                gains[walks[rows], players] += ((reached - level[walks]) / earning.sum(axis=1, keepdims=True))[rows]
                level[walks] = reached
            return int(valid.sum())

        def alone() -> None:
            progress, one = 1, np.eye(len(masks), dtype=bool)
            while progress:
                progress = 0
                for turn in order.T:
                    if len(walks := np.flatnonzero(waiting[np.arange(len(turn)), turn])):
                        progress += step(walks, one[turn[walks]], masks[turn[walks]])

        alone()
        for group in self._groups:
            if len(walks := np.flatnonzero(waiting[:, group].any(axis=1))):
                changed = waiting[walks] & group
                step(walks, changed, _any_of(changed, masks.T), force=group is self._groups[-1])
        return gains


def _any_of(flags: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """For each row of `flags` (rows, items) and each of `sets` (sets, items), whether they share an item."""
    return flags.astype(np.float32) @ sets.T.astype(np.float32) > 0
