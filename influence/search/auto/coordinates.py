"""The coordinates in which the search compares configurations."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import diags_array

from influence.gp import Coordinates
from influence.search.auto.prior import OptimumPrior, is_round
from influence.space import Space

_WIDE = 8  # the ratio of a count's highest value to its lowest


class SearchCoordinates(Coordinates):
    """The learners' axes, and more for what programs have in common.

    A size may be a power of two, and its doublings count alike. Three kinds of axis only add to the cost, and never
    interact: a number's curvature, which allows an optimum between its ends; curves in the products of sizes; and the
    total of all trends, for when every feature costs time or every optimisation saves some. They come last, and
    `interactions` has the relative decay rate of each axis before them. `listed` are all rows, if they are known.
    """

    def __init__(self, space: Space, prior: OptimumPrior, listed: np.ndarray | None = None) -> None:
        super().__init__(space)
        parameters = prior.parameters
        self._sizes, self._products = prior.sizes, prior.products
        firsts = np.unique(self.factor, return_index=True)[1]  # each factor's first axis, which is a number's trend
        owners = {factor.columns[0]: at for at, factor in enumerate(space.factors)}
        choices = np.array([factor.categorical for factor in space.factors], bool)[self.factor]
        weights = np.where(choices, parameters.choice_weight, parameters.jump_weight)
        self._trends = np.isin(np.arange(len(choices)), firsts) & ~choices
        weights[self._trends] = 1.0
        weights[self._ramps] *= self._widen_low_gaps(space, parameters.logarithmic_share)
        for switch, group in _switches(space, listed):
            at = firsts[switch]
            self.factor[at], self.family[at] = group, self.family[firsts[group]]
            weights[at], self._trends[at] = parameters.choice_weight / 2, False
        self._curved = firsts[[owners[column] for column in prior.numbers]]
        self.interactions = np.append(np.where(choices, parameters.choice_interaction, 1.0), np.ones(len(prior.sizes)))
        # Each further family as its factor, its weight and its number of axes. A product is a factor of its own.
        added = [(owners[column], parameters.power_weight, 1) for column in prior.sizes]
        added += [(factor, parameters.curvature_weight, 1) for factor in self.factor[self._curved]]
        added += [(self.factors, parameters.total_weight, 1)]
        each = parameters.product_weight * prior.products.share, prior.products.waves
        added += [(self.factors + 1 + pair, *each) for pair in range(prior.products.count)]
        self._lengths = np.sqrt(np.append(weights, [weight for _, weight, width in added for _ in range(width)]))
        self._add_families([(factor, width) for factor, _, width in added])

    def _widen_low_gaps(self, space: Space, share: float) -> np.ndarray:
        """Make that `share` of a wide count's rank logarithmic, and return the relative width of each ramp."""
        widths, columns = np.ones(len(self._ramps)), self._columns[self._ramps]
        for column in np.unique(columns):
            option, own = space.options[column], columns == column
            if option.whole and option.high >= _WIDE * option.low > 0:
                doublings = np.log1p(self._gaps[self._ramps[own]] / self._codes[self._ramps[own]])
                widths[own] = 1 - share + share * doublings / doublings.mean()
        self._summed = self._summed @ diags_array(widths)
        return widths

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        own = len(self._trends)
        axes = self._axes(matrix, len(self._lengths) - own)
        curvatures, total = (2 * axes[self._curved] - 1) ** 2, self._trends @ axes[:own]
        axes[own:] = np.vstack([is_round(matrix.T[self._sizes]), curvatures, total, self._products.axes(matrix).T])
        axes *= self._lengths[:, None]
        return axes.T


def _switches(space: Space, rows: np.ndarray | None) -> Iterator[tuple[int, int]]:
    """Each boolean that only says whether a choice is made, with that choice. It counts as one more level of it."""
    if rows is None:
        return
    factors = list(enumerate(space.factors))
    made = {(~np.isnan(factor.codes(rows))).tobytes(): at for at, factor in factors if factor.categorical}
    for at, factor in factors:
        if factor.boolean and (key := (factor.codes(rows) == 1).tobytes()) in made:
            yield at, made[key]
