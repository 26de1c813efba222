"""Checking a table of settings against the keys that it may hold."""

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, TypeVar

import msgspec

from influence.core.errors import InfluenceError, brief, did_you_mean

T = TypeVar("T")

_TYPE_WORDS: dict[Any, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list",
    list[int]: "a list of whole numbers",
    list[str]: "a list of texts in quotes",
    list[list[str]]: "lists of names in quotes",
    dict: "a table",
}


@dataclass(frozen=True)
class Key:
    """One setting, of any of its `types`, which msgspec checks. `float` admits whole numbers too."""

    types: Any
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None

    @property
    def accepted(self) -> tuple[Any, ...]:
        return self.types if isinstance(self.types, tuple) else (self.types,)

    @cached_property
    def union(self) -> Any:
        return reduce(operator.or_, self.accepted)


def check_table(raw: object, keys: Mapping[str, Key], where: object) -> dict[str, Any]:
    """Return `raw` as a dict, once every key in it is known and has a fitting value."""
    if not isinstance(raw, Mapping):
        raise InfluenceError(f"must be a table, not {brief(raw)}", where=where, fix="Write it as { key = value }.")
    for name, value in raw.items():
        if name not in keys:
            raise InfluenceError(f"unknown key {brief(name)}", where=where, fix=did_you_mean(name, keys))
        _check_value(name, value, keys[name], where)
    return dict(raw)


def one_or_many(given: str | Iterable[T] | None) -> tuple[str | T, ...]:
    """For arguments that take several texts: one text is not a list of its letters."""
    return (given,) if isinstance(given, str) else tuple(() if given is None else given)


def _check_value(name: str, value: Any, key: Key, where: object) -> None:
    kind = type(value)
    meaning = f"{name}: {key.help}"
    try:
        msgspec.convert(value, key.union | int if float in key.accepted else key.union)  # `int` has no upper limit
    except msgspec.ValidationError:
        wanted = " or ".join(_TYPE_WORDS[accepted] for accepted in key.accepted)
        raise InfluenceError(f"{name} must be {wanted}, not {brief(value)}", where=where, fix=meaning) from None
    if kind is float and not math.isfinite(value):
        raise InfluenceError(f"{name} must be a finite number, not {value}", where=where, fix=meaning)
    if key.choices and kind is str and value not in key.choices:
        raise InfluenceError(f"{name} cannot be {brief(value)}", where=where, fix=did_you_mean(value, key.choices))
    if key.minimum is not None and kind in (int, float) and value < key.minimum:
        raise InfluenceError(f"{name} must be at least {key.minimum:g}, not {value}", where=where, fix=meaning)
