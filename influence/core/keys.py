"""Checking a table of settings against the keys that it may hold."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from influence.core.errors import InfluenceError, brief, did_you_mean

T = TypeVar("T")

_TYPE_WORDS: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: "a list",
    dict: "a table",
}


@dataclass(frozen=True)
class Key:
    """One setting. `float` among the types admits whole numbers too."""

    types: type | tuple[type, ...]
    help: str
    choices: tuple[str, ...] = ()
    minimum: float | None = None

    @property
    def accepted(self) -> tuple[type, ...]:
        return self.types if isinstance(self.types, tuple) else (self.types,)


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
    if kind not in key.accepted and not (kind is int and float in key.accepted):
        wanted = " or ".join(_TYPE_WORDS[accepted] for accepted in key.accepted)
        raise InfluenceError(f"{name} must be {wanted}, not {brief(value)}", where=where, fix=meaning)
    if kind is float and not math.isfinite(value):
        raise InfluenceError(f"{name} must be a finite number, not {value}", where=where, fix=meaning)
    if key.choices and kind is str and value not in key.choices:
        raise InfluenceError(f"{name} cannot be {brief(value)}", where=where, fix=did_you_mean(value, key.choices))
    if key.minimum is not None and kind in (int, float) and value < key.minimum:
        raise InfluenceError(f"{name} must be at least {key.minimum:g}, not {value}", where=where, fix=meaning)
