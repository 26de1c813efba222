"""Learn a formula that SPL Conqueror's text can hold as it stands: a sum, with few shapes of term."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from influence.model import ABSOLUTE, ADDITIVE, Basis, BasisFunction, Form, Formula, Training, find_formula
from influence.space import Space

SHAPES = ("linear", "square", "cube", "log", "inverse")


def plain_form(y: np.ndarray, relative: bool = True) -> Form:
    return ADDITIVE if relative and (y > 0).all() else ABSOLUTE


def plain_formula(
    space: Space,
    matrix: np.ndarray,
    y: np.ndarray,
    max_terms: int,
    *,
    shapes: Collection[str] = SHAPES,
    without: Collection[str] = (),
    relative: bool = True,
) -> Formula:
    """The stepwise learner, held to options as they stand and to these shapes of numbers."""

    def allowed(function: BasisFunction) -> bool:
        option = space[function.block.option]
        if not option.ordered:
            return function.plain
        return function.block.kind in shapes and option.name not in without and option.when is None

    # Each level counts as a term of its own there, so none are gathered into tables.
    functions = [replace(function, levels=0) for function in Basis.of(space, matrix).functions if allowed(function)]
    if not functions or len(y) < 2:
        return Formula(float(y.mean()))
    training = Training(space, matrix, y, np.ones(len(y)))
    return find_formula(training, Basis(space, functions), plain_form(y, relative), max_terms).formula
