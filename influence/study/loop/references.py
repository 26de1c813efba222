"""Reference runs: a good configuration is run again between the new ones, as often as the machine's drift repays."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from influence.core import FEWEST_RUNS, is_time
from influence.measure import Journal, Settings
from influence.space import Space
from influence.trials import Identity, Purpose, Result, Trial, identity

_FIRST_LOOKS = (4, 8)  # configurations, after which the default is run again
_SHORT = 12  # a search of fewer configurations leaves it to the rounds of the final comparison
_LONGEST_GAP = 14  # configurations between two looks at a machine that is noisy at all
_SURPRISE = math.log(1.25)  # after a reference run that is this far from its last run, the next comes at once
_MOST_RATE = 0.62  # reference runs for each new configuration
_FULL_DEVIATION = 0.15  # a drift of this size, from one run to the next, would earn each run a reference
_POWER = 3  # of a smaller one, that gives its rate
_RECENT = 30  # configurations over which the rate is kept
RECENT_RUNS = 200  # from which the drift is judged, and the reference is chosen
_JUDGED_EACH, _LONGEST_STRIDE = 16, 10  # the drift is judged after each of so many references, and later less often
_GOOD_SHARE, _FEWEST_GOOD = 0.3, 3  # of the configurations, the best that take turns
_DEAREST, _SLACK_SECONDS = 2, 0.5  # a reference takes at most so many times as long as the best, and this much more


class References:
    """What is due follows from the journal and the running trials alone."""

    def __init__(self, settings: Settings, space: Space, journal: Journal) -> None:
        self._settings, self._space, self._journal = settings, space, journal
        self._every: int | None = settings.run.get("reference_every")
        self._marks: list[int] = []  # for each reference run, how many configurations came before it
        self._seen: set[Identity] = set()
        self._valid: dict[Identity, bool] = {}
        self._runs = self._since = self._judged = 0  # runs: in all, since the last reference, and up to a judgement
        self._next_judgement = 0
        self._noisy = self._surprised = False
        self._rate: float | None = None

    def learn(self, run: Trial) -> None:
        result = self._journal.by_identity[key := identity(run.configuration)]
        self._noisy = self._noisy or any(len(set(result.values(m.name))) > 1 for m in self._settings.objectives)
        self._runs, self._since = self._runs + 1, self._since + 1
        if run.purpose == Purpose.REFERENCE:
            self._marks.append(len(self._seen))
            self._since = 0
            if (made := len(self._marks)) >= self._next_judgement:
                self._next_judgement = made + min(1 + made // _JUDGED_EACH, _LONGEST_STRIDE)
                self._judged, self._rate = self._runs, None
            self._surprised = not self._surprised and self._is_surprising(run, result)
        elif not run.purpose.is_repeat and run.purpose != Purpose.GIVEN:
            self._seen.add(key)

    def _is_surprising(self, run: Trial, result: Result) -> bool:
        name = self._settings.objectives[0].name
        values = [one.metrics.get(name, 0.0) for one in result.runs if one.id <= run.id and one.status == "ok"]
        return run.status == "ok" and min(values) > 0 and abs(math.log(values[-1] / values[-2:][0])) > _SURPRISE

    def due(self, results: Callable[[], Sequence[Result]], running: Collection[Trial]) -> Trial | None:
        """The next reference run, if it is time for one. None follows another, or enters the final comparison.

        `results` gives those of the recent runs.
        """
        if not self._seen or not self._since or self._every == 0:
            return None
        last, started = self._journal.measurements[-1], sum(run.purpose == Purpose.REFERENCE for run in running)
        if last.purpose.is_repeat or not self._is_due(last.purpose == Purpose.PLAN, started):
            return None
        taken = {identity(run.configuration) for run in running}
        early = not self._noisy or len(self._marks) < len(_FIRST_LOOKS)
        chosen = self._first() if early else self._leader(results())
        if chosen is None or identity(chosen.configuration) in taken:
            return None
        return Trial(chosen.configuration, purpose=Purpose.REFERENCE)

    def _is_due(self, in_plan: bool, started: int) -> bool:
        if self._every:
            return self._since > self._every - bool(self._marks) and not started
        count, made = len(self._seen), len(self._marks) + started
        if in_plan:
            # Shuffled repeats show the drift by themselves. Without any, only a time is worth a first look.
            timed = any(is_time(metric.name, metric.unit) for metric in self._settings.objectives)
            if self._settings.repeats > 1 or "precision" in self._settings.run or not timed:
                return False
            if not self._noisy:
                return not made and count >= _LONGEST_GAP
        elif 0 < self._journal.header["planned"] < _SHORT or self._is_small:
            return False
        elif made < len(_FIRST_LOOKS):
            # A value that has repeated exactly is looked at once more, late, in case the machine was only calm.
            late = max(2 * self._journal.header["planned"] // 3, _FIRST_LOOKS[-1])
            if count >= (late if made and not self._noisy else _FIRST_LOOKS[made]):
                return self._noisy or not made or ((first := self._first()) is not None and _is_owed(first))
        if not self._noisy:
            return False
        if not started and count - max(self._marks[-1:], default=0) >= (1 if self._surprised else _LONGEST_GAP):
            return True
        # A reference is run in full, which costs as much as many runs that skip their kernels.
        recent = started + sum(mark > count - _RECENT for mark in self._marks[-_RECENT:])
        return "selective" not in self._settings.run and recent + 0.5 < self._current_rate() * min(count, _RECENT)

    @cached_property
    def _is_small(self) -> bool:
        return self._space.listing(_SHORT - 1) is not None

    def _current_rate(self) -> float:
        from influence.drift import removable_variance

        if self._rate is None:
            runs = self._journal.measurements[max(self._judged - RECENT_RUNS, 0) : self._judged]
            variance = max(removable_variance(runs, metric.name) for metric in self._settings.objectives)
            self._rate = min((math.sqrt(variance) / _FULL_DEVIATION) ** _POWER, _MOST_RATE)
        return self._rate

    def _first(self) -> Result | None:
        results = list(islice(self._journal.by_identity.values(), RECENT_RUNS))
        return next(filter(self._is_sound, self._affordable(results, self._ranking(results))), None)

    def _leader(self, results: Sequence[Result]) -> Result | None:
        """Good configurations are quick, and their repeats also show which of them were only lucky."""
        ranking = self._ranking(results)
        sound = filter(self._is_sound, self._affordable(ranking, ranking))
        good = islice(sound, max(int(_GOOD_SHARE * len(ranking)), _FEWEST_GOOD))
        return min(good, key=lambda result: result.attempts, default=None)

    def _ranking(self, results: Iterable[Result]) -> list[Result]:
        metric = self._settings.objectives[0]
        known = (result for result in results if result.status == "ok" and metric.name in result.medians)
        return sorted(known, key=lambda result: metric.sign * result.medians[metric.name])

    def _affordable(self, results: Iterable[Result], ranking: Sequence[Result]) -> Iterator[Result]:
        """A slow configuration shows the machine no better than a quick one."""
        best = next(filter(self._is_sound, ranking), None)
        most = _DEAREST * best.quickest.seconds + _SLACK_SECONDS if best else math.inf
        return (result for result in results if result.quickest.seconds <= most)

    def _is_sound(self, result: Result) -> bool:
        if (key := identity(result.configuration)) not in self._valid:
            self._valid[key] = self._space.is_valid(result.configuration)
        return self._valid[key] and result.status == result.runs[-1].status == "ok" and not result.estimated


def _is_owed(result: Result) -> bool:
    return result.purpose == Purpose.DEFAULT and result.attempts < FEWEST_RUNS
