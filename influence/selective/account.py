"""What a process reports when its run ends, and what the accounts of one run's processes add up to."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from influence.selective.profile import Entry, Profile, Timing, this_machine
from influence.selective.run import Run


class Usage(NamedTuple):
    """How one process used one signature."""

    calls: int
    skipped: int
    skipped_seconds: float
    fresh: Timing
    overrules: bool  # the samples contradicted the profile
    obstacle: str


class Account(NamedTuple):
    machine: str
    ended: float  # seconds since the epoch
    elapsed: float
    ahead: float
    clock_read: bool
    path: dict[str, tuple[int, float]]
    usage: dict[str, Usage]

    @classmethod
    def of(cls, run: Run) -> "Account":
        path = run.path()
        elapsed, ended = run.elapsed(), time.time()
        usage = {}
        for name, record in run.records.items():
            overrules = name in run.profile and not record.inherited.samples
            counts = record.calls, record.skipped, record.skipped_seconds
            usage[name] = Usage(*counts, record.fresh, overrules, record.obstacle)
        return cls(this_machine(), ended, elapsed, run.ahead, run.clock_read, path.kernels, usage)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Account":
        account = cls(*(fields[name] for name in cls._fields))
        usage = {name: Usage(*row) for name, row in account.usage.items()}
        return account._replace(usage={name: row._replace(fresh=Timing(*row.fresh)) for name, row in usage.items()})


def critical_path(accounts: Sequence[Account]) -> tuple[float, dict[str, tuple[int, float]]]:
    """How much longer a full run would have lasted, and the calls and seconds of each signature on its critical path.

    Of processes that ran side by side, the one that would have ended last counts. Those that ran in turn add up.
    """
    stages: list[list[Account]] = []
    for account in sorted(accounts, key=lambda account: account.ended - account.elapsed):
        if stages and account.ended - account.elapsed < max(other.ended for other in stages[-1]):
            stages[-1].append(account)
        else:
            stages.append([account])
    ahead = 0.0
    path: dict[str, tuple[int, float]] = {}
    for stage in stages:
        ended = max(account.ended for account in stage)
        last = max(stage, key=lambda account: account.ended - ended + account.ahead)
        ahead += last.ended - ended + last.ahead
        for signature, (calls, seconds) in last.path.items():
            before = path.get(signature, (0, 0.0))
            path[signature] = (before[0] + calls, before[1] + seconds)
    return ahead, path


def updated(profile: Profile, accounts: Sequence[Account]) -> Profile:
    """The profile with one more run's samples and counts."""
    usages: dict[str, list[Usage]] = {}
    for account in accounts:
        for signature, usage in account.usage.items():
            if usage.fresh.samples:
                usages.setdefault(signature, []).append(usage)
    _, path = critical_path(accounts)
    result = dict(profile)
    for signature, rows in usages.items():
        timing, path_calls = result.pop(signature, Entry())
        if any(usage.overrules for usage in rows):
            timing = Timing()
        for usage in rows:
            timing = timing.merged(usage.fresh)
        result[signature] = Entry(timing, path[signature][0] if signature in path else path_calls)
    return result
