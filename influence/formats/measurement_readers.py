"""Read measurements and lists of configurations from a file of any supported format."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError, Notice, PathLike, listed, located, one_or_many, stored_kind, within_memory
from influence.formats.measurements import (
    csv_table,
    excel,
    extrap,
    google_benchmark,
    gptune,
    hyperfine,
    jmh,
    kernel_tuner,
    optuna_study,
    pytest_benchmark,
    study_folder,
    t4,
    ytopt,
)
from influence.formats.source import Source, split_condition
from influence.formats.space_readers import READERS as SPACE_READERS
from influence.formats.space_readers import model_format, read_space
from influence.formats.study_file import is_study_file
from influence.formats.tables.assembly import assemble
from influence.formats.tables.binding import bind, match_columns
from influence.formats.tables.cells import cell_text
from influence.formats.tables.column import Column
from influence.formats.tables.dataset import Dataset
from influence.formats.tables.filters import matching_rows
from influence.formats.tables.names import REMARK, is_named
from influence.formats.tables.plausibility import SUFFIXES
from influence.formats.tables.roles.assignment import ColumnHints, assign_roles
from influence.formats.tables.table import Table
from influence.space import Space
from influence.splconqueror.formats import list_reader, xml_reader

if TYPE_CHECKING:
    import pandas as pd

# The first that recognises a file reads it, so the plain table comes last.
READERS = {
    "Excel": excel,
    "a study's journal": study_folder,
    "Kernel Tuner cache": kernel_tuner,
    "T4": t4,
    "Google Benchmark": google_benchmark,
    "JMH": jmh,
    "pytest-benchmark": pytest_benchmark,
    "GPTune": gptune,
    "ytopt": ytopt,
    "Optuna": optuna_study,
    "hyperfine": hyperfine,
    "Extra-P": extrap,
    "SPL Conqueror XML": xml_reader,
    "SPL Conqueror lists": list_reader,
    "CSV": csv_table,
}
# These tools write tables too, which are told by their columns however they were saved.
_TABLE_WRITERS = (google_benchmark, jmh, ytopt)
_KNOWN = (
    f"Measurements are read from: {', '.join(READERS)}. Spaces are read from: a study file, {', '.join(SPACE_READERS)}."
)


def read_table(file: PathLike | Source | pd.DataFrame) -> Table:
    """The cells of a file of any supported format, of a study's folder or of a frame."""
    if not isinstance(file, str | os.PathLike | Source):
        return _as_its_tool_means(_of_frame(file))
    if not isinstance(file, Source) and os.path.isdir(file):
        return study_folder.read_folder(Path(file))
    source = file if isinstance(file, Source) else Source(file)
    _refuse_other_kinds(source)
    reader = next((reader for reader in READERS.values() if reader.recognises(source)), None)
    if reader is None:
        raise InfluenceError("the format of this file is not known", where=source.path, fix=_KNOWN)
    with located(source.path), within_memory(source.path):
        try:
            table = reader.read(source)
        except InfluenceError as error:
            # Any text is tried as a table, so this may be no fault of the file.
            if reader is csv_table and source.head.strip() and source.path.suffix.lower() not in SUFFIXES:
                error.fix = f"{error.fix} If it is not meant as a table, its format is not known. {_KNOWN}"
            raise
        return _as_its_tool_means(table) if reader in (csv_table, excel) else table


def _of_frame(frame: pd.DataFrame) -> Table:
    cells = {str(name): Column.of(list(map(cell_text, column))) for name, column in frame.items()}
    if len(cells) < len(frame.columns):
        raise InfluenceError("two columns have the same name", where="the DataFrame", fix="Rename or delete one.")
    return Table(Path("the DataFrame"), cells, np.arange(1, len(frame) + 1), "row")


def _as_its_tool_means(table: Table) -> Table:
    tool = next((tool for tool in _TABLE_WRITERS if tool.recognises_columns(table)), None)
    if tool and (remarks := [name for name in table.columns if is_named(name, REMARK)]):
        notice = Notice("unused-columns", f"{table.path}: not used, as remarks: {listed(remarks)}.")
        table = replace(table.without(remarks), notices=(*table.notices, notice))
    return tool.read_columns(table) if tool else table


def read_rows(file: PathLike | Source, options: Collection[str] = ()) -> Table:
    """The rows that `FILE::CONDITION` chooses, or all, which must be of one benchmark unless `options` has that."""
    file, where = (file, ()) if isinstance(file, Source) else split_condition(file)
    table = read_table(file)
    return table.suite.choose(table, where, options) if table.suite else table.rows(matching_rows(table, where, ()))


def _refuse_other_kinds(source: Source) -> None:
    kind = stored_kind(source.path) if source.is_json else None
    if kind == "journal" and not study_folder.recognises(source):
        from influence.measure import JOURNAL

        fix = f"Put it in a folder as {JOURNAL}."
        raise InfluenceError("a journal is read by its name", where=source.path, fix=fix)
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
        path: A file of any supported format, or a study's folder. `FILE::CONDITION` is short for `where`.
        space: The space that the rows belong to, or its file. Without it, the columns are judged by their content.
        metric: The measured column, or several. By default the format's objective, or a table's last result.
        where: Conditions that a row must meet, such as `"revision == '2.4'"`, or `"benchmark=sort"` to choose one.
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
    file, attached = split_condition(path) if isinstance(path, str | os.PathLike) else (path, ())
    conditions = [*attached, *one_or_many(where)]
    with within_memory(file):
        table = read_table(file)
        if table.suite:
            named = [*(hints.options or ()), *hints.inputs, *(space.names if space else ())]
            table, conditions = table.suite.choose(table, conditions, named), []
        dataset = assemble(table, space or (table.space if options is None else None), hints, conditions)
    return replace(dataset, notices=(*notices, *dataset.notices))


def has_metric(path: PathLike, space: PathLike | None) -> bool:
    """Whether a table holds measurements, and not just configurations."""
    given = None if space is None else read_space(space)[0]
    table = read_rows(path, given.names if given else ())
    known = None if given is None else [*match_columns(table, given).values(), *table.selections]
    return bool(assign_roles(table, ColumnHints(space=known, needs_metric=False)).metrics)


@dataclass(frozen=True, eq=False)
class Configurations:
    """The rows of a plan, or of a table to predict."""

    table: Table
    matrix: np.ndarray

    @property
    def frame(self) -> pd.DataFrame:
        """Every column of the file, as text."""
        import pandas as pd

        return pd.DataFrame({name: list(column) for name, column in self.table.cells.items()}, dtype=object)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.table.notices

    def where(self, row: int) -> str:
        return self.table.where(self.table.lines[row])


def read_configurations(path: PathLike, space: Space) -> Configurations:
    """Read every row as a configuration. It need not be valid, but each of its cells must make sense."""
    table = read_rows(path, space.names)
    matrix, misfits = bind(table, space)
    if misfits:
        first = min(misfits, key=lambda misfit: misfit.rows.argmax())
        raise InfluenceError(first.cause, where=table.where_first(first.rows), fix=first.fix)
    return Configurations(table, matrix)
