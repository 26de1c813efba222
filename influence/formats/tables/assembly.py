"""From a table of text to a dataset: roles, filters, types and outcomes, in that order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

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
from influence.formats.tables.values import doubts, typed, without_typos
from influence.space import Space, option_of
from influence.trials import FAILED


def assemble(table: Table, space: Space | None, hints: ColumnHints, where: Sequence[str]) -> Dataset:
    if space is not None:
        hints = replace(hints, space=[*binding.match_columns(table, space).values(), *table.selections])
    else:
        table = without_typos(table)
    roles = assign_roles(table, replace(hints, filtered=filtered_columns(table, where)))
    table = table.rows(matching_rows(table, where, roles.metrics))
    table.require(roles.metrics[: max(1, len(set(hints.metrics)))])
    table = _without_padding(table, roles)
    notices = [*table.notices, *roles.notices, *_about_inputs(table, roles, hints)]
    if space is None:
        # The rows that --where keeps may never use an option, such as another study's.
        used = [name for name in roles.options if not where or name in roles.inputs or any(table.cells[name].distinct)]
        space, matrix = _space_of(table, used, roles.inputs, notices)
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
    stated = read_status(table, roles.outcomes)
    values[np.isin(stated, FAILED)] = np.nan  # what a failed run wrote says nothing of the other values
    if table.space is None:  # a study has judged its own runs
        for metric, column in zip(metrics, values.T, strict=True):
            column[sentinels(column, metric)] = np.nan
    status = _status(table, roles, stated, values[:, 0], notices)
    values[~np.isin(status, ("ok", "stopped"))] = np.nan
    conflict = "" if metrics[0].name in table.goals else read_direction(metrics[0].name, metrics[0].unit).conflict
    return Dataset(table.path, space, metrics, matrix, values, status, tuple(notices), conflict)


def _about_inputs(table: Table, roles: ColumnRoles, hints: ColumnHints) -> list[Notice]:
    varied = [name for name in roles.inputs if name not in hints.inputs and len(table.cells[name].distinct) > 1]
    message = f"{table.path}: read as inputs, which are modelled but never tuned: {listed(varied)}."
    return [Notice("inputs", message, "Keep the rows of one value with --where.")] if varied else []


def _about_gaps(table: Table, space: Space, matrix: np.ndarray) -> list[Notice]:
    """Empty cells that no other option explains may be mistakes."""
    notices = []
    for option, empty in zip(space.options, np.isnan(matrix).T, strict=True):
        if option.when is None and empty.any():
            where = table.where_first(empty)
            message = f"{where}: option {option.name!r} is empty in {empty.sum():,} of the rows, so inactive there."
            notices.append(Notice("empty-cells", message, "Fill it in if it had a value."))
    return notices[:3]


def _without_padding(table: Table, roles: ColumnRoles) -> Table:
    """A format may list more repeats of one metric than of another. The rows that this adds are no failed runs."""
    is_later = np.ones(len(table.lines), bool)
    is_later[np.unique(table.lines, return_index=True)[1]] = False
    return table.rows(~(is_later & table.cells[roles.metrics[0]].isin("") & table.succeeded()))


def table_space(table: Table) -> tuple[Space, list[Notice]]:
    """The space whose valid configurations are the table's rows."""
    roles = assign_roles(table, ColumnHints(needs_metric=False))
    notices = [*table.notices, *roles.notices, *_about_inputs(table, roles, ColumnHints())]
    return _space_of(table, roles.options, roles.inputs, notices)[0], notices


def _space_of(
    table: Table, columns: Sequence[str], inputs: Sequence[str], notices: list[Notice]
) -> tuple[Space, np.ndarray]:
    """The space of these columns' rows, and the rows as a matrix."""
    options, matrix = [], np.empty((len(table.lines), len(columns)))
    with located(table.path):
        if not columns:
            raise InfluenceError("the rows have no value of any option", fix="Give one row for each configuration.")
        for name, codes in zip(columns, matrix.T, strict=True):
            values = typed(table.cells[name])
            notices += doubts(table, name, values)
            options.append(option_of(name, values, is_input=name in inputs))
            codes[:] = np.array(list(map(options[-1].encode, values)))[table.cells[name].codes]
        return Space.of_rows(options, matrix), matrix


def _with_inputs(space: Space, table: Table, columns: list[str], notices: list[Notice]) -> Space:
    """Add the columns that the space does not know as inputs, with the values that they hold."""
    columns = [name for name in columns if len(table.cells[name].distinct) > 1]
    if not columns:
        return space
    if space.rows is not None:
        fix = "Leave --space out, or name the options with --options."
        raise InfluenceError(f"the space's table lacks the columns {listed(columns)}", where=table.path, fix=fix)
    added = _space_of(table, columns, columns, notices)[0].options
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


def _status(
    table: Table, roles: ColumnRoles, stated: np.ndarray, values: np.ndarray, notices: list[Notice]
) -> np.ndarray:
    """A run failed if a column says so, or if it has no number for the chosen metric."""
    metric, missing = roles.metrics[0], np.isnan(values)
    status = stated.copy()
    if missing[status == "ok"].all() and (status == "ok").any():
        cause = f"column {metric!r} holds no numbers; its first cell is {brief(table.cells[metric][0])}"
        raise InfluenceError(cause, where=table.path, fix="Name the measured column with --metric.")
    unmeasured = missing & (status == "ok")
    status[unmeasured] = [outcome(word).replace("ok", "failed") for word in table.cells[metric].rows(unmeasured)]
    if (bad := status != "ok").any():
        failed = table.rows(bad)
        words = [brief(cell or fate, 30) for cell, fate in zip(failed.cells[metric], status[bad], strict=True)]
        for name, meanings in reversed(roles.outcomes.items()):
            prefix = "" if name == table.status else f"{name} "
            said = zip(words, failed.cells[name], strict=True)
            words = [word if meanings.get(cell, "ok") == "ok" else prefix + brief(cell, 30) for word, cell in said]
        counts = listed((f"{count:,} with {word}" for word, count in Counter(words).most_common()), 4)
        message = f"{bad.sum():,} of {len(bad):,} runs count as failed ({counts}), first on {table.first_place(bad)}"
        notices.append(Notice("failed-runs", f"{table.path}: {message}."))
    return status
