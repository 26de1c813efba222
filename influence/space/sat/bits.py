"""Sets of small numbers, held as the bits of an integer."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np


def members(bits: int) -> Iterator[int]:
    while bits:
        top = bits.bit_length() - 1
        yield top
        bits ^= 1 << top


def bits_of(numbers: Iterable[int]) -> int:
    bits = 0
    for number in numbers:
        bits |= 1 << number
    return bits


def unpack(sets: Sequence[int], width: int) -> np.ndarray:
    """A row of `width` booleans for each set."""
    data = np.frombuffer(b"".join(bits.to_bytes(width // 8 + 1, "little") for bits in sets), np.uint8)
    return np.unpackbits(data.reshape(len(sets), -1), axis=1, count=width, bitorder="little").view(bool)
