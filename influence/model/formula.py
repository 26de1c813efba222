"""A performance-influence formula: an intercept plus weighted products of one-option blocks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from influence.space import RELATIONS, Option, Relation, Space

# Each kind of block: its value on an option's codes `x` given the block's own code `c`, and how it is written.
_KINDS: dict[str, tuple[Callable[[np.ndarray, Any], np.ndarray], str]] = {
    "==": (lambda x, c: x == c, "{name} == {value}"),
    "!=": (lambda x, c: x != c, "{name} != {value}"),
    ">=": (lambda x, c: x >= c, "{name} >= {value}"),
    "<": (lambda x, c: x < c, "{name} < {value}"),
    "active": (lambda x, c: ~np.isnan(x), "active({name})"),
    "inactive": (lambda x, c: np.isnan(x), "not active({name})"),
    "linear": (lambda x, c: x, "{name}"),
    "square": (lambda x, c: x * x, "{name}^2"),
    "cube": (lambda x, c: x * x * x, "{name}^3"),
    "sqrt": (lambda x, c: np.sqrt(np.maximum(x, 0)), "sqrt({name})"),
    "log": (lambda x, c: np.log2(np.where(x <= 0, c, x)), "log2({name})"),
    "inverse": (lambda x, c: 1 / np.where(x <= 0, c, x), "1/{name}"),
    "log1p": (lambda x, c: np.log2(1 + np.maximum(x, 0)), "log2(1 + {name})"),
    "inverse1p": (lambda x, c: 1 / (1 + np.maximum(x, 0)), "1/(1 + {name})"),
    "log_ratio": (lambda x, c: np.log2(np.where(x <= 0, c, x) / c), "log2({name}/{value})"),
    "min": (np.minimum, "min({name}, {value})"),
    "inverse_min": (lambda x, c: 1 / np.minimum(np.where(x <= 0, c, x), c), "1/min({name}, {value})"),
    "log_min": (lambda x, c: np.log2(np.minimum(np.where(x <= 0, c, x), c)), "log2(min({name}, {value}))"),
    "excess": (lambda x, c: np.maximum(x - c, 0), "max(0, {name} - {value})"),
    "log_excess": (lambda x, c: np.log2(np.maximum(x / c, 1)), "log2(max(1, {name}/{value}))"),
}
POWERS = {"linear": 1, "square": 2, "cube": 3}
PLATEAUS = ("min", "inverse_min", "log_min")  # flat from their knot on
HINGES = (*PLATEAUS, "excess", "log_excess")
COMPARISONS = ("==", "!=", ">=", "<")
_INDICATORS = frozenset([*COMPARISONS, "active", "inactive", "before", "next", "at"])
LARGEST_EXPONENT = 700.0  # exp() of more overflows a float
_FLOOR = 1e-3  # of the least measured value


@dataclass(frozen=True, order=True)
class Block:
    """A function of one option. It is 0 where the option is inactive, but for `!=` and `inactive`, which are 1.

    `code` is what a comparison compares with, or a hinge's knot. Under a logarithm or in a divisor it also stands in
    for values that are not positive. A block that is a `Relation` among the items of a `permutation` has its code.
    """

    column: int
    option: str
    kind: str
    code: float = 0.0
    permutation: Option | None = field(default=None, compare=False, repr=False)

    @classmethod
    def relating(cls, space: Space, name: str, relation: Relation) -> Block:
        option = space[name]
        if not all(0 <= at < len(option.items) for at in relation[1:]):
            raise ValueError(f"a term is about items that {name!r} does not have")
        return cls(space.index(name), name, relation.kind, relation.code, option)

    @property
    def relation(self) -> Relation:
        return Relation.of(self.kind, self.code)

    @property
    def indicator(self) -> bool:
        """Whether the block is only ever 0 or 1."""
        return self.kind in _INDICATORS

    def evaluate(self, codes: np.ndarray) -> np.ndarray:
        """The block's value for each code of its option, as in a column of `Space.encode`."""
        codes = np.asarray(codes, dtype=float)
        if self.permutation:
            values = self.relation.evaluate(self.permutation.places(codes.ravel())).reshape(codes.shape).astype(float)
            return values if self.indicator else np.where(np.isnan(values), 0.0, values)
        return np.asarray(_values(self.kind, codes, self.code), dtype=float)

    def label(self, space: Space) -> str:
        """The block in the user's names, such as `not simd`, `smoother == gs` or `log2(cores)`."""
        if self.permutation:
            return self.relation.label(self.option, self.permutation.items)
        option = space[self.option]
        if option.boolean and self.kind in ("==", "!="):
            return self.option if (self.kind == "==") == bool(self.code) else f"not {self.option}"
        value = option.value(self.code) if option.categorical else f"{self.code:.12g}"
        text = _KINDS[self.kind][1]
        if self.kind == "excess" and self.code < 0:
            text, value = text.replace("-", "+"), f"{-self.code:.12g}"
        return text.format(name=self.option, value=value)


class Blocks:
    """Many blocks, of which all of one kind are evaluated at once."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks, kinds = blocks, defaultdict(list)
        for position, block in enumerate(blocks):
            kinds[block.kind].append(position)
        self._relations = [position for kind in RELATIONS for position in kinds.pop(kind, ())]
        columns, codes = np.array([block.column for block in blocks]), np.array([[block.code] for block in blocks])
        self._kinds = [(kind, np.array(own), columns[own], codes[own]) for kind, own in kinds.items()]

    def evaluate(self, matrix: np.ndarray) -> np.ndarray:
        """(blocks, rows), for encoded rows (rows, options)."""
        values = np.empty((len(self._blocks), len(matrix)))
        for kind, positions, columns, codes in self._kinds:
            values[positions] = _values(kind, matrix.T[columns], codes)
        for position in self._relations:
            values[position] = self._blocks[position].evaluate(matrix[:, self._blocks[position].column])
        return values


def _values(kind: str, codes: np.ndarray, own: np.ndarray | float) -> np.ndarray:
    values = _KINDS[kind][0](codes, own)
    return values if kind in _INDICATORS else np.where(np.isnan(values), 0.0, values)


def product(blocks: Iterable[Block], matrix: np.ndarray) -> np.ndarray:
    """The product of the blocks (rows,) on encoded rows (rows, options)."""
    values = np.ones(len(matrix))
    for block in blocks:
        values *= block.evaluate(matrix[:, block.column])
    return values


def product_label(blocks: Iterable[Block], space: Space) -> str:
    """A product as it is printed, such as `simd * (tile >= 64)`."""
    blocks = list(blocks)
    powers = [block for block in blocks if block.kind in POWERS]
    labels = []
    for block in blocks:
        same = [other for other in powers if other.option == block.option] if block in powers else [block]
        if len(same) == 1:
            labels.append((block.label(space), block.indicator))
        elif block == same[0]:
            labels.append((f"{block.option}^{sum(POWERS[other.kind] for other in same)}", False))
    if len(labels) == 1:
        return labels[0][0]
    return " * ".join(f"({text})" if indicator and " " in text else text for text, indicator in labels)


@dataclass(frozen=True)
class Term:
    """A weight times a product of blocks. One option may occur in several of them, as in `n * log2(n)`.

    `level` is the one of the blocks that picks a level of the many-levelled choice `table`. Terms that differ in
    that block alone are shown and counted together, as one table of levels.
    """

    weight: float
    blocks: tuple[Block, ...]
    table: str = ""
    level: Block | None = None

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(block.option for block in self.blocks))

    @property
    def shared(self) -> tuple[Block, ...]:
        """The blocks that all levels of this term's table have in common."""
        return tuple(block for block in self.blocks if block != self.level)

    def label(self, space: Space) -> str:
        return product_label(self.blocks, space)


def options_of(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(option for term in terms for option in term.options))


@dataclass(frozen=True)
class Formula:
    """`intercept + sum of terms`, or the exponential of that when `multiplicative`.

    A sum with a `floor` predicts no less than that, which keeps a positive metric positive wherever it is asked.
    The floor follows from the measurements, so it is not stored.
    """

    intercept: float
    terms: tuple[Term, ...] = ()
    multiplicative: bool = False
    floor: float | None = None

    @property
    def weights(self) -> np.ndarray:
        """The intercept, then each term's weight."""
        return np.array([self.intercept, *(term.weight for term in self.terms)])

    @property
    def blocks(self) -> set[Block]:
        return {block for term in self.terms for block in term.blocks}

    def reweighted(self, weights: np.ndarray) -> Formula:
        terms = tuple(
            replace(term, weight=weight) for term, weight in zip(self.terms, weights[1:].tolist(), strict=True)
        )
        return replace(self, intercept=float(weights[0]), terms=terms)

    def with_floor(self, floor: float | None) -> Formula:
        """A product needs none."""
        return self if self.multiplicative else replace(self, floor=floor)

    def at_floor(self, matrix: np.ndarray) -> np.ndarray:
        """The rows on which the sum has given out, so that the floor stands in for it: (rows,)."""
        return self.linear(matrix) < self.floor if self.floor else np.zeros(len(matrix), dtype=bool)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """What each of `groups()` adds to the sum on each row: (rows, groups)."""
        parts = self.design(matrix)[:, 1:] * self.weights[1:]
        return np.column_stack([parts[:, :0], *(parts[:, group].sum(axis=1) for group in self.groups())])

    def design(self, matrix: np.ndarray) -> np.ndarray:
        """A column of ones, then each term's product without its weight: (rows, 1 + terms)."""
        return np.column_stack([np.ones(len(matrix)), *(product(term.blocks, matrix) for term in self.terms)])

    def linear(self, matrix: np.ndarray) -> np.ndarray:
        """The sum of the terms, (rows,): the prediction, or its natural logarithm when multiplicative."""
        values = {block: block.evaluate(matrix[:, block.column]) for block in self.blocks}
        total = np.full(len(matrix), self.intercept, dtype=float)
        for term in self.terms:
            total += math.prod((values[block] for block in term.blocks), start=term.weight)
        return total

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        total = self.linear(matrix)
        if self.floor:
            return np.fmax(total, self.floor)
        return np.exp(np.clip(total, -LARGEST_EXPONENT, LARGEST_EXPONENT)) if self.multiplicative else total

    def groups(self) -> list[list[int]]:
        """Positions in `terms`, gathered as a reader sees them: a table of levels is one group, any other term too."""
        groups: dict[tuple[str, tuple[Block, ...]], list[int]] = {}
        for position, term in enumerate(self.terms):
            groups.setdefault((term.table, term.shared), []).append(position)
        return list(groups.values())

    def to_dict(self) -> dict[str, Any]:
        terms = [
            {"weight": term.weight, "blocks": [[block.option, block.kind, block.code] for block in term.blocks]}
            | ({"table": term.table, "level": term.blocks.index(term.level)} if term.level else {})
            for term in self.terms
        ]
        return {"intercept": self.intercept, "multiplicative": self.multiplicative, "terms": terms}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Formula:
        terms = tuple(_read_term(term, space) for term in stored["terms"])
        formula = cls(float(stored["intercept"]), terms, bool(stored["multiplicative"]))
        if not np.isfinite(formula.weights).all():
            raise ValueError("a weight is not a finite number")
        return formula


def floor_of(measured: np.ndarray) -> float | None:
    """The least that a model of these values (rows,) may predict. None unless they are all positive."""
    if not len(measured) or not (measured > 0).all():
        return None
    return float(f"{_FLOOR * measured.min():.1g}") or float(measured.min())


def _read_term(stored: Mapping[str, Any], space: Space) -> Term:
    blocks = tuple(
        Block.relating(space, name, Relation.of(kind, code))
        if kind in RELATIONS
        else Block(space.index(name), name, kind, float(code))
        for name, kind, code in stored["blocks"]
    )
    if unknown := [block.kind for block in blocks if block.kind not in _KINDS | RELATIONS]:
        raise ValueError(f"unknown kind of block {unknown[0]!r}")
    if any(block.code <= 0 for block in blocks if block.kind.startswith(("log_", "inverse_"))):
        raise ValueError("a knot under a logarithm or in a divisor is not above 0")
    level = blocks[stored["level"]] if "level" in stored else None
    return Term(float(stored["weight"]), blocks, str(stored.get("table", "")), level)
