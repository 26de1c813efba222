"""What a running script has loaded, chosen, learned and written so far."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, Notice, write_atomic
from influence.measure import JOURNAL
from influence.splconqueror.formats.layout import OptionLayout
from influence.splconqueror.script import measured, sampling
from influence.splconqueror.script.measured import MeanValues
from influence.splconqueror.script.rounds import Round, blacklisted
from influence.splconqueror.script.settings import MlSettings


class ScriptFiles:
    """Paths are relative to the running script. Nothing that was read, and no study's runs, is ever written over."""

    def __init__(self) -> None:
        self.folder = Path()
        self.written: dict[Path, None] = {}
        self._read: set[str] = set()

    def path(self, text: str) -> Path:
        if not text or "\0" in text:
            raise InfluenceError("the command needs a file", fix="Name one after it.")
        return self.folder / text.replace("\\", "/")  # many scripts were written on Windows

    def input(self, text: str) -> Path:
        path = self.path(text)
        self._read.add(os.path.realpath(path))
        return path

    def write(self, path: Path, text: str) -> None:
        real = os.path.realpath(path)
        folder, name = os.path.split(real)
        of_a_study = name in (JOURNAL, "measurements.csv") and os.path.exists(os.path.join(folder, JOURNAL))
        if of_a_study or (real in self._read and path not in self.written):
            raise InfluenceError(
                "the output would overwrite an input or measurements", where=path, fix="Name another file."
            )
        write_atomic(path, text)
        self.written[path] = None


class Log:
    """Lines go to the file that `log` names, and before that to `unfiled`. Reports go to a second file beside it."""

    def __init__(self, files: ScriptFiles) -> None:
        self._files = files
        self._path: Path | None = None
        self.unfiled: list[str] = []
        self._lines = self.unfiled
        self._errors: list[str] = []

    def open(self, path: Path) -> None:
        if self._path:
            self.flush()
            self._errors = []
        else:
            self.unfiled = self.unfiled[:-1]  # the echo of this command says nothing on its own
        self._path, self._lines = path, []

    def line(self, text: str) -> None:
        self._lines.append(text)

    def error(self, text: str) -> None:
        self._errors.append(text)

    def flush(self) -> None:
        if self._path:
            for path, lines in ((self._path, self._lines), (Path(f"{self._path}_error"), self._errors)):
                self._files.write(path, "".join(f"{line}\n" for line in lines))


@dataclass(frozen=True)
class LearnedFormula:
    """A learned formula. `error` is its loss on the evaluation set, or else on all measurements."""

    metric: str
    rows: int
    formula: str
    loss: str
    error: float

    def __str__(self) -> str:
        error = f"{self.error:.3g}%" if self.loss == "relative" else f"{self.error:.3g} ({self.loss})"
        return f"{self.metric} = {self.formula}\n  learned from {self.rows:,} configurations; error {error}"


@dataclass
class GlobalScope:
    """What `clean-global` forgets."""

    layout: OptionLayout | None = None
    metric: str | None = None
    paths: dict[str, Path] = field(default_factory=dict)
    """The files of the commands `all` and `evaluationset`."""
    order: list[str] = field(default_factory=list)
    tables: dict[tuple[Path, str | None], MeanValues] = field(default_factory=dict)


@dataclass
class ScriptScope:
    """What each script has for itself."""

    settings: MlSettings = field(default_factory=MlSettings)
    lines: list[sampling.SamplingLine] = field(default_factory=list)
    all_measurements: bool = False


class ScriptState:
    def __init__(self, seed: int, notify: Callable[[Notice], None]) -> None:
        self.seed, self._notify = seed, notify
        self.files = ScriptFiles()
        self.log = Log(self.files)
        self.loaded, self.choices = GlobalScope(), ScriptScope()
        self.rounds: list[Round] = []
        self.ending = ""
        self.results: list[LearnedFormula] = []
        self._reported: set[str] = set()
        self.commands = 0
        self.place = ""

    def report(self, message: str) -> None:
        """Tell the user and the error log. The user hears each thing once."""
        notice = Notice("script", f"{self.place}: {message}")
        self.log.error(str(notice))
        if message not in self._reported:
            self._reported.add(message)
            self._notify(notice)

    @property
    def layout(self) -> OptionLayout:
        if self.loaded.layout is None:
            raise InfluenceError("no feature model is loaded", fix="Put a line 'vm FILE' before this one.")
        return self.loaded.layout

    def measurements(self, command: str = "all") -> MeanValues:
        if command not in self.loaded.paths:
            raise InfluenceError("no measurements are loaded", fix="Put a line 'all FILE' before this one.")
        key = self.loaded.paths[command], self.loaded.metric
        if key not in self.loaded.tables:
            self.loaded.tables[key] = measured.load(key[0], self.layout.space, key[1], self.report)
        if not len(self.loaded.tables[key]):
            raise InfluenceError("every run failed", where=key[0], fix="Load other measurements.")
        return self.loaded.tables[key]

    @property
    def test_set(self) -> MeanValues:
        return self.measurements("evaluationset" if "evaluationset" in self.loaded.paths else "all")

    @property
    def learned(self) -> list[Round]:
        if not self.rounds:
            raise InfluenceError("nothing has been learned", fix="Put a line 'learn-splconqueror' before this one.")
        return self.rounds

    def sample(self, validation: bool = False) -> np.ndarray:
        space, lines = self.layout.space, [line for line in self.choices.lines if line.validation == validation]
        return sampling.sample(space, lines, blacklisted(self.choices.settings, space), self.report)
