"""What `check` prints, in words and as data."""

import math
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any

from influence.report.document import plain
from influence.report.wording import amount, assignments
from influence.study import Change, Check

_OPENINGS = {"holds": "holds", "worse": "has become worse", "failed": "fails"}
_WORTH_SAYING = 0.03  # the machine's part of a value
_MUST_SEE = math.log(1.5)


def check_text(checks: Sequence[Check]) -> str:
    return "\n\n".join("\n".join(_lines(check)) for check in checks).replace("\u00a0", " ")


def _lines(check: Check) -> Iterator[str]:
    options = {name: v for name, v in check.configuration.items() if name not in check.inputs and v is not None}
    problem = f" for {plain(assignments(check.inputs))}" if check.inputs else ""
    yield f"The winner{problem} {_OPENINGS[check.verdict]}: {plain(assignments(options))}."
    if check.verdict == "failed":
        yield f"  In run {len(check.runs)}, {check.runs[-1].detail}."
        if output := check.runs[-1].extra.get("output"):
            yield indent(output, "    | ", lambda _: True)
    for change in check.changes:
        yield f"  {_values(change, len(check.runs))}"
        yield from (f"    {sentence}" for sentence in _reading(change))
    for bound, changes in check.broken.items():
        yield f"  It breaks the bound {bound}."
        yield from (f"    {_values(change, len(check.runs))}" for change in changes)


def _values(change: Change, runs: int) -> str:
    now, before = (amount(value, change.metric) for value in (change.now, change.before))
    new, old = (f"median of {count} runs" if count > 1 else "one run" for count in (runs, change.runs_before))
    return f"{change.metric.name}: {now} now ({new}), and {before} in the study ({old})."


def _reading(change: Change) -> Iterator[str]:
    if abs(change.expected - change.before) > _WORTH_SAYING * abs(change.before):
        yield f"At this machine's present speed, the study's value would be {amount(change.expected, change.metric)}."
    if change.exact and change.now == change.before:
        return
    low, high = sorted((change.low, change.high), key=change.value_at)
    interval = "" if change.exact else f" ({_moved(change, low)} to {_moved(change, high)})"
    opening = "That is too noisy to tell, but by its CPU time the change" if change.in_cpu_time else "The change"
    tolerated = _moved(change, change.tolerance)
    yield f"{opening} is {_moved(change, change.rise)}{interval}, and {tolerated} is tolerated."
    if change.rise > change.tolerance and not change.worse:
        yield "It passes because the runs scatter so much that it may be next to none."
    elif change.only_waits:
        yield "That is more than usual, since the CPU time has not grown, and the rest may be the machine's load."
    if not change.worse and change.high > max(_MUST_SEE, change.tolerance):
        yield "The noise could hide a large loss: a quieter machine, or more --runs, would show it."


def _moved(change: Change, rise: float) -> str:
    if change.unit:
        return amount(change.value_at(rise) - change.before, change.metric, "+")
    return f"{round(100 * _share(change, rise)):+,}%"


def _share(change: Change, rise: float) -> float:
    return (change.value_at(rise) - change.before) / (change.unit or change.before)


def check_facts(checks: Sequence[Check]) -> dict[str, Any]:
    def metric(change: Change) -> dict[str, Any]:
        return {
            "before": change.before,
            "now": change.now,
            "expected": change.expected,
            "change": _share(change, change.rise),
            "interval": sorted(_share(change, end) for end in (change.low, change.high)),
            "worse": change.worse,
        }

    def winner(check: Check) -> dict[str, Any]:
        return {
            "configuration": check.configuration,
            "verdict": check.verdict,
            "runs": len(check.runs),
            "metrics": {change.metric.name: metric(change) for change in check.changes},
            "broken_bounds": list(check.broken),
            "failure": check.runs[-1].detail or None,
        }

    return {"holds": all(check.verdict == "holds" for check in checks), "winners": list(map(winner, checks))}
