"""Where the best settings of programs tend to lie, before anything has been measured."""

import numpy as np

from influence.space import Option, Space

_END_ODDS = 1.2  # logarithms of how much likelier such a value is to be the best than another
_POWER_ODDS = 0.7
_DOUBT_RUNS = 10
_LISTED = 4096


class Habits:
    """Most numbers act in one direction, so their best value is at an end; and hardware favours powers of two."""

    def __init__(self, space: Space) -> None:
        tuned = [factor.options[0] for factor in space.factors if factor.name not in space.inputs]
        numbers = [option for option in tuned if option.ordered and len(option.grid(3)) > 2]
        self.numbers = [space.index(option.name) for option in numbers]
        self._low, self._high = np.array([[option.low, option.high] for option in numbers]).reshape(-1, 2).T
        self.sizes = [space.index(option.name) for option in numbers if _is_size(option)]

    def log_odds(self, matrix: np.ndarray, stalled: int = 0) -> np.ndarray:
        """The longer a search has stalled, the less likely it is that the ends are best."""
        codes = matrix[:, self.numbers]
        ends = (codes == self._low) | (codes == self._high) | np.isnan(codes)
        faith = 0.5 ** ((stalled / _DOUBT_RUNS) ** 2)
        return faith * _END_ODDS * ends.sum(axis=1) + _POWER_ODDS * is_round(matrix[:, self.sizes]).sum(axis=1)


def is_round(codes: np.ndarray) -> np.ndarray:
    """Zero, a power of two, or inactive."""
    return np.isnan(codes) | (codes == 0) | (np.frexp(codes)[0] == 0.5)


def _is_size(option: Option) -> bool:
    """Whether an option is a count that spans several powers of two, and takes other values as well."""
    if not option.whole:
        return False
    values = np.array(option.values[:_LISTED], float)
    return bool(is_round(values[values >= 4]).sum() >= 2 and not is_round(values).all())
