"""Which settings can hold together, asked of a solver or of a list of rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Protocol

import numpy as np

from influence.core import InfluenceError
from samplers.views import FactorCnf, SampledFactor, View

if TYPE_CHECKING:
    from pysat.solvers import Glucose4

MAX_SETTINGS = 16_000

Solution = np.ndarray  # a row, in the oracle's own form
Combination = np.ndarray


class Oracle(Protocol):
    """Setting `i` belongs to factor `factor[i]`. `clash[i, j]` is set where two are known never to hold together."""

    factor: np.ndarray
    clash: np.ndarray

    def implied(self, setting: int) -> np.ndarray:
        """Which settings are known to hold wherever this one does."""
        ...

    def satisfy(self, wanted: np.ndarray) -> tuple[Solution | None, list[int]]:
        """A row that holds as many combinations as it can, earlier ones first, and the places of impossible ones."""
        ...

    def nearest(self, solution: Solution, combination: Combination) -> Solution:
        """A row like this one that holds a valid combination."""
        ...

    def held(self, solution: Solution) -> np.ndarray: ...

    def decode(self, solutions: np.ndarray) -> np.ndarray: ...


@contextmanager
def oracle_for(space: View, levels: int | None, rng: np.random.Generator) -> Iterator[Oracle]:
    if (settings := sum(len(factor.thinned(levels)) for factor in space.factors)) > MAX_SETTINGS:
        raise InfluenceError(
            f"the options have {settings:,} values in all, and covering takes at most {MAX_SETTINGS:,}",
            fix="Use a smaller --levels, or sample uniform.",
        )
    cnf = space.cnf()
    if cnf is None:
        rows = space.listing(np.iinfo(np.int32).max)
        assert rows is not None, "a space without clauses is a list"
        yield Listed(space.factors, rng.permutation(rows), levels)
    else:
        from pysat.solvers import Glucose4

        with Glucose4(bootstrap_with=cnf.clauses) as solver:
            yield Solved(space.factors, cnf, solver, levels, rng)


def _to_cover(factor: SampledFactor, codes: np.ndarray, levels: int | None) -> np.ndarray:
    """The places in `codes` of those that are nearest to the factor's levels, and of NaN."""
    known = np.flatnonzero(~np.isnan(codes))
    gaps = np.abs(codes[known] - factor.thinned(levels)[:, None])
    return np.union1d(known[gaps.argmin(axis=1)] if len(known) else known, np.flatnonzero(np.isnan(codes)))


class Listed:
    """A solution is the place of a row in the list."""

    def __init__(self, factors: Sequence[SampledFactor], rows: np.ndarray, levels: int | None) -> None:
        self._rows = rows
        settings = []
        for f, factor in enumerate(factors):
            codes, places = np.unique(rows[:, f], return_inverse=True)
            settings += [(f, places == place) for place in _to_cover(factor, codes, levels)]
        self.factor = np.array([f for f, _ in settings])
        self._holds = np.array([holds for _, holds in settings])
        self._weights = self._holds.astype(np.float32)
        self._together = self._weights @ self._weights.T
        self.clash = self._together == 0

    def implied(self, setting: int) -> np.ndarray:
        return self._together[setting] == self._together[setting, setting]

    def satisfy(self, wanted: np.ndarray) -> tuple[Solution | None, list[int]]:
        left, impossible = np.ones(len(self._rows), bool), []
        for place, combination in enumerate(wanted):
            holding = self._holds[combination].all(axis=0)
            if not holding.any():
                impossible.append(place)
            elif (both := left & holding).any():
                left = both
        return None if len(impossible) == len(wanted) else np.array(left.argmax()), impossible

    def nearest(self, solution: Solution, combination: Combination) -> Solution:
        holding = np.flatnonzero(self._holds[combination].all(axis=0))
        return np.array(holding[self._holds[self.held(solution)][:, holding].sum(axis=0).argmax()])

    def held(self, solution: Solution) -> np.ndarray:
        return self._holds[:, solution]

    def decode(self, solutions: np.ndarray) -> np.ndarray:
        return self._rows[solutions]


class Solved:
    """A solution is a model: a signed number for each variable."""

    def __init__(
        self,
        factors: Sequence[SampledFactor],
        cnf: FactorCnf,
        solver: Glucose4,
        levels: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._cnf, self._solver, self._rng = cnf, solver, rng
        solver.add_clause([cnf.variables, -cnf.variables])  # so that every model has every variable
        settings = [
            (f, literal)
            for f, factor in enumerate(factors)
            for literal in _possible(solver, factor, cnf.codes[f], cnf.literals[f], levels)
        ]
        self.factor, self._literals = np.array(settings, int).T
        self._columns = np.abs(self._literals) - 1
        self._implied = np.zeros((len(settings), len(settings)), bool)
        self.clash = np.zeros_like(self._implied)
        for setting, literal in enumerate(self._literals.tolist()):
            signs = np.zeros(cnf.variables, int)
            follows = np.array([literal, *solver.propagate([literal])[1]])
            signs[np.abs(follows) - 1] = follows
            self._implied[setting] = signs[self._columns] == self._literals
            self.clash[setting] = signs[self._columns] == -self._literals
        self.clash |= self.clash.T | (self.factor == self.factor[:, None])
        np.fill_diagonal(self.clash, False)

    def implied(self, setting: int) -> np.ndarray:
        return self._implied[setting]

    def satisfy(self, wanted: np.ndarray) -> tuple[Solution | None, list[int]]:
        signs = 2 * self._rng.integers(2, size=self._cnf.variables) - 1
        self._solver.set_phases((signs * np.arange(1, len(signs) + 1)).tolist())
        left = dict(enumerate(self._literals[wanted].tolist()))
        impossible: list[int] = []
        while left:
            first = {literal: place for place in reversed(left) for literal in left[place]}
            if self._solver.solve(sorted(first, key=first.__getitem__)):
                return np.array(self._solver.get_model()), impossible
            core = self._solver.get_core()
            blamed = max(first[literal] for literal in core)
            if set(core) <= set(left.pop(blamed)):
                impossible.append(blamed)
        return None, impossible

    def nearest(self, solution: Solution, combination: Combination) -> Solution:
        self._solver.set_phases(solution.tolist())
        self._solver.solve(self._literals[combination].tolist())
        return np.array(self._solver.get_model())

    def held(self, solution: Solution) -> np.ndarray:
        return solution[self._columns] == self._literals

    def decode(self, solutions: np.ndarray) -> np.ndarray:
        return self._cnf.decode(solutions > 0)


def _possible(
    solver: Glucose4, factor: SampledFactor, codes: np.ndarray, literals: np.ndarray, levels: int | None
) -> list[int]:
    """The literals of the values to cover. One that no row has gives way to the nearest that some row has."""
    found: list[int] = []
    thinned = factor.ordered and (factor.wide or levels is not None)
    for place in _to_cover(factor, codes, levels):
        movable = thinned and not np.isnan(codes[place])
        nearest_first = np.argsort(np.abs(codes - codes[place]), kind="stable") if movable else [place]
        found += islice((literal for literal in literals[nearest_first].tolist() if solver.solve([literal])), 1)
    return list(dict.fromkeys(found))
