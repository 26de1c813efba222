"""Jobs in a queue, through submitit. Outcomes come back as files, so any later driver can pick them up."""

import math
import os
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Protocol

from influence.core import InfluenceError, Notice
from influence.measure.executors import Site
from influence.measure.settings.resources import seconds_in
from influence.measure.tickets import PENDING, Ticket
from influence.measure.worker.store import Document

Allocation = dict[str, str | bool]

LOGS = "jobs"
_START_UP_SECONDS = 120  # allowed for the prologue and Python's start, when we choose the time limit
_LOOK_SECONDS = (0.1, 2.0)  # pauses between looks at the folder: the first, and the longest
_ASK_SECONDS = (2.0, 30.0)  # and between questions to the scheduler


@dataclass(frozen=True)
class State:
    """A job as the scheduler sees it. An ended job's outcome may take `delay` seconds to show on a shared disk.

    A job that can never start is `unfit` if its configuration asks for the impossible, and else `blocked`.
    """

    kind: Literal["alive", "lost", "failed", "timeout", "unfit", "blocked"]
    detail: str = ""
    delay: float = 0.0

    @property
    def is_queued(self) -> bool:
        return self.kind in ("unfit", "blocked")


class Refused(Exception):
    """A submission was not accepted: `for_now`, or because no node can ever offer what it asks."""

    def __init__(self, reason: str, *, for_now: bool) -> None:
        super().__init__(reason)
        self.for_now = for_now


class Scheduler(Protocol):
    largest_array: int
    cluster: str
    """Where new jobs go; empty for the local cluster."""

    def submit(self, name: str, allocation: Allocation, paths: Sequence[str]) -> list[str]:
        """Submit `batch_job.run_ticket(path, name)` for each path, and give the job ids."""
        ...

    def states(self, submissions: Sequence[Document]) -> list[State] | None:
        """None if the scheduler does not answer."""
        ...

    def withdraw(self, submission: Document) -> None:
        """Take a job that has not started out of the queue."""
        ...

    def how_to_cancel(self, submissions: Sequence[Document]) -> str: ...


class BatchExecutor:
    detached = True

    def __init__(self, site: Site, scheduler: Scheduler) -> None:
        if "%" in str(site.out):
            raise InfluenceError("a scheduler misreads % in a path", where=site.out, fix="Choose another --out folder.")
        self._site = site
        self._scheduler = scheduler
        self._watched: dict[int, Ticket] = {}
        self._adopted: set[str] = set()
        self._held: list[Ticket] = []
        self._ended: list[tuple[Ticket, Document]] = []
        self._gone: dict[int, tuple[float, State]] = {}
        self._asked = 0.0

    def launch(self, tickets: Sequence[Ticket]) -> None:
        """One array for each set of resources."""
        groups: dict[tuple[tuple[str, str | bool], ...], list[Ticket]] = {}
        for ticket in tickets:
            groups.setdefault(tuple(self._allocation(ticket).items()), []).append(ticket)
        size = self._scheduler.largest_array
        for allocation, group in groups.items():
            for first in range(0, len(group), size):
                self._submit(dict(allocation), group[first : first + size])

    def _allocation(self, ticket: Ticket) -> Allocation:
        allocation, job = self._site.settings.resources.render(ticket.trial.configuration), ticket.job
        runs = [job.get("prepare"), job["run"]] * (job["warmup"] + 1)
        steps = [step for step in (job["build"], job["check"], *runs) if step]
        limits = [step["timeout"] for step in steps if step["argv"]]
        if "time" not in allocation and all(limits):
            allocation["time"] = str(math.ceil((sum(limits) + job["grace"] + _START_UP_SECONDS) / 60))
        return allocation

    def _submit(self, allocation: Allocation, tickets: Sequence[Ticket]) -> None:
        # The name is saved first: a driver killed before it learns the job's id still finds the job.
        name, limit = f"influence-{uuid.uuid4().hex[:12]}", seconds_in(str(allocation.get("time", 0)))
        for index, ticket in enumerate(tickets):
            ticket.submission = {"name": name, "index": index, "job": None, "at": time.time(), "limit": limit}
            ticket.submission["cluster"] = self._scheduler.cluster
            ticket.save()
        try:
            jobs = self._scheduler.submit(name, allocation, [str(ticket.path) for ticket in tickets])
        except (Refused, InfluenceError) as error:
            for ticket in tickets:
                ticket.submission = {}
                ticket.save()
            if isinstance(error, InfluenceError):
                raise
            self._refused(tickets, error)
            return
        for ticket, job in zip(tickets, jobs, strict=True):
            ticket.submission["job"] = job
            self._watched[ticket.trial.id] = ticket
            ticket.save()

    def _refused(self, tickets: Sequence[Ticket], refusal: Refused) -> None:
        if not refusal.for_now:
            outcome = {"status": "failed", "cause": "submit", "detail": str(refusal), "started": time.time()}
            self._ended += [(ticket, outcome) for ticket in tickets]
            return
        self._site.tell(Notice("queue-full", f"Jobs are being held back: {refusal}.", "They are offered again later."))
        self._held += tickets

    def adopt(self, ticket: Ticket) -> bool:
        if ticket.submission:
            ticket.submission.setdefault("cluster", self._scheduler.cluster)
            self._adopted.add(ticket.submission["name"])
            self._watched[ticket.trial.id] = ticket
        return bool(ticket.submission)

    def wait(self, enough: Callable[[], bool] | None) -> list[tuple[Ticket, Document]]:
        began = time.monotonic()
        while True:
            self._collect()
            if self._ended or (enough and enough()):
                ended, self._ended = self._ended, []
                return ended
            waited = time.monotonic() - began
            if time.monotonic() - self._asked >= _pause(waited / 4, _ASK_SECONDS):
                self._ask()
            time.sleep(_pause(waited / 20, _LOOK_SECONDS))

    def _collect(self) -> None:
        # Listing the folder also makes a network file system drop what it has cached of it.
        present = set(os.listdir(self._site.out / PENDING))
        for number, ticket in list(self._watched.items()):
            outcome = ticket.outcome() if ticket.outcome_path.name in present else None
            if outcome is None and number in self._gone and time.monotonic() >= self._gone[number][0]:
                outcome = self._verdict(ticket, self._gone[number][1])
            if outcome:
                self._gone.pop(number, None)
                self._ended.append((self._watched.pop(number), outcome))

    def _ask(self) -> None:
        self._asked = now = time.monotonic()
        states = self._scheduler.states([ticket.submission for ticket in self._watched.values()])
        for number, state in zip(self._watched, states or (), strict=False):
            if state.kind == "alive":
                self._gone.pop(number, None)
            elif number not in self._gone or (self._gone[number][1].is_queued and self._gone[number][1] != state):
                self._gone[number] = now + state.delay, state
        held, self._held = self._held, []
        for ticket in held:  # one by one, as an array is refused whole
            if self._held:
                self._held.append(ticket)
            else:
                self.launch([ticket])

    def _verdict(self, ticket: Ticket, state: State) -> Document:
        job = ticket.submission["job"]
        detail = f"{f'job {job}' if job else 'its job'} {state.detail}"
        outcome = {"detail": detail, "job": job, "started": ticket.submission["at"]}
        if state.is_queued:
            return outcome | self._withdraw(ticket, state)
        for log in (self._site.out / LOGS).glob(f"{job}_0_log.out") if state.delay else ():
            if lines := log.read_bytes()[-400:].decode(errors="replace").strip().splitlines():
                detail += f"; {LOGS}/{log.name} ends with {lines[-1]!r}"
        cause = "timeout" if state.kind == "timeout" else "exit"
        return outcome | {"status": state.kind, "cause": cause, "detail": detail}

    def _withdraw(self, ticket: Ticket, state: State) -> Document:
        submission, ticket.submission = ticket.submission, {}
        self._scheduler.withdraw(submission)
        ticket.save()
        if submission["name"] in self._adopted:  # the resources may have been fixed since
            return {"status": "lost"}
        return {"status": "failed", "cause": "submit"} if state.kind == "unfit" else {"status": "error"}

    def close(self, *, at_once: bool) -> str:
        going = [t.submission for t in self._watched.values() if not t.outcome() and t.submission["job"]]
        if going:
            return f"Submitted jobs go on, and will be picked up. To end them: {self._scheduler.how_to_cancel(going)}"
        for kind in ("submitted", "result"):  # submitit's own files
            for path in (self._site.out / LOGS).glob(f"[0-9]*_{kind}.pkl"):
                with suppress(OSError):
                    path.unlink()
        return ""


def _pause(wanted: float, limits: tuple[float, float]) -> float:
    return min(max(wanted, limits[0]), limits[1])
