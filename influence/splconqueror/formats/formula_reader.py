"""Read SPL Conqueror's formula text, alone in a file or as the last round of a log."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, brief, read_text
from influence.formats.source import MAX_MODEL_BYTES
from influence.model import Block, Formula, Term
from influence.space import Expression
from influence.splconqueror.formats import arithmetic
from influence.splconqueror.formats.arithmetic import ROOT, Factor, Product, Sum
from influence.splconqueror.formats.layout import Binary, OptionLayout

MAX_TERMS = 10_000
MAX_FACTORS = 100
_MOST_TABULATED = 256

Polynomial = dict[tuple[Block, ...], float]
"""The weight of each product of blocks."""


def formula_lines(path: Path) -> list[str]:
    """The formulas in a file: one on each line, or for a log that of its last round."""
    text = read_text(path, MAX_MODEL_BYTES)
    if rounds := re.findall(r"^[0-9]+;([^;\n]*);", text, re.MULTILINE):
        return rounds[-1:]
    return [line.strip() for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]


def read_formula(text: str, layout: OptionLayout) -> Formula:
    reader = _Expander(layout)
    weights: Polynomial = defaultdict(float)
    for product in arithmetic.parse(text, {ROOT, *layout.by_name, *reader.pseudo}).products:
        _add(weights, reader.term(product))
    if not all(map(math.isfinite, weights.values())):
        raise InfluenceError(f"a coefficient in {brief(text)} is too large", fix="Use smaller ones.")
    intercept = weights.pop((), 0.0)
    return Formula(intercept, tuple(Term(weight, blocks) for blocks, weight in weights.items() if weight))


def _add(total: Polynomial, part: Polynomial) -> None:
    for blocks, weight in part.items():
        total[blocks] = total.get(blocks, 0.0) + weight
    _check_size(len(total))


def _check_size(terms: int) -> None:
    if terms > MAX_TERMS:
        raise InfluenceError(f"the formula has more than {MAX_TERMS:,} terms once multiplied out", fix="Shorten it.")


def _times(left: Polynomial, right: Polynomial) -> Polynomial:
    _check_size(len(left) * len(right))
    total: Polynomial = {}
    for one, first in left.items():
        for other, second in right.items():
            blocks = tuple(sorted([*one, *(block for block in other if not (block.indicator and block in one))]))
            if len(blocks) > MAX_FACTORS:
                raise InfluenceError(f"a term has more than {MAX_FACTORS} factors", fix="Shorten it.")
            _add(total, {blocks: first * second})
    return total


class _Expander:
    """Multiplies the terms of a formula out into products of blocks."""

    def __init__(self, layout: OptionLayout) -> None:
        self.layout = layout
        self.pseudo = {
            f"{state}{numeric.name}": self._block(numeric.name, kind, None)
            for numeric in layout.numerics
            for state, kind in (("Enabled", "!="), ("Disabled", "=="))
            if f"{state}{numeric.name}" not in layout.by_name
        }
        """An optional numeric option has the value for "off" as its default."""

    def _block(self, name: str, kind: str, code: float | None = 0.0) -> Block:
        column = self.layout.by_name[name].column
        option = self.layout.space.options[column]
        return Block(column, option.name, kind, option.code(option.default) if code is None else float(code))

    def _switch(self, name: str) -> Polynomial | None:
        """The value of a name that is 0 or 1, and None for a numeric option."""
        item = self.layout.by_name.get(name)
        if item is None:
            return {(): 1.0} if name == ROOT else {(self.pseudo[name],): 1.0}
        if not isinstance(item, Binary):
            return None
        option = self.layout.space.options[item.column]
        if option.when is None and (item.code is None or (option.constant and option.code(option.low) == item.code)):
            return {(): 1.0}
        return {(self._block(name, "active") if item.code is None else self._block(name, "==", item.code),): 1.0}

    def term(self, product: Product) -> Polynomial:
        """A term is 0 where any binary option in it is off, even one inside brackets."""
        total = self._product(product)
        for name in dict.fromkeys(product.names()):
            total = _times(total, self._switch(name) or {(): 1.0})
        return total

    def _numerics(self, factor: Factor) -> set[str]:
        return {name for name in Product(((factor, False),)).names() if self._switch(name) is None}

    def _product(self, product: Product) -> Polynomial:
        """Factors that no block matches, or that would multiply out to a high degree, become a table of levels."""
        by_options: dict[frozenset[str], list[tuple[Factor, bool]]] = defaultdict(list)
        for factor in product.factors:
            by_options[frozenset(self._numerics(factor[0]))].append(factor)
        total: Polynomial = {(): 1.0}
        for names, factors in by_options.items():
            brackets = sum(isinstance(factor, Sum) and not factor.logarithm for factor, _ in factors)
            parts = [self._factor(*factor) if names else None for factor in factors]
            if None in parts or (len(names) == 1 and brackets > 1 and self._is_small(*names)):
                parts = [self._tabulated(Sum((Product(tuple(factors)),)), names)]
            for part in parts:
                total = _times(total, part or {})
        return total

    def _factor(self, factor: Factor, divides: bool) -> Polynomial | None:
        """As in SPL Conqueror, `1 / 0` and `log10(0)` are 0."""
        if isinstance(factor, str):
            low = self.layout.space.options[self.layout.by_name[factor].column].low
            if not divides:
                return {(self._block(factor, "linear"),): 1.0}
            guard = [self._block(factor, "!=")] * (low == 0)
            return {(*guard, self._block(factor, "inverse", low or 1)): 1.0} if low >= 0 else None
        if not isinstance(factor, Sum) or (divides and (factor.logarithm or len(factor.products) > 1)):
            return None
        if factor.logarithm:
            return self._logarithm(factor)
        total: Polynomial = {}
        for product in factor.products:
            _add(total, self._product(Product(tuple((part, below != divides) for part, below in product.factors))))
        return total

    def _logarithm(self, inner: Sum) -> Polynomial | None:
        """The logarithm of a product of options is the sum of their logarithms, where none of them is 0."""
        factors = inner.products[0].factors
        if len(inner.products) > 1 or not all(isinstance(factor, str) for factor, _ in factors):
            return None
        total: Polynomial = {}
        guards: Polynomial = {(): 1.0}
        for name, divides in [(str(factor), divides) for factor, divides in factors if self._numerics(factor)]:
            low = self.layout.space.options[self.layout.by_name[name].column].low
            if low < 0:
                return None
            _add(total, {(self._block(name, "log", low or 1),): math.log10(2) * (-1 if divides else 1)})
            guards = _times(guards, {(self._block(name, "!="),): 1.0}) if low == 0 and len(factors) > 1 else guards
        return _times(total, guards)

    def _is_small(self, name: str) -> bool:
        return self.layout.space.options[self.layout.by_name[name].column].size <= _MOST_TABULATED

    def _tabulated(self, part: Sum, names: frozenset[str]) -> Polynomial:
        text = arithmetic.expression_text(part, lambda name: "x" if name in names else "1")
        if not names:
            return {(): float(Expression(text).evaluate({}))}
        name, *others = sorted(names)
        if others or not self._is_small(name):
            cause = f"{brief(arithmetic.expression_text(part, str))} is not a product of functions of single options"
            raise InfluenceError(cause, fix="Leave the term out, or fit the measurements again.")
        codes = np.array(self.layout.space.options[self.layout.by_name[name].column].values, float)
        values = np.broadcast_to(Expression(text).evaluate({"x": codes}), codes.shape).tolist()
        return {(self._block(name, "==", code),): value for code, value in zip(codes, values, strict=True) if value}
