"""What a running script has loaded, chosen and learned so far."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from influence.core import InfluenceError, Notice
from influence.splconqueror.formats.layout import Layout
from influence.splconqueror.script import measured, sampling
from influence.splconqueror.script.files import Files, Log
from influence.splconqueror.script.measured import Measured
from influence.splconqueror.script.rounds import Round, blacklisted
from influence.splconqueror.script.settings import Settings


@dataclass(frozen=True)
class Result:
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
class Loaded:
    """What `clean-global` forgets."""

    layout: Layout | None = None
    metric: str | None = None
    paths: dict[str, Path] = field(default_factory=dict)
    """The files of the commands `all` and `evaluationset`."""
    order: list[str] = field(default_factory=list)
    tables: dict[tuple[Path, str | None], Measured] = field(default_factory=dict)


@dataclass
class Choices:
    """What each script has for itself."""

    settings: Settings = field(default_factory=Settings)
    lines: list[sampling.Line] = field(default_factory=list)
    all_measurements: bool = False


class Session:
    def __init__(self, seed: int, notify: Callable[[Notice], None]) -> None:
        self.seed, self._notify = seed, notify
        self.files = Files()
        self.log = Log(self.files)
        self.loaded, self.choices = Loaded(), Choices()
        self.rounds: list[Round] = []
        self.ending = ""
        self.results: list[Result] = []
        self.notices: list[Notice] = []
        self._reported: set[str] = set()
        self.commands = 0
        self.place = ""

    def report(self, message: str) -> None:
        """Tell the user and the error log. The user hears each thing once."""
        notice = Notice("script", f"{self.place}: {message}")
        self.log.error(str(notice))
        if message not in self._reported:
            self._reported.add(message)
            self.notices.append(notice)
            self._notify(notice)

    @property
    def layout(self) -> Layout:
        if self.loaded.layout is None:
            raise InfluenceError("no feature model is loaded", fix="Put a line 'vm FILE' before this one.")
        return self.loaded.layout

    def measurements(self, command: str = "all") -> Measured:
        if command not in self.loaded.paths:
            raise InfluenceError("no measurements are loaded", fix="Put a line 'all FILE' before this one.")
        key = self.loaded.paths[command], self.loaded.metric
        if key not in self.loaded.tables:
            self.loaded.tables[key] = measured.load(key[0], self.layout.space, key[1], self.report)
        if not len(self.loaded.tables[key]):
            raise InfluenceError("every run failed", where=key[0], fix="Load other measurements.")
        return self.loaded.tables[key]

    @property
    def test_set(self) -> Measured:
        return self.measurements("evaluationset" if "evaluationset" in self.loaded.paths else "all")

    @property
    def learned(self) -> list[Round]:
        if not self.rounds:
            raise InfluenceError("nothing has been learned", fix="Put a line 'learn-splconqueror' before this one.")
        return self.rounds

    def sample(self, validation: bool = False) -> np.ndarray:
        space, lines = self.layout.space, [line for line in self.choices.lines if line.validation == validation]
        return sampling.sample(space, lines, blacklisted(self.choices.settings, space), self.report)
