"""The description length of a formula's terms: the nats that it takes to name them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.least_squares import is_outlier

Group = tuple[Product, int]

_STANDS_OUT = 9.0  # three standard errors, squared


def outlier_cost(rows: int) -> float:
    return math.log(rows) + hp.SEARCH.outlier_cost


def is_dense(squares: np.ndarray) -> bool:
    """Whether a table is better stated whole than by naming the levels that stand out.

    `squares` (levels,) has each level's distance from the usual one, in standard errors, squared.
    """
    count = len(squares)
    named = np.maximum(squares - np.log(np.maximum(squares, 1)) - 1 - 2 * math.log(count / 4), 0).sum()
    whole = squares.sum() - count * (math.log(max(squares.mean(), 1)) + 1)
    return bool(whole >= named or 2 * (squares > _STANDS_OUT).sum() >= count)


class DescriptionLength:
    """The terms by group: the entries of a table of levels are one group, and any other term is its own.

    `strictness` scales the cost of terms, but not of outliers. `many` (functions,) marks the levels of the choices
    whose tables may be `whole`.
    """

    def __init__(self, basis: Basis, rows: int, strictness: float) -> None:
        self._basis, self._strictness = basis, strictness
        self._known: dict[Product, tuple[Group, float]] = {}
        self._tables: dict[int, np.ndarray] = {}
        self._totals: dict[Group, float] = {}
        self.groups: dict[Group, list[Product]] = {}
        self.many = basis.levels >= (hp.SEARCH.whole_table if strictness >= 1 else hp.SEARCH.long_table)
        self.whole: set[Group] = set()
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

    def cost(self, product: Product) -> float:
        """That of a product as a term of its own."""
        return self._strictness * self._basis.cost_of(product)

    def saving(self, product: Product) -> float:
        """About what removing a product would save."""
        if is_outlier(product):
            return self.outlier_cost
        group, cost = self._group_and_cost(product)
        return self._strictness * (cost if len(self.groups[group]) == 1 else hp.SEARCH.entry_cost)

    def candidate_costs(self, parents: Sequence[Product]) -> np.ndarray:
        """The cost of each parent times each function, as a term of its own: (parents, functions)."""
        return self._strictness * np.array([self._basis.costs_with(parent) for parent in parents])

    def is_whole(self, product: Product) -> bool:
        """Whether the product is an entry of a table that has most of its many levels, and comes and goes as one."""
        return not is_outlier(product) and self._group_and_cost(product)[0] in self.whole

    def levels(self, table: int) -> np.ndarray:
        """The functions that are the levels of a factor."""
        if table not in self._tables:
            self._tables[table] = np.flatnonzero((self._basis.factor == table) & (self._basis.levels > 0))
        return self._tables[table]

    def entries(self) -> Iterator[tuple[Product, np.ndarray]]:
        """For each table in the formula, what its entries share and the functions that are its levels."""
        for shared, table in self.groups:
            if table >= 0:
                yield shared, self.levels(table)

    def as_entries(self, costs: np.ndarray) -> np.ndarray:
        return self._strictness * hp.SEARCH.entry_cost + hp.SEARCH.entry_tie_break * costs

    def _set(self, group: Group, products: list[Product]) -> None:
        self.whole.discard(group)
        if not products:
            del self.groups[group], self._totals[group]
            return
        self.groups[group] = products
        if group[1] >= 0 and self.many[(levels := self.levels(group[1]))[0]] and 2 * len(products) > len(levels):
            self.whole.add(group)
            self._totals[group] = self._group_and_cost(products[0])[1]
            return
        costs = [self._group_and_cost(product)[1] for product in products]
        self._totals[group] = (
            min(costs) + hp.SEARCH.entry_cost * (len(costs) - 1) + hp.SEARCH.entry_tie_break * sum(costs)
        )

    def _group_and_cost(self, product: Product) -> tuple[Group, float]:
        if product not in self._known:
            self._known[product] = self._basis.group(product), self._basis.cost_of(product)
        return self._known[product]
