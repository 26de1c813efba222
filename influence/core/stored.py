"""Making a dataclass of stored JSON, which someone may have edited, so that each field has its declared type."""

import sys
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from influence.core.errors import brief

T = TypeVar("T")


def restore(kind: type[T], stored: Any) -> T:
    """Raises a TypeError that names the field at fault."""
    if not isinstance(stored, dict):
        raise TypeError(f"{brief(stored)} is not an object")
    hints, fields = get_type_hints(kind), {}
    for name, value in stored.items():
        hint = hints.get(name)
        if isinstance(hint, type) and is_dataclass(hint):
            fields[name] = restore(hint, value)
        elif hint and _fits(value, hint):
            fields[name] = value
        else:
            raise TypeError(f"{name} is {brief(value)}")
    return kind(**fields)


def _fits(value: object, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, parts[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(_fits(item, parts[1]) for item in value.values())
    if hint is float and type(value) is int:
        return abs(value) <= sys.float_info.max
    return hint is Any or (isinstance(value, hint) and (hint is bool or not isinstance(value, bool)))
