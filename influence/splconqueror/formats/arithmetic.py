"""SPL Conqueror's arithmetic, as step functions, constraints and formulas use it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from influence.core import InfluenceError, brief, did_you_mean
from influence.formats.tables.names import plain_name
from influence.space import MAX_DEPTH, MAX_LENGTH

ROOT = "root"

_NUMBER = r"(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"{_NUMBER}(?!\w)|\w+|\S")
_BRACKETS = {"(": ")", "[": "]"}


def read_number(text: str) -> float:
    """With a decimal point or comma. NaN if the text is no number."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def number_text(number: float) -> str:
    """A number that SPL Conqueror can read: it needs a capital E, and cuts a formula at every plus sign."""
    text = str(int(number)) if float(number).is_integer() and abs(number) < 1e15 else repr(float(number))
    return text.replace("e+", "E").replace("e", "E")


@dataclass(frozen=True)
class Sum:
    products: tuple[Product, ...]
    logarithm: bool = False
    """Whether the value is log10 of the sum."""

    def names(self) -> Iterator[str]:
        for product in self.products:
            yield from product.names()

    def regroups(self) -> bool:
        """Whether grouping from the right gives something else than school arithmetic, anywhere inside."""
        inner = (factor for product in self.products for factor, _ in product.factors if isinstance(factor, Sum))
        return any(product.regrouped for product in self.products) or any(factor.regroups() for factor in inner)


Factor = float | str | Sum


@dataclass(frozen=True)
class Product:
    factors: tuple[tuple[Factor, bool], ...]
    """Each factor, and whether it divides."""
    regrouped: bool = False

    def names(self) -> Iterator[str]:
        for factor, _ in self.factors:
            if not isinstance(factor, float):
                yield from [factor] if isinstance(factor, str) else factor.names()


def parse(text: str, known: Collection[str]) -> Sum:
    if len(text) > MAX_LENGTH:
        raise InfluenceError(f"a formula may have {MAX_LENGTH:,} characters at most", fix="Shorten it.")
    parser = _ArithmeticParser(text, known)
    total = parser.sum(0)
    parser.expect("")
    return total


class _ArithmeticParser:
    def __init__(self, text: str, known: Collection[str]) -> None:
        self._text, self._known = " ".join(text.split()), known
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def _accept(self, *signs: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in signs else ""

    def expect(self, sign: str) -> None:
        if self._tokens[-1] != sign:
            raise self._unexpected()
        self._tokens.pop()

    def _unexpected(self) -> InfluenceError:
        found = brief(self._tokens[-1]) if self._tokens[-1] else "end"
        fix = "Use numbers, options, + - * /, brackets and log10."
        return InfluenceError(f"unexpected {found} in {brief(self._text)}", fix=fix)

    def sum(self, depth: int) -> Sum:
        if depth > MAX_DEPTH // 4:
            raise InfluenceError(f"more than {MAX_DEPTH // 4} levels of brackets", fix="Simplify the formula.")
        products = [self._product(depth)]
        while self._accept("+") or self._tokens[-1] == "-":
            products.append(self._product(depth))
        return Sum(tuple(products))

    def _product(self, depth: int) -> Product:
        """Equal ranks group from the right, so everything after a `/` divides, up to the next `/`."""
        factors: list[tuple[Factor, bool]] = []
        divides = regrouped = False
        while True:
            factors += [(-1.0, False)] if self._accept("-") else []
            factors.append((self._factor(depth), divides))
            if not (sign := self._accept("*", "/")):
                return Product(tuple(factors), regrouped)
            regrouped |= divides
            divides ^= sign == "/"

    def _factor(self, depth: int) -> Factor:
        token = self._tokens[-1]
        logarithm = token == "log10" and self._tokens[-2] in _BRACKETS and bool(self._tokens.pop())
        if opener := self._accept(*_BRACKETS):
            inner = self.sum(depth + 1)
            self.expect(_BRACKETS[opener])
            return Sum(inner.products, logarithm)
        if re.fullmatch(_NUMBER, token) and math.isfinite(number := read_number(token)):
            self._tokens.pop()
            return number
        if token in self._known:
            return self._tokens.pop()
        if plain_name(token):
            raise InfluenceError(
                f"unknown option {brief(token)} in {brief(self._text)}", fix=did_you_mean(token, self._known)
            )
        raise self._unexpected()


def expression_text(total: Sum, spell: Callable[[str], str]) -> str:
    """The sum in our expression language. As in SPL Conqueror, `x / 0` and `log10(0)` are 0."""
    text = " + ".join(_product_text(product, spell) for product in total.products).replace("+ -1 * ", "- ")
    if len(text) > MAX_LENGTH:
        raise InfluenceError("the formula has too many nested divisions and logarithms", fix="Simplify it.")
    return f"(log10({text}) if {text} != 0 else 0)" if total.logarithm else text


def _product_text(product: Product, spell: Callable[[str], str]) -> str:
    def text(factor: Factor) -> str:
        if isinstance(factor, Sum):
            return f"({expression_text(factor, spell)})"
        return spell(factor) if isinstance(factor, str) else number_text(factor)

    above, below = ([text(factor) for factor, divides in product.factors if divides == side] for side in (False, True))
    top, bottom = (" * ".join(part for part in parts if part != "1") for parts in (above, below))
    if not bottom:
        return top or "1"
    if all(isinstance(factor, float) and factor for factor, divides in product.factors if divides):
        return f"{top or 1} / ({bottom})"
    return f"({top or 1} / ({bottom}) if {bottom} != 0 else 0)"
