"""Whether one program can have given the runs of two noisy studies.

Each search runs other configurations, so two formulas of one program differ by more than their standard errors say.
A single Gaussian process of both studies' runs has no such trouble.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg, stats

from influence.drift import contrasts
from influence.gp import GaussianProcess, HintedCoordinates, one_thread
from influence.model.comparison.terms import FALSE_ALARMS
from influence.model.formula import product
from influence.model.smoother import EVEN

if TYPE_CHECKING:
    from influence.model.model import Model

_INTERACTION_COST = 6.0  # in squared standard errors: what it must explain beyond an option, to be named instead
_FEWEST_ROWS, _MOST_ROWS = 10, 400  # of a side; with more, the formulas are sure enough
_LEAST_RUNS = 2.0  # on each side, in which a contrast must differ from the rest


@dataclass(frozen=True)
class Shift:
    """The option or term whose effect differs most surely: from end to end, by the `factor`, either way."""

    name: str
    factor: float
    p_value: float

    @property
    def changed(self) -> bool:
        return self.p_value < FALSE_ALARMS


def surest_shift(first: Model, second: Model, factor: float) -> Shift | None:
    """None unless both are noisy studies of one space. All of the second's values may have moved by about `factor`."""
    space, sides = first.space_, (first.training_, second.training_)
    sound = all(side.positive and _FEWEST_ROWS <= len(side) <= _MOST_ROWS for side in sides)
    if (
        not (sound and first.machine_ and second.machine_)
        or space.to_dict()["options"] != second.space_.to_dict()["options"]
    ):
        return None
    matrix, later = np.vstack([side.matrix for side in sides]), np.repeat([False, True], list(map(len, sides)))
    y, weights = np.log(np.append(sides[0].y, sides[1].y / factor)), np.append(sides[0].weights, sides[1].weights)
    columns = [
        (name, one) for name, one in _columns(first, second, matrix) if _varies(one[later]) and _varies(one[~later])
    ]
    if not columns or not np.ptp(y):
        return None
    with one_thread():
        process = GaussianProcess(EVEN.covariance(HintedCoordinates(space)), matrix, y, weights).fit()
        values = np.column_stack([np.ones(len(y)), later, y, *(one * (later - 0.5) for _, one in columns)])
        white = process.whiten(values)
    # Each side has a level of its own. What is left is tested one contrast at a time.
    target, *others = (white[:, 2:] - white[:, :2] @ linalg.lstsq(white[:, :2], white[:, 2:])[0]).T
    slopes = np.array([one @ target / (one @ one) for one in others])
    gains, freedom = slopes**2 * [one @ one for one in others], len(y) - 3
    scores = gains * freedom / max(target @ target - gains.max(), 1e-100)
    chance, options = stats.f.sf(scores.max(), 1, freedom), {factor.name for factor in space.factors}
    best = int(np.argmax(scores - [_INTERACTION_COST * (name not in options) for name, _ in columns]))
    return Shift(columns[best][0], math.exp(min(abs(slopes[best]), 700)), min(float(chance) * len(columns), 1.0))


def _columns(first: Model, second: Model, matrix: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each option's contrasts, and the interactions of both formulas. All lie between 0 and 1."""
    for factor in first.space_.factors:
        yield from ((factor.name, contrast) for contrast in contrasts(factor, matrix))
    terms = {term.blocks: term for model in (first, second) for term in model.formula_.terms if len(term.blocks) > 1}
    for blocks, term in terms.items():
        if np.ptp(values := product(blocks, matrix)):
            yield term.label(first.space_), (values - values.min()) / np.ptp(values)


def _varies(values: np.ndarray) -> bool:
    return bool(np.abs(values - np.median(values)).sum() >= _LEAST_RUNS)
