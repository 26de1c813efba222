"""Options that the runs cannot tell apart, as they always changed together, or nearly."""

from collections.abc import Iterator

import numpy as np

from influence.model.explain.attribution import factors_in
from influence.model.explain.population import Population
from influence.model.forms import form_of
from influence.model.formula import Formula
from influence.model.training import Training
from influence.space import Factor, joined

_MOST_ROWS = 1000
_AGREEMENT = 0.7  # the part of the rows that guessing gets wrong, which knowing the other option must get right
_CORRELATION = 0.9  # of two numbers' ranks
_WORSE = 6.6  # chi-squared of one degree of freedom, at 1%
_ROWS_PER_LEVEL = 2


def twins(formula: Formula, training: Training, population: Population) -> list[set[int]]:
    """Sets of factors. The formula fits as well if each of them that it uses is read off another instead."""
    if len(training) < 2:
        return []
    training = training.take(training.some(_MOST_ROWS))
    factors, used = training.space.factors, factors_in(formula, training.space)
    levels = [np.unique(factor.codes(training.matrix), return_inverse=True)[1] for factor in factors] if used else []
    # No run could part those that the space itself ties.
    tied = [{branch.child, parent} for branch in population.branches for parent in branch.parents]
    tied += population.inseparable if training.space.rows is None else []
    pairs = []
    for one in sorted(used):
        for other in _companions(one, factors, levels):
            if not any({one, other} <= group for group in tied) and all(
                _fits_as_well(
                    formula, training, factors[at], _sources(factors[at], levels[at], factors[by], levels[by])
                )
                for at, by in ((one, other), (other, one))
                if at in used
            ):
                pairs.append({one, other})
    return joined(pairs)


def _companions(one: int, factors: tuple[Factor, ...], levels: list[np.ndarray]) -> Iterator[int]:
    for other, theirs in enumerate(levels):
        if other == one or not theirs.any() or not levels[one].any():
            continue
        numbers = factors[one].ordered and factors[other].ordered
        rising = numbers and abs(np.corrcoef(levels[one], theirs)[0, 1]) >= _CORRELATION
        if rising or (_tells(theirs, levels[one]) and _tells(levels[one], theirs)):
            yield other


def _commonest(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each row, the level of `wanted` that is commonest among the rows with its level of `known`."""
    size = wanted.max() + 1
    return (
        np.bincount(known * size + wanted, minlength=(known.max() + 1) * size).reshape(-1, size).argmax(axis=1)[known]
    )


def _tells(known: np.ndarray, wanted: np.ndarray) -> bool:
    if known.max() + 1 > max(len(known) / _ROWS_PER_LEVEL, 2):
        return False  # values that hardly repeat tell anything
    wrong = np.sum(_commonest(known, wanted) != wanted)
    return bool(wrong <= (1 - _AGREEMENT) * (len(wanted) - np.bincount(wanted).max()))


def _sources(factor: Factor, own: np.ndarray, other: Factor, theirs: np.ndarray) -> np.ndarray:
    """For each row, one that has the value which the other factor suggests for this one."""
    if factor.ordered and other.ordered and not _tells(theirs, own):
        rising = np.sign(np.corrcoef(own, theirs)[0, 1])
        return np.argsort(own, kind="stable")[np.argsort(np.lexsort((own, rising * theirs)))]
    return np.unique(own, return_index=True)[1][_commonest(theirs, own)]


def _fits_as_well(formula: Formula, training: Training, factor: Factor, sources: np.ndarray) -> bool:
    form, changed = form_of(formula.multiplicative, training.y), training.matrix.copy()
    changed[:, factor.columns] = training.matrix[sources][:, factor.columns]
    scale = form.scale(training.y, training.weights)
    target = form.target(training.y) * scale

    def misfit(matrix: np.ndarray) -> float:
        design = formula.design(matrix) * scale[:, None]
        design /= np.linalg.norm(design, axis=0) + 1e-300
        return float(np.sum((target - design @ np.linalg.lstsq(design, target, rcond=None)[0]) ** 2))

    before, free = misfit(training.matrix), max(len(training) - len(formula.weights), 1)
    return misfit(changed) <= before * (1 + _WORSE / free) + 1e-18 * float(target @ target)
