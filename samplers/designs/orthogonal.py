"""Orthogonal arrays and fractional factorials."""

import itertools
import math

import numpy as np

from influence.core import InfluenceError


def _prime(number: int) -> bool:
    return number > 1 and all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


def orthogonal_array(columns: int, levels: int, runs: int, limit: int) -> np.ndarray:
    """An array of strength two: the largest with at most `runs` rows, or else the smallest with enough columns."""
    if not _prime(levels):
        raise InfluenceError(f"plackett-burman needs a prime number of levels, not {levels}", fix="Use 2, 3, 5 or 7.")
    if levels == 2 and runs <= 2 * columns:
        size = next(n for n in itertools.count(columns + 1) if n % 4 == 0 and (_prime(n - 1) or n & (n - 1) == 0))
        if size & (size - 1):
            return _cyclic(size)[:, :columns]
    digits = 1
    while (levels**digits - 1) // (levels - 1) < columns or levels ** (digits + 1) <= runs:
        digits += 1
    if levels**digits > limit:
        raise InfluenceError(f"plackett-burman would plan more than {limit:,} rows", fix="Use fewer levels.")
    vectors = np.array(list(itertools.product(range(levels), repeat=digits)))
    # One column for each direction. The axes come first, and then those that mix the most, as they alias the least.
    directions = [vector for vector in vectors[1:] if vector[vector > 0][0] == 1]
    directions.sort(key=lambda vector: (np.count_nonzero(vector) > 1, -np.count_nonzero(vector)))
    return vectors @ np.array(directions[:columns]).T % levels


def _cyclic(size: int) -> np.ndarray:
    """Two levels, from the squares modulo the prime `size - 1`: each row is the one before, shifted."""
    prime = size - 1
    first = np.isin(np.arange(prime), np.arange(prime) ** 2 % prime).astype(int)
    return np.vstack([np.zeros(prime, int), *(np.roll(first, shift) for shift in range(prime))])


def resolution_five(columns: int) -> np.ndarray:
    """Corners of a cube, as -1 and 1, that keep all main effects and all effects of pairs apart.

    A column is a set of base columns, held as bits. None may be the product of three or fewer others.
    """
    chosen: list[int] = []
    products: list[set[int]] = [{0}, {0}, {0}, {0}]  # of at most 0, 1, 2 and 3 chosen columns
    candidates = itertools.count(1)
    while len(chosen) < columns:
        chosen.append(new := next(bits for bits in candidates if bits not in products[3]))
        for count in (3, 2, 1):
            products[count] |= {bits ^ new for bits in products[count - 1]}
    rows = np.arange(1 << max(chosen).bit_length())
    return 1.0 - 2 * (np.bitwise_count(rows[:, None] & np.array(chosen)) % 2)
