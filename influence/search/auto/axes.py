"""The coordinates in which the search compares configurations."""

from collections.abc import Callable, Iterator

import numpy as np

from influence.gp import Coordinates
from influence.search.auto.habits import Habits, is_round
from influence.space import Space

Hint = Callable[[np.ndarray], np.ndarray]

# Prior weights, against that of a number's trend or a boolean.
_CHOICE = 1.5
_JUMPS = 0.5
_ROUND = 0.5
_BEND = 0.3
_DRIFT = 0.3


class Axes(Coordinates):
    """The learners' axes, and more for what programs have in common.

    A size may be a power of two, and earlier measurements give a prediction. Two kinds of axis only add to the cost,
    and never interact: a number's bend, which has an optimum between its ends, and the drift that is shared when
    every feature costs time or every optimisation saves some. The points of the rows in `kept` are computed once.
    """

    def __init__(self, space: Space, habits: Habits, hint: Hint | None, kept: np.ndarray | None) -> None:
        super().__init__(space)
        self._sizes, self._hint, self._kept = habits.sizes, hint, None
        firsts = np.unique(self.factor, return_index=True)[1]  # each factor's first axis, which is a number's trend
        owners = {factor.columns[0]: at for at, factor in enumerate(space.factors)}
        choices = np.array([factor.categorical for factor in space.factors], bool)[self.factor]
        weights = np.where(choices, _CHOICE, _JUMPS)
        self._drifting = np.isin(np.arange(len(choices)), firsts) & ~choices
        weights[self._drifting] = 1.0
        for switch, group in _switches(space, kept):
            at = firsts[switch]
            self.factor[at], self.family[at] = group, self.family[firsts[group]]
            weights[at], self._drifting[at] = _CHOICE / 2, False
        self._bent = firsts[[owners[column] for column in habits.numbers]]
        added = [(owners[column], _ROUND, True) for column in habits.sizes]
        added += [(factor, _BEND, False) for factor in self.factor[self._bent]]
        added += [(self.factors, _DRIFT, False)]
        added += [(self.factors + 1, self.factors / 4, True)] if hint else []  # as much as all options together
        factors, more, interacts = zip(*added, strict=True)
        self._stretches = np.sqrt(np.append(weights, more))
        self.interacts = np.append(np.ones(len(weights), bool), interacts)
        self.factor = np.append(self.factor, factors)
        self.family = np.append(self.family, self.families + np.arange(len(added)))
        self.families += len(added)
        if kept is not None:
            self._kept = kept, self(kept)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        if self._kept is not None and matrix is self._kept[0]:
            return self._kept[1]
        points = super().__call__(matrix)
        added = [is_round(matrix[:, self._sizes]), (2 * points[:, self._bent] - 1) ** 2, points @ self._drifting]
        return np.column_stack([points, *added, *([self._hint(matrix)] if self._hint else [])]) * self._stretches


def _switches(space: Space, rows: np.ndarray | None) -> Iterator[tuple[int, int]]:
    """Each boolean that only says whether a choice is made, with that choice. It counts as one more level of it."""
    if rows is None:
        return
    factors = list(enumerate(space.factors))
    made = {(~np.isnan(factor.codes(rows))).tobytes(): at for at, factor in factors if factor.categorical}
    for at, factor in factors:
        if factor.boolean and (key := (factor.codes(rows) == 1).tobytes()) in made:
            yield at, made[key]
