"""Where the results come from, in enough detail to repeat them."""

import shlex
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

from influence.core import __version__, duration_text
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Folded, Listing, Paragraph, TextTable, code
from influence.report.wording import counted
from influence.space import show_value

_LONGEST_STUDY = 100_000


def blocks(subject: Subject) -> Iterator[Block]:
    facts = subject.outcome.provenance
    yield TextTable((), [(name, text) for name, text in _facts(subject) if text])
    if "tune" in facts and facts.get("study_path"):
        yield Paragraph("To repeat the study, run this in the study file's folder:")
        flags = _flags({"jobs": _jobs(facts), **facts["tune"]})
        # In its own folder, the study would only be resumed.
        yield Listing(shlex.join(["influence", "tune", _study_name(facts), *flags, "--out", "repeat.influence"]))
    if study := facts.get("study"):
        listing = Listing(study[:_LONGEST_STUDY] + "\n…" * (len(study) > _LONGEST_STUDY))
        yield Folded("The study file", [Paragraph("Comments and private values are left out."), listing])


def _study_name(facts: Mapping[str, Any]) -> str:
    return PurePath(str(facts.get("study_path") or "")).name


def _jobs(facts: Mapping[str, Any]) -> int | None:
    """How many runs were made at a time, if more than one."""
    return None if facts.get("jobs") == 1 else facts.get("jobs")


def _facts(subject: Subject) -> Iterator[tuple[str, str]]:
    outcome, model, space = subject.outcome, subject.model, subject.space
    facts, machine = outcome.provenance, outcome.provenance.get("machine", {})
    yield "Study", "run from Python" if outcome.from_python else _study_name(facts) and code(_study_name(facts))
    if space.rows is None:
        yield "Space", f"{counted(len(space.options), 'option')} and {counted(len(space.constraints), 'constraint')}"
    else:
        yield "Space", f"a table of {counted(len(space.rows), 'row')} and {counted(len(space.options), 'column')}"
    yield "Goal", ", ".join(f"{metric.goal}imise {code(metric.name)}" for metric in outcome.objectives)
    if tune := facts.get("tune"):
        budget = f", with a budget of {tune['budget']:,} configurations" if tune["budget"] else ""
        limit = f", within {duration_text(tune['time'])}" if tune["time"] else ""
        yield "Strategy", code(tune["strategy"]) + budget + limit
    learned = f"{code(model.learner_name_)}, from {counted(model.rows_, 'configuration')}"
    yield "Learner", learned if model.rows_ else "none: the formula was imported"
    yield "Seed", str(facts.get("seed", model.settings_.seed))
    yield "Dates", _dates(subject)
    cores = machine.get("cores") and f"{machine['cores']} cores"
    parts = (machine.get("processor"), cores, machine.get("system"))
    executor = facts.get("executor", "local")
    yield "Machine" if executor == "local" else "Submitted from", ", ".join(map(str, filter(None, parts)))
    yield "Executor", "" if executor == "local" else code(executor)
    yield "Runs at a time", str(_jobs(facts) or "")
    yield "Program", ", ".join(f"{code(name)} (SHA-256 {digest}…)" for name, digest in facts.get("files", {}).items())
    yield "Versions", ", ".join(f"{name} {version}" for name, version in facts.get("versions", {}).items())
    yield "Report", f"written by Influence {__version__}"


def _dates(subject: Subject) -> str:
    runs = [run for run in subject.outcome.measurements if run.started]
    if not runs:
        return ""
    ends = min(run.started for run in runs), max(run.started + run.seconds for run in runs)
    span = " to ".join(dict.fromkeys(f"{datetime.fromtimestamp(end, UTC):%Y-%m-%d %H:%M}" for end in ends))
    spent = round(sum(run.cost for run in runs))
    return f"{span} UTC" + f"; the runs took {timedelta(seconds=spent)} in all" * bool(spent)


def _flags(tune: Mapping[str, Any]) -> Iterator[str]:
    for name in ("strategy", "budget", "time", "seed", "learner", "max_terms", "jobs"):
        if tune.get(name) is not None:
            yield from (f"--{name.replace('_', '-')}", str(tune[name]))
    yield from ("--across", tune["across"]) * (tune["across"] != "each")
    for flag in ("fix", "target"):
        for name, value in tune[flag].items():
            yield from (f"--{flag}", f"{name}={'' if value is None else show_value(value)}")
    for flag, key in (("--where", "where"), ("--from", "earlier")):
        yield from (word for value in tune[key] for word in (flag, str(value)))
