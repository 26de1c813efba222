"""The option values that failed configurations share."""

from collections.abc import Sequence

import numpy as np

from influence.model import MOST_CONDITIONS, Pattern, conditions, find_patterns
from influence.report.document import code, strong
from influence.report.wording import series
from influence.space import Space
from influence.trials import FAILED, Result, Trial, failure_kind

_LONGEST_LINE = 160


def failed(result: Result) -> bool:
    return result.status in FAILED


def output(run: Trial) -> str:
    """The end of what the program wrote."""
    return str(run.extra.get("output", "")).strip()


def message(run: Trial) -> str:
    """Why it failed, with the last line of output unless it ran out of time or that repeats an exception."""
    last = output(run).rpartition("\n")[2].strip() if run.status == "failed" and run.cause != "exception" else ""
    line = ": ".join(filter(None, (run.detail, last)))
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def by_cause(runs: Sequence[Trial]) -> list[list[int]]:
    """The positions of the failed runs, commonest cause first."""
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, run in enumerate(runs):
        if run.status in FAILED:
            groups.setdefault(failure_kind(run, message(run)), []).append(at)
    return sorted(groups.values(), key=len, reverse=True)


def failure_sentence(space: Space, results: Sequence[Result], found: Sequence[Pattern]) -> str:
    lost = np.array(list(map(failed, results)), bool)
    opening = strong(f"{lost.sum():,} of {len(results):,} configurations failed")
    parts = [
        f"{one.failed:,} of the {one.tried:,} with {' and '.join(map(code, one.conditions))}"
        for one in found
        if one.conditions
    ]
    if parts:
        return f"{opening}: {'; '.join(parts)}."
    if lost.sum() < 2:
        return f"{opening}."
    tests = conditions(space, space.encode(result.configuration for result in results))
    common = {test.text: holds.sum() for test, holds in tests if holds[lost].all() and not holds.all()}
    if shared := sorted(common, key=common.__getitem__)[:MOST_CONDITIONS]:
        return f"{opening}. They all have {series(map(code, shared))}, which may be chance."
    return f"{opening}. No option value goes with them more than chance would explain."


def patterns(space: Space, results: Sequence[Result]) -> list[Pattern]:
    """The conditions that go with failure, where the program's messages tell one kind of failure from another."""
    last = [result.failures[-1] if failed(result) else Trial(result.configuration) for result in results]
    return find_patterns(space, space.encode(result.configuration for result in results), by_cause(last))
