"""Kernel Tuner's cache, also as an interrupted run leaves it."""

from typing import Any

from influence.core import InfluenceError, Notice, located
from influence.formats.source import Source, field, parse_json
from influence.formats.tables.cells import is_number
from influence.formats.tables.table import RawRun, Table, ranked_metrics, table_of_runs

_BOOKKEEPING = frozenset(
    {"compile_time", "verification_time", "benchmark_time", "strategy_time", "framework_time", "timestamp"}
)


def recognises(source: Source) -> bool:
    return source.has_keys("tune_params_keys")


def read(source: Source) -> Table:
    document, notices = _closed(source)
    names = [str(name) for name in field(document, "tune_params_keys", list)]
    named = field(document, "objective", default="time")  # a list since version 1.5
    objectives = [str(name) for name in (named if isinstance(named, list) else [named])] or ["time"]
    runs = []
    for number, entry in enumerate(field(document, "cache", dict).values(), 1):
        with located(f"entry {number}"):
            runs.append(_run(entry, names, objectives))
    return table_of_runs(source.path, runs, ranked_metrics(runs, objectives, {"time": "ms"}), "entry", notices)


def _closed(source: Source) -> tuple[Any, list[Notice]]:
    """Entries are appended one to a line, and the two closing braces only at the end of a tuning run."""
    text = source.text.rstrip()
    try:
        return source.json, []
    except InfluenceError as error:
        fault = error
    whole_lines = text.rpartition("\n")[0].rstrip()
    for kept, lost in ((text, ""), (whole_lines, " Its last line is cut short and is left out.")):
        for ending in ("}}", "}"):
            try:
                document = parse_json(kept.removesuffix(",") + ending)
            except InfluenceError:
                continue
            return document, [Notice("unclosed-cache", f"{source.path}: the tuning run did not finish.{lost}")]
    raise fault


def _run(entry: Any, names: list[str], objectives: list[str]) -> RawRun:
    options = {name: field(entry, name) for name in names}
    # Older versions put the name of the failure where the objective belongs, or under `time`, or 1e20 there.
    outcomes = [str(field(entry, key, default=0)) for key in (*objectives, "time")]
    if entry.get("__error__") or not all(is_number(text) and float(text) != 1e20 for text in outcomes):
        return RawRun(options, {}, "failed")
    numbers = {name: value for name, value in entry.items() if is_number(str(value)) or name in objectives}
    unused = options.keys() | (_BOOKKEEPING - set(objectives))
    return RawRun(options, {name: value for name, value in numbers.items() if name not in unused})
