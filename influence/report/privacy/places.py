"""Paths, hosts and users in text."""

import getpass
import os
import platform
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from zlib import crc32

from influence.report.privacy.secrets import HIDDEN, inherited_credentials

HOST, USER, FOLDERS = "(host)", "(user)", "..."

MARKS = (HIDDEN, HOST, USER, f"{FOLDERS}/")  # what stands where something was left out

_LETTER = r"""[^\s\x00-\x1f'"`:;,=()<>|&\[\]\\‘’“”]"""
_OPENS_WORD = r"(?:(?<![\w./<})\]*~])|(?<=\W-[A-Za-z])|(?<=^-[A-Za-z])|(?<=file://))"
_HOME_VARIABLE = re.compile(r"^(?:~|\$HOME|\$\{HOME\})")
# `MB/s` and `1/n` are no paths, so a relative one must open with a dot or end in a suffix.
_RELATIVE = re.compile(
    r"(?<![\w./:}$~@+-])(?:(?:\./(?=[\w.+@-]+/)|\.\./)(?:[\w.+@-]+/)*(?=\w)|\w[\w.+@-]*/(?:[\w.+@-]+/)*(?=[\w+-]+\.[A-Za-z]))"
)
_HOME_PARENTS = ("home", "homes", "users")
_NOBODY = ("", "root", "user", "localhost")  # they identify no one, and are ordinary words too


class Places:
    """`folder` holds the study file. A host or a user that is called like one of the `words` is not looked for."""

    def __init__(self, folder: Path | None, hosts: Iterable[str], words: Collection[str], *, anonymous: bool) -> None:
        self._anonymous = anonymous
        self._home = os.path.expanduser("~")
        self._homes, self._folders = _spellings(self._home), _spellings(folder) if folder else []
        named = {name for host in (*hosts, platform.node()) for name in (host, host.partition(".")[0])}
        self._hosts = _any_word(name for name in named if name not in words and not name.isdigit())
        self._users = _any_word(name for name in _users() if name not in words)
        self._personal = _any_word(_users())
        # These may hold spaces, and are recognised even in the middle of a word.
        known = [path for root in (*self._homes, *self._folders) for path in (root, *root.parents) if path.parent.name]
        roots = "|".join(re.escape(str(path)) for path in sorted(known, key=lambda path: -len(path.parts))) or "(?!)"
        self._path = re.compile(
            rf"(?:{roots})(?![\w-]){_LETTER}*|{_OPENS_WORD}(?:~(?!\d)[\w-]*|\$HOME|\$\{{HOME\}})?/(?!/){_LETTER}+"
        )

    def text(self, text: str) -> str:
        return self._users.sub(USER, self.without_hosts(self.paths(text)))

    def without_hosts(self, text: str) -> str:
        return self._hosts.sub(HOST, text)

    def paths(self, text: str, kept: int = 1) -> str:
        """Of a path that cannot be shown whole, the last `kept` names stay."""

        def shown(found: re.Match[str]) -> str:
            path = found[0].rstrip("./") or found[0]
            return self._shown(path, kept) + found[0][len(path) :]

        if self._anonymous and kept == 1:
            text = _RELATIVE.sub("", text)
        return self._path.sub(shown, text)

    def _shown(self, written: str, kept: int) -> str:
        expanded = _HOME_VARIABLE.sub(lambda _: self._home, re.sub(r"^~(?=[\w-])", "/home/", written))
        path = PurePosixPath(os.path.normpath(expanded))
        home = self._home_of(path)
        names = path.parts[len(home.parts) if home else 1 :][-kept:]
        if path in self._folders:
            return "."
        if self._anonymous and (home or len(path.parts) > 2):
            return "/".join(names) or FOLDERS
        for folder in self._folders:
            # A way that leads through the top of a home, or of a file system, would spell out its folders.
            shared = PurePosixPath(os.path.commonpath([path, folder]))
            if shared == folder and (home is None or folder.is_relative_to(home)):
                return f"./{path.relative_to(folder)}"
            if len(shared.parts) > (len(home.parts) if home else 2):
                return os.path.relpath(path, folder)
        return "/".join([FOLDERS, *names]) if home else written

    def _home_of(self, path: PurePosixPath) -> PurePosixPath | None:
        """The personal folder that holds the path, such as /home/ada or /scratch/ada."""
        for home in self._homes:
            if path.is_relative_to(home):
                return home
        for at, name in enumerate(path.parts[1:], 1):
            if self._personal.search(name) or path.parts[at - 1].lower() in _HOME_PARENTS:
                return PurePosixPath(*path.parts[: at + 1])
        return None


def _spellings(folder: str | Path) -> list[PurePosixPath]:
    """As it is written and with its links followed: a program may print either."""
    paths = dict.fromkeys(map(PurePosixPath, (os.path.abspath(folder), os.path.realpath(folder))))
    return [path for path in paths if path.name]


def writer_facts() -> list[object]:
    """What a report leaves out because of who writes it. A credential's 16 bits show a change, but not its value."""
    credentials = [(name, crc32(os.fsencode(value)) & 0xFFFF) for name, value in inherited_credentials()]
    return [os.path.expanduser("~"), platform.node(), _users(), credentials]


def _users() -> list[str]:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return [getpass.getuser()]
    return []


def _any_word(names: Iterable[str]) -> re.Pattern[str]:
    """Any of the names as a word, but not as a flag, a variable or a placeholder."""
    spelt = "|".join(map(re.escape, sorted(set(names) - set(_NOBODY), key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![\w${{])(?<!\W-)(?<!^-)(?:{spelt})(?!\w)")
