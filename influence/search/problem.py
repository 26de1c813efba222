"""What a search strategy is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from influence.core import Metric
from influence.optimize import with_metrics
from influence.search.cache import FitCache, T
from influence.space import Configuration, Expression, Space
from influence.trials import Result


@dataclass(frozen=True)
class Problem:
    """What to search for."""

    space: Space
    metrics: tuple[Metric, ...]
    """The objectives. Several ask for their Pareto front."""
    bounds: tuple[Expression, ...] = ()
    """Conditions on measured metrics."""
    budget: int | None = None
    """In distinct configurations."""
    seed: int = 0
    earlier: tuple[tuple[Result, ...], ...] = ()
    """What was measured elsewhere, source by source. Each has its own scale, and may mislead."""
    repeatable: bool = False
    """Whether a configuration may be proposed again."""
    inputs: Configuration = field(default_factory=dict)
    """The values that a proposal's inputs must have, where the caller chooses them."""
    across: str = "each"
    """One of `ACROSS`: a winner for each setting of the inputs, or what the one winner for all of them is best in."""
    target: Configuration = field(default_factory=dict)
    """The one setting of the inputs that is tuned, if the others only serve it."""
    build_options: tuple[str, ...] = ()
    """Each setting of these options needs a build of its own."""
    hurried: bool = False
    """Whether the time that is left allows no repeats but those of the shortest final comparison."""
    _fits: FitCache = field(default_factory=FitCache, compare=False, repr=False)

    def once(self, fit: Callable[[], T], *key: object) -> T:
        """A fit that rests on the `key` alone. The variants of a problem share it, from the search to the findings."""
        return self._fits.get(key, fit)

    @property
    def has_one_winner(self) -> bool:
        """Whether it has inputs, and yet wants only one configuration."""
        return bool(self.target) or self.across != "each"

    @property
    def bounded(self) -> tuple[str, ...]:
        """The metrics that the bounds name."""
        return tuple(dict.fromkeys(name for bound in self.bounds for name in bound.names if name not in self.space))

    def within_bounds(self, matrix: np.ndarray, values: Mapping[str, np.ndarray]) -> np.ndarray:
        """Where the bounded metrics are known and the bounds hold. Values are (rows,) or (draws, rows)."""
        within, columns = np.ones(len(matrix), bool), self.space.columns(matrix)
        for name in self.bounded:
            within = within & ~np.isnan(values[name])
        for bound in self.bounds:
            within = within & bound.allows(with_metrics(columns, values))
        return within

    def rng(self, step: int) -> np.random.Generator:
        """The random numbers for one step of a search, which are the same after a restart."""
        return np.random.default_rng([self.seed % 2**63, step])
