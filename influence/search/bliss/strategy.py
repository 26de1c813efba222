"""The rounds of Bliss: the draw from the bag, maturity, look-ahead and early stopping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from influence.search.bliss.advisor import Advisor, Guess
from influence.search.bliss.pool import POOL, Member
from influence.search.evidence import Evidence, EvidenceReader, step_generator
from influence.search.strategy import Problem
from influence.trials import Purpose, Result, Trial

_TRIAL = range(15, 19)  # the 16th to the 19th run show how well the pool predicts
_EARLIEST_MATURITY = 20
_DELAY_PER_ERROR = 30
_LONGEST_DELAY = 50
_MATURE_ROUND = 5
_MOST_SKIPS = 10
_CUTOFF = 2.5  # times the best

_BY_NAME = {member.name: member for member in POOL}


@dataclass(frozen=True)
class Progress:
    """Where the method stands after some runs."""

    bag: tuple[Member, ...] = POOL
    maturity: float = np.inf
    member: Member | None = None  # whose round is under way
    errors: tuple[float, ...] = ()  # of the predictions in that round, or in the trial
    guesses: tuple[Guess, ...] = ()


class _OneObjective:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._metric = problem, problem.metrics[0]
        self._reader = EvidenceReader(problem)
        self._advisor = Advisor(problem)

    def _proposal(self, member: Member | None, evidence: Evidence, guesses: Sequence[Guess] = ()) -> Trial | None:
        rng = step_generator(self._problem, len(evidence))
        # Rows that were skipped are run after all, once no others are left.
        pick = self._advisor.pick(member, evidence, guesses, rng) or self._advisor.pick(member, evidence, (), rng)
        if pick is None:
            return None
        purpose, source = (Purpose.SEARCH, member.name) if member else (Purpose.START, "")
        return Trial(self._problem.space.decode(pick.row[None])[0], purpose=purpose, source=source)


class SingleProcessStrategy(_OneObjective):
    """Plain Bayesian optimization, as a baseline: one member of the pool proposes every run."""

    def propose(self, history: Sequence[Result]) -> Trial | None:
        return self._proposal(Member("matern", "ei") if history else None, self._reader.read(history))


class BlissStrategy(_OneObjective):
    """The progress is rebuilt from the history, run by run, and kept for as long as the history stays the same."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._read: list[Result] = []
        self._progress = [Progress()]

    def propose(self, history: Sequence[Result]) -> Trial | None:
        evidence = self._reader.read(history)
        progress = self.progress(history)
        proposal = self._proposal(self._member(progress, len(history)), evidence, progress.guesses)
        if proposal is None or len(history) < progress.maturity or self._problem.space.inputs:
            return proposal
        best = evidence.costs(self._metric, evidence.feasible).min(initial=np.inf)
        return replace(proposal, bound=_CUTOFF * best) if self._metric.sign > 0 and 0 < best < np.inf else proposal

    def progress(self, history: Sequence[Result]) -> Progress:
        changed = (at for at, (old, new) in enumerate(zip(self._read, history, strict=False)) if old != new)
        same = next(changed, min(len(self._read), len(history)))
        self._read = list(history)
        del self._progress[same + 1 :]
        for at in range(same, len(history)):
            self._progress.append(self._after(self._progress[at], history[: at + 1]))
        return self._progress[-1]

    def _member(self, progress: Progress, runs: int) -> Member | None:
        if runs <= len(POOL):
            return POOL[runs - 1] if runs else None
        return progress.member or progress.bag[step_generator(self._problem, runs).integers(len(progress.bag))]

    def _after(self, progress: Progress, history: Sequence[Result]) -> Progress:
        at = len(history) - 1
        member = self._member(progress, at)
        if member is None or at <= len(POOL):
            return progress
        evidence = self._reader.read(history)
        if at in _TRIAL or progress.member is not None:
            progress = replace(progress, errors=(*progress.errors, self._error(member, history, progress.guesses)))
        if at == _TRIAL[-1]:
            delays = [int(_DELAY_PER_ERROR * error) if error < 1 else _LONGEST_DELAY for error in progress.errors]
            progress = replace(progress, maturity=_EARLIEST_MATURITY + int(np.mean(delays)), errors=())
        if at >= progress.maturity and len(progress.errors) < _MATURE_ROUND - 1:
            return replace(progress, member=member)
        return self._close_round(progress, history, evidence)

    def _close_round(self, progress: Progress, history: Sequence[Result], evidence: Evidence) -> Progress:
        progress = replace(progress, bag=progress.bag + self._winner(history, evidence))
        if progress.member is None:
            return progress
        return replace(progress, member=None, errors=(), guesses=self._look_ahead(progress, evidence))

    def _error(self, member: Member, history: Sequence[Result], guesses: Sequence[Guess]) -> float:
        """The relative error with which the member predicted the last run; 1 if that has no value."""
        last = self._reader.read(history[-1:])
        measured = float(last.values[self._metric.name][0])
        if not last.having("ok")[0] or not measured:
            return 1.0
        predicted = self._advisor.predict(member, self._reader.read(history[:-1]), guesses, last.matrix[0])
        return float(np.nan_to_num(abs(predicted / measured - 1), nan=1.0))

    def _look_ahead(self, progress: Progress, evidence: Evidence) -> tuple[Guess, ...]:
        """Let predictions stand in for the next proposals, up to the first that would be a new best."""
        skips = int(np.mean([int(_MOST_SKIPS * max(0.0, 1 - error)) for error in progress.errors]))
        rng, guesses = step_generator(self._problem, len(evidence)), progress.guesses
        best = evidence.costs(self._metric, evidence.feasible).min(initial=np.inf)
        for _ in range(skips):
            guess = self._advisor.pick(progress.bag[rng.integers(len(progress.bag))], evidence, guesses, rng)
            if guess is None or not self._metric.sign * guess.value > best:
                break
            guesses += (guess,)
        return guesses

    def _winner(self, history: Sequence[Result], evidence: Evidence) -> tuple[Member, ...]:
        """The member that has proposed the best run so far, if any has."""
        own = [at for at in np.flatnonzero(evidence.feasible).tolist() if history[at].runs[0].source in _BY_NAME]
        costs = evidence.costs(self._metric, evidence.feasible)
        return (_BY_NAME[history[min(own, key=lambda at: costs[at])].runs[0].source],) if own else ()
