"""The scenarios of HyperMapper and BaCO. Only their input parameters are read. Constraints are in numexpr."""

import re
from typing import Any

from influence.core import InfluenceError, brief, listed, located, pick
from influence.formats.source import Source, field
from influence.formats.spaces.feature_tree import Reading
from influence.formats.spaces.infix import Grammar, signs
from influence.formats.spaces.parameters import Parameters, number
from influence.space import MAX_ITEMS, Node, quote_name, whole_if_possible

_TYPES = dict.fromkeys(("real", "integer", "ordinal", "categorical", "permutation"))
_NUMEXPR = Grammar(
    (
        signs("== != < <= > >="),
        signs(or_="|"),
        signs(and_="&"),
        signs("+ -"),
        signs("* / // %"),
        signs(neg="-", not_="~"),
        signs(power="**"),
    ),
    {name: f"{name}({{0}})" for name in ("abs", "ceil", "floor", "exp", "log", "log2", "log10", "sqrt")},
)


def recognises(source: Source) -> bool:
    return source.has_keys("input_parameters", "parameter_type")


def read(source: Source) -> Reading:
    parameters = _Parameters(_NUMEXPR, field(source.json, "application_name", str, ""))
    given = field(source.json, "input_parameters", dict)
    for name, item in given.items():
        with located(place := f"parameter {brief(name)}"):
            _declare(parameters, place, name, item)
            for at, text in enumerate(field(item, "constraints", list, []), 1):
                parameters.require(f"{place}, constraint {at}", _NUMEXPR.parse(str(text)))
    if weighted := [name for name, item in given.items() if item.get("prior", "uniform") != "uniform"]:
        parameters.tree.note(f"priors are not used, only the ranges and choices of {listed(weighted)}.")
    return parameters.finish()


def _declare(parameters: Parameters, place: str, name: str, item: Any) -> None:
    kind, values = field(item, "parameter_type", str), field(item, "values", list)
    pick(_TYPES, kind, "parameter_type")
    default = item.get("parameter_default")
    # Several defaults are that many configurations to start from.
    if default and isinstance(default, list) and (kind != "permutation" or isinstance(default[0], list)):
        default = default[0]
    if kind == "categorical":
        first = {} if default is None else {"default": str(default)}
        parameters.add_levels(place, name, list(map(str, values)), first, ordinal=False)
        return
    numbers = [whole_if_possible(number(str(value))) for value in values]
    if kind == "permutation":
        parameters.add(place, name, _permutation(numbers, default))
        return
    entry: dict[str, Any] = {"log": item.get("transform") == "log"}
    if kind == "ordinal":
        entry["values"] = numbers
    elif len(numbers) != 2 or (kind == "integer" and float in map(type, numbers)):
        raise InfluenceError(f"its values must be the lowest and the highest {kind}", fix="Write them like [1, 10].")
    else:
        entry["min"], entry["max"] = sorted(map(float, numbers) if kind == "real" else numbers)
    parameters.add(place, name, entry | ({} if default is None else {"default": number(str(default))}))


def _permutation(sizes: list[Any], default: Any) -> dict[str, Any]:
    if len(sizes) != 1 or type(sizes[0]) is not int or not 0 < sizes[0] <= MAX_ITEMS:
        cause = f"its values must be the number of items to order, within the limit of {MAX_ITEMS}"
        raise InfluenceError(cause, fix="Write them like [5].")
    order = ",".join(map(str, default)) if isinstance(default, list) else default
    return {"permutation": list(range(sizes[0]))} | ({} if default is None else {"default": order})


class _Parameters(Parameters):
    def resolve(self, node: Node) -> Node:
        """For a permutation `p`, `p_i2` is the position of item 2, and `p_2` the item at position 2."""
        found = re.fullmatch(r"(.+)_(i?)([0-9]{1,4})", node.value)
        items = self.entries.get(found[1], {}).get("permutation", ()) if found else ()
        if not found or (at := int(found[3])) not in items:
            return super().resolve(node)
        name = quote_name(found[1])
        if found[2]:
            return Node("spelt", value=f"position({name}, {at})")
        return Node("spelt", value=f"({' + '.join(f'{item} * ({name}[{at}] == {item})' for item in items[1:])})")
