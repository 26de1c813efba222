"""T4, the open format for the results of auto-tuners."""

import statistics
from typing import Any

from influence.core import located
from influence.formats.source import Source, field
from influence.formats.tables.cells import is_number
from influence.formats.tables.table import RawRun, Table, ranked_metrics, table_of_runs

_STATUS = {"correct": "ok", "timeout": "timeout"}
_UNITS = {"seconds": "s", "milliseconds": "ms", "miliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


def recognises(source: Source) -> bool:
    return source.has_keys("results", "configuration")


def read(source: Source) -> Table:
    document = source.json
    unit = field(field(document, "metadata", dict, {}), "timeunit", str, "")
    units = {"time": _UNITS.get(unit, unit)}
    runs = []
    objectives: dict[str, None] = {}
    for number, result in enumerate(field(document, "results", list), 1):
        with located(f"result {number}"):
            runs.append(_run(result, units))
            objectives |= dict.fromkeys(map(str, field(result, "objectives", list, [])))
    measured = {name for run in runs for name in run.metrics}
    first = [name for name in objectives or ["time"] if name in measured or not measured]
    return table_of_runs(source.path, runs, ranked_metrics(runs, first, units), "result")


def _run(result: Any, units: dict[str, str]) -> RawRun:
    configuration = field(result, "configuration", dict)
    # `correctness` is no guide: Kernel Tuner sets it to 1 on failures too.
    status = _STATUS.get(field(result, "invalidity", str), "failed")
    if status != "ok":
        return RawRun(configuration, {}, status)
    values = {"time": _number(field(field(result, "times", dict, {}), "runtimes", list, []))}
    for measurement in field(result, "measurements", list, []):
        name = field(measurement, "name", str)
        values[name] = _number(measurement.get("value"))
        if unit := field(measurement, "unit", str, ""):
            units[name] = unit
    metrics = {name: value for name, value in values.items() if value is not None}
    return RawRun(configuration, metrics, "ok" if metrics else "failed")


def _number(value: object) -> float | None:
    """A value may be a number, the text of one, or a list of repeats."""
    items = value if isinstance(value, list) else [value]
    numbers = [float(str(item)) for item in items if isinstance(item, int | float | str) and is_number(str(item))]
    return statistics.fmean(numbers) if numbers and max(map(abs, numbers)) < 1e300 else None
