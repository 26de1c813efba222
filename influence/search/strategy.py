"""What a search strategy is given, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from influence.core.metric import Metric
from influence.space.expression import Expression
from influence.space.option import Configuration
from influence.space.space import Space


@dataclass(frozen=True)
class Observation:
    """All that is known of one configuration: the repeats of each metric, which are lower bounds if `stopped`.

    `runs` counts failed repeats too, and `estimated` values come from runs that skipped kernels.
    A configuration is `pending`, with its values, while a repeat is in flight.
    """

    configuration: Configuration
    status: Literal["ok", "failed", "timeout", "stopped", "pending"]
    values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    purpose: str = ""
    runs: int = 0
    estimated: bool = False


@dataclass(frozen=True)
class Problem:
    """What to search for.

    `metrics` are the objectives; several ask for their Pareto front. `bounds` are conditions on measured metrics.
    `budget` counts distinct configurations. `earlier` was measured elsewhere and may mislead. `repeatable` says
    whether a configuration may be proposed again.
    """

    space: Space
    metrics: tuple[Metric, ...]
    bounds: tuple[Expression, ...] = ()
    budget: int | None = None
    seed: int = 0
    earlier: tuple[Observation, ...] = ()
    repeatable: bool = False

    @property
    def bounded(self) -> tuple[str, ...]:
        """The metrics that the bounds name."""
        return tuple(dict.fromkeys(name for bound in self.bounds for name in bound.names if name not in self.space))


@dataclass(frozen=True)
class Proposal:
    """The next run. `again` repeats a measured configuration; past `cutoff` (objective units) it may be stopped."""

    configuration: Configuration
    purpose: str = ""
    again: bool = False
    cutoff: float | None = None


class Strategy(Protocol):
    """Proposals depend on the problem and the history alone, so a study resumes from its journal."""

    def propose(self, history: Sequence[Observation]) -> Proposal | None:
        """The next run, or None when there is none to make before the pending ones are told."""
        ...
