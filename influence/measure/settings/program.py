"""The user's program as [run] describes it: its commands, environment and templates."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, brief, located, read_bytes
from influence.measure.settings.command import CommandLine
from influence.measure.settings.placeholders import BUILD_DIR, PYTHON, RUN_DIR, Placeholders, Text, Values
from influence.space import Configuration, show_value

MAX_TEMPLATE_BYTES = 16 << 20


@dataclass(frozen=True)
class Template:
    source: Path
    content: str
    target: Text
    text: Text

    @property
    def is_executable(self) -> bool:
        return self.content.startswith("#!") and os.access(self.source, os.X_OK)


@dataclass(frozen=True)
class ProgramStep:
    """A command, and all else through which options reach it. A build may be templates alone."""

    command: CommandLine | None
    env: Mapping[str, Text] = field(default_factory=dict)
    templates: tuple[Template, ...] = ()
    timeout: float | None = None
    success_codes: tuple[int, ...] = (0,)

    @property
    def whole(self) -> Text:
        texts = [*self.env.values(), *(text for t in self.templates for text in (t.target, t.text))]
        texts += [self.command.whole] if self.command else []
        return Text(tuple(slot for text in texts for slot in text.slots))

    def environment(self, values: Values) -> dict[str, str | None]:
        """None unsets the variable of a flag that is absent."""
        return {name: text.render(values) if text.words(values) else None for name, text in self.env.items()}


@dataclass(frozen=True)
class Program:
    run: ProgramStep
    build: ProgramStep | None
    check: ProgramStep | None
    prepare: ProgramStep | None

    @property
    def steps(self) -> dict[str, ProgramStep]:
        steps = {"build": self.build, "prepare": self.prepare, "command": self.run, "check": self.check}
        return {key: step for key, step in steps.items() if step}


def values_for(
    configuration: Configuration, build_dir: object, run_dir: object, python: str = sys.executable
) -> Values:
    return Values(configuration, {BUILD_DIR: str(build_dir), RUN_DIR: str(run_dir), PYTHON: python})


def read_program(run: Mapping[str, Any], placeholders: Placeholders, folder: Path) -> Program:
    commands = {}
    for key in ("build", "prepare", "command", "check"):
        if key in run:
            with located(key):
                commands[key] = CommandLine.read(run[key], run.get("shell", False), placeholders)
    env, build_env = (_read_env(run, key, placeholders) for key in ("env", "build_env"))
    templates = [_read_template(to, source, placeholders, folder) for to, source in run.get("templates", {}).items()]
    # A file at a fixed path may be meant for either step, so it is written before both.
    for_run = tuple(t for t in templates if BUILD_DIR not in t.target.paths)
    for_build = tuple(t for t in templates if BUILD_DIR in t.target.paths or ("build" in run and not t.target.paths))

    build = None
    if "build" in run or for_build:
        named = ProgramStep(commands.get("build"), build_env, for_build).whole.options
        # The rest of `env` would make the build depend on options that it does not name.
        shared = {name: text for name, text in env.items() if text.options <= named and RUN_DIR not in text.paths}
        build = ProgramStep(commands.get("build"), shared | build_env, for_build, run.get("build_timeout"))
    timeout = run.get("timeout")
    check, prepare = (ProgramStep(commands[k], env, (), timeout) if k in run else None for k in ("check", "prepare"))
    program = Program(ProgramStep(commands["command"], env, for_run, timeout, _read_codes(run)), build, check, prepare)
    _check_build(program)
    return program


def _read_codes(run: Mapping[str, Any]) -> tuple[int, ...]:
    codes = run.get("success_codes", [0])
    if not codes or not all(0 <= code <= 255 for code in codes):
        cause = f"{brief(codes)} is not a list of exit statuses"
        raise InfluenceError(cause, where="success_codes", fix="List numbers from 0 to 255, such as [10, 20].")
    return tuple(sorted(set(codes)))


def _read_env(run: Mapping[str, Any], key: str, placeholders: Placeholders) -> dict[str, Text]:
    texts = {}
    for name, value in run.get(key, {}).items():
        with located(f"{key} {brief(name)}"):
            if not name or "=" in name or "\0" in name or not isinstance(value, str | int | float):
                raise InfluenceError("this is not a variable and its text", fix='Write it as NAME = "{option}".')
            texts[name] = placeholders.setting(show_value(value))
    return texts


def _read_template(target: str, source: object, placeholders: Placeholders, folder: Path) -> Template:
    fix = 'Write it as "{run_dir}/input.cfg" = "input.cfg.in": the file to write, then its template.'
    with located(f"template {brief(target)}"):
        if not isinstance(source, str) or not target.strip() or "\0" in source:
            raise InfluenceError("this is not a pair of file names in quotes", fix=fix)
        place, path = placeholders.setting(target), folder / source
        if os.path.realpath(folder / target) == os.path.realpath(path):
            raise InfluenceError("it would overwrite its own template", fix=fix)
        if not os.path.isfile(path):
            raise InfluenceError(f"there is no template {path}", fix=fix)
        # Every byte but the placeholders goes through unchanged, whatever the file's encoding.
        content = read_bytes(path, MAX_TEMPLATE_BYTES).decode(errors="surrogateescape")
        if "\0" in content:
            raise InfluenceError(f"{source} is binary or UTF-16", fix="Save it as UTF-8.")
        with located(source):
            return Template(path, content, place, placeholders.file(content))


def _check_build(program: Program) -> None:
    example = 'Write, say, build = "cc -O{level} main.c -o {build_dir}/main" and command = "{build_dir}/main".'
    if program.build is None:
        if any(BUILD_DIR in step.whole.paths for step in program.steps.values()):
            raise InfluenceError("{build_dir} is used, but there is no build", fix=example)
        return
    build = program.build.whole
    if RUN_DIR in build.paths:
        raise InfluenceError("a build serves many runs, so it has no {run_dir}", where="build", fix="Use {build_dir}.")
    if build.options and BUILD_DIR not in build.paths:
        cause = "it depends on options but does not use {build_dir}, so one build would overwrite another"
        fix = f"{example} A template that only the run reads belongs in {{run_dir}}."
        raise InfluenceError(cause, where="build", fix=fix if program.build.templates else example)
