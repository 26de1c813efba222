"""Rows of codes as a set: telling them apart, matching and storing them."""

from typing import Any

import numpy as np

from influence.space.options.values import whole_if_possible


def row_keys(matrix: np.ndarray) -> list[bytes]:
    """Something hashable for each row, equal for equal configurations."""
    tidy = np.ascontiguousarray(np.where(np.isnan(matrix), np.inf, matrix + 0.0))
    return [row.tobytes() for row in tidy]


def distinct_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row once, in an order that says nothing of the order given."""
    tidy = np.where(np.isnan(matrix), np.inf, matrix + 0.0)
    tidy = tidy[np.lexsort(tidy.T[::-1])]
    tidy = tidy[np.append(True, (tidy[1:] != tidy[:-1]).any(axis=1))[: len(tidy)]]
    return np.where(np.isinf(tidy), np.nan, tidy)


def matching(rows: np.ndarray, columns: list[int], codes: np.ndarray) -> np.ndarray:
    """The rows that have these codes in these columns."""
    keep = np.ones(len(rows), bool)
    for column, code in zip(columns, codes, strict=True):
        keep &= np.isnan(rows[:, column]) if np.isnan(code) else rows[:, column] == code
    return rows[keep]


def pack(array: np.ndarray) -> list[Any]:
    """Nested lists for JSON, with null for NaN and whole numbers written short."""
    distinct, positions = np.unique(array, return_inverse=True)
    numbers = [None if number != number else whole_if_possible(number) for number in distinct.tolist()]
    return np.array(numbers, dtype=object)[positions.ravel()].reshape(array.shape).tolist()


def unpack(stored: list[Any]) -> np.ndarray:
    return np.array(stored, dtype=float)
