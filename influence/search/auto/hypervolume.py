"""Several objectives: what a run is expected to add to the volume that the Pareto front dominates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from influence.optimize import non_dominated
from influence.search.auto.surrogate import Surrogate


@dataclass(frozen=True)
class FrontParameters:
    """The tuned numbers of `ExpectedHypervolumeImprovement`."""

    # How far the reference point lies behind the front's worst costs. The further, the more its ends are worth.
    margin: float = 0.2  # of the front's extent
    least_margin: float = 0.25  # standard deviations of the measured costs
    far_margin: float = 2.0  # the same, for a run that looks beyond the ends
    far_every: int = 3  # runs
    # Limits on the work
    most_rows: int = 1500
    most_boxes: int = 400


FRONT = FrontParameters()


class ExpectedHypervolumeImprovement:
    """A gap in the front is worth its area, so the runs spread along it.

    The front is that of the posterior means at the `incumbents`. The objectives are taken to be independent, which
    makes the expectation over a box a product.
    """

    def __init__(self, surrogates: Sequence[Surrogate], incumbents: np.ndarray, std_factor: float) -> None:
        self._surrogates, self._std_factor = surrogates, std_factor
        self._units = np.array([surrogate.spread or 1.0 for surrogate in surrogates])
        costs = self._predict(incumbents)[0]
        self._front = costs[non_dominated(costs)]
        least = FRONT.least_margin if len(incumbents) % FRONT.far_every else FRONT.far_margin
        margin = np.maximum(FRONT.margin * np.ptp(self._front, axis=0), least)
        self._reference = self._front.max(axis=0) + margin
        self._boxes = undominated_boxes(self._front, self._reference, FRONT.most_boxes)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        """Its logarithm at m rows, (m,). Only the rows that may pass the front furthest are worked out."""
        mean, std = self._predict(matrix)
        std = self._std_factor * std
        lead = self._lead(mean - 2 * std)
        rows = np.argsort(-lead)[: FRONT.most_rows]
        expected = 1e-12 * np.exp(np.clip(lead, -30, 5))  # ranks the others, and those whose value underflows
        expected[rows] += expected_volume(mean[rows], std[rows], self._boxes)
        return np.log(expected)

    def relative(self, log_improvement: float) -> float:
        """The share of the best value by which the whole front would have to move in one objective, to add as much."""
        best = self._front.min(axis=0)
        extent = self._reference - best
        shifts = np.exp(log_improvement) / extent.prod() * extent
        each = zip(self._surrogates, best * self._units, shifts * self._units, strict=True)
        return max(surrogate.transform.relative_gain(cost, shift) for surrogate, cost, shift in each)

    def _predict(self, matrix: np.ndarray) -> np.ndarray:
        """The means and the standard deviations, (2, m, objectives)."""
        return np.stack([one.process.predict_with_std(matrix) for one in self._surrogates], axis=-1) / self._units

    def _lead(self, costs: np.ndarray) -> np.ndarray:
        """How far m costs, (m, objectives), could all rise before they would add no volume, (m,)."""
        columns = costs.T.copy()
        lead = (self._reference[:, None] - columns).min(axis=0)
        for point in self._front:
            np.minimum(lead, (point[:, None] - columns).max(axis=0), out=lead)
        return lead


def undominated_boxes(front: np.ndarray, reference: np.ndarray, most: int) -> np.ndarray:
    """Disjoint boxes that fill what lies below the reference and is not dominated, (2, boxes, objectives).

    The lower corners come first, and may be at minus infinity. Of more than `most` boxes, the smallest are dropped.
    """
    boxes = np.array([[np.full(len(reference), -np.inf)], [reference]])
    floor = 2 * front.min(axis=0) - reference
    for point in front[np.argsort(front[:, 0])]:
        touched = (boxes[1] > point).all(axis=1)
        pieces, rest = [boxes[:, ~touched]], boxes[:, touched]
        for axis, value in enumerate(point):
            pieces.append(below := rest[:, rest[0, :, axis] < value])
            below[1, :, axis] = value
            rest[0, :, axis] = np.maximum(rest[0, :, axis], value)
        boxes = np.concatenate(pieces, axis=1)
        if boxes.shape[1] > most:
            boxes = boxes[:, np.argsort(-(boxes[1] - np.maximum(boxes[0], floor)).prod(axis=1))[:most]]
    return boxes


def expected_volume(mean: np.ndarray, std: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The volume of the boxes that each of m normal predictions, (m, objectives), is expected to dominate, (m,)."""
    volumes = np.ones((len(mean), boxes.shape[1]))
    for axis in range(mean.shape[1]):
        edges, at = np.unique(boxes[:, :, axis].ravel(), return_inverse=True)
        z = np.maximum((edges - mean[:, [axis]]) / std[:, [axis]], -30)
        shortfall = std[:, [axis]] * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
        lower, upper = at.reshape(2, -1)
        volumes *= np.maximum(shortfall[:, upper] - shortfall[:, lower], 0)
    return volumes.sum(axis=1)


def runs_since_gain(costs: np.ndarray, min_gain: float) -> int:
    """How many of n runs, (n, objectives), have come since each point of the front was matched to within `min_gain`.

    That is a share of its costs. A run that does not compete has infinite ones. One objective's front is its best.
    """
    front = costs[non_dominated(costs)]
    close = (costs <= (front + min_gain * np.abs(front))[:, None]).all(axis=2)
    return len(costs) - 1 - int(close.argmax(axis=1).max())
