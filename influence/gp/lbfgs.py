"""L-BFGS for a few dozen steps. SciPy's takes longer to import, and to keep its books, than most fits take."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # its value at a vector, and its gradient

_DECREASE, _CURVATURE = 1e-3, 0.9  # of the strong Wolfe conditions
_LEAST_GAIN, _LEAST_GRADIENT = 1e-5, 1e-5  # the gain is relative to the loss
_MOST_TRIES = 12  # of one line search


class _Point(NamedTuple):
    length: float
    value: float
    slope: float
    gradient: np.ndarray


def minimize(loss: Loss, x: np.ndarray, steps: int) -> np.ndarray:
    """Where at most `steps` steps from `x` lead. The loss there is never higher than at `x`."""
    value, gradient = loss(x)
    # The compact form of Byrd, Nocedal and Schnabel (1994). `inverse` is that of the upper triangle of moves @ turns.T.
    moves, turns = np.empty((2, steps, len(x)))
    inverse, curvatures, kept, scale = np.zeros((steps, steps)), np.empty(steps), 0, 1.0
    for _ in range(steps):
        if not np.abs(gradient).max(initial=0) > _LEAST_GRADIENT:
            break
        s, y, r = moves[:kept], turns[:kept], inverse[:kept, :kept]
        shares = r @ (s @ gradient)
        direction = (shares @ y - gradient) * (scale if kept else 1 / math.sqrt(gradient @ gradient))
        direction -= (curvatures[:kept] * shares + y @ direction) @ r @ s
        found = _line_search(loss, x, direction, _Point(0.0, value, float(gradient @ direction), gradient))
        move, turn = found.length * direction, found.gradient - gradient
        x = x + move
        if value - found.value <= _LEAST_GAIN * max(abs(value), abs(found.value), 1):
            break
        value, gradient = found.value, found.gradient
        if (curvature := move @ turn) > 0:
            inverse[:kept, kept], inverse[kept, kept] = r @ (s @ turn) / -curvature, 1 / curvature
            moves[kept], turns[kept], curvatures[kept] = move, turn, curvature
            kept, scale = kept + 1, curvature / (turn @ turn)
    return x


def _line_search(loss: Loss, x: np.ndarray, direction: np.ndarray, start: _Point) -> _Point:
    """A point that meets the strong Wolfe conditions, or else the lowest that was tried."""
    lowest, beyond, length = start, None, 1.0
    for _ in range(_MOST_TRIES):
        value, gradient = loss(x + length * direction)
        point = _Point(length, float(value), float(gradient @ direction), gradient)
        if not point.value <= min(start.value + _DECREASE * length * start.slope, lowest.value):
            beyond = point
        elif abs(point.slope) <= -_CURVATURE * start.slope:
            return point
        else:
            lowest, beyond = point, lowest if point.slope * (length - lowest.length) > 0 else beyond
        length = 5 * length if beyond is None else _between(lowest, beyond)
    return lowest


def _between(one: _Point, other: _Point) -> float:
    """The minimum of the cubic through both points, kept away from either."""
    width = other.length - one.length
    first, last, rise = one.slope * width, other.slope * width, other.value - one.value
    square, cube = 3 * rise - 2 * first - last, first + last - 2 * rise
    divisor = square + math.sqrt(max(square * square - 3 * cube * first, 0))
    return one.length + width * (min(max(-first / divisor, 0.05), 0.9) if divisor > 0 else 0.5)
