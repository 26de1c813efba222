"""submitit's local executor in place of a scheduler: the batch path, on one machine."""

from collections.abc import Sequence
from pathlib import Path

import psutil
import submitit

from influence.measure.executors import Site
from influence.measure.executors.batch import LOGS, Allocation, BatchExecutor, State
from influence.measure.executors.batch_job import run_ticket
from influence.measure.worker.store import Document

_ENDLESS_MINUTES = 10**7  # a job keeps to its own time limit


class Rehearsal:
    largest_array = 1  # each job is a process, known by its id alone
    cluster = ""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jobs: list[submitit.Job[None]] = []

    def submit(self, name: str, allocation: Allocation, paths: Sequence[str]) -> list[str]:
        executor = submitit.LocalExecutor(self._folder)
        executor.update_parameters(timeout_min=_ENDLESS_MINUTES, stderr_to_stdout=True)
        jobs = executor.map_array(run_ticket, paths, [name] * len(paths))
        self._jobs = [job for job in self._jobs if not job.done()] + jobs  # `done` also reaps the process
        return [job.job_id for job in jobs]

    def states(self, submissions: Sequence[Document]) -> list[State]:
        gone = State("lost", "ended without an outcome", 0.1)
        return [State("alive") if self._alive(submission["job"]) else gone for submission in submissions]

    def _alive(self, job: str | None) -> bool:
        try:
            return job is not None and str(self._folder) in psutil.Process(int(job)).cmdline()
        except psutil.Error:
            return False

    def withdraw(self, submission: Document) -> None:
        """There is no queue: every job starts at once."""

    def how_to_cancel(self, submissions: Sequence[Document]) -> str:
        return f"kill -INT {' '.join(submission['job'] for submission in submissions)}"


def open_executor(site: Site) -> BatchExecutor:
    return BatchExecutor(site, Rehearsal(site.out / LOGS))
