"""A factor between all values of two studies, which the machine's speed may have made as well as the program."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from influence.model.model import Model

_DEVIATIONS = 2.0
_FEWEST_SHARED = 6


@dataclass(frozen=True)
class Level:
    """The second's values are `factor` times the first's. The machine may account for a factor of up to `limit`."""

    factor: float = 1.0
    limit: float = 1.0

    @property
    def excused(self) -> float:
        """The factor that is put down to the machine."""
        return self.factor if abs(math.log(self.factor)) <= math.log(self.limit) else 1.0

    @property
    def changed(self) -> bool:
        return self.excused != self.factor


def level_of(first: Model, second: Model, shared: np.ndarray) -> Level:
    """A machine that drifted within a study differs as much between two. `shared` has positions in both `measured_`."""
    machines = [model.machine_ for model in (first, second) if model.machine_]
    if not machines or not (first.training_.positive and second.training_.positive):
        return Level()
    # Drift too faint to be removed is still part of the scatter.
    spreads = [max(machine.drift, machine.scatter / 2) for machine in machines]
    old, new = (
        np.where(model.measured_.ok, model.measured_.values, np.nan)[rows]
        for model, rows in zip((first, second), shared.T, strict=True)
    )
    if np.isfinite(old * new).sum() < _FEWEST_SHARED:
        if first.space_.to_dict()["options"] != second.space_.to_dict()["options"]:
            return Level()
        old = np.concatenate([old, first.training_.y, first.predict_codes(second.training_.matrix)])
        new = np.concatenate([new, second.predict_codes(first.training_.matrix), second.training_.y])
    valued = (old > 0) & (new > 0)
    factor = math.exp(np.median(np.log(new[valued] / old[valued]))) if valued.any() else 1.0
    return Level(factor, math.exp(min(_DEVIATIONS * math.hypot(*spreads), 700)))
