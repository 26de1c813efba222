"""Local search through the valid configurations of a space that is too large to list."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from influence.space import Configuration, Space, differ, repaired, row_keys, rows_with, single_moves

Score = Callable[[np.ndarray], np.ndarray]  # from encoded rows, (n, options), to (n,), higher being better

_CELLS = 1 << 21  # what the steps of one proposal may score: moves times coordinates, which are about as many
_MOVES = 24  # of a number, at most
_FEW_RUNS = 40  # beyond these, a surrogate's scores cost more in proportion, and the steps get fewer
_ENOUGH_STEPS, _MOST_STEPS = 4, 20
_DRAWN_ORIGINS = 2
_REPAIRS = 3  # in each step
_RESOLUTION = 300  # steps over a continuous range; a run that is closer to another would only repeat it
_JITTER = 1e-3  # breaks ties by chance, so that the order of the rows decides nothing
_LEAST_RISE = 0.03  # of a step that is followed by another. Scores are logarithms

_Scored = tuple[np.ndarray, np.ndarray]


class _Judged(NamedTuple):
    rows: np.ndarray
    scores: np.ndarray
    valid: np.ndarray


class LocalSearch:
    """Maximizes a score over the valid rows that have the `fixed` values, and keeps the `best` that is not `taken`.

    Scores that differ by less than `_JITTER` count as equal. Arrays of rows have the shape (n, options).
    """

    def __init__(
        self, space: Space, score: Score, rng: np.random.Generator, fixed: Configuration, taken: np.ndarray
    ) -> None:
        self._space, self._score, self._rng, self._fixed = space, score, rng, fixed
        self._movable = [one for one in space.factors if any(option.name not in fixed for option in one.options)]
        ranges = {at: one for at, one in enumerate(space.options) if one.continuous and one.low < one.high}
        self._continuous, self._logarithmic = list(ranges), [at for at, one in ranges.items() if one.log]
        ends = [np.log([one.low, one.high]) if one.log else [one.low, one.high] for one in ranges.values()]
        self._low, high = np.array(ends, float).reshape(-1, 2).T
        self._span = high - self._low
        self._taken = set(self._keys(taken))
        self._best_score = -np.inf
        self.best: np.ndarray | None = None

    def run(self, starts: np.ndarray, drawn: np.ndarray) -> None:
        """Climb from each start and from the best drawn rows, for as many steps as the size of the space allows.

        The climbs take their steps in rounds, and only the highest k-th of them take a k-th step.
        """
        origins = [*starts, *drawn[np.argsort(-self._record(drawn, self._scores(drawn)))[:_DRAWN_ORIGINS]]]
        moves = int(sum(min(option.size - 1, _MOVES) for option in self._space.options))
        steps = _CELLS // max(moves, 1) ** 2
        steps = min(steps, max(steps * _FEW_RUNS // max(len(self._taken), 1), _ENOUGH_STEPS))
        left = min(max(steps, 1), _MOST_STEPS)
        origins = origins[: max(left // 2, 1)]
        climbs, rounds = [(row, -np.inf) for row in origins], 1
        while climbs := climbs[: min(left, math.ceil(len(origins) / rounds))]:
            left, rounds = left - len(climbs), rounds + 1
            climbs = [
                (rows[scores.argmax()], scores.max())
                for (_, current), (rows, scores) in zip(climbs, self.steps([row for row, _ in climbs]), strict=True)
                if scores.max(initial=-np.inf) > current + _LEAST_RISE
            ]
            climbs.sort(key=lambda climb: -climb[1])

    def steps(self, origins: Sequence[np.ndarray]) -> list[_Scored]:
        """The valid neighbours of each row, and their scores. Rows are scored together, as each call has its price.

        These are each single move, and the best 2, 3, 4, 6, ... at once. The invalid ones that score best are repaired.
        """
        space = self._space
        moves = single_moves(space, origins, self._movable, self._rng)
        near = self._judged([rows[rows_with(space, rows, self._fixed)] for rows in moves])
        far = self._judged([space.settle(_joined(row, one)) for row, one in zip(origins, near, strict=True)])
        return list(map(self._reached, origins, near, far))

    def _judged(self, parts: Sequence[np.ndarray]) -> list[_Judged]:
        rows, cuts = np.vstack(parts), np.cumsum(list(map(len, parts)))[:-1]
        return list(map(_Judged, parts, np.split(self._scores(rows), cuts), np.split(self._space.valid(rows), cuts)))

    def _reached(self, row: np.ndarray, near: _Judged, far: _Judged) -> _Scored:
        rows, scores, valid = map(np.concatenate, zip(near, far, strict=True))
        reached = self._record(rows[valid], scores[valid])
        # A repair takes the solver, so only a row that would beat the valid ones gets one.
        broken = np.flatnonzero(~valid & (scores > reached.max(initial=-np.inf)))
        if not len(broken):
            return rows[valid], reached
        broken = broken[np.argsort(-scores[broken])]
        # Rows with many moves score best but can seldom be repaired, so single moves get most of the turns.
        single = broken < len(near.rows)
        chosen = [*broken[single][: _REPAIRS - 1], *self._rng.permutation(broken[~single])[:1]]
        mended = repaired(self._space, row, rows[chosen], self._fixed)
        return np.vstack([rows[valid], mended]), np.append(reached, self._record(mended, self._scores(mended)))

    def _record(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The scores of valid rows. One that is taken gets minus infinity."""
        if self._taken:
            scores = np.where([key in self._taken for key in self._keys(rows)], -np.inf, scores)
        if len(rows) and scores.max() > self._best_score:
            self.best, self._best_score = rows[scores.argmax()].copy(), scores.max()
        return scores

    def _keys(self, rows: np.ndarray) -> list[bytes]:
        rows = rows.copy()
        rows[:, self._logarithmic] = np.log(rows[:, self._logarithmic])
        rows[:, self._continuous] = np.rint(_RESOLUTION * (rows[:, self._continuous] - self._low) / self._span)
        return row_keys(rows)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return jittered(self._score(rows), self._rng) if len(rows) else np.empty(0)


def jittered(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(scores > -np.inf, scores, -1e9) + _JITTER * rng.random(len(scores))


def _joined(row: np.ndarray, near: _Judged) -> np.ndarray:
    """The row after its best moves together, and after its best valid ones."""
    order = np.argsort(-near.scores)
    chains = [order] if near.valid.all() else [order, order[near.valid[order]]]
    return np.vstack([_chained(row, near.rows[chain]) for chain in chains])


def _chained(row: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The row after the first 2, 3, 4, 6, ... of the moves that change different options."""
    changed = differ(moves, row)
    packed = np.packbits(changed, axis=1)
    touched, apart = 0, []  # a bit for each option
    for at, bits in enumerate(map(int.from_bytes, packed.view(f"V{packed.shape[1]}").ravel().tolist())):
        if not bits & touched:
            touched |= bits
            apart.append(at)
    if len(apart) < 2:
        return np.empty((0, len(row)))
    turns, columns = np.nonzero(changed[apart])
    turn, joined = np.full(len(row), np.inf), row.copy()
    turn[columns], joined[columns] = turns, moves[np.array(apart)[turns], columns]
    counts = sorted({round(len(apart) ** (power / 15)) for power in range(16)} - {1})
    return np.where(turn < np.array(counts)[:, None], joined, row)
