"""A history as arrays, which is how every model-based strategy reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from influence.core import Metric
from influence.search.problem import Problem
from influence.space import Configuration
from influence.trials import Result


@dataclass(frozen=True)
class Observations:
    """One row for each of n configurations. `matrix` has the shape (n, options), and the other arrays (n,)."""

    results: Sequence[Result]
    matrix: np.ndarray
    status: np.ndarray
    values: Mapping[str, np.ndarray]  # by metric: the median of the repeats, or NaN
    repeats: np.ndarray
    feasible: np.ndarray  # measured in full, with every objective, and within the bounds

    def __len__(self) -> int:
        return len(self.matrix)

    def having(self, *statuses: str) -> np.ndarray:
        return np.logical_or.reduce([self.status == status for status in statuses])

    def costs(self, metric: Metric, among: np.ndarray | None = None) -> np.ndarray:
        """The values with lower being better. Rows not `among` those to compare, the feasible ones, get infinity."""
        return np.where(self.feasible if among is None else among, metric.sign * self.values[metric.name], np.inf)

    def thinned(self, most: int, metric: Metric) -> "Observations":
        """At most `most` rows: half are pending or the best, and the rest are spread over the history."""
        if len(self) <= most:
            return self
        order = np.argsort(np.where(self.having("pending"), -np.inf, self.costs(metric)), kind="stable")
        others = np.sort(order[most // 2 :])
        rows = np.append(order[: most // 2], others[np.linspace(0, len(others) - 1, most - most // 2).astype(int)])
        results, values = [self.results[at] for at in rows], {name: one[rows] for name, one in self.values.items()}
        return Observations(
            results, self.matrix[rows], self.status[rows], values, self.repeats[rows], self.feasible[rows]
        )


class HistoryReader:
    """Reads histories of one problem, and encodes each configuration only once."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rows: dict[int, tuple[Configuration, np.ndarray]] = {}

    def read(self, history: Sequence[Result]) -> Observations:
        problem, objectives = self._problem, [metric.name for metric in self._problem.metrics]
        matrix, names = self._encode(history), (*objectives, *problem.bounded)
        values = {name: np.array([seen.medians.get(name, np.nan) for seen in history]) for name in names}
        # A configuration whose repeat is under way keeps what is known of it.
        status = np.array(
            ["ok" if seen.status == "pending" and seen.values(objectives[0]) else seen.status for seen in history],
            dtype=str,
        )
        feasible = (status == "ok") & np.isfinite([values[name] for name in objectives]).all(axis=0)
        repeats = np.array([len(seen.values(objectives[0])) for seen in history], int)
        return Observations(
            tuple(history), matrix, status, values, repeats, feasible & problem.within_bounds(matrix, values)
        )

    def _encode(self, history: Sequence[Result]) -> np.ndarray:
        space, known = self._problem.space, self._rows
        new = {
            at: dict(seen.configuration)
            for at, seen in enumerate(history)
            if at not in known or known[at][0] != seen.configuration
        }
        if new:
            rows = space.encode([dict.fromkeys(space.names) | one for one in new.values()])
            known.update(zip(new, zip(new.values(), rows, strict=True), strict=True))
        return np.array([known[at][1] for at in range(len(history))]).reshape(len(history), len(space.options))
