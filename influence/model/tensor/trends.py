"""Growth beyond the measured range, from positive CP models whose log factors go on as straight lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from influence.model import hyperparameters as hp
from influence.model.tensor.axes import Axis, distance_outside, from_edge, make_axes, read_table
from influence.model.tensor.decomposition import Decomposition
from influence.model.training import Training
from influence.space import Space, pack

_MOST_ROWS = 1200
_MOST_UNKNOWNS = 200
_MOST_BACKTESTS = 3


@dataclass(frozen=True, eq=False)
class Trends:
    """A weighted mean of positive models. `drift` is its error in log time for each axis length beyond the range."""

    axes: tuple[Axis, ...]
    models: tuple[np.ndarray, ...]
    shares: tuple[float, ...]
    drift: float

    def extend(self, inside: Decomposition, matrix: np.ndarray) -> np.ndarray:
        """Log time: `inside` within the range, and beyond it the value near the edge plus the growth from there."""
        values = inside(matrix)
        outside = distance_outside(self.axes, matrix) > 0
        if outside.any():
            there = self._log_times(matrix[outside])
            values[outside] = from_edge(
                inside.axes, matrix[outside], lambda near: inside(near) + self._pool(there - self._log_times(near))
            )
        return values

    def _log_times(self, matrix: np.ndarray) -> np.ndarray:
        design = _design(self.axes, matrix)
        return np.array([_log_time(design, model) for model in self.models])

    def _pool(self, growths: np.ndarray) -> np.ndarray:
        """The weighted mean of (models, rows), clipped near the weighted median, since one model may diverge."""
        shares = np.array(self.shares)
        middle = np.quantile(growths, 0.5, axis=0, weights=shares, method="inverted_cdf")
        leeway = hp.TENSOR.leeway * np.abs(middle)
        return shares @ np.clip(growths, middle - leeway, middle + leeway)

    def to_dict(self) -> dict[str, Any]:
        models = [{"share": s, "log_factors": pack(m)} for s, m in zip(self.shares, self.models, strict=True)]
        return {"axes": [axis.to_dict() for axis in self.axes], "models": models, "drift": self.drift}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Trends:
        axes = tuple(Axis.from_dict(axis, space) for axis in stored["axes"])
        tables = [model["log_factors"] for model in stored["models"]]
        models = tuple(read_table(table, sum(axis.size for axis in axes), len(table[0])) for table in tables)
        shares, drift = tuple(float(model["share"]) for model in stored["models"]), float(stored["drift"])
        if not all(0 <= number < np.inf for number in (*shares, drift)):
            raise ValueError("a trend's share or drift is out of range")
        if axes and not (np.isclose(sum(shares), 1) and all(model.size for model in models)):
            raise ValueError("the trends are incomplete")
        return cls(axes, models, shares, drift)


def fit_trends(training: Training, inside: Decomposition, seed: int, *, quick: bool = False) -> Trends:
    """Fit each kind of positive model to the log times `training.y`, and weigh each by its error in backtests."""
    axes = _affordable(inside.axes)
    if not any(axis.ordered for axis in axes):
        return Trends((), (), (), 0.0)
    rows = training.take(np.random.default_rng(seed).permutation(len(training))[:_MOST_ROWS])
    others = {axis.factor.name for axis in inside.axes} - {axis.factor.name for axis in axes}
    rows = replace(rows, y=rows.y - inside(rows.matrix) + inside.averaged_over(others)(rows.matrix))
    size = sum(axis.size for axis in axes)
    kinds = [kind for kind in hp.TENSOR.trends if kind[0] == 1 or kind[0] * size <= _MOST_UNKNOWNS]
    kinds = kinds[:1] if quick else kinds
    shares, drift = ([1.0], hp.TENSOR.usual_drift) if quick else _backtest(rows, axes, kinds, seed)
    models = tuple(_fit_positive(axes, rows, *kind, seed).round(5) for kind in kinds)
    return Trends(axes, models, tuple(shares), drift)


def _affordable(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """Coarse axes: the numbers, then the smallest choices, while the unknowns allow a model of rank 2."""
    coarse = sorted((axis.evenly(hp.TENSOR.knots) for axis in axes), key=lambda axis: (not axis.ordered, axis.size))
    sizes = np.cumsum([axis.size for axis in coarse])
    return tuple(a for a, size in zip(coarse, sizes, strict=True) if a.ordered or 2 * size <= _MOST_UNKNOWNS)


def _backtest(
    rows: Training, axes: Sequence[Axis], kinds: Sequence[tuple[int, float]], seed: int
) -> tuple[list[float], float]:
    """Hide the upper end of each of the widest axes and predict it. Returns each kind's share, and the drift."""
    widest = sorted((axis for axis in axes if axis.ordered and len(axis.nodes) > 2), key=_octaves, reverse=True)
    errors, distances = [], []
    for axis in widest[:_MOST_BACKTESTS]:
        hidden = axis.position(axis.factor.codes(rows.matrix)) > hp.TENSOR.backtest_from
        kept, held = rows.take(~hidden), rows.take(hidden)
        narrow = _affordable(make_axes([each.factor for each in axes], kept.matrix, hp.TENSOR.knots + 1))
        if len(kept) < 2 * hp.TENSOR.knots or not distance_outside(narrow, held.matrix).any():
            continue
        design = _design(narrow, held.matrix)
        errors.append([_log_time(design, _fit_positive(narrow, kept, *kind, seed)) - held.y for kind in kinds])
        distances.append(distance_outside(narrow, held.matrix))
    if not errors:
        return [1 / len(kinds)] * len(kinds), hp.TENSOR.usual_drift
    error = np.hstack(errors)
    weights = (np.abs(error).mean(axis=1) + 1e-3) ** -3
    shares = weights / weights.sum()
    return shares.tolist(), float(np.abs(shares @ error).mean() / np.concatenate(distances).mean())


def _octaves(axis: Axis) -> float:
    return float(np.log2(axis.nodes[-1] / axis.nodes[0])) if axis.logarithmic else 0.0


def _design(axes: Sequence[Axis], matrix: np.ndarray) -> np.ndarray:
    """Each node's weight at each row: (rows, nodes of all axes). Past the ends, the outermost segment goes on."""
    parts = []
    for axis in axes:
        part = axis.read(np.eye(axis.size), matrix)
        if axis.ordered:
            place, knots = np.nan_to_num(axis.position(axis.factor.codes(matrix))), axis.position(axis.nodes)
            last = len(knots) - 1
            for end, inner, past in ((0, 1, -place), (last, last - 1, place - 1)):
                stretch = np.maximum(past, 0) / abs(knots[end] - knots[inner])
                part[:, end] += stretch
                part[:, inner] -= stretch
        parts.append(part)
    return np.hstack(parts)


def _log_time(design: np.ndarray, log_factors: np.ndarray) -> np.ndarray:
    """`design` (rows, nodes) and `log_factors` (nodes, rank) give (rows,)."""
    return np.logaddexp.reduce(design @ log_factors, axis=1)


def _penalty(axes: Sequence[Axis], stiffness: float) -> np.ndarray:
    from scipy.linalg import block_diag

    blocks = []
    for axis in axes:
        block = (1e-6 if axis.ordered else 1e-4) * (np.eye(axis.size) - 1 / axis.size)
        if axis.ordered:
            slopes = np.diff(np.eye(axis.size)[: len(axis.nodes)], axis=0) / np.diff(axis.position(axis.nodes))[:, None]
            bends = np.diff(slopes, axis=0) / (hp.TENSOR.knots - 1)
            block += stiffness * bends.T @ bends
        blocks.append(block)
    return block_diag(*blocks)


def _fit_positive(axes: Sequence[Axis], rows: Training, rank: int, stiffness: float, seed: int) -> np.ndarray:
    """Levenberg-Marquardt on the logarithms of the factors, which keeps the factors positive without a barrier."""
    design, penalty, count = _design(axes, rows.matrix), _penalty(axes, stiffness), len(rows)
    rng = np.random.default_rng(seed)
    single = np.linalg.lstsq(design.T @ design / count + penalty, design.T @ rows.y / count, rcond=1e-12)[0]
    tilts = [np.outer(np.linspace(-0.5, 0.5, axis.size), rng.normal(size=rank) * axis.ordered) for axis in axes]
    factors = single[:, None] - np.log(rank) / len(axes) + np.vstack(tilts)

    def cost(trial: np.ndarray) -> float:
        errors = (rows.y - _log_time(design, trial)) / hp.TENSOR.trend_huber
        return float(
            2 * hp.TENSOR.trend_huber**2 * (np.hypot(1, errors) - 1).mean() + (trial * (penalty @ trial)).sum()
        )

    damping, current = 1e-3, cost(factors)
    for _ in range(30):
        fitted = _log_time(design, factors)
        scales = np.hypot(1, (rows.y - fitted) / hp.TENSOR.trend_huber) ** -0.5
        parts = np.exp(design @ factors - fitted[:, None]) * scales[:, None]
        jacobian = np.einsum("nr,np->nrp", parts, design).reshape(count, -1)
        curvature = jacobian.T @ jacobian / count + np.kron(np.eye(rank), penalty)
        slope = jacobian.T @ ((rows.y - fitted) * scales) / count - (penalty @ factors).T.ravel()
        while True:
            step = np.linalg.solve(curvature + damping * np.eye(len(slope)), slope).reshape(rank, -1).T
            if (reached := cost(factors + step)) < current or damping > 1e3:
                break
            damping *= 5
        if not reached < current * (1 - 1e-4):
            break
        factors, current, damping = factors + step, reached, max(damping / 5, 1e-9)
    return factors
