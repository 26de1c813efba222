"""Finding a metric in text that arrives in blocks."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

# How several matches become one number. Each keeps a running value, so any amount of output fits in memory.
TAKES: dict[str, Callable[[float, float], float]] = {
    "last": lambda _, new: new,
    "first": lambda old, _: old,
    "min": min,
    "max": max,
    "sum": lambda old, new: old + new,
    "mean": lambda old, new: old + new,
}

_NUMBER = re.compile(r"([+-]?(?:\d++\.?\d*|\.\d+))(?:[eEdD]([+-]?\d+))?[,;.]?", re.ASCII)  # D is Fortran's exponent
# An object or a list of objects at the start of a line, but not a log line such as "[info] ...".
_OBJECT = re.compile(r'^[ \t]*(?=(?:\[\s*)?\{\s*")', re.MULTILINE)
_ABSENT = object()


class Unreadable(Exception):
    """Why a metric has no value."""


class Reader:
    """Collects one metric from one stream or file. `source` is the metric's entry in the job."""

    def __init__(self, source: Mapping[str, Any]) -> None:
        self.source = source
        self.count = 0
        self._take = source["take"]
        self._value = math.nan
        self._bad: object = _ABSENT
        self._pattern = re.compile(source["pattern"], re.MULTILINE) if source["pattern"] else None

    def scan(self, text: str, end: int) -> None:
        """Take in the matches that start before `end`. The text after it comes again with the next block."""
        last = _ABSENT
        for found in self._matches(text, end):
            if self._take == "last":
                last = found
            elif self._take != "first" or not self.count:
                self._add(found)
        if last is not _ABSENT:
            self._bad = _ABSENT
            self._add(last)

    def value(self) -> float:
        if self._bad is not _ABSENT:
            raise Unreadable(f"{repr(self._bad)[:60]} is not a finite number")
        if not self.count:
            raise Unreadable(self._missing())
        return self._value / self.count if self._take == "mean" else self._value

    def _missing(self) -> str:
        place = "the output" if self.source["file"] is None else self.source["file"]
        if self._pattern:
            return f"the pattern '{self._pattern.pattern}' matches nothing in {place}"
        return f"no JSON in {place} has the key {self.source['json']!r}" if self.source["json"] else f"{place} is empty"

    def _add(self, found: object) -> None:
        number = _number(found)
        if not math.isfinite(number):
            self._bad = found
        self._value = TAKES[self._take](self._value, number) if self.count else number
        self.count += 1

    def _matches(self, text: str, end: int) -> Iterator[object]:
        if self._pattern:
            group = min(self._pattern.groups, 1)
            for match in self._pattern.finditer(text):
                if match.start() >= end:
                    return
                if match[group] is not None:
                    yield match[group]
        elif self.source["json"]:
            yield from _json_values(text, end, self.source["json"])
        else:
            yield from filter(str.strip, text[:end].splitlines())


def _number(found: object) -> float:
    match = _NUMBER.fullmatch(str(found).strip())
    return float(f"{match[1]}e{match[2] or 0}") if match else math.nan


def _json_values(text: str, end: int, path: str) -> Iterator[object]:
    """The value at `path` in each JSON document that starts a line."""
    decoder, position = json.JSONDecoder(), 0
    while (start := _OBJECT.search(text, position)) and start.start() < end:
        try:
            document, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            position = start.end() + 1
            continue
        if (found := _at(document, path)) is not _ABSENT:
            yield found


def _at(document: Any, path: str) -> object:
    """Follow a path such as `results.0.mean`. A key may itself hold dots."""
    if isinstance(document, list):
        document = {str(position): item for position, item in enumerate(document)}
    if not isinstance(document, dict):
        return _ABSENT
    if path in document:
        return document[path]
    key, dot, rest = path.partition(".")
    return _at(document[key], rest) if dot and key in document else _ABSENT
