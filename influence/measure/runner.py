"""What a study needs of anything that can measure a configuration."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from influence.space import Configuration
from influence.trials import Trial


class Runner(ABC):
    """Takes pending trials, and gives them back once they have ended. By default nothing outlives the process."""

    @abstractmethod
    def start(self, trials: Sequence[Trial]) -> None: ...

    @abstractmethod
    def wait(self, until: float) -> Iterator[Trial]:
        """Wait for something to happen, if possible not past the moment `until`, and give the trials that ended."""

    def leftovers(self) -> list[tuple[Trial, bool]]:
        """The trials not yet forgotten, an earlier session's too, and of each that is pending whether it still runs."""
        return []

    def claim(self, configuration: Configuration) -> bool:
        """Whether a run of it can start now. If so, the next `start` must hold one."""
        return True

    def limit(self, trial: Trial) -> None:  # noqa: B027
        """A running trial has been given the limit that it lacked."""

    def forget(self, trial: Trial) -> None:  # noqa: B027
        """The trial is in the journal, or will not be."""

    def discard_builds(self, configurations: Sequence[Configuration]) -> None:  # noqa: B027
        """Have them built again before their next runs."""

    def close(self, *, at_once: bool = False) -> str:
        """Stop what cannot go on without us. The text tells the user of anything that does go on.

        Unless it must be `at_once`, a run that is about to end gets the time for that.
        """
        return ""
