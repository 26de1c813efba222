"""Options as a study file writes them. Saved models and journals hold their space in the same shape."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from influence.core import InfluenceError, Key, brief, check_table, located
from influence.space.option import MAX_WHOLE, Kind, Option, show_value, whole_if_possible
from influence.space.steps import Steps

MAX_GEOMETRIC = 10_000

OPTION_KEYS = {
    "values": Key(list, "the values to choose from"),
    "min": Key(float, "the lowest value of a range"),
    "max": Key(float, "the highest value of a range, included"),
    "step": Key(float, "the distance between values; without it, 1 for whole numbers and continuous for others"),
    "factor": Key(float, "each value is this many times the one before"),
    "log": Key(bool, "sample the range evenly on a logarithmic scale"),
    "default": Key((bool, float, str), "the value that speed-ups are measured against; without it, the first"),
    "when": Key(str, "a condition on other options; where it does not hold, this option is inactive"),
    "role": Key(str, "an input is set by the problem: modelled, never tuned", choices=("option", "input")),
    "kind": Key(
        str, "how to read listed numbers: as quantities, labels, or off and on", ("numeric", "choice", "boolean")
    ),
    "unit": Key(str, "shown beside the values"),
    "flag": Key(str, 'what the program gets: "--simd" for a boolean that is on, or a pattern such as "-j{}"'),
}
_RANGE_KEYS = ("min", "max", "step", "factor")
_SHAPES = "Write a list such as [1, 2, 4], or a range such as { min = 1, max = 8 }."


def read_option(name: str, raw: object) -> Option:
    with located(f"option {brief(name)}"):
        raw = _builtin(raw)
        if not isinstance(name, str):
            raise InfluenceError("its name is not text", fix="Put it in quotes.")
        if not isinstance(raw, list | dict):
            raise InfluenceError(f"must be a list or a table, not {brief(raw)}", fix=_SHAPES)
        spec = check_table(raw if isinstance(raw, dict) else {"values": raw}, OPTION_KEYS, None)
        shape = _listed(spec) if "values" in spec else _range(spec)
        given = {key: spec[key] for key in ("log", "default", "when", "role", "unit", "flag") if key in spec}
        if spec.get("log") and shape["kind"] != "numeric":
            raise InfluenceError("only a numeric option has a logarithmic scale", fix="Remove log.")
        return Option(name, **(shape | given))


def _builtin(raw: object, depth: int = 0) -> object:
    """What a Python program may pass, such as a range or an array, in the types that a study file has."""
    if isinstance(raw, np.ndarray | np.generic):
        return raw.tolist()
    if isinstance(raw, range) and not depth and raw:
        low, high = sorted((raw[0], raw[-1]))
        return {"min": low, "max": high, "step": abs(raw.step), "default": raw[0]}
    if isinstance(raw, list | tuple):
        return [value.item() if isinstance(value, np.generic) else value for value in raw]
    if isinstance(raw, Mapping) and not depth:
        return {key: _builtin(value, 1) for key, value in raw.items()}
    return raw


def _listed(spec: dict[str, Any]) -> dict[str, Any]:
    values = spec["values"]
    if extra := [key for key in _RANGE_KEYS if key in spec]:
        raise InfluenceError(f"has both values and {extra[0]}", fix="Give a list or a range, not both.")
    if not values:
        raise InfluenceError("has no values", fix=_SHAPES)
    seen: set[object] = set()
    for value in values:
        _check_value(value)
        if value in seen or show_value(value) in seen:
            raise InfluenceError(f"lists {brief(value)} twice", fix="List each value once.")
        seen |= {value, show_value(value)}
    kind = spec.get("kind", kind_of(values))
    fits = {"boolean": set(values) <= {0, 1}, "numeric": kind_of(values) == "numeric", "choice": True}
    if not fits[kind]:
        raise InfluenceError(f"its values are not {kind}", fix="Remove kind.")
    return {"kind": kind, "values": values, "default": values[0]}


def kind_of(values: Any) -> Kind:
    types = {type(value) for value in values}
    return "boolean" if types == {bool} else "numeric" if types <= {int, float} else "choice"


def _check_value(value: object) -> None:
    if type(value) not in (bool, int, float, str):
        raise InfluenceError(f"{brief(value)} cannot be a value", fix="Use numbers, text in quotes, true or false.")
    if isinstance(value, float) and not math.isfinite(value):
        raise InfluenceError(f"{value} is not a finite number", fix="Put it in quotes to use it as a label.")
    if isinstance(value, int) and abs(value) > MAX_WHOLE:
        raise InfluenceError(f"{brief(value)} is beyond the limit of 2**53", fix="Put it in quotes, or rescale it.")


def _range(spec: dict[str, Any]) -> dict[str, Any]:
    if "min" not in spec or "max" not in spec:
        raise InfluenceError("needs values, or both min and max", fix=_SHAPES)
    if spec.get("kind", "numeric") != "numeric":
        raise InfluenceError(f"a range cannot be a {spec['kind']}", fix="List the values, or remove kind.")
    for key in _RANGE_KEYS:
        _check_value(spec.get(key, 0))
    low, high = spec["min"], spec["max"]
    if low > high:
        raise InfluenceError(f"min ({low}) is above max ({high})", fix="Swap them.")
    if "factor" in spec:
        if "step" in spec:
            raise InfluenceError("has both step and factor", fix="Keep one.")
        return {"kind": "numeric", "values": _geometric(low, high, spec["factor"])}
    if low == high:
        return {"kind": "numeric", "values": [low]}
    if not math.isfinite(high - low):
        raise InfluenceError("the range is too wide to compute with", fix="Narrow it.")
    if "step" not in spec and float in (type(low), type(high)):
        return {"kind": "numeric", "bounds": (float(low), float(high))}
    step = spec.get("step", 1)
    if step <= 0:
        raise InfluenceError(f"step must be above 0, not {step}", fix="Give the distance between two values.")
    if max(abs(low), abs(high)) / step > (MAX_WHOLE if type(low) is type(step) is int else 1e12):
        raise InfluenceError("the step is too fine to tell values apart", fix="Use a larger step, or none.")
    return {"kind": "numeric", "values": Steps(low, high, step)}


def _geometric(low: float, high: float, factor: float) -> list[float]:
    if factor <= 1 or low <= 0:
        raise InfluenceError("a geometric range needs min above 0 and factor above 1", fix="Raise them, or use step.")
    count = math.floor((math.log(high) - math.log(low)) / math.log(factor) + 1e-9) + 1
    if count > MAX_GEOMETRIC or not math.isfinite(high / low):
        raise InfluenceError(f"has {count:,} values; the limit is {MAX_GEOMETRIC:,}", fix="Use log = true instead.")
    values = (low * factor**power for power in range(count))
    if type(low) is int and type(high) is int:
        return [whole for value in values if (whole := round(value)) <= high]
    return [whole_if_possible(float(f"{value:.12g}")) for value in values]


def write_option(option: Option) -> list[Any] | dict[str, Any]:
    """The shortest spelling that `read_option` turns back into this option."""
    values = option.values
    spec: dict[str, Any]
    if option.continuous:
        spec = {"min": float(option.low), "max": float(option.high)}
    elif isinstance(values, Steps):
        spec = {"min": values.start, "max": values.stop, "step": values.step}
    else:
        spec = {"values": list(values)} | ({} if kind_of(values) == option.kind else {"kind": option.kind})
    usual = {"log": False, "default": option.low, "when": None, "role": "option", "unit": "", "flag": None}
    spec |= {key: getattr(option, key) for key, value in usual.items() if getattr(option, key) != value}
    return spec["values"] if list(spec) == ["values"] else spec
