"""What a user should know before trusting a formula: outliers, too few rows, and terms that look alike."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from influence.core import Notice, listed
from influence.model.formula import Block, Formula, Term, product, product_label
from influence.model.stepwise.basis import Basis, Product
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.stepwise.unmeasured import knows_more
from influence.model.text import number_text
from influence.model.training import Training
from influence.space import Space, show_value

_MOST_ALIASES = 5
_RIVALS_TRIED = 3
_STARTS = 40
_SCREENED_ROWS = 600
_DEARER = 0.5  # a rival that costs this much more to name is no fair alternative
_MOST_SHOWN = 12
_UNVARIED = "unvaried"


def diagnose(formula: Formula, training: Training, outliers: np.ndarray) -> list[Notice]:
    if not len(training):
        return []
    constant = _constant(training)
    coverage = [*_unvaried(training, constant), *_few_rows(training, len(constant))]
    return [*coverage, *_outliers(formula, training, outliers), *_aliases(formula, training)]


def given_fixed(notices: Iterable[Notice], training: Training, fixed: Collection[str]) -> Iterator[Notice]:
    """A model's notices for a user who has `fixed` some options, and needs no telling that those never vary."""
    for notice in notices:
        if notice.kind == _UNVARIED:
            yield from _unvaried(training, [name for name in _constant(training) if name not in fixed])
        else:
            yield notice


def _constant(training: Training) -> list[str]:
    return [factor.name for factor in training.space.factors if len(np.unique(factor.codes(training.matrix))) == 1]


def _unvaried(training: Training, same: list[str]) -> Iterator[Notice]:
    if same and len(training) > 1:
        message = f"Nothing is known of the influence of {listed(same, 6)}: every successful run has the same value."
        yield Notice(_UNVARIED, message, "Measure other values.")


def _few_rows(training: Training, constant: int) -> Iterator[Notice]:
    factors = training.space.factors
    if len(training) <= len(factors) - constant or len(training) < 3:
        message = f"{len(training):,} measured for {len(factors):,} options: only a few strong influences can be found."
        yield Notice("few-rows", message, "Measure more configurations.")


def _outliers(formula: Formula, training: Training, outliers: np.ndarray) -> Iterator[Notice]:
    if not outliers.any():
        return
    matrix, y = training.matrix[outliers], training.y[outliers]
    expected = formula.predict(matrix)
    worst = int(np.argmax(np.abs(y - expected) / (np.minimum(np.abs(y), np.abs(expected)) + 1e-100)))
    message = (
        f"Little weight was given to {len(y):,} of {len(training):,} configurations, for lying far from the others. "
        f"The farthest measured {number_text(y[worst])} where {number_text(expected[worst])} was expected: "
        f"{_spelled(training.space, matrix[worst])}."
    )
    yield Notice("outliers", message, "Measure again to see whether that is real.")


def _aliases(formula: Formula, training: Training) -> Iterator[Notice]:
    space = training.space
    basis = Basis.of(space, training.matrix).including(formula.blocks)
    products = [basis.find(term.blocks) or () for term in formula.terms]
    # With the formula's own values as the target, a rival that gains all that a term loses is aliased with it.
    rows = training.matrix[training.some(_SCREENED_ROWS)]
    fit = LeastSquares(FunctionValues.of(basis, rows), formula.linear(rows), np.ones(len(rows)))
    if not products or len(products) + 1 >= len(training):
        return
    spanning = [term for term, one in zip(formula.terms, products, strict=True) if fit.add(one)]
    fit.add_parents([(), *(one[:skipped] + one[skipped + 1 :] for one in products for skipped in range(len(one)))])
    told = 0
    for position, term in enumerate(spanning, start=1):
        for rival in _rivals(fit, position, basis):
            blocks = tuple(basis.functions[function].block for function in rival)
            run = _separating_run(formula, term, blocks, training)
            if run is not None:
                names = term.label(space), product_label(blocks, space)
                message = f"The measurements cannot tell the term `{names[0]}` from `{names[1]}`."
                involved = {block.column for block in (*term.blocks, *blocks)}
                valid = "" if knows_more(training) else ", if it is valid"
                advice = f"This run would tell them apart{valid}: {_spelled(space, run, involved)}."
                yield Notice("aliased", message, advice)
                told += 1
                break
        if told == _MOST_ALIASES:
            return


def _rivals(fit: LeastSquares, position: int, basis: Basis) -> list[Product]:
    """Products of other options, about as plain, that could take the place of one with no change to the fit."""
    own, parents = fit.products[position], list(fit.parents)
    loss, gains = fit.without(position)
    costs = np.array([basis.cost[list(parent)].sum() for parent in parents])[:, None] + basis.cost
    same = np.argwhere((gains > loss * (1 - 1e-7)) & (costs <= basis.cost[list(own)].sum() + _DEARER))
    rivals = dict.fromkeys(tuple(sorted((*parents[parent], int(function)))) for parent, function in same)
    others = [one for one in rivals if set(basis.factor[list(one)]) != set(basis.factor[list(own)])]
    return sorted(others, key=lambda one: basis.cost[list(one)].sum())[:_RIVALS_TRIED]


def _separating_run(formula: Formula, term: Term, rival: tuple[Block, ...], training: Training) -> np.ndarray | None:
    """A configuration on which the formula and the one with the rival in it differ most."""
    involved = {block.column for block in (*term.blocks, *rival)}
    design, column = formula.design(training.matrix), product(rival, training.matrix)
    lengths = np.linalg.norm(design, axis=0) + 1e-300
    weights = np.linalg.lstsq(design / lengths, column, rcond=None)[0] / lengths
    if np.abs(design @ weights - column).max() > 1e-6 * np.abs(column).max():
        return None  # a measured row that was not screened tells them apart
    rows = _variations(training, involved)
    gap = np.abs(formula.design(rows) @ weights - product(rival, rows)) / np.abs(column).max()
    return rows[np.argmax(gap.round(6))] if gap.max(initial=0) > 1e-4 else None


def _variations(training: Training, involved: set[int]) -> np.ndarray:
    """Rows near the measured ones, with other settings of the involved options."""
    space, rng = training.space, np.random.default_rng(0)
    rows = training.matrix[rng.integers(len(training), size=_STARTS)]
    for factor in space.factors:
        if involved & set(factor.columns):
            rows[:, factor.columns] = training.matrix[rng.integers(len(training), size=_STARTS)][:, factor.columns]
    rows = space.settle(rows)
    if not knows_more(training):
        return rows
    return np.vstack([rows[space.valid(rows)], space.random(_STARTS, rng)])


def _spelled(space: Space, row: np.ndarray, involved: set[int] | None = None) -> str:
    """A configuration in a line. Of a long one, what matters here and what differs from the defaults."""
    values = list(space.decode(row[None])[0].items())
    columns = [column for factor in space.factors for column in factor.columns if not factor.grouped or row[column]]
    columns = [column for column in columns if values[column][1] is not None]
    first = sorted(involved or ())
    shown = columns if len(columns) <= _MOST_SHOWN else [*first, *(c for c in columns if row[c] != space.defaults[c])]
    texts = [f"{values[column][0]}={show_value(values[column][1])}" for column in dict.fromkeys(shown)]
    return listed(texts, 2 * _MOST_SHOWN) + ("" if shown is columns else ", the rest at their defaults")
