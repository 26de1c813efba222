"""Refusing an output path, before any work is done, if writing there would lose something."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from influence.core import InfluenceError, listed, stored_kind

if TYPE_CHECKING:
    from influence.study import Outcome

_STUDY_FILES = ("journal.jsonl", "measurements.csv")
# The header that `predict` writes, whose table would otherwise pass for measurements.
_PREDICTIONS = re.compile(rb",(predicted,low,high(,(model_)*measured)?(,(model_)*outcome)?|choice)\s*$")
_FIX = "Name another file."
_IN_A_FOLDER = re.compile(
    r"(tune|profile|model(\..+)?)\.json|(journal|measurements|report|plan-\d+)\..+|\.\w+"
    r"|(runs|builds|pending|jobs|revisions|report-figures)/.+"
)


def guard_output(path: Path | None, *inputs: Path | None, writes_study: bool = False) -> None:
    """The path must not be a folder, an input, a study file, or the measurements in a study's folder."""
    if path is None or not path.exists():
        return
    if path.is_dir():
        raise InfluenceError("this is a folder", where=path, fix="Name a file.")
    if any(os.path.exists(source) and path.samefile(source) for source in _files_behind(inputs)):
        raise InfluenceError("the output would overwrite an input", where=path, fix=_FIX)
    if path.suffix == ".toml" and not writes_study:
        raise InfluenceError("the output would overwrite a study file", where=path, fix=_FIX)
    if path.resolve().name in _STUDY_FILES:
        raise InfluenceError("the output would overwrite measurements", where=path, fix=_FIX)


def _files_behind(inputs: Sequence[Path | None]) -> Iterator[Path]:
    """Each input without its `::` condition, and the files that a study file names."""
    from influence.formats import named_files, split_condition

    for source in filter(None, inputs):
        named = named_files(source) if source.suffix == ".toml" and source.is_file() else []
        yield from (Path(split_condition(one)[0]) for one in (source, *named))


def guard_result(path: Path | None, *inputs: Path | None, writes_study: bool = False) -> None:
    """The same for a result that can be computed again, which must not replace measurements of any name."""
    guard_output(path, *inputs, writes_study=writes_study)
    if path is not None and path.is_file() and _holds_measurements(path):
        raise InfluenceError("the output would overwrite measurements", where=path, fix=_FIX)


def guard_export(path: Path, outcome: "Outcome") -> None:
    """An export may replace an earlier one, but nothing that belongs to a study or to its program."""
    from influence.report import SIGNATURE

    target = path.resolve()
    for folder in (one for one in target.parents if (one / _STUDY_FILES[0]).is_file()):
        if _IN_A_FOLDER.fullmatch(target.relative_to(folder).as_posix()):
            raise InfluenceError("the study's folder needs this name", where=path, fix=_FIX)
    head = b""
    if target.is_file():
        with open(target, "rb") as file:
            head = file.read(1 << 20)
    if not head or _is_export(head, SIGNATURE) or stored_kind(path) == "rule":
        guard_output(path, writes_study=True)
        return
    assert outcome.folder
    facts = outcome.provenance
    study = (outcome.folder / facts["study_path"]).resolve()
    names = (study.name, *facts["files"], *facts.get("other_files", ()))
    if any((study.parent / name).exists() and target.samefile(study.parent / name) for name in names):
        what = "the study file" if target == study else "a file of the tuned program"
        raise InfluenceError(f"the output would overwrite {what}", where=path, fix=_FIX)
    with suppress(ValueError, TypeError, RecursionError):  # JSON has no comment to sign it in
        if isinstance(values := json.loads(head), dict) and values and set(values) <= set(outcome.space.names):
            return
    raise InfluenceError("this file exists, and is no earlier export", where=path, fix="Name another, or delete it.")


def _is_export(head: bytes, signature: str) -> bool:
    """A study file may have begun as an export."""
    return signature.lower().encode() in head.lower() and not re.search(rb"^\[(options|run)\]", head, re.MULTILINE)


def guard_plan(path: Path, options: Sequence[str]) -> None:
    """A plan must not replace one that results have been added to."""
    from influence.formats import read_table

    try:
        columns = set(read_table(path).columns) if path.is_file() else set()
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
