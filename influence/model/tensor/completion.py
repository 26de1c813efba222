"""Alternating least squares, fitted to the rows themselves through the interpolation between nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.tensor.axes import make_axes
from influence.model.tensor.decomposition import Decomposition, mean_of
from influence.model.tensor.mode import Mode
from influence.model.training import Training


@dataclass(frozen=True)
class Shape:
    """What is chosen on held-out rows. The fit lowers the ridge through the first `steps` of its `ridges`."""

    rank: int = 8
    nodes: int = 24
    stiffness: float = 0.2
    steps: int = 3
    restarts: int = 1


def complete(training: Training, shape: Shape, seed: int) -> Decomposition:
    """Fit `training.y` as it is: take logarithms first."""
    models = []
    for restart in range(shape.restarts):
        fit = Completion(training, shape, np.random.default_rng([seed, restart]))
        models.append(next(model for step, model in enumerate(fit.path(), 1) if step == shape.steps))
    return mean_of(models).tidied()


class Completion:
    """One run of the fit from a random start."""

    def __init__(self, training: Training, shape: Shape, rng: np.random.Generator) -> None:
        self._axes = make_axes(training.space.factors, training.matrix, shape.nodes)
        self._modes = [Mode(axis, training.matrix, shape.stiffness) for axis in self._axes]
        self._constant = float(training.y.mean())
        self._target = training.y - self._constant
        self._row_weights = training.weights
        self._errors = self._target
        rank = shape.rank if len(self._axes) > 1 else 0
        self._tables = [np.zeros((mode.size, 1)) for mode in self._modes]
        self._weights = np.zeros(0)
        self._sweep(hp.TENSOR.opening_ridge, 3)
        spread = min(0.35, 1 / np.sqrt(max(len(self._axes), 1)))
        for at, (axis, mode) in enumerate(zip(self._axes, self._modes, strict=True)):
            noise = rng.normal(size=(mode.size, rank))
            if axis.ordered:
                noise = noise.cumsum(axis=0)
                noise = (noise - noise.mean(axis=0)) / noise.std(axis=0)
            factors = 1 + spread * noise
            self._tables[at] = np.column_stack([self._tables[at], factors / mode.norms(factors)])
        self._weights = np.zeros(rank)

    def path(self) -> Iterator[Decomposition]:
        """The model at each ridge, each begun from the one before."""
        self._sweep(hp.TENSOR.opening_ridge, hp.TENSOR.sweeps)
        for ridge in hp.TENSOR.ridges:
            self._sweep(ridge, hp.TENSOR.sweeps)
            yield Decomposition(self._constant, self._axes, tuple(self._tables), self._weights)

    def _sweep(self, ridge: float, times: int) -> None:
        count, width = len(self._target), len(self._weights) + 1
        ridges = ridge * np.sqrt(count) * np.r_[hp.TENSOR.main_ridge, np.ones(width - 1)]
        rows = [mode.rows(table) for mode, table in zip(self._modes, self._tables, strict=True)]
        for _ in range(times):
            scales = self._robust_scales()
            left = self._target - sum(part[:, 0] for part in rows)
            after = [np.ones((count, width))]
            for part in rows[:0:-1]:
                after.append(after[-1] * part)
            before = np.ones((count, width))
            for at, mode in enumerate(self._modes):
                others = before * after.pop()
                others[:, 0] = 1
                left += rows[at][:, 0]
                table = mode.solve(others, left, scales, ridges)
                # With every other factor at norm 1, the ridge on this one is the penalty of the whole product.
                self._weights = mode.norms(table[:, 1:])
                table[:, 1:] /= self._weights
                self._tables[at], rows[at] = table, mode.rows(table)
                left -= rows[at][:, 0]
                before *= rows[at]
            self._errors = left - before[:, 1:] @ self._weights

    def _robust_scales(self) -> np.ndarray:
        usual = hp.TENSOR.huber * np.median(np.abs(self._errors)) + 1e-4
        weights = self._row_weights / np.hypot(1, self._errors / usual)
        return np.sqrt(weights / weights.mean())
