"""A history as arrays, which is how every model-based strategy reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from influence.core import Metric
from influence.search.strategy import Problem
from influence.space import Configuration, Space, differ
from influence.trials import Result


@dataclass(frozen=True)
class Evidence:
    """One row for each observation. A value is the median of the repeats, or NaN."""

    matrix: np.ndarray
    status: np.ndarray
    values: Mapping[str, np.ndarray]
    repeats: np.ndarray
    feasible: np.ndarray  # measured in full, with every objective, and within the bounds

    def __len__(self) -> int:
        return len(self.matrix)

    def having(self, *statuses: str) -> np.ndarray:
        return np.isin(self.status, statuses)

    def costs(self, metric: Metric, among: np.ndarray) -> np.ndarray:
        """The values with lower being better, and infinity for the rows that are not `among` those to compare."""
        return np.where(among, metric.sign * self.values[metric.name], np.inf)

    def thinned(self, most: int, metric: Metric) -> "Evidence":
        """At most `most` rows: half are pending or the best, and the rest are spread over the history."""
        if len(self) <= most:
            return self
        costs = self.costs(metric, self.feasible)
        order = np.argsort(np.where(self.having("pending"), -np.inf, costs), kind="stable")
        others = np.sort(order[most // 2 :])
        rows = np.append(order[: most // 2], others[np.linspace(0, len(others) - 1, most - most // 2).astype(int)])
        values = {name: column[rows] for name, column in self.values.items()}
        return Evidence(self.matrix[rows], self.status[rows], values, self.repeats[rows], self.feasible[rows])


class EvidenceReader:
    """Reads histories of one problem, and encodes each configuration only once."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rows: dict[int, tuple[Configuration, np.ndarray]] = {}

    def read(self, history: Sequence[Result]) -> Evidence:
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
        return Evidence(matrix, status, values, repeats, feasible & problem.within_bounds(matrix, values))

    def _encode(self, history: Sequence[Result]) -> np.ndarray:
        space, rows = self._problem.space, []
        for at, seen in enumerate(history):
            if at not in self._rows or self._rows[at][0] != seen.configuration:
                row = space.encode([dict.fromkeys(space.names) | seen.configuration])[0]
                self._rows[at] = dict(seen.configuration), row
            rows.append(self._rows[at][1])
        return np.array(rows).reshape(len(rows), len(space.options))


def at_setting(space: Space, matrix: np.ndarray, setting: Configuration) -> np.ndarray:
    """Which rows have this setting of the inputs."""
    codes = np.array([space[name].code(value) for name, value in setting.items()])
    own = matrix[:, [space.index(name) for name in setting]]
    return np.all(~differ(own, codes), axis=1)


def is_ratio_scale(values: np.ndarray) -> bool:
    """Whether a metric is compared by ratios, as times are. One that reaches zero is compared by differences."""
    return not (values <= 0).any()


def step_generator(problem: Problem, step: int) -> np.random.Generator:
    """Chance for one step of a search, which is the same after a restart."""
    return np.random.default_rng([problem.seed % 2**63, step])
