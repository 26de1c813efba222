"""Which influences differ between two models by more than their uncertainty.

Textbook standard errors call one and the same program changed about half the time: the terms were chosen to suit one
of the samples, and where no formula is exact, its weights depend on which configurations happened to be measured.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError
from influence.model.forms import ABSOLUTE, Form, form_of
from influence.model.formula import Block, Term, product
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.least_squares import LeastSquares
from influence.model.text import factor_step
from influence.model.training import Training
from influence.model.uncertainty.cross_validation import FEWEST_ROWS, log_errors
from influence.model.uncertainty.inference import half_widths
from influence.space import Configuration

if TYPE_CHECKING:
    from influence.model.model import Model
    from influence.space import Space

FALSE_ALARMS = 0.01  # the chance of one among all the configurations, and of one among all the terms
_FEWEST_FREE = 5  # degrees of freedom, to tell noise from lack of fit
_ROUNDING = 1e-8
_KEPT = 2.0  # a term nearer to zero than this many standard errors, in both models, only blurs the others


@dataclass(frozen=True)
class Change:
    """A term's weight in each model. `low` and `high` bound the second less the first.

    A weight is NaN where a model's options or measurements do not allow the term. As a factor, it is shown `per` so
    much of the term.
    """

    term: str
    options: tuple[str, ...]
    before: float
    after: float
    low: float
    high: float
    p_value: float
    changed: bool
    per: float


@dataclass(frozen=True)
class Comparison:
    multiplicative: bool
    changes: list[Change]  # the base, then the terms by their p-values


_TermPair = tuple[Term | None, Term | None]  # one term, in the codes of each model's space


@dataclass(frozen=True, eq=False)
class _SampleFit:
    """A least-squares fit to one sample: the base, then each term. A weight is NaN where the sample lacks the term."""

    weights: np.ndarray
    sensitivity: np.ndarray  # (weights, rows): how far each row's error moves each weight
    residual: np.ndarray
    variance: np.ndarray  # of each row's error
    rounding: float  # an exact fit has errors of this size, which must not make a change of the last digit count

    @classmethod
    def fit(cls, terms: Sequence[Term | None], sample: Training, held_out: np.ndarray, form: Form) -> _SampleFit:
        """`held_out` has each row as the model predicted it without having seen it."""
        scale = form.scale(sample.y, sample.weights)
        design = np.array([scale, *(scale * product(term.blocks, sample.matrix) for term in terms if term)]).T
        target, lengths = scale * form.target(sample.y), np.linalg.norm(design, axis=0) + 1e-300
        present = np.array([True, *(term is not None for term in terms)])
        sensitivity = np.full((len(present), len(sample)), np.nan)
        sensitivity[present] = np.linalg.pinv(design / lengths) / lengths[:, None]
        residual = target - design @ (sensitivity[present] @ target)
        rounding = _ROUNDING * float(np.abs(target).max()) + 1e-100
        missed = (held_out - sample.y) * scale
        if form.relative:
            missed = log_errors(held_out, sample.y) * np.sqrt(sample.weights)
        variance = np.fmax(missed**2, residual**2) if np.abs(residual).max() > rounding else residual**2
        return cls(sensitivity @ target, sensitivity, residual, variance + rounding**2, rounding)

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.sensitivity**2 @ self.variance)

    @property
    def free(self) -> int:
        return max(len(self.residual) - int(np.isfinite(self.weights).sum()), 1)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        rows = len(self.residual)
        return float(rows * np.log(self.residual @ self.residual + 1e-20) + (rows - self.free) * np.log(rows))


def compare(first: Model, second: Model, excused: float = 1.0) -> Comparison:
    """Fit the terms of both formulas to each model's measurements, since each may word a thing its own way.

    The second's values are first divided by the factor `excused`.
    """
    samples = [model.training_.take(~model.outliers_) for model in (first, second)]
    samples[1] = replace(samples[1], y=samples[1].y / excused)
    if min(map(len, samples)) < FEWEST_ROWS:
        raise InfluenceError(
            f"a model has under {FEWEST_ROWS} measurements, so no uncertainty", fix="Fit it to more measurements."
        )
    pairs = _independent(list(_pairs(first, second)), samples)
    y = np.concatenate([sample.y for sample in samples])
    forms = dict.fromkeys(form_of(model.formula_.multiplicative, y) for model in (first, second))
    held_out = [model.held_out_[~model.outliers_] for model in (first, second)]
    held_out[1] = held_out[1] / excused
    fits = [_pruned(pairs, samples, held_out, form) for form in (forms if (y > 0).all() else [ABSOLUTE])]
    pairs, both, form = min(fits, key=lambda fit: sum(side.bic for side in fit[1]))
    return Comparison(form.multiplicative, _changes(pairs, both, samples, form))


def _pairs(first: Model, second: Model) -> Iterator[_TermPair]:
    """Plain terms come first, so that a product has to add something to them."""
    pairs: list[_TermPair] = [(term, _moved(term, first.space_, second.space_)) for term in first.formula_.terms]
    pairs += [(_moved(term, second.space_, first.space_), term) for term in second.formula_.terms]
    yield from sorted(pairs, key=lambda pair: max(len(term.blocks) for term in pair if term))


def _moved(term: Term, source: Space, target: Space) -> Term | None:
    blocks = []
    for block in term.blocks:
        if block.option not in target or target[block.option].kind != source[block.option].kind:
            return None
        option, code = target[block.option], block.code
        if block.permutation:
            if sorted(option.items) != sorted(block.permutation.items):
                return None
            relation = block.relation.among([option.items.index(item) for item in block.permutation.items])
            blocks.append(Block.relating(target, block.option, relation))
            continue
        if option.categorical and block.kind in ("==", "!="):
            if (value := source[block.option].value(code)) not in option.values:
                return None
            code = option.code(value)
        blocks.append(Block(target.index(block.option), block.option, block.kind, code))
    return Term(term.weight, tuple(blocks))


def _independent(pairs: list[_TermPair], samples: list[Training]) -> list[_TermPair]:
    """Leave out the terms that earlier ones span, and the side of a term that a sample never varies."""
    sides = []
    for side, sample in enumerate(samples):
        columns = [product(term.blocks if (term := pair[side]) else (), sample.matrix) for pair in pairs]
        values = np.array(columns).reshape(len(pairs), len(sample))
        fit = LeastSquares(FunctionValues(values), np.zeros(len(sample)), np.ones(len(sample)))
        sides.append((fit, np.ptp(values, axis=1) > 0))
    kept: list[_TermPair] = []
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
    pairs: list[_TermPair], samples: list[Training], held_out: list[np.ndarray], form: Form
) -> tuple[list[_TermPair], list[_SampleFit], Form]:
    while True:
        both = [_SampleFit.fit([pair[at] for pair in pairs], samples[at], held_out[at], form) for at in (0, 1)]
        strengths = np.fmax(*(np.abs(side.weights / side.errors)[1:] for side in both))
        if not (strengths < _KEPT).any():
            return pairs, both, form
        pairs = [pair for position, pair in enumerate(pairs) if position != np.nanargmin(strengths)]


def matching(first: Sequence[Configuration], second: Sequence[Configuration]) -> np.ndarray:
    """The two positions of each configuration that is in both lists: (shared, 2)."""
    one, other = ({frozenset(row.items()): at for at, row in enumerate(rows)} for rows in (first, second))
    return np.array([(at, other[key]) for key, at in one.items() if key in other], int).reshape(-1, 2)


def _changes(pairs: list[_TermPair], both: list[_SampleFit], samples: list[Training], form: Form) -> list[Change]:
    from scipy.special import stdtr
    from statsmodels.stats.multitest import multipletests

    before, after = both
    shared = matching(*(sample.space.decode(sample.matrix) for sample in samples))
    shift, error = after.weights - before.weights, _shift_errors(before, after, shared)
    variances = [side.errors**2 / (before.errors**2 + after.errors**2) for side in both]
    free = 1 / (variances[0] ** 2 / before.free + variances[1] ** 2 / after.free)  # Welch's degrees of freedom
    p_values, half = 2 * stdtr(free, -np.abs(shift / error)), half_widths(error, free)
    if (tested := ~np.isnan(p_values)).any():
        p_values[tested] = multipletests(p_values[tested], method="holm")[1]
    names: list[tuple[str, tuple[str, ...], float]] = [("base", (), 1.0)]
    for pair in pairs:
        term, sample = next((term, sample) for term, sample in zip(pair, samples, strict=True) if term)
        per = factor_step(np.ptp(product(term.blocks, sample.matrix))) if form.multiplicative else 1.0
        names.append((term.label(sample.space), term.options, per))
    numbers = np.column_stack([before.weights, after.weights, shift - half, shift + half, p_values]).tolist()
    base, *changes = (
        Change(term, options, old, new, low, high, p_value, changed=p_value < FALSE_ALARMS, per=per)
        for (term, options, per), (old, new, low, high, p_value) in zip(names, numbers, strict=True)
    )
    return [base, *sorted(changes, key=lambda change: np.nan_to_num(change.p_value, nan=2))]


def _shift_errors(first: _SampleFit, second: _SampleFit, shared: np.ndarray) -> np.ndarray:
    """A standard error for each weight. `shared` has the two positions of each configuration that both measured.

    On those the formula misses alike in both samples, so only the noise counts.
    """
    free = len(shared) * min(side.free / len(side.residual) for side in (first, second))
    one, other = shared.T if free >= _FEWEST_FREE else shared[:0].T
    total = np.zeros(len(first.sensitivity))
    for side, rows in ((first, one), (second, other)):
        total += np.delete(side.sensitivity, rows, axis=1) ** 2 @ np.delete(side.variance, rows)
    if len(one):
        gaps = (second.residual[other] - first.residual[one]) ** 2
        noise = np.maximum(gaps, gaps.sum() / free) / 2 + max(first.rounding, second.rounding) ** 2
        before, after = first.sensitivity[:, one], second.sensitivity[:, other]
        total += (before**2 + after**2) @ noise
        total += (after - before) ** 2 @ np.maximum(first.variance[one], second.variance[other])
    return np.sqrt(total)
