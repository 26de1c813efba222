"""Stepwise regression: forward, backward, and by exchanging one term for another."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.description_length import DescriptionLength, Group, is_dense
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares, is_outlier, outlier

_EXACT = 1e-19  # a smaller part of the variation left over is rounding
_ESTIMATED = 1e-13  # the same, where the error is a difference of squares
_TABLES_TRIED = 3  # parents, for each choice of many levels
_LEAST_LEFT = 1e-3  # the gains of a table's levels are summed only roughly
_TABLE_ROOM = 0.6  # the share of the spare rows that one table may use up


@dataclass(frozen=True)
class SearchRules:
    """What a formula is judged by: the nats that it takes to state its terms and then the residuals.

    `rows` is how many measurements the residuals stand for. `floor` is a squared error that no term can remove.
    `strictness` scales the cost of naming a term. `patience` steps may pass without a gain. The `seeds` most
    promising functions are tried in products even though they are in no term, which finds interactions of idle options.
    """

    rows: int
    max_terms: int
    max_weights: int
    strictness: float = 1.0
    floor: float = 0.0
    outliers: bool = True
    patience: int = 8
    seeds: int = 0
    novelty: float = 0.0


def rules_for(rows: int, max_terms: int, strictness: float = 1.0, patience: int = 8) -> SearchRules:
    """SearchRules that leave a few rows to spare."""
    room = max(rows - 3, min(rows - 2, 2))
    return SearchRules(
        rows, max_terms, min(room, (hp.SEARCH.weights_per_term + 1) * max_terms), strictness, patience=patience
    )


class StepwiseSearch:
    """The search for the formula of least description length.

    `functions` has the values of the basis; `y` and `scale` are (rows,), as in `LeastSquares`.
    With `rng`, near ties between candidates are decided by chance. `measured_fit` is a fit to other rows, on which
    the terms must be independent too.
    """

    def __init__(
        self,
        basis: Basis,
        functions: FunctionValues,
        y: np.ndarray,
        scale: np.ndarray,
        rules: SearchRules,
        rng: np.random.Generator | None = None,
        measured_fit: LeastSquares | None = None,
    ) -> None:
        self.basis, self.rules, self._rng, self._measured_fit = basis, rules, rng, measured_fit
        self.fit = LeastSquares(functions, y, scale, rules.novelty)
        self._length = DescriptionLength(basis, len(y), rules.strictness)
        self._total = max(self.fit.rss, 1e-9 * float((y * scale) @ (y * scale)), 1e-280)
        self._floor = rules.floor + _EXACT * self._total
        self._costs = np.empty((0, len(basis)), dtype=np.float32)
        self._many = sorted(set(basis.factor[self._length.many].tolist()))
        self._refused: set[Group] = set()  # whole tables that have been tried and dropped

    @property
    def products(self) -> list[Product]:
        return [product for product in self.fit.products[1:] if not is_outlier(product)]

    @property
    def outliers(self) -> list[int]:
        return sorted(-1 - product[0] for product in self.fit.products if is_outlier(product))

    @property
    def weights(self) -> np.ndarray:
        return self.fit.weights[[not is_outlier(product) for product in self.fit.products]]

    def formula(self, multiplicative: bool) -> Formula:
        return self.basis.formula(self.products, self.weights, multiplicative)

    @property
    def exact(self) -> bool:
        return self.fit.rss <= _EXACT * self._total

    def score(self) -> float:
        """The description length in nats, up to a constant. Without a floor it is Hansen and Yu's gMDL."""
        return self._misfit(self.fit.rss, len(self.fit.products)) + self._length.total()

    def score_with(self, rss: float, removed: Sequence[int], costs: Sequence[float]) -> float:
        """About the score if terms of these costs took the place of the products at these positions, leaving `rss`."""
        saved = sum(self._length.saving(self.fit.products[position]) for position in removed)
        size = len(self.fit.products) + len(costs) - len(removed)
        rss = rss if rss > _ESTIMATED * self._total else 0.0
        return self._misfit(rss, size) + self._length.total() - saved + sum(costs)

    def cost(self, product: Product) -> float:
        return self._length.cost(product)

    @property
    def singles(self) -> list[int]:
        """The positions in the fit of the products that come and go alone: all but the base and whole tables."""
        products, positions = self.fit.products, range(1, len(self.fit.products))
        return (
            [at for at in positions if not self._length.is_whole(products[at])] if self._length.whole else [*positions]
        )

    @property
    def size(self) -> int:
        """The number of products and outliers, where a whole table counts as one."""
        length = self._length
        return len(self.fit.products) - 1 - sum(len(length.groups[group]) - 1 for group in length.whole)

    @property
    def tabled(self) -> bool:
        """Whether the formula has a whole table, or some entries of a choice with dozens of levels."""
        entries = (position for product in self.products for position in product)
        return bool(self._length.whole) or any(self.basis.levels[at] >= hp.SEARCH.long_table for at in entries)

    def least_strength(self) -> float:
        """The least F statistic of any product, outlier or whole table."""
        noise = self.fit.rss / max(len(self.fit.residual) - len(self.fit.products), 1) + 1e-300
        tables = [self.fit.joint_loss(self._positions(group)) for group in self._length.whole]
        return min([*self.fit.losses()[self.singles].tolist(), *tables]) / noise if self.products else 0.0

    def _misfit(self, rss: float, size: int) -> float:
        """The nats that it takes to state `size` weights and then the residuals."""
        rss, rules = rss + self._floor, self.rules
        if rules.floor:
            return rules.rows * math.log(rss) / 2 + hp.SEARCH.weight_cost * size
        noise = rss / max(rules.rows - size, 0.5)
        signal = max((self._total - rss) / max(size - 1, 1), noise)
        return ((rules.rows - 1) * math.log(noise) + (size - 1) * math.log(signal / noise)) / 2

    def run(self, start: Iterable[Product] = ()) -> StepwiseSearch:
        """Go forward from these terms, then backward, and keep the best formula met either way."""
        for product in start:
            self._add(product)
        self._add_all_parents()
        self._restore(self._backward(self._forward(3 * self.rules.max_weights)))
        return self

    def sketch(self) -> StepwiseSearch:
        """Only go forward, and take no more steps than terms are allowed."""
        self._add_all_parents()
        products = self._forward(self.rules.max_terms)[1]
        self._forget()
        self._restore(products)
        return self

    def polish(self, sweeps: int) -> StepwiseSearch:
        """Try to exchange each term for a better one, until little changes."""
        for _ in range(sweeps):
            before = self.score()
            self._add_all_parents()
            for product in [self.fit.products[position] for position in self.singles]:
                self._exchange(product)
            self._improve()
            if self.score() > before - (1e-6 if self.exact else 1.0):
                break
        return self

    def _forward(self, steps: int) -> tuple[float, list[Product]]:
        """Go past the best score and the limit on terms, since a term may only help along with a later one."""
        lowest, idle = self.score(), 0
        best = (lowest if self._allowed() else np.inf), list(self.fit.products)
        room = self.rules.max_terms + max(self.rules.max_terms // 4, 6)
        for _ in range(steps):
            before = self.fit.rss
            if idle >= self.rules.patience or not self._step(room):
                break
            gain = before - self.fit.rss
            while self.size > 1 and (singles := self.singles):
                if (losses := self.fit.losses()[singles]).min() >= 0.1 * gain:
                    break
                gain -= losses.min()
                self._remove(singles[int(losses.argmin())])
            self._drop_tables()
            score = self.score()
            lowest, idle = (score, 0) if score < lowest else (lowest, idle + 1)
            if score < best[0] and self._allowed():
                best = score, list(self.fit.products)
        return best

    def _backward(self, best: tuple[float, list[Product]]) -> list[Product]:
        self._forget()
        idle = 0
        while idle < self.rules.patience + 4:
            crowded = len(self._length.groups) > self.rules.max_terms
            if not (crowded or self.singles):
                break
            for position in sorted(self._weakest_group() if crowded else [self._weakest()], reverse=True):
                self._remove(position)
            if self._allowed():
                score, idle = self.score(), idle + 1
                if score < best[0]:
                    best, idle = (score, list(self.fit.products)), 0
        return best[1]

    def _restore(self, products: list[Product]) -> None:
        wanted = set(products)
        for position in reversed(range(1, len(self.fit.products))):
            if self.fit.products[position] not in wanted:
                self._remove(position)
        for product in products:
            if product not in self.fit.products:
                self._add(product)

    def _exchange(self, product: Product) -> None:
        position, before = self.fit.products.index(product), self.score()
        rss, gains = self.fit.without(position)
        self._length.remove(product)
        other, score = self._best(rss, gains, self.rules.max_terms, without=position)
        self._length.add(product)
        if other == product or score == np.inf:
            return
        self._remove(position)
        if self._add(other):
            if self._allowed() and self.score() < before - 1e-6:
                self._add_parents(_parents_of(other))
                return
            self._remove(len(self.fit.products) - 1)
        self._add(product)

    def _improve(self) -> None:
        """Remove and then add single terms for as long as each step lowers the score."""
        self._drop_tables()
        while self.singles:
            before, position = self.score(), self._weakest()
            product = self.fit.products[position]
            self._remove(position)
            if self.score() > before:
                self._add(product)
                break
        before, products = self.score(), list(self.fit.products)
        while self._step(self.rules.max_terms):
            if self.score() >= before or not self._allowed():
                self._restore(products)
                break
            before, products = self.score(), list(self.fit.products)

    def _step(self, max_terms: int) -> bool:
        """Add the best candidate, if there is one."""
        if self.exact or not len(self.basis) or self.size >= self.rules.max_weights or self._room() < 1:
            return False
        rss, gains = self.fit.rss, self.fit.gains()
        product, score = self._best(rss, gains, max_terms)
        if self._many and self._add_table(gains, product, max_terms):
            return True
        if self.rules.outliers and self._length.outliers + 1 <= hp.SEARCH.max_outlier_share * self.rules.rows:
            gains = self.fit.outlier_gains()
            if self._half_rows() * math.log(self._left(rss, gains.max())) + self._length.outlier_cost < score:
                return self._add(outlier(int(gains.argmax())))
        if score == np.inf or not self._add(product):
            return False
        self._add_parents(_parents_of(product))
        return True

    def _room(self) -> int:
        """How many more weights the rows can bear."""
        return max(self.rules.rows - 3, self.rules.max_weights) + 1 - len(self.fit.products)

    def _add_table(self, gains: np.ndarray, rival: Product, max_terms: int) -> bool:
        """Add all levels of a choice at once, times a parent, if that beats the best single product."""
        rss, size = self.fit.rss, len(self.fit.products)
        single = self._misfit(self._left(rss, gains.max()) - self._floor, size + 1) + self.cost(rival)
        score, parent, levels = min(self._tables(gains, max_terms), default=(np.inf, (), []))
        if score >= min(single, self._misfit(rss, size)):
            return False
        with self._in_bulk():
            for level in levels:
                self._add(tuple(sorted((*parent, level))))
        return len(self.fit.products) > size

    def _tables(self, gains: np.ndarray, max_terms: int) -> Iterator[tuple[float, Product, list[int]]]:
        """The most promising whole tables: about the score with each, what its entries share, and its levels.

        The levels lie on different rows, so their gains nearly add up.
        """
        rss, size, parents, length = self.fit.rss, len(self.fit.products), list(self.fit.parents), self._length
        for table in self._many:
            levels = length.levels(table)
            totals, counts = gains[:, levels].sum(axis=1), (gains[:, levels] > 0).sum(axis=1)
            for row in np.argsort(-totals, kind="stable")[:_TABLES_TRIED].tolist():
                parent, count = parents[row], int(counts[row])
                present = len(length.groups.get((parent, table), ()))
                fits = count <= _TABLE_ROOM * self._room() and (present or len(length.groups) < max_terms)
                new = (parent, table) not in self._refused | length.whole and not length.many[list(parent)].any()
                if not (fits and new and 2 * (count + present - 1) > len(levels)):
                    continue
                left = max(rss - float(totals[row]), _LEAST_LEFT * rss)
                effects, weights = self.fit.effects(row, levels)
                effects = np.abs(effects - np.median(effects[weights > 0]))
                noise = (left + self._floor) / max(self.rules.rows - size - count, 1)
                if is_dense((effects**2 * weights)[weights > 0] / noise):
                    score = self._misfit(left, size + count) + self.cost((*parent, int(levels[0])))
                    # The most usual level comes last. If the others span it, it is the base.
                    yield score, parent, levels[np.argsort(-effects, kind="stable")].tolist()

    def _drop_tables(self) -> None:
        """Remove the whole tables that other terms have made needless."""
        for group in sorted(self._length.whole):
            positions, size = self._positions(group), len(self.fit.products)
            without = self._misfit(self.fit.rss + self.fit.joint_loss(positions), size - len(positions))
            if without < self._misfit(self.fit.rss, size) + self.cost(self._length.groups[group][0]):
                self._refused.add(group)
                with self._in_bulk():
                    for position in reversed(positions):
                        self._remove(position)

    def _positions(self, group: Group) -> list[int]:
        members = set(self._length.groups[group])
        return [position for position, product in enumerate(self.fit.products) if product in members]

    @contextmanager
    def _in_bulk(self) -> Iterator[None]:
        """Work out the candidates anew after many changes, which is quicker than following each."""
        self._forget()
        yield
        self._add_all_parents()

    def _best(self, rss: float, gains: np.ndarray, max_terms: int, without: int | None = None) -> tuple[Product, float]:
        """The candidate that leaves the least score, and that score but for what all candidates share."""
        if self._measured_fit:
            gains *= self._measured_fit.independent(without)
        least, useless = self._left(rss, gains.max()), gains <= 0
        # Single precision is enough once the contenders are near 1.
        scores = np.log(np.maximum((rss + self._floor - gains) / least, 1), dtype=np.float32)
        scores *= self._half_rows()
        np.putmask(scores, useless, np.inf)
        totals = scores + (self._costs if len(self._length.groups) < max_terms else np.inf)
        parents, width = self.fit.parents, len(self.basis)
        if entries := [levels + parents[one] * width for one, levels in self._length.entries() if one in parents]:
            at = np.concatenate(entries)
            totals.put(at, scores.take(at) + self._length.as_entries(self._costs.take(at)))
        parent, function = divmod(int(totals.argmin()), totals.shape[1])
        score = float(totals[parent, function]) + self._half_rows() * math.log(least)
        return tuple(sorted((*list(parents)[parent], function))), score

    def _left(self, rss: float, gain: float) -> float:
        return max(rss - float(gain), 1e-7 * rss) + self._floor

    def _half_rows(self) -> float:
        return max(self.rules.rows - (0 if self.rules.floor else len(self.fit.products)), 1) / 2

    def _weakest(self) -> int:
        singles = self.singles
        savings = [self._length.saving(self.fit.products[position]) for position in singles]
        misfits = self._half_rows() * np.log(self.fit.rss + self._floor + self.fit.losses()[singles])
        return singles[int((misfits - savings).argmin())]

    def _weakest_group(self) -> list[int]:
        positions = {product: position for position, product in enumerate(self.fit.products)}
        groups = [[positions[product] for product in products] for products in self._length.groups.values()]
        losses = self.fit.losses()
        return min(groups, key=lambda group: self.fit.joint_loss(group) if group[1:] else losses[group[0]])

    def _allowed(self) -> bool:
        entries = self.size - self._length.outliers
        most = min(hp.SEARCH.weights_per_term * self.rules.max_terms, self.rules.max_weights)
        return len(self._length.groups) <= self.rules.max_terms and entries <= most

    def _add(self, product: Product) -> bool:
        if self._measured_fit and not self._measured_fit.add(product):
            return False
        if not self.fit.add(product):
            if self._measured_fit:
                self._measured_fit.remove(len(self.fit.products))
            return False
        self._length.add(product)
        return True

    def _remove(self, position: int) -> None:
        self._length.remove(self.fit.products[position])
        for fit in filter(None, (self.fit, self._measured_fit)):
            fit.remove(position)

    def _forget(self) -> None:
        self._costs = self._costs[:0]
        for fit in filter(None, (self.fit, self._measured_fit)):
            fit.forget_parents()

    def _add_all_parents(self) -> None:
        products = [self.fit.products[position] for position in self.singles]
        products = [*(one for one in products if not is_outlier(one)), *(one for one, _ in sorted(self._length.whole))]
        self._add_parents([(), *(parent for product in products for parent in _parents_of(product))])
        if self.rules.seeds:
            plain = np.flatnonzero(self.basis.plain & ~self._length.many)
            order = np.argsort(-self.fit.gains()[self.fit.parents[()], plain], kind="stable")
            self._add_parents((function,) for function in plain[order[: self.rules.seeds]].tolist())

    def _add_parents(self, parents: Iterable[Product]) -> None:
        if not (new := self.fit.add_parents(parent for parent in parents if len(parent) < hp.SEARCH.max_order)):
            return
        if self._measured_fit:
            self._measured_fit.add_parents(new)
        costs = self._length.candidate_costs(new)
        if self._rng is not None:
            costs -= self._rng.gumbel(size=costs.shape)
        self._costs = np.concatenate([self._costs, costs.astype(np.float32)])


def _parents_of(product: Product) -> list[Product]:
    """What later terms may grow from: the product, each of its functions, and the product less any one function."""
    parts = [product[:skipped] + product[skipped + 1 :] for skipped in range(len(product))]
    return [product, *parts, *((position,) for position in product)]
