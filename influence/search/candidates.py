"""Finding the unmeasured valid configuration with the highest score, in a space of any size."""

from collections.abc import Iterator

import numpy as np

from influence.search.climbing import Climb, Score, jittered
from influence.search.evidence import Evidence, at_setting, step_generator
from influence.search.strategy import Problem
from influence.space import Configuration, distinct_rows, input_settings, repaired, row_keys

_MOST_LISTED = 25_000
_LISTED_CELLS = 1 << 20
_MOST_DRAWN = 2048
_DRAWN_CELLS = 1 << 15
_MOST_SETTINGS = 64
_REPAIRS = 8


class Candidates:
    """A small space is scored whole. A large one is scored at random rows, and then climbed from the best."""

    def __init__(self, problem: Problem) -> None:
        space = problem.space
        self._problem, self._space = problem, space
        self._pools: dict[tuple[object, ...], np.ndarray] = {}
        self._settings = input_settings(space, _MOST_SETTINGS)
        self.listed = space.listing(min(_MOST_LISTED, _LISTED_CELLS // max(len(space.factors), 1)))
        self._positions = {} if self.listed is None else {key: at for at, key in enumerate(row_keys(self.listed))}

    def turns(self, evidence: Evidence, rng: np.random.Generator) -> Iterator[Configuration]:
        """Settings of the inputs to search at, the least measured first. The last one leaves the inputs free."""
        space = self._space
        if self._problem.inputs:
            yield self._problem.inputs
            return
        if self._settings is None:
            drawn = space.decode(space.random(1, rng))
            yield from ({name: configuration[name] for name in space.inputs} for configuration in drawn)
        elif space.inputs:
            yield from sorted(
                self._settings, key=lambda setting: at_setting(self._space, evidence.matrix, setting).sum()
            )
        yield {}

    def drawn(self, n: int, taken: np.ndarray, rng: np.random.Generator, setting: Configuration) -> np.ndarray:
        """At most `n` random rows at `setting` that are not `taken`."""
        if self.listed is not None:
            return self.listed[rng.permutation(np.flatnonzero(self._free(taken, setting)))[:n]]
        n = min(n, max(32, _DRAWN_CELLS // len(self._space.options)))
        rows, known = self._moved(self._space.random(n, rng, taken), setting), set(row_keys(taken))
        return rows[np.array([key not in known for key in row_keys(rows)], bool)]

    def best(
        self, score: Score, taken: np.ndarray, rng: np.random.Generator, setting: Configuration, starts: np.ndarray
    ) -> np.ndarray | None:
        """The best row at `setting` that is not `taken`, or None if there is none. Climbs also begin at `starts`."""
        if self.listed is None:
            climb = Climb(self._space, score, taken, rng, setting)
            climb.run(self._moved(starts, setting), self._pool(setting))
            if climb.best is None:  # all that the climbs came across has been run
                return next(iter(self.drawn(_REPAIRS, taken, rng, setting)), None)
            return climb.best
        free = self._free(taken, setting)
        if not free.any():
            return None
        return self.listed[free][np.argmax(jittered(score(self.listed), rng)[free])]

    def _free(self, taken: np.ndarray, setting: Configuration) -> np.ndarray:
        assert self.listed is not None
        free = at_setting(self._space, self.listed, setting)
        free[[self._positions[key] for key in row_keys(taken) if key in self._positions]] = False
        return free

    def _pool(self, setting: Configuration) -> np.ndarray:
        """Random rows to begin climbs at. They are drawn once, as a solver may have to find each."""
        if (key := tuple(setting.items())) not in self._pools:
            if len(self._pools) > _MOST_SETTINGS:
                self._pools.clear()
            none = np.empty((0, len(self._space.options)))
            self._pools[key] = self.drawn(_MOST_DRAWN, none, step_generator(self._problem, 0), setting)
        return self._pools[key]

    def _moved(self, rows: np.ndarray, setting: Configuration) -> np.ndarray:
        """The rows at other inputs: those that stay valid, and a few repaired ones."""
        if not setting:
            return rows
        space, rows = self._space, rows.copy()
        rows[:, [space.index(name) for name in setting]] = [space[name].code(value) for name, value in setting.items()]
        rows = space.settle(rows)
        valid = space.valid(rows)
        mended = (repaired(space, row, row[None], setting) for row in rows[~valid][:_REPAIRS])
        return distinct_rows(np.vstack([rows[valid], *mended]))
