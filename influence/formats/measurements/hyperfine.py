"""hyperfine's JSON and CSV exports, in the layouts of its versions 1 and 2."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from influence.core import InfluenceError, Metric, Notice, located
from influence.formats.measurements import csv_table
from influence.formats.source import Source, field
from influence.formats.tables.cells import is_number
from influence.formats.tables.names import snake_case
from influence.formats.tables.table import Gap, RawRun, Table, table_of_runs

_SUMMARY = ("mean", "stddev", "median", "user", "system", "min", "max")
_STATISTIC = re.compile(r"(.+)_(unit|mean|stddev|median|min|max)")
_PARAMETER = re.compile(r"^parameter[_ ]", re.IGNORECASE)
# Version 2's metrics keep the names that they have from version 1.
_NAMES = {"time_wall_clock": "time", "time_user": "user", "time_system": "system", "memory_peak_resident": "memory"}
_UNITS = {"second": "s", "byte": "B"}
# The peaks of one program differ by some pages from run to run, so a rise within both of these may be chance.
_JITTER_BYTES, _JITTER_SHARE = 512 << 10, 0.01
_HIDDEN_MEMORY = Gap(
    "this command's memory is not known: hyperfine 1 stores the highest peak so far, and it did not rise here",
    "Run the commands in rising order of memory and with no large --setup, or measure with hyperfine 2.",
)

Measured = tuple[dict[str, Any], object]
"""One run's metrics and its exit code."""


def recognises(source: Source) -> bool:
    if source.is_json:
        return source.has_keys("results", "command", "mean") or source.has_keys("results", "time_wall_clock")
    first = csv_table.has_header(source, *(rf"\b{name}\b" for name in ("command", *_SUMMARY)))
    return first or csv_table.has_header(source, r"\bcommand\b", r"[_ ]unit\b", r"[_ ]mean\b", r"[_ ]stddev\b")


def read(source: Source) -> Table:
    return _read_json(source) if source.is_json else _read_csv(csv_table.read(source))


def _read_json(source: Source) -> Table:
    document = source.json
    results = field(document, "results", list)
    options = _options(
        [(field(item, "name", str, "") or field(item, "command", str), _given(item)) for item in results]
    )
    primary = field(document, "primary_metric", str, "time")
    units = {_NAMES.get(primary, primary): ""} | {"time": "s", "user": "s", "system": "s", "memory": "B"}
    runs, earlier_peak = [], 0.0
    for number, (result, configuration) in enumerate(zip(results, options, strict=True), 1):
        with located(f"result {number}"):
            measured = _measurements(result, units) if "measurements" in result else _times(result, earlier_peak)
            # With -i, runs that failed are among the others; their exit codes give them away.
            runs += [
                RawRun(configuration, got, "ok" if code in (0, "0") else "failed", number) for got, code in measured
            ]
            earlier_peak = max(_peaks(result), default=earlier_peak)
    table = _table(source.path, runs, units, "result")
    memory = "measured memory" if any("memory" in configuration for configuration in options) else "memory"
    return replace(table, gaps={memory: _HIDDEN_MEMORY}) if earlier_peak else table


def _given(result: Any) -> dict[str, Any]:
    """Before version 1.11 there was one parameter at most, and its name was not stored."""
    single = field(result, "parameter", default=None)
    parameters = field(result, "parameters", dict, {} if single is None else {"parameter": single})
    return {name: field(value, "value") if isinstance(value, dict) else value for name, value in parameters.items()}


def _times(result: dict[str, Any], earlier_peak: float) -> Iterator[Measured]:
    """Version 1 has a list for each metric, and only the means of the processor's times."""
    times = field(result, "times", list, []) or [field(result, "mean")]
    codes = field(result, "exit_codes", list, [])[: len(times)]
    means = {key: result.get(key) for key in ("user", "system")}
    for time, code, peak in zip_longest(times, codes, _peaks(result)[: len(times)], fillvalue=0):
        # Memory is the maximum over all of hyperfine's children so far. It falls only where files were joined.
        hidden = 0 <= peak - earlier_peak <= min(_JITTER_BYTES, _JITTER_SHARE * earlier_peak)
        yield {"time": time, "memory": None if hidden else peak or None, **means}, code


def _peaks(result: dict[str, Any]) -> list[float]:
    try:
        return [float(peak or 0) for peak in field(result, "memory_usage_byte", list, [])]
    except (TypeError, ValueError, OverflowError):
        raise InfluenceError("'memory_usage_byte' must be a list of numbers", fix="Correct it.") from None


def _measurements(result: dict[str, Any], units: dict[str, str]) -> Iterator[Measured]:
    """Version 2 has an object for each run. Its metrics are added to `units`."""
    for run in field(result, "measurements", list):
        field(run, "time_wall_clock", dict)
        quantities = {_NAMES.get(key, key): item for key, item in run.items() if isinstance(item, dict)}
        units |= {name: _UNITS.get(unit := field(item, "unit", str, ""), unit) for name, item in quantities.items()}
        yield {name: field(item, "value") for name, item in quantities.items()}, run.get("exit_code", 0)


def _table(path: Path, runs: list[RawRun], units: dict[str, str], place: str) -> Table:
    """A scan over a parameter called `time` or `memory` is common, and keeps its name."""
    taken = {name for run in runs for name in run.options}
    measured = {name for run in runs for name, value in run.metrics.items() if value is not None}
    names = {key: f"measured {key}" if key in taken else key for key in units if key in measured}
    runs = [replace(run, metrics={name: run.metrics.get(key) for key, name in names.items()}) for run in runs]
    return table_of_runs(path, runs, [Metric(name, unit=units[key]) for key, name in names.items()], place)


def _options(results: list[tuple[str, dict[str, Any]]]) -> list[dict[str, Any]]:
    """The parameters, and the command too where there are several. A `--reference` has no parameters."""
    seen: Counter[str] = Counter()
    templates: dict[tuple[bool, int], list[str]] = defaultdict(list)
    turns = []
    for command, parameters in results:
        turns.append((bool(parameters), seen[str(parameters)]))
        seen[str(parameters)] += 1
        templates[turns[-1]].append(_template(command, parameters))
    if len(templates) == 1 and results[0][1]:
        return [parameters for _, parameters in results]
    # A value may also be in the command by chance, so the fewest placeholders are the true ones.
    labels = {turn: min(texts, key=lambda text: text.count("{")) for turn, texts in templates.items()}
    return [{"command": labels[turn]} | parameters for turn, (_, parameters) in zip(turns, results, strict=True)]


def _template(command: str, parameters: dict[str, Any]) -> str:
    for name, value in parameters.items():
        if str(value):
            command = f"{{{name}}}".join(re.split(rf"(?<![\w{{]){re.escape(str(value))}(?![\w}}])", command))
    return command


def _read_csv(table: Table) -> Table:
    """A table that only has similar words in its header stays as it is."""
    columns = {snake_case(name): name for name in table.columns if not _PARAMETER.match(name)}
    statistics = {key: match[1] for key in columns if (match := _STATISTIC.fullmatch(key))}
    metrics = {key: (columns[key], "s") for key in _SUMMARY} if columns.keys() >= set(_SUMMARY) else {}
    for metric in dict.fromkeys(statistics.values()):
        if {f"{metric}_unit", f"{metric}_mean"} <= columns.keys():
            unit = table.cells[columns[f"{metric}_unit"]][0]
            metrics[_NAMES.get(metric, metric)] = columns[f"{metric}_mean"], _UNITS.get(unit, unit)
    if "command" not in columns or not metrics.keys() & {"mean", *_NAMES.values()}:
        return table
    results = {columns[key] for key in columns if key in ("command", *_SUMMARY) or key in statistics}
    scanned = [*filter(_PARAMETER.match, table.columns)] or [name for name in table.columns if name not in results]
    # A row with neither a command nor a measurement, such as one of units, is no result.
    measured = np.any([table.cells[column].map(is_number, bool) for column, _ in metrics.values()], axis=0)
    table = table.rows(measured | ~table.cells[columns["command"]].isin(""))
    rows = [row for _, row in table.records()]
    given = [{_PARAMETER.sub("", name): row[name] for name in scanned} for row in rows]
    options = _options([(row[columns["command"]], parameters) for row, parameters in zip(rows, given, strict=True)])
    runs = [
        RawRun(configuration, {name: row[column] for name, (column, _) in metrics.items()}, number=line)
        for configuration, row, line in zip(options, rows, table.lines.tolist(), strict=True)
    ]
    message = f"{table.path}: hyperfine's CSV has neither repeats nor exit codes, so failed runs do not show."
    notices = Notice("summary-only", message, "Its --export-json has both."), *table.notices
    units = {name: unit for name, (_, unit) in metrics.items()}
    return replace(_table(table.path, runs, units, table.place), notices=notices)
