"""Whether the measured rows stand for their space, and by how much their held-out errors misjudge it if not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from influence.gp import Covariance, GaussianProcess, HintedCoordinates
from influence.model.coverage.measured import Measured
from influence.model.smoother import EVEN
from influence.model.stepwise.unmeasured import knows_more
from influence.model.training import Training
from influence.space import Space

_FEWEST_ROWS, _MOST_ROWS = 10, 400
_FEWEST_UNMEASURED, _MOST_UNMEASURED = 20, 500
_DRAWN_CELLS = 1 << 16  # rows times options: in a wide space a solver may have to find each row
_FIT_STEPS, _FIT_ROWS = 25, 200
_SHUFFLES = 100
_MARGIN = 1.1  # the process learns from the same uneven runs, and underrates what they have not shown
# Standard scores, each passed by about one random sample in a hundred.
_CLUSTERED, _SPREAD_OUT = 3.0, 4.0


@dataclass(frozen=True, eq=False)
class Imbalance:
    """How hard rows are to predict, as a Gaussian process's standard deviation.

    `held_out` (rows,) is that of each training row given the others, and `elsewhere` that of each `unmeasured` row.
    """

    held_out: np.ndarray
    unmeasured: np.ndarray
    elsewhere: np.ndarray

    @property
    def factor(self) -> float:
        """From the mean held-out error to that over the space.

        A fall counts by its root: the process is too sure of the rows between runs that it has placed itself.
        """
        ratio = float(self.elsewhere.mean() / self.held_out.mean())
        return _MARGIN * max(ratio, ratio**0.5)


@dataclass(frozen=True, eq=False)
class Representation:
    """`checked` says whether the rows could be compared with their space. A random sample has no `imbalance`."""

    checked: bool = False
    imbalance: Imbalance | None = None

    @property
    def factor(self) -> float | None:
        return self.imbalance.factor if self.imbalance else 1.0 if self.checked else None

    @classmethod
    def of(cls, training: Training, measured: Measured, seed: int) -> Representation:
        space, rng = training.space, np.random.default_rng(seed)
        if len(training) < _FEWEST_ROWS or not space.factors or not knows_more(training):
            return cls()
        unmeasured = _unmeasured(space, measured, rng)
        if len(unmeasured) < _FEWEST_UNMEASURED:
            return cls()
        covariance, some = EVEN.covariance(HintedCoordinates(space)), rng.permutation(len(measured))[:_MOST_ROWS]
        # Runs that failed count here, so that a random sample with failures is still one.
        points = covariance.coordinates(np.vstack([measured.matrix[some], unmeasured]))
        gram = covariance.kernel(np.zeros(covariance.hyperprior.size), points, points)
        if not _clustered(gram, len(some), rng) and not _spread_out(covariance, measured.matrix[some], unmeasured):
            return cls(True)
        # The formula says nothing of the places where runs fail.
        succeeds = ~measured.failed[some][gram[len(some) :, : len(some)].argmax(axis=1)]
        unmeasured = unmeasured[succeeds] if succeeds.sum() >= _FEWEST_UNMEASURED else unmeasured
        rows = training.some(_MOST_ROWS, seed)
        targets = training.levelled[rows] if training.positive else training.y[rows] / (np.abs(training.y).max() or 1)
        process = GaussianProcess(covariance, training.matrix[rows], targets).fit(_FIT_STEPS, _FIT_ROWS, 1)
        held_out = _deviations(process, training.matrix)
        held_out[rows] = process.leave_one_out()[1]
        return cls(True, Imbalance(held_out, unmeasured, _deviations(process, unmeasured)))


def _unmeasured(space: Space, measured: Measured, rng: np.random.Generator) -> np.ndarray:
    """Random valid rows within the measured ranges and levels, as the model warns of or refuses all others."""
    count = int(np.clip(_DRAWN_CELLS // len(space.options), 3 * _FEWEST_UNMEASURED, _MOST_UNMEASURED))
    drawn, known = space.random(count, rng, measured.matrix), measured.matrix
    low, high = np.fmin.reduce(known), np.fmax.reduce(known)
    rows = space.settle(np.clip(drawn, low, high))
    usable = space.valid(rows)
    if usable.sum() < _FEWEST_UNMEASURED:  # tight constraints tie the options that never varied
        return drawn
    usable &= measured.find(rows) < 0
    for column, option in enumerate(space.options):
        if option.nominal:
            usable &= np.isnan(rows[:, column]) | np.isin(rows[:, column], known[:, column])
    # Moved rows gather at the ends of the ranges, so they only stand in where few lie within them by chance.
    within = usable & ~((low < high) & ((drawn < low) | (drawn > high))).any(axis=1)
    return rows[within if within.sum() >= _FEWEST_UNMEASURED else usable]


def _clustered(gram: np.ndarray, count: int, rng: np.random.Generator) -> bool:
    """A permutation test of the maximum mean discrepancy between the first `count` points and the others."""
    sides = np.where(np.arange(len(gram)) < count, 1 / count, -1 / (len(gram) - count))
    splits = np.vstack([sides, rng.permuted(np.tile(sides, (_SHUFFLES, 1)), axis=1)])
    discrepancies = np.log(np.maximum(np.einsum("ij,ij->i", splits @ gram, splits), 1e-300))
    return bool(discrepancies[0] > discrepancies[1:].mean() + _CLUSTERED * discrepancies[1:].std())


def _spread_out(covariance: Covariance, matrix: np.ndarray, unmeasured: np.ndarray) -> bool:
    """Whether the rows lie farther from each other than from the rest of the space, as those of a design do."""
    process = GaussianProcess(covariance, matrix, np.zeros(len(matrix)))
    own, others = process.leave_one_out()[1], _deviations(process, unmeasured)
    error = max(own.std(), others.std()) * np.sqrt(1 / len(own) + 1 / len(others))
    return bool(own.mean() > others.mean() + _SPREAD_OUT * error)


def _deviations(process: GaussianProcess, matrix: np.ndarray) -> np.ndarray:
    return np.hypot(process.predict_with_std(matrix)[1], process.noise_std(matrix[:1]))
