"""The prior over the optimum: where the best values of options tend to lie, before anything has been measured."""

import numpy as np

from influence.search.auto.parameters import AutoParameters
from influence.search.auto.products import SizeProducts
from influence.search.cache import RowCache
from influence.space import Option, Space

_LISTED = 4096


class OptimumPrior:
    """Most numbers act in one direction, so their best value is at an end; and hardware favours powers of two.

    Two sizes are seldom best at the same end, where together they would leave the machine idle or overfill it.
    """

    def __init__(self, space: Space, parameters: AutoParameters) -> None:
        self.parameters = parameters
        tuned = [factor.options[0] for factor in space.factors if factor.name not in space.inputs]
        numbers = [option for option in tuned if option.ordered and len(option.grid(3)) > 2]
        self.numbers = [space.index(option.name) for option in numbers]
        self._low, self._high = np.array([[option.low, option.high] for option in numbers]).reshape(-1, 2).T
        self.sizes = [space.index(option.name) for option in numbers if _is_size(option)]
        self.products = SizeProducts(space, self.numbers)
        self._remembered = RowCache(self._parts)

    def log_odds(self, matrix: np.ndarray, stalled: int = 0) -> np.ndarray:
        """That each of m rows is the best, (m,). The longer a search has stalled, the less the ends are favoured."""
        ends, rest = self._remembered(matrix)
        return 0.5 ** ((stalled / self.parameters.end_half_life) ** 2) * ends + rest

    def _parts(self, matrix: np.ndarray) -> np.ndarray:
        parameters, codes = self.parameters, matrix[:, self.numbers]
        ends = ((codes == self._low) | (codes == self._high) | np.isnan(codes)).sum(axis=1)
        powers = is_round(matrix[:, self.sizes]).sum(axis=1)
        extremes = self.products.share * np.nansum(self.products.positions(matrix) ** 2, axis=1)
        rest = parameters.power_log_odds * powers - parameters.product_log_odds * extremes
        return np.array([parameters.end_log_odds * ends, rest])


def is_round(codes: np.ndarray) -> np.ndarray:
    """Zero, a power of two, or inactive."""
    return np.isnan(codes) | (codes == 0) | (np.frexp(codes)[0] == 0.5)


def _is_size(option: Option) -> bool:
    """Whether an option is a count that spans several powers of two, and takes other values as well."""
    if not option.whole:
        return False
    values = np.array(option.values[:_LISTED], float)
    return bool(is_round(values[values >= 4]).sum() >= 2 and not is_round(values).all())
