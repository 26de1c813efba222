"""Google Benchmark's JSON and CSV. A run's parameters are in its name, such as `BM_Fill<float>/rows:8/threads:2`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Metric, Notice, listed, located, named_metric, pick
from influence.formats.source import Source, field, parse_json
from influence.formats.tables.cells import cell_text, is_absent, is_number, truth
from influence.formats.tables.names import snake_case
from influence.formats.tables.suite import BenchmarkRun, Suite
from influence.formats.tables.table import RawRun, Table

MAX_NAME = 10_000

_TIMES = ("real_time", "cpu_time")
_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s", "max_bytes_used": "B"}
_FIELDS = frozenset(
    """name run_name run_type family_index per_family_instance_index repetitions repetition_index threads iterations
    aggregate_name aggregate_unit time_unit label error_occurred error_message skipped skip_message
    bytes_per_second items_per_second real_time cpu_time""".split()  # noqa: SIM905
)
# Parts of a name that say how it was measured.
_HARNESS = re.compile(r"(min_time|min_warmup_time|iterations|repeats):[0-9.]+|real_time")
_CLOCKS = ("manual_time", "process_time")
_NAMED = re.compile(r"([^:]+):([^:].*)")
_FIXTURE = re.compile(r"(?!BM)[A-Z][A-Za-z0-9]*")


@dataclass(frozen=True)
class _Entry:
    """`aggregate` names the statistic, if this is one and not a run."""

    number: int
    name: str
    aggregate: str
    fields: Mapping[str, Any]


def recognises(source: Source) -> bool:
    return source.has_keys("benchmarks", *_TIMES) or source.has_keys("context", "benchmarks", "num_cpus")


def read(source: Source) -> Table:
    document, notices = _closed(source)
    items = list(enumerate(field(document, "benchmarks", list), 1))
    return _table(source.path, items, "entry", notices)


def _closed(source: Source) -> tuple[Any, list[Notice]]:
    """A benchmark that crashes leaves the list open."""
    try:
        return source.json, []
    except InfluenceError as fault:
        whole, end, rest = source.text.rpartition("\n    }")
        try:
            document = parse_json(whole + end + "]}")
        except InfluenceError:
            raise fault from None
        if "}" in rest:
            raise
    message = f"{source.path}: the file ends early, as after a crash. The entries before that are read."
    return document, [Notice("unclosed-file", message)]


def recognises_columns(table: Table) -> bool:
    return {"name", "iterations", *_TIMES} <= set(map(snake_case, table.columns))


def read_columns(table: Table) -> Table:
    keys = {name: snake_case(name) if snake_case(name) in _FIELDS else name for name in table.columns}
    items = [(line, {keys[n]: cell for n, cell in row.items() if not is_absent(cell)}) for line, row in table.records()]
    # The row of a run that did not finish has no cells for the counters.
    notices = [notice for notice in table.notices if notice.kind != "short-rows"]
    return _table(table.path, items, table.place, notices)


def _table(path: Path, items: Sequence[tuple[int, Any]], place: str, notices: list[Notice]) -> Table:
    entries = _entries(items, place)
    if skipped := [entry.name for entry in entries if _was_skipped(entry.fields)]:
        notices.append(
            Notice("skipped", f"{path}: left out, as they were skipped: {listed(dict.fromkeys(skipped), 4)}.")
        )
    entries = [entry for entry in entries if not _was_skipped(entry.fields)]
    # With --benchmark_report_aggregates_only, the median is all that is left of a benchmark's runs.
    ran = {entry.name for entry in entries if not entry.aggregate}
    medians = {entry.name for entry in entries if entry.aggregate == "median"}
    runs = []
    for entry in entries:
        if entry.aggregate == ("" if entry.name in ran else "median" if entry.name in medians else "mean"):
            with located(f"{place} {entry.number}"):
                runs.append(_run(path, entry))
    threaded = {one.benchmark for one in runs if "threads" in one.run.options}
    for at, one in enumerate(runs):
        if one.benchmark in threaded and "threads" not in one.run.options:
            runs[at] = replace(one, run=replace(one.run, options={**one.run.options, "threads": 1}))
    return Suite(path, runs, place, ["clock"], notices).table()


def _entries(items: Sequence[tuple[int, Any]], place: str) -> list[_Entry]:
    """CSV, and JSON before version 1.5, mark an aggregate only by an ending such as `_mean` on its name."""
    names = []
    for number, item in items:
        with located(f"{place} {number}"):
            names.append(field(item, "name", str))
            if len(names[-1]) > MAX_NAME or len(field(item, "run_name", str, "")) > MAX_NAME:
                raise InfluenceError(f"the name is past the limit of {MAX_NAME:,} characters", fix="Shorten it.")
    known = set(names)
    repeated = {name[:-5] for name in known if name.endswith("_mean") and f"{name[:-5]}_stddev" in known}
    entries = []
    for (number, item), name in zip(items, names, strict=True):
        stems = [name[: gap.start()] for gap in re.finditer("_", name) if name not in repeated]
        stem = next((stem for stem in reversed(stems) if stem in repeated), name)
        if "run_type" in item:
            stem = name if item["run_type"] != "aggregate" else item.get("run_name") or name.rpartition("_")[0]
        elif name.endswith(("_BigO", "_RMS")) and cell_text(item.get("iterations")) in ("", "0"):
            stem = name.rpartition("_")[0]
        entries.append(_Entry(number, stem, name[len(stem) + 1 :], item))
    return entries


def _is_set(fields: Mapping[str, Any], key: str) -> bool:
    return (cell := cell_text(fields.get(key))) == "1" or bool(truth(cell))


def _was_skipped(fields: Mapping[str, Any]) -> bool:
    """In CSV, such a run has a message but no error."""
    return _is_set(fields, "skipped") or ("error_message" in fields and not _is_set(fields, "error_occurred"))


def _run(path: Path, entry: _Entry) -> BenchmarkRun:
    benchmark, options = split_name(entry.name)
    fields, notices = entry.fields, []
    unit = cell_text(fields.get("time_unit")).strip().lower() or "ns"
    pick(dict.fromkeys(("ns", "us", "ms", "s")), unit, "time_unit")
    counters = [key for key in fields if (key in _UNITS or key not in _FIELDS) and is_number(cell_text(fields[key]))]
    metrics = [*(Metric(name, "min", unit) for name in _TIMES), *(named_metric(c, _UNITS.get(c, "")) for c in counters)]
    if entry.aggregate:
        message = f"{path}: {benchmark} has aggregates but no runs, so each {entry.aggregate} counts as one run."
        notices.append(Notice("summary-only", message, "Without --benchmark_report_aggregates_only it has both."))
    if any(re.fullmatch(r"arg[0-9]+", name) for name in options):
        message = f"{path}: an argument without a name is called by its place: arg0 is state.range(0)."
        notices.append(Notice("unnamed-arguments", message, "ArgNames gives them names."))
    if _is_set(fields, "error_occurred"):
        return BenchmarkRun(benchmark, RawRun(options, {}, "failed", entry.number), [], notices)
    values = {metric.name: fields.get(metric.name) for metric in metrics}
    return BenchmarkRun(benchmark, RawRun(options, values, number=entry.number), metrics, notices)


def split_name(name: str) -> tuple[str, dict[str, object]]:
    """The benchmark and its parameters. A class is followed by its benchmark, and a function by its cases."""
    function, *parts = _split(name, "/")
    benchmark, types = _without_template(function)
    is_text = bool(parts) and not (is_number(parts[0]) or _NAMED.fullmatch(_without_template(parts[0])[0]))
    if _FIXTURE.fullmatch(benchmark) and is_text and parts[0] not in ("real_time", *_CLOCKS):
        method, more = _without_template(parts.pop(0))
        benchmark, types = f"{benchmark}/{method}", types + more
    options: dict[str, object] = {f"template{at}": text for at, text in enumerate(types)}
    place, cases = 0, []
    for part in parts:
        if _HARNESS.fullmatch(part) or part in _CLOCKS:
            continue
        named = _NAMED.fullmatch(part)
        key, value = (named[1], named[2]) if named else ("", part)
        if key or is_number(value):
            options[key if key and key not in options else f"arg{place}"] = value
            place += is_number(value)
        else:
            cases.append(value)
    options |= {"case": "/".join(cases)} if cases else {}
    return benchmark, {"clock": "/".join(part for part in parts if part in _CLOCKS) or "real_time"} | options


def _without_template(text: str) -> tuple[str, list[str]]:
    stem, _, inner = text.partition("<")
    return (stem, [part.strip() for part in _split(inner[:-1], ",")]) if stem and inner.endswith(">") else (text, [])


def _split(text: str, sign: str) -> list[str]:
    """Cut at a sign, except inside brackets. If those do not pair up, as in `1<<4`, they are plain text."""
    parts, depth = [""], 0
    for letter in text:
        depth += (letter in "<(") - (letter in ">)")
        if letter == sign and depth == 0:
            parts.append("")
        else:
            parts[-1] += letter
    return parts if depth == 0 else text.split(sign)
