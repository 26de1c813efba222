"""Change points: hinges with well-placed knots, in place of the terms that imitate them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import HINGES, Block
from influence.model.stepwise.basis import Basis, BasisFunction, Product, spread
from influence.model.stepwise.least_squares import is_outlier
from influence.model.stepwise.search import StepwiseSearch

_COARSE, _FINE = 24, 16  # knots that are tried at once
_ZOOMS = 3
_ZOOMED = 2  # of the best moves that remove equally many terms
_MOST_SIBLINGS = 7
_LEAST_GAIN = 0.1  # nats


@dataclass(frozen=True)
class _Hinge:
    """A function of the basis with its knot moved to `knots[at]`. The best knot lies between that one's neighbours."""

    function: BasisFunction
    knots: Sequence[float]
    at: int

    @property
    def block(self) -> Block:
        return replace(self.function.block, code=self.knots[self.at])


@dataclass(frozen=True)
class _Move:
    """`shared` times each of the hinges takes the place of the products at the positions `removed`."""

    score: float
    shared: Product
    removed: tuple[int, ...]
    hinges: tuple[_Hinge, ...]


@dataclass(frozen=True, eq=False)
class Knots:
    """The search for better hinges than a finished `search` has. `matrix` (rows, options) holds its rows.

    A knot may lie between two measured values, where two lines meet. No exchange of one term for another finds that,
    nor does it replace a polynomial or a staircase.
    """

    search: StepwiseSearch
    matrix: np.ndarray

    def proposal(self) -> tuple[Basis, list[Product]] | None:
        """A basis with new hinges, and terms with them that should lower the score."""
        search, basis = self.search, self.search.basis
        by_size: dict[tuple[int, int], list[_Move]] = {}
        for move in sorted(self._moves(), key=lambda move: move.score):
            by_size.setdefault((min(len(move.removed), 3), len(move.hinges)), []).append(move)
        zoomed = (self._zoomed(move) for moves in by_size.values() for move in moves[:_ZOOMED])
        best = min(zoomed, key=lambda move: move.score, default=None)
        if best is None or best.score > search.score() - _LEAST_GAIN:
            return None
        new = [
            replace(hinge.function, block=hinge.block, cost=hinge.function.cost + hp.SEARCH.knot_cost)
            for hinge in best.hinges
            if basis.find([hinge.block]) is None
        ]
        basis = Basis(basis.space, [*basis.functions, *new])
        kept = [product for at, product in enumerate(search.fit.products) if at and at not in best.removed]
        added = [tuple(sorted((*best.shared, *(basis.find([hinge.block]) or ())))) for hinge in best.hinges]
        return basis, [*kept, *added]

    def _moves(self) -> Iterator[_Move]:
        """For each number in each term, the best among coarse knots. Siblings differ in that number's blocks alone."""
        basis, products = self.search.basis, self.search.fit.products
        for column in sorted({basis.column.item(at) for product in self.search.products for at in product}):
            positions = np.flatnonzero(basis.column == column).tolist()
            own, functions = set(positions), [basis.functions[at] for at in reversed(positions)]
            suited = {one.block.kind: one for one in functions if one.block.kind in HINGES}.values()
            families: dict[Product, list[int]] = {}
            for at in self.search.singles:
                if not is_outlier(products[at]) and own.intersection(products[at]):
                    families.setdefault(tuple(one for one in products[at] if one not in own), []).append(at)
            if not (suited and families):
                continue
            knots = _coarse(np.unique(self.matrix[~np.isnan(self.matrix[:, column]), column]))
            hinges = [_Hinge(function, knots, at) for function in suited for at in range(len(knots))]
            values = self._values(hinges)
            for others, family in families.items():
                yield from self._of_family(others, tuple(family[: _MOST_SIBLINGS + 1]), hinges, values)

    def _of_family(
        self, others: Product, family: tuple[int, ...], hinges: list[_Hinge], values: np.ndarray
    ) -> Iterator[_Move]:
        """One hinge for a term, for it and a sibling, or for all; and two hinges for all."""
        fit, functions = self.search.fit, self.search.basis.functions
        tried: dict[Product, dict[tuple[int, ...], None]] = {}
        for position in family:
            product = fit.products[position]
            own = [at for at in product if at not in others]
            rests = [others, *(tuple(at for at in product if at != one) for one in own)]
            rests += [product] * (len(product) < hp.SEARCH.max_order and functions[own[0]].block.indicator)
            sets = dict.fromkeys([*(tuple(sorted({position, at})) for at in family), family])
            for shared in rests:
                tried.setdefault(shared, {}).update(sets)
        for shared, sets in tried.items():
            errors = fit.replaced(list(sets), values * fit.column(shared))
            for removed, row in zip(sets, errors, strict=True):
                yield self._move(float(row.min()), shared, removed, (hinges[int(row.argmin())],))
        if len(family) > 1:
            errors = fit.replaced_by_pair(family, values * fit.column(others))
            pair = divmod(int(errors.argmin()), len(hinges))
            yield self._move(float(errors.min()), others, family, tuple(hinges[at] for at in pair))

    def _move(self, rss: float, shared: Product, removed: tuple[int, ...], hinges: tuple[_Hinge, ...]) -> _Move:
        basis, costs = self.search.basis, []
        for hinge in hinges:
            known = basis.find([hinge.block])
            like = known or basis.find([hinge.function.block]) or ()
            costs.append(self.search.cost((*shared, *like)) + (0 if known else hp.SEARCH.knot_cost))
        return _Move(self.search.score_with(rss, removed, costs), shared, removed, hinges)

    def _zoomed(self, move: _Move) -> _Move:
        """Try finer knots around the move's. Each further digit has to pay for itself."""
        fit, best = self.search.fit, move
        for zoom in range(1, _ZOOMS + 1):
            finer = [_finer(hinge) for hinge in move.hinges]
            columns = self._values([hinge for near in finer for hinge in near]) * fit.column(move.shared)
            if len(finer) == 1:
                errors = fit.replaced([move.removed], columns)[0]
            else:
                errors = fit.replaced_by_pair(move.removed, columns)[: len(finer[0]), len(finer[0]) :]
            chosen = np.unravel_index(errors.argmin(), errors.shape)
            hinges = tuple(near[at] for near, at in zip(finer, chosen, strict=True))
            move = self._move(float(errors.min()), move.shared, move.removed, hinges)
            if (score := move.score + zoom / 2) < best.score:
                best = replace(move, score=score)
            elif score > self.search.score():
                break
        return best

    def _values(self, hinges: list[_Hinge]) -> np.ndarray:
        """Hinges of one number on each row: (hinges, rows)."""
        codes, rows = np.unique(self.matrix[:, hinges[0].function.block.column], return_inverse=True)
        return np.array([hinge.block.evaluate(codes) for hinge in hinges])[:, rows]


def _finer(hinge: _Hinge) -> list[_Hinge]:
    low, high = hinge.knots[max(hinge.at - 1, 0)], hinge.knots[min(hinge.at + 1, len(hinge.knots) - 1)]
    knots = sorted({low, hinge.knots[hinge.at], high, *_round_numbers(low, high, _FINE)})
    return [_Hinge(hinge.function, knots, at) for at in range(len(knots))]


def _coarse(seen: np.ndarray) -> list[float]:
    """Measured values and round numbers between them. Each side of a knot keeps two values, so that it is a line."""
    marks = sorted({float(seen[1]), *spread(seen[1:-1], _COARSE), float(seen[-2])})
    each = min(_COARSE // len(marks), 4)
    inner = [knot for low, high in itertools.pairwise(marks) if each > 1 for knot in _round_numbers(low, high, each)]
    return sorted([*marks, *inner])


def _round_numbers(low: float, high: float, most: int) -> list[float]:
    """At most `most` multiples of 1, 2 or 5 times a power of ten, strictly between two numbers."""
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-200):
        return []
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times * most >= high - low)
    numbers = (float(f"{count * step:.12g}") for count in range(math.floor(low / step), math.ceil(high / step) + 1))
    return [number for number in numbers if low < number < high]
