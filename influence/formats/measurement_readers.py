"""Read measurements and lists of configurations from a file of any supported format."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from influence.core import InfluenceError, Notice, PathLike, located, one_or_many, stored_kind, within_memory
from influence.formats.measurements import (
    csv_table,
    excel,
    extrap,
    hyperfine,
    kernel_tuner,
    optuna_study,
    study_folder,
    t4,
)
from influence.formats.source import Source
from influence.formats.space_readers import model_format, read_space
from influence.formats.study_file import is_study_file
from influence.formats.tables.assembly import assemble
from influence.formats.tables.binding import bind, match_columns
from influence.formats.tables.cells import cell_text
from influence.formats.tables.dataset import Dataset
from influence.formats.tables.roles.assignment import ColumnHints, assign_roles
from influence.formats.tables.table import Table
from influence.measure import JOURNAL
from influence.space import Space
from influence.splconqueror.formats import list_reader, xml_reader

# The first that recognises a file reads it, so the plain table comes last.
READERS = {
    "Excel": excel,
    "a study's journal": study_folder,
    "Kernel Tuner cache": kernel_tuner,
    "T4": t4,
    "Optuna": optuna_study,
    "hyperfine": hyperfine,
    "Extra-P": extrap,
    "SPL Conqueror XML": xml_reader,
    "SPL Conqueror lists": list_reader,
    "CSV": csv_table,
}


def read_table(file: PathLike | Source | pd.DataFrame) -> Table:
    """The cells of a file of any supported format, of a study's folder or of a frame."""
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


def read_measurements(
    path: PathLike,
    *,
    space: Space | PathLike | None = None,
    metric: str | Sequence[str] | None = None,
    where: str | Sequence[str] = (),
    options: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read a table, a study folder or another tool's results, with one row for each run.

    The frame has a column for each option, then one for the metric, which is NaN where a run failed. The file's other
    metrics are left out unless `metric` lists them. Whatever had to be judged is told in an `InfluenceWarning`.

    Args:
        path: A file of any supported format, or a study's folder.
        space: The space that the rows belong to, or its file. Without it, the columns are judged by their content.
        metric: The measured column, or several. By default the format's objective, or a table's last result.
        where: Conditions that a row must meet, such as `"revision == '2.4'"`.
        options: Exactly the columns that are options.

    Returns:
        A frame of shape (runs, options + metrics).

    Example:
        >>> table = pd.DataFrame({"tile": [8, 16, 8, 16], "simd": [0, 0, 1, 1], "time": [4.2, 3.1, 2.4, 1.3]})
        >>> table.to_csv("runs.csv", index=False)
        >>> read_measurements("runs.csv", metric="time", where="time < 4")
           tile  simd  time
        0    16     0   3.1
        1     8     1   2.4
        2    16     1   1.3
    """
    dataset = read_dataset(path, space=space, metric=metric, where=where, options=options)
    for notice in dataset.notices:
        notice.warn()
    wanted = dataset.metrics[: max(1, len(set(one_or_many(metric))))]
    frame = dataset.frame[[*dataset.space.names, *(known.name for known in wanted)]].copy()
    frame.loc[dataset.status != "ok", [known.name for known in wanted]] = np.nan
    return frame


def read_dataset(
    path: PathLike,
    *,
    space: Space | PathLike | None = None,
    metric: str | Sequence[str] | None = None,
    where: str | Sequence[str] = (),
    options: Sequence[str] | None = None,
    inputs: Sequence[str] = (),
) -> Dataset:
    """Like `read_measurements`, with the space, every metric, each run's status and the notices."""
    notices: Sequence[Notice] = ()
    if space is not None and not isinstance(space, Space):
        space, notices = read_space(space)
    hints = ColumnHints(one_or_many(metric), None if options is None else one_or_many(options), one_or_many(inputs))
    with within_memory(path):
        table = read_table(path)
        dataset = assemble(table, space or (table.space if options is None else None), hints, one_or_many(where))
    return replace(dataset, notices=(*notices, *dataset.notices))


def has_metric(path: PathLike, space: PathLike | None) -> bool:
    """Whether a table holds measurements, and not just configurations."""
    table = read_table(path)
    known = None if space is None else [*match_columns(table, read_space(space)[0]).values(), *table.selections]
    return bool(assign_roles(table, ColumnHints(space=known, needs_metric=False)).metrics)


@dataclass(frozen=True, eq=False)
class Configurations:
    """The rows of a plan, or of a table to predict."""

    table: Table
    matrix: np.ndarray

    @property
    def frame(self) -> pd.DataFrame:
        """Every column of the file, as text."""
        return self.table.cells.reset_index(drop=True)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.table.notices

    def where(self, row: int) -> str:
        return self.table.where(self.table.cells.index[row])


def read_configurations(path: PathLike, space: Space) -> Configurations:
    """Read every row as a configuration. It need not be valid, but each of its cells must make sense."""
    table = read_table(path)
    matrix, misfits = bind(table, space)
    configurations = Configurations(table, matrix)
    if misfits:
        first = min(misfits, key=lambda misfit: misfit.rows.argmax())
        raise InfluenceError(first.cause, where=configurations.where(int(first.rows.argmax())), fix=first.fix)
    return configurations
