"""A command of the study file. Whatever a value holds, it reaches the program as one unchanged argument."""

import re
import shlex
from dataclasses import dataclass

from influence.core import InfluenceError, brief
from influence.measure.settings.placeholders import Placeholders, Slot, Text, Values

_SHELL = ("/bin/sh", "-c")
_OPERATOR = re.compile(r"\|\|?|&&?|;|\d?>>?(&\d|/\S*)?|<")
_SHELL_TOKEN = re.compile(r"\\.|\$\(|[()'\"`]", re.DOTALL)
_MARK = "\0"  # stands for a placeholder while the command is split; no argument can hold it


@dataclass(frozen=True)
class CommandLine:
    """Its arguments, or with `shell` its one line."""

    texts: tuple[Text, ...]
    shell: bool

    @classmethod
    def read(cls, raw: str | list[object], shell: bool, placeholders: Placeholders) -> "CommandLine":
        if isinstance(raw, str):
            line = placeholders.setting(raw)
            texts = ((line,) if raw.strip() else ()) if shell else _split(line)
        elif all(type(word) in (str, int, float) for word in raw):
            texts = tuple(placeholders.setting(str(word)) for word in raw)
        else:
            raise InfluenceError(f"{brief(raw)} is not a list of arguments", fix="Put each argument in quotes.")
        if not texts or not texts[0].parts:
            raise InfluenceError("it is empty", fix="Name the program to run.")
        return cls(texts, shell and isinstance(raw, str))

    @property
    def whole(self) -> Text:
        """All its text, for asking which placeholders it holds."""
        return Text(tuple(part for text in self.texts for part in text.parts))

    @property
    def fixed_words(self) -> list[str | None]:
        """Each argument that is the same for every configuration, else None. A shell's line is split at spaces."""
        if self.shell:
            return [None if _MARK in word else word for word in _marked(self.texts[0]).split()]
        return [None if text.slots else "".join(map(str, text.parts)) for text in self.texts]

    def argv(self, values: Values) -> list[str]:
        if self.shell:
            return [*_SHELL, _shell_line(self.texts[0], values)]
        return [word for text in self.texts for word in text.words(values)]

    def line(self, values: Values) -> str:
        """The command as one would type it."""
        argv = self.argv(values)
        return argv[-1] if self.shell else shlex.join(argv)


def _marked(line: Text) -> str:
    return "".join(part if isinstance(part, str) else _MARK for part in line.parts).replace("\\\n", " ")


def _split(line: Text) -> tuple[Text, ...]:
    marked = _marked(line)
    try:
        words = shlex.split(marked)
    except ValueError as error:
        raise InfluenceError(f"it cannot be split into arguments ({error})", fix="Check its quotes.") from None
    bare = marked.split()
    for word in words:
        if _OPERATOR.fullmatch(word) and word in bare:
            raise InfluenceError(f"{word!r} needs a shell", fix="Add shell = true, or quote it if it is an argument.")
    slots = iter(line.slots)
    return tuple(
        Text(tuple(next(slots) if piece == _MARK else piece for piece in re.split(f"({_MARK})", word) if piece))
        for word in words
    )


def _shell_line(line: Text, values: Values) -> str:
    """A value that is not plain goes through a variable, whose content the shell never reads as code."""
    variables: dict[str, str] = {}
    nesting: list[str] = []
    pieces = []

    def protect(word: str) -> str:
        if shlex.quote(word) == word:
            return word
        variable = "${" + variables.setdefault(word, f"_value{len(variables) + 1}") + "}"
        return {'"': variable, "'": f"'\"{variable}\"'"}.get(nesting[-1] if nesting else "", f'"{variable}"')

    for part in line.parts:
        if isinstance(part, Slot):
            pieces.append(" ".join(map(protect, part.words(values))))
        else:
            pieces.append(part)
            _follow_quotes(part, nesting)
    return "".join([*(f"{name}={shlex.quote(word)}; " for word, name in variables.items()), *pieces])


def _follow_quotes(text: str, nesting: list[str]) -> None:
    """Update the stack of quotes and brackets that are open after `text`."""
    for token in _SHELL_TOKEN.findall(text):
        inside = nesting[-1] if nesting else ""
        if inside == "'":
            if token.endswith("'"):
                nesting.pop()
        elif token == inside != "(" or (token == ")" and inside == "("):
            nesting.pop()
        elif token in ("$(", "`") or (inside != '"' and token in "('\""):
            nesting.append(token[-1])
