"""Read a script line by line, and hand each to its command."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from influence.core import InfluenceError, Notice, brief, did_you_mean, located, read_text
from influence.splconqueror.script.commands import COMMANDS
from influence.splconqueror.script.session import ScriptScope, ScriptState

MAX_BYTES = 16 << 20
MAX_COMMANDS = 100_000
MAX_DEPTH = 20
_NAMES = (*COMMANDS, "script")


def run_script(path: Path, *, seed: int = 0, notify: Callable[[Notice], None] = lambda _: None) -> ScriptState:
    """`notify` hears of each thing that is unknown or has no effect. An error ends the script, and is logged too."""
    session = ScriptState(seed, notify)
    try:
        _run(session, session.files.input(str(path)), 0)
    except InfluenceError as error:
        session.log.error(str(error))
        with suppress(InfluenceError):
            session.log.flush()
        raise
    session.log.flush()
    return session


def _run(session: ScriptState, path: Path, depth: int) -> None:
    """As in SPL Conqueror, a script that another one calls starts with default settings and no sampling lines."""
    lines = _lines(path)
    outer = session.files.folder, session.choices
    session.files.folder, session.choices = path.parent, ScriptScope()
    for number, line in lines:
        session.place = f"{path}, line {number}"
        with located(session.place):
            _perform(session, line, depth)
    session.files.folder, session.choices = outer


def _lines(path: Path) -> list[tuple[int, str]]:
    """Without comments. A file of another kind is refused before any of its lines is run."""
    bare = (line.partition("#")[0].strip() for line in read_text(path, MAX_BYTES).split("\n"))
    lines = [(number, line) for number, line in enumerate(bare, 1) if line]
    unknown = [(number, word) for number, line in lines if (word := line.split()[0]).lower() not in _NAMES]
    if not lines:
        raise InfluenceError("there is no command", where=path, fix="Name an SPL Conqueror script.")
    if 2 * len(unknown) > len(lines):
        number, word = unknown[0]
        cause = f"most lines are no commands, such as {brief(word)} on line {number}"
        raise InfluenceError(cause, where=path, fix="Name an SPL Conqueror script.")
    return lines


def _perform(session: ScriptState, line: str, depth: int) -> None:
    word = line.split()[0]
    name, text = word.lower(), line[len(word) :].strip()
    session.log.line(f"command: {line}")
    if name not in _NAMES:
        session.report(f"unknown command {brief(word)}; the line is skipped. {did_you_mean(name, _NAMES)}")
        return
    session.commands += 1
    if session.commands > MAX_COMMANDS or depth > MAX_DEPTH:
        cause = f"more than {MAX_COMMANDS:,} commands, or scripts nested more than {MAX_DEPTH} deep"
        raise InfluenceError(cause, fix="Check that no script calls itself.")
    if name == "script":
        _run(session, session.files.input(text), depth + 1)
    else:
        COMMANDS[name](session, text)
