"""Many three-state flags from one entry, such as `gcc = { flags = ["-funroll-loops", "-fivopts"] }`."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from influence.core import InfluenceError, Key, brief
from influence.space.options.base import Option

FLAG_KEYS = {
    "flags": Key((list[str], str), "flags that are each left out, on or off: one option NAME.FLAG for each"),
    "on": Key(str, 'how one of the flags is switched on, such as "-XX:+{}"; without it, as it is written'),
    "off": Key(str, 'how one of the flags is switched off, such as "-XX:-{}"; without it, with "no-" put in'),
}
_STATES = ("default", "on", "off")
_SHARED = ("when", "default")
_NEGATABLE = re.compile(r"(--|-[fmW])(?:no-)?(\w[^\s='\"\\]*)")


def flag_entries(group: str, entry: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The entry of each flag, by its option's name."""
    if extra := [key for key in entry if key not in (*FLAG_KEYS, *_SHARED)]:
        raise InfluenceError(f"has both flags and {extra[0]}", fix=f"Remove {extra[0]}.")
    patterns = [entry[key] for key in ("on", "off") if key in entry]
    if len(patterns) == 1 or any("{}" not in pattern for pattern in patterns):
        raise InfluenceError("on and off each need a pattern with {}", fix='Write on = "-XX:+{}", off = "-XX:-{}".')
    flags = entry["flags"].split() if isinstance(entry["flags"], str) else entry["flags"]
    if not flags:
        raise InfluenceError("has no flags", fix='List them, as in flags = ["-funroll-loops", "-fivopts"].')
    entries = {}
    for flag in flags:
        name, on, off = (flag, *(pattern.replace("{}", flag) for pattern in patterns)) if patterns else _negated(flag)
        if f"{group}.{name}" in entries:
            raise InfluenceError(f"lists {brief(name)} twice", fix="List each flag once: it is tried both on and off.")
        shared = {key: entry[key] for key in _SHARED if key in entry}
        entries[f"{group}.{name}"] = {"values": list(_STATES), "flag": ["", on, off], **shared}
    return entries


def flag_groups(options: Iterable[Option]) -> dict[str, tuple[Option, ...]]:
    """The options GROUP.NAME that have a flag for each value, by their groups."""
    groups: dict[str, list[Option]] = {}
    for option in options:
        for dot in re.finditer(r"\.", option.name) if isinstance(option.flag, tuple) else ():
            groups.setdefault(option.name[: dot.start()], []).append(option)
    return {name: tuple(members) for name, members in groups.items() if name}


def _negated(flag: str) -> tuple[str, str, str]:
    """A flag's name and both its spellings, by the custom of gcc, clang and GNU's long options."""
    if not (match := _NEGATABLE.fullmatch(flag)):
        raise InfluenceError(
            f"the flag {brief(flag)} has no known opposite",
            fix='Write it as -fNAME, -mNAME or --NAME, or give patterns such as on = "-XX:+{}" and off = "-XX:-{}". '
            "A flag that takes a value is an option of its own.",
        )
    prefix, name = match.groups()
    return name, prefix + name, f"{prefix}no-{name}"
