"""From a model to predictions for a file of configurations."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from influence.core import InfluenceError, Metric, Notice, listed
from influence.formats import read_configurations
from influence.study import lost_measurements, open_model

if TYPE_CHECKING:
    import pandas as pd


_ADDED = ("predicted", "low", "high")
_LIKELY = "likely to fail"


@dataclass(frozen=True)
class Predictions:
    """The user's rows, in their order, followed by columns from `added`. A selector has no `metric`."""

    frame: pd.DataFrame
    added: dict[str, Any]
    notices: tuple[Notice, ...] = ()
    metric: Metric | None = None


def predict_file(model_path: Path, configurations: Path, level: float = 0.9) -> Predictions:
    model = open_model(model_path)
    space = model.space_
    if clash := [name for name in _ADDED if name in space]:
        raise InfluenceError(
            f"an option is named {clash[0]!r}, as a column that predict adds", fix="Rename the option."
        )
    rows = read_configurations(configurations, space)
    known, failures = model.measured_.at(rows.matrix), model.neighbours_.failures(rows.matrix)
    sound = np.flatnonzero(failures == "")  # a level that only ever failed is marked, not refused
    model.support_.require_levels(space, rows.matrix[sound], lambda row: rows.where(sound[row]))
    notices = [*rows.notices, *lost_measurements([model]), *model.notices_for(rows.matrix, rows.where)]
    broken = np.flatnonzero(~space.rules.satisfied(rows.matrix))
    if len(broken):
        names = listed(space.violations(space.decode(rows.matrix[broken[:1]])[0]), 3)
        message = f"{len(broken):,} of {len(rows.matrix):,} rows are not valid. {rows.where(broken[0])} breaks {names}."
        notices.append(Notice("invalid", message, "Their predictions mean little."))
    if replaced := [name for name in _ADDED if name in rows.frame.columns]:
        notices.append(Notice("replaced", f"The file's columns {listed(replaced)} are replaced in the output."))
    values = model.predict_codes(rows.matrix), *model.interval_codes(rows.matrix, level)
    unknown = model.support_.unknown_level(space, rows.matrix)
    added = {name: np.where(unknown, np.nan, column) for name, column in zip(_ADDED, values, strict=True)}
    frame = rows.frame.drop(columns=replaced).assign(**added)
    added["measured"] = np.where(known.ok, known.values, np.nan)
    added["outcome"] = np.select([failures == "likely", known.status != ""], [_LIKELY, known.status], "")
    for name, telling in (("measured", known.ok), ("outcome", ~np.isin(added["outcome"], ("", "ok")))):
        if telling.any():
            frame[_free_name(name, frame.columns)] = added[name]
    return Predictions(frame, added, tuple(notices), model.metric_)


def _free_name(name: str, taken: Container[str]) -> str:
    """The user's own column of that name may hold measurements, so it stays."""
    return _free_name(f"model_{name}", taken) if name in taken else name
