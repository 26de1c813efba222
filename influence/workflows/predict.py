"""From a model to predictions for a file of configurations."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from influence.core.errors import InfluenceError, listed
from influence.core.files import stored_kind
from influence.core.notices import Notice
from influence.formats.datasets import read_configurations
from influence.workflows.folder import open_model

if TYPE_CHECKING:
    import pandas as pd

_ADDED = ("predicted", "low", "high")


@dataclass(frozen=True)
class Predictions:
    """The user's rows, in their order, followed by the columns named in `added`."""

    frame: pd.DataFrame
    added: tuple[str, ...]
    notices: tuple[Notice, ...] = ()


def predict_file(model_path: Path, configurations: Path, level: float = 0.9) -> Predictions:
    """Predict with a model, or choose with a selector."""
    if stored_kind(model_path) == "selector":
        from influence.workflows.select import predict_choices

        frame, said = predict_choices(model_path, configurations)
        return Predictions(frame, ("choice",), tuple(said))
    model = open_model(model_path)
    space = model.space_
    if clash := [name for name in _ADDED if name in space]:
        raise InfluenceError(
            f"an option is named {clash[0]!r}, as a column that predict adds", fix="Rename the option."
        )
    rows = read_configurations(configurations, space)
    notices = [*rows.notices, *model.check_codes(rows.matrix, rows.where)]
    broken = np.flatnonzero(~space.rules.satisfied(rows.matrix))
    if len(broken):
        names = listed(space.violations(space.decode(rows.matrix[broken[:1]])[0]), 3)
        message = f"{len(broken):,} of {len(rows.matrix):,} rows are not valid. {rows.where(broken[0])} breaks {names}."
        notices.append(Notice("invalid", message, "Their predictions mean little."))
    if replaced := [name for name in _ADDED if name in rows.frame.columns]:
        notices.append(Notice("replaced", f"The file's columns {listed(replaced)} are replaced in the output."))
    values = model.predict_codes(rows.matrix), *model.interval_codes(rows.matrix, level)
    frame = rows.frame.drop(columns=replaced).assign(**dict(zip(_ADDED, values, strict=True)))
    return Predictions(frame, _ADDED, tuple(notices))
