"""The description length of a formula's terms: the nats that it takes to name them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.least_squares import is_outlier

Group = tuple[Product, int]


def outlier_cost(rows: int) -> float:
    return math.log(rows) + hp.SEARCH.outlier_cost


class DescriptionLength:
    """The terms by group: the entries of a table of levels are one group, and any other term is its own.

    `strictness` scales the cost of terms, but not of outliers.
    """

    def __init__(self, basis: Basis, rows: int, strictness: float) -> None:
        self._basis, self._strictness = basis, strictness
        self._known: dict[Product, tuple[Group, float]] = {}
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
            group = self._group_and_cost(product)[0]
            self._set(group, [*self.groups.get(group, ()), product])

    def remove(self, product: Product) -> None:
        if is_outlier(product):
            self.outliers -= 1
        else:
            group = self._group_and_cost(product)[0]
            self._set(group, [other for other in self.groups[group] if other != product])

    def saving(self, product: Product) -> float:
        """About what removing a product would save."""
        if is_outlier(product):
            return self.outlier_cost
        group, cost = self._group_and_cost(product)
        return self._strictness * (cost if len(self.groups[group]) == 1 else hp.SEARCH.entry_cost)

    def candidate_costs(self, parents: Sequence[Product]) -> np.ndarray:
        """The cost of each parent times each function, as a term of its own: (parents, functions)."""
        own = np.array([self._cost(parent, len(parent) + 1) for parent in parents])
        return self._strictness * (own[:, None] + self._basis.cost)

    def entries(self) -> Iterator[tuple[Product, np.ndarray]]:
        """For each table in the formula, what its entries share and the functions that are its levels."""
        for shared, table in self.groups:
            if table >= 0:
                if table not in self._tables:
                    self._tables[table] = np.flatnonzero((self._basis.factor == table) & (self._basis.levels > 0))
                yield shared, self._tables[table]

    def as_entries(self, costs: np.ndarray) -> np.ndarray:
        return self._strictness * hp.SEARCH.entry_cost + hp.SEARCH.entry_tie_break * costs

    def _set(self, group: Group, products: list[Product]) -> None:
        if not products:
            del self.groups[group], self._totals[group]
            return
        costs = [self._group_and_cost(product)[1] for product in products]
        self.groups[group] = products
        self._totals[group] = (
            min(costs) + hp.SEARCH.entry_cost * (len(costs) - 1) + hp.SEARCH.entry_tie_break * sum(costs)
        )

    def _group_and_cost(self, product: Product) -> tuple[Group, float]:
        if product not in self._known:
            self._known[product] = self._basis.group(product), self._cost(product, len(product))
        return self._known[product]

    def _cost(self, functions: Product, order: int) -> float:
        # The order of a product's functions says nothing, which is worth a discount.
        return float(sum(self._basis.cost[position] for position in functions)) - math.lgamma(order + 1) / 2
