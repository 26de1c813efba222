"""`[run] selective`: ask the program to skip predictable kernels, and turn what it reports into an estimate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from influence.core import InfluenceError, Notice, listed
from influence.measure.settings import Settings
from influence.measure.settings.selective import read_rule
from influence.measure.settings.sources import WALL_TIME
from influence.selective import SelectiveError, handover
from influence.selective.account import Account, critical_path, updated
from influence.selective.profile import read_profile, this_machine, write_profile
from influence.trials import Trial

PROFILE = "profile.json"
MOST_KERNELS = 20  # of a run's critical path, in the journal


class Estimator:
    """Keeps the study's kernel profile up to date, from one run to the next."""

    def __init__(self, settings: Settings, out: Path, tell: Callable[[Notice], None]) -> None:
        self._notify = tell
        self._tolerance, self._policy = read_rule(settings.run["selective"])
        self._path = out / PROFILE
        self._printed = [s.metric.name for s in settings.sources if s.is_read and s.metric in settings.objectives]
        self._enabled = True
        self._asked: set[Path] = set()
        # A cluster's nodes differ from the machine that submits to them, so there the first run names the machine.
        here = None if settings.run["executor"] == "slurm" else this_machine()
        try:
            self._machine, self._profile = read_profile(self._path, here)
        except SelectiveError as error:
            raise InfluenceError(str(error)) from None

    def environment(self, trial: Trial, run_dir: Path) -> dict[str, str]:
        """The variables of a timed run. A warm-up does not get them."""
        if trial.purpose.is_decisive or not self._enabled:
            return {handover.VARIABLE: ""}
        self._asked.add(run_dir)
        return handover.request(self._tolerance, self._policy, self._path, run_dir)

    def finish(self, measurement: Trial, run_dir: Path) -> Trial:
        """A successful run as an estimate, if it called marked kernels."""
        try:
            accounts = handover.read_accounts(run_dir, measurement.started)
        except SelectiveError as error:
            return replace(measurement, status="failed", cause="metric", detail=str(error), metrics={})
        if not any(account.usage for account in accounts):
            if run_dir in self._asked:
                self._tell(
                    "The study sets selective, but a run called no marked kernel, so it was made in full.",
                    f"Mark kernels with influence.selective.kernel, and let {handover.VARIABLE} reach the program.",
                )
            return measurement
        self._learn(accounts)
        self._advise(accounts)
        return _estimate(measurement, accounts)

    def _learn(self, accounts: Sequence[Account]) -> None:
        self._machine = self._machine or accounts[0].machine
        if others := {account.machine for account in accounts} - {self._machine}:
            self._tell(
                f"A run on {listed(sorted(others))} refused the kernel profile, which is from {self._machine}.",
                "Times from different machines cannot be compared: keep the study to one kind of node.",
            )
            return
        self._profile = updated(self._profile, accounts)
        try:
            write_profile(self._path, self._machine, self._profile)
        except SelectiveError as error:  # the measurement matters more, and is not yet in the journal
            self._tell(str(error))

    def _advise(self, accounts: Sequence[Account]) -> None:
        for account in accounts:
            for signature, usage in account.usage.items():
                if usage.obstacle:
                    self._tell(f"The kernel {signature.partition('(')[0]} is never skipped: {usage.obstacle}.")
        if self._printed and not any(account.clock_read for account in accounts):
            self._enabled = False
            self._tell(
                f"The program reports {listed(self._printed)} without reading influence.selective.clock(), so the "
                "value leaves out the skipped kernels. Further runs are made in full.",
                "Time the program with that clock, or tune its wall time.",
            )

    def _tell(self, message: str, advice: str = "") -> None:
        self._notify(Notice("selective", message, advice))


def _estimate(measurement: Trial, accounts: Sequence[Account]) -> Trial:
    saved, path = critical_path(accounts)
    usages = [usage for account in accounts for usage in account.usage.values()]
    additions = {WALL_TIME: saved, "cpu_time": sum(usage.skipped_seconds for usage in usages)}
    longest = sorted(path.items(), key=lambda item: -item[1][1])[:MOST_KERNELS]
    summary = {
        "saved": saved,
        "calls": sum(usage.calls for usage in usages),
        "skipped": sum(usage.skipped for usage in usages),
        "path": [[signature, calls, seconds] for signature, (calls, seconds) in longest],
    }
    metrics = {name: value + additions.get(name, 0.0) for name, value in measurement.metrics.items()}
    return replace(measurement, metrics=metrics, estimated=True, extra=measurement.extra | {"selective": summary})
