"""The model file: versioned JSON that holds the space, the predictor and what a report needs."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, ValidationError, convert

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
from influence.model.formula import Formula
from influence.model.learners import find_learner
from influence.model.machine import Machine
from influence.model.model import Model
from influence.model.training import FitSettings, Training
from influence.model.uncertainty.inference import COLUMNS
from influence.model.uncertainty.intervals import Intervals
from influence.space import Space, pack, unpack

VERSION = 2
_NUMBERS = ("coefficient", "std_error", "low", "high", "stability", "share")


def write_model(path: PathLike, model: Model) -> None:
    learner, training = model.learner_, model.training_
    kept = training.some(learner.saved_rows)
    body = {
        "written_by": __version__,
        "learner": model.learner_name_,
        "settings": asdict(model.settings_),
        "metric": asdict(model.metric_),
        "rows": model.rows_,
        "stopped": model.stopped_,
        "cv_error_pct": _without_nan(model._cv_error_pct),
        "space_factor": model.space_factor_,
        "noise_pct": model.noise_pct_,
        "machine": model.machine_ and asdict(model.machine_),
        "terms": _without_nan(model.term_rows_),
        "notices": [asdict(notice) for notice in model.notices_],
        "predictor": learner.to_dict(),
        "nearest_formula": None if learner.formula else model.formula_.to_dict(),
        "intervals": model.intervals_.to_dict(),
        "measured_range": model.support_.to_dict(),
        "columns": list(training.space.names),
        "space": training.space.to_dict(rows=learner.saves_table),
        "measurements": {
            **training.take(kept).to_dict(),
            "held_out": pack(model.held_out_[kept]),
            "outliers": np.flatnonzero(model.outliers_[kept]).tolist(),
        },
        "measured": model.measured_.to_dict(training.space.rows if learner.saves_table else None),
    }
    write_versioned(path, "model", VERSION, body)


def load_model(path: PathLike) -> Model:
    document = read_versioned(path, "model", VERSION)
    with located(path):
        try:
            return _restore(document)
        except InfluenceError:
            raise
        except (ValidationError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise InfluenceError(f"the model is damaged ({cause})", fix="Restore it, or fit it again.") from None


def _restore(document: Mapping[str, Any]) -> Model:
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
    stopped = convert(document.get("stopped", 0), Annotated[int, Meta(ge=0)])
    machine = convert(document.get("machine"), Machine | None)
    model = Model(document["learner"], learner, training, settings, metric, measured, noise, stopped, machine)
    model.rows_ = int(document["rows"])
    formula = learner.formula or Formula.from_dict(document["nearest_formula"], space)
    model.formula_ = formula.with_floor(model._floor)
    model.held_out_, model._cv_error_pct = held_out, _number(document["cv_error_pct"])
    model.space_factor_ = convert(document.get("space_factor"), Annotated[float, Meta(gt=0)] | None)
    model.outliers_ = np.isin(np.arange(len(training)), convert(rows["outliers"], list[int]))
    model.intervals_ = Intervals.from_dict(document["intervals"], space)
    model.support_ = Support.from_dict(document["measured_range"], space)
    model.notices_ = convert(document["notices"], list[Notice])
    model.term_rows_ = [_term(row, space) for row in document["terms"]]
    if len(model.term_rows_) != len(model.formula_.groups()) + 1:
        raise ValueError("the table of terms does not match the formula")
    return model


def _space(document: Mapping[str, Any]) -> Space:
    """The stored rows go by the order of the options, which a tool that sorts keys would change."""
    stored = document["space"]
    return Space.from_dict(stored | {"options": {name: stored["options"][name] for name in document["columns"]}})


def _term(stored: Mapping[str, Any], space: Space) -> dict[str, Any]:
    row = _entry(stored, [column for column in COLUMNS if column not in ("options", "levels", "per")])
    names = ["level", "coefficient", "effect", "std_error", "low", "high"]
    levels = stored["levels"] and [_entry(entry, names) for entry in stored["levels"]]
    return row | {"options": [space[name].name for name in stored["options"]], "levels": levels or None}


def _entry(stored: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    per = convert(stored.get("per", 1.0), Annotated[float, Meta(gt=0)])
    return {name: _number(stored[name]) if name in _NUMBERS else str(stored[name]) for name in names} | {"per": per}


def _number(stored: Any) -> float:
    return math.nan if stored is None else float(stored)


def _without_nan(value: object) -> Any:
    return json.loads(json.dumps(value), parse_constant=lambda _: None)
