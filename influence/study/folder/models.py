"""Where a study's models are kept: `model.json` for the first objective, `model.METRIC.json` for each other metric."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from influence.core import InfluenceError, Notice, pick
from influence.measure import JOURNAL, Journal, drift_notices, read_journal
from influence.model import Machine, Measured, Model, load_model
from influence.study.findings.favourites import fit_models, runs_of
from influence.study.findings.machine import machine_of
from influence.study.folder.record import MODEL, Choices, model_files, read_record


def _other(folder: Path, metric: str) -> Path:
    return folder / f"model.{quote(metric, safe='', errors='surrogatepass')[:200]}.json"


def open_model(path: Path) -> Model:
    """A model file, or the first model of a study's folder."""
    return next(iter(read_models([path]).values()))


def fit_journal(journal: Journal, choices: Choices) -> dict[str, Model]:
    """A model for each metric that has values, the first objective's first."""
    metrics = (*journal.objectives, *journal.metrics)
    models = fit_models(journal.space, journal.results, metrics, choices.seed, **choices.learning)
    if not models and journal.revision.succeeded:
        fix = "If the machine was to blame, run again with --retry-failed, or from Python in a new study."
        raise InfluenceError("every configuration has failed in some of its runs", where=journal.folder, fix=fix)
    if metrics[0].name not in models:
        fix = f"See why with: influence status {journal.folder}" if journal.folder else "Tell some measurements first."
        raise InfluenceError("no run has succeeded yet", where=journal.folder, fix=fix)
    return models


def _of_folder(folder: Path) -> list[Model]:
    """The stored models, unless the study has gone on since they were written, or stopped before."""
    stored = list(map(load_model, model_files(folder))) if (folder / MODEL).exists() else []
    if stored and not (folder / JOURNAL).is_file():
        return stored
    journal = read_journal(folder)
    metric = journal.objectives[0]
    good = sum(result.status == "ok" and metric.name in result.medians for result in journal.results)
    if stored and (stored[0].metric_.name, stored[0].metric_.goal, stored[0].rows_) == (metric.name, metric.goal, good):
        return [_with_journal(model, journal) for model in stored]
    return list(fit_journal(journal, read_record(folder)[0] or Choices()).values())


def _of_file(file: Path, wanted: Iterable[str]) -> list[Model]:
    """The model, and beside a study's `model.json` those of the wanted metrics."""
    others = filter(Path.is_file, (_other(file.parent, name) for name in wanted)) if file.name == MODEL else ()
    models = list(map(load_model, (file, *others)))
    if file.name in (MODEL, _other(file.parent, models[0].metric_.name).name) and file.with_name(JOURNAL).is_file():
        journal = read_journal(file.parent)
        return [_with_journal(model, journal) for model in models]
    return models


def _with_journal(model: Model, journal: Journal) -> Model:
    """A study's journal has every run: those made since the model was written, and those that version 1 left out."""
    if journal.space.to_dict()["options"] != model.space_.to_dict()["options"]:
        return model
    measured = Measured.of(*runs_of(model.space_, journal.results, model.metric_.name))
    # A model that was fitted to other runs and saved here keeps its own.
    return model.with_measured(measured) if (measured.find(model.measured_.matrix) >= 0).all() else model


def lost_measurements(models: Iterable[Model]) -> list[Notice]:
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


def adjustments(models: Iterable[Model]) -> list[Notice]:
    return drift_notices([model.metric_.name for model in models if model.machine_ and model.machine_.drift])


def machine_in(path: Path, metric: str) -> Machine | None:
    """What a study's folder knows of its machine. Any other source of measurements knows nothing."""
    if not (path / JOURNAL).is_file():
        return None
    journal = read_journal(path)
    return machine_of(journal.space, journal.results, metric)


def write_models(folder: Path, models: Mapping[str, Model]) -> None:
    paths = [_other(folder, name) if position else folder / MODEL for position, name in enumerate(models)]
    # The first comes last, as it stands for all of them.
    for path, model in reversed(list(zip(paths, models.values(), strict=True))):
        model.save(path)


def read_models(paths: Sequence[Path], *, first: str | None = None, wanted: Collection[str] = ()) -> dict[str, Model]:
    """Models by metric, from files and study folders. Beside a study's `model.json`, `wanted` metrics are found too."""
    models: dict[str, Model] = {}
    for path in paths:
        found = _of_folder(path) if path.is_dir() else _of_file(path, filter(None, (*sorted(wanted), first)))
        if not path.is_dir() and found[0].metric_.name in models and paths[0].parent != path.parent:
            raise InfluenceError(f"a second model of {found[0].metric_.name}", where=path, fix="Name one a metric.")
        for model in found:
            if models and model.space_.to_dict()["options"] != next(iter(models.values())).space_.to_dict()["options"]:
                cause = f"its options differ from those of {paths[0]}"
                raise InfluenceError(cause, where=path, fix="Fit all the models with the same --space.")
            models.setdefault(model.metric_.name, model)
    return models if first is None else {first: pick(models, first, "metric"), **models}
