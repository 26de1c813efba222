"""Products of sizes, such as the threads of a block or the elements of a tile, which must fit the hardware."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from influence.space import Option, Space

_LEAST_RATIO = 4  # of a size's highest value to its lowest
_MOST_PAIRS = 15
_VARIANCES = np.array([0.57, 0.31, 0.12])  # of the first cosines, in a curve that turns about once over its range


class SizeProducts:
    """Any two sizes may be the sides of something. Of many, those pairs count that stand closest in the space."""

    waves = len(_VARIANCES)

    def __init__(self, space: Space, numbers: Sequence[int]) -> None:
        self._columns = [column for column in numbers if _is_size(space.options[column])]
        pairs = sorted(combinations(range(len(self._columns)), 2), key=lambda pair: pair[1] - pair[0])[:_MOST_PAIRS]
        self.count, (self._first, self._second) = len(pairs), np.array(pairs, int).reshape(-1, 2).T
        ends = [[space.options[column].low, space.options[column].high] for column in self._columns]
        self._ends = np.array(ends, float).reshape(-1, 2).T
        # The more pairs there are, the less likely each is to matter.
        self.share = (2 / max(self.count, 2)) ** 0.5

    def positions(self, matrix: np.ndarray) -> np.ndarray:
        """Each product on a logarithmic scale, from -1 at its least to 1 at its most, (m, pairs). NaN if inactive."""
        low, high = self._ends
        logarithms, spans = np.log(np.clip(matrix[:, self._columns], low, high) / low), np.log(high / low)
        return 2 * self._sum(logarithms) / self._sum(spans) - 1

    def axes(self, matrix: np.ndarray) -> np.ndarray:
        """Cosines of the positions, which add up to a smooth curve in each product, (m, pairs * waves)."""
        first = np.sin(-np.pi / 2 * self.positions(matrix).T)
        squares = first * first
        cosines = np.stack([first, 2 * squares - 1, first * (4 * squares - 3)], axis=1) * np.sqrt(_VARIANCES)[:, None]
        cosines[np.isnan(cosines)] = 0
        return cosines.reshape(self.count * self.waves, len(matrix)).T

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return values[..., self._first] + values[..., self._second]


def _is_size(option: Option) -> bool:
    return option.whole and option.low >= 1 and option.high >= _LEAST_RATIO * option.low
