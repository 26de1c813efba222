"""The time of one message: a latency plus a time for each byte, in pieces between the protocol's switches."""

from functools import cache
from typing import NamedTuple

import numpy as np

from influence.model import fit_weights

_MOST_PIECES = 4
_FEWEST_SIZES = 3  # in a piece, so that its two weights can be wrong
_MOST_SWITCHES = 32  # sizes at which a piece may begin
_NOISE = 0.02  # errors below this do not earn another piece


class Piece(NamedTuple):
    from_bytes: float
    seconds: float
    seconds_per_byte: float


def message_time(pieces: tuple[Piece, ...], size: float) -> float:
    piece = next((piece for piece in reversed(pieces) if piece.from_bytes <= size), pieces[0])
    return piece.seconds + piece.seconds_per_byte * size


def fit_pieces(sizes: np.ndarray, seconds: np.ndarray) -> tuple[Piece, ...]:
    """The pieces with the best Bayesian information criterion, for one time at each of the rising sizes."""
    count = len(sizes)
    if count == 1:
        return (Piece(0.0, float(seconds[0]), 0.0),)
    switches = np.unique(np.linspace(0, count, min(count, _MOST_SWITCHES) + 1).round().astype(int)).tolist()

    @cache
    def line(start: int, end: int) -> tuple[float, tuple[Piece, ...]]:
        values = np.column_stack([np.ones(end - start), sizes[start:end]])
        weights = fit_weights(values, seconds[start:end])
        errors = np.log(np.maximum(values @ weights / seconds[start:end], 1e-9))
        return float(errors @ errors), (Piece(float(sizes[start]) if start else 0.0, *weights.tolist()),)

    @cache
    def best(end: int, pieces: int) -> tuple[float, tuple[Piece, ...]]:
        if pieces == 1:
            return line(0, end)
        starts = [start for start in switches if (pieces - 1) * _FEWEST_SIZES <= start <= end - _FEWEST_SIZES]
        pairs = [(best(start, pieces - 1), line(start, end)) for start in starts]
        return min(((head[0] + tail[0], head[1] + tail[1]) for head, tail in pairs), default=(np.inf, ()))

    fits = [best(count, pieces) for pieces in range(1, _MOST_PIECES + 1)]
    return min(fits, key=lambda fit: count * np.log(fit[0] / count + _NOISE**2) + 3 * len(fit[1]) * np.log(count))[1]
