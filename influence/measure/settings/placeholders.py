"""Text with `{option}` in it: finding the placeholders, and the text that each value becomes."""

import difflib
import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from influence.core import InfluenceError, brief, did_you_mean
from influence.space import Configuration, Option, Value, flag_groups, show_value, split_items

BUILD_DIR, RUN_DIR, PYTHON = "build_dir", "run_dir", "python"

_FORMAT = r"(?::(?P<format>[+]?0?\d{0,2}(?:\.\d{1,2})?[bdeEfgGx]))?"
_PLACE = r"(?:\[(?P<place>-?\d{1,9})\])?"
_WORD = r"[^\W\d][\w.-]*"


@dataclass(frozen=True)
class Slot:
    """A placeholder for an option or, where `option` is None, for one of our own paths.

    `place` picks one item of a permutation. One for a group of flags has them all as its `members`.
    """

    name: str
    option: Option | None
    format: str = ""
    place: int | None = None
    members: tuple[Option, ...] = ()

    @property
    def target(self) -> str:
        return self.name if self.place is None else f"{self.name}[{self.place}]"

    def words(self, values: "Values") -> list[str]:
        """The arguments that it stands for: one, unless the option has a flag."""
        option = self.option
        if option is None:
            return [values.paths[self.name]]
        if self.members:
            return [word for member in self.members for word in Slot(member.name, member).words(values)]
        value = values.configuration[self.name]
        if self.place is not None:
            return [split_items(str(value or option.default))[self.place]]
        if option.flag is None or self.format:
            # The program ignores an inactive option, but may still need an argument in its place.
            fallback = False if option.boolean else option.default
            return [self.show(fallback if value is None else value)]
        return [word.replace("{}", self.show(value)) for word in shlex.split(option.flag_of(value))]

    def show(self, value: Value | None) -> str:
        return format(value, self.format) if self.format else show_value(value)


@dataclass(frozen=True)
class Values:
    configuration: Configuration
    paths: Mapping[str, str]


@dataclass(frozen=True)
class Text:
    parts: tuple[str | Slot, ...]

    @property
    def slots(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot)]

    @property
    def options(self) -> set[str]:
        return {option.name for slot in self.slots for option in slot.members or [slot.option] if option}

    @property
    def paths(self) -> set[str]:
        return {slot.name for slot in self.slots if not slot.option}

    def render(self, values: Values) -> str:
        return "".join(part if isinstance(part, str) else " ".join(part.words(values)) for part in self.parts)

    def words(self, values: Values) -> list[str]:
        """The text as one argument, or as a flag's own arguments if it is nothing but that placeholder."""
        if len(self.parts) == 1 and isinstance(self.parts[0], Slot):
            return self.parts[0].words(values)
        return [self.render(values)]


class Placeholders:
    """Reads text against a study's options."""

    def __init__(self, options: Collection[Option], paths: Collection[str] = (BUILD_DIR, RUN_DIR, PYTHON)) -> None:
        self._known: dict[str, Option | None] = {**dict.fromkeys(paths), **{o.name: o for o in options}}
        self._groups = {name: flags for name, flags in flag_groups(options).items() if name not in self._known}
        self._known |= {name: flags[0] for name, flags in self._groups.items()}
        name = f"(?P<name>{'|'.join([*map(re.escape, self._known), _WORD])})"
        if any(option.items for option in options):
            name += _PLACE
        name += _FORMAT
        self._in_setting = re.compile(rf"\{{{name}\}}|\{{\{{?|\}}")
        self._in_file = re.compile(rf"\{{(?P<double>\{{ *)?{name}(?(double) *\}})\}}")

    def setting(self, text: str) -> Text:
        """Read a value of the study file. `{{x}}` is the text `{x}`, and `${HOME}` is left to the shell."""
        if "\0" in text:
            raise InfluenceError("a NUL character cannot be passed to a program", fix="Remove it.")
        parts: list[str | Slot] = []
        opened: list[str] = []
        position = 0
        while match := self._in_setting.search(text, position):
            parts.append(text[position : match.start()])
            position, token = match.end(), match[0]
            if match["name"]:
                for_shell = text.endswith("$", 0, match.start()) and match["name"] not in self._known
                parts.append(token if for_shell else self._slot(match))
                continue
            parts.append(token[0])
            if token != "}":
                opened.append(token)
            elif opened and opened.pop() == "{{" and text.startswith("}", position):
                position += 1
        return Text(tuple(filter(None, [*parts, text[position:]])))

    def file(self, text: str) -> Text:
        """Read a template. Other braces belong to the file's own language, unless they look like a slip."""
        parts: list[str | Slot] = []
        position = 0
        for match in self._in_file.finditer(text):
            name = match["name"]
            for_shell = text.endswith("$", 0, match.start())
            if name in self._known or (not for_shell and difflib.get_close_matches(name, self._known, 1, 0.75)):
                parts += [text[position : match.start()], self._slot(match, "put spaces inside the braces")]
                position = match.end()
        return Text(tuple(filter(None, [*parts, text[position:]])))

    def _slot(self, match: re.Match[str], escape: str = "double the braces") -> Slot:
        name = match["name"]
        if name not in self._known:
            fix = f"{did_you_mean(name, self._known)} If it is plain text, {escape}."
            raise InfluenceError(f"the placeholder {match[0][:80]} names no option", fix=fix)
        place = int(digits) if (digits := match.groupdict().get("place")) else None
        slot = Slot(name, self._known[name], match["format"] or "", place, self._groups.get(name, ()))
        if place is not None:
            _check_place(slot, place)
        for option in slot.members or filter(None, [slot.option]):
            _check_slot(slot, option)
        return slot


def _check_place(slot: Slot, place: int) -> None:
    if not (slot.option and slot.option.items):
        raise InfluenceError(f"{{{slot.target}}} picks an item, but {slot.name} is no permutation", fix="Remove [ ].")
    if not -(count := len(slot.option.items)) <= place < count:
        raise InfluenceError(f"{{{slot.target}}} is no item", fix=f"The places of {slot.name} are 0 to {count - 1}.")


def _check_slot(slot: Slot, option: Option) -> None:
    samples = option.levels(5)
    flags = [option.flag] if isinstance(option.flag, str) else option.flag or []
    try:
        texts = [slot.show(value) for value in samples]
    except ValueError:
        raise InfluenceError(
            f"the format {slot.format!r} does not fit the values of {option.place}",
            fix="Use d for whole numbers and booleans, f, e or g for other numbers, and none for text.",
        ) from None
    if any("\0" in text for text in [*texts, *flags]):
        raise InfluenceError(f"{option.place} holds a NUL character, which no program can be given", fix="Remove it.")
    for flag in flags:
        try:
            shlex.split(flag)
        except ValueError:
            raise InfluenceError(f"the flag {brief(flag)} has an open quote", fix="Close it.") from None
