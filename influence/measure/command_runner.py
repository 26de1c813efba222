"""The runner for a real program, on any executor."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from influence.core import InfluenceError, Notice, listed
from influence.measure.executors import Executor
from influence.measure.planner import Planner
from influence.measure.runner import Runner
from influence.measure.tickets import NOT_MEASURED, PENDING, Ticket, read_tickets
from influence.measure.worker.store import Document
from influence.space import Configuration
from influence.trials import Identity, Trial, identity


class CommandRunner(Runner):
    def __init__(
        self, planner: Planner, executor: Executor, out: Path, resubmit: int, tell: Callable[[Notice], None]
    ) -> None:
        self._planner = planner
        self._builds = planner.builds
        self._executor = executor
        self._out = out
        self._resubmit = resubmit
        self._tell = tell
        self._tickets: dict[int, Ticket] = {}
        self._answered: list[tuple[Trial, Document]] = []
        self._building: dict[Path, Identity] = {}
        self._awaited: set[Path] = set()
        self._warm: set[Identity] = set()
        (out / PENDING).mkdir(exist_ok=True)

    def leftovers(self) -> list[tuple[Trial, bool]]:
        found = []
        for ticket in read_tickets(self._out):
            trial, outcome = ticket.trial, ticket.outcome()
            self._tickets[trial.id] = ticket
            if outcome and outcome["status"] not in NOT_MEASURED:
                found.append((self._planner.ended(trial, outcome), False))
                continue
            running = outcome is None and self._executor.adopt(ticket)
            if running and ticket.job["build"]:
                self.claim(trial.configuration)
            found.append((trial, running))
        return found

    def claim(self, configuration: Configuration) -> bool:
        """The first run that needs a build makes it. The others wait for it here, not in an allocation."""
        folder = self._builds.folder(configuration)
        if folder is None or self._builds.outcome(folder):
            return True
        if self._building.setdefault(folder, identity(configuration)) == identity(configuration):
            return True
        self._awaited.add(folder)
        return False

    def start(self, trials: Sequence[Trial]) -> None:
        tickets = []
        for trial in trials:
            folder = self._builds.folder(trial.configuration)
            built = folder and self._builds.outcome(folder)
            if built and built["status"] != "ok":
                self._answered.append((trial, {**built, "shared": True, "started": time.time(), "queued": None}))
            else:
                tickets.append(self._plan(trial))
        self._executor.launch(tickets)

    def _plan(self, trial: Trial) -> Ticket:
        # Each batch job may land on a cold node.
        warm = not self._executor.detached and identity(trial.configuration) in self._warm
        self._tickets[trial.id] = self._planner.ticket(trial, warm=warm)
        return self._tickets[trial.id]

    def wait(self, until: float = math.inf) -> Iterator[Trial]:
        ended, self._answered = self._answered, []
        awaited, self._awaited = self._awaited, set()

        def enough() -> bool:
            return time.time() >= until or any(map(self._builds.outcome, awaited))

        watched = enough if awaited or until < math.inf else None
        ended = ended or [(ticket.trial, outcome) for ticket, outcome in self._executor.wait(watched)]
        for trial, outcome in ended:
            if outcome["status"] == "ok":
                self._warm.add(identity(trial.configuration))
            if outcome["status"] not in NOT_MEASURED:
                yield self._planner.ended(trial, outcome)
        lost = [(self._tickets[trial.id], outcome) for trial, outcome in ended if outcome["status"] in NOT_MEASURED]
        self._executor.launch([self._again(ticket, outcome) for ticket, outcome in lost])

    def _again(self, ticket: Ticket, outcome: Document) -> Ticket:
        resume = "No configuration is blamed and no measurement is lost: fix that, then run the same command again."
        if outcome["status"] == "error":
            raise InfluenceError(f"a run could not be carried out: {outcome['detail']}", where=self._out, fix=resume)
        if ticket.losses >= self._resubmit:
            ticket.remove()
            cause = f"run {ticket.trial.id} was lost on every try ({self._resubmit + 1}): {outcome['detail']}"
            settings = listed(f"{name}={value}" for name, value in ticket.trial.configuration.items())
            fix = f"{resume} If the cause lies in {settings}, rule that out with a constraint."
            raise InfluenceError(cause, where=self._out, fix=fix)
        self._tell(Notice("lost", f"Run {ticket.trial.id} was lost: {outcome['detail']}.", "It was started again."))
        fresh = self._plan(ticket.trial)
        fresh.losses = ticket.losses + 1
        return fresh

    def limit(self, trial: Trial) -> None:
        if ticket := self._tickets.get(trial.id):
            ticket.trial, ticket.job = trial, ticket.job | {"cutoff": trial.seconds}
            ticket.save()

    def forget(self, trial: Trial) -> None:
        if ticket := self._tickets.pop(trial.id, None):
            ticket.remove()
        folder = self._builds.folder(trial.configuration)
        if folder and self._building.get(folder) == identity(trial.configuration):
            del self._building[folder]

    def discard_builds(self, configurations: Sequence[Configuration]) -> None:
        for folder in filter(None, map(self._builds.folder, configurations)):
            self._builds.discard(folder)

    def close(self, *, at_once: bool = False) -> str:
        return self._executor.close(at_once=at_once)
