"""Chooses between starting, searching and refining, and proposes the run that serves that best."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from influence.core import Metric
from influence.search.auto.axes import Axes
from influence.search.auto.belief import Belief
from influence.search.auto.covariance import AdditiveCovariance
from influence.search.auto.earlier import earlier_hint
from influence.search.auto.gain import FrontGain, SingleGain
from influence.search.auto.habits import Habits
from influence.search.auto.risk import BoundRisk, FailureRisk
from influence.search.candidates import Candidates
from influence.search.climbing import Score
from influence.search.evidence import Evidence, EvidenceReader, at_setting, step_generator
from influence.search.strategy import Problem
from influence.space import Configuration, differ
from influence.trials import Purpose, Result, Trial

_STARTS = 3
_NOVELTY = 10.0  # how much a start values being unlike the runs before it
_HINT_ODDS = 4.0  # for each standard deviation of the earlier cost
_HINT_RUNS = 4  # after which the hint counts half, unless the runs bear it out
_DOUBT = 1.2  # settings learned from few runs make a process too sure of itself
_LOOK_NEARBY = 6  # runs without a gain, after which every other run stays near the best and trusts the process less
_NEARBY_DOUBT = 2.5
_CHANGE_ODDS = 1.5  # against each factor that such a run changes
_PATIENCE = 10  # runs without a gain before the search may be said not to pay
_LEAST_PATIENCE = 4
_AMPLE_BUDGET = 60  # with less, the formula gets its turn sooner
_SMALL_GAIN = 0.01
_WORTH_A_RUN = 0.002
_REFINE_DRAWS = 32
_CLIMBS = 2
MOST_MODELLED = 500  # the cost of a process grows with the cube of its rows


class AutoStrategy:
    """A few unlike starts; then the run with the highest expected gain, while that pays; else the most informative."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.leisure = min(1.0, (problem.budget or _AMPLE_BUDGET) / _AMPLE_BUDGET)
        self.reader = EvidenceReader(problem)
        self.candidates = Candidates(problem)
        self.habits = Habits(problem.space)
        self.hint = earlier_hint(problem)
        self.axes = Axes(problem.space, self.habits, self.hint, self.candidates.listed)
        self.kernel = AdditiveCovariance(self.axes)
        grouped = {name for group in problem.space.groups for name in group}
        self.change_weights = np.array([0.5 if name in grouped else 1.0 for name in problem.space.names])

    def propose(self, history: Sequence[Result]) -> Trial | None:
        step = _Step(self, self.reader.read(history))
        for setting in self.candidates.turns(step.evidence, step.rng):
            row, purpose = step.choose(setting)
            if row is not None:
                return Trial(self.problem.space.decode(row[None])[0], purpose=purpose)
        return None


class _Step:
    """The making of one proposal."""

    def __init__(self, auto: AutoStrategy, evidence: Evidence) -> None:
        self._auto, self._problem, self.evidence = auto, auto.problem, evidence
        self._modelled = evidence.thinned(MOST_MODELLED, auto.problem.metrics[0])
        self.rng = step_generator(auto.problem, len(evidence))

    def choose(self, setting: Configuration) -> tuple[np.ndarray | None, Purpose]:
        evidence = self.evidence
        if not len(evidence):
            return self._best(self._first, setting), Purpose.START
        if evidence.having("ok").sum() < _STARTS:
            return self._best(self._novelty, setting), Purpose.START
        rivals = evidence.feasible & at_setting(self._problem.space, evidence.matrix, setting)
        if not rivals.any():
            return self._best(self._foothold, setting), Purpose.SEARCH
        stalled = self._stalled(rivals)
        nearby = stalled >= _LOOK_NEARBY and len(evidence) % 2 == 0 and len(self._beliefs) == 1
        gain = self._gain(evidence.matrix[rivals], _NEARBY_DOUBT if nearby else _DOUBT)

        def appeal(matrix: np.ndarray) -> np.ndarray:
            score = gain(matrix) + self._safety(matrix) + self._odds(matrix, stalled)
            return score - _CHANGE_ODDS * self._changes(matrix, rivals) if nearby else score

        row = self._best(appeal, setting)
        if row is None or stalled < max(_PATIENCE * self._auto.leisure, _LEAST_PATIENCE):
            return row, Purpose.SEARCH
        promise = gain.share(float((gain(row[None]) + self._safety(row[None]))[0]))
        if promise * self._auto.leisure >= _WORTH_A_RUN and any(belief.spread for belief in self._beliefs):
            return row, Purpose.SEARCH
        return self._most_telling(setting, row), Purpose.REFINE

    def _gain(self, leaders: np.ndarray, doubt: float) -> SingleGain | FrontGain:
        beliefs = self._beliefs
        return SingleGain(beliefs[0], leaders, doubt) if len(beliefs) == 1 else FrontGain(beliefs, leaders, doubt)

    def _changes(self, matrix: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """In how many factors each row differs from the best run."""
        best = self.evidence.matrix[self.evidence.costs(self._problem.metrics[0], rivals).argmin()]
        return differ(matrix, best) @ self._auto.change_weights

    def _most_telling(self, setting: Configuration, fallback: np.ndarray) -> np.ndarray:
        """The least predictable of a few random rows. The least predictable of all would always be a corner."""
        rows = self._auto.candidates.drawn(_REFINE_DRAWS, self.evidence.matrix, self.rng, setting)
        return rows[self._information(rows).argmax()] if len(rows) else fallback

    def _best(self, score: Score, setting: Configuration) -> np.ndarray | None:
        evidence = self.evidence
        costs = evidence.costs(self._problem.metrics[0], evidence.feasible)
        elsewhere = ~at_setting(self._problem.space, evidence.matrix, setting)
        starts = evidence.matrix[np.lexsort((costs, elsewhere))[:_CLIMBS]]
        return self._auto.candidates.best(score, evidence.matrix, self.rng, setting, starts)

    def _stalled(self, rivals: np.ndarray) -> int:
        """The runs since the first that came close to the best value."""
        costs = self.evidence.costs(self._problem.metrics[0], rivals)
        return len(costs) - 1 - int(np.argmax(costs <= costs.min() + _SMALL_GAIN * abs(costs.min())))

    def _first(self, matrix: np.ndarray) -> np.ndarray:
        if self._auto.hint is not None:
            return -self._auto.hint(matrix)
        return self._auto.habits.log_odds(matrix) + self.rng.gumbel(size=len(matrix))

    def _novelty(self, matrix: np.ndarray) -> np.ndarray:
        return self._information(matrix) + self._odds(matrix)

    def _foothold(self, matrix: np.ndarray) -> np.ndarray:
        """While nothing measured is within the bounds, or at these inputs: what is likely to be, and may be good."""
        belief = self._beliefs[0]
        mean, deviation = belief.process.predict_with_std(matrix)
        return self._safety(matrix) - (mean - deviation) / (4 * belief.spread or 1.0)

    def _information(self, matrix: np.ndarray) -> np.ndarray:
        return _NOVELTY * np.log(self._plain.process.predict_with_std(matrix)[1]) + self._failures.log_safety(matrix)

    def _safety(self, matrix: np.ndarray) -> np.ndarray:
        return self._failures.log_safety(matrix) + self._bounds.log_safety(matrix)

    def _odds(self, matrix: np.ndarray, stalled: int = 0) -> np.ndarray:
        odds = self._auto.habits.log_odds(matrix, stalled)
        if self._auto.hint is None:
            return odds
        return odds - _HINT_ODDS * 0.5 ** (len(self.evidence) / _HINT_RUNS) * self._auto.hint(matrix)

    @cached_property
    def _beliefs(self) -> list[Belief]:
        # Costs at different inputs, or of several objectives, have no one best to be stretched around.
        stretch = len(self._problem.metrics) == 1 and not self._problem.space.inputs
        return [self._belief(metric, stretch=stretch) for metric in self._problem.metrics]

    @cached_property
    def _plain(self) -> Belief:
        return self._belief(self._problem.metrics[0])

    @cached_property
    def _failures(self) -> FailureRisk:
        return FailureRisk(self._problem, self._auto.kernel, self._modelled)

    @cached_property
    def _bounds(self) -> BoundRisk:
        return BoundRisk(self._problem, {name: self._belief(Metric(name)) for name in self._problem.bounded})

    def _belief(self, metric: Metric, *, stretch: bool = False) -> Belief:
        timed = metric is self._problem.metrics[0]
        return Belief(self._problem.space, self._auto.kernel, self._modelled, metric, stretch=stretch, timed=timed)
