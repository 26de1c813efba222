"""Refusing an output path, before any work is done, if writing there would lose something."""

import re
from collections.abc import Sequence
from pathlib import Path

from influence.core import InfluenceError, listed

_STUDY_FILES = ("journal.jsonl", "measurements.csv")
# The header that `predict` writes, whose table would otherwise pass for measurements.
_PREDICTIONS = re.compile(rb",(predicted,low,high(,(model_)*measured)?(,(model_)*outcome)?|choice)\s*$")
_FIX = "Name another file."


def guard_output(path: Path | None, *inputs: Path | None, writes_study: bool = False) -> None:
    """The path must not be a folder, an input, a study file, or the measurements in a study's folder."""
    if path is None or not path.exists():
        return
    if path.is_dir():
        raise InfluenceError("this is a folder", where=path, fix="Name a file.")
    if any(source is not None and source.exists() and path.samefile(source) for source in inputs):
        raise InfluenceError("the output would overwrite an input", where=path, fix=_FIX)
    if path.suffix == ".toml" and not writes_study:
        raise InfluenceError("the output would overwrite a study file", where=path, fix=_FIX)
    if path.resolve().name in _STUDY_FILES:
        raise InfluenceError("the output would overwrite measurements", where=path, fix=_FIX)


def guard_result(path: Path | None, *inputs: Path | None, writes_study: bool = False) -> None:
    """The same for a result that can be computed again, which must not replace measurements of any name."""
    guard_output(path, *inputs, writes_study=writes_study)
    if path is not None and path.is_file() and _holds_measurements(path):
        raise InfluenceError("the output would overwrite measurements", where=path, fix=_FIX)


def guard_plan(path: Path, options: Sequence[str]) -> None:
    """A plan must not replace one that results have been added to."""
    from influence.formats import read_table

    try:
        columns = set(read_table(path).cells.columns) if path.is_file() else set()
    except InfluenceError:
        return
    if columns & set(options) and (added := sorted(columns - set(options))):
        cause = f"this file may hold measurements: it has columns that are not options ({listed(added, 3)})"
        raise InfluenceError(cause, where=path, fix="Name another file, or delete this one.")


def _holds_measurements(path: Path) -> bool:
    from influence.formats import UnclearTableError, read_dataset

    with open(path, "rb") as file:
        if _PREDICTIONS.search(file.readline(1 << 20)):
            return False
    try:
        return bool(read_dataset(path).measurements)
    except InfluenceError as error:
        return isinstance(error, UnclearTableError)
