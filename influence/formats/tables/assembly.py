"""From a table of text to a dataset: roles, filters, types and outcomes, in that order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from influence.core import InfluenceError, Metric, Notice, brief, listed, located, named_metric, read_direction
from influence.formats.tables import binding
from influence.formats.tables.dataset import Dataset
from influence.formats.tables.filters import filtered_columns, matching_rows
from influence.formats.tables.names import split_unit
from influence.formats.tables.quantities import Quantities, outcome, read_quantities
from influence.formats.tables.roles.assignment import ColumnHints, ColumnRoles, assign_roles
from influence.formats.tables.roles.failures import read_status, sentinels
from influence.formats.tables.table import Table
from influence.formats.tables.units import in_one_unit
from influence.formats.tables.values import doubts, typed, without_slips
from influence.space import Space


def assemble(table: Table, space: Space | None, hints: ColumnHints, where: Sequence[str]) -> Dataset:
    if space is not None:
        hints = replace(hints, space=[*binding.match_columns(table, space).values(), *table.selections])
    else:
        table = without_slips(table, table.columns)
    roles = assign_roles(table, replace(hints, filtered=filtered_columns(table, where)))
    table = table.rows(matching_rows(table, where, roles.metrics))
    table.require(roles.metrics[: max(1, len(set(hints.metrics)))])
    table = _without_padding(table, roles)
    notices = [*table.notices, *roles.notices, *_about_inputs(table, roles, hints)]
    if space is None:
        # The rows that --where keeps may never use an option, such as another study's.
        used = [name for name in roles.options if not where or name in roles.inputs or any(table.cells[name])]
        frame = _typed_frame(table, used, notices)
        with located(table.path):
            space = Space.from_table(frame, inputs=roles.inputs)
            matrix = space.encode(frame)
        notices += _about_gaps(table, space, matrix)
    else:
        beyond = [name for name in roles.options if name not in (hints.space or ())]
        space = _with_inputs(space, table, beyond, notices)
        table, matrix = _fitting_rows(table, space, notices)
    measured = _measured(table, roles.metrics, max(1, len(set(hints.metrics))), notices)
    if roles.unit and not measured[roles.metrics[0]].unit:
        measured[roles.metrics[0]] = in_one_unit(table, roles.unit, measured[roles.metrics[0]])
    metrics = tuple(_metric(table, name, quantities.unit) for name, quantities in measured.items())
    values = np.column_stack([quantities.values for quantities in measured.values()])
    if table.space is None:  # a study has judged its own runs
        for metric, column in zip(metrics, values.T, strict=True):
            column[sentinels(column, metric)] = np.nan
    status = _status(table, roles, values[:, 0], notices)
    values[~np.isin(status, ("ok", "stopped"))] = np.nan
    conflict = "" if metrics[0].name in table.goals else read_direction(metrics[0].name, metrics[0].unit).conflict
    return Dataset(table.path, space, metrics, matrix, values, status, tuple(notices), conflict)


def _about_inputs(table: Table, roles: ColumnRoles, hints: ColumnHints) -> list[Notice]:
    varied = [name for name in roles.inputs if name not in hints.inputs and table.cells[name].nunique() > 1]
    message = f"{table.path}: read as inputs, which are modelled but never tuned: {listed(varied)}."
    return [Notice("inputs", message, "Keep the rows of one value with --where.")] if varied else []


def _about_gaps(table: Table, space: Space, matrix: np.ndarray) -> list[Notice]:
    """Empty cells that no other option explains may be slips."""
    notices = []
    for option, empty in zip(space.options, np.isnan(matrix).T, strict=True):
        if option.when is None and empty.any():
            where = table.where(table.cells.index[empty.argmax()])
            message = f"{where}: option {option.name!r} is empty in {empty.sum():,} of the rows, so inactive there."
            notices.append(Notice("empty-cells", message, "Fill it in if it had a value."))
    return notices[:3]


def _without_padding(table: Table, roles: ColumnRoles) -> Table:
    """A format may list more repeats of one metric than of another. The rows that this adds are no failed runs."""
    padding = table.cells.index.duplicated() & (table.cells[roles.metrics[0]] == "").to_numpy()
    return table.rows(~(padding & (table.cells[table.status] == "ok").to_numpy())) if table.status else table


def table_space(table: Table) -> tuple[Space, list[Notice]]:
    """The space whose valid configurations are the table's rows."""
    roles = assign_roles(table, ColumnHints(needs_metric=False))
    notices = [*table.notices, *roles.notices, *_about_inputs(table, roles, ColumnHints())]
    with located(table.path):
        return Space.from_table(_typed_frame(table, roles.options, notices), inputs=roles.inputs), notices


def _typed_frame(table: Table, columns: Sequence[str], notices: list[Notice]) -> pd.DataFrame:
    values = {name: typed(table.cells[name]) for name in columns}
    notices += [notice for name in columns for notice in doubts(table, name, values[name])]
    return pd.DataFrame(values, dtype=object).infer_objects()


def _with_inputs(space: Space, table: Table, columns: list[str], notices: list[Notice]) -> Space:
    """Add the columns that the space does not know as inputs, with the values that they hold."""
    columns = [name for name in columns if table.cells[name].nunique() > 1]
    if not columns:
        return space
    if space.rows is not None:
        fix = "Leave --space out, or name the options with --options."
        raise InfluenceError(f"the space's table lacks the columns {listed(columns)}", where=table.path, fix=fix)
    with located(table.path):
        added = Space.from_table(_typed_frame(table, columns, notices), inputs=columns).options
    constraints = {name: constraint.text for name, constraint in space.constraints.items()}
    return Space([*space.options, *added], constraints, groups=space.groups, name=space.name)


def _fitting_rows(table: Table, space: Space, notices: list[Notice]) -> tuple[Table, np.ndarray]:
    """A row that breaks a rule was still measured, so only those that cannot be expressed are left out."""
    matrix, misfits = binding.bind(table, space)
    misfits += binding.ambiguous_groups(space, matrix)
    keep = ~np.logical_or.reduce([np.zeros(len(matrix), bool), *(misfit.rows for misfit in misfits)])
    left_out = binding.report(table, misfits, "left out")
    if not keep.any():
        raise InfluenceError(left_out[0].message, fix="Check that this is the right space.")
    table, matrix = table.rows(keep), matrix[keep]
    notices += left_out + binding.report(table, binding.invalid_rows(space, matrix), "used as measured")
    return table, matrix


def _measured(table: Table, names: list[str], chosen: int, notices: list[Notice]) -> dict[str, Quantities]:
    """A fault in a metric that was not asked for only costs that metric."""
    measured = {name: read_quantities(table, name) for name in names[:chosen]}
    for name in names[chosen:]:
        try:
            measured[name] = read_quantities(table, name)
        except InfluenceError as error:
            notices.append(Notice("unused-columns", f"{error.where}: {error.cause}, so the column is not used."))
    return measured


def _metric(table: Table, name: str, unit: str) -> Metric:
    declared = next((metric for metric in table.metrics or () if metric.name == name), None)
    unit = declared.unit if declared else unit or table.units.get(name) or split_unit(name)[1]
    return Metric(name, table.goals[name], unit) if name in table.goals else named_metric(name, unit)


def _status(table: Table, roles: ColumnRoles, values: np.ndarray, notices: list[Notice]) -> np.ndarray:
    """A run failed if a column says so, or if it has no number for the chosen metric."""
    metric, missing = roles.metrics[0], np.isnan(values)
    status = read_status(table.cells, roles.outcomes)
    if missing[status == "ok"].all() and (status == "ok").any():
        cause = f"column {metric!r} holds no numbers; its first cell is {brief(table.cells[metric].iloc[0])}"
        raise InfluenceError(cause, where=table.path, fix="Name the measured column with --metric.")
    unmeasured = missing & (status == "ok")
    status[unmeasured] = [outcome(word).replace("ok", "failed") for word in table.cells[metric][unmeasured]]
    if (bad := status != "ok").any():
        words = table.cells[metric].where(table.cells[metric] != "", status).map(lambda word: brief(word, 30))
        for name, meanings in reversed(roles.outcomes.items()):
            said = table.cells[name].map(meanings).fillna("ok") != "ok"
            prefix = "" if name == table.status else f"{name} "
            words = words.mask(said, prefix + table.cells[name].map(lambda word: brief(word, 30)))
        counts = listed((f"{count:,} with {word}" for word, count in words[bad].value_counts().items()), 4)
        first = f"{table.place} {table.cells.index[bad.argmax()]}"
        message = f"{bad.sum():,} of {len(bad):,} runs count as failed ({counts}), first on {first}"
        notices.append(Notice("failed-runs", f"{table.path}: {message}."))
    return status
