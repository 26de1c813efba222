"""What the model-based strategies have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from influence.core import InfluenceError, brief, pick
from influence.gp import one_thread
from influence.search.candidates import CandidateRows
from influence.search.observations import HistoryReader, Observations
from influence.search.problem import Problem
from influence.trials import Purpose, Result, Trial


class ModelBasedStrategy(ABC):
    """Proposals depend on the problem and the history alone, so a study resumes from its journal."""

    name: ClassVar[str]
    several_objectives: ClassVar[bool] = False

    def prepare(self, problem: Problem) -> None:
        """Take the problem to search, before the first proposal."""
        self.problem, self.reader, self.candidates = problem, HistoryReader(problem), CandidateRows(problem)

    def propose(self, history: Sequence[Result]) -> Trial | None:
        """The next run, or None when there is none to make before the pending ones have ended."""
        # Threads only slow down algebra on small matrices, and would disturb the runs that are being measured.
        with one_thread():
            return self._propose(self.reader.read(history))

    @abstractmethod
    def _propose(self, observed: Observations) -> Trial | None: ...

    def _trial(self, row: np.ndarray, purpose: Purpose, source: str = "") -> Trial:
        return Trial(self.problem.space.decode(row[None])[0], purpose=purpose, source=source)


def with_parameters(defaults: Any, given: Mapping[str, Any]) -> Any:
    """A dataclass of numbers, with those that the user gave. A count is at least 1, and any other at least 0."""
    for name, value in given.items():
        count = isinstance(pick(asdict(defaults), name, "parameter"), int)
        if not isinstance(value, Integral if count else Real) or not int(count) <= float(value) < math.inf:
            fix = "Give a whole number from 1." if count else "Give a finite number from 0."
            raise InfluenceError(f"{name} cannot be {brief(value)}", fix=fix)
    return replace(defaults, **given)
