"""Write a formula as SPL Conqueror's text: a sum of coefficients times products."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from influence.model import Block, Formula, Term
from influence.space import Option
from influence.splconqueror.formats.arithmetic import ROOT, number_text
from influence.splconqueror.formats.layout import OptionLayout, is_switch

_MOST_INTERPOLATED = 12
_MOST_TERMS = 1000
DEGREES = {"linear": 1, "square": 2, "cube": 3}

Piece = tuple[float, tuple[str, ...], tuple[str, ...]]
"""A weight, the factors that it is multiplied by, and those that it is divided by."""


def formula_text(formula: Formula, layout: OptionLayout) -> str | None:
    """None if the text cannot hold the formula exactly."""
    if formula.multiplicative:
        return None
    weights = defaultdict(float, {ROOT: formula.intercept})
    for term in formula.terms:
        pieces = _pieces(term, layout)
        if pieces is None or len(weights) + len(pieces) > _MOST_TERMS:
            return None
        for weight, above, below in pieces:
            weights[_product_text(above, below)] += weight
    return " + ".join(f"{number_text(weight)} * {text}" for text, weight in weights.items() if weight or text == ROOT)


def _product_text(above: Sequence[str], below: Sequence[str]) -> str:
    """Divisors come last, because SPL Conqueror divides by everything after a `/`."""
    if not below:
        return " * ".join(above) or ROOT
    return " * ".join([*above, f"1 / {below[0] if len(below) == 1 else '( ' + ' * '.join(below) + ' )'}"])


def _pieces(term: Term, layout: OptionLayout) -> list[Piece] | None:
    choices = []
    for column, grouped in itertools.groupby(sorted(term.blocks), key=lambda block: block.column):
        option, blocks = layout.space.options[column], list(grouped)
        found = _numeric(option, blocks, layout) if option.ordered else _binary(option, blocks, layout)
        if found is None:
            return None
        choices.append(found)
    if math.prod(map(len, choices)) > _MOST_TERMS:
        return None
    return [
        (
            math.prod((weight for weight, _, _ in parts), start=term.weight),
            tuple(factor for _, above, _ in parts for factor in above),
            tuple(factor for _, _, below in parts for factor in below),
        )
        for parts in itertools.product(*choices)
    ]


def _values(blocks: list[Block], codes: Sequence[float]) -> list[float]:
    return np.prod([block.evaluate(np.array(codes, float)) for block in blocks], axis=0).tolist()


def _binary(option: Option, blocks: list[Block], layout: OptionLayout) -> list[Piece]:
    """A term is 0 where any binary option in it is off, so `not a` must be written as 1 minus `a`."""
    column = blocks[0].column
    codes = [1.0] if is_switch(option) else [option.code(value) for value in option.values]
    *values, otherwise = _values(blocks, [*codes, 0.0 if is_switch(option) else math.nan])
    names = [layout.levels.get((column, code), ROOT) for code in codes]
    pieces: list[Piece] = [(value - otherwise, (name,), ()) for name, value in zip(names, values, strict=True)]
    return [piece for piece in [(otherwise, (), ()), *pieces] if piece[0]]


def _numeric(option: Option, blocks: list[Block], layout: OptionLayout) -> list[Piece] | None:
    name = layout.names[option.name]
    kinds = [block.kind for block in blocks]
    shapes = {*DEGREES, *(("log", "inverse") if option.low > 0 else ())}
    if option.when is None and shapes.issuperset(kinds):
        above = [name] * sum(DEGREES.get(kind, 0) for kind in kinds) + [f"log10({name})"] * kinds.count("log")
        return [(math.log10(2) ** -kinds.count("log"), tuple(above), (name,) * kinds.count("inverse"))]
    if option.size > _MOST_INTERPOLATED:
        return None
    # On a few values, any function is a polynomial: one product for each value, which is 0 at all the others.
    codes = [float(value) for value in option.values] + [math.nan] * (option.when is not None)
    points = layout.by_name[name].values(np.tile(np.array(codes)[:, None], len(layout.space.options))).tolist()
    pieces: list[Piece] = []
    for point, value in zip(points, _values(blocks, codes), strict=True):
        others = [other for other in points if other != point]
        scale = math.prod(point - other for other in others)
        if not 0 < abs(scale) < math.inf:
            return None
        pieces += [(value / scale, tuple(difference_text(name, other) for other in others), ())] if value else []
    return pieces


def difference_text(name: str, number: float) -> str:
    return f"( {name} {'-' if number >= 0 else '+'} {number_text(abs(number))} )"
