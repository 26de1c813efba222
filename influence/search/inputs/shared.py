"""Which configuration has been run on which input."""

import numpy as np

from influence.search.inputs.settings import InputSettings
from influence.search.observations import Observations
from influence.space import row_key, row_keys


class SharedConfigurations:
    """The c configurations that were run on some input and are valid on all s.

    Attributes:
        rows: Each at every setting, (c, s, options).
        merged: One row for each, (c, options).
        at: Where each of those is among the observations, (c, s), or -1.
        status: Theirs, (c, s), or "" if they were not run.
        counted: The settings at which any run has succeeded, (s,). One where all fail tells none from another.
        alive: Those that have neither failed nor broken a bound at such a setting, (c,).
        confirmed: Those that are alive, and have been run to the end at every setting, (c,).
    """

    def __init__(self, settings: InputSettings, observed: Observations) -> None:
        where = settings.of(observed.matrix)
        rows = settings.spread(observed.matrix[where >= 0])
        rows = rows[list({row_key(row): at for at, row in enumerate(rows)}.values())]
        self.rows = rows = rows[settings.space.valid(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2]).all(1)]
        positions = {key: at for at, key in enumerate(row_keys(observed.matrix))}
        keys = row_keys(rows.reshape(-1, rows.shape[2]))
        self.at = np.array([positions.get(key, -1) for key in keys], int).reshape(rows.shape[:2])
        self.status = np.append(observed.status, "")[self.at]
        self.counted = np.isin(np.arange(len(settings)), where[observed.having("ok")])
        feasible = np.append(observed.feasible, False)[self.at]
        unsettled = np.isin(self.status, ("", "pending", "stopped"))
        self.alive = (feasible | unsettled)[:, self.counted].all(axis=1) & self.counted.any()
        self.confirmed = self.alive & ~unsettled.any(axis=1)
        self.merged = settings.merged(rows)
