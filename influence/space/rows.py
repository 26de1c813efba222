"""Rows of codes, of shape (rows, options), as a set: telling them apart, matching and storing them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from influence.space.options.values import Configuration, whole_if_possible

if TYPE_CHECKING:
    from influence.space.space import Space


def _comparable(codes: np.ndarray) -> np.ndarray:
    """Equal bits for equal codes, whatever those of their NaNs and zeros."""
    tidy = codes + 0.0
    tidy[np.isnan(tidy)] = np.inf  # ten times faster than fmin
    return tidy


def row_key(row: np.ndarray) -> bytes:
    """Something hashable, equal for equal configurations."""
    return _comparable(row).tobytes()


def row_keys(matrix: np.ndarray) -> list[bytes]:
    codes = np.ascontiguousarray(_comparable(matrix))
    return codes.view(f"V{codes[0].nbytes}").ravel().tolist() if codes.size else [b""] * len(codes)


def differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which codes differ. Two inactive ones do not."""
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def first_rows(rows: np.ndarray) -> np.ndarray:
    """The first of each row, in order."""
    first: dict[bytes, int] = {}
    for position, row in enumerate(rows):
        first.setdefault(row_key(row), position)
    return rows[list(first.values())]


def distinct_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row once, in an order that says nothing of the order given."""
    tidy = _comparable(matrix)
    tidy = tidy[np.lexsort(tidy.T[::-1])]
    tidy = tidy[np.append(True, (tidy[1:] != tidy[:-1]).any(axis=1))[: len(tidy)]]
    return np.where(np.isinf(tidy), np.nan, tidy)


def assigned(space: Space, matrix: np.ndarray, values: Configuration) -> np.ndarray:
    """A copy of the rows, or of one row, with these values in place of their own. It may be invalid."""
    matrix = matrix.copy()
    for name, value in values.items():
        matrix[..., space.index(name)] = space[name].code(value)
    return matrix


def rows_with(space: Space, matrix: np.ndarray, values: Configuration) -> np.ndarray:
    """Which rows have these values, such as one setting of the inputs."""
    keep = np.ones(len(matrix), bool)
    for name, value in values.items():
        column, code = matrix[:, space.index(name)], space[name].code(value)
        keep &= np.isnan(column) if np.isnan(code) else column == code
    return keep


def pack(array: np.ndarray) -> list[Any]:
    """Nested lists for JSON, with null for NaN and whole numbers written short."""
    distinct, positions = np.unique(array, return_inverse=True)
    numbers = [None if number != number else whole_if_possible(number) for number in distinct.tolist()]
    return np.array(numbers, dtype=object)[positions.ravel()].reshape(array.shape).tolist()


def unpack(stored: list[Any]) -> np.ndarray:
    return np.array(stored, dtype=float)
