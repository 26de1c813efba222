"""What the driver needs of anything that can measure a configuration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from influence.space.option import Configuration
from influence.trials import Measurement, Request


@dataclass(frozen=True)
class Task:
    """One run. `repeat` counts the configuration's earlier runs.

    A run still going after `stop_after` seconds is stopped, and its objective recorded as `at_least`.
    """

    id: int
    request: Request
    repeat: int = 0
    stop_after: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class Leftover:
    """A task that an earlier driver started: finished if it has a `measurement`, else `running` or abandoned."""

    task: Task
    measurement: Measurement | None = None
    running: bool = False


class Runner(Protocol):
    def leftovers(self) -> list[Leftover]: ...

    def claim(self, configuration: Configuration) -> bool:
        """Whether a run of it can start now. If so, the next `start` must hold one."""
        ...

    def start(self, tasks: Sequence[Task]) -> None: ...

    def wait(self) -> Iterator[Measurement]:
        """Wait for something to happen, and give the finished runs, each with its task's id."""
        ...

    def forget(self, task: Task) -> None:
        """The task is in the journal, or will not be."""
        ...

    def discard_builds(self, configurations: Sequence[Configuration]) -> None:
        """Have them built again before their next runs."""
        ...

    def close(self) -> str:
        """Stop what cannot go on without the driver. The text tells the user of anything that does go on."""
        ...
