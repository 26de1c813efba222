"""A configuration as a shell script that builds and runs the program, as the study did.

While a text is put together, a shell variable stands in it as its name between two NULs, which no user's text holds.
Such a text is always in single quotes before the variables are spelt out.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from influence.core import Notice, listed
from influence.measure import ProgramStep, Settings, Values, values_for
from influence.report.export.values import remark
from influence.report.privacy.commands import hide_in_line, hide_in_words
from influence.report.privacy.secrets import CREDENTIAL, PASSWORD_IN_URL
from influence.space import Configuration, show_value

_RUN_DIR, _BUILD_DIR, _PYTHON = "INFLUENCE_RUN_DIR", "INFLUENCE_BUILD_DIR", "INFLUENCE_PYTHON"
_SLURM = "slurm"
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_SECRET_WORD = re.compile(r"(?i)(?:^|_)(?:secret|password|passwd|token|auth|credentials?)(?:_|$)")
_SHORTEST_SECRET = 8  # a shorter value may equal a credential by chance


def winner_script(
    settings: Settings, configuration: Configuration, about: str, study: Path, target: Path | None
) -> tuple[str, list[Notice]]:
    """`study` is the study file, and `target` where the script will be."""
    script = _Script(settings, configuration)
    steps = list(script.steps())
    requests, setup = script.batch_lines()
    lines = [
        "#!/bin/bash" if setup else "#!/bin/sh",  # as in a batch job, where `module` is a function of bash
        *requests,
        *(f"# {line}" for line in remark(about).splitlines()),
        *setup,
        "set -e",
        *(f': "${{{name}:?must be set, since this script holds no credentials}}"' for name in script.secrets),
        *_folders("\n".join(steps), shared=settings.run["executor"] == _SLURM),
        *_change_folder(settings.folder, study.name, target),
        *steps,
    ]
    message = f"The script holds no credentials, and takes these from its environment: {listed(script.secrets)}."
    return _spelt("\n".join(lines)) + "\n", [Notice("credentials", message)] * bool(script.secrets)


class _Script:
    def __init__(self, settings: Settings, configuration: Configuration) -> None:
        assert settings.program
        self._settings, self._program = settings, settings.program
        self._values: Values = values_for(configuration, *map(_marked, (_BUILD_DIR, _RUN_DIR, _PYTHON)))
        self._shown = set(map(show_value, configuration.values()))
        self._inherited = {
            value: name
            for name, value in os.environ.items()
            if CREDENTIAL.search(name) and _NAME.fullmatch(name) and len(value) >= _SHORTEST_SECRET
        }
        self.secrets: dict[str, str] = {}

    def steps(self) -> Iterator[str]:
        """Only the program itself has the script's input and output."""
        program = self._program
        if program.build:
            yield from ("", "# Build", *self._files(program.build))
        if program.build and program.build.command:
            yield f"{self._command(program.build)} </dev/null >&2"
        yield from ("", "# Run", *self._files(program.run))
        if program.prepare:
            yield f"{self._command(program.prepare)} </dev/null >&2"
        command = self._command(program.run, ' "$@"')
        if program.run.success_codes == (0,):
            yield command
            return
        codes = "|".join(map(str, program.run.success_codes))
        yield from ("status=0", f"{command} || status=$?")
        yield f'case $status in {codes}) exit 0 ;; *) exit "$((status ? status : 1))" ;; esac'

    def _files(self, step: ProgramStep) -> Iterator[str]:
        for template in step.templates:
            path = os.path.join(".", template.target.render(self._values))
            path = path.removeprefix("./") if path.startswith("./\0") else path
            if not re.fullmatch(r"\.|\0\w+\0", folder := os.path.dirname(path)):
                yield f"mkdir -p {shlex.quote(folder)}"
            yield f"printf %s {self._quoted(template.text.render(self._values))} > {shlex.quote(path)}"
            if template.is_executable:
                yield f"chmod 755 {shlex.quote(path)}"

    def _command(self, step: ProgramStep, arguments: str = "") -> str:
        """`exec` finds the program that the study ran, never a shell's built-in of that name."""
        assert step.command
        argv = step.command.argv(self._values)
        if step.command.shell:
            words = [*argv[:2], self._quoted(_spelt(self._line(argv[2]))), *["sh"] * bool(arguments)]
        else:
            words = list(map(self._quoted, hide_in_words(argv, self._hidden) if self._has_secret(argv) else argv))
        lines, odd = [], []
        for name, text in step.environment(self._values).items():
            value = None if text is None else self._hidden(name, text)
            if _NAME.fullmatch(name):
                lines.append(f"unset {name}" if value is None else f"export {name}={self._quoted(value)}")
            elif value is not None:  # no shell can export it
                odd.append(self._quoted(f"{name}={value}"))
        lines.append(" ".join(["exec", *["env", "--"] * bool(odd), *odd, *words]) + arguments)
        return f"({lines[0]})" if len(lines) == 1 else "(\n" + "".join(f"    {line}\n" for line in lines) + ")"

    def _has_secret(self, argv: list[str]) -> bool:
        """Hiding also respells an inner shell's line, so one without secrets is left alone."""
        return "".join(hide_in_words(argv, self._hidden)).count("\0") > "".join(argv).count("\0")

    def _line(self, line: str) -> str:
        hidden = hide_in_line(line, self._hidden)
        return hidden if hidden.count("\0") > line.count("\0") else line

    def _hidden(self, name: str, value: str) -> str:
        """A credential comes from the environment of whoever runs the script."""
        is_named = CREDENTIAL.search(name) or (_SECRET_WORD.search(name) and len(value) >= _SHORTEST_SECRET)
        is_secret = is_named or PASSWORD_IN_URL.search(value)
        if not is_secret or not value or value in self._shown or value.startswith(("$", "`", "\0")):
            return value
        variable = re.sub(r"\W|^(?=\d)", "_", name.lstrip("-").upper(), flags=re.ASCII)
        while self.secrets.setdefault(variable, value) != value:
            variable += "_"
        return _marked(variable)

    def _quoted(self, text: str) -> str:
        """A credential of this environment may have been pasted anywhere in the study."""
        for value, name in self._inherited.items():
            if value in text and value not in self._shown:
                text, self.secrets[name] = text.replace(value, _marked(name)), value
        return shlex.quote(text)

    def batch_lines(self) -> tuple[list[str], list[str]]:
        """The job's requests, so that sbatch takes the script, and what it runs first."""
        resources = self._settings.resources
        if self._settings.run["executor"] != _SLURM:
            return [], []
        asked = resources.render(self._values.configuration)
        flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in asked.items()]
        # A name without its value is taken from the environment of sbatch.
        hidden = [re.sub(r"(?<=[A-Z\d])=\0\w+\0", "", flag) for flag in hide_in_words(flags, self._hidden)]
        kept = [flag.partition("=") for flag in hidden if "\0" not in flag]
        requests = [f"#SBATCH {name}{equals}{shlex.quote(value) * bool(equals)}" for name, equals, value in kept]
        return requests, [*_cores(asked), *map(self._line, resources.setup)]


def _cores(asked: Mapping[str, object]) -> list[str]:
    return [f"export SRUN_CPUS_PER_TASK={asked['cpus-per-task']}"] if "cpus-per-task" in asked else []


def _folders(steps: str, *, shared: bool) -> Iterator[str]:
    """A run's files are kept, since they may be what the program is run for. A cluster's nodes do not share /tmp."""
    tidy, fresh = [], '$(mktemp -d "$PWD/influence.XXXXXX")' if shared else "$(mktemp -d)"
    if _PYTHON in steps:
        yield f'[ -n "${_PYTHON}" ] || {_PYTHON}={shlex.quote(sys.executable)}'
        yield f"export {_PYTHON}"
    if _RUN_DIR in steps:
        yield f'mkdir -p -- "${{{_RUN_DIR}:={fresh}}}"'
        yield f'{_RUN_DIR}=$(CDPATH= cd -- "${_RUN_DIR}" && pwd)'
        yield f"export {_RUN_DIR}"
        tidy.append(f'rmdir "${_RUN_DIR}" 2>/dev/null || printf "The run wrote to %s\\n" "${_RUN_DIR}" >&2')
    if _BUILD_DIR in steps:
        yield f"{_BUILD_DIR}={fresh}"
        yield f"export {_BUILD_DIR}"
        tidy.append(f'rm -rf "${_BUILD_DIR}"')
    if tidy:
        yield f"trap '{'; '.join(tidy)}' EXIT"
        yield "trap 'exit 130' INT; trap 'exit 143' TERM"


def _change_folder(folder: Path, study: str, target: Path | None) -> Iterator[str]:
    """A script that has moved together with its study, as in another clone, runs the program there."""
    if target is None:
        yield f"cd {shlex.quote(str(folder))}"
        return
    yield f'folder=$(dirname -- "$0")/{shlex.quote(os.path.relpath(folder, target.resolve().parent))}'
    yield f'[ -f "$folder"/{shlex.quote(study)} ] || folder={shlex.quote(str(folder))}'
    yield 'CDPATH= cd -P -- "$folder"'


def _marked(variable: str) -> str:
    return f"\0{variable}\0"


def _spelt(text: str) -> str:
    """Each variable ends the single quotes around it, and opens them again unless they would be empty."""

    def spell(found: re.Match[str]) -> str:
        return f"""{"" if found[1] else "'"}"${found[2]}"{"" if found[3] else "'"}"""

    return re.sub(r"(')?\0(\w+)\0(')?", spell, text)
