"""Where a study's models are kept: `model.json` for the first objective, `model.METRIC.json` for each other metric."""

import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

from influence.api.study import observe
from influence.core.errors import InfluenceError, pick
from influence.core.notices import Notice
from influence.measure.journal.reader import JOURNAL, read_journal
from influence.model.estimator import InfluenceRegressor, load_model
from influence.model.measured import Measured
from influence.search.strategy import Observation
from influence.space.space import Space
from influence.study.favourites import runs_of

MODEL = "model.json"

_History = tuple[Space, list[Observation]]


def _other(folder: Path, metric: str) -> Path:
    return folder / f"model.{quote(metric, safe='', errors='surrogatepass')[:200]}.json"


def open_model(path: Path) -> InfluenceRegressor:
    """A model file, or the first model in a study's folder."""
    file = _first(path) if path.is_dir() else path
    return _with_journal(load_model(file), file, _history)


def _history(folder: Path) -> _History:
    journal = read_journal(folder)
    return journal.space, list(map(observe, journal.results))


def _with_journal(model: InfluenceRegressor, file: Path, history_of: Callable[[Path], _History]) -> InfluenceRegressor:
    """A study's journal has every run: those made since the model was written, and those that version 1 left out."""
    folder, space, metric = file.parent, model.space_, model.metric_.name
    if file.name not in (MODEL, _other(folder, metric).name) or not (folder / JOURNAL).is_file():
        return model
    journal_space, history = history_of(folder)
    if journal_space.to_dict()["options"] != space.to_dict()["options"]:
        return model
    measured = Measured.of(*runs_of(space, history, metric))
    # A model that was fitted to other runs and saved here keeps its own.
    return model.with_measured(measured) if (measured.find(model.measured_.matrix) >= 0).all() else model


def lost_measurements(models: Iterable[InfluenceRegressor]) -> list[Notice]:
    """Version 1 of the model file kept only some of many measurements."""
    return [
        Notice(
            "old-model",
            f"The model of {model.metric_.name} was saved with {len(model.measured_):,} of its {model.rows_:,} values.",
            "Fit it again, so that all of them count.",
        )
        for model in models
        if len(model.measured_) < model.rows_
    ]


def _first(folder: Path) -> Path:
    if not (folder / MODEL).exists():
        fix = f"If it has measurements, make one: influence fit {shlex.quote(str(folder))} -o model.json"
        raise InfluenceError("this folder has no model", where=folder, fix=fix)
    return folder / MODEL


def model_files(folder: Path) -> list[Path]:
    return [*folder.glob(MODEL), *sorted(folder.glob("model.*.json"))]


def write_models(folder: Path, models: Mapping[str, InfluenceRegressor]) -> None:
    paths = [_other(folder, name) if position else folder / MODEL for position, name in enumerate(models)]
    for path, model in zip(paths, models.values(), strict=True):
        model.save(path)


def read_models(
    paths: Sequence[Path], *, first: str | None = None, wanted: Collection[str] = ()
) -> dict[str, InfluenceRegressor]:
    """Models by metric, from files and study folders. Beside a study's `model.json`, `wanted` metrics are found too."""
    models: dict[str, InfluenceRegressor] = {}
    history_of = cache(_history)
    for path in paths:
        files = [path]
        if path.is_dir():
            files = [_first(path), *model_files(path)[1:]]
        elif path.name == MODEL:
            others = (_other(path.parent, name) for name in (*sorted(wanted), first) if name)
            files += [file for file in others if file.is_file()]
        for file in files:
            model = _with_journal(load_model(file), file, history_of)
            if models and model.space_.to_dict()["options"] != next(iter(models.values())).space_.to_dict()["options"]:
                cause = f"its options differ from those of {paths[0]}"
                raise InfluenceError(cause, where=file, fix="Fit all the models with the same --space.")
            if file == path and model.metric_.name in models and paths[0].parent != path.parent:
                raise InfluenceError(f"a second model of {model.metric_.name}", where=file, fix="Name one a metric.")
            models.setdefault(model.metric_.name, model)
    return models if first is None else {first: pick(models, first, "metric"), **models}
