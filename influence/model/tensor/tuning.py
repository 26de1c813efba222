"""Choosing the rank, the grid and the regularisation by cross-validation."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.tensor.axes import make_axes
from influence.model.tensor.completion import Completion, Shape
from influence.model.training import Training

_FEWEST_ROWS = 6
_MOST_ROWS = 10_000  # more rows say little more about the shape
_ONE_FOLD_ROWS = 1500
_MOST_CELLS = 40_000_000  # rows x axes x rank, which the fit holds in memory twice
_EXACT = 1e-3  # an error that no measurement could tell from none
_MOST_UNKNOWNS = 4200  # factors' entries: they set the time of a sweep and the size of the file


class ScoredShape(NamedTuple):
    """A shape, with its errors on the held-out rows."""

    shape: Shape
    errors: np.ndarray

    @property
    def error(self) -> float:
        return float(np.abs(self.errors).mean())


def choose_shape(training: Training, seed: int) -> ScoredShape:
    """Coordinate search: step along each parameter's grid in turn, while the mean absolute error falls."""
    if len(training) < _FEWEST_ROWS:
        return ScoredShape(Shape(rank=0), np.full(1, np.inf))
    folds = _folds(training, seed)
    axes = make_axes(training.space.factors, training.matrix, hp.TENSOR.nodes[-1])
    finest = max((len(axis.nodes) for axis in axes if axis.ordered), default=0)
    most_rank = _MOST_CELLS // (len(training) * len(axes)) if len(axes) > 1 else 0
    grids: dict[str, list[Any]] = {
        "nodes": [n for at, n in enumerate(hp.TENSOR.nodes) if not at or hp.TENSOR.nodes[at - 1] < finest],
        "stiffness": list(hp.TENSOR.stiffness),
        "rank": [rank for rank in hp.TENSOR.ranks if rank <= most_rank],
    }
    start = Shape(rank=min(Shape.rank, grids["rank"][-1]), nodes=min(Shape.nodes, grids["nodes"][-1]))
    best = _try(folds, start, seed, 0)
    for name, grid in grids.items():
        best = _line_search(folds, best, name, grid, seed)
    if best.shape.rank > start.rank:
        best = _line_search(folds, best, "stiffness", grids["stiffness"], seed)
    if best.shape.rank and hp.TENSOR.restarts * _unknowns(training, best.shape) <= _MOST_UNKNOWNS:
        second = _try(folds, best.shape, seed, 1)
        if np.abs(best.errors + second.errors).mean() / 2 < hp.TENSOR.worthwhile**2 * min(best.error, second.error):
            return ScoredShape(replace(best.shape, restarts=hp.TENSOR.restarts), (best.errors + second.errors) / 2)
    return best


_Folds = list[tuple[Training, Training]]


def _folds(training: Training, seed: int) -> _Folds:
    order = np.random.default_rng(seed).permutation(len(training))[:_MOST_ROWS]
    parts = np.array_split(order, 5)[: 1 if len(order) >= _ONE_FOLD_ROWS else 3]
    return [(training.take(np.setdiff1d(order, part)), training.take(part)) for part in parts]


def _unknowns(training: Training, shape: Shape) -> int:
    return shape.rank * sum(axis.size for axis in make_axes(training.space.factors, training.matrix, shape.nodes))


def _line_search(folds: _Folds, best: ScoredShape, name: str, grid: list[Any], seed: int) -> ScoredShape:
    start = grid.index(getattr(best.shape, name))
    for values in (grid[start + 1 :], grid[:start][::-1]):
        for value in values:
            shape = replace(best.shape, **{name: value})
            if best.error < _EXACT or (value > grid[start] and _unknowns(folds[0][0], shape) > _MOST_UNKNOWNS):
                break
            trial = _try(folds, shape, seed, 0)
            if trial.error >= best.error * (hp.TENSOR.worthwhile if value > grid[start] else 1):
                break
            best = trial
        if getattr(best.shape, name) != grid[start]:
            break
    return best


def _try(folds: _Folds, shape: Shape, seed: int, restart: int) -> ScoredShape:
    """Lower the ridge until that stops helping."""
    paths = [Completion(kept, shape, np.random.default_rng([seed, restart])).path() for kept, _ in folds]
    trials: list[ScoredShape] = []
    for step, models in enumerate(zip(*paths, strict=True), 1):
        errors = [model(held.matrix) - held.y for model, (_, held) in zip(models, folds, strict=True)]
        trials.append(ScoredShape(replace(shape, steps=step), np.concatenate(errors)))
        if step > 1 and trials[-1].error >= hp.TENSOR.worthwhile * trials[-2].error:
            break
    return min(trials, key=lambda trial: trial.error)
