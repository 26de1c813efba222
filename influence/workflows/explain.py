"""From a saved model to why two configurations differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, Notice, listed, located
from influence.formats import read_configurations
from influence.model import InfluenceRegressor, Part, parts_of_difference
from influence.optimize import Candidate, candidates_of
from influence.space import Configuration, Space


@dataclass(frozen=True)
class Explanation:
    """Two configurations, each with its prediction and 90% interval, and the parts of their difference."""

    candidates: list[Candidate]
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    parts: list[Part]
    notices: list[Notice]

    @property
    def configurations(self) -> list[Configuration]:
        return [candidate.configuration for candidate in self.candidates]


def explain(
    model: InfluenceRegressor, table: Path | None, fix: Mapping[str, str], against: Mapping[str, str]
) -> Explanation:
    """Explain the rows of `table`, or the default with `fix` set. The other is it with `against`, or the default."""
    space = model.space_
    # A model of a table can be asked about combinations that are not among its rows.
    free = space if space.rows is None else Space.from_dict(space.to_dict(rows=False))
    notices: list[Notice] = []
    if table is None:
        configurations = [_completed(free, fix, space.default, "--fix")]
    else:
        read = read_configurations(table, space)
        if fix or not 1 <= len(read.matrix) <= 2 - bool(against):
            raise InfluenceError(
                "explain compares two configurations",
                where=table,
                fix="Give a table of two rows; or one row or --fix, with --against or against the default.",
            )
        configurations, notices = space.decode(read.matrix), list(read.notices)
    if len(configurations) == 1:
        configurations.append(_completed(free, against, configurations[0], "--against") if against else space.default)
    rows = space.encode(configurations)
    where = ("this configuration", "the other configuration").__getitem__
    model.support_.require_levels(space, rows, where)
    notices += model.support_.notices(space, rows, where)
    candidates = candidates_of({model.metric_.name: model}, rows)
    low, high = model.interval_codes(rows)
    return Explanation(candidates, model.predict_codes(rows), low, high, parts_of_difference(model, rows), notices)


def _completed(space: Space, partial: Mapping[str, str], near: Configuration, flag: str) -> Configuration:
    with located(flag):
        found = space.closest(partial, near)
        if found is None:
            broken = listed(space.violations(near | space.accept(partial)))
            raise InfluenceError(f"no valid configuration has these values; they break {broken}", fix="Change one.")
    return found
