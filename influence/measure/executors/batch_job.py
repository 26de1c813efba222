"""What a batch job does on its node: carry out a ticket, and leave the outcome beside it."""

import os
import platform
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from submitit import JobEnvironment

from influence.measure.executors.handle import Worker
from influence.measure.tickets import Ticket, read_ticket
from influence.measure.worker import store
from influence.measure.worker.job import SUSPENDED
from influence.measure.worker.store import Document

_WIND_UP_SECONDS = 5
_LINGER_SECONDS = 2.0
_RESERVE_BYTES = 1 << 15


def run_ticket(path: str, name: str, is_preempted: Callable[[], bool] = lambda: False) -> None:
    """Queued jobs refer to this function by name, also across an upgrade."""
    ticket = read_ticket(Path(path))
    if ticket is None or ticket.submission.get("name") != name or ticket.outcome():
        return  # another job has taken over the ticket, or this one was requeued after it had finished
    os.chdir(ticket.path.parent)  # so that the outcome arrives even if the study's folder is moved
    ticket.start_path.write_bytes(os.urandom(_RESERVE_BYTES))
    job = JobEnvironment().job_id
    outcome = _perform(ticket, job)
    with suppress(OSError):  # the log may be on the disk that is full
        print(outcome.get("detail", "ok"))
    if outcome["status"] == "lost" and outcome["detail"] != SUSPENDED:
        return  # the scheduler knows better why
    if is_preempted():
        outcome = {"status": "lost", "detail": f"job {job} was pre-empted"}
    try:
        store.save(ticket.outcome_path.name, outcome, sync=True)
    except OSError:  # the disk has filled meanwhile
        os.truncate(ticket.start_path.name, 0)
        store.save(ticket.outcome_path.name, outcome, sync=True)


def _perform(ticket: Ticket, job: str) -> Document:
    began = (psutil.Process().parent() or psutil.Process()).create_time()
    limit, queued = ticket.submission["limit"], max(0.0, began - ticket.submission["at"])
    about = {"job": job, "node": platform.node(), "queued": round(queued, 1)}
    # Ending the run ourselves tells a timeout from a pre-emption, even where nothing records why a job ended.
    deadline = limit and began + limit - _WIND_UP_SECONDS - ticket.job["grace"]
    worker = Worker()
    try:
        worker.send(ticket.job | {"about": about, "deadline": deadline, "linger": _LINGER_SECONDS, "save": False})
        return worker.receive()
    finally:
        worker.close()
