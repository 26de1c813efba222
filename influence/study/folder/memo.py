"""`.memo.json`: what has been worked out from a study's folder, so that a command need not work it out again.

An answer holds while the journal, `tune.json`, the models, Influence itself and the files that were written with it
are as they were. The file can be deleted at any time, and one that is damaged counts as empty.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, __version__, write_atomic

FILE = ".memo.json"

_SOURCES = ("journal.jsonl", "tune.json", "profile.json", "model.json", "model.*.json")
_MOST_ANSWERS = 16
# What merely opening the study adds to its journal.
_VISIT = re.compile(
    rb'(?m)^\{(?:"(?:updated|resumed|planned|ended)": [^,\n]+, |"clock": \{[^{}\n]*\}, )+"type": "study"\}\n'
)


class Memo:
    """The answers for the folder as it is now. A question is anything whose `repr` says all that an answer rests on."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        files = [path for pattern in _SOURCES for path in sorted(folder.glob(pattern))]
        self.state = digest([_installation(), str(folder.resolve()), *((path.name, _content(path)) for path in files)])

    def recall(self, *question: object) -> Any:
        """None if there is no answer."""
        answer, files = self._entries().get(digest(question), (None, {}))
        return answer if all(_content(Path(name)) == content for name, content in files.items()) else None

    def keep(self, answer: object, *question: object, files: Iterable[Path] = ()) -> None:
        """The answer is plain JSON data. The `files` were written with it."""
        written = {str(path.absolute()): _content(path) for path in files}
        entries = dict([*self._entries().items(), (digest(question), [answer, written])][-_MOST_ANSWERS:])
        text = json.dumps(entries)
        with suppress(InfluenceError):  # a folder may be another's, and only readable
            write_atomic(self._folder / FILE, f'{{"for": "{digest((self.state, text))}", "answers":\n{text}\n}}\n')

    def _entries(self) -> dict[str, Any]:
        with suppress(OSError, ValueError), open(self._folder / FILE, encoding="ascii") as file:
            head, text = file.readline(), file.readline().removesuffix("\n")
            if digest((self.state, text)) in head:
                return json.loads(text)
        return {}


def digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()


def _content(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            data = path.read_bytes()
            return hashlib.sha256(_VISIT.sub(b"", data) if path.name == _SOURCES[0] else data).hexdigest()
    return ""


@cache
def _installation() -> str:
    """An installation from git changes without its version."""
    root = Path(__file__).parents[2]
    files = [path.stat() for path in sorted(root.rglob("*.*")) if path.suffix != ".pyc"]
    return digest([__version__, *((found.st_size, found.st_mtime_ns) for found in files)])
