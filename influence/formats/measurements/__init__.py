"""Readers of measurements. Each is a module with `recognises(source)` and `read(source)`, which gives a `Table`."""

from __future__ import annotations

import os
from pathlib import Path

import pandas as pd

from influence.core import InfluenceError, PathLike, located, stored_kind, within_memory
from influence.formats.measurements import (
    csv_table,
    excel,
    extrap,
    hyperfine,
    kernel_tuner,
    optuna_study,
    splconqueror_lists,
    splconqueror_xml,
    study_folder,
    t4,
)
from influence.formats.models import model_format
from influence.formats.source import Source
from influence.formats.study_file import is_study_file
from influence.formats.tables.table import Table, cell_text
from influence.measure import JOURNAL

# The first that recognises a file reads it, so the plain table comes last.
READERS = {
    "Excel": excel,
    "a study's journal": study_folder,
    "Kernel Tuner cache": kernel_tuner,
    "T4": t4,
    "Optuna": optuna_study,
    "hyperfine": hyperfine,
    "Extra-P": extrap,
    "SPL Conqueror XML": splconqueror_xml,
    "SPL Conqueror lists": splconqueror_lists,
    "CSV": csv_table,
}


def read_table(file: PathLike | Source | pd.DataFrame) -> Table:
    if isinstance(file, pd.DataFrame):
        cells = file.astype(object).where(file.notna(), None).map(cell_text).rename(columns=str)
        return Table(Path("the DataFrame"), cells.set_axis(range(1, len(cells) + 1)), "row")
    if not isinstance(file, Source) and os.path.isdir(file):
        return study_folder.read_folder(Path(file))
    source = file if isinstance(file, Source) else Source(file)
    _refuse_other_kinds(source)
    for reader in READERS.values():
        if reader.recognises(source):
            with located(source.path), within_memory(source.path):
                return reader.read(source)
    fix = f"Use a study file, a feature model, or measurements as one of: {', '.join(READERS)}."
    raise InfluenceError("the format of this file is not known", where=source.path, fix=fix)


def _refuse_other_kinds(source: Source) -> None:
    kind = stored_kind(source.path) if source.is_json else None
    if kind == "journal" and source.path.name != JOURNAL:
        raise InfluenceError(
            "a journal is read by its name", where=source.path, fix=f"Put it in a folder as {JOURNAL}."
        )
    if kind not in (None, "journal"):
        cause = f"this is a {kind} file of Influence, not a table"
        raise InfluenceError(cause, where=source.path, fix="Check the order of the arguments.")
    model = model_format(source)
    if model or is_study_file(source):
        cause = f"this is a {f'feature model ({model})' if model else 'study file'}, not a table"
        raise InfluenceError(cause, where=source.path, fix="Name the measurements, and give this file with --space.")
