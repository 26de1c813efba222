"""The JSON and CSV of JMH, the Java Microbenchmark Harness."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from influence.core import Goal, InfluenceError, Metric, Notice, brief, located, named_metric, pick
from influence.formats.limits import check_size
from influence.formats.source import Source, field
from influence.formats.tables.cells import cell_text, is_number
from influence.formats.tables.names import snake_case
from influence.formats.tables.numerals import AMBIGUOUS
from influence.formats.tables.suite import BenchmarkRun, Suite
from influence.formats.tables.table import RawRun, Table

_GOALS: dict[str, Goal] = {"thrpt": "max", "avgt": "min", "sample": "min", "ss": "min"}
_SETTINGS = {"threads": "Threads", "jdkVersion": "jdkVersion", "jvmArgs": "jvmArgs"}
_OWN_COLUMN = re.compile(r"benchmark|mode|samples|cnt|score|(score_)?error.*|units?")
_PARAMETER = re.compile(r"^param[:_ ]\s*", re.IGNORECASE)
_LEAST_SCORE = 1e-4  # CSV has six decimals, so a smaller score has fewer than three digits


@dataclass(frozen=True)
class _Result:
    """`scores` has one for each iteration, and `secondary` the score and unit of what a profiler adds."""

    number: int
    benchmark: str
    mode: str
    options: dict[str, Any]
    scores: list[Any]
    unit: str
    secondary: dict[str, tuple[Any, str]]


def recognises(source: Source) -> bool:
    return source.has_keys("primaryMetric", "benchmark")


def read(source: Source) -> Table:
    results = []
    for number, item in enumerate(source.json if isinstance(source.json, list) else [source.json], 1):
        with located(f"result {number}"):
            results.append(_result(number, item))
    return _table(source.path, results, "result", ())


def _result(number: int, item: Any) -> _Result:
    primary, mode = field(item, "primaryMetric", dict), field(item, "mode", str)
    pick(_GOALS, mode, "mode")
    forks = field(primary, "rawData", list, [])
    scores = [score for fork in forks for score in (fork if isinstance(fork, list) else [fork])]
    settings = {name: item.get(key) for key, name in _SETTINGS.items()}
    settings["jvmArgs"] = " ".join(map(str, field(item, "jvmArgs", list, []))) or "none"
    secondary = {
        name.lstrip("·"): (field(metric, "score"), field(metric, "scoreUnit", str, ""))
        for name, metric in field(item, "secondaryMetrics", dict, {}).items()
    }
    return _Result(
        number,
        field(item, "benchmark", str),
        mode,
        field(item, "params", dict, {}) | settings,
        scores or [field(primary, "score")],
        field(primary, "scoreUnit", str),
        secondary,
    )


def recognises_columns(table: Table) -> bool:
    names = {snake_case(name): name for name in table.columns}
    if not {"mode", "score"} <= names.keys():
        return False
    return table.cells[names["mode"]].map(lambda mode: mode.lower() in _GOALS, bool).mean() > 0.5


def read_columns(table: Table) -> Table:
    """A profiler's result is a row of its own, named `benchmark:metric`. Any unknown column is a parameter."""
    # JMH writes scores in the user's locale and parameters as they were typed, so neither tells how to read the other.
    if doubt := next((notice for notice in table.notices if notice.kind == AMBIGUOUS), None):
        raise InfluenceError(doubt.message.rpartition(";")[0], fix=f"{doubt.advice} Or use -rf json.")
    own = {snake_case(name): name for name in table.columns if _OWN_COLUMN.fullmatch(snake_case(name))}
    given = {
        name: "Threads" if name.lower() == "threads" and "benchmark" in own else _PARAMETER.sub("", name)
        for name in table.columns
        if name not in own.values()
    }
    results, extras, notices = [], [], list(table.notices)
    for line, row in table.records():
        cells = {key: row[name] for key, name in own.items()}
        benchmark, _, metric = cells.get("benchmark", "").partition(":")
        options = {option: row[name] for name, option in given.items() if row[name]}
        with located(table.where(line)):
            pick(_GOALS, mode := cells["mode"].lower(), "mode")
        # Beside a parameter such as 0.75, the table has kept the decimal commas.
        score = re.sub(r"^([0-9]+),([0-9]{6})$", r"\1.\2", cells["score"])
        result = _Result(line, benchmark, mode, options, [score], cells.get("unit", cells.get("units", "")), {})
        if metric:
            extras.append((metric.lstrip("·"), result))
        else:
            results.append(result)
    primary = {(result.benchmark, result.mode, str(result.options)): result for result in results}
    for metric, extra in extras:
        if (key := (extra.benchmark, extra.mode, str(extra.options))) not in primary:
            cause = f"{brief(metric)} is a secondary result, and the row of {brief(extra.benchmark)} itself is missing"
            raise InfluenceError(cause, where=table.where(extra.number), fix="Add that row, or remove this one.")
        primary[key].secondary[metric] = extra.scores[0], extra.unit
    if tiny := [result for result in results if is_number(result.scores[0]) and float(result.scores[0]) < _LEAST_SCORE]:
        message = (
            f"{table.where(tiny[0].number)}: CSV has six decimals, which leaves {tiny[0].scores[0]} of this score."
        )
        notices.append(Notice("rounded", message, "Use -rf json, or another unit with -tu."))
    return _table(table.path, results, table.place, notices)


def _table(path: Path, results: Sequence[_Result], place: str, notices: Sequence[Notice]) -> Table:
    """Each mode of a benchmark measures something else, so it counts as a benchmark of its own."""
    columns = {name for result in results for name in (*result.options, *result.secondary)}
    check_size(path, sum(len(result.scores) for result in results), len(columns))
    modes = Counter(benchmark for benchmark, _ in {(result.benchmark, result.mode) for result in results})
    runs = []
    for result in results:
        name = ":".join(filter(None, [result.benchmark, result.mode * (modes[result.benchmark] > 1)])) or result.mode
        secondary = {key: pair for key, pair in result.secondary.items() if is_number(cell_text(pair[0]))}
        metrics = [Metric("Score", _GOALS[result.mode], result.unit)]
        metrics += [_secondary(key, unit, metrics[0]) for key, (_, unit) in secondary.items()]
        values = {key: score for key, (score, _) in secondary.items()}
        runs += [
            BenchmarkRun(name, RawRun(result.options, values | {"Score": score}, number=result.number), metrics)
            for score in result.scores
        ]
    return Suite(path, runs, place, list(_SETTINGS.values()), notices).table()


def _secondary(name: str, unit: str, primary: Metric) -> Metric:
    """Percentiles and a group's members go as the score does. Allocation is a cost, even as a rate."""
    if unit == primary.unit:
        return Metric(name, primary.goal, unit)
    return Metric(name, "min", unit) if name.startswith("gc.") else named_metric(name, unit)
