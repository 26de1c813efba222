"""A script's measurements: one value for each configuration."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from influence.core import listed
from influence.formats.measurement_readers import read_dataset
from influence.space import Space, row_keys

# These advise flags that a script does not have.
_ABOUT_COLUMNS = ("metric", "other-metrics", "inputs")


@dataclass(frozen=True, eq=False)
class MeanValues:
    """Distinct configurations (n, options), and the mean of each metric (n, metrics), the chosen one first."""

    matrix: np.ndarray
    means: pd.DataFrame

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def metric(self) -> str:
        return str(self.means.columns[0])

    @property
    def y(self) -> np.ndarray:
        return self.means[self.metric].to_numpy()

    def take(self, rows: np.ndarray) -> MeanValues:
        return MeanValues(self.matrix[rows], self.means.iloc[rows])


def load(path: Path, space: Space, metric: str | None, report: Callable[[str], None]) -> MeanValues:
    dataset = read_dataset(path, space=space, metric=metric)
    for notice in dataset.notices:
        if notice.kind not in _ABOUT_COLUMNS:
            report(str(notice))
    if extra := [option.name for option in dataset.space.options[len(space.names) :] if not option.constant]:
        report(f"{path}: the model has no {listed(extra)}, so rows that differ only in that are averaged.")
    good = dataset.status == "ok"
    matrix = dataset.matrix[good, : len(space.names)]
    groups = pd.factorize(np.array(row_keys(matrix), object))[0]
    means = pd.DataFrame(dataset.values[good], columns=[known.name for known in dataset.metrics]).groupby(groups).mean()
    return MeanValues(matrix[np.unique(groups, return_index=True)[1]], means)


def look_up(space: Space, measured: MeanValues, picks: np.ndarray, report: Callable[[str], None]) -> MeanValues:
    """A pick that was not measured gives way to a row with the same binary options and the nearest numbers."""
    numeric = np.array([option.ordered for option in space.options])
    spans = np.array([option.span for option in space.options if option.ordered], float)
    alike: dict[bytes, list[int]] = {}
    for row, key in enumerate(row_keys(measured.matrix * ~numeric)):
        alike.setdefault(key, []).append(row)
    exact = {key: row for row, key in enumerate(row_keys(measured.matrix))}
    rows, replaced = [], 0
    for pick, key, binary in zip(picks, row_keys(picks), row_keys(picks * ~numeric), strict=True):
        if key in exact:
            rows.append(exact[key])
        elif near := alike.get(binary):
            gaps = np.abs(measured.matrix[near][:, numeric] - pick[numeric]) / spans
            rows.append(near[int(np.nansum(gaps, axis=1).argmin())])
            replaced += 1
    if missing := len(picks) - len(rows) + replaced:
        report(
            f"{missing:,} of the {len(picks):,} sampled configurations were not measured: {replaced:,} are replaced "
            f"by the row with the nearest numbers, and {missing - replaced:,} are left out."
        )
    return measured.take(np.array(list(dict.fromkeys(rows)), int))
