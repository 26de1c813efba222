"""Where jobs run. A new scheduler is one file and one line in EXECUTORS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from influence.core import Notice

if TYPE_CHECKING:
    from influence.measure.settings import Settings
    from influence.measure.tickets import Ticket
    from influence.measure.worker.store import Document

LOCAL = "local"

# The value of `executor` in [run], and the module here whose `open_executor(site)` serves it.
EXECUTORS = {LOCAL: "local", "slurm": "slurm", "submitit-local": "rehearsal"}


@dataclass(frozen=True)
class Site:
    """What an executor works with. Local workers inherit the descriptor `lock`; `tell` takes a notice."""

    settings: "Settings"
    out: Path
    jobs: int
    lock: int
    tell: Callable[[Notice], None]


class Executor(Protocol):
    detached: bool
    """Whether jobs go on without the driver."""

    def launch(self, tickets: Sequence["Ticket"]) -> None:
        """Save each ticket, then start its job."""
        ...

    def adopt(self, ticket: "Ticket") -> bool:
        """Watch an earlier driver's job, if it can still be going."""
        ...

    def wait(self, enough: Callable[[], bool] | None) -> list[tuple["Ticket", "Document"]]:
        """Wait until some jobs have ended, and give their outcomes; or give none, once `enough` holds."""
        ...

    def close(self, *, at_once: bool) -> str:
        """End the jobs that are not detached, and say which go on."""
        ...


def open_executor(site: Site) -> Executor:
    return import_module(f"{__name__}.{EXECUTORS[site.settings.run['executor']]}").open_executor(site)
