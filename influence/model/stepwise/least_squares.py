"""A least-squares fit that gains and loses columns, and always knows what every candidate column would gain."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from influence.model.stepwise.basis import Product
from influence.model.stepwise.function_values import FunctionValues

_DEPENDENT = 1e-9  # a column with less than this part of its square outside the fit adds nothing to it
_ROUGHLY_DEPENDENT = 2e-4


def outlier(row: int) -> Product:
    """The column that is 1 in one row alone. Adding it takes that row out of the fit."""
    return (-1 - row,)


def is_outlier(product: Product) -> bool:
    return bool(product) and product[0] < 0


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / math.sqrt(vector @ vector)


class _Stack:
    """A matrix that gains rows without being copied each time."""

    def __init__(self, width: int, dtype: np.dtype) -> None:
        self._room = np.empty((32, width), dtype)
        self.rows = self._room[:0]

    def push(self, rows: np.ndarray) -> None:
        start, end = len(self.rows), len(self.rows) + len(rows)
        if end > len(self._room):
            self._room = np.empty((2 * end, rows.shape[1]), self._room.dtype)
            self._room[:start] = self.rows
        self._room[start:end] = rows
        self.rows = self._room[:end]


class LeastSquares:
    """The fit of `y` (rows,) by products of `functions`, with residuals times `scale` (rows,).

    A candidate is a parent times a function. Candidates are never formed: their products with a direction are one
    matrix product of parents and functions, which is all that it takes to follow a change of the fit. Single
    precision halves its cost, where an exact fit need not be recognised. `novelty` is the least part of a
    candidate's variation that must lie outside the fit, which keeps out terms that nearly cancel each other.
    """

    def __init__(self, functions: FunctionValues, y: np.ndarray, scale: np.ndarray, novelty: float = 0.0) -> None:
        self._functions, self._scale, self._level = functions, scale, scale[None] / np.linalg.norm(scale)
        self._dtype, self._novelty = functions.values.dtype, novelty
        self._tiny = np.finfo(self._dtype).tiny
        self._shrink = 2.0 ** -np.frexp(scale.max(initial=0))[1]  # keeps parents within single precision
        self._dependent = _DEPENDENT if self._dtype == np.float64 else _ROUGHLY_DEPENDENT
        self.products: list[Product] = []
        self.parents: dict[Product, int] = {}
        self.residual = y * scale
        self.rss = float(self.residual @ self.residual)
        self._leverage = np.zeros(len(y))
        self._orthonormal = _Stack(len(y), np.dtype(float))  # (products, rows)
        self._solve = np.empty((0, 0))  # turns coordinates in that basis into weights
        self._coordinates = np.empty(0)
        self.forget_parents()
        self.add(())

    @property
    def weights(self) -> np.ndarray:
        return self._solve @ self._coordinates

    def column(self, product: Product) -> np.ndarray:
        if is_outlier(product):
            return 1.0 * (np.arange(len(self._scale)) == -1 - product[0])
        column = self._scale
        for position in product:
            column = column * self._functions.values[position]
        return column

    def forget_parents(self) -> None:
        self.parents = {}
        self._parents = _Stack(len(self._scale), self._dtype)
        # For each candidate: its product with the residual, its square outside the fit, and the least that counts.
        self._candidates = [_Stack(len(self._functions.values), self._dtype) for _ in range(3)]
        self._along, self._outside, self._least = (stack.rows for stack in self._candidates)

    def add_parents(self, parents: Iterable[Product]) -> list[Product]:
        """Make candidates of these parents. Returns those that are new."""
        new = [parent for parent in dict.fromkeys(parents) if parent not in self.parents]
        if not new:
            return new
        columns = (np.array([self.column(parent) for parent in new]) * self._shrink).astype(self._dtype, copy=False)
        vectors = np.concatenate([self.residual[None], self._level, self._orthonormal.rows], dtype=self._dtype)
        whole = (columns * columns) @ self._functions.squares.T
        along, level, inside = np.empty((3, *whole.shape), self._dtype)
        for position, column in enumerate(columns):
            parts = self._functions.inner(vectors, column)
            along[position], level[position], parts = parts[0], parts[1], parts[2:]
            inside[position] = np.vecdot(parts.T, parts.T)
        least = np.maximum(self._dependent * whole, self._novelty * (whole - level * level))
        least[least < self._tiny] = np.inf
        self.parents |= {parent: len(self.parents) + position for position, parent in enumerate(new)}
        self._parents.push(columns)
        for stack, rows in zip(self._candidates, (along, whole - inside, least), strict=True):
            stack.push(rows)
        self._along, self._outside, self._least = (stack.rows for stack in self._candidates)
        return new

    def gains(self) -> np.ndarray:
        """How far each candidate would lower the squared error: (parents, functions)."""
        return self._gains(self._along, self._outside)

    def _gains(self, along: np.ndarray, outside: np.ndarray) -> np.ndarray:
        gains = np.maximum(outside, self._least)
        np.divide(along, gains, out=gains)
        gains *= along
        gains *= outside > self._least
        return gains

    def effects(self, parent: int, functions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a parent times each function, if added alone: the weight, up to a common unit, and what that weighs.

        A candidate gains the square of the first times the second, which is 0 for one that the fit spans.
        """
        outside, least = self._outside[parent, functions], self._least[parent, functions]
        return self._along[parent, functions] / np.maximum(outside, least), outside * (outside > least)

    def independent(self, without: int | None = None) -> np.ndarray:
        """Which candidates the fit does not span, or would not without one of its products: (parents, functions)."""
        outside = self._outside if without is None else self._outside + self._own(without)[1] ** 2
        return outside > self._least

    def outlier_gains(self) -> np.ndarray:
        """How far the squared error would fall without each row: (rows,)."""
        free = 1 - self._leverage
        return self.residual**2 * (free > 1e-7) / np.maximum(free, 1e-7)

    def losses(self) -> np.ndarray:
        """How far the squared error would rise without each product: (products,)."""
        return self.weights**2 / np.vecdot(self._solve, self._solve)

    def joint_loss(self, positions: Sequence[int]) -> float:
        part = self._supplied(positions) @ self._coordinates
        return float(part @ part)

    def replaced(self, dropped: Sequence[Sequence[int]], columns: np.ndarray) -> np.ndarray:
        """The squared error with each of `columns` (count, rows) in place of each set of products: (sets, count)."""
        inside, whole = self._orthonormal.rows @ columns.T, np.einsum("ij,ij->i", columns, columns)
        along, outside = columns @ self.residual, whole - np.einsum("ij,ij->j", inside, inside)
        errors = []
        for positions in dropped:
            supplied = self._supplied(positions)
            amounts, shared = supplied @ self._coordinates, supplied @ inside
            left, least = outside + np.einsum("ij,ij->j", shared, shared), _DEPENDENT * whole + 1e-300
            gains = (along + amounts @ shared) ** 2 * (left > least) / np.maximum(left, least)
            errors.append(self.rss + amounts @ amounts - gains)
        return np.maximum(errors, 0)

    def replaced_by_pair(self, dropped: Sequence[int], columns: np.ndarray) -> np.ndarray:
        """The squared error with any two of `columns` (count, rows) in place of these products: (count, count)."""
        inside, supplied = self._orthonormal.rows @ columns.T, self._supplied(dropped)
        amounts, shared = supplied @ self._coordinates, supplied @ inside
        whole, along = columns @ columns.T, columns @ self.residual + amounts @ shared
        left = whole - inside.T @ inside + shared.T @ shared
        least = _ROUGHLY_DEPENDENT**2 * whole.diagonal() + 1e-300
        first = np.where(left.diagonal() > least, left.diagonal(), np.inf)
        slopes = left / first[:, None]
        second = left.diagonal() - slopes * left
        gains = (along - slopes * along[:, None]) ** 2 / np.where(second > least, second, np.inf)
        return np.maximum(self.rss + amounts @ amounts - (along**2 / first)[:, None] - gains, 0)

    def _supplied(self, positions: Sequence[int]) -> np.ndarray:
        """The coordinates of the directions that these products alone supply: (positions, products)."""
        return np.linalg.qr(self._solve[list(positions)].T)[0].T

    def add(self, product: Product) -> bool:
        """Add a column, unless the fit already spans it."""
        column, orthonormal = self.column(product), self._orthonormal.rows
        inside = orthonormal @ column
        rest = column - inside @ orthonormal
        again = orthonormal @ rest  # a second pass keeps the rows orthogonal
        rest -= again @ orthonormal
        square = rest @ rest
        if not square > _DEPENDENT / 2 * (column @ column):
            return False
        length, size = math.sqrt(square), len(self.products)
        solve = np.zeros((size + 1, size + 1))
        solve[:size, :size] = self._solve
        solve[:size, size] = self._solve @ (inside + again) / -length
        solve[size, size] = 1 / length
        direction = rest / length
        amount = float(direction @ self.residual)
        self._solve = solve
        self._orthonormal.push(direction[None])
        self._coordinates = np.concatenate([self._coordinates, [amount]])
        self.products.append(product)
        self._move(direction, amount, 1)
        return True

    def remove(self, position: int) -> None:
        # A reflection turns the direction that this column alone supplies into the last orthonormal row.
        mirror, orthonormal = _unit(self._solve[position]), self._orthonormal.rows
        mirror[-1] += 1.0 if mirror[-1] >= 0 else -1.0
        mirror *= math.sqrt(2 / (mirror @ mirror))
        orthonormal -= mirror[:, None] * (mirror @ orthonormal)
        coordinates = self._coordinates - mirror * (mirror @ self._coordinates)
        solve = self._solve - (self._solve @ mirror)[:, None] * mirror
        self._orthonormal.rows, self._coordinates = orthonormal[:-1], coordinates[:-1]
        self._solve = np.concatenate([solve[:position, :-1], solve[position + 1 :, :-1]])
        del self.products[position]
        self._move(orthonormal[-1], float(coordinates[-1]), -1)

    def without(self, position: int) -> tuple[float, np.ndarray]:
        """The squared error if one product were removed, and the gains of the candidates in its place."""
        amount, shared = self._own(position)
        return self.rss + amount * amount, self._gains(self._along + amount * shared, self._outside + shared * shared)

    def _own(self, position: int) -> tuple[float, np.ndarray]:
        """How much of y and of each candidate lies along the direction that this product alone supplies."""
        own = _unit(self._solve[position])
        return float(own @ self._coordinates), self._along_direction(own @ self._orthonormal.rows)

    def _along_direction(self, direction: np.ndarray) -> np.ndarray:
        return self._functions.inner(self._parents.rows, direction.astype(self._dtype, copy=False))

    def _move(self, direction: np.ndarray, amount: float, sign: int) -> None:
        self.residual = self.residual - sign * amount * direction
        self.rss = float(self.residual @ self.residual)
        self._leverage += sign * direction * direction
        if not self.parents:
            return
        shared = self._along_direction(direction)
        self._along -= sign * amount * shared
        self._outside -= sign * shared * shared
