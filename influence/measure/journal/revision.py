"""One version of a study's program, its runs, and which of them count."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from influence.core import InfluenceError, Metric, Notice
from influence.drift import DriftTracker
from influence.measure.journal.silent_failures import EarlyExits, errors_of, with_real_values
from influence.space import Configuration, Space
from influence.trials import Identity, Purpose, Result, Trial, identity, index_runs


@dataclass(frozen=True)
class Scaling:
    """The runs before run `before` were made while the machine's speed differed by these factors."""

    before: int
    factors: dict[str, float]


@dataclass
class Revision:
    """`runs` are as the journal has them. `settle` derives the rest: `judged` has the same runs with their silent
    failures marked, and `measurements` and `by_identity` have those that count, at the machine's present speed.
    `adjusted` and `results` have them with the machine's drift, which is worked out when they are first asked for.
    """

    number: int
    header: dict[str, Any] = field(default_factory=dict)
    runs: list[Trial] = field(default_factory=list)
    noted: list[Notice] = field(default_factory=list)
    rechecks: set[int] = field(default_factory=set)
    """The runs of rechecks that count. The others only showed that nothing had changed."""
    scalings: list[Scaling] = field(default_factory=list)
    other_goal: int = 0
    """The id of the last run that was chosen for another goal."""
    space_edited: bool = False
    judged: list[Trial] = field(default_factory=list)
    measurements: list[Trial] = field(default_factory=list)
    by_identity: dict[Identity, Result] = field(default_factory=dict)
    exported: tuple[object, int, int] = field(default=(None, 0, 0), compare=False)
    """How this process left measurements.csv: the file's stamp, its rows, and its rows when last written whole."""
    _exits: EarlyExits | None = field(default=None, compare=False)  # None until a run reports an error
    _tracker: DriftTracker = field(default_factory=DriftTracker, compare=False)

    @cached_property
    def space(self) -> Space:
        return Space.from_dict(self.header["space"])

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(Metric(**entry) for entry in self.header["metrics"])

    @property
    def objectives(self) -> tuple[Metric, ...]:
        return tuple(metric for name in self.header["objectives"] for metric in self.metrics if metric.name == name)

    @property
    def adjusted(self) -> tuple[list[Trial], dict[Identity, Result]]:
        """`measurements` and `by_identity` with each run's drift. The rows of a replayed table met no machine."""
        live = self.measurements and "table" not in self.header["meaning"]
        found = self._tracker.adjust(self.space, self.measurements) if live else None
        return found or (self.measurements, self.by_identity)

    @property
    def results(self) -> list[Result]:
        return list(self.adjusted[1].values())

    @property
    def succeeded(self) -> bool:
        return any(run.status == "ok" for run in self.judged)

    def describe(self, news: Mapping[str, Any]) -> None:
        if self.runs and goals({**self.header, **news}) != goals(self.header):
            self.other_goal = self.runs[-1].id
        self.space_edited |= bool(self.runs) and "space" in news
        self.header |= news
        for derived in news.keys() & {"space", "metrics"}:
            self.__dict__.pop(derived, None)

    def add(self, run: Trial) -> bool:
        """Whether this run changes the status of another configuration, as it shows that that one gave up early."""
        self.runs.append(run)
        run, before = with_real_values(run, self.metrics), self.by_identity
        if self._exits.add(run) if self._exits else errors_of(run):
            self.settle()
            changed = (key for key, result in before.items() if self.by_identity[key].status != result.status)
            return any(key != identity(run.configuration) for key in changed)
        self.judged.append(run := self._exits.judged(len(self.judged)) if self._exits else run)
        for counted in self._counting([run]):
            self.measurements.append(counted)
            known = before.get(key := identity(run.configuration))
            before[key] = Result(run.configuration, (*known.runs, counted) if known else (counted,))
        return False

    def settle(self) -> None:
        metrics = self.metrics
        self.judged = [with_real_values(run, metrics) for run in self.runs]
        self._exits, self.exported = None, (None, 0, 0)
        if any(map(errors_of, self.judged)):
            self._exits = EarlyExits(self.judged, self.objectives[0], self.space.inputs)
            self.judged = list(map(self._exits.judged, range(len(self.judged))))
        self.measurements = self._counting(self.judged)
        self.by_identity = index_runs(self.measurements)

    def _counting(self, runs: list[Trial]) -> list[Trial]:
        runs = [run for run in runs if not run.doubtful and (run.purpose != Purpose.RECHECK or run.id in self.rechecks)]
        if self.space_edited:
            runs = [run for run in runs if self.allows(run.configuration)]
        for scaling in self.scalings:
            runs = [_scaled(run, scaling.factors) if run.id < scaling.before else run for run in runs]
        if self.other_goal:  # the formula favours those no longer
            runs = [
                replace(r, purpose=Purpose.SEARCH) if r.purpose == Purpose.CHECK and r.id <= self.other_goal else r
                for r in runs
            ]
        return runs

    def allows(self, configuration: Configuration) -> bool:
        try:
            return self.space.normalise(configuration) == configuration and self.space.is_valid(configuration)
        except InfluenceError:
            return False


def goals(header: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(metric["name"], metric["goal"]) for metric in header["metrics"] if metric["name"] in header["objectives"]]


def _scaled(run: Trial, factors: Mapping[str, float]) -> Trial:
    """An estimate, so that it cannot win before it has been run again."""
    metrics = {name: value * factors.get(name, 1.0) for name, value in run.metrics.items()}
    return replace(run, metrics=metrics, estimated=run.status == "ok")
