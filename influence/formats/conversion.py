"""Turn a space, a table or a formula into another format."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from influence.core import (
    BETTER,
    InfluenceError,
    Metric,
    Notice,
    located,
    pick,
    read_direction,
    read_text,
    stored_kind,
    write_atomic,
)
from influence.formats.measurement_readers import has_metric, read_configurations, read_dataset
from influence.formats.space_readers import read_space
from influence.formats.spaces.conflicts import lost
from influence.formats.spaces.dimacs import dimacs_text
from influence.formats.study_file import study_text
from influence.formats.tables.dataset import Dataset
from influence.formats.tables.names import sounds_like_spread, sounds_measured
from influence.formats.tables.writer import write_table
from influence.space import Space
from influence.splconqueror.formats.formula_reader import formula_lines, read_formula
from influence.splconqueror.formats.formula_writer import formula_text
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.formats.learning import plain_formula
from influence.splconqueror.formats.model_writer import splconqueror_text
from influence.splconqueror.formats.printing import configurations_csv, configurations_text

_DISTILLATION_ROWS = 2000
_DISTILLATION_TERMS = 70
_ONE_FORMULA = "Name a formula's text or a log. To learn a model from measurements, use fit."


@dataclass(frozen=True)
class Conversion:
    source: Path
    output: Path
    space: Path | None = None
    metric: str | None = None


def convert(job: Conversion, target: str | None = None) -> tuple[str, list[Notice]]:
    """Write the output. Returns the target's name and the notices; those of the kind `lost` say what it lacks."""
    target = target or _target_by_suffix(job)
    notices = pick(TARGETS, target, "format")(job)
    return target, [replace(n, message=f"{job.output}: {n.message}") if n.kind == "lost" else n for n in notices]


def _target_by_suffix(job: Conversion) -> str:
    suffix = job.output.suffix.lower()
    if suffix == ".txt":
        return "formula" if stored_kind(job.source) == "model" else "configurations"
    if suffix not in _SUFFIXES:
        fix = f"End it in {', '.join(_SUFFIXES)} or .txt, or pass --format with one of: {', '.join(TARGETS)}."
        raise InfluenceError("the name does not tell which format to write", where=job.output, fix=fix)
    return _SUFFIXES[suffix]


def _write_space(writer: Callable[[Space], tuple[str, list[Notice]]], job: Conversion) -> list[Notice]:
    if job.space:
        raise InfluenceError("--space has no meaning when a space is written", fix="Convert that file instead.")
    space, notices = read_space(job.source)
    if space.rows is not None:
        rows, space = len(space.rows), Space.from_dict(space.to_dict(rows=False))
        if space.listing(rows) is None:
            notices.append(lost(f"it also allows combinations that are not among the table's {rows:,}."))
    if job.source.suffix == ".toml":
        notices += _run_settings(job.source)
    if os.path.isfile(job.output) and _run_settings(job.output):
        fix = "Name another file, and copy its options into the study."
        raise InfluenceError("the output would overwrite a study file", where=job.output, fix=fix)
    text, losses = writer(space)
    write_atomic(job.output, text)
    return notices + losses


def _run_settings(study: Path) -> list[Notice]:
    found = re.findall(r"^[ \t]*\[[ \t]*(run|metrics|tune)[ \t]*[\].]", read_text(study), re.MULTILINE)
    sections = [f"[{name}]" for name in dict.fromkeys(found)]
    return [lost(f"only the space is written, not {', '.join(sections)}.")] if sections else []


def _dataset(job: Conversion) -> Dataset | None:
    """None if the source holds only configurations."""
    is_measured = job.metric or has_metric(job.source, job.space)
    return read_dataset(job.source, space=job.space, metric=job.metric) if is_measured else None


def _write_csv(job: Conversion) -> list[Notice]:
    """The chosen metric comes last of the numbers, where every command looks for it."""
    if (dataset := _dataset(job)) is None:
        space, matrix, notices = _configurations(job)
        write_table(job.output, space.frame(matrix))
        return notices
    first, *others = (metric.name for metric in dataset.metrics)
    status = [] if (dataset.status == "ok").all() else [dataset.frame.columns[-1]]
    frame = dataset.frame[[*dataset.space.names, *others, first, *status]]
    write_table(
        job.output, frame.rename(columns={metric.name: _heading(metric, dataset) for metric in dataset.metrics})
    )
    return list(dataset.notices)


def _heading(metric: Metric, dataset: Dataset) -> str:
    """A table has only its header to keep what a name does not tell: the direction, and that this is the metric."""
    direction, is_chosen = read_direction(metric.name), metric is dataset.metrics[0]
    if is_chosen and dataset.conflict:
        return metric.label
    is_known = len(dataset.metrics) == 1 or (sounds_measured(metric.name) and not sounds_like_spread(metric.name))
    is_plain = metric.goal == (direction.goal or "min") and (not is_chosen or (is_known and not direction.conflict))
    return metric.name if is_plain else f"{metric.name} ({BETTER[metric.goal]})"


def _configurations(job: Conversion) -> tuple[Space, np.ndarray, list[Notice]]:
    space, notices = read_space(job.space or job.source)
    rows = read_configurations(job.source, space)
    return space, rows.matrix, [*notices, *rows.notices]


def _write_configurations(job: Conversion) -> list[Notice]:
    space, matrix, notices = _configurations(job)
    write_atomic(job.output, configurations_text(OptionLayout(space), matrix))
    return notices


def _write_splconqueror_csv(job: Conversion) -> list[Notice]:
    """SPL Conqueror keeps the first of equal rows and knows no failures, so it gets each configuration's mean."""
    measured = {}
    if dataset := _dataset(job):
        space, notices, (matrix, repeats) = dataset.space, list(dataset.notices), dataset.observed()
        measured[dataset.metrics[0].name] = np.array([values.mean() for values in repeats])
        if len(matrix) < len(dataset.matrix) or dataset.metrics[1:]:
            notices.append(lost(f"it has each configuration's mean {dataset.metrics[0].name}, and nothing else."))
    else:
        space, matrix, notices = _configurations(job)
    write_atomic(job.output, configurations_csv(OptionLayout(space), matrix, measured))
    return notices


def _write_model(job: Conversion) -> list[Notice]:
    from influence.model import model_from_formula

    if job.space is None:
        fix = "Name its feature model with --space. To learn a model from measurements, use fit."
        raise InfluenceError("a formula needs its space", where=job.source, fix=fix)
    space, notices = read_space(job.space)
    lines = formula_lines(job.source)
    with located(job.source):
        if len(lines) != 1:
            raise InfluenceError(f"expected one line with a formula, but there are {len(lines):,}", fix=_ONE_FORMULA)
        formula = read_formula(lines[0], OptionLayout(space))
    model_from_formula(space, formula, job.metric or "value").save(job.output)
    return notices


def _write_formula(job: Conversion) -> list[Notice]:
    from influence.model import load_model

    model = load_model(job.source)
    space, layout, notices = model.space_, OptionLayout(model.space_), []
    text = formula_text(model.formula_, layout) if model.exact_ else None
    if text is None:
        matrix = space.random(_DISTILLATION_ROWS, np.random.default_rng(0))
        wanted = model.predict_codes(matrix)
        formula = plain_formula(space, matrix, wanted, _DISTILLATION_TERMS)
        gap = 100 * np.abs(formula.predict(matrix) - wanted).sum() / max(np.abs(wanted).sum(), 1e-300)
        message = "the format holds only sums of products, so such a sum was fitted to the model's predictions"
        notices.append(lost(f"{message}; on {len(matrix):,} configurations it is {gap:.2g}% from them."))
        text = formula_text(formula, layout)
    write_atomic(job.output, f"{text}\n")
    return notices


TARGETS: dict[str, Callable[[Conversion], list[Notice]]] = {
    "study": partial(_write_space, lambda space: (study_text(space), [])),
    "splconqueror": partial(_write_space, splconqueror_text),
    "dimacs": partial(_write_space, dimacs_text),
    "csv": _write_csv,
    "splconqueror-csv": _write_splconqueror_csv,
    "configurations": _write_configurations,
    "model": _write_model,
    "formula": _write_formula,
}
_SUFFIXES = {
    ".toml": "study",
    ".xml": "splconqueror",
    ".cnf": "dimacs",
    ".dimacs": "dimacs",
    ".csv": "csv",
    ".json": "model",
}
