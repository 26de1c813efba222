"""Jobs on this machine. Side by side, each gets cores of its own."""

import os
import selectors
from collections.abc import Callable, Sequence
from pathlib import Path

from influence.core import Notice
from influence.measure.executors import Site
from influence.measure.executors.handle import Worker
from influence.measure.tickets import Ticket
from influence.measure.worker.store import Document

_LOOK_SECONDS = 0.1


class LocalExecutor:
    detached = False

    def __init__(self, shares: Sequence[frozenset[int]], lock: int) -> None:
        self._shares = shares
        self._lock = lock
        self._workers: dict[int, Worker] = {}
        self._busy: dict[int, Ticket] = {}

    def launch(self, tickets: Sequence[Ticket]) -> None:
        for ticket in tickets:
            slot = next(slot for slot in range(len(self._shares)) if slot not in self._busy)
            ticket.save()
            if slot not in self._workers:
                self._workers[slot] = Worker(self._shares[slot], self._lock)
            self._busy[slot] = ticket
            self._workers[slot].send(ticket.job)

    def adopt(self, ticket: Ticket) -> bool:
        return False

    def wait(self, enough: Callable[[], bool] | None) -> list[tuple[Ticket, Document]]:
        with selectors.PollSelector() as selector:
            for slot in self._busy:
                selector.register(self._workers[slot], selectors.EVENT_READ, slot)
            while not (ready := selector.select(_LOOK_SECONDS if enough else None)):
                if enough and enough():
                    break
        return [self._take(key.data) for key, _ in ready]

    def _take(self, slot: int) -> tuple[Ticket, Document]:
        ticket, outcome = self._busy.pop(slot), self._workers[slot].receive()
        if outcome["status"] == "lost":
            self._workers.pop(slot).close()
        return ticket, outcome

    def close(self, *, at_once: bool) -> str:
        for worker in self._workers.values():
            worker.dismiss(at_once=at_once)
        while self._workers:
            self._workers.popitem()[1].close()
        return ""


def open_executor(site: Site) -> LocalExecutor:
    shares = share_cores(_physical_cores(), site.jobs) if site.jobs > 1 else []
    if site.jobs > 1:
        site.tell(_interference(site.jobs, shares))
    return LocalExecutor(shares or [frozenset()] * site.jobs, site.lock)


def share_cores(cores: Sequence[frozenset[int]], jobs: int) -> list[frozenset[int]]:
    """Equal shares of neighbouring cores, or none if there are too few. A core's threads are split only at need."""
    if len(cores) < jobs:
        cores = [frozenset({thread}) for core in cores for thread in sorted(core)]
    each = len(cores) // jobs
    return [frozenset().union(*cores[job * each : (job + 1) * each]) for job in range(jobs)] if each else []


def _physical_cores() -> list[frozenset[int]]:
    """The hardware threads that we may use, core by core and socket by socket."""
    cores: dict[tuple[int, ...], set[int]] = {}
    for thread in os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ():
        topology = Path(f"/sys/devices/system/cpu/cpu{thread}/topology")
        try:
            place = tuple(int((topology / name).read_text()) for name in ("physical_package_id", "core_id"))
        except (OSError, ValueError):
            place = (0, thread)
        cores.setdefault(place, set()).add(thread)
    return [frozenset(cores[place]) for place in sorted(cores)]


def _interference(jobs: int, shares: Sequence[frozenset[int]]) -> Notice:
    how = "they cannot each have a core of their own"
    if shares:
        how = f"each is pinned to {len(shares[0])} of the processors, but they share caches and memory bandwidth"
    message = f"{jobs} runs at once can interfere: {how}."
    return Notice("interference", message, "Use --jobs 1 for times that must hold for a program running alone.")
