"""The least-squares problem of one axis' table, with the other axes held fixed."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array

from influence.model.tensor.axes import Axis, interpolate

_BLOCK_ROWS = 24


class Mode:
    """An axis with the measured rows sorted into its cells, and the penalty on a column of its table.

    The penalty is the column's mean square plus `stiffness` times its roughness. For a number that is the integral of
    the squared slope. For a choice it is twelve times the variance, which is what a straight line would pay.
    """

    def __init__(self, axis: Axis, matrix: np.ndarray, stiffness: float) -> None:
        self.size = size = axis.size
        self._below, self._share = axis.locate(matrix)
        self._between = bool(self._share.any())
        self._diagonal, self._beside, self._on_sum = np.full(size, 1 / size), np.zeros(size - 1), 0.0
        if axis.ordered:
            gaps = np.maximum(np.diff(axis.position(axis.nodes)), 1e-6)
            self._beside[: len(gaps)] = -stiffness / gaps
            self._diagonal[1:] -= self._beside
            self._diagonal[:-1] -= self._beside
        else:
            self._diagonal *= 1 + 12 * stiffness
            self._on_sum = 12 * stiffness / size**2
        self._lay_out_blocks()

    def _lay_out_blocks(self) -> None:
        """Pad each cell's rows to whole blocks, so that one batched product gives every cell's normal equations."""
        count = len(self._below)
        filled = np.bincount(self._below, minlength=self.size)
        # Padding wastes rows, and each block costs about as much as _BLOCK_ROWS more.
        lengths = np.unique(np.geomspace(2, 512, 40).astype(int))
        self._block = int(min(lengths, key=lambda rows: np.ceil(filled / rows).sum() * (rows + _BLOCK_ROWS)))
        blocks = np.maximum(1, -(-filled // self._block))
        ends = np.cumsum(blocks)
        self._add_blocks = csr_array((np.ones(ends[-1]), np.arange(ends[-1]), np.r_[0, ends]))
        slots = np.arange(count) + np.repeat((ends - blocks) * self._block - (np.cumsum(filled) - filled), filled)
        self._order = np.zeros(blocks.sum() * self._block, np.intp)
        self._order[slots] = np.argsort(self._below, kind="stable")
        self._real = np.zeros(len(self._order))
        self._real[slots] = 1

    def rows(self, table: np.ndarray) -> np.ndarray:
        return interpolate(table, self._below, self._share)

    def norms(self, table: np.ndarray) -> np.ndarray:
        """The square root of each column's penalty."""
        squares = self._diagonal @ table**2 + 2 * self._beside @ (table[1:] * table[:-1])
        return np.sqrt(np.maximum(squares - self._on_sum * table.sum(axis=0) ** 2, 1e-200))

    def solve(self, others: np.ndarray, target: np.ndarray, scales: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """The table (size, rank + 1) for which `(rows(table) * others).sum(1)` is nearest to `target` (rows,).

        `others` is (rows, rank + 1), `scales` (rows,) multiplies the errors, and `ridges` is (rank + 1,).
        """
        width = len(ridges)
        columns, right = self._normal_equations(others, target, scales)
        each = np.arange(width)
        columns[:, each, each] += self._diagonal[:, None] * ridges
        columns[:, each, each] *= 1 + 1e-12  # rounding must not make the matrix indefinite
        columns[:-1, width + each, each] += self._beside[:, None] * ridges
        # Each column of the matrix, read from its diagonal down: the layout of a band that LAPACK wants.
        node, down, across = columns.strides
        bands = as_strided(columns, (self.size, width, 2 * width), (node, down + across, down)).reshape(-1, 2 * width).T
        if not self._on_sum:
            return solveh_banded(bands, right.ravel(), lower=True, check_finite=False).reshape(-1, width)
        # The variance ties all levels together. That part has low rank, so Woodbury's identity keeps the band.
        sums = np.tile(np.eye(width), (self.size, 1))
        solved = solveh_banded(bands[:width], np.column_stack([right.ravel(), sums]), lower=True, check_finite=False)
        totals = sums.T @ solved
        shift = np.linalg.solve(np.diag(1 / (self._on_sum * ridges)) - totals[:, 1:], totals[:, 0])
        return (solved[:, 0] + solved[:, 1:] @ shift).reshape(-1, width)

    def _normal_equations(
        self, others: np.ndarray, target: np.ndarray, scales: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each node, its column of blocks from the diagonal down, and its right-hand side."""
        width = others.shape[1]
        scale = scales[self._order] * self._real
        share = self._share[self._order]
        sides = np.column_stack([scale * (1 - share), scale * share]) if self._between else scale[:, None]
        design = np.einsum("ns,nr->nsr", sides, others.take(self._order, axis=0))
        design = design.reshape(-1, self._block, sides.shape[1] * width)
        turned = design.transpose(0, 2, 1)
        gram = (self._add_blocks @ (turned @ design).reshape(len(design), -1)).reshape(self.size, design.shape[2], -1)
        wanted = (target[self._order] * scale).reshape(-1, self._block, 1)
        moments = self._add_blocks @ (turned @ wanted)[..., 0]
        columns, right = np.zeros((self.size, 3 * width, width)), moments[:, :width].copy()
        columns[:, : gram.shape[1]] = gram[:, :, :width]
        if self._between:
            columns[1:, :width] += gram[:-1, width:, width:]
            right[1:] += moments[:-1, width:]
        return columns, right
