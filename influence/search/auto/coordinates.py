"""The coordinates in which the search compares configurations."""

from collections.abc import Iterator

import numpy as np

from influence.gp import Coordinates
from influence.search.auto.prior import OptimumPrior, is_round
from influence.space import Space


class SearchCoordinates(Coordinates):
    """The learners' axes, and more for what programs have in common.

    A size may be a power of two. Two kinds of axis only add to the cost,
    and never interact: a number's curvature, which allows an optimum between its ends, and the total of all trends,
    for when every feature costs time or every optimisation saves some. The points of `cached` are computed once.
    """

    def __init__(self, space: Space, prior: OptimumPrior, cached: np.ndarray | None = None) -> None:
        super().__init__(space)
        parameters = prior.parameters
        self._sizes, self._cached = prior.sizes, None
        firsts = np.unique(self.factor, return_index=True)[1]  # each factor's first axis, which is a number's trend
        owners = {factor.columns[0]: at for at, factor in enumerate(space.factors)}
        choices = np.array([factor.categorical for factor in space.factors], bool)[self.factor]
        weights = np.where(choices, parameters.choice_weight, parameters.jump_weight)
        self._trends = np.isin(np.arange(len(choices)), firsts) & ~choices
        weights[self._trends] = 1.0
        for switch, group in _switches(space, cached):
            at = firsts[switch]
            self.factor[at], self.family[at] = group, self.family[firsts[group]]
            weights[at], self._trends[at] = parameters.choice_weight / 2, False
        self._curved = firsts[[owners[column] for column in prior.numbers]]
        added = [(owners[column], parameters.power_weight, True) for column in prior.sizes]
        added += [(factor, parameters.curvature_weight, False) for factor in self.factor[self._curved]]
        added += [(self.factors, parameters.total_weight, False)]
        factors, more, interacts = zip(*added, strict=True)
        self._lengths = np.sqrt(np.append(weights, more))
        self.interacts = np.append(np.ones(len(weights), bool), interacts)
        self.factor = np.append(self.factor, factors)
        self.family = np.append(self.family, self.families + np.arange(len(added)))
        self.families += len(added)
        if cached is not None:
            self._cached = cached, self(cached)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        if self._cached is not None and matrix is self._cached[0]:
            return self._cached[1]
        points = super().__call__(matrix)
        added = [is_round(matrix[:, self._sizes]), (2 * points[:, self._curved] - 1) ** 2, points @ self._trends]
        return np.column_stack([points, *added]) * self._lengths


def _switches(space: Space, rows: np.ndarray | None) -> Iterator[tuple[int, int]]:
    """Each boolean that only says whether a choice is made, with that choice. It counts as one more level of it."""
    if rows is None:
        return
    factors = list(enumerate(space.factors))
    made = {(~np.isnan(factor.codes(rows))).tobytes(): at for at, factor in factors if factor.categorical}
    for at, factor in factors:
        if factor.boolean and (key := (factor.codes(rows) == 1).tobytes()) in made:
            yield at, made[key]
