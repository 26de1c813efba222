"""Taking what is private out of each part of an outcome."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, Notice, read_bytes
from influence.formats import toml_text
from influence.measure import JOURNAL, Settings, read_settings
from influence.model import Model
from influence.optimize import Candidate
from influence.report.privacy.levels import Levels, choice_values, distinct_names
from influence.report.privacy.places import Places
from influence.report.privacy.secrets import Secrets, inherited_credentials
from influence.report.privacy.variables import EnvironmentVariables, from_environment
from influence.space import Expression, Space, show_value
from influence.study import Agreement, Outcome
from influence.trials import Trial

_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")  # it may stand in the middle of a path or a value


def public_outcome(outcome: Outcome, *, anonymous: bool = False) -> tuple[Outcome, Mapping[str, str]]:
    """The outcome, and the new name of each option value that got one.

    With `anonymous`, only the file's name is left of any path.
    """
    redactor = _Redactor(outcome, anonymous)
    public = redactor.part(replace(outcome, provenance={}))
    public = replace(public, title=redactor.setting(outcome.title), provenance=redactor.provenance())
    return public, redactor.levels.names


class _Redactor:
    def __init__(self, outcome: Outcome, anonymous: bool) -> None:
        self._facts, self._space = outcome.provenance, outcome.space
        facts, space = self._facts, self._space
        headers = [facts, *_earlier_headers(outcome.folder)]
        words = _words(outcome)
        folder = outcome.folder and facts.get("study_path") and (outcome.folder / facts["study_path"]).parent
        hosts = {header["machine"].get("host") for header in headers if "machine" in header}
        hosts |= {run.extra.get("node") for run in outcome.measurements}
        # A host called `gpu` is not what `device = "gpu"` means, but one called `node7` is.
        plain = {*space.names, *filter(str.isalpha, words)}
        self._places = places = Places(folder or None, map(str, filter(None, hosts)), plain, anonymous=anonymous)
        spaces = [space, *(model.space_ for model in outcome.models.values())]
        self.levels = Levels(choice_values(spaces), places)

        variables = EnvironmentVariables(space)
        self._study = _parsed(facts.get("study", ""))
        if "run" in self._study:
            self._study["run"] = variables.hide(self._study["run"])
        self._commands = variables.hide(facts.get("commands", {}))
        for study in {header["study"] for header in headers[1:] if "study" in header}:
            variables.hide(_parsed(study).get("run", {}))
        self._secrets = Secrets([*variables.found, *inherited_credentials()], words)
        self._output = cache(self._hidden_output)

    def part(self, part: Any) -> Any:
        """Any part of an outcome."""
        match part:
            case str():
                return self.levels.name(part)
            case Trial():
                return self._run(part)
            case Notice():
                return replace(part, message=self._message(part.message), advice=self._message(part.advice))
            case Agreement():
                return replace(part, name=self.setting(part.name))
            case Space():
                return self.levels.space(part)
            case Model():
                return self.levels.model(part)
            case Expression():
                return Expression(self.levels.expression(part.text))
            case dict():
                return {key: self.part(item) for key, item in part.items()}
            case list() | tuple():
                items = map(self.part, part)
                return part._make(items) if hasattr(part, "_make") else type(part)(items)
        if not is_dataclass(part) or isinstance(part, type):
            return part
        public = replace(part, **{field.name: self.part(getattr(part, field.name)) for field in fields(part)})
        return replace(public, command=self._command(public)) if isinstance(public, Candidate) else public

    def setting(self, text: str) -> str:
        return self._places.text(self._secrets.hide_in_study(self.levels.text(text)))

    def _message(self, text: str) -> str:
        return self._places.text(self._secrets.hide_in_message(self.levels.text(text)))

    def _hidden_output(self, text: str) -> str:
        plain = _COLOUR.sub("", text)
        shown = self._places.text(self._secrets.hide_in_output(self.levels.text(plain)))
        return text if shown == plain else shown

    def _run(self, run: Trial) -> Trial:
        if self.levels.names:
            run = replace(run, configuration=self.part(run.configuration))
        if "output" in run.extra:
            run = replace(run, extra=run.extra | {"output": self._output(str(run.extra["output"]))})
        return replace(run, detail=self._output(run.detail)) if run.detail else run

    @cached_property
    def _settings(self) -> Settings | None:
        with suppress(InfluenceError):
            return read_settings(self._commands, {}, self.levels.space(self._space), Path())
        return None

    def _command(self, leader: Candidate) -> str | None:
        line = leader.command and self._settings and self._settings.command_line(leader.configuration)
        return self.setting(from_environment(line)) if line else None

    def provenance(self) -> dict[str, Any]:
        facts = dict(self._facts)
        if "study" in facts:
            facts["study"] = self._study_text()
            facts["study_path"] = self.setting(os.path.basename(facts["study_path"]))
        if files := facts.get("files"):
            names = distinct_names(files, self._places.paths)
            facts["files"] = {self.setting(names[name]): digest for name, digest in files.items()}
        if tune := facts.get("tune"):
            earlier = [self.setting(os.path.abspath(path)) for path in tune["earlier"]]
            facts["tune"] = _each_text(tune, self._definition) | {"earlier": earlier}
        return facts

    def _study_text(self) -> str:
        """The study is written anew from its settings, since a comment may hold anything."""
        shown = {
            key: _each_text(value, self.setting if key in ("name", "space", "run") else self._definition)
            for key, value in self._study.items()
        }
        return toml_text(shown) if shown else ""

    def _definition(self, text: str) -> str:
        """A value, a flag, a pattern or an expression, in which a user's name would be a coincidence."""
        if text in self.levels.names:
            return self.levels.names[text]
        return self._places.without_hosts(self._places.paths(self._secrets.hide_in_study(self.levels.expression(text))))


def _words(outcome: Outcome) -> set[str]:
    """The names and values that the report is about."""
    values = {value for result in outcome.results for value in result.configuration.values() if value is not None}
    values.update(*(option.values for option in outcome.space.options if isinstance(option.values, tuple)))
    return {*outcome.space.names, *outcome.models, *map(show_value, values)}


def _earlier_headers(folder: Path | None) -> Iterator[dict[str, Any]]:
    """A run may have echoed a key that has since been replaced, or the host that the study was resumed from."""
    lines = read_bytes(folder / JOURNAL).splitlines() if folder and (folder / JOURNAL).is_file() else []
    for line in lines:
        if b'"type": "study"' in line:
            with suppress(ValueError):  # the last line may be torn
                yield json.loads(line)


def _parsed(study: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):  # only a damaged journal holds a study that is not TOML
        return tomllib.loads(study)
    return {}


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):  # the key of a template is a path
        return {change(key) if "/" in key else key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
