"""The model file: versioned JSON that holds the space, the predictor and what a report needs."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from msgspec import ValidationError, convert

from influence.core import (
    InfluenceError,
    Metric,
    Notice,
    PathLike,
    __version__,
    located,
    read_versioned,
    write_versioned,
)
from influence.model.coverage.measured import Measured
from influence.model.coverage.support import Support
from influence.model.fitted import Fitted
from influence.model.formula import Formula
from influence.model.learners import find_learner
from influence.model.training import FitSettings, Training
from influence.model.uncertainty.inference import COLUMNS
from influence.model.uncertainty.intervals import Intervals
from influence.space import Space, pack, unpack

VERSION = 2
_NUMBERS = ("coefficient", "std_error", "low", "high", "stability", "share")


def write_model(path: PathLike, fitted: Fitted) -> None:
    learner, training = fitted.learner, fitted.training
    kept = training.some(learner.saved_rows)
    body = {
        "written_by": __version__,
        "learner": fitted.name,
        "settings": asdict(fitted.settings),
        "metric": asdict(fitted.metric),
        "rows": fitted.rows,
        **_without_nan({"cv_error_pct": fitted.cv_error_pct, "noise_pct": fitted.noise_pct, "terms": fitted.terms}),
        "notices": [asdict(notice) for notice in fitted.notices],
        "predictor": learner.to_dict(),
        "nearest_formula": None if learner.formula else fitted.formula.to_dict(),
        "intervals": fitted.intervals.to_dict(),
        "measured_range": fitted.support.to_dict(),
        "columns": list(training.space.names),
        "space": training.space.to_dict(rows=learner.saves_table),
        "measurements": {
            **training.take(kept).to_dict(),
            "held_out": pack(fitted.held_out[kept]),
            "outliers": np.flatnonzero(fitted.outliers[kept]).tolist(),
        },
        "measured": fitted.measured.to_dict(training.space.rows if learner.saves_table else None),
    }
    write_versioned(path, "model", VERSION, body)


def read_model(path: PathLike) -> Fitted:
    document = read_versioned(path, "model", VERSION)
    with located(path):
        try:
            return _fitted(document)
        except InfluenceError:
            raise
        except (ValidationError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InfluenceError(f"the model is damaged ({cause})", fix="Restore it, or fit it again.") from None


def _fitted(document: Mapping[str, Any]) -> Fitted:
    json.dumps(document, allow_nan=False)  # refuses NaN and infinity, which Python's reader lets through
    space, rows = _space(document), document["measurements"]
    training = Training.from_dict(rows, space)
    held_out = unpack(rows["held_out"]).reshape(len(training))
    settings, metric = convert(document["settings"], FitSettings), convert(document["metric"], Metric)
    learner = find_learner(document["learner"]).from_dict(document["predictor"], space)
    noise = convert(document["noise_pct"], float | None)
    # Version 1 kept no failures, and of the values only the rows for its report.
    first = document["version"] == 1
    measured = Measured.of_training(training) if first else Measured.from_dict(document["measured"], space)
    fitted = Fitted(document["learner"], learner, training, settings, metric, int(document["rows"]), measured, noise)
    fitted.formula = learner.formula or Formula.from_dict(document["nearest_formula"], space)
    fitted.held_out, fitted.cv_error_pct = held_out, _number(document["cv_error_pct"])
    fitted.outliers = np.isin(np.arange(len(training)), convert(rows["outliers"], list[int]))
    fitted.intervals = Intervals.from_dict(document["intervals"], space)
    fitted.support = Support.from_dict(document["measured_range"], space)
    fitted.notices = convert(document["notices"], list[Notice])
    fitted.terms = [_term(row, space) for row in document["terms"]]
    if len(fitted.terms) != len(fitted.formula.groups()) + 1:
        raise ValueError("the table of terms does not match the formula")
    return fitted


def _space(document: Mapping[str, Any]) -> Space:
    """The stored rows go by the order of the options, which a tool that sorts keys would change."""
    stored = document["space"]
    return Space.from_dict(stored | {"options": {name: stored["options"][name] for name in document["columns"]}})


def _term(stored: Mapping[str, Any], space: Space) -> dict[str, Any]:
    row = _entry(stored, [column for column in COLUMNS if column not in ("options", "levels")])
    names = ["level", "coefficient", "effect", "std_error", "low", "high"]
    levels = stored["levels"] and [_entry(entry, names) for entry in stored["levels"]]
    return row | {"options": [space[name].name for name in stored["options"]], "levels": levels or None}


def _entry(stored: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: _number(stored[name]) if name in _NUMBERS else str(stored[name]) for name in names}


def _number(stored: Any) -> float:
    return math.nan if stored is None else float(stored)


def _without_nan(value: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(value), parse_constant=lambda _: None)
