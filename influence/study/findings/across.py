"""One winner across inputs. A pass over all inputs counts as one run, so the race and the final are the usual ones."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from influence.search import Observations, Problem, SharedConfigurations, combined, settings_across
from influence.space import Configuration
from influence.study.findings.rounds import ALONGSIDE
from influence.trials import Drift, Purpose, Result, Trial, identity


class _Visit(NamedTuple):
    """The runs of the observation `at` that were told together; otherwise just one."""

    at: int
    purpose: Purpose
    runs: list[Trial]


class Combination:
    """`results` has one result for each configuration that was run on all inputs, whose runs are its passes.

    Such a configuration holds the first setting of the inputs. `counted` and `hopeless` are the settings at which
    some run has succeeded, and those at which none has. `how` is the problem's `across`, or `mean` in place of a
    geometric mean that does not exist.
    """

    def __init__(self, problem: Problem, observed: Observations) -> None:
        settings, self._metric, self._observed = settings_across(problem), problem.metrics[0], observed
        shared = SharedConfigurations(settings, observed)
        self.counted = [one for one, counts in zip(settings.values, shared.counted, strict=True) if counts]
        self.hopeless = [one for one in settings.values if one not in self.counted]
        assert settings.shared_default is not None
        usual = settings.spread(settings.shared_default[None])
        self.default = problem.space.decode(settings.merged(usual))[0]
        self.defaults = problem.space.decode(usual[0, shared.counted])
        positive = all(value > 0 for seen in observed.results for value in seen.values(self._metric.name))
        self.how = "mean" if problem.across == "geomean" and not positive else problem.across

        # A repeat that is under way takes nothing away from what is known.
        whole = shared.counted.any() & (shared.status[:, shared.counted] == "ok").all(axis=1)
        whole = whole & (shared.status != "").all(axis=1)
        lost = shared.counted.any() & ~shared.alive & (shared.status != "").all(axis=1)
        chosen = whole | lost
        configurations = problem.space.decode(shared.merged[chosen])
        parts = [tuple(at) for at in shared.at[chosen][:, shared.counted].tolist()]
        self._parts = {identity(one): at for one, at in zip(configurations, parts, strict=True)}
        self._first: dict[int, list[list[Trial]]] = defaultdict(list)
        self._passes: dict[tuple[int, ...], list[list[_Visit]]] = {at: [] for at in parts}
        self._unfinished: list[_Visit] = []
        self._sort_visits()
        self.results = list(map(self._result, configurations, parts))
        self.eligible = [one for one, ok in zip(self.results, (whole & shared.alive)[chosen], strict=True) if ok]

    def parts(self, configuration: Configuration) -> list[Result]:
        """Its results at the counted settings, if it was run on all."""
        return [self._observed.results[at] for at in self._parts.get(identity(configuration), ())]

    def next_run(self, wanted: Trial) -> Trial:
        """The run that begins or continues a pass which the race has asked for."""
        order = [(at, wanted.purpose) for at in self._parts[identity(wanted.configuration)]]
        latest = [visit[:2] for visit in self._unfinished]
        done = max(count for count in range(len(order)) if not count or latest[-count:] == order[:count])
        return Trial(self._observed.results[order[done][0]].configuration, purpose=wanted.purpose)

    def value(self, values: Sequence[float]) -> float:
        return combined(self.how, values, self._metric.sign)

    def _sort_visits(self) -> None:
        """A pass of repeats visits the inputs in their order, with nothing in between."""
        name, width = self._metric.name, len(self.counted)
        runs = [(at, run) for at, seen in enumerate(self._observed.results) for run in seen.runs]
        runs = [(at, run) for at, run in runs if run.status == "ok" and name in run.metrics]
        runs.sort(key=lambda pair: pair[1].id)
        groups = groupby(runs, lambda pair: (pair[0], pair[1].purpose, pair[1].started or pair[1].id))
        visits = [_Visit(at, why, [run for _, run in group]) for (at, why, _), group in groups if why not in ALONGSIDE]
        position = 0
        while position < len(visits):
            visit = visits[position]
            block = visits[position : position + width] if visit.purpose.is_repeat else []
            key = tuple(one.at for one in block if one.purpose == visit.purpose)
            if key in self._passes:
                self._passes[key].append(block)
                self._unfinished, position = [], position + width
                continue
            if not visit.purpose.is_repeat:
                self._first[visit.at] += [[run] for run in visit.runs]
            self._unfinished.append(visit)
            position += 1

    def _result(self, configuration: Configuration, parts: tuple[int, ...]) -> Result:
        results = [self._observed.results[at] for at in parts]
        if lost := [one for at, one in zip(parts, results, strict=True) if self._observed.status[at] != "ok"]:
            return Result(configuration, (Trial(configuration, lost[0].status, id=lost[0].runs[0].id),))
        # One that was cut short at first has only a later run.
        first = [self._first[at] or [list(one.counted[:1])] for at, one in zip(parts, results, strict=True)]
        trials = [self._trial(configuration, Purpose.ACROSS, runs) for runs in zip(*first, strict=False)]
        trials += [self._trial(configuration, one[0].purpose, [v.runs for v in one]) for one in self._passes[parts]]
        return Result(configuration, tuple(trials))

    def _trial(self, configuration: Configuration, purpose: Purpose, by_input: Sequence[Sequence[Trial]]) -> Trial:
        name, runs = self._metric.name, [run for runs in by_input for run in runs]
        measured = self.value([statistics.median(run.metrics[name] for run in one) for one in by_input])
        adjusted = self.value([statistics.median(run.adjusted[name] for run in one) for one in by_input])
        return Trial(
            configuration,
            "ok",
            {name: measured},
            purpose,
            id=max(run.id for run in runs),
            seconds=sum(run.seconds for run in runs),
            estimated=any(run.estimated for run in runs),
            drift={name: Drift(measured / adjusted, 0.0)} if measured != adjusted else {},
        )
