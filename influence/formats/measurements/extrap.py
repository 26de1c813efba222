"""Extra-P's input: text, JSON in its new and its old layout, and JSON Lines. Each region's metric is a column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from influence.core import InfluenceError, Metric, brief, located, named_metric
from influence.formats.limits import check_size
from influence.formats.source import Source, field, parse_json
from influence.formats.tables.cells import cell_text, is_number
from influence.formats.tables.table import RawRun, Table, table_of_runs


@dataclass(frozen=True)
class _Datum:
    point: dict[str, Any]
    region: str
    metric: str
    values: list[Any]


def recognises(source: Source) -> bool:
    if source.is_json:
        return source.has_keys("parameters", "measurements") or source.has_keys("params", "value")
    return re.search(r"^PARAMETER\s", source.head, re.MULTILINE) is not None and "POINTS" in source.head


def read(source: Source) -> Table:
    if not source.is_json:
        data = list(_TextReader().data(source.text))
    elif source.has_keys("measurements"):
        document = source.json
        data = list(_old_json(document) if "callpaths" in document else _json(document))
    else:
        data = list(_json_lines(source.text))
    columns = _column_names(data)
    points: dict[tuple[tuple[str, str], ...], dict[str, list[Any]]] = {}
    for datum in data:
        point = tuple(sorted((name, cell_text(value)) for name, value in datum.point.items()))
        points.setdefault(point, {}).setdefault(columns[datum.region, datum.metric], []).extend(datum.values)
    check_size(source.path, len(points), len(columns))
    order = dict.fromkeys(name for datum in data for name in datum.point)
    runs = [
        RawRun(order | dict(point), dict(zip(repeats, values, strict=True)), number=number)
        for number, (point, repeats) in enumerate(points.items(), 1)
        for values in zip_longest(*repeats.values())
    ]
    table = table_of_runs(source.path, runs, [Metric(name) for name in dict.fromkeys(columns.values())], "point")
    # The name of a region, such as `compute_score`, says nothing of what was measured in it.
    return replace(
        table, goals={name: named_metric(metric).goal for (_, metric), name in columns.items() if name != metric}
    )


def _column_names(data: list[_Datum]) -> dict[tuple[str, str], str]:
    """The region is named only if there are several, and so is the metric. Times come first."""
    pairs = sorted(dict.fromkeys((datum.region, datum.metric) for datum in data), key=lambda pair: pair[1] != "time")
    regions, metrics = (len({pair[side] for pair in pairs}) > 1 for side in (0, 1))
    return {
        (region, metric): "/".join(filter(None, [region] * regions + [metric] * (metrics or not regions))) or "value"
        for region, metric in pairs
    }


def _point(names: list[str], values: list[Any]) -> dict[str, Any]:
    if len(names) != len(values) or len(set(names)) != len(names):
        cause = f"the point {brief(values)} does not match the parameters {brief(names)}"
        raise InfluenceError(cause, fix="Give one value for each parameter.")
    return dict(zip(names, values, strict=True))


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class _TextReader:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.points: list[dict[str, Any]] = []
        self.labels = {"REGION": "", "METRIC": ""}
        self.done = 0

    def data(self, text: str) -> Iterator[_Datum]:
        for number, line in enumerate(text.split("\n"), 1):
            if (words := line.split()) and not words[0].startswith("#"):
                with located(f"line {number}"):
                    yield from self._statement(words[0], words[1:])
        self._start_over()

    def _statement(self, keyword: str, words: list[str]) -> Iterator[_Datum]:
        if keyword == "PARAMETER":
            self.names += words
        elif keyword == "POINTS":
            text = " ".join(words)
            if len(self.names) == 1:
                points = [[word] for word in re.findall(r"[^()\s]+", text)]
            else:
                points = [inner.split() for inner in re.findall(r"\(([^()]*)\)", text)] or [words]
            self.points += [_point(self.names, _numbers(point)) for point in points]
        elif keyword in self.labels:
            self._start_over()
            self.labels[keyword] = " ".join(words)
        elif keyword != "DATA":
            raise InfluenceError(
                f"unknown keyword {brief(keyword)}", fix="Use PARAMETER, POINTS, REGION, METRIC, DATA."
            )
        elif self.done == len(self.points):
            raise InfluenceError(f"more DATA lines than the {len(self.points)} POINTS", fix="Give one for each point.")
        else:
            yield _Datum(self.points[self.done], self.labels["REGION"], self.labels["METRIC"], words or [""])
            self.done += 1

    def _start_over(self) -> None:
        """A missing DATA line would give all later values to the wrong points."""
        if 0 < self.done < len(self.points):
            cause = f"{brief(self.labels['REGION'])} has {self.done} DATA lines for {len(self.points)} POINTS"
            raise InfluenceError(cause, fix="Give one for each point.")
        self.done = 0


def _numbers(words: list[str]) -> list[str]:
    if odd := [word for word in words if not is_number(word)]:
        raise InfluenceError(f"{brief(odd[0])} is not a number", fix="Write points like (2 10) (4 10).")
    return words


def _json(document: Any) -> Iterator[_Datum]:
    names = [str(name) for name in field(document, "parameters", list)]
    regions = field(document, "measurements", dict)
    for region in regions:
        for metric in field(regions, region, dict):
            for item in field(regions[region], metric, list):
                point = _point(names, _several(field(item, "point")))
                yield _Datum(point, region, metric, _several(field(item, "values")))


def _old_json(document: Any) -> Iterator[_Datum]:
    def by_id(section: str, key: str, kind: type) -> dict[str, Any]:
        return {str(field(item, "id")): field(item, key, kind) for item in field(document, section, list)}

    parameters, regions, metrics = (by_id(section, "name", str) for section in ("parameters", "callpaths", "metrics"))
    points = {
        number: {field(parameters, str(field(p, "parameter_id"))): field(p, "parameter_value") for p in pairs}
        for number, pairs in by_id("coordinates", "parameter_value_pairs", list).items()
    }
    for item in field(document, "measurements", list):
        point, region, metric = (
            field(table, str(field(item, key)))
            for table, key in ((points, "coordinate_id"), (regions, "callpath_id"), (metrics, "metric_id"))
        )
        yield _Datum(point, region, metric, [field(item, "value")])


def _json_lines(text: str) -> Iterator[_Datum]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            item = parse_json(line, number)
            with located(f"line {number}"):
                labels = field(item, "callpath", str, ""), field(item, "metric", str, "")
                yield _Datum(field(item, "params", dict), *labels, _several(field(item, "value")))
