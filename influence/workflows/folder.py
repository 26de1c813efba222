"""Where a study's models are kept: `model.json` for the first objective, `model.METRIC.json` for each other metric."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from influence.core.errors import InfluenceError, pick
from influence.model.estimator import InfluenceRegressor, load_model

MODEL = "model.json"


def _other(folder: Path, metric: str) -> Path:
    return folder / f"model.{quote(metric, safe='', errors='surrogatepass')[:200]}.json"


def open_model(path: Path) -> InfluenceRegressor:
    """A model file, or the first model in a study's folder."""
    return load_model(_first(path) if path.is_dir() else path)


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
    for path in paths:
        files = [path]
        if path.is_dir():
            files = [_first(path), *model_files(path)[1:]]
        elif path.name == MODEL:
            others = (_other(path.parent, name) for name in (*sorted(wanted), first) if name)
            files += [file for file in others if file.is_file()]
        for file in files:
            model = load_model(file)
            if models and model.space_.to_dict()["options"] != next(iter(models.values())).space_.to_dict()["options"]:
                cause = f"its options differ from those of {paths[0]}"
                raise InfluenceError(cause, where=file, fix="Fit all the models with the same --space.")
            if file == path and model.metric_.name in models and paths[0].parent != path.parent:
                raise InfluenceError(f"a second model of {model.metric_.name}", where=file, fix="Name one a metric.")
            models.setdefault(model.metric_.name, model)
    return models if first is None else {first: pick(models, first, "metric"), **models}
