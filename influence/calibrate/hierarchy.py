"""Finding a machine's levels, such as socket, node and rack, from the latencies between its processes."""

from typing import NamedTuple

import numpy as np

from influence.core import InfluenceError

MAX_PROCESSES = 4096
TOLERANCE = 0.3

_FEWEST_PAIRS = 3


class Hierarchy(NamedTuple):
    """`groups[l]` gives each process its group at level l, innermost first. The last level is one group."""

    groups: tuple[np.ndarray, ...]

    def level_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The innermost level that joins each pair."""
        return np.sum([group[first] != group[second] for group in self.groups], axis=0)


def find_hierarchy(latency: np.ndarray, tolerance: float = TOLERANCE) -> Hierarchy:
    """Join the nearest groups in turn. A new level begins where the latency jumps by more than the tolerance.

    `latency` is a symmetric matrix, with NaN for pairs that were not measured.
    """
    from scipy.cluster.hierarchy import cophenet, fcluster, linkage
    from scipy.spatial.distance import squareform

    logs = np.log(squareform(latency, checks=False))
    measured = ~np.isnan(logs)
    distances = logs - logs[measured].min()
    if not measured.all():
        # A missing pair is as far apart as the slowest link on the best path between the two.
        apart = distances[measured].max() + 1
        paths = cophenet(linkage(np.where(measured, distances, apart), "single"))
        if (paths == apart).any():
            raise InfluenceError(
                "the measured pairs do not connect all processes", fix="Measure a pair between the separate groups."
            )
        distances = np.where(measured, distances, paths)
    tree = linkage(distances, "average")
    heights, joined = tree[:, 2], cophenet(tree)[measured]
    cuts = heights[:-1][np.diff(heights) > np.log1p(tolerance)].tolist()
    # One disturbed pair is not a level, unless the machine is so small that it has few others.
    fewest = min(_FEWEST_PAIRS, max(1, len(latency) // 4))
    kept: list[float] = []
    for cut in cuts:
        if fewest <= ((joined > max(kept, default=-1)) & (joined <= cut)).sum() and fewest <= (joined > cut).sum():
            kept.append(cut)
    return Hierarchy(tuple(_in_order(fcluster(tree, cut, "distance")) for cut in [*kept, heights[-1]]))


def _in_order(labels: np.ndarray) -> np.ndarray:
    """Number the groups from 0, by their first processes."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
