"""Places configurations in a Euclidean space, for learners that work with distances."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

if TYPE_CHECKING:
    from influence.space import Factor, Space

_MOST_KNOTS = 17


class Coordinates:
    """Axes on which each factor adds about 1 to the squared distance between its most different settings.

    A boolean is one axis and a choice has one for each level. A number has its rank, along which a kernel is smooth,
    and a ramp for each gap between neighbouring values, along which it may jump. Axes that play the same part in
    the same factor form a family. A permutation brings its own. `only` names the factors that count, by position.
    """

    def __init__(self, space: Space, only: Sequence[int] | None = None) -> None:
        factors = space.factors if only is None else [space.factors[position] for position in only]
        families = [(at, axes) for at, factor in enumerate(factors) for axes in _families(factor)]
        self._chosen, self.factors, self.families = factors, len(factors), 0
        self.family, self.factor, self.alone = np.empty(0, int), np.empty(0, int), np.empty(0, bool)
        self._add_families([(at, len(axes)) for at, axes in families])
        # All axes of a kind are computed at once: the search asks often, and for hundreds of options.
        axes = [axis for _, family in families for axis in family]
        self._columns = np.array([axis.column for axis in axes], int)
        self._codes, self._gaps, self._scales = np.array([axis[2:] for axis in axes], float).reshape(-1, 3).T
        self._levels, self._ramps, self._ranks, self._absences = (
            np.flatnonzero([axis.kind == kind for axis in axes]) for kind in ("level", "ramp", "rank", "inactive")
        )
        self._permutations = [
            (one.option, one.columns[0], np.flatnonzero([a.kind == "order" and a.column in one.columns for a in axes]))
            for one in factors
            if one.option.items
        ]
        self._summed = csr_array(self._columns[self._ranks, None] == self._columns[self._ramps], dtype=float)

    def _add_families(self, families: Sequence[tuple[int, int]]) -> None:
        """Note further families, each as the position of its factor and its number of axes."""
        factors, widths = np.array(families, int).reshape(-1, 2).T
        self.family = np.append(self.family, np.repeat(self.families + np.arange(len(families)), widths))
        self.factor = np.append(self.factor, np.repeat(factors, widths))
        self.alone = np.append(self.alone, np.repeat(widths == 1, widths))
        self.families += len(families)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        """The points, (n, axes), of encoded rows, (n, options)."""
        return self._axes(matrix).T

    def _axes(self, matrix: np.ndarray, spare: int = 0) -> np.ndarray:
        """The points as columns, where each axis is one block of memory, and `spare` further axes to be filled."""
        codes, axes = matrix.T.copy(), np.empty((len(self._columns) + spare, len(matrix)))
        axes[self._levels] = codes[self._columns[self._levels]] == self._codes[self._levels, None]
        if len(self._ramps):
            ramps = codes[self._columns[self._ramps]].astype(float, copy=False)
            ramps -= self._codes[self._ramps, None]
            ramps /= self._gaps[self._ramps, None]
            ramps.clip(0, 1, out=ramps)
            ramps[np.isnan(ramps)] = 0.5
            axes[self._ramps], axes[self._ranks] = ramps, self._summed @ ramps
        axes[self._absences] = np.isnan(codes[self._columns[self._absences]])
        for option, column, own in self._permutations:
            axes[own] = np.hstack(option.axes(codes[column])).T
        axes[: len(self._scales)] *= self._scales[:, None]
        return axes


class _Axis(NamedTuple):
    """A level is 1 at `code`, a ramp rises from `code` over `gap`, and a rank sums the ramps of its column."""

    kind: Literal["level", "ramp", "rank", "inactive", "order"]
    column: int
    code: float = 1.0
    gap: float = 1.0
    scale: float = 1.0


def _families(factor: Factor) -> Iterator[list[_Axis]]:
    option, column = factor.options[0], factor.columns[0]
    if factor.grouped:
        yield [_Axis("level", member, scale=0.5**0.5) for member in factor.columns]
    elif option.boolean:
        yield [_Axis("level", column)]
    elif option.items:
        yield from ([_Axis("order", column)] * family.shape[1] for family in option.axes(np.zeros(1)))
    elif option.categorical:
        yield [_Axis("level", column, code, scale=0.5**0.5) for code in range(len(option.values))]
    else:
        knots = np.array(option.grid(_MOST_KNOTS), dtype=float)
        gaps = len(knots) - 1
        if gaps > 1:
            yield [_Axis("rank", column, scale=1 / gaps)]
        if gaps:
            yield [_Axis("ramp", column, low, high - low, gaps**-0.5) for low, high in pairwise(knots)]
        if option.when is not None:
            yield [_Axis("inactive", column)]
