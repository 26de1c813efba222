"""The study file: a space, how to run it, what to measure and how to tune, in TOML."""

from __future__ import annotations

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli_w

from influence.core import (
    ACROSS,
    SECONDS_IN,
    InfluenceError,
    Key,
    Notice,
    PathLike,
    brief,
    check_table,
    located,
    one_or_many,
    read_duration,
    read_text,
)
from influence.space import Space

if TYPE_CHECKING:
    from influence.formats.source import Source
    from influence.measure import Settings

VERSION = 1
MAX_BYTES = 16 << 20
MAX_NESTING = 100

STUDY_KEYS = {
    "version": Key(int, "the version of the study file format; without it, 1", minimum=1),
    "name": Key(str, "the title of the report"),
    "space": Key(str, "a model or table to take the options and constraints from"),
    "groups": Key(list[list[str]], 'lists of booleans that stand for one choice, as in [["cg", "gmres"]]'),
    "options": Key(dict, "the program's options and the problem's inputs"),
    "constraints": Key(dict, "named conditions that every configuration must meet"),
    "run": Key(dict, "how to run a configuration"),
    "metrics": Key(dict, "what to read from a run"),
    "tune": Key(dict, "how to search"),
}
TUNE_KEYS = {
    "budget": Key(int, "how many distinct configurations to run, the final check included", minimum=1),
    "time": Key((str, float), 'end by the clock, with a finished result, as in "2h"; a number is in seconds'),
    "strategy": Key(str, "how to choose the runs"),
    "learner": Key(str, "which kind of model to learn"),
    "max_terms": Key(int, "the most terms that the formula may have", minimum=1),
    "seed": Key(int, "the same seed gives the same result", minimum=0),
    "bounds": Key((list[str], str), 'conditions on metrics that the winner must meet, as in "memory < 2000"'),
    "across": Key(str, "a winner for each input, or one for all", choices=ACROSS),
    "target": Key(dict, "the one input to tune, which the others only serve, as in { size = 513 }"),
}
_SECTION = re.compile(r"^[ \t]*(?:\[[ \t]*(?:options|constraints|run|metrics|tune)[ \t]*[\].]|space[ \t]*=)", re.M)
_QUOTED = re.compile(r"""\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#[^\n]*""", re.DOTALL)


@dataclass(frozen=True)
class StudyFile:
    """`settings` is None for a file that only describes a space. `metrics` is that section as written."""

    path: Path
    space: Space
    settings: Settings | None
    tune: dict[str, Any]
    text: str
    notices: tuple[Notice, ...] = ()
    metrics: dict[str, Any] = field(default_factory=dict)


def is_study_file(source: Source) -> bool:
    return source.path.suffix == ".toml" or _SECTION.search(source.head) is not None


def read_study(path: PathLike, *, runnable: bool = True) -> StudyFile:
    """Read and check a study file. Without `runnable` only its space is read."""
    return parse_study(read_text(path, MAX_BYTES), Path(path), runnable=runnable)


def named_files(path: Path) -> list[Path]:
    """The feature model and the table that a study file takes its space and its runs from."""
    with located(path):
        document = _parse(read_text(path, MAX_BYTES))
    names = document.get("space"), document.get("run", {}).get("table")
    return [path.parent / name for name in names if isinstance(name, str)]


def parse_study(text: str, path: Path, *, runnable: bool = True) -> StudyFile:
    if path.suffix != ".toml" and not _SECTION.search(text):
        raise InfluenceError("this is not a study file", where=path, fix="Name one, or start one with influence init.")
    with located(path):
        document = _parse(text)
        tune = check_table(document.get("tune", {}), TUNE_KEYS, "[tune]")
        tune["bounds"] = list(one_or_many(tune.get("bounds")))
        if "time" in tune:
            with located("[tune]"):
                tune["time"] = read_duration(tune["time"])
        space, metrics, notices = _space(document, path)
        space.check()
        settings = None
        if runnable and "run" in document:
            from influence.measure import read_settings

            settings = read_settings(document["run"], metrics, space, path.resolve().parent)
    return StudyFile(path, space, settings, tune, text, tuple(notices), metrics)


def _parse(text: str) -> dict[str, Any]:
    _check_nesting(text)
    try:
        document = tomllib.loads(text)
    except ValueError as error:
        found = re.fullmatch(r"(.*) \(at (line (\d+), column \d+|end of document)\)", str(error), re.DOTALL)
        cause, where = (found[1], found[2]) if found else (str(error)[:120], None)
        line = text.split("\n")[int(found[3]) - 1] if found and found[3] else ""
        raise InfluenceError(f"not valid TOML: {cause}", where=where, fix=_syntax_fix(cause, line)) from None
    version = document.get("version")
    if type(version) is int and version > VERSION:
        cause = f"this study file has format version {version}, and this Influence reads up to version {VERSION}"
        raise InfluenceError(cause, fix="Upgrade Influence.")
    return check_table(document, STUDY_KEYS, None)


def _check_nesting(text: str) -> None:
    bare, depth = _QUOTED.sub("q", text), 0
    for bracket in re.findall(r"[][{}]", bare):
        depth = depth + 1 if bracket in "[{" else max(0, depth - 1)
        if depth > MAX_NESTING:
            break
    if depth > MAX_NESTING or re.search(rf"(?:\.[\w \t-]*+){{{MAX_NESTING}}}", bare):
        raise InfluenceError(f"nested more than {MAX_NESTING} levels deep", fix="Check the brackets and dots.")


def _syntax_fix(cause: str, line: str) -> str:
    if line.startswith("```"):
        return "Remove the lines of backticks around the text."
    if re.search("[“”‘’]", line):
        return "Replace the curly quotes with straight ones."
    if re.search("[\u00a0\u200b\ufeff]", line):
        return "The line holds an invisible character, such as a no-break space: type it again."
    if "\\" in line and re.search("escape|hex|'\\\\'", cause, re.IGNORECASE):
        return "Put text with backslashes in 'single quotes'."
    if re.search(r"\b(True|False|TRUE|FALSE)\b", line):
        return "Write true and false in lower case."
    if re.search("overwrite|twice|Duplicate", cause):
        return "Give each key and each [section] once."
    return f"Check the quotes, commas and brackets{f' in {brief(line.strip())}' if line.strip() else ''}."


def _space(document: dict[str, Any], path: Path) -> tuple[Space, dict[str, Any], list[Notice]]:
    """The space and the metrics. A named model or a replayed table fills in what the file leaves out."""
    metrics, table = document.get("metrics", {}), document.get("run", {}).get("table")
    base: Space | None = None
    notices: list[Notice] = []
    if "space" in document:
        from influence.formats.space_readers import read_space

        base, found = read_space(path.parent / document["space"], study_files=False)
        notices += found
    space = _extend(base, document) if base is not None or "options" in document or not isinstance(table, str) else None
    has_goal = any(not isinstance(raw, dict) or "goal" in raw for raw in metrics.values())
    if isinstance(table, str) and (space is None or not has_goal):
        from influence.formats.measurement_readers import read_dataset
        from influence.formats.tables.suite import SeveralBenchmarksError
        from influence.formats.tables.table import UnclearTableError

        measured = [name for name, raw in metrics.items() if not (isinstance(raw, dict) and "expression" in raw)]
        try:
            dataset = read_dataset(path.parent / table, space=space, metric=measured or None)
        except SeveralBenchmarksError:
            raise
        except UnclearTableError as error:
            error.fix = "Name the metric under [metrics] and the options under [options], or edit the table."
            raise
        notices += dataset.notices if space is None or not metrics else ()
        first = next(iter(metrics), dataset.metrics[0].name)
        if not has_goal and not {"expression", "unit"} & metrics.get(first, {}).keys():
            fix = f'Under [metrics], give {first!r} goal = "max" or goal = "min".'
            metrics = metrics | {first: metrics.get(first, {}) | {"goal": dataset.objective(fix=fix).goal}}
        if dataset.metrics[0].unit in SECONDS_IN and first == dataset.metrics[0].name and not has_goal:
            metrics = metrics | {first: {"unit": dataset.metrics[0].unit} | metrics[first]}
        space = space or _extend(dataset.space, document)
    assert space is not None
    return space, metrics, notices


def _extend(base: Space | None, document: dict[str, Any]) -> Space:
    """The file's options and constraints are added to the named space's, and replace those of the same name."""
    stored = {} if base is None else base.to_dict(rows="options" not in document)
    for key in ("options", "constraints"):
        stored[key] = stored.get(key, {}) | document.get(key, {})
    stored["groups"] = document.get("groups", stored.get("groups", []))
    stored["name"] = document.get("name", stored.get("name", ""))
    try:
        return Space.from_dict(stored)
    except InfluenceError as error:
        if any(error.cause.startswith(f"unknown option {name!r}") for name in document.get("metrics", {})):
            error.fix = "It is a metric: put the condition under [tune], as bounds = [...]."
        raise


def study_text(space: Space) -> str:
    """A table's rows are not kept."""
    stored = space.to_dict(rows=False)
    return toml_text({"version": VERSION, **stored})


def toml_text(study: dict[str, Any]) -> str:
    """A study's keys, then its sections with one line for each entry."""
    lines = [_line(key, value) for key, value in study.items() if not isinstance(value, dict)]
    for name, section in study.items():
        if isinstance(section, dict):
            lines += ["", f"[{name}]", *(_line(key, value) for key, value in section.items())]
    return "\n".join(lines).lstrip("\n") + "\n"


def _line(key: str, value: Any) -> str:
    """tomli_w would spread tables and lists over many lines, so it spells only the keys and the single values."""
    return tomli_w.dumps({key: 0}).removesuffix("0\n") + _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_line(key, item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
