"""A space as a study file, with one line for each option."""

from typing import Any

import tomli_w

from influence.formats.study_file import VERSION
from influence.space import Space


def study_text(space: Space) -> str:
    """A table's rows are not kept."""
    stored = space.to_dict(rows=False)
    return toml_text({"version": VERSION, **stored})


def toml_text(study: dict[str, Any]) -> str:
    """A study's keys, then its sections with one line for each entry."""
    lines = [_line(key, value) for key, value in study.items() if not isinstance(value, dict)]
    for name, section in study.items():
        if isinstance(section, dict):
            lines += ["", f"[{name}]", *(_line(key, value) for key, value in section.items())]
    return "\n".join(lines).lstrip("\n") + "\n"


def _line(key: str, value: Any) -> str:
    """tomli_w would spread tables and lists over many lines, so it spells only the keys and the single values."""
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_line(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
