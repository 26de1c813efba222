"""The basis functions that a formula may be made of, and the description length of each."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.formula import HINGES, PLATEAUS, POWERS, Block, Blocks, Formula, Term
from influence.space import Option, Space

Product = tuple[int, ...]  # positions in a basis, in rising order

TABLE_LEVELS = 4  # a choice with this many levels is shown as a table
_DEGREES = POWERS | {"excess": 1, "min": 1}
_EXPONENTIAL = ("linear", "square", "cube", "sqrt", "excess")  # in an exponent, these outgrow every power
_STEEP = 1.25  # a power that is clearly above 1
_WIDE = 4  # over a narrower range, a number's logarithm and its inverse are nearly straight
_FEWEST_BENT = 5  # measured values; with fewer, a hinge says no more than two thresholds


@dataclass(frozen=True)
class BasisFunction:
    """A block, the position of its factor, its cost in nats beyond naming the factor, and the size of its table.

    A plain function is an option as it stands: a boolean, a level or a number. If the number `is_size`, `sizes` has
    its least measured values, up to three.
    """

    block: Block
    factor: int
    cost: float
    levels: int = 0
    plain: bool = False
    sizes: tuple[float, ...] = ()


class Basis:
    """The functions whose products are a formula's terms. Each of their properties is an array (functions,)."""

    def __init__(self, space: Space, functions: Sequence[BasisFunction]) -> None:
        self.space, self.functions = space, tuple(functions)
        self.factor = np.array([function.factor for function in functions], dtype=int)
        self.levels = np.array([function.levels for function in functions], dtype=int)
        self.cost = np.array([function.cost for function in functions]) + math.log(max(len(space.factors), 2))
        self.plain = np.array([function.plain for function in functions], dtype=bool)
        self.degree = np.array([_DEGREES.get(function.block.kind, 0) for function in functions], dtype=int)
        self.column = np.array([function.block.column for function in functions], dtype=int)
        self._costs_with: dict[Product, np.ndarray] = {}
        self._for_form: dict[bool, Basis] = {}
        self._positions = {function.block: position for position, function in enumerate(functions)}

    def __len__(self) -> int:
        return len(self.functions)

    @classmethod
    def of(cls, space: Space, matrix: np.ndarray) -> Basis:
        """Every block that varies over these rows."""
        functions: list[BasisFunction] = []
        for position, factor in enumerate(space.factors):
            functions += _functions([(space.options[column], column) for column in factor.columns], position, matrix)
        with np.errstate(over="ignore", invalid="ignore"):
            spreads = np.ptp(Blocks([function.block for function in functions]).evaluate(matrix), axis=1)
        return cls(space, list(compress(functions, (spreads > 0) & (spreads < 1e60))))

    def only(self, factors: Iterable[int]) -> Basis:
        kept = set(factors)
        return self._with([function for function in self.functions if function.factor in kept])

    def _with(self, functions: Sequence[BasisFunction]) -> Basis:
        """Some of the functions, or all and more. An unchanged basis keeps what it has worked out."""
        return self if len(functions) == len(self) else Basis(self.space, functions)

    def for_form(self, multiplicative: bool) -> Basis:
        """The functions that suit the form. In a product, a size has those that grow as a power beyond the range."""
        if multiplicative not in self._for_form:
            self._for_form[multiplicative] = Basis(self.space, self._suited(multiplicative))
        return self._for_form[multiplicative]

    def _suited(self, multiplicative: bool) -> list[BasisFunction]:
        if not multiplicative:
            return [one for one in self.functions if one.block.kind != "log_excess"]
        kinds: dict[int, set[str]] = {}
        for function in self.functions:
            kinds.setdefault(function.block.column, set()).add(function.block.kind)
        suited = (_in_exponent(one, kinds[one.block.column]) for one in self.functions)
        return list({one.block: one for one in suited if one}.values())

    def outgrown(self, matrix: np.ndarray, y: np.ndarray) -> bool:
        """Whether `y` (rows,) grows faster than a size that has two measured values, so that no sum can follow it."""
        for column, (low, high) in {f.block.column: f.sizes for f in self.functions if len(f.sizes) == 2}.items():
            small, large = (y[matrix[:, column] == size] for size in (low, high))
            known = len(small) and len(large) and (y > 0).all()
            if known and np.log(large).mean() - np.log(small).mean() > _STEEP * math.log(high / low):
                return True
        return False

    def ranked(self, matrix: np.ndarray, target: np.ndarray) -> list[int]:
        """The factors, by how well their best function correlates with `target` (rows,) on `matrix` (rows, options)."""
        values = self.values(matrix)
        values -= values.mean(axis=1, keepdims=True)
        correlation = np.full(len(self.space.factors), -1.0)
        np.maximum.at(correlation, self.factor, np.abs(values @ target) / (np.linalg.norm(values, axis=1) + 1e-300))
        return np.argsort(-correlation, kind="stable")[: (correlation >= 0).sum()].tolist()

    def including(self, blocks: Iterable[Block]) -> Basis:
        """The same functions, then those of these blocks that are missing, each at the cost of its option's dearest."""
        dearest = {one.block.column: one for one in sorted(self.functions, key=lambda one: one.cost)}
        missing = sorted({block for block in blocks if block not in self._positions and block.column in dearest})
        added = [replace(dearest[block.column], block=block, levels=0, plain=False) for block in missing]
        return self._with([*self.functions, *added])

    def finer(self, products: Iterable[Product], matrix: np.ndarray) -> Basis:
        """The same functions, then more thresholds on both sides of each threshold in use."""
        functions = {function.block: function for function in self.functions}
        for function in (self.functions[position] for product in products for position in product):
            block = function.block
            if block.kind in (">=", "<"):
                known = np.array([b.code for b in functions if (b.column, b.kind) == (block.column, block.kind)])
                below, above = (
                    known[known < block.code].max(initial=-np.inf),
                    known[known > block.code].min(initial=np.inf),
                )
                codes = matrix[:, block.column]
                for code in _thresholds(np.unique(codes[(codes >= below) & (codes <= above)])):
                    finer = Block(block.column, block.option, block.kind, code)
                    functions.setdefault(finer, replace(function, block=finer))
        return self._with(list(functions.values()))

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """Each function on each of the encoded rows: (rows, options) gives (functions, rows)."""
        return self._blocks.evaluate(matrix)

    @cached_property
    def _blocks(self) -> Blocks:
        return Blocks([function.block for function in self.functions])

    def cost_of(self, product: Product) -> float:
        """The nats that it takes to name a product as a term of its own."""
        return self._cost(product, len(product))

    def costs_with(self, parent: Product) -> np.ndarray:
        """The same for the parent times each function, (functions,). It is infinite for the parent's own."""
        if parent not in self._costs_with:
            costs = self._costs_with[parent] = self._cost(parent, len(parent) + 1) + self.cost
            for factor, degree in self._degrees(parent).items():
                over = np.maximum(self.degree + degree - max(degree, hp.SEARCH.max_degree), 0)
                costs += hp.SEARCH.degree_cost * over * (self.factor == factor)
            costs[list(parent)] = np.inf
        return self._costs_with[parent]

    def _cost(self, functions: Product, order: int) -> float:
        # The order of a product's functions says nothing, which is worth a discount.
        cost = sum(map(self.cost.item, functions)) - math.lgamma(order + 1) / 2
        over = sum(max(degree - hp.SEARCH.max_degree, 0) for degree in self._degrees(functions).values())
        return cost + hp.SEARCH.degree_cost * over

    def _degrees(self, functions: Product) -> dict[int, int]:
        """The power of each factor in a product. A high one imitates a bend within the range, and is wild beyond."""
        degrees: dict[int, int] = {}
        for position in functions:
            if degree := self.degree.item(position):
                factor = self.functions[position].factor
                degrees[factor] = degrees.get(factor, 0) + degree
        return degrees

    def find(self, blocks: Iterable[Block]) -> Product | None:
        positions = [self._positions.get(block, -1) for block in blocks]
        return None if -1 in positions else tuple(sorted(positions))

    def level(self, product: Product) -> int | None:
        """The function that makes the product an entry in a table: that of the choice with the most levels."""
        position = max(product, key=lambda position: self.functions[position].levels)
        return position if self.functions[position].levels else None

    def group(self, product: Product) -> tuple[Product, int]:
        """The functions that the entries of one table share, and the table's factor. Any other term stands alone."""
        level = self.level(product)
        if level is None:
            return product, -1
        return tuple(position for position in product if position != level), self.functions[level].factor

    def formula(self, products: Sequence[Product], weights: np.ndarray, multiplicative: bool) -> Formula:
        """`weights` holds the intercept, then the weight of each product."""
        terms = []
        for product, weight in zip(products, weights[1:].tolist(), strict=True):
            blocks = tuple(self.functions[position].block for position in product)
            level = self.level(product)
            if level is None:
                terms.append(Term(weight, blocks))
            else:
                function = self.functions[level]
                terms.append(Term(weight, blocks, self.space.factors[function.factor].name, function.block))
        return Formula(float(weights[0]), tuple(terms), multiplicative)


def _functions(members: list[tuple[Option, int]], factor: int, matrix: np.ndarray) -> Iterator[BasisFunction]:
    option, column = members[0]
    codes = matrix[:, column]
    if len(members) > 1:
        yield from _level_functions([Block(c, member.name, "==", 1.0) for member, c in members], 0, factor)
        return
    if option.boolean:
        yield BasisFunction(Block(column, option.name, "==", 1.0), factor, 0.0, plain=True)
        yield BasisFunction(Block(column, option.name, "==", 0.0), factor, hp.SEARCH.negation_cost)
    elif option.items:
        yield from _relation_functions(option, column, factor)
    elif option.categorical:
        levels = [Block(column, option.name, "==", float(code)) for code in range(len(option.values))]
        yield from _level_functions(levels, int(option.code(option.default)), factor)
    else:
        seen = np.unique(codes[~np.isnan(codes)])
        sizes = tuple(seen[:3].tolist()) if is_size(option, seen) else ()
        for kind, code, cost in _numeric_blocks(option, seen, len(codes)):
            yield BasisFunction(Block(column, option.name, kind, code), factor, cost, 0, kind == "linear", sizes)
    if np.isnan(codes).any():
        yield BasisFunction(Block(column, option.name, "active"), factor, hp.SEARCH.negation_cost)
        yield BasisFunction(Block(column, option.name, "inactive"), factor, 2 * hp.SEARCH.negation_cost)


def is_size(option: Option, seen: np.ndarray) -> bool:
    """Whether a number with these distinct measured values is one by which a time tends to grow as a power."""
    if len(seen) < 2 or min(option.low, seen[0]) <= 0:
        return False
    if option.role == "input" or option.log:
        return True
    if len(seen) == 2:
        return bool(seen[1] >= hp.SEARCH.size_ratio * seen[0])
    if len(seen) > hp.SEARCH.max_thresholds / 2 and seen[-1] < _WIDE * seen[0]:
        return True  # a power fits such a short stretch as well as an exponential does, and is safer beyond it
    middle = np.median(seen)  # of values that were chosen by their ratios, it is nearer to the geometric middle
    return bool(seen[-1] >= 3 * seen[0] and 2 * middle < math.sqrt(seen[0] * seen[-1]) + (seen[0] + seen[-1]) / 2)


def _in_exponent(function: BasisFunction, kinds: set[str]) -> BasisFunction | None:
    """The function, or what stands for it in the logarithm of a metric. `kinds` are all those of its option."""
    block, sizes, few = function.block, function.sizes, "==" in kinds and "min" not in kinds
    if len(sizes) == 2 and block.kind in ("linear", ">=", "<"):
        # On two values, these are a threshold but for their scale. Between and beyond them, they are a power law.
        kind, code = "log" if block.kind == "linear" else "log_ratio", sizes[block.kind == "<"]
        return replace(function, block=replace(block, kind=kind, code=code))
    if block.kind == "log":
        return replace(function, cost=0.0, plain=True)
    if "log" in kinds and block.kind in _EXPONENTIAL:
        if sizes and block.kind == "linear" and few:  # over a few values, it stands for a factor such as 1 + n/100
            return replace(function, cost=2 * hp.SEARCH.exponential_cost, plain=False)
        if sizes or (block.kind in ("square", "cube") and "excess" in kinds):
            return None
        return replace(function, cost=function.cost + hp.SEARCH.exponential_cost, plain=False)
    return function


def _level_functions(levels: list[Block], default: int, factor: int) -> Iterator[BasisFunction]:
    cost = math.log(max(len(levels) - 1, 1))
    for position, block in enumerate(levels):
        size = len(levels) if len(levels) >= TABLE_LEVELS else 0
        yield BasisFunction(
            block, factor, cost + hp.SEARCH.default_level_cost * (position == default), size, plain=True
        )
        if 2 < len(levels) < hp.SEARCH.long_table:
            yield BasisFunction(
                Block(block.column, block.option, "!=", block.code), factor, cost + hp.SEARCH.negation_cost
            )


def _relation_functions(option: Option, column: int, factor: int) -> Iterator[BasisFunction]:
    """Each costs the naming of one among those of its kind. One that the default has costs a little more."""
    counts = Counter(relation.kind for relation in option.relations)
    usual = option.places(np.array([option.code(option.default)]))
    for relation in option.relations:
        cost = math.log(counts[relation.kind]) + hp.SEARCH.negation_cost * (relation.kind != "before")
        cost += hp.SEARCH.default_level_cost * (relation.kind == "before" and bool(relation.evaluate(usual)[0]))
        block = Block(column, option.name, relation.kind, relation.code, option)
        yield BasisFunction(block, factor, cost, plain=relation.kind == "before")


def _numeric_blocks(option: Option, seen: np.ndarray, rows: int) -> Iterator[tuple[str, float, float]]:
    """The kind, code and cost of each block of a number, given its distinct measured values."""
    if len(seen) < 2:  # the number would only stand for being active, with a slope that nothing has measured
        return
    shapes = ["linear"]
    if len(seen) > 2:
        low = min(option.low, seen[0])
        shapes += ["square", "cube"] if len(seen) > 3 else ["square"]
        shapes += ["log", "inverse", "sqrt"] if low > 0 else ["log1p", "inverse1p", "sqrt"] if low == 0 else []
    for shape in shapes:
        yield shape, float(seen[0]) if shape in ("log", "inverse") else 0.0, dict(hp.SEARCH.shape_costs)[shape]
    cost = 1.2 + math.log(max(min(len(seen) - 1, 2 * hp.SEARCH.max_thresholds), 1))
    for code in _thresholds(seen):
        yield ">=", code, cost
        yield "<", code, cost + hp.SEARCH.negation_cost / 2
    if len(seen) <= min(hp.SEARCH.max_thresholds + 1, rows / 2) and not option.continuous:
        for code in seen[1:-1].tolist():
            yield "==", code, cost + hp.SEARCH.negation_cost
    for kind in hinge_kinds(option, seen):
        knots = spread(seen[2:-1] if kind in PLATEAUS else seen[1:-2], hp.SEARCH.max_knots)
        for knot in knots:
            yield kind, knot, hp.SEARCH.hinge_cost + math.log(min(len(seen) - 3, 2 * hp.SEARCH.max_thresholds))


def hinge_kinds(option: Option, seen: np.ndarray) -> tuple[str, ...]:
    """The hinges that a number with these distinct measured values may have."""
    if len(seen) < _FEWEST_BENT:
        return ()
    return HINGES if min(option.low, seen[0]) > 0 and seen[-1] >= _WIDE * seen[0] else ("min", "excess")


def spread(values: np.ndarray, most: int) -> list[float]:
    """All of the values, or `most` of them at even steps that leave out both ends."""
    if len(values) <= most:
        return values.tolist()
    return values[np.linspace(0, len(values), most + 2)[1:-1].astype(int)].tolist()


def _thresholds(seen: np.ndarray) -> list[float]:
    return spread(seen[1:] if len(seen) <= hp.SEARCH.max_thresholds + 1 else seen, hp.SEARCH.max_thresholds)
