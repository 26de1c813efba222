"""Runs in flight. Each has a ticket on the disk from before it starts until it is in the journal."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from influence.core import InfluenceError, check_version
from influence.measure.journal.migration import with_purpose
from influence.measure.worker import store
from influence.measure.worker.store import Document
from influence.trials import Trial

PENDING = "pending"
NOT_MEASURED = ("lost", "error")  # outcomes that say nothing of the configuration
KIND, VERSION = "ticket", 2


@dataclass
class Ticket:
    """`job` is for the worker. `submission` is the executor's own note of where the job went."""

    path: Path
    trial: Trial
    job: Document
    submission: Document = field(default_factory=dict)
    losses: int = 0

    @property
    def outcome_path(self) -> Path:
        return self.path.with_suffix(".outcome")

    @property
    def start_path(self) -> Path:
        """A batch job makes this file when it leaves the queue."""
        return self.path.with_suffix(".started")

    def outcome(self) -> Document | None:
        return store.load(self.outcome_path)

    def measured(self) -> Document | None:
        """The outcome, if it belongs in the journal."""
        outcome = self.outcome()
        return outcome if outcome and outcome["status"] not in NOT_MEASURED else None

    def span(self) -> tuple[int, int] | None:
        """When its job began and ended, in nanoseconds by the file system's clock. None until it has ended."""
        try:
            began = self.start_path if self.submission else self.path
            return began.stat().st_mtime_ns, self.outcome_path.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def save(self) -> None:
        body = {"trial": vars(self.trial), "job": self.job, "submission": self.submission, "losses": self.losses}
        # A batch job goes on through a power cut here, and a local one does not.
        store.save(self.path, {"format": f"influence-{KIND}", "version": VERSION, **body}, sync=bool(self.submission))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.forget_attempt()

    def forget_attempt(self) -> None:
        self.outcome_path.unlink(missing_ok=True)
        self.start_path.unlink(missing_ok=True)


def ticket_path(folder: Path, number: int) -> Path:
    return folder / PENDING / f"{number:06d}.json"


def read_ticket(path: Path) -> Ticket | None:
    """None if it has just gone, or a power cut tore it."""
    stored = store.load(path)
    if stored is None:
        return None
    version = check_version(stored, KIND, VERSION, path)
    try:
        fields = {name: stored[name] for name in ("job", "submission", "losses")}
        fields["trial"] = _from_version_1(stored["task"]) if version == 1 else stored["trial"]
        return msgspec.convert({"path": path, **fields}, Ticket)
    except (KeyError, TypeError, ValueError, msgspec.ValidationError):
        raise InfluenceError("this record of a run in flight is damaged", where=path, fix="Delete it.") from None


def _from_version_1(task: Document) -> Document:
    request = task["request"]
    trial = {"id": task["id"], "configuration": request["configuration"], "purpose": request["purpose"]}
    return with_purpose(trial) | {"bound": task["at_least"], "seconds": task["stop_after"] or 0.0}


def read_tickets(folder: Path) -> list[Ticket]:
    return [ticket for path in sorted((folder / PENDING).glob("*.json")) if (ticket := read_ticket(path))]


def remove_orphans(folder: Path) -> None:
    """Finish the removal of tickets, where a kill cut that short."""
    for path in [*(folder / PENDING).glob("*.outcome"), *(folder / PENDING).glob("*.started")]:
        if not path.with_suffix(".json").exists():
            path.unlink(missing_ok=True)
