"""Climbing a score through the valid configurations of a space that is too large to list."""

from collections.abc import Callable

import numpy as np

from influence.search.evidence import at_setting
from influence.space import Configuration, Space, differ, repaired, row_keys, single_moves

Score = Callable[[np.ndarray], np.ndarray]

_CELLS = 1 << 21  # what the steps of one proposal may score: moves times coordinates, which are about as many
_MOVES = 24  # of a number, at most
_MOST_STEPS = 20
_DRAWN_ORIGINS = 2
_REPAIRS = 3  # in each step
_RESOLUTION = 300  # steps over a continuous range; a run that is closer to another would only repeat it
_JITTER = 1e-3  # breaks ties by chance, so that the order of the rows decides nothing


class Climb:
    """Scores valid rows at one setting of the inputs, and keeps the `best` that is not taken."""

    def __init__(
        self, space: Space, score: Score, taken: np.ndarray, rng: np.random.Generator, setting: Configuration
    ) -> None:
        self._space, self._score, self._rng, self._setting = space, score, rng, setting
        self._taken = set(self._keys(taken))
        self._height = -np.inf
        self.best: np.ndarray | None = None

    def run(self, starts: np.ndarray, drawn: np.ndarray) -> None:
        """Climb from each start and from the best drawn rows, for as many steps as the size of the space allows."""
        origins = [*starts, *drawn[np.argsort(-self.add(drawn))[:_DRAWN_ORIGINS]]]
        moves = sum(min(option.size - 1, _MOVES) for option in self._space.options)
        left = int(np.clip(_CELLS // max(moves, 1) ** 2, 1, _MOST_STEPS))
        for number, row in enumerate(origins):
            height = -np.inf
            for _ in range(min(left, max(2, left // (len(origins) - number)))):
                left -= 1
                rows, heights = self._step(row)
                if not len(rows) or heights.max() <= height + 10 * _JITTER:
                    break
                row, height = rows[heights.argmax()], heights.max()

    def add(self, rows: np.ndarray, heights: np.ndarray | None = None) -> np.ndarray:
        """The scores of valid rows. One that is taken gets minus infinity."""
        heights = self._heights(rows) if heights is None else heights
        heights = np.where([key in self._taken for key in self._keys(rows)], -np.inf, heights)
        if len(rows) and heights.max() > self._height:
            self.best, self._height = rows[heights.argmax()], heights.max()
        return heights

    def _keys(self, rows: np.ndarray) -> list[bytes]:
        rows = rows.copy()
        for column, option in enumerate(self._space.options):
            if option.continuous and option.low < option.high:
                codes, ends = rows[:, column], np.array([option.low, option.high])
                codes, (low, high) = (np.log(codes), np.log(ends)) if option.log else (codes, ends)
                rows[:, column] = np.rint(_RESOLUTION * (codes - low) / (high - low))
        return row_keys(rows)

    def _heights(self, rows: np.ndarray) -> np.ndarray:
        return jittered(self._score(rows), self._rng) if len(rows) else np.empty(0)

    def _step(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Try each single move, and the best 2, 3, 4, 6, ... at once. The invalid ones that score best are repaired."""
        space = self._space
        near = single_moves(space, row, self._rng)
        near = near[at_setting(space, near, self._setting)]
        heights, valid = self._heights(near), space.valid(near)
        order = np.argsort(-heights)
        chains = [order] if valid.all() else [order, order[valid[order]]]
        far = space.settle(np.vstack([_joined(row, near[chain]) for chain in chains]))
        rows, heights = np.vstack([near, far]), np.append(heights, self._heights(far))
        valid = np.append(valid, space.valid(far))
        reached = self.add(rows[valid], heights[valid])
        # A repair takes the solver, so only a row that would beat the valid ones gets one.
        broken = np.flatnonzero(~valid & (heights > reached.max(initial=-np.inf)))
        broken = broken[np.argsort(-heights[broken])]
        # Rows with many moves score best but can seldom be repaired, so single moves get most of the turns.
        chosen = [*broken[broken < len(near)][: _REPAIRS - 1], *self._rng.permutation(broken[broken >= len(near)])[:1]]
        mended = repaired(space, row, rows[chosen], self._setting)
        return np.vstack([rows[valid], mended]), np.append(reached, self.add(mended))


def jittered(scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.nan_to_num(scores, nan=-1e9, neginf=-1e9) + _JITTER * rng.random(len(scores))


def _joined(row: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The row after the first 2, 3, 4, 6, ... of the moves that change different options."""
    changed = differ(moves, row)
    touched, apart = 0, []  # a bit for each option
    for at, packed in enumerate(np.packbits(changed, axis=1)):
        if not (bits := int.from_bytes(packed.tobytes())) & touched:
            touched |= bits
            apart.append(at)
    if len(apart) < 2:
        return np.empty((0, len(row)))
    turns, columns = np.nonzero(changed[apart])
    turn, joined = np.full(len(row), np.inf), row.copy()
    turn[columns], joined[columns] = turns, moves[np.array(apart)[turns], columns]
    counts = np.unique(np.geomspace(1, len(apart), 16).round().astype(int))[1:]
    return np.where(turn < counts[:, None], joined, row)
