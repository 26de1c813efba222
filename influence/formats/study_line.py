"""A study that is given on the command line, and the study file that it leaves."""

import glob
import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from influence.core import InfluenceError, brief, located, read_text
from influence.formats.study_file import MAX_BYTES, VERSION, StudyFile, parse_study, toml_text
from influence.measure import LOCAL, RUN_KEYS, check_programs_exist, default_folder

_NUMBER = r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::(x?)({_NUMBER}))?")
_NEEDS_SHELL = re.compile(r"[|&;<>()$`*?\[~#\n]|^\s*(?:\w+=|(?:cd|exit|export|ulimit|source|\.)\s)")
_SHAPES = "Write, say, level=1..19, tile=8..512:x2, omega=0.5..1.9:0.1 or method=cg,gmres."
_HEADING = "# Written by `influence tune` from its command line. Edit it freely.\n"


def study_of_line(
    command: str, options: Sequence[str], metrics: Sequence[str], run: Sequence[str]
) -> tuple[StudyFile, bool]:
    """The study, checked but not yet written, and whether its file is new.

    It is the `study*.toml` of this folder that says the same, or else gets the first such name that is free.
    """
    sections = {
        "options": _entries(map(_option, options), "--option"),
        "run": _run(command, _entries(map(_run_key, run), "--run")),
        "metrics": _entries(map(_metric, metrics), "--metric"),
    }
    sections = {name: section for name, section in sections.items() if section}
    try:
        text = _HEADING + toml_text({"version": VERSION, **sections})
        text.encode()
    except UnicodeError:
        raise InfluenceError("the command line is not valid UTF-8", fix="Put such text in a script.") from None
    for path in map(Path, sorted(glob.glob("study*.toml"))):
        with suppress(InfluenceError, ValueError, RecursionError):
            if _definition(known := read_text(path, MAX_BYTES)) == _definition(text):
                return parse_study(known, path), False
    names = map(Path, chain(["study.toml"], (f"study-{number}.toml" for number in count(2))))
    path = next(one for one in names if not (one.exists() or one.is_symlink() or default_folder(one).exists()))
    try:
        study = parse_study(text, path)
        if study.settings and study.settings.run["executor"] == LOCAL:
            check_programs_exist(study.settings)
    except InfluenceError as error:  # there is no such file to look into
        error.where = (error.where or "").removeprefix(str(path)).removeprefix(", ") or None
        raise
    return study, True


def write_new(study: StudyFile) -> None:
    with open(study.path, "x", encoding="utf-8") as file:
        file.write(study.text)


def _definition(text: str) -> str:
    """Neither comments nor [tune] make another study. The order of options and metrics does."""
    return repr({key: value for key, value in tomllib.loads(text).items() if key != "tune"})


def _entries(pairs: Iterable[tuple[str, Any]], flag: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    with located(flag):
        for name, value in pairs:
            if name in entries:
                raise InfluenceError(f"{brief(name)} is given twice", fix="Keep one.")
            entries[name] = value
    return entries


def _option(word: str) -> tuple[str, Any]:
    name, equals, values = word.partition("=")
    if not equals or not values:
        raise InfluenceError(f"{brief(word)} has no values", fix=_SHAPES)
    if values.startswith(("[", "{")):
        return name, _toml(values)
    if found := _RANGE.fullmatch(values):
        step = {"factor" if found[3] else "step": _number(found[4])} if found[4] else {}
        return name, {"min": _number(found[1]), "max": _number(found[2]), **step}
    items = [item.strip() for item in values.split(",")]
    if any(re.match(rf"{_NUMBER}\.\.", item) for item in items) or re.fullmatch(r"\d+[-:]\d+(:\d+)?", values):
        raise InfluenceError(f"{brief(values)} is neither a range nor a list", fix=_SHAPES)
    return name, _listed(items)


def _listed(items: list[str]) -> Any:
    if set(items) <= {"true", "false"}:
        return [item == "true" for item in items]
    # As a number, version 3.10 would reach the program as 3.1.
    if all(re.fullmatch(_NUMBER, item) and ("e" in item.lower() or str(_number(item)) == item) for item in items):
        return list(map(_number, items))
    if len(items) == 2 and items.count("") == 1:
        return {"values": [False, True], "flag": max(items)} | ({"default": True} if items[0] else {})
    # In a shell, an empty value would be no argument, and flags with spaces several.
    if any(not item or (item.startswith("-") and " " in item) for item in items):
        return {"values": [item or "none" for item in items], "flag": items}
    return items


def _number(text: str) -> int | float:
    return int(text) if re.fullmatch(r"[+-]?\d{1,30}", text) else float(text)


def _metric(word: str) -> tuple[str, dict[str, Any]]:
    head, _, source = word.partition("=")
    name, goal = re.fullmatch(r"(.*?)(?::(min|max))?", head, re.DOTALL).groups()  # type: ignore[union-attr]
    entry: dict[str, Any] = {"pattern": source} if source else {}
    if source.startswith("file_size:"):
        entry = {"builtin": "file_size", "file": source.removeprefix("file_size:")}
    elif source.startswith("{"):
        entry = _toml(source)
    elif source in ("wall_time", "cpu_time", "peak_memory", "file_size") or (not source and name == "time"):
        entry = {"builtin": source or "wall_time"}
    return name, entry | ({"goal": goal} if goal else {})


def _run_key(word: str) -> tuple[str, Any]:
    key, equals, value = word.partition("=")
    if not equals or key == "command":
        raise InfluenceError(
            f"{brief(word)} is not a further key of [run] with its value", fix="Write, say, repeats=3."
        )
    accepted = RUN_KEYS[key].accepted if key in RUN_KEYS else (str,)
    if list[int] in accepted and not value.startswith("["):
        return key, _toml(f"[{value}]")
    if str in accepted and not (value.isdecimal() and int in accepted):
        return key, value
    return key, _toml(value)


def _run(command: str, keys: Mapping[str, Any]) -> dict[str, Any]:
    """A shell costs time in every run, so there is one only where a line needs it."""
    lines = [command, *(keys[key] for key in ("build", "prepare", "check") if key in keys)]
    shell = any(_NEEDS_SHELL.search(re.sub(r"""("[^"]*")|'[^']*'""", r"\1", line)) for line in lines)
    return {"command": command, **({"shell": True} if shell else {}), **keys}


def _toml(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        raise InfluenceError(f"{brief(text)} is not a value as a study file has it", fix="Check its quotes.") from None


def going_on(study: Path, out: Path | None, fix: Iterable[str], where: Iterable[str]) -> str:
    """The command that resumes from the file. The folder remembers the other flags."""
    flags = [
        *(("--out", str(out)) for out in [out] if out),
        *(("--fix", f) for f in fix),
        *(("--where", w) for w in where),
    ]
    return shlex.join(["influence", "tune", str(study), *chain(*flags)])
