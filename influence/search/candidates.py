"""Maximizing an acquisition function: the unmeasured valid configuration with the highest score."""

import numpy as np

from influence.optimize import LocalSearch, Score, jittered
from influence.search.cache import frozen
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.space import Configuration, assigned, distinct_rows, input_settings, repaired, row_keys, rows_with

_MOST_LISTED = 25_000
_LISTED_CELLS = 1 << 20
_POOL_ROWS, _POOL_CELLS = (256, 2048), 1 << 13
_DRAWN_CELLS = 1 << 15
_MOST_SETTINGS = 64
_REPAIRS = 8


class CandidateRows:
    """A small space is scored whole. A large one is scored at random rows, and searched locally from the best."""

    def __init__(self, problem: Problem) -> None:
        space = problem.space
        self._problem, self._space = problem, space
        self._pools: dict[tuple[object, ...], np.ndarray] = {}
        self._settings = input_settings(space, _MOST_SETTINGS)
        listed = space.listing(min(_MOST_LISTED, _LISTED_CELLS // max(len(space.factors), 1)))
        self.listed = None if listed is None else frozen(listed)
        self._positions = {} if self.listed is None else {key: at for at, key in enumerate(row_keys(self.listed))}

    @property
    def input_settings(self) -> int:
        """How many settings of the inputs are searched. Very many count as the most that can be listed."""
        if self._problem.inputs:
            return 1
        return _MOST_SETTINGS if self._settings is None else max(len(self._settings), 1)

    def least_measured(self, observed: Observations, rng: np.random.Generator) -> list[Configuration]:
        """Settings of the inputs to search at, those with the fewest runs first. Of very many, a random one."""
        space = self._space
        if self._settings is None:
            return [{name: drawn[name] for name in space.inputs} for drawn in space.decode(space.random(1, rng))]
        return sorted(self._settings, key=lambda inputs: rows_with(space, observed.matrix, inputs).sum())

    def drawn(self, n: int, taken: np.ndarray, rng: np.random.Generator, inputs: Configuration) -> np.ndarray:
        """At most `n` random rows at `inputs` that are not `taken`."""
        if self.listed is not None:
            return self.listed[rng.permutation(np.flatnonzero(self._free(taken, inputs)))[:n]]
        n = min(n, max(32, _DRAWN_CELLS // len(self._space.options)))
        rows, known = self._moved(self._space.random(n, rng, taken), inputs), set(row_keys(taken))
        return rows[np.array([key not in known for key in row_keys(rows)], bool)]

    def best(
        self, score: Score, taken: np.ndarray, rng: np.random.Generator, inputs: Configuration, starts: np.ndarray
    ) -> np.ndarray | None:
        """The best row at `inputs` that is not `taken`, or None if there is none. Searches also begin at `starts`."""
        if self.listed is None:
            search = LocalSearch(self._space, score, rng, inputs, taken)
            search.run(self._moved(starts, inputs), self._pool(inputs))
            if search.best is None:  # all that it came across has been run
                return next(iter(self.drawn(_REPAIRS, taken, rng, inputs)), None)
            return search.best
        free = self._free(taken, inputs)
        if not free.any():
            return None
        return self.listed[np.argmax(np.where(free, jittered(score(self.listed), rng), -np.inf))].copy()

    def _free(self, taken: np.ndarray, inputs: Configuration) -> np.ndarray:
        assert self.listed is not None
        free = rows_with(self._space, self.listed, inputs)
        free[[self._positions[key] for key in row_keys(taken) if key in self._positions]] = False
        return free

    def _pool(self, inputs: Configuration) -> np.ndarray:
        """Random rows to begin local searches at. They are drawn once, as a solver may have to find each."""
        if (key := tuple(inputs.items())) not in self._pools:
            if len(self._pools) > _MOST_SETTINGS:
                self._pools.clear()
            none = np.empty((0, len(self._space.options)))
            count = int(np.clip(_POOL_CELLS // max(len(self._space.options), 1), *_POOL_ROWS))
            self._pools[key] = frozen(self.drawn(count, none, self._problem.rng(0), inputs))
        return self._pools[key]

    def _moved(self, rows: np.ndarray, inputs: Configuration) -> np.ndarray:
        """The rows at other inputs: those that stay valid, and a few repaired ones."""
        if not inputs:
            return rows
        space = self._space
        rows = space.settle(assigned(space, rows, inputs))
        valid = space.valid(rows)
        mended = (repaired(space, row, row[None], inputs) for row in rows[~valid][:_REPAIRS])
        return distinct_rows(np.vstack([rows[valid], *mended]))
