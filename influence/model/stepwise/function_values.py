"""The values of a basis on some rows, and their inner products with vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from influence.model.stepwise.basis import Basis

_FEWEST_FACTORED = 100  # rows; with fewer, finding the factors takes longer than they save


@dataclass(frozen=True, eq=False)
class FunctionValues:
    """`values` is (functions, rows), and equals `mixing.T @ generators` if those are given.

    All functions of an option with few values are sums of the indicators of those values. So there are often three
    times fewer `generators` (generators, rows) than functions, and inner products are that much cheaper.
    """

    values: np.ndarray
    generators: np.ndarray | None = None
    mixing: np.ndarray | None = None

    @classmethod
    def of(cls, basis: Basis, matrix: np.ndarray) -> FunctionValues:
        values = basis.values(matrix)
        if len(matrix) < _FEWEST_FACTORED:
            return cls(values)
        generators, mixing = [np.ones((1, len(matrix)))], [np.zeros((1, len(values)))]
        for column in np.unique(basis.column):
            own = np.flatnonzero(basis.column == column)
            _, examples, level = np.unique(matrix[:, column], return_index=True, return_inverse=True)
            table, rows = values[np.ix_(own, examples)].T, level == np.arange(min(len(examples), len(own) + 1))[:, None]
            if len(examples) == 2:  # with more values, subtracting one could cost a steep function its digits
                mixing[0][0, own], table, rows = table[0], table[1:] - table[0], rows[1:]
            elif len(examples) > len(own):
                sizes = np.abs(values[own]).max(axis=1, initial=1e-300)
                table, rows = np.diag(sizes), values[own] / sizes[:, None]
            generators.append(rows)
            mixing.append(np.zeros((len(table), len(values))))
            mixing[-1][:, own] = table
        count = sum(map(len, generators))
        if 4 * count * (len(matrix) + len(values)) > 3 * len(values) * len(matrix):  # too few multiplications saved
            return cls(values)
        return cls(values, np.vstack(generators), np.vstack(mixing))

    def take(self, rows: np.ndarray | slice) -> FunctionValues:
        generators = None if self.generators is None else self.generators[:, rows]
        return replace(self, values=self.values[:, rows], generators=generators)

    def single(self, sizes: np.ndarray) -> FunctionValues:
        """In single precision, with each function divided by its entry in `sizes` (functions,)."""
        values = (self.values / sizes[:, None]).astype(np.float32)
        if self.generators is None or self.mixing is None:
            return FunctionValues(values)
        return FunctionValues(values, self.generators.astype(np.float32), (self.mixing / sizes).astype(np.float32))

    @cached_property
    def squares(self) -> np.ndarray:
        return self.values * self.values

    def inner(self, vectors: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """Of each of `vectors` (vectors, rows), times `factor` (rows,), with each function: (vectors, functions)."""
        spanning = self.values if self.generators is None else self.generators
        if len(factor) >= _FEWEST_FACTORED and 4 * np.count_nonzero(factor) < len(factor):
            rows = factor.nonzero()[0]
            vectors, spanning, factor = vectors.take(rows, axis=1), spanning.take(rows, axis=1), factor[rows]
        products = (vectors * factor) @ spanning.T if len(vectors) < len(spanning) else vectors @ (spanning * factor).T
        return products if self.mixing is None else products @ self.mixing
