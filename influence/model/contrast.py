"""How uncertain the difference is between the weights of the same terms, fitted to two samples.

Textbook standard errors call one and the same program changed about half the time: the terms were chosen to suit one
of the samples, and where no formula is exact, its weights depend on which configurations happened to be measured.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from influence.model.forms import Form
from influence.model.formula import Term, product
from influence.model.training import Training

_FEWEST_FREE = 5  # degrees of freedom, to tell noise from lack of fit
_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False)
class Side:
    """A least-squares fit to one sample: the base, then each term. A weight is NaN where the sample lacks the term."""

    weights: np.ndarray
    pull: np.ndarray  # how far each row's error moves each weight
    residual: np.ndarray
    variance: np.ndarray  # of each row's error
    rounding: float  # an exact fit has errors of this size, which must not make a change of the last digit count

    @classmethod
    def fit(cls, terms: Sequence[Term | None], sample: Training, held_out: np.ndarray, form: Form) -> Side:
        """`held_out` has each row as the model predicted it without having seen it."""
        scale = form.scale(sample.y, sample.weights)
        design = np.array([scale, *(scale * product(term.blocks, sample.matrix) for term in terms if term)]).T
        target, lengths = scale * form.target(sample.y), np.linalg.norm(design, axis=0) + 1e-300
        present = np.array([True, *(term is not None for term in terms)])
        pull = np.full((len(present), len(sample)), np.nan)
        pull[present] = np.linalg.pinv(design / lengths) / lengths[:, None]
        residual = target - design @ (pull[present] @ target)
        rounding = _ROUNDING * float(np.abs(target).max()) + 1e-100
        missed = (held_out - sample.y) * scale
        if form.relative:
            missed = np.log(np.maximum(held_out / sample.y, 0.01)) * np.sqrt(sample.weights)
        variance = np.fmax(missed**2, residual**2) if np.abs(residual).max() > rounding else residual**2
        return cls(pull @ target, pull, residual, variance + rounding**2, rounding)

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.pull**2 @ self.variance)

    @property
    def free(self) -> int:
        return max(len(self.residual) - int(np.isfinite(self.weights).sum()), 1)

    @property
    def length(self) -> float:
        """The Bayesian information criterion."""
        rows = len(self.residual)
        return float(rows * np.log(self.residual @ self.residual + 1e-20) + (rows - self.free) * np.log(rows))


def shift_errors(first: Side, second: Side, shared: np.ndarray) -> np.ndarray:
    """A standard error for each weight. `shared` has the two positions of each configuration that both measured.

    On those the formula misses alike in both samples, so only the noise counts.
    """
    free = len(shared) * min(side.free / len(side.residual) for side in (first, second))
    one, other = shared.T if free >= _FEWEST_FREE else shared[:0].T
    total = np.zeros(len(first.pull))
    for side, rows in ((first, one), (second, other)):
        total += np.delete(side.pull, rows, axis=1) ** 2 @ np.delete(side.variance, rows)
    if len(one):
        gaps = (second.residual[other] - first.residual[one]) ** 2
        noise = np.maximum(gaps, gaps.sum() / free) / 2 + max(first.rounding, second.rounding) ** 2
        before, after = first.pull[:, one], second.pull[:, other]
        total += (before**2 + after**2) @ noise
        total += (after - before) ** 2 @ np.maximum(first.variance[one], second.variance[other])
    return np.sqrt(total)
