"""Stepwise regression: forward, backward, and by exchanging one term for another."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.description_length import DescriptionLength
from influence.model.stepwise.least_squares import LeastSquares, is_outlier, outlier

_EXACT = 1e-19  # a smaller part of the variation left over is rounding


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

    `functions` (functions, rows) has the values of the basis; `y` and `scale` are (rows,), as in `LeastSquares`.
    With `rng`, near ties between candidates are decided by chance. `measured_fit` is a fit to other rows, on which
    the terms must be independent too.
    """

    def __init__(
        self,
        basis: Basis,
        functions: np.ndarray,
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
        rss, size, rules = self.fit.rss + self._floor, len(self.fit.products), self.rules
        if rules.floor:
            return rules.rows * math.log(rss) / 2 + hp.SEARCH.weight_cost * size + self._length.total()
        noise = rss / max(rules.rows - size, 0.5)
        signal = max((self._total - rss) / max(size - 1, 1), noise)
        return ((rules.rows - 1) * math.log(noise) + (size - 1) * math.log(signal / noise)) / 2 + self._length.total()

    def run(self, start: Iterable[Product] = ()) -> StepwiseSearch:
        """Go forward from these terms, then backward, and keep the best formula met either way."""
        for product in start:
            self._add(product)
        self._add_all_parents()
        self._restore(self._backward(self._forward()))
        return self

    def polish(self, sweeps: int) -> StepwiseSearch:
        """Try to exchange each term for a better one, until little changes."""
        for _ in range(sweeps):
            before = self.score()
            self._add_all_parents()
            for product in self.fit.products[1:]:
                self._exchange(product)
            self._improve()
            if self.score() > before - (1e-6 if self.exact else 1.0):
                break
        return self

    def _forward(self) -> tuple[float, list[Product]]:
        """Go past the best score and the limit on terms, since a term may only help along with a later one."""
        lowest, idle = self.score(), 0
        best = (lowest if self._allowed() else np.inf), list(self.fit.products)
        room = self.rules.max_terms + max(self.rules.max_terms // 4, 6)
        for _ in range(3 * self.rules.max_weights):
            before = self.fit.rss
            if idle >= self.rules.patience or not self._step(room):
                break
            gain = before - self.fit.rss
            while len(self.fit.products) > 2 and (losses := self.fit.losses()[1:]).min() < 0.1 * gain:
                gain -= losses.min()
                self._remove(1 + int(losses.argmin()))
            score = self.score()
            lowest, idle = (score, 0) if score < lowest else (lowest, idle + 1)
            if score < best[0] and self._allowed():
                best = score, list(self.fit.products)
        return best

    def _backward(self, best: tuple[float, list[Product]]) -> list[Product]:
        self._forget()
        idle = 0
        while len(self.fit.products) > 1 and idle < self.rules.patience + 4:
            crowded = len(self._length.groups) > self.rules.max_terms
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
        while len(self.fit.products) > 1:
            before, position = self.score(), self._weakest()
            product = self.fit.products[position]
            self._remove(position)
            if self.score() > before:
                self._add(product)
                break
        before = self.score()
        while self._step(self.rules.max_terms):
            if self.score() >= before or not self._allowed():
                self._remove(len(self.fit.products) - 1)
                break
            before = self.score()

    def _step(self, max_terms: int) -> bool:
        """Add the best candidate, if there is one."""
        if self.exact or not len(self.basis) or len(self.fit.products) > self.rules.max_weights:
            return False
        rss = self.fit.rss
        product, score = self._best(rss, self.fit.gains(), max_terms)
        if self.rules.outliers and self._length.outliers + 1 <= hp.SEARCH.max_outlier_share * self.rules.rows:
            gains = self.fit.outlier_gains()
            if self._half_rows() * math.log(self._left(rss, gains.max())) + self._length.outlier_cost < score:
                return self._add(outlier(int(gains.argmax())))
        if score == np.inf or not self._add(product):
            return False
        self._add_parents(_parents_of(product))
        return True

    def _best(self, rss: float, gains: np.ndarray, max_terms: int, without: int | None = None) -> tuple[Product, float]:
        """The candidate that leaves the least score, and that score but for what all candidates share."""
        if self._measured_fit:
            gains *= self._measured_fit.independent(without)
        least = self._left(rss, gains.max())
        # Single precision is enough once the contenders are near 1.
        scores = np.log(np.maximum((rss + self._floor - gains) / least, 1), dtype=np.float32) * self._half_rows()
        scores[gains <= 0] = np.inf
        totals = scores + (self._costs if len(self._length.groups) < max_terms else np.inf)
        for shared, levels in self._length.entries():
            if (row := self.fit.parents.get(shared)) is not None:
                totals[row, levels] = scores[row, levels] + self._length.as_entries(self._costs[row, levels])
        parent, function = divmod(int(totals.argmin()), totals.shape[1])
        score = float(totals[parent, function]) + self._half_rows() * math.log(least)
        return tuple(sorted((*list(self.fit.parents)[parent], function))), score

    def _left(self, rss: float, gain: float) -> float:
        return max(rss - float(gain), 1e-7 * rss) + self._floor

    def _half_rows(self) -> float:
        return max(self.rules.rows - (0 if self.rules.floor else len(self.fit.products)), 1) / 2

    def _weakest(self) -> int:
        savings = [self._length.saving(product) for product in self.fit.products[1:]]
        misfits = self._half_rows() * np.log(self.fit.rss + self._floor + self.fit.losses()[1:])
        return 1 + int((misfits - savings).argmin())

    def _weakest_group(self) -> list[int]:
        positions = {product: position for position, product in enumerate(self.fit.products)}
        groups = [[positions[product] for product in products] for products in self._length.groups.values()]
        losses = self.fit.losses()
        return min(groups, key=lambda group: self.fit.joint_loss(group) if group[1:] else losses[group[0]])

    def _allowed(self) -> bool:
        entries = len(self.fit.products) - 1 - self._length.outliers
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
        self._add_parents([(), *(parent for product in self.products for parent in _parents_of(product))])
        if self.rules.seeds:
            plain = np.flatnonzero(self.basis.plain)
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
        for row, parent in enumerate(new):
            costs[row, list(parent)] = np.inf
        self._costs = np.concatenate([self._costs, costs.astype(np.float32)])


def _parents_of(product: Product) -> list[Product]:
    """What later terms may grow from: the product, each of its functions, and the product less any one function."""
    parts = [product[:skipped] + product[skipped + 1 :] for skipped in range(len(product))]
    return [product, *parts, *((position,) for position in product)]
