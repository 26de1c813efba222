"""The machine's part in a study's runs, summed up for its models."""

import math
import statistics
from collections.abc import Sequence

from influence.core import Noise
from influence.model import Machine
from influence.space import Space
from influence.trials import Result


def machine_of(space: Space, history: Sequence[Result], metric: str) -> Machine | None:
    """None for a metric that repeats exactly, was never repeated, or has no ratios."""
    groups = [[run for run in seen.counted if metric in run.metrics] for seen in history if seen.status == "ok"]
    values = [[run.metrics[metric] for run in runs] for runs in groups]
    if not (noise := Noise.of(values)).variance or not noise.relative:
        return None
    scatter = Noise.robust(values, relative=True).deviation or noise.deviation
    from influence.drift import hidden_effects

    factors = [math.log(run.drift[metric].factor) for runs in groups for run in runs if metric in run.drift]
    drift = statistics.pstdev(factors) if factors else 0.0
    return Machine(scatter, drift, hidden_effects(space, history, metric, scatter))
