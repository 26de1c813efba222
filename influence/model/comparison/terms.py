"""Which influences differ between two models by more than their uncertainty."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError
from influence.model.contrast import Side, shift_errors
from influence.model.drift import FALSE_ALARMS
from influence.model.forms import ABSOLUTE, Form, form_of
from influence.model.formula import Block, Term, product
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.training import Training
from influence.model.uncertainty.inference import half_widths

if TYPE_CHECKING:
    from influence.model.estimator import InfluenceRegressor
    from influence.space import Space

FEWEST_ROWS = 3
_KEPT = 2.0  # a term nearer to zero than this many standard errors, in both models, only blurs the others


@dataclass(frozen=True)
class Change:
    """A term's weight in each model. `low` and `high` bound the second less the first.

    A weight is NaN where a model's options or measurements do not allow the term.
    """

    term: str
    options: tuple[str, ...]
    before: float
    after: float
    low: float
    high: float
    p_value: float
    changed: bool


@dataclass(frozen=True)
class Comparison:
    multiplicative: bool
    changes: list[Change]  # the base, then the terms by their p-values


Pair = tuple[Term | None, Term | None]  # one term, in the codes of each model's space


def compare(first: InfluenceRegressor, second: InfluenceRegressor) -> Comparison:
    """Fit the terms of both formulas to each model's measurements, since each may word a thing its own way."""
    samples = [model.training_.take(~model.outliers_) for model in (first, second)]
    if min(map(len, samples)) < FEWEST_ROWS:
        raise InfluenceError(
            f"a model has under {FEWEST_ROWS} measurements, so no uncertainty", fix="Fit it to more measurements."
        )
    pairs = _independent(list(_pairs(first, second)), samples)
    y = np.concatenate([sample.y for sample in samples])
    forms = dict.fromkeys(form_of(model.formula_.multiplicative, y) for model in (first, second))
    held_out = [model.held_out_[~model.outliers_] for model in (first, second)]
    fits = [_pruned(pairs, samples, held_out, form) for form in (forms if (y > 0).all() else [ABSOLUTE])]
    pairs, both, form = min(fits, key=lambda fit: sum(side.length for side in fit[1]))
    return Comparison(form.multiplicative, _changes(pairs, both, samples))


def _pairs(first: InfluenceRegressor, second: InfluenceRegressor) -> Iterator[Pair]:
    """Plain terms come first, so that a product has to add something to them."""
    pairs: list[Pair] = [(term, _moved(term, first.space_, second.space_)) for term in first.formula_.terms]
    pairs += [(_moved(term, second.space_, first.space_), term) for term in second.formula_.terms]
    yield from sorted(pairs, key=lambda pair: max(len(term.blocks) for term in pair if term))


def _moved(term: Term, source: Space, target: Space) -> Term | None:
    blocks = []
    for block in term.blocks:
        if block.option not in target or target[block.option].kind != source[block.option].kind:
            return None
        option, code = target[block.option], block.code
        if option.categorical and block.kind in ("==", "!="):
            if (value := source[block.option].value(code)) not in option.values:
                return None
            code = option.code(value)
        blocks.append(Block(target.index(block.option), block.option, block.kind, code))
    return Term(term.weight, tuple(blocks))


def _independent(pairs: list[Pair], samples: list[Training]) -> list[Pair]:
    """Leave out the terms that earlier ones span, and the side of a term that a sample never varies."""
    sides = []
    for side, sample in enumerate(samples):
        columns = [product(term.blocks if (term := pair[side]) else (), sample.matrix) for pair in pairs]
        values = np.array(columns).reshape(len(pairs), len(sample))
        sides.append((LeastSquares(values, np.zeros(len(sample)), np.ones(len(sample))), np.ptp(values, axis=1) > 0))
    kept: list[Pair] = []
    for position, pair in enumerate(pairs):
        fits = [fit for fit, varies in sides if varies[position]]
        added = [fit for fit in fits if len(fit.products) + 2 < len(fit.residual) and fit.add((position,))]
        if fits and len(added) == len(fits):
            kept.append((pair[0] if sides[0][1][position] else None, pair[1] if sides[1][1][position] else None))
            continue
        for fit in added:
            fit.remove(len(fit.products) - 1)
    return kept


def _pruned(
    pairs: list[Pair], samples: list[Training], held_out: list[np.ndarray], form: Form
) -> tuple[list[Pair], list[Side], Form]:
    while True:
        both = [Side.fit([pair[at] for pair in pairs], samples[at], held_out[at], form) for at in (0, 1)]
        strengths = np.fmax(*(np.abs(side.weights / side.errors)[1:] for side in both))
        if not (strengths < _KEPT).any():
            return pairs, both, form
        pairs = [pair for position, pair in enumerate(pairs) if position != np.nanargmin(strengths)]


def _shared(first: Training, second: Training) -> np.ndarray:
    """The two positions of each configuration that is in both samples."""
    one, other = (
        {frozenset(row.items()): at for at, row in enumerate(sample.space.decode(sample.matrix))}
        for sample in (first, second)
    )
    return np.array([(at, other[key]) for key, at in one.items() if key in other], int).reshape(-1, 2)


def _changes(pairs: list[Pair], both: list[Side], samples: list[Training]) -> list[Change]:
    from scipy.special import stdtr
    from statsmodels.stats.multitest import multipletests

    before, after = both
    shift, error = after.weights - before.weights, shift_errors(before, after, _shared(*samples))
    variances = [side.errors**2 / (before.errors**2 + after.errors**2) for side in both]
    free = 1 / (variances[0] ** 2 / before.free + variances[1] ** 2 / after.free)  # Welch's degrees of freedom
    p_values, half = 2 * stdtr(free, -np.abs(shift / error)), half_widths(error, free)
    if (tested := ~np.isnan(p_values)).any():
        p_values[tested] = multipletests(p_values[tested], method="holm")[1]
    names: list[tuple[str, tuple[str, ...]]] = [("base", ())]
    for pair in pairs:
        term, sample = next((term, sample) for term, sample in zip(pair, samples, strict=True) if term)
        names.append((term.label(sample.space), term.options))
    numbers = np.column_stack([before.weights, after.weights, shift - half, shift + half, p_values]).tolist()
    base, *changes = (
        Change(term, options, old, new, low, high, p_value, changed=p_value < FALSE_ALARMS)
        for (term, options), (old, new, low, high, p_value) in zip(names, numbers, strict=True)
    )
    return [base, *sorted(changes, key=lambda change: np.nan_to_num(change.p_value, nan=2))]
