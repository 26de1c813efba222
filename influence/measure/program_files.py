"""The files that make up a program: those that the study names, and those that they name in turn."""

import os
import re
import shutil
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from glob import iglob
from itertools import islice
from pathlib import Path

from influence.measure.journal.reader import JOURNAL
from influence.measure.settings import Settings
from influence.measure.settings.placeholders import Slot, Text
from influence.measure.settings.program import Program

MOST_FILES = 2000
_MOST_LISTED = 20_000
_MOST_FOLDERS = 50
_MOST_WORDS = 20_000  # of one file
_LARGEST_SEARCHED = 1 << 20

_COMPILED = frozenset(
    re.findall(r"\S+", ".c .h .cc .cpp .cxx .hh .hpp .hxx .inc .inl .tpp .cu .cuh .hip .cl .f .for .f90 .f95 .f03 .f08")
) | {".s", ".rs", ".go", ".java", ".chpl", ".zig", ".pyx", ".ispc"}
_SCRIPTS = frozenset(re.findall(r"\S+", ".py .jl .r .m .pl .rb .lua .js .tcl .awk"))
_SHELL = frozenset((".sh", ".bash", ".zsh", ".csh", ".mk", ".cmake"))
_SOURCES = _COMPILED | _SCRIPTS | _SHELL
_BUILD_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "cmake": ("CMakeLists.txt",),
    "cargo": ("Cargo.toml", "src/main.rs"),
    "meson": ("meson.build",),
    "ninja": ("build.ninja",),
}
_BUILD_NAMES = frozenset(name for names in _BUILD_FILES.values() for name in names)
_LOGS = (".log", ".out", ".err")
_NO_FILES = ("/proc/", "/sys/", "/dev/")

_WORD = re.compile(r"[\w.*%+@~/-]+")
_WILDCARD = re.compile(r"[*%]")
_VARIABLE = re.compile(r"\$\w+")
_INCLUDE = re.compile(r"#[ \t]*include[ \t]*<([^>\n]+)>")
_QUOTED = re.compile(r"""["']([^"'\n]{1,200})["']""")
_OUTPUT = re.compile(
    r"""(?:(?:^|[\s\d&])>>?|\s-o|\btee(?: -a)?|\s--(?:out|output|log|logfile)[= ])[ \t]*["']?([^\s"';|&)]+)"""
)
_COMMENT = re.compile(r"^[ \t]*(?:#(?![ \t]*(?:include|import|define))|//|!|/\*|\* ).*", re.M)
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|.*)", re.M)
_MODULE = re.compile(r"(?:\s-m[ \t]+|^[ \t]*(?:pub[ \t]+)?(?:use|mod|using)[ \t]+)([\w.]+)", re.M | re.I)


@dataclass
class ProgramFiles:
    """Each is a path by its name, as seen from the study's folder.

    An edit of the `sources` or of the `inputs` that a command names makes another program. An edit of the `others`
    may do so: data that a script names, programs on the PATH, and source files nearby that nothing names.
    """

    sources: dict[str, Path] = field(default_factory=dict)
    inputs: dict[str, Path] = field(default_factory=dict)
    others: dict[str, Path] = field(default_factory=dict)

    @property
    def paths(self) -> dict[str, Path]:
        return self.others | self.inputs | self.sources


def find_files(settings: Settings, out: Path, study: Path) -> ProgramFiles:
    return _Search(settings, settings.program, out, study).run() if settings.program else ProgramFiles()


class _Search:
    def __init__(self, settings: Settings, program: Program, out: Path, study: Path) -> None:
        self._program, self._folder, self._out = program, settings.folder, os.path.join(os.path.realpath(out), "")
        self._templates = [template for step in program.steps.values() for template in step.templates]
        made = [*(template.target for template in self._templates), *(s.file for s in settings.sources if s.file)]
        self._outputs = {path for text in made for path in self._matches(_pattern(text), [self._folder])}
        self._outputs.add(Path(study).resolve())
        self._folders = {self._folder: None}  # in the order of their mention, such as those after -I
        self._unread: deque[Path] = deque()
        self._found = ProgramFiles()

    def run(self) -> ProgramFiles:
        for step in self._program.steps.values():
            arguments = list(map(_pattern, step.command.texts if step.command else ()))
            self._read_commands(" ".join(arguments), self._folder, [*arguments, *map(_pattern, step.env.values())])
            for name in " ".join(arguments).split()[:1]:
                if os.sep not in name and (found := shutil.which(name)):
                    self._found.others.setdefault(name, Path(found))
        for template in self._templates:
            self._found.sources[self._name(template.source)] = template.source
            self._read(template.source, template.content)
        while self._unread:
            path = self._unread.popleft()
            with suppress(OSError), open(path, "rb") as file:
                self._read(path, file.read(_LARGEST_SEARCHED).decode(errors="replace"))
        if self._program.build or any(path.suffix.lower() in _COMPILED for path in self._found.sources.values()):
            for path in self._nearby():
                self._keep(path, self._found.others)
        return self._found

    def _read(self, path: Path, text: str) -> None:
        """A shell script or a makefile may name a file anywhere. Other languages do so in strings and imports."""
        code, suffix = _COMMENT.sub("", text), path.suffix.lower()
        if suffix not in _COMPILED | _SCRIPTS:
            self._read_commands(code, path.parent)
        strings = _QUOTED.findall(code)
        words = (*strings, *_WORD.findall(" ".join(strings)), *_INCLUDE.findall(code), *_modules(code))
        self._follow((word for word in words if not _WILDCARD.search(word)), path.parent, named=False)

    def _read_commands(self, text: str, home: Path, arguments: Iterable[str] | None = None) -> None:
        """`arguments` are those of the study's own command."""
        self._outputs.update(path for word in _OUTPUT.findall(text) for path in self._matches(word, [self._folder]))
        words = [re.sub("^-[IC]", "", word) for word in _WORD.findall(_VARIABLE.sub(" ", text))]
        for word in dict.fromkeys(words):
            if word.strip("/") and len(self._folders) < _MOST_FOLDERS and os.path.isdir(home / word):
                self._folders.setdefault(Path(os.path.normpath(home / word)))
        words += [word[:-1] + "*" for word in words if word.endswith(".o")]  # make finds an object's source by itself
        named = arguments is not None
        # Without an ending, a pattern is more likely to be arithmetic or a format.
        plausible = (word for word in words if named or not _WILDCARD.search(word) or "." in word)
        self._follow((*(arguments or ()), *_QUOTED.findall(text), *_modules(text), *plausible), home, named=named)

    def _follow(self, words: Iterable[str], home: Path, *, named: bool) -> None:
        for word in islice(dict.fromkeys(words), _MOST_WORDS):
            for name in _BUILD_FILES.get(word, (word,)):
                # Only these are looked for beyond the two folders that a program itself would try.
                far = name in _BUILD_NAMES or os.path.splitext(name)[1].lower() in (*_SOURCES, ".*")
                for path in self._matches(name, [home, *self._folders] if far else [home, self._folder]):
                    self._sort(path, named=named, exact=not _WILDCARD.search(name))

    def _matches(self, word: str, folders: Iterable[Path]) -> list[Path]:
        """The files that a word stands for, in the first folder that has any."""
        if not word.strip("*%./") or "\0" in word or word.startswith(_NO_FILES):
            return []
        word = os.path.expanduser(word.replace("%", "*"))
        for name in dict.fromkeys([word, word.lstrip("/")]):  # the rest of `$HERE/run.sh`
            for folder in dict.fromkeys(folders):
                names = islice(iglob(name, root_dir=folder), MOST_FILES) if "*" in name else [name]
                if paths := [Path(os.path.normpath(folder / one)) for one in names if os.path.isfile(folder / one)]:
                    return sorted(paths)
        return []

    def _sort(self, path: Path, *, named: bool, exact: bool) -> None:
        found = self._found
        runnable = os.access(path, os.X_OK) and path.suffix.lower() in ("", ".exe", ".x", ".bin", ".out")
        if path.suffix.lower() in _SOURCES or path.name in _BUILD_NAMES or (runnable and _is_script(path)):
            if self._keep(path, found.sources):
                self._unread.append(path)
        elif runnable and (exact or named):  # after a build, it is likely to be its product
            near = named or path.is_relative_to(self._folder)
            self._keep(path, found.inputs if near and not self._program.build else found.others)
        elif exact and path.suffix.lower() not in (*_LOGS, ".o"):
            self._keep(path, found.inputs if named else found.others)

    def _keep(self, path: Path, kind: dict[str, Path]) -> bool:
        name, found = self._name(path), self._found
        known = name in found.sources or name in found.inputs or name in found.others
        ours = path in self._outputs or (self._apart and os.path.realpath(path).startswith(self._out))
        if known or ours or len(found.sources) + len(found.inputs) + len(found.others) >= MOST_FILES:
            return False
        kind[name] = path
        return True

    @property
    def _apart(self) -> bool:
        """Whether the results have a folder of their own, which then holds nothing of the program."""
        return not os.path.join(self._folder, "").startswith(self._out)

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._folder)

    def _nearby(self) -> Iterator[Path]:
        listed = 0
        for folder, folders, names in os.walk(self._folder):
            foreign = Path(folder) != self._folder and not {JOURNAL, "pyvenv.cfg", "conda-meta"}.isdisjoint(
                names + folders
            )
            folders[:] = [] if foreign else sorted(name for name in folders if not name.startswith("."))
            if (listed := listed + len(names) + 1) > _MOST_LISTED:
                return
            if not foreign:
                yield from (Path(folder, name) for name in sorted(names) if Path(name).suffix.lower() in _COMPILED)


def _pattern(text: Text) -> str:
    """The text with a wildcard for each option. A word with one of our own paths can match no file."""
    return "".join(("*" if part.option else "/dev/") if isinstance(part, Slot) else part for part in text.parts)


def _is_script(path: Path) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(2) == b"#!"
    return False


def _modules(text: str) -> Iterator[str]:
    """The files that the imports of Python, Fortran, Julia and Rust may stand for."""
    modules = _MODULE.findall(text)
    for package, names in _IMPORT.findall(text):
        imported = re.findall(r"(?:^|[,(])\s*([\w.]+)", names)
        modules += [
            package,
            *(f"{package.rstrip('.') or package[:-1]}.{name}" if package else name for name in imported),
        ]
    for module in filter(None, modules):
        up = "../" * max(len(module) - len(module.lstrip(".")) - 1, 0)
        parts = module.strip(".").split(".")
        for depth in range(1, len(parts) + 1):
            stem = up + "/".join(parts[:depth])
            endings = (".py", "/__init__.py", "/__main__.py", ".f90", ".F90", ".jl", ".rs", "/mod.rs")
            yield from (stem + ending for ending in endings)
