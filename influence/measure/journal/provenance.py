"""The journal's header: which study this is, where it ran, and whether it is still the same program."""

import hashlib
import json
import os
import platform
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from influence.core import __version__, listed
from influence.measure.executors import LOCAL
from influence.measure.journal.reader import Journal
from influence.measure.settings import Settings
from influence.measure.settings.placeholders import Text
from influence.measure.settings.program import ProgramStep
from influence.measure.settings.sources import MetricSource
from influence.space import Space
from influence.trials import Trial

_PACKAGES = ("numpy", "scipy", "scikit-learn", "ortools", "python-sat")
_SHAPING_RESOURCES = ("nodes", "ntasks", "cpus-per-task")
_PART_NAMES = {part: f"the {part}" for part in ("command", "build", "check", "table", "executor")}
_COMMAND_KEYS = ("command", "build", "prepare", "shell", "env", "build_env")


def digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def describe_study(space: Space, settings: Settings, replayed: Sequence[Trial] | None) -> dict[str, Any]:
    """The part of the header that the study and this machine decide."""
    precision = settings.run.get("precision")
    return {
        "space": json.loads(json.dumps(space.to_dict())),
        "metrics": [asdict(metric) for metric in settings.metrics],
        "objectives": [metric.name for metric in settings.objectives],
        "meaning": _meaning(space, settings, replayed),
        "commands": {key: settings.run[key] for key in _COMMAND_KEYS if key in settings.run},
        "executor": settings.run["executor"],
        "resources": _resources(settings),
        "repeats": settings.repeats,
        "precision": precision and {"share": precision, "confidence": settings.run["confidence"]},
        "versions": _versions(),
        "machine": describe_machine(),
        "updated": datetime.now(UTC).isoformat(timespec="seconds"),
        "resumed": time.time(),
    }


def with_stored_program(header: Mapping[str, Any], journal: Journal) -> dict[str, Any]:
    """A study in Python does not say what its program is. It is the folder's latest with its options and objectives."""
    headers = (journal.header, *(revision.header for revision in reversed(journal.revisions)))
    if (stored := next((one for one in headers if one and _fits(header, one)), None)) is None:
        return dict(header)
    metrics = {metric["name"]: metric for metric in stored["metrics"]}
    for metric in header["metrics"]:
        metrics[metric["name"]] = metrics[metric["name"]] | {"goal": metric["goal"]}
    ours = {key: header[key] for key in ("space", "objectives", "seed", "updated", "resumed")}
    return (
        {key: value for key, value in stored.items() if key != "version"} | ours | {"metrics": list(metrics.values())}
    )


def _fits(header: Mapping[str, Any], stored: Mapping[str, Any]) -> bool:
    other_options = any(part.startswith("option ") for part in _differing(header["meaning"], stored["meaning"]))
    return not other_options and {metric["name"] for metric in stored["metrics"]} >= set(header["objectives"])


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """What differs so that a measurement would stand for something else."""
    parts = (_PART_NAMES.get(part, part) for part in _differing(before["meaning"], now["meaning"]))
    return [*parts, *(name for name in _edited(before["files"], now["files"]) if name not in now["written"])]


def suspicion(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """What differs that may or may not matter. Only measuring can tell."""
    found = [name for name in _edited(before.get("other_files", {}), now["other_files"]) if name not in now["written"]]
    found += [f"the jobs' {name}" for name in _differing(before["resources"], now["resources"])]
    old, new = ((header["machine"].get("processor"), header["machine"].get("cores")) for header in (before, now))
    return listed([*found, *["the processor"] * (old != new and now["executor"] == LOCAL)], 4)


def _edited(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """A file that only one side has does not count: what names it has changed too, or the program made it."""
    return [name for name, content in new.items() if old.get(name, content) != content]


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [part for part in {**old, **new} if old.get(part) != new.get(part)]


def _resources(settings: Settings) -> dict[str, object]:
    """What a job asks for that may change its speed."""
    if settings.run["executor"] == LOCAL:
        return {}
    asked = {name: _text(text) for name, text in settings.resources.options.items() if name not in ("time", "account")}
    return asked | {"setup": list(settings.resources.setup)}


def _meaning(space: Space, settings: Settings, replayed: Sequence[Trial] | None) -> dict[str, str]:
    parts: dict[str, object] = {f"option {o.name}": [o.kind, o.flag, o.role] for o in space.options}
    parts |= {f"metric {source.metric.name}": _source(source) for source in settings.sources}
    if replayed is not None:
        parts["table"] = sorted(digest([run.configuration, run.status, run.metrics]) for run in replayed)
    for key, step in settings.program.steps.items() if settings.program else ():
        parts[key] = _step(step)
        if step.success_codes != (0,):  # they decide which runs have failed, as a check does
            parts["success_codes"] = step.success_codes
    if settings.run["executor"] != LOCAL:
        parts["executor"] = settings.run["executor"]
        parts |= {name: _text(text) for name, text in settings.resources.options.items() if name in _SHAPING_RESOURCES}
    return {part: digest(content) for part, content in parts.items()}


def _source(source: MetricSource) -> list[object]:
    formula = source.expression and "".join(source.expression.text.split())
    return [source.builtin, formula, source.pattern, source.json, _text(source.file), source.take]


def _step(step: ProgramStep) -> list[object]:
    return [
        step.command and [step.command.shell, *map(_text, step.command.texts)],
        {name: _text(text) for name, text in step.env.items()},
        [[_text(template.target), template.content] for template in step.templates],
    ]


def _text(text: Text | bool | None) -> object:
    if not isinstance(text, Text):
        return text
    return [part if isinstance(part, str) else [part.target, part.format] for part in text.parts]


def _versions() -> dict[str, str]:
    versions = {"influence": __version__, "python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def describe_machine() -> dict[str, object]:
    processor = platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    system = f"{platform.system()} {platform.machine()}"
    return {"host": platform.node(), "system": system, "processor": processor, "cores": os.cpu_count()}
