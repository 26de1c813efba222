"""The Pareto front of several costs."""

import numpy as np


def non_dominated(costs: np.ndarray) -> np.ndarray:
    """Which rows no other row beats: at least as low in every column, and lower in one."""
    kept = np.zeros(len(costs), bool)
    left = np.lexsort(costs.T[::-1])
    while len(left):
        first, rest = costs[left[0]], costs[left]
        kept[left[(rest == first).all(axis=1)]] = True
        left = left[1:][(rest[1:] < first).any(axis=1)]
    return kept
