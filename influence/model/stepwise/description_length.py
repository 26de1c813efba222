"""What it costs, in nats, to name the terms of a formula."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.least_squares import is_outlier

Group = tuple[Product, int]

_ENTRY = 0.5  # one more level in a table
_TIE = 0.01  # the part of its full cost that such an entry pays as well, so that the plainer of two equal ones wins
_OUTLIER = 6.0  # beyond naming the row


def outlier_cost(rows: int) -> float:
    return math.log(rows) + _OUTLIER


class Ledger:
    """The terms by group: the entries of a table of levels are one group, and any other term is its own.

    `strictness` scales the cost of terms, but not of outliers.
    """

    def __init__(self, basis: Basis, rows: int, strictness: float) -> None:
        self._basis, self._strictness = basis, strictness
        self._facts: dict[Product, tuple[Group, float]] = {}
        self._tables: dict[int, np.ndarray] = {}
        self._totals: dict[Group, float] = {}
        self.groups: dict[Group, list[Product]] = {}
        self.outlier_cost = outlier_cost(rows)
        self.outliers = 0

    def total(self) -> float:
        return self._strictness * sum(self._totals.values()) + self.outliers * self.outlier_cost

    def add(self, product: Product) -> None:
        if is_outlier(product):
            self.outliers += 1
        else:
            group = self._fact(product)[0]
            self._set(group, [*self.groups.get(group, ()), product])

    def remove(self, product: Product) -> None:
        if is_outlier(product):
            self.outliers -= 1
        else:
            group = self._fact(product)[0]
            self._set(group, [other for other in self.groups[group] if other != product])

    def saving(self, product: Product) -> float:
        """About what removing a product would save."""
        if is_outlier(product):
            return self.outlier_cost
        group, cost = self._fact(product)
        return self._strictness * (cost if len(self.groups[group]) == 1 else _ENTRY)

    def prices(self, parents: Sequence[Product]) -> np.ndarray:
        """The cost of each parent times each function, as a term of its own."""
        own = np.array([self._cost(parent, len(parent) + 1) for parent in parents])
        return self._strictness * (own[:, None] + self._basis.cost)

    def entries(self) -> Iterator[tuple[Product, np.ndarray]]:
        """For each table in the formula, what its entries share and the functions that are its levels."""
        for shared, table in self.groups:
            if table >= 0:
                if table not in self._tables:
                    self._tables[table] = np.flatnonzero((self._basis.factor == table) & (self._basis.levels > 0))
                yield shared, self._tables[table]

    def as_entries(self, prices: np.ndarray) -> np.ndarray:
        return self._strictness * _ENTRY + _TIE * prices

    def _set(self, group: Group, products: list[Product]) -> None:
        if not products:
            del self.groups[group], self._totals[group]
            return
        costs = [self._fact(product)[1] for product in products]
        self.groups[group] = products
        self._totals[group] = min(costs) + _ENTRY * (len(costs) - 1) + _TIE * sum(costs)

    def _fact(self, product: Product) -> tuple[Group, float]:
        if product not in self._facts:
            self._facts[product] = self._basis.group(product), self._cost(product, len(product))
        return self._facts[product]

    def _cost(self, functions: Product, order: int) -> float:
        # The order of a product's functions says nothing, which is worth a discount.
        return float(sum(self._basis.cost[position] for position in functions)) - math.lgamma(order + 1) / 2
