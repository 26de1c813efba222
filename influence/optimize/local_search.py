"""Local search through the valid configurations of a space that is too large to list."""

from collections.abc import Callable

import numpy as np

from influence.space import Configuration, Space, differ, repaired, row_keys, single_moves

Score = Callable[[np.ndarray], np.ndarray]  # from encoded rows, (n, options), to (n,), higher being better

_CELLS = 1 << 21  # what the steps of one proposal may score: moves times coordinates, which are about as many
_MOVES = 24  # of a number, at most
_MOST_STEPS = 20
_DRAWN_ORIGINS = 2
_REPAIRS = 3  # in each step
_RESOLUTION = 300  # steps over a continuous range; a run that is closer to another would only repeat it
_JITTER = 1e-3  # breaks ties by chance, so that the order of the rows decides nothing


class LocalSearch:
    """Maximizes a score over the valid rows that have the `fixed` values, and keeps the `best` that is not `taken`.

    Scores that differ by less than `_JITTER` count as equal. Arrays of rows have the shape (n, options).
    """

    def __init__(
        self, space: Space, score: Score, rng: np.random.Generator, fixed: Configuration, taken: np.ndarray
    ) -> None:
        self._space, self._score, self._rng, self._fixed = space, score, rng, fixed
        self._taken = set(self._keys(taken))
        self._best_score = -np.inf
        self.best: np.ndarray | None = None

    def run(self, starts: np.ndarray, drawn: np.ndarray) -> None:
        """Climb from each start and from the best drawn rows, for as many steps as the size of the space allows."""
        origins = [*starts, *drawn[np.argsort(-self._record(drawn))[:_DRAWN_ORIGINS]]]
        moves = sum(min(option.size - 1, _MOVES) for option in self._space.options)
        left = int(np.clip(_CELLS // max(moves, 1) ** 2, 1, _MOST_STEPS))
        for number, row in enumerate(origins):
            current = -np.inf
            for _ in range(min(left, max(2, left // (len(origins) - number)))):
                left -= 1
                rows, scores = self.step(row)
                if not len(rows) or scores.max() <= current + 10 * _JITTER:
                    break
                row, current = rows[scores.argmax()], scores.max()

    def _record(self, rows: np.ndarray, scores: np.ndarray | None = None) -> np.ndarray:
        """The scores of valid rows. One that is taken gets minus infinity."""
        scores = self._scores(rows) if scores is None else scores
        scores = np.where([key in self._taken for key in self._keys(rows)], -np.inf, scores)
        if len(rows) and scores.max() > self._best_score:
            self.best, self._best_score = rows[scores.argmax()], scores.max()
        return scores

    def _keys(self, rows: np.ndarray) -> list[bytes]:
        rows = rows.copy()
        for column, option in enumerate(self._space.options):
            if option.continuous and option.low < option.high:
                codes, ends = rows[:, column], np.array([option.low, option.high])
                codes, (low, high) = (np.log(codes), np.log(ends)) if option.log else (codes, ends)
                rows[:, column] = np.rint(_RESOLUTION * (codes - low) / (high - low))
        return row_keys(rows)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return jittered(self._score(rows), self._rng) if len(rows) else np.empty(0)

    def step(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The valid neighbours of a row, and their scores.

        These are each single move, and the best 2, 3, 4, 6, ... at once. The invalid ones that score best are repaired.
        """
        space = self._space
        near = single_moves(space, row, self._rng)
        near = near[rows_with(space, near, self._fixed)]
        scores, valid = self._scores(near), space.valid(near)
        order = np.argsort(-scores)
        chains = [order] if valid.all() else [order, order[valid[order]]]
        far = space.settle(np.vstack([_joined(row, near[chain]) for chain in chains]))
        rows, scores = np.vstack([near, far]), np.append(scores, self._scores(far))
        valid = np.append(valid, space.valid(far))
        reached = self._record(rows[valid], scores[valid])
        # A repair takes the solver, so only a row that would beat the valid ones gets one.
        broken = np.flatnonzero(~valid & (scores > reached.max(initial=-np.inf)))
        broken = broken[np.argsort(-scores[broken])]
        # Rows with many moves score best but can seldom be repaired, so single moves get most of the turns.
        chosen = [*broken[broken < len(near)][: _REPAIRS - 1], *self._rng.permutation(broken[broken >= len(near)])[:1]]
        mended = repaired(space, row, rows[chosen], self._fixed)
        return np.vstack([rows[valid], mended]), np.append(reached, self._record(mended))


def rows_with(space: Space, matrix: np.ndarray, values: Configuration) -> np.ndarray:
    """Which rows have these values, such as one setting of the inputs."""
    codes = np.array([space[name].code(value) for name, value in values.items()])
    return np.all(~differ(matrix[:, [space.index(name) for name in values]], codes), axis=1)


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
