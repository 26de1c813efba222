"""What pytest-benchmark saves with `--benchmark-json` or `--benchmark-save`."""

import re
from collections import defaultdict
from typing import Any

from influence.core import Metric, located, named_metric
from influence.formats.source import Source, field
from influence.formats.tables.cells import cell_text, is_number
from influence.formats.tables.suite import BenchmarkRun, Suite
from influence.formats.tables.table import RawRun, Table

_STATISTICS = ("mean", "median", "min")
_CALLABLE = re.compile(r"UNSERIALIZABLE\[<(?:(?:built-in )?function|class|ufunc) '?([\w.]+)['> ]")
_LONGEST_LEVEL = 40


def recognises(source: Source) -> bool:
    return source.has_keys("benchmarks", "stats", "rounds") or source.has_keys("benchmarks", "machine_info")


def read(source: Source) -> Table:
    tests = []
    for number, item in enumerate(field(source.json, "benchmarks", list), 1):
        with located(f"entry {number}"):
            name = field(item, "name", str)
            ending = name[len(name.partition("[")[0]) :]
            whole = field(item, "fullname", str, name).removesuffix(ending)
            tests.append((name.removesuffix(ending), whole, _run(number, item, ending[1:-1])))
    # A test goes by its file and class too, where its own name is not enough.
    places = defaultdict(set)
    for short, whole, _ in tests:
        places[short].add(whole)
    runs = [BenchmarkRun(whole if len(places[short]) > 1 else short, *run) for short, whole, run in tests]
    return Suite(source.path, runs, "entry").table()


def _run(number: int, item: Any, test_id: str) -> tuple[RawRun, list[Metric]]:
    stats, extra = field(item, "stats", dict), field(item, "extra_info", dict, {})
    field(stats, "mean")
    times = {name: stats[name] for name in _STATISTICS if name in stats}
    others = {name: value for name, value in extra.items() if is_number(str(value)) and name not in times}
    metrics = [*(Metric(name, "min", "s") for name in times), *map(named_metric, others)]
    return RawRun(_options(field(item, "params", dict, {}), test_id), times | others, number=number), metrics


def _options(params: dict[str, Any], test_id: str) -> dict[str, str]:
    """A value that JSON cannot hold, or that is too long for a level, goes by its part of the test's id."""
    if not params:
        return {"case": test_id} if test_id else {}
    # None is a level like any other, where an empty cell would mean inactive.
    options = {name: "None" if value is None else cell_text(value) or '""' for name, value in params.items()}
    opaque = [
        name
        for name, text in options.items()
        if text.startswith("UNSERIALIZABLE[") or (len(text) > _LONGEST_LEVEL and not isinstance(params[name], str))
    ]
    rest, is_sole = f"-{test_id}-", len(opaque) == 1
    for name in (name for name in params if name not in opaque):
        part = f"-{params[name]}-" if f"-{params[name]}-" in rest else f"-{options[name]}-"
        rest, is_sole = rest.replace(part, "-", 1), is_sole and part in rest
    for name in opaque:
        # Where that part is not certain: the id that pytest makes up, such as `data0`, or a function's name.
        found = re.search(rf"-({re.escape(name)}[0-9]+)-", rest) or _CALLABLE.match(options[name])
        options[name] = rest[1:-1] if is_sole and rest[1:-1] else found[1] if found else options[name]
    return options
