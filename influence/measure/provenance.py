"""The journal's header: which study this is, where it ran, and whether a changed study file still means the same."""

import hashlib
import json
import os
import platform
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import Any

from influence.core.errors import InfluenceError, listed
from influence.core.notices import Notice
from influence.core.version import __version__
from influence.measure.executors import LOCAL
from influence.measure.record import Measurement
from influence.measure.settings import Settings
from influence.measure.settings.placeholders import Text
from influence.measure.settings.program import Program, Step
from influence.measure.settings.sources import Source
from influence.space.option import Configuration
from influence.space.space import Space

_PACKAGES = ("numpy", "scipy", "scikit-learn", "ortools", "python-sat")
_SHAPING_RESOURCES = ("nodes", "ntasks", "cpus-per-task")
_COMMAND_KEYS = ("command", "build", "shell", "env", "build_env")
_BEFORE_OUTPUT = ("-o", ">", ">>", "2>", "tee")
_SCRIPTS = (".py", ".sh", ".jl", ".R")
_LARGEST_WATCHED = 64 << 20


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def describe_study(space: Space, settings: Settings, replayed: Sequence[Measurement] | None) -> dict[str, Any]:
    """The part of the header that the study and this machine decide."""
    precision = settings.run.get("precision")
    return {
        "space": json.loads(json.dumps(space.to_dict())),
        "metrics": [asdict(metric) for metric in settings.metrics],
        "objectives": [metric.name for metric in settings.objectives],
        "meaning": _meaning(space, settings, replayed),
        "files": _watched_files(settings),
        "commands": {key: settings.run[key] for key in _COMMAND_KEYS if key in settings.run},
        "executor": settings.run["executor"],
        "resources": _resources(settings),
        "repeats": settings.repeats,
        "precision": precision and {"share": precision, "confidence": settings.run["confidence"]},
        "versions": _versions(),
        "machine": _machine(),
        "updated": datetime.now(UTC).isoformat(timespec="seconds"),
        "resumed": time.time(),
    }


def changes_of_meaning(before: Mapping[str, Any], now: Mapping[str, Any], used: Iterable[Configuration]) -> list[str]:
    """What differs so that a measurement would stand for something else. Values and constraints may change, as long
    as the `used` configurations stay valid.
    """
    changed = _differing(before["meaning"], now["meaning"])
    if changed or before["space"] == now["space"]:
        return changed
    space = Space.from_dict(now["space"])
    with suppress(InfluenceError):
        if space.valid(space.encode(list(used))).all():
            return []
    return ["the values or constraints, which now rule out configurations that were run"]


def changes_of_circumstance(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[Notice]:
    notices = []
    advice = "Earlier and later runs may not be comparable; another --out folder starts afresh."
    if edited := [name for name, content in now["files"].items() if before["files"].get(name, content) != content]:
        notices.append(Notice("program-changed", f"{listed(edited)} changed during the study.", advice))
    if before["space"] != now["space"]:
        notices.append(Notice("space-changed", "The options or constraints were edited; earlier runs still count."))
    if moved := _differing(before["resources"], now["resources"]):
        notices.append(Notice("resources-changed", f"The jobs' {listed(moved)} changed during the study.", advice))
    old, new = (f"{h['machine'].get('processor')} ({h['machine'].get('cores')} cores)" for h in (before, now))
    if old != new and now["executor"] == LOCAL and "table" not in now["meaning"]:
        notices.append(Notice("machine-changed", f"The study moved from {old} to {new}.", advice))
    return notices


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [part for part in {**old, **new} if old.get(part) != new.get(part)]


def _resources(settings: Settings) -> dict[str, object]:
    """What a job asks for that may change its speed."""
    if settings.run["executor"] == LOCAL:
        return {}
    asked = {name: _text(text) for name, text in settings.resources.options.items() if name not in ("time", "account")}
    return asked | {"setup": list(settings.resources.setup)}


def _meaning(space: Space, settings: Settings, replayed: Sequence[Measurement] | None) -> dict[str, str]:
    parts: dict[str, object] = {f"option {o.name}": [o.kind, o.flag, o.role] for o in space.options}
    parts |= {f"metric {source.metric.name}": _source(source) for source in settings.sources}
    if replayed is not None:
        parts["table"] = sorted(digest([run.configuration, run.status, run.metrics]) for run in replayed)
    for key, step in settings.program.steps.items() if settings.program else ():
        parts[key] = _step(step)
    if settings.run["executor"] != LOCAL:
        parts["executor"] = settings.run["executor"]
        parts |= {name: _text(text) for name, text in settings.resources.options.items() if name in _SHAPING_RESOURCES}
    return {part: digest(content) for part, content in parts.items()}


def _source(source: Source) -> list[object]:
    formula = source.expression and "".join(source.expression.text.split())
    return [source.builtin, formula, source.pattern, source.json, _text(source.file), source.take]


def _step(step: Step) -> list[object]:
    return [
        step.command and [step.command.shell, *map(_text, step.command.texts)],
        {name: _text(text) for name, text in step.env.items()},
        [[_text(template.target), template.content] for template in step.templates],
    ]


def _text(text: Text | bool | None) -> object:
    if not isinstance(text, Text):
        return text
    return [part if isinstance(part, str) else [part.name, part.format] for part in text.parts]


def _watched_files(settings: Settings) -> dict[str, str]:
    found = {}
    for word in _program_files(settings.program, settings.folder) if settings.program else ():
        with suppress(OSError):
            path = settings.folder / word
            if path.is_file() and path.stat().st_size <= _LARGEST_WATCHED:
                found[word] = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return found


def _program_files(program: Program, folder: Path) -> list[str]:
    """The sources that the build names. Without a build, the program or its script, but no file that it may write."""
    if program.build and program.build.command:
        words = program.build.command.fixed_words
        return [word for before, word in pairwise([None, *words]) if word and before not in _BEFORE_OUTPUT]
    words = program.run.command.fixed_words if program.run.command else []
    # After a launcher such as mpirun, the program can stand anywhere.
    return [
        word
        for position, word in enumerate(words)
        if word and (position < 2 or word.endswith(_SCRIPTS) or os.access(folder / word, os.X_OK))
    ]


def _versions() -> dict[str, str]:
    versions = {"influence": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _machine() -> dict[str, object]:
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    system = f"{platform.system()} {platform.machine()}"
    return {"host": platform.node(), "system": system, "processor": processor, "cores": os.cpu_count()}
