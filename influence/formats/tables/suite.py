"""A file with the runs of several benchmarks. Each has its own parameters, units and direction, so one is chosen."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from influence.core import SECONDS_IN, InfluenceError, Metric, Notice, listed
from influence.formats.tables.cells import cell_text, is_number
from influence.formats.tables.filters import filtered_columns, matching_rows
from influence.formats.tables.table import RawRun, Table, UnclearTableError, table_of_runs

COLUMN = "benchmark"


class SeveralBenchmarksError(UnclearTableError):
    """The rows belong to benchmarks that cannot be modelled together, or not without the user's word."""


@dataclass(frozen=True)
class BenchmarkRun:
    """`metrics` has the default one first, and is empty if the run failed. `notices` show if it is chosen."""

    benchmark: str
    run: RawRun
    metrics: Sequence[Metric]
    notices: Sequence[Notice] = ()


@dataclass(frozen=True)
class Suite:
    """`settings` are the harness's own options, which count only where they vary among the chosen runs."""

    path: Path
    runs: Sequence[BenchmarkRun]
    place: str
    settings: Collection[str] = ()
    notices: Sequence[Notice] = ()

    def table(self) -> Table:
        """Every run, with its values in its own units: enough to choose rows by."""
        return replace(self._table(self.runs, self._metrics(self.runs), ()), suite=self)

    def choose(self, table: Table, where: Sequence[str], options: Collection[str]) -> Table:
        """The runs that meet the conditions. Several benchmarks stay together only if the user has named the column."""
        runs = list(compress(self.runs, matching_rows(table, where, [metric.name for metric in table.metrics or ()])))
        names = list(dict.fromkeys(one.benchmark for one in runs))
        if names[1:] and COLUMN not in (*options, *filtered_columns(table, where)):
            raise self._several(f"it holds {len(names):,} benchmarks: {listed(names)}", names[0])
        good = [one for one in runs if one.metrics]
        if not good:
            raise InfluenceError(
                f"every run of {listed(names)} failed", where=self.path, fix="Fix it, and run it again."
            )
        default = good[0].metrics[0]
        if odd := next((one for one in good if _factor(one.metrics[0].unit, default.unit) is None), None):
            cause = f"{good[0].benchmark} is measured in {default.unit}, and {odd.benchmark} in {odd.metrics[0].unit}"
            raise self._several(cause, names[0])
        metrics = self._metrics(runs)
        unvaried = [
            name
            for name in (COLUMN, *self.settings)
            if name not in options and len({cell_text(_options(one).get(name)) for one in runs}) == 1
        ]
        return self._table([_converted(one, metrics) for one in runs], metrics, unvaried).with_stated_goals()

    def _several(self, cause: str, example: str) -> SeveralBenchmarksError:
        file, row = (shlex.quote(f"{front}{COLUMN}={example}") for front in (f"{self.path}::", ""))
        fix = f"Choose one: name the file as {file}, or in fit, evaluate and select add --where {row}."
        return SeveralBenchmarksError(cause, where=self.path, fix=fix)

    @staticmethod
    def _metrics(runs: Sequence[BenchmarkRun]) -> dict[str, Metric]:
        """Each in the unit of the first run that has it."""
        metrics: dict[str, Metric] = {}
        for one in runs:
            for metric in one.metrics:
                metrics.setdefault(metric.name, metric)
        return metrics

    def _table(self, runs: Sequence[BenchmarkRun], metrics: Mapping[str, Metric], unused: Collection[str]) -> Table:
        """A counter often repeats a parameter under the same name, which the parameter keeps."""
        options = [{name: value for name, value in _options(one).items() if name not in unused} for one in runs]
        taken = {name for configuration in options for name in configuration}
        names = {name: f"measured {name}" if name in taken else name for name in metrics}
        rows = [
            replace(one.run, options=given, metrics={names[name]: value for name, value in one.run.metrics.items()})
            for one, given in zip(runs, options, strict=True)
        ]
        notices = dict.fromkeys([*self.notices, *(notice for one in runs for notice in one.notices)])
        renamed = [replace(metric, name=names[name]) for name, metric in metrics.items()]
        return table_of_runs(self.path, rows, renamed, self.place, notices)


def _options(one: BenchmarkRun) -> dict[str, object]:
    given = {f"{name} parameter" if name == COLUMN else name: value for name, value in one.run.options.items()}
    return {COLUMN: one.benchmark} | given


def _converted(one: BenchmarkRun, metrics: Mapping[str, Metric]) -> BenchmarkRun:
    """The run in the units of `metrics`. A value that is another quantity under the same name is dropped."""
    values = dict(one.run.metrics)
    for own in one.metrics:
        factor, text = _factor(own.unit, metrics[own.name].unit), cell_text(values.get(own.name))
        if factor != 1 and is_number(text):
            values[own.name] = None if factor is None else float(text) * factor
    return replace(one, run=replace(one.run, metrics=values))


def _factor(unit: str, target: str) -> float | None:
    """What turns one unit into another that differs only in its unit of time, as `us/op` into `ms/op`."""
    factor = 1.0
    if unit.count("/") != target.count("/"):
        return None
    for place, (own, other) in enumerate(zip(unit.split("/"), target.split("/"), strict=True)):
        if own in SECONDS_IN and other in SECONDS_IN:
            factor *= (SECONDS_IN[own] / SECONDS_IN[other]) ** (-1 if place else 1)
        elif own != other:
            return None
    return factor
