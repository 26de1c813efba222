"""The table of kinds, and options as a study file writes them. Saved models and journals use the same shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from influence.core import InfluenceError, Key, brief, check_table, located
from influence.space.options.base import COMMON_FIELDS, SHAPES, Option
from influence.space.options.boolean import BooleanOption
from influence.space.options.choice import ChoiceOption
from influence.space.options.continuous import ContinuousOption
from influence.space.options.discrete import DiscreteOption
from influence.space.options.flags import FLAG_KEYS, check_flags, flag_entries
from influence.space.options.permutation import PermutationOption
from influence.space.options.values import from_numpy

# An entry belongs to the first kind that `matches` it, and a table's column to the first that `can_hold` its values.
KINDS: tuple[type[Option], ...] = (
    PermutationOption,
    BooleanOption,
    ContinuousOption,
    DiscreteOption,
    ChoiceOption,
)

OPTION_KEYS = {name: key for kind in KINDS for name, key in kind.keys.items()} | {
    "log": Key(bool, "sample the range evenly on a logarithmic scale"),
    "default": Key((bool, float, str), "the value that speed-ups are measured against; without it, the first"),
    "when": Key(str, "a condition on other options; where it does not hold, this option is inactive"),
    "role": Key(str, "an input is set by the problem: modelled, never tuned", choices=("option", "input")),
    "kind": Key(
        str, "how to read listed numbers: as quantities, labels, or off and on", ("numeric", "choice", "boolean")
    ),
    "unit": Key(str, "shown beside the values"),
    "flag": Key(
        (str, list[str]),
        'what the program gets: "--simd" for a boolean that is on, a pattern such as "-j{}", or a text for each value',
    ),
    **FLAG_KEYS,
}


def read_options(entries: Mapping[str, object]) -> list[Option]:
    """An option for each entry, or for each of its `flags`."""
    groups = {
        name: check_table(_builtin(raw), OPTION_KEYS, f"option {brief(name)}")
        for name, raw in entries.items()
        if isinstance(raw, Mapping) and "flags" in raw
    }
    check_flags(groups)
    options = []
    for name, raw in entries.items():
        with located(f"option {brief(name)}"):
            found: Mapping[str, object] = flag_entries(name, groups[name]) if name in groups else {name: raw}
        options += [read_option(*pair) for pair in found.items()]
    return options


def read_option(name: str, raw: object) -> Option:
    with located(f"option {brief(name)}"):
        raw = _builtin(raw)
        if not isinstance(name, str):
            raise InfluenceError("its name is not text", fix="Put it in quotes.")
        if not isinstance(raw, list | dict):
            raise InfluenceError(f"must be a list or a table, not {brief(raw)}", fix=SHAPES)
        entry = check_table(raw if isinstance(raw, dict) else {"values": raw}, OPTION_KEYS, None)
        if stray := [key for key in FLAG_KEYS if key in entry]:
            raise InfluenceError(f"has {stray[0]}, but no flags", fix="List them under flags, or use flag.")
        kind = next((kind for kind in KINDS if kind.matches(entry)), None)
        if kind is None:
            raise InfluenceError("needs values, or both min and max", fix=SHAPES)
        fields = kind.read(entry) | {key: entry[key] for key in COMMON_FIELDS if key in entry}
        if entry.get("log") and not kind.ordered:
            raise InfluenceError("only a numeric option has a logarithmic scale", fix="Remove log.")
        return kind(name, **fields)


def _builtin(raw: object, depth: int = 0) -> object:
    """What a Python program may pass, such as a range or an array, in the types that a study file has."""
    if isinstance(raw, np.ndarray | np.generic):
        return raw.tolist()
    if isinstance(raw, range) and not depth and raw:
        low, high = sorted((raw[0], raw[-1]))
        return {"min": low, "max": high, "step": abs(raw.step), "default": raw[0]}
    if isinstance(raw, list | tuple):
        return [from_numpy(value) for value in raw]
    if isinstance(raw, Mapping) and not depth:
        return {key: _builtin(value, 1) for key, value in raw.items()}
    return raw


def write_option(option: Option) -> list[Any] | dict[str, Any]:
    """The shortest spelling that `read_option` turns back into this option."""
    usual = {"log": False, "default": option.low, "when": None, "role": "option", "unit": "", "flag": None}
    entry = option.write() | {key: getattr(option, key) for key in usual if getattr(option, key) != usual[key]}
    entry |= {"flag": list(option.flag)} if isinstance(option.flag, tuple) else {}
    return entry["values"] if list(entry) == ["values"] else entry
