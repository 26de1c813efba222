"""The rounds of Bliss: the draw from the bag, maturity, look-ahead and early stopping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from influence.search.base import ModelBasedStrategy, with_parameters
from influence.search.bliss.parameters import BlissParameters
from influence.search.bliss.pool import POOL, Member, PseudoObservation, SurrogatePool
from influence.search.observations import Observations
from influence.search.problem import Problem
from influence.trials import Purpose, Result, Trial

_BY_NAME = {member.name: member for member in POOL}


@dataclass(frozen=True)
class BlissState:
    """Where the method stands after some runs."""

    bag: tuple[Member, ...] = POOL
    maturity: float = np.inf
    member: Member | None = None  # whose round is under way
    errors: tuple[float, ...] = ()  # of the predictions in that round, or in the probe runs
    skipped: tuple[PseudoObservation, ...] = ()


class GPStrategy(ModelBasedStrategy):
    """The strategy "gp": plain Bayesian optimization, as a baseline, with a Matérn kernel and expected improvement.

    Args:
        **parameters: Those of `BlissStrategy` that concern the members and the portability aid.

    Example:
        >>> from influence.search import GPStrategy
        >>> space = Space.from_dict({"options": {"x": [1, 2, 3, 4]}})
        >>> study = Study(space, GPStrategy(candidates=256), budget=4)
        >>> sorted(study.ask()["x"] for _ in range(4))
        [1, 2, 3, 4]
    """

    name = "gp"

    def __init__(self, **parameters: float) -> None:
        self.parameters: BlissParameters = with_parameters(BlissParameters(), parameters)

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self._metric, self._pool = problem.metrics[0], SurrogatePool(problem, self.candidates, self.parameters)

    def _propose(self, observed: Observations) -> Trial | None:
        return self._ask(Member("matern", "ei") if len(observed) else None, observed)

    def _ask(
        self, member: Member | None, observed: Observations, skipped: Sequence[PseudoObservation] = ()
    ) -> Trial | None:
        rng = self.problem.rng(len(observed))
        # Rows that were skipped are run after all, once no others are left.
        pick = self._pool.pick(member, observed, skipped, rng) or self._pool.pick(member, observed, (), rng)
        if pick is None:
            return None
        return self._trial(pick.row, Purpose.SEARCH, member.name) if member else self._trial(pick.row, Purpose.START)


class BlissStrategy(GPStrategy):
    """The strategy "bliss": twelve light Gaussian processes take turns, and those that find good runs get more turns.

    Args:
        **parameters: Fields of `influence.search.bliss.parameters.BlissParameters`, such as `cutoff`, the multiple
            of the best value at which a run is stopped.

    Example:
        >>> from influence.search import BlissStrategy
        >>> space = Space.from_dict({"options": {"x": [1, 2, 3, 4]}})
        >>> study = Study(space, BlissStrategy(cutoff=2.0), budget=4)
        >>> for configuration in iter(study.ask, None):
        ...     study.tell(configuration, 1 + (configuration["x"] - 3) ** 2)
        >>> study.best
        {'x': 3}
    """

    name = "bliss"

    def prepare(self, problem: Problem) -> None:
        super().prepare(problem)
        self._read: list[Result] = []
        self._states = [BlissState()]

    def _propose(self, observed: Observations) -> Trial | None:
        state = self.state(observed.results)
        trial = self._ask(self._member(state, len(observed)), observed, state.skipped)
        if trial is None or len(observed) < state.maturity or self.problem.space.inputs:
            return trial
        best = observed.costs(self._metric).min(initial=np.inf)
        timed = self._metric.sign > 0 and 0 < best < np.inf
        return replace(trial, bound=self.parameters.cutoff * best) if timed else trial

    def state(self, history: Sequence[Result]) -> BlissState:
        """It is rebuilt from the history, run by run, and kept for as long as the history stays the same."""
        changed = (at for at, (old, new) in enumerate(zip(self._read, history, strict=False)) if old != new)
        same = next(changed, min(len(self._read), len(history)))
        self._read = list(history)
        del self._states[same + 1 :]
        for at in range(same, len(history)):
            self._states.append(self._after(self._states[at], history[: at + 1]))
        return self._states[-1]

    def _member(self, state: BlissState, runs: int) -> Member | None:
        if runs <= len(POOL):
            return POOL[runs - 1] if runs else None
        return state.member or state.bag[self.problem.rng(runs).integers(len(state.bag))]

    def _after(self, state: BlissState, history: Sequence[Result]) -> BlissState:
        at, parameters = len(history) - 1, self.parameters
        member = self._member(state, at)
        if member is None or at <= len(POOL):
            return state
        last_probe = max(parameters.min_maturity - 2, len(POOL) + 1)
        if last_probe - parameters.probe_runs < at <= last_probe or state.member is not None:
            state = replace(state, errors=(*state.errors, self._error(member, history, state.skipped)))
        if at == last_probe:
            delays = [int(parameters.delay_per_error * e) if e < 1 else parameters.max_delay for e in state.errors]
            state = replace(state, maturity=parameters.min_maturity + int(np.mean(delays)), errors=())
        if at >= state.maturity and len(state.errors) < parameters.round_runs - 1:
            return replace(state, member=member)
        observed = self.reader.read(history)
        state = replace(state, bag=state.bag + self._winner(observed))
        if state.member is None:
            return state
        return replace(state, member=None, errors=(), skipped=self._look_ahead(state, observed))

    def _error(self, member: Member, history: Sequence[Result], skipped: Sequence[PseudoObservation]) -> float:
        """The relative error with which the member predicted the last run; 1 if that has no value."""
        last = self.reader.read(history[-1:])
        measured = float(last.values[self._metric.name][0])
        if not last.having("ok")[0] or not measured:
            return 1.0
        predicted = self._pool.predict(member, self.reader.read(history[:-1]), skipped, last.matrix[0])
        return float(np.nan_to_num(abs(predicted / measured - 1), nan=1.0))

    def _look_ahead(self, state: BlissState, observed: Observations) -> tuple[PseudoObservation, ...]:
        """Let predictions stand in for the next proposals, up to the first that would be a new best."""
        skips = int(np.mean([int(self.parameters.max_skips * max(0.0, 1 - error)) for error in state.errors]))
        rng, skipped = self.problem.rng(len(observed)), state.skipped
        best = observed.costs(self._metric).min(initial=np.inf)
        for _ in range(skips):
            pick = self._pool.pick(state.bag[rng.integers(len(state.bag))], observed, skipped, rng)
            if pick is None or not self._metric.sign * pick.value > best:
                break
            skipped += (pick,)
        return skipped

    def _winner(self, observed: Observations) -> tuple[Member, ...]:
        """The member that has proposed the best run so far, if any has."""
        order = np.argsort(observed.costs(self._metric), kind="stable")[: observed.feasible.sum()]
        sources = (observed.results[at].runs[0].source for at in order)
        return next(((_BY_NAME[source],) for source in sources if source in _BY_NAME), ())
