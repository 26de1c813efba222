"""When a run or a configuration counts as failed."""

TOLERATED = 0.1  # the share of its runs that a sound configuration may lose to the machine
LARGEST = 1e100
SHORTEST_TIME = 1e-30  # the smallest floats lie below it, and a size over much less overflows

_INT32_LIMITS = (2**31 - 1, 2**32 - 1)
_LIMITS = (2.0**63, 2.0**64, 2.0**128)  # of 64-bit integers, and of single precision
_ROUNDING = 1e-5  # of a number that was printed with six digits


def unreliable(failed: int, runs: int) -> bool:
    """Whether a configuration that failed in some of its runs fails too often to be recommended."""
    return failed > TOLERATED * runs


def is_sentinel(value: float) -> bool:
    """Whether a number is what programs print for "no value": the limit of its type, or beyond any measurement."""
    size = abs(value)
    if size < _INT32_LIMITS[0]:
        return False
    return size in _INT32_LIMITS or size > LARGEST or any(abs(size / limit - 1) < _ROUNDING for limit in _LIMITS)
