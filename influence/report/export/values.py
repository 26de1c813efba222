"""A configuration as a file of values. Whatever a name or a value holds, it stays text there."""

import json
import re
import shlex
from collections.abc import Callable, Iterable
from itertools import chain

import tomli_w

from influence.core import InfluenceError, brief
from influence.space import Configuration, Space, Value, show_value

SIGNATURE = "Written by Influence."

# Setting these would change the shell that reads the file, or the programs that it starts.
_SHELL_NAMES = (
    r"(CD|PYTHON)?PATH|HOME|IFS|E?UID|PPID|(OLD)?PWD|SHELL(OPTS)?|ENV|USER|TERM|LANG|RANDOM|SECONDS|LINENO|GROUPS"
    r"|OPTIND|TMPDIR|PS[1-4]|PROMPT_COMMAND|BASH\w*|LC_\w+"
)
_C_NAMES = "NULL|EOF|FILE|BUFSIZ|NAN|INFINITY|I|NDEBUG"


def remark(about: str) -> str:
    """Lines that cannot end a comment, or continue it, in any of these languages."""
    lines = [re.sub(r"[^ -~]|\\|\*/|/\*|\?\?", "?", line).replace("??", "?") for line in about.split("\n")]
    return "\n".join([*lines, SIGNATURE])


def c_string(text: str) -> str:
    """Octal escapes cannot run into the next character, and a spelled-out `?` cannot begin a trigraph."""
    data = text.encode(errors="surrogatepass")
    plain = (chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}" for byte in data)
    return f'"{"".join(plain)}"'


def _json(space: Space, configuration: Configuration, about: str) -> str:
    return json.dumps(configuration, indent=2) + "\n"


def _toml(space: Space, configuration: Configuration, about: str) -> str:
    return _comment(about) + tomli_w.dumps({name: value for name, value in configuration.items() if value is not None})


def _env(space: Space, configuration: Configuration, about: str) -> str:
    lines = (
        f"{name}={_shell_word(show_value(value))}{'  # inactive' * inactive}\n"
        for name, value, inactive in _entries(space, configuration, _SHELL_NAMES)
    )
    return _comment(about) + "".join(lines)


def _header(space: Space, configuration: Configuration, about: str) -> str:
    """No include guard: a macro may be defined twice alike, and two studies' headers must not hide each other."""
    lines = (
        f"#define {name} {_c_value(value)}{' /* inactive */' * inactive}\n"
        for name, value, inactive in _entries(space, configuration, _C_NAMES)
    )
    return "".join(chain((f"/* {line} */\n" for line in remark(about).splitlines()), lines))


VALUE_FORMATS: dict[str, Callable[[Space, Configuration, str], str]] = {
    "json": _json,
    "toml": _toml,
    "env": _env,
    "h": _header,
}


def _comment(about: str) -> str:
    return "".join(f"# {line}\n" for line in remark(about).splitlines())


def _entries(space: Space, configuration: Configuration, reserved: str) -> list[tuple[str, Value, bool]]:
    """An inactive option has the value that its placeholder would, so that a program which names it still works."""
    entries: list[tuple[str, Value, bool]] = []
    capitals = (name.encode("ascii", "replace").decode().upper() for name in configuration)
    for name, (option, value) in zip(
        identifiers(capitals, "OPTION", foreign=reserved), configuration.items(), strict=True
    ):
        fallback = False if space[option].boolean else space[option].default
        assert fallback is not None
        entries.append((name, fallback if value is None else value, value is None))
    return entries


def identifiers(texts: Iterable[str], stem: str, taken: Iterable[str] = (), foreign: str = "") -> list[str]:
    """A distinct name for each text. One that is `foreign`, a pattern, or opens with no letter follows the `stem`."""
    names, used = [], set(taken)
    for text in texts:
        name = re.sub(r"[^0-9A-Za-z]+", "_", text).strip("_")
        name = name if name[:1].isalpha() and not re.fullmatch(foreign, name) else f"{stem}_{name}"
        while name in used:
            name += "_"
        names.append(name)
        used.add(name)
    return names


def _shell_word(text: str) -> str:
    """One pair of quotes, which is all that readers of such files other than a shell know."""
    if "\0" in text:
        raise InfluenceError(f"no variable can hold the NUL character in {brief(text)}", fix="Export it as .json.")
    return shlex.quote(text) if "'" not in text else '"' + re.sub(r'[\\"$`]', r"\\\g<0>", text) + '"'


def _c_value(value: Value) -> str:
    if isinstance(value, str):
        return c_string(value)
    number = repr(int(value) if isinstance(value, bool) else value)
    return f"({number})" if number.startswith("-") else number
