"""The runner for a real program, on any executor."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from influence.core.errors import InfluenceError, listed
from influence.core.notices import Notice
from influence.measure.executors import Executor
from influence.measure.planner import Planner
from influence.measure.runner import Leftover, Task
from influence.measure.tickets import PENDING, Ticket, read_tickets
from influence.measure.worker.store import Document
from influence.space.option import Configuration
from influence.trials import Identity, Measurement, identity

_NOT_MEASURED = ("lost", "error")  # outcomes that say nothing of the configuration


class CommandRunner:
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
        self._answered: list[tuple[Task, Document]] = []
        self._building: dict[Path, Identity] = {}
        self._awaited: set[Path] = set()
        self._warm: set[Identity] = set()
        (out / PENDING).mkdir(exist_ok=True)

    def leftovers(self) -> list[Leftover]:
        found = []
        for ticket in read_tickets(self._out):
            task, outcome = ticket.task, ticket.outcome()
            self._tickets[task.id] = ticket
            if outcome and outcome["status"] not in _NOT_MEASURED:
                found.append(Leftover(task, self._planner.measurement(task, outcome)))
                continue
            running = outcome is None and self._executor.adopt(ticket)
            if running and ticket.job["build"]:
                self.claim(task.request.configuration)
            found.append(Leftover(task, running=running))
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

    def start(self, tasks: Sequence[Task]) -> None:
        tickets = []
        for task in tasks:
            folder = self._builds.folder(task.request.configuration)
            built = folder and self._builds.outcome(folder)
            if built and built["status"] != "ok":
                self._answered.append((task, {**built, "shared": True, "started": time.time(), "queued": None}))
            else:
                tickets.append(self._plan(task))
        self._executor.launch(tickets)

    def _plan(self, task: Task) -> Ticket:
        # Each batch job may land on a cold node.
        warm = not self._executor.detached and identity(task.request.configuration) in self._warm
        self._tickets[task.id] = self._planner.ticket(task, warm=warm)
        return self._tickets[task.id]

    def wait(self) -> Iterator[Measurement]:
        ended, self._answered = self._answered, []
        awaited, self._awaited = self._awaited, set()
        built = (lambda: any(map(self._builds.outcome, awaited))) if awaited else None
        ended = ended or [(ticket.task, outcome) for ticket, outcome in self._executor.wait(built)]
        for task, outcome in ended:
            if outcome["status"] == "ok":
                self._warm.add(identity(task.request.configuration))
            if outcome["status"] not in _NOT_MEASURED:
                yield self._planner.measurement(task, outcome)
        lost = [(self._tickets[task.id], outcome) for task, outcome in ended if outcome["status"] in _NOT_MEASURED]
        self._executor.launch([self._again(ticket, outcome) for ticket, outcome in lost])

    def _again(self, ticket: Ticket, outcome: Document) -> Ticket:
        resume = "No configuration is blamed and no measurement is lost: mend that, then run the same command again."
        if outcome["status"] == "error":
            raise InfluenceError(f"a run could not be carried out: {outcome['detail']}", where=self._out, fix=resume)
        if ticket.losses >= self._resubmit:
            ticket.remove()
            cause = f"run {ticket.task.id} was lost on every try ({self._resubmit + 1}): {outcome['detail']}"
            settings = listed(f"{name}={value}" for name, value in ticket.task.request.configuration.items())
            fix = f"{resume} If the cause lies in {settings}, rule that out with a constraint."
            raise InfluenceError(cause, where=self._out, fix=fix)
        self._tell(Notice("lost", f"Run {ticket.task.id} was lost: {outcome['detail']}.", "It was started again."))
        fresh = self._plan(ticket.task)
        fresh.losses = ticket.losses + 1
        return fresh

    def forget(self, task: Task) -> None:
        if ticket := self._tickets.pop(task.id, None):
            ticket.remove()
        folder = self._builds.folder(task.request.configuration)
        if folder and self._building.get(folder) == identity(task.request.configuration):
            del self._building[folder]

    def discard_builds(self, configurations: Sequence[Configuration]) -> None:
        for folder in filter(None, map(self._builds.folder, configurations)):
            self._builds.discard(folder)

    def close(self) -> str:
        return self._executor.close()
