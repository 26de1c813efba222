"""Hidden values, where a program or a scheduler has repeated them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

HIDDEN = "(hidden)"
CREDENTIAL = re.compile(
    r"(?i)(?:token|secret|password|passwd|passphrase|credentials?|licen[cs]e|(?:api|access|secret|licen[cs]e)[-_]?key)$"
    r"|(?-i:(?:^|_)(?:KEY|PIN|PASS)$)"
)

PASSWORD_IN_URL = re.compile(r"(?<=://)[^\s/@]+(?=@)")

_SHORT = 4  # letters; a shorter value is recognised only after its variable's name
_LONG = 8  # from here on, a value is recognised inside a word too
_STRETCH = 12  # so many letters of a value give it away, wherever it was cut or wrapped
_PIECE = re.compile(r"""[^\s,;:=@'"]+""")
# Settings that are no secret, and common words in a message.
_USUAL = ("true", "false", "none", "auto", "close", "spread", "cores", "threads", "static", "dynamic", "active")
# What `env` and `set -x` print. It may come from the user's shell, of which the study knows nothing.
_DUMPED = re.compile(r"(?m)^((?:\++ |declare -x |export )*[A-Z][A-Z0-9_]{2,}=)(?![-+.\d]+(?:\s|$))(\S.*)")
_ASSIGNED = re.compile(r"""(?<![\w-])([\w-]++)(["']?=["']?|["']: ["'])(?![$({])([^\s"']+)""")


def inherited_credentials() -> list[tuple[str, str]]:
    return sorted((name, value) for name, value in os.environ.items() if CREDENTIAL.search(name))


class Secrets:
    """`values` pair each with its variable's name. `words` are shown anyway: the options' names and values."""

    def __init__(self, values: Iterable[tuple[str, str]], words: Collection[str]) -> None:
        pairs = {(name, value.strip()) for name, value in values if value.strip()}
        self._words = words
        self._named = [
            re.compile(rf"(?<!\w){re.escape(name)}(?:[\s\"':=]+(?:is\s+)?[\"']?)({re.escape(value)})(?!\w|\.\d)")
            for name, value in pairs
            if name
        ]
        telling = {
            (name, value)
            for name, value in pairs
            if value not in words and value.lower() not in _USUAL and len(value) >= (2 if _is_key(name) else _SHORT)
        }
        self._values = {value for _, value in telling}
        pieces = {piece for value in self._values for piece in _PIECE.findall(value) if len(piece) >= _LONG}
        self._echoed = _any_of(self._values | (pieces - set(words)))
        self._keys = _any_of(value for name, value in telling if _is_key(name) or _looks_random(value))
        # A path shares its folders with paths that are no secret.
        self._stretches = {part for value in self._values if value[0] != "/" for _, part in _stretches(value)}
        self._stretches -= {part for word in words for _, part in _stretches(word)}

    def hide_in_study(self, text: str) -> str:
        """For the study's other settings, where an ordinary value such as `gcc` is no repetition."""
        return hide_credentials(self._keys.sub(HIDDEN, text))

    def hide_in_message(self, text: str) -> str:
        return _without(text, self._spans(text))

    def hide_in_output(self, text: str) -> str:
        spans = [*self._spans(text), *_credentials(text)]
        spans += [found.span(2) for found in _DUMPED.finditer(text) if found[2] not in self._words]
        # Only the end of the output is kept, so it may open with the last letters of a value.
        ends = (value[-size:] for value in self._values for size in range(_SHORT, _STRETCH) if len(value) > size)
        return _without(text, spans + [(0, len(end)) for end in ends if text.startswith(end)])

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = [found.span() for found in self._echoed.finditer(text)]
        spans += [found.span(1) for pattern in self._named for found in pattern.finditer(text)]
        return spans + [(at, at + _STRETCH) for at, part in _stretches(text) if part in self._stretches]


def hide_credentials(text: str) -> str:
    """Hide what the text itself calls a password or a key."""
    return _without(text, _credentials(text))


def _credentials(text: str) -> list[tuple[int, int]]:
    spans = [found.span(3) for found in _ASSIGNED.finditer(text) if _is_key(found[1])]
    return spans + [found.span() for found in PASSWORD_IN_URL.finditer(text)]


def _is_key(name: str) -> bool:
    return CREDENTIAL.search(name) is not None


def _looks_random(value: str) -> bool:
    return len(value) >= _LONG and value[0] not in "/-" and any(map(str.isdigit, value))


def _stretches(text: str) -> Iterator[tuple[int, str]]:
    return ((at, text[at : at + _STRETCH]) for at in range(len(text) - _STRETCH + 1))


def _any_of(values: Iterable[str]) -> re.Pattern[str]:
    spelt = [
        re.escape(value) if len(value) >= _LONG else rf"(?<!\w)(?<!\d\.){re.escape(value)}(?!\w|\.\d)"
        for value in sorted(values, key=len, reverse=True)
    ]
    return re.compile("|".join(spelt) or "(?!)")


def _without(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """One mark stands for spans that touch."""
    parts, at = [], -1
    for start, end in sorted(spans):
        if start > at:
            parts += [text[max(at, 0) : start], HIDDEN]
        at = max(at, end)
    return "".join(parts) + text[max(at, 0) :]
