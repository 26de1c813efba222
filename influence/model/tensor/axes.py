"""The grid of a tensor: one axis for each factor that varied, and where a configuration lies on it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from influence.model import hyperparameters as hp
from influence.space import Factor, Space, pack, unpack


@dataclass(frozen=True, eq=False)
class Axis:
    """A factor's nodes, as rising codes. A table on this axis has a row for each, then one if `inactive` was seen."""

    factor: Factor
    nodes: np.ndarray
    inactive: bool

    @property
    def size(self) -> int:
        return len(self.nodes) + self.inactive

    @property
    def ordered(self) -> bool:
        """Whether there are values between the nodes and beyond them."""
        return self.factor.ordered and len(self.nodes) > 1

    @property
    def logarithmic(self) -> bool:
        return self.ordered and bool(self.nodes[0] > 0)

    def position(self, codes: np.ndarray) -> np.ndarray:
        """0 at the first node and 1 at the last, on a logarithmic scale if all nodes are positive."""
        ends = self.nodes[[0, -1]]
        if self.logarithmic:
            codes, ends = np.log(np.maximum(codes, ends[0] * 1e-6)), np.log(ends)
        return (codes - ends[0]) / max(ends[1] - ends[0], np.finfo(float).tiny)

    def beyond(self, matrix: np.ndarray) -> np.ndarray:
        """How far each row lies outside the nodes, in lengths of the axis."""
        if not self.ordered:
            return np.zeros(len(matrix))
        return np.nan_to_num(np.maximum(np.abs(self.position(self.factor.codes(matrix)) - 0.5) - 0.5, 0))

    def locate(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table row at or below each configuration, and the share of the way to the next row.

        A number outside the nodes goes to the nearest end. A level that was never seen gets the row `size`.
        """
        codes = self.factor.codes(matrix)
        if self.ordered:
            place = np.interp(self.position(codes), self.position(self.nodes), np.arange(len(self.nodes)))
        elif self.factor.ordered:
            place = np.zeros(len(codes))
        else:
            place = np.where(np.isin(codes, self.nodes), np.searchsorted(self.nodes, codes), self.size)
        place = np.where(np.isnan(codes), len(self.nodes), place)
        below = place.astype(np.intp)
        return below, place - below

    def read(self, table: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """`table` (size, columns) at each configuration: (rows, columns). The mean row stands for an unseen level."""
        return interpolate(np.vstack([table, table.mean(axis=0)]), *self.locate(matrix))

    def evenly(self, count: int) -> Axis:
        """The same range with at most `count` evenly spaced nodes."""
        if not self.ordered or len(self.nodes) <= count:
            return self
        spaced = np.geomspace if self.logarithmic else np.linspace
        return replace(self, nodes=spaced(self.nodes[0], self.nodes[-1], count))

    def to_dict(self) -> dict[str, Any]:
        return {"factor": self.factor.name, "nodes": pack(self.nodes), "inactive": self.inactive}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], space: Space) -> Axis:
        nodes = unpack(stored["nodes"])
        if nodes.ndim != 1 or not len(nodes) or not np.isfinite(nodes).all() or (np.diff(nodes) <= 0).any():
            raise ValueError("the nodes of an axis do not rise")
        factors = {factor.name: factor for factor in space.factors}
        return cls(factors[stored["factor"]], nodes, bool(stored["inactive"]))


def interpolate(table: np.ndarray, below: np.ndarray, share: np.ndarray) -> np.ndarray:
    rows = table.take(below, axis=0)
    if share.any():
        rows += share[:, None] * np.diff(table, axis=0, append=table[-1:]).take(below, axis=0)
    return rows


def make_axes(factors: Sequence[Factor], matrix: np.ndarray, most_nodes: int) -> tuple[Axis, ...]:
    """Nodes at the measured values, or at their quantiles if there are more: the grid is fine where the rows are."""
    axes = []
    for factor in factors:
        codes = factor.codes(matrix)
        seen = codes[~np.isnan(codes)]
        nodes = np.unique(seen)
        if factor.ordered and len(nodes) > most_nodes:
            # Half of the quantile comes from the distinct values, so that one common value cannot take every node.
            counts = np.bincount(np.searchsorted(nodes, seen))
            rank = np.cumsum(counts / len(seen) + 1 / len(nodes))
            nodes = np.unique(nodes[np.searchsorted(rank, np.linspace(rank[0], rank[-1], most_nodes))])
        axes.append(Axis(factor, nodes, len(seen) < len(codes)))
    return tuple(axis for axis in axes if axis.size > 1)


def from_edge(axes: Sequence[Axis], matrix: np.ndarray, value_at: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """For rows outside the range, a value taken near its edge.

    The very last node may be a special size, such as a power of two, so further out the median of several counts.
    """
    values = [value_at(_clamp(axes, matrix, depth)) for depth in np.linspace(0, hp.TENSOR.edge, 5)]
    away = np.minimum(distance_outside(axes, matrix) / hp.TENSOR.edge, 1)
    return (1 - away) * values[0] + away * np.median(values, axis=0)


def _clamp(axes: Sequence[Axis], matrix: np.ndarray, depth: float) -> np.ndarray:
    """Move each number outside the range to the innermost node within `depth` of the nearer end."""
    inside = matrix.copy()
    for axis in axes:
        if axis.ordered:
            codes, places = inside[:, axis.factor.columns[0]], axis.position(axis.nodes)
            codes[codes < axis.nodes[0]] = axis.nodes[places <= depth][-1]
            codes[codes > axis.nodes[-1]] = axis.nodes[places >= places[-1] - depth][0]
    return inside


def distance_outside(axes: Sequence[Axis], matrix: np.ndarray) -> np.ndarray:
    return np.sqrt(sum((axis.beyond(matrix) ** 2 for axis in axes), np.zeros(len(matrix))))


def read_table(stored: list[Any], rows: int, columns: int) -> np.ndarray:
    table = unpack(stored)
    if table.shape != (rows, columns) or not np.isfinite(table).all():
        raise ValueError("a table of factors does not fit its axis")
    return table
