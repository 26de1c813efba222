"""T1, the open format for the input of auto-tuners. Only its configuration space is read."""

from __future__ import annotations

import re
from typing import Any

from influence.core import brief, located
from influence.formats.models.feature_tree import FeatureTree, Reading
from influence.formats.models.python_values import python_values
from influence.formats.source import Source, field, parse_json
from influence.space import Option, read_option


def recognises(source: Source) -> bool:
    return source.has_keys("ConfigurationSpace", "TuningParameters")


def read(source: Source) -> Reading:
    document = parse_json(source.text)
    space = field(document, "ConfigurationSpace", dict)
    tree = FeatureTree(field(field(document, "General", dict, {}), "BenchmarkName", str, ""))
    for parameter in field(space, "TuningParameters", list):
        tree.add(_option(parameter, tree))
    sizes = field(field(document, "KernelSpecification", dict, {}), "ProblemSize", default=[])
    for condition in field(space, "Conditions", list, []):
        text = field(condition, "Expression", str)
        tree.require(text, _with_sizes(text, sizes if isinstance(sizes, list) else [sizes]))
    return tree.finish()


def _option(parameter: Any, tree: FeatureTree) -> Option:
    name, given = field(parameter, "Name", str), field(parameter, "Values")
    with located(f"option {brief(name)}"):
        values = python_values(given if isinstance(given, str) else str(given))
    if parameter.get("Type") == "bool":
        values = [bool(value) if value in (0, 1) else value for value in values]
    spec: dict[str, Any] = {"values": list(dict.fromkeys(values))}
    default = parameter.get("Default")
    if alike := [value for value in values if default in (value, str(value))]:
        spec["default"] = alike[0]
    elif default is not None:
        tree.note(f"the default of {brief(name)}, {brief(default)}, is not among its values; the first is used.")
    return read_option(name, spec)


def _with_sizes(text: str, sizes: list[Any]) -> str:
    def size(match: re.Match[str]) -> str:
        return f"({sizes[int(match[1])]})" if int(match[1]) < len(sizes) else match[0]

    return re.sub(r"\bProblemSize\[([0-9])\]", size, text)
