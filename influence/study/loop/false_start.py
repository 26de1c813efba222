"""Stopping a study in which nothing works, before it spends its budget, and showing why."""

import re
from collections import Counter
from collections.abc import Sequence
from textwrap import indent

from influence.core import InfluenceError
from influence.measure import Journal, Settings
from influence.trials import FAILED, Trial

_USUAL_LIMIT = 5
_SET_UP_LIMIT = 3  # for failures that a configuration is seldom to blame for
_SET_UP_CAUSES = ("start", "metric")
_FIXES = {
    "start": "Check the program's name and path.",
    "metric": "Make [metrics] fit what the program gives.",
    "timeout": "Raise the limit.",
    "build": "Fix the build.",
    "prepare": "Fix the command in prepare.",
    "check": "Fix the program or its check.",
    "submit": "Check the resources in [run].",
}


def is_hopeless(settings: Settings, failures: Sequence[Trial]) -> bool:
    """Whether these runs, none of which succeeded, are enough to stop."""
    if settings.table or not failures or settings.run.get("max_failures") == 0:
        return False
    build = settings.program and settings.program.build
    if build and failures[-1].cause == "build" and not build.whole.options:
        return True
    tried = [run for run in failures if not run.extra.get("shared")]
    usual = _SET_UP_LIMIT if settings.program and all(run.cause in _SET_UP_CAUSES for run in tried) else _USUAL_LIMIT
    return len(tried) >= settings.run.get("max_failures", usual)


def explain(settings: Settings, journal: Journal) -> InfluenceError:
    """The error that shows the commonest kind of failure, with its command and output."""
    failures, out = [run for run in journal.measurements if run.status in FAILED], journal.path.parent
    cause = Counter(run.cause for run in failures).most_common(1)[0][0]
    run = next(run for run in failures if run.cause == cause)
    count = "the first run failed" if len(failures) == 1 else f"the first {len(failures)} runs all failed"
    lines = [f"{count}: {run.detail}"]
    if settings.table:
        return InfluenceError(lines[0], where=settings.table, fix="Check that the table's rows fit the options.")
    if settings.program is None:
        lines += [f"  configuration: {run.configuration}", indent(run.extra.get("output", ""), "    | ")]
        return InfluenceError(
            "\n".join(lines).rstrip(), fix="Fix the function and call optimize again; it starts afresh."
        )
    lines.append(f"  command: {settings.command_line(run.configuration)}")
    if output := run.extra.get("output"):
        lines += [
            f"  its output, kept in {out / run.extra['log']}, ends with:",
            indent(output, "    | ", lambda _: True),
        ]
    elif cause in ("metric", "exit", "check"):
        lines.append("  it printed nothing")
    fix = f"{_FIXES.get(cause, 'Fix the command or the program.')} Then run the same command again; it starts afresh."
    if status := re.fullmatch(r"the command exited with status (0|[3-9]|\d\d)", run.detail):
        fix += f" If status {status[1]} means success, add it to success_codes in [run]."
    if cause not in _SET_UP_CAUSES:
        fix += " If many configurations are expected to fail, raise max_failures in [run]."
    return InfluenceError("\n".join(lines), fix=fix)
