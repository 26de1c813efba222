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
MAX_FLAGS = 10_000
MAX_FLAG_TEXT = 4_000_000
_STATES = ("default", "on", "off")
_SHARED = ("when", "default")
_NEGATABLE = re.compile(r"(--|-[fmW])(?:no-)?(\w[^\s='\"\\]*)")


def check_flags(groups: Mapping[str, Mapping[str, Any]]) -> None:
    """Each flag repeats its group's name, patterns and condition, so their size is told before they are written out."""
    count = size = 0
    for group, entry in groups.items():
        flags, shared = _flags(entry), "".join(str(entry.get(key, "")) for key in ("on", "off", *_SHARED))
        count += len(flags)
        size += len(flags) * len(f"{group}{shared}") + sum(map(len, flags)) * (1 + shared.count("{}"))
        if count > MAX_FLAGS or size > MAX_FLAG_TEXT:
            cause = f"the flags are past the limit of {MAX_FLAGS:,}, or of {MAX_FLAG_TEXT:,} characters written out"
            raise InfluenceError(cause, where=f"option {brief(group)}", fix="List fewer.")


def _flags(entry: Mapping[str, Any]) -> list[str]:
    """One past the limit at most, of a text."""
    return entry["flags"].split(maxsplit=MAX_FLAGS) if isinstance(entry["flags"], str) else entry["flags"]


def flag_entries(group: str, entry: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The entry of each flag, by its option's name."""
    if extra := [key for key in entry if key not in (*FLAG_KEYS, *_SHARED)]:
        raise InfluenceError(f"has both flags and {extra[0]}", fix=f"Remove {extra[0]}.")
    patterns = [entry[key] for key in ("on", "off") if key in entry]
    if len(patterns) == 1 or any("{}" not in pattern for pattern in patterns):
        raise InfluenceError("on and off each need a pattern with {}", fix='Write on = "-XX:+{}", off = "-XX:-{}".')
    if not (flags := _flags(entry)):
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
