"""The scale on which a search models a metric."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class CostTransform:
    """Turns values into costs, lower being better, and back.

    A `ratio` scale, such as time, gives logarithms. With a `floor`, the cost is then the logarithm of its distance
    from that, which spreads out the values near the best.
    """

    sign: int
    ratio: bool
    floor: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, sign: int, stretch: float = 0.0) -> "CostTransform":
        """The floor lies `stretch` times as far below the best cost as the median lies above it; 0 gives none."""
        # A value within rounding of zero would have a logarithm that dwarfs all other differences.
        plain = cls(sign, not (values <= np.finfo(float).eps * values.max(initial=0)).any())
        if not stretch or not len(values):
            return plain
        costs = plain.costs(values)
        best = costs.min()
        gap = np.median(costs - best) or np.mean(costs - best) or 1.0
        return cls(sign, plain.ratio, best - max(stretch * gap, 1e-9 * abs(best)))

    def costs(self, values: np.ndarray) -> np.ndarray:
        costs = self.sign * (np.log(values) if self.ratio else values)
        return costs if self.floor is None else np.log(costs - self.floor)

    def costs_or_worst(self, values: np.ndarray, known: np.ndarray) -> np.ndarray:
        """The costs of the `known` values, and the worst of those in place of the others. All have the shape (n,)."""
        costs = np.full(len(values), self.costs(values[known]).max())
        costs[known] = self.costs(values[known])
        return costs

    def values(self, costs: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            signed = self.sign * (costs if self.floor is None else np.exp(costs) + self.floor)
            return np.exp(signed) if self.ratio else signed

    def relative_gain(self, cost: float, gain: float) -> float:
        """A fall of `gain` from `cost`, as a share of the value there."""
        before, after = self.values(np.array([cost, cost - gain]))
        return float(abs(after - before) / max(abs(before), abs(after), 1e-300))
