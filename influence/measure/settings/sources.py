"""The [metrics] table: where each metric's value comes from."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from influence.core import (
    InfluenceError,
    Key,
    Metric,
    brief,
    check_table,
    did_you_mean,
    listed,
    located,
    named_metric,
    objective,
)
from influence.measure.settings.placeholders import BUILD_DIR, Placeholders, Text
from influence.measure.worker.readers import TAKES
from influence.space import Configuration, Expression
from influence.trials import RUN_COLUMNS, Trial

WALL_TIME = "wall_time"
BUILTINS = {WALL_TIME: "s", "cpu_time": "s", "peak_memory": "MiB"}  # of every run, and their units
FILE_SIZE = "file_size"
_UNITS = BUILTINS | {FILE_SIZE: "B"}

METRIC_KEYS = {
    "pattern": Key(str, "a regular expression whose one group is the number"),
    "json": Key(str, "a key, or a path such as results.0.mean, in JSON that the program prints or writes"),
    "file": Key(str, "a file that the run writes, read instead of its output or measured by file_size"),
    "take": Key(str, "which of several matches counts (default: last)", choices=tuple(TAKES)),
    "builtin": Key(str, "a quantity that Influence measures itself", choices=tuple(_UNITS)),
    "expression": Key(str, "a formula over options, built-in quantities and the metrics above this one"),
    "goal": Key(
        str, "makes the metric an objective, and overrules the direction that its name gives", choices=("min", "max")
    ),
    "unit": Key(str, "the unit shown in formulas and reports"),
}

_KINDS = ("pattern", "json", "builtin", "expression")


@dataclass(frozen=True)
class MetricSource:
    """One metric. With nothing set, it is a column of the replayed table."""

    metric: Metric
    has_goal: bool = False
    builtin: str | None = None
    expression: Expression | None = None
    pattern: str | None = None
    json: str | None = None
    file: Text | None = None
    take: str = "last"

    @property
    def is_read(self) -> bool:
        return bool(self.pattern or self.json or self.file)

    @property
    def sizes_a_build(self) -> bool:
        """Whether it is the size of a build's product, which no run need write."""
        return self.builtin == FILE_SIZE and self.file is not None and BUILD_DIR in self.file.paths


def read_sources(
    table: Mapping[str, Any], options: Sequence[str], placeholders: Placeholders, replayed: bool
) -> tuple[MetricSource, ...]:
    if not isinstance(table, Mapping):
        raise InfluenceError(f"must be a table, not {brief(table)}", where="[metrics]", fix="Write it as [metrics].")
    sources: list[MetricSource] = []
    for name, raw in (table or {WALL_TIME if "time" in options else "time": {}}).items():
        with located(f"metric {brief(name)}"):
            if name in options or name in RUN_COLUMNS or not name.strip():
                raise InfluenceError(
                    "an option or a column of measurements.csv has this name", fix="Rename the metric."
                )
            source = _read_source(name, check_table(raw, METRIC_KEYS, None), placeholders, replayed)
            if source.expression:
                known = [*options, *(s.metric.name for s in sources), *(() if replayed else BUILTINS)]
                source.expression.check_names(dict.fromkeys(known), "option or earlier metric")
        sources.append(source)
    if not any(source.has_goal for source in sources):
        sole_objective(sources[0].metric)
    return tuple(sources)


def declared_metric(name: str, entry: Mapping[str, Any], unit: str = "") -> Metric:
    """The metric of an entry. Without a `goal`, its name and unit give the direction."""
    unit = entry.get("unit", unit)
    return Metric(name, entry["goal"], unit) if "goal" in entry else named_metric(name, unit)


def sole_objective(metric: Metric) -> Metric:
    """The first metric of a study in which none has a `goal`. Its direction must be clear."""
    with located(f"metric {brief(metric.name)}"):
        return objective(metric.name, metric.unit, fix='Give it goal = "max" or goal = "min".')


def _read_source(name: str, entry: dict[str, Any], placeholders: Placeholders, replayed: bool) -> MetricSource:
    kinds = [key for key in _KINDS if key in entry]
    if name == FILE_SIZE and not kinds and not replayed:
        kinds, entry = ["builtin"], entry | {"builtin": FILE_SIZE}
    sized = entry.get("builtin") == FILE_SIZE
    if sized and not entry.get("file"):
        raise InfluenceError("file_size needs a file", fix='Add, say, file = "{run_dir}/out.zst".')
    if "file" in entry and not sized and kinds not in (["pattern"], ["json"]):
        kinds.append("file")
    if len(kinds) > 1:
        raise InfluenceError(f"it has several sources: {listed(kinds)}", fix="Keep one.")
    if kinds and not entry[kinds[0]]:
        raise InfluenceError(f"{kinds[0]} is empty", fix=f"{kinds[0]}: {METRIC_KEYS[kinds[0]].help}")
    if replayed and kinds not in ([], ["expression"]):
        raise InfluenceError(f"a replayed table has no use for {kinds[0]}", fix="Name the metric after its column.")
    builtin = entry.get("builtin") if kinds or replayed else _builtin_named(name)
    return MetricSource(
        declared_metric(name, entry, _UNITS.get(builtin or "", "")),
        has_goal="goal" in entry,
        builtin=_checked_builtin(builtin, entry.get("unit")),
        expression=Expression(entry["expression"]) if "expression" in entry else None,
        pattern=_checked_pattern(entry["pattern"]) if "pattern" in entry else None,
        json=entry.get("json"),
        file=placeholders.setting(entry["file"]) if "file" in entry else None,
        take=entry.get("take", "last"),
    )


def _builtin_named(name: str) -> str:
    if name != "time" and name not in BUILTINS:
        fix = (
            f"Give it a pattern, json, file, builtin or expression, or a built-in name. {did_you_mean(name, BUILTINS)}"
        )
        raise InfluenceError("it has no source", fix=fix)
    return WALL_TIME if name == "time" else name


def _checked_builtin(builtin: str | None, unit: str | None) -> str | None:
    if builtin and unit not in (None, _UNITS[builtin]):
        example = "in a second metric" if builtin == FILE_SIZE else f'such as "{builtin} * 1000"'
        fix = f"Remove unit, or convert with an expression {example}."
        raise InfluenceError(f"{builtin} is measured in {_UNITS[builtin]}, not in {brief(unit)}", fix=fix)
    return builtin


def _checked_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        fix = r"Write a Python regular expression in single quotes, such as 'time: (\S+)'."
        raise InfluenceError(f"the pattern {brief(pattern)} is not valid ({error})", fix=fix) from None
    if groups > 1:
        raise InfluenceError(
            f"the pattern has {groups} groups", fix="Keep one for the number; write others as (?:...)."
        )
    return pattern


def as_columns(configuration: Configuration) -> dict[str, Any]:
    """A configuration as an expression takes it."""
    return {name: math.nan if value is None else value for name, value in configuration.items()}


def with_metrics(run: Trial, sources: Sequence[MetricSource]) -> Trial:
    """A successful run with the study's metrics in place of its raw readings, or failed if one is undefined."""
    columns = run.metrics | as_columns(run.configuration)
    metrics = {}
    for source in sources:
        name = source.metric.name
        value = source.expression.evaluate(columns).item() if source.expression else run.metrics.get(name)
        value = run.metrics[source.builtin] if source.builtin in BUILTINS else value
        if not isinstance(value, int | float) or not math.isfinite(value):
            why = f"{source.expression} is {value}" if source.expression else "it has no value"
            return replace(run, status="failed", metrics={}, cause="metric", detail=f"metric {name!r}: {why}")
        columns[name] = metrics[name] = float(value)
    return replace(run, metrics=metrics)
