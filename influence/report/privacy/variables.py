"""A study's [run] table with the names of its variables, but not their values."""

import re
from collections.abc import Mapping
from typing import Any

from influence.core import InfluenceError
from influence.measure import Placeholders, Slot, Text
from influence.report.privacy.commands import hide_in_line, hide_in_words
from influence.report.privacy.secrets import HIDDEN
from influence.space import Space, show_value

_COMMANDS = ("command", "build", "prepare", "check")
_HIDDEN_ASSIGNMENT = re.compile(rf"(\w+)='{re.escape(HIDDEN)}'")


class EnvironmentVariables:
    """`found` collects each hidden value, with its variable's name if it has one."""

    def __init__(self, space: Space) -> None:
        self._placeholders = Placeholders(space.options)
        self.found: list[tuple[str, str]] = []

    def hide(self, run: Mapping[str, Any]) -> dict[str, Any]:
        return {key: self._setting(key, value, bool(run.get("shell"))) for key, value in run.items()}

    def _setting(self, key: str, value: Any, shell: bool) -> Any:
        if key in ("env", "build_env"):
            return {name: self._value(name, show_value(text)) for name, text in value.items()}
        if key == "sbatch":
            return {name: on if isinstance(on, bool) else self._value(name, str(on)) for name, on in value.items()}
        if key == "account":
            return self._value(key, value)
        if key == "setup":
            return list(map(self._setup, value))
        if key in _COMMANDS and isinstance(value, str):
            return hide_in_line(value, self._value, shell=shell)
        return list(hide_in_words(list(map(str, value)), self._value)) if key in _COMMANDS else value

    def _value(self, name: str, value: str) -> str:
        """Placeholders stay, since they tell how an option reaches the program."""
        try:
            text = self._placeholders.setting(value)
        except InfluenceError:  # in `setup`, braces are the shell's
            text = Text((value,))
        fixed = [part for part in text.parts if isinstance(part, str) and re.search(r"[^\s,:;/]", part)]
        if not fixed or value in (f"${name}", f"${{{name}}}"):
            return value
        self.found += [(name, part) for part in fixed]
        if not text.options:
            return HIDDEN
        return "".join(
            _spelt(part) if isinstance(part, Slot) else HIDDEN if part in fixed else part for part in text.parts
        )

    def _setup(self, line: str) -> str:
        """Any word of a shell line may be a secret, so only the names that it sets are shown."""
        rest = hide_in_line(line, self._value)
        self.found += [("", part) for part in _HIDDEN_ASSIGNMENT.split(rest)[::2] if part.strip() != "export"]
        return " ".join(f"{name}={HIDDEN}" for name in _HIDDEN_ASSIGNMENT.findall(rest)) or HIDDEN


def _spelt(slot: Slot) -> str:
    return f"{{{slot.target}{':' * bool(slot.format)}{slot.format}}}"


def from_environment(line: str) -> str:
    """A command that takes each hidden value from the shell of whoever runs it."""
    mark = re.escape(HIDDEN)
    assignment = rf"""(?<![^\s(;&|])(?:([A-Za-z_]\w*)='{mark}'|'([A-Za-z_]\w*)={mark}')(?![^\s);&|])"""
    return re.sub(assignment, lambda found: '{0}="${0}"'.format(found[1] or found[2]), line, flags=re.ASCII)
