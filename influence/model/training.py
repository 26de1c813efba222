"""What a learner is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from influence.space import Space, pack, unpack

USUAL_TERMS = 40


@dataclass(frozen=True, eq=False)
class Training:
    """Distinct encoded configurations `matrix` (rows, options), with their values `y` and `weights`, both (rows,).

    A row's weight falls with its noise; the mean is 1.
    """

    space: Space
    matrix: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    @property
    def positive(self) -> bool:
        """Whether errors can be relative, and logarithms taken."""
        return bool((self.y > 0).all())

    @property
    def levelled(self) -> np.ndarray:
        """The values on the scale on which errors are alike: their logarithms, if they have any."""
        return np.log(self.y) if self.positive else self.y

    def some(self, count: int, seed: int = 0) -> np.ndarray:
        """The positions of at most `count` random rows, in order."""
        return np.sort(np.random.default_rng(seed).permutation(len(self))[:count])

    def take(self, rows: np.ndarray) -> Training:
        return replace(self, matrix=self.matrix[rows], y=self.y[rows], weights=self.weights[rows])

    def to_dict(self) -> dict[str, Any]:
        return {"matrix": pack(self.matrix), "y": pack(self.y), "weights": pack(self.weights)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Training:
        matrix = read_rows(stored["matrix"], space)
        y, weights = (unpack(stored[name]).reshape(len(matrix)) for name in ("y", "weights"))
        if not (np.isfinite(y).all() and np.isfinite(weights).all() and (weights > 0).all()):
            raise ValueError("a measurement is not a finite number")
        return cls(space, matrix, y, weights)


def read_rows(stored: list[Any], space: Space) -> np.ndarray:
    matrix = unpack(stored).reshape(len(stored), len(space.options))
    for option, codes in zip(space.options, matrix.T, strict=True):
        codes = codes[~np.isnan(codes)]
        known = np.isin(codes, (0, 1)) if option.boolean else np.isfinite(codes)
        if not (option.allows(codes) if option.categorical else known).all():
            raise ValueError(f"a stored row has no value of {option.name!r}")
    return matrix


@dataclass(frozen=True)
class FitSettings:
    """The user's settings. `terms` are analytical cost terms, for the hybrid learner."""

    max_terms: Annotated[int, Meta(ge=0)] = USUAL_TERMS
    terms: tuple[str, ...] = ()
    seed: Annotated[int, Meta(ge=0)] = 0
