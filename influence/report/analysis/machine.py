"""The machine's speed over a study, from the factors of its runs."""

from dataclasses import dataclass

import numpy as np

from influence.study import Outcome
from influence.trials import Purpose


@dataclass(frozen=True)
class Speeds:
    """Each array has one entry for each run, in the order of their starts. A speed of 1 is the study's average.

    `errors` are the standard errors of the logarithms. `shown` is the speed that a run shows beside the other runs of
    its configuration, or NaN without any.
    """

    speeds: np.ndarray
    errors: np.ndarray
    shown: np.ndarray
    reference: np.ndarray
    nodes: np.ndarray

    @property
    def usual_range(self) -> tuple[float, float]:
        """That of nine runs in ten."""
        low, high = np.quantile(self.speeds, [0.05, 0.95])
        return float(low), float(high)

    @property
    def by_node(self) -> list[float]:
        return [float(np.exp(np.log(self.speeds[self.nodes == node]).mean())) for node in np.unique(self.nodes)]


def speeds_of(outcome: Outcome) -> Speeds | None:
    """None if no drift was removed from the first objective."""
    name, power = outcome.metric.name, -outcome.metric.sign
    runs = sorted((run for run in outcome.measurements if name in run.drift), key=lambda run: (run.started, run.id))
    if not runs:
        return None
    repeated = (result for result in outcome.results if result.status == "ok" and len(result.values(name)) > 1)
    ratios = {
        run.id: run.metrics[name] / result.medians[name]
        for result in repeated
        for run in result.counted
        if name in run.metrics
    }
    factors, errors = np.array([run.drift[name] for run in runs]).T
    return Speeds(
        factors**power,
        errors,
        np.array([ratios.get(run.id, np.nan) for run in runs]) ** power,
        np.array([run.purpose == Purpose.REFERENCE for run in runs]),
        np.array([str(run.extra.get("node")) for run in runs]),
    )
