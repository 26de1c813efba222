"""A space as a study file, with one line for each option."""

from typing import Any

import tomli_w

from influence.formats.study_file import VERSION
from influence.space.space import Space


def study_text(space: Space) -> str:
    """A table's rows are not kept."""
    stored = space.to_dict(rows=False)
    lines = [_line("version", VERSION), *(_line(key, stored[key]) for key in ("name", "groups") if key in stored)]
    for section in ("options", "constraints"):
        if section in stored:
            lines += ["", f"[{section}]", *(_line(key, value) for key, value in stored[section].items())]
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any) -> str:
    """tomli_w would spread tables and lists over many lines, so it spells only the keys and the single values."""
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_line(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
