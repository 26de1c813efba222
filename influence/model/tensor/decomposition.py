"""A CP model: a constant, one main effect for each axis, and a sum of products of one factor for each axis."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from influence.model.tensor.axes import Axis, read_table
from influence.space import Space, pack, unpack

_CHUNK_ROWS = 4096
_DECIMALS = 4  # of a logarithm: a hundredth of a per cent


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Each axis has a table (size, rank + 1). Column 0 is its main effect, and column r its factor in product r.

    `weights` (rank,) scale the products. A call maps encoded rows (rows, options) to values (rows,).
    """

    constant: float
    axes: tuple[Axis, ...]
    tables: tuple[np.ndarray, ...]
    weights: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.weights)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        values = np.full(len(matrix), self.constant)
        for start in range(0, len(matrix), _CHUNK_ROWS):
            part = slice(start, start + _CHUNK_ROWS)
            products = np.ones((len(values[part]), self.rank))
            for axis, table in zip(self.axes, self.tables, strict=True):
                rows = axis.read(table, matrix[part])
                values[part] += rows[:, 0]
                products *= rows[:, 1:]
            values[part] += products @ self.weights
        return values

    def averaged_over(self, names: Collection[str]) -> Decomposition:
        """The mean over the nodes of the named axes, as a function of the other axes."""
        constant, weights = self.constant, self.weights
        for axis, table in zip(self.axes, self.tables, strict=True):
            if axis.factor.name in names:
                mean = table.mean(axis=0)
                constant, weights = constant + mean[0], weights * mean[1:]
        kept = [at for at, axis in enumerate(self.axes) if axis.factor.name not in names]
        return Decomposition(
            constant, tuple(self.axes[at] for at in kept), tuple(self.tables[at] for at in kept), weights
        )

    def tidied(self) -> Decomposition:
        """Factors of unit size, the strongest product first, and no more digits or products than matter."""
        scales = [np.sqrt((table**2).mean(axis=0)) + np.finfo(float).tiny for table in self.tables]
        weights = self.weights * np.prod(scales, axis=0)[1:] if scales else self.weights
        order = np.argsort(-weights, kind="stable")[: int((weights > 10.0**-_DECIMALS).sum())]
        tables = tuple(
            np.column_stack([table[:, 0], (table / scale)[:, 1 + order]]).round(_DECIMALS)
            for table, scale in zip(self.tables, scales, strict=True)
        )
        return replace(self, tables=tables, weights=weights[order].round(_DECIMALS + 2))

    def to_dict(self) -> dict[str, Any]:
        axes = [axis.to_dict() | {"table": pack(table)} for axis, table in zip(self.axes, self.tables, strict=True)]
        return {"constant": self.constant, "weights": pack(self.weights), "axes": axes}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Decomposition:
        constant, weights = float(stored["constant"]), unpack(stored["weights"])
        if weights.ndim != 1 or not np.isfinite([constant, *weights]).all():
            raise ValueError("a weight is not a finite number")
        axes = tuple(Axis.from_dict(axis, space) for axis in stored["axes"])
        tables = tuple(
            read_table(entry["table"], axis.size, len(weights) + 1)
            for entry, axis in zip(stored["axes"], axes, strict=True)
        )
        return cls(constant, axes, tables, weights)


def mean_of(models: Sequence[Decomposition]) -> Decomposition:
    """The mean of models on the same axes, which is one model with all their products."""
    tables = tuple(
        np.column_stack([np.mean([table[:, 0] for table in same], axis=0), *(table[:, 1:] for table in same)])
        for same in zip(*(model.tables for model in models), strict=True)
    )
    weights = np.concatenate([model.weights for model in models]) / len(models)
    return Decomposition(float(np.mean([model.constant for model in models])), models[0].axes, tables, weights)
