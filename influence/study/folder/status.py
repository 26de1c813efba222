"""How far a study has come, from its folder alone."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Any, get_args

from influence.core import Metric, Notice
from influence.measure import JOURNAL, Journal, default_folder, owner_of, read_journal, read_tickets
from influence.space import Configuration, Expression
from influence.study.findings.changes import Baseline
from influence.study.findings.contest import Contest
from influence.study.folder.record import Choices, read_record
from influence.study.loop.clock import stored_reading
from influence.study.loop.policies import meets
from influence.trials import FAILED, Result, Status, Trial, failure_kind, problem_of


@dataclass(frozen=True)
class Flight:
    """A run that the journal does not hold yet. It is queued, running, finished or, with its driver gone, abandoned."""

    run: int
    state: str
    seconds: float
    job: str | None
    configuration: Configuration


@dataclass(frozen=True)
class Best:
    """The best median so far of one objective, for one setting of the problem's inputs or `across` all."""

    metric: Metric
    inputs: Configuration
    measured: float
    runs: int
    configuration: Configuration
    adjusted: float | None = None  # if the machine drifted
    across: str = "each"


@dataclass(frozen=True)
class StudyStatus:
    """`measurements` counts configurations, and `statuses` splits them up. `driver` is None if nobody is at work."""

    folder: Path
    driver: str | None
    finished: bool
    measurements: int
    planned: int | None
    runs: int
    statuses: dict[str, int]
    failures: dict[str, int]
    in_flight: list[Flight]
    seconds_left: float | None
    best: list[Best]
    notices: list[Notice]

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "notices"}


def read_status(path: Path) -> StudyStatus:
    """`path` is a study's folder, a file in it, or the study file whose default folder is meant."""
    if path.is_file() and path.suffix == ".toml":
        path = default_folder(path)
    elif path.is_file() and path.with_name(JOURNAL).exists():
        path = path.parent
    return summarise(read_journal(path))


def summarise(journal: Journal) -> StudyStatus:
    folder, results = journal.path.parent, journal.results
    owner, planned = owner_of(folder), journal.header["planned"] or None
    counts = Counter(result.status for result in results)
    choices = read_record(folder).choices or Choices()
    return StudyStatus(
        folder=folder,
        driver=str(owner) if owner else None,
        finished=bool(journal.header.get("ended")),
        measurements=len(results),
        planned=planned,
        runs=len(journal.measurements),
        statuses={status: counts[status] for status in get_args(Status)},
        failures=_failures([result.failures[-1] for result in results if result.status in FAILED]),
        in_flight=_in_flight(journal, driven=owner is not None),
        seconds_left=_time_left(journal, choices) if owner else None,
        best=_winners(journal, choices),
        notices=[*journal.notices, *journal.drift_notices],
    )


def _failures(runs: list[Trial]) -> dict[str, int]:
    """How many failed in each way, the commonest first."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for run in runs:
        alike.setdefault(failure_kind(run, run.detail), []).append(run.detail)
    ways = Counter[str]()
    for details in alike.values():
        ways[details[0] + ", or the like" * (len(set(details)) > 1)] += len(details)
    return dict(ways.most_common())


def _in_flight(journal: Journal, driven: bool) -> list[Flight]:
    journaled, flights = journal.ids, []
    for ticket in read_tickets(journal.path.parent):
        state = "running" if driven else "abandoned"
        if ticket.submission:
            state = "running" if ticket.start_path.exists() else "queued"
        state = "finished" if ticket.measured() else state
        with suppress(FileNotFoundError):  # the driver has just taken it
            since = (ticket.start_path if ticket.start_path.exists() else ticket.path).stat().st_mtime
            trial, seconds = ticket.trial, max(0.0, time.time() - since)
            if trial.id not in journaled:
                flights.append(Flight(trial.id, state, seconds, ticket.submission.get("job"), trial.configuration))
    return flights


def _time_left(journal: Journal, choices: Choices) -> float | None:
    """Until the budget or the clock ends the study, whichever comes first."""
    left = [_seconds_left(journal, journal.results, planned) if (planned := journal.header["planned"]) else None]
    if (clock := stored_reading(journal)) and choices.time:
        left.append(max(clock.limit - clock.used - (time.time() - clock.since), 0.0))
    return min(filter(None, left), default=None)


def _seconds_left(journal: Journal, results: list[Result], planned: int) -> float | None:
    """At the pace since the study was last started."""
    began, repeats = journal.header["resumed"], journal.header["repeats"]
    recent = sum(run.started >= began for run in journal.measurements)
    short = sum(max(0, repeats - len(result.runs)) for result in results if result.runs[-1].status == "ok")
    left = max(0, planned - len(results)) * repeats + short
    return left * (time.time() - began) / recent if recent and left else None


def _winners(journal: Journal, choices: Choices) -> list[Best]:
    """Those that the last `tune` asked for. One for all inputs is there once it has been run on all."""
    metrics = [metric.name for metric in journal.metrics]
    if choices.across != "each":
        from influence.optimize import narrow
        from influence.search import Problem, with_aim
        from influence.study.findings.leaders import standings

        space, bounded = narrow(journal.space, metrics, choices.fix, choices.where)
        problem = with_aim(Problem(space, journal.objectives, bounded, choices.budget), choices.across, {})
        valid = space.valid(space.encode(result.configuration for result in journal.results))
        table = standings(problem, list(compress(journal.results, valid)))
        if table.combination:
            winners, how = filter(None, [table.winner]), table.combination.how
            return [_best_of(problem.metrics[0], table.reported(one), {}, table.chosen(one), how) for one in winners]
    bounds = [rule for rule in map(Expression, choices.where) if set(metrics).intersection(rule.names)]
    return [best for metric in journal.objectives for best in _best(journal, bounds, metric)]


def _best_of(metric: Metric, runs: Result, inputs: Configuration, chosen: Configuration, across: str = "each") -> Best:
    value, raw = runs.medians[metric.name], runs.unadjusted(metric.name)
    return Best(metric, inputs, raw or value, len(runs.counted), chosen, raw and value, across)


def _best(journal: Journal, bounds: list[Expression], metric: Metric) -> list[Best]:
    """The winners, in the order of the inputs' values."""
    space = journal.space
    inputs, columns = space.inputs, [space.index(name) for name in space.inputs]
    groups: dict[tuple[Any, ...], list[Result]] = {}
    for result in journal.results:
        groups.setdefault(problem_of(result.configuration, inputs), []).append(result)
    found = []
    for problem, group in groups.items():
        eligible = [one for one in group if one.status == "ok" and one.values(metric.name) and meets(one, bounds)]
        best = min(eligible, key=lambda one: metric.sign * one.medians[metric.name], default=None)
        given = dict(zip(inputs, problem, strict=True))
        tied = best and sum(one.medians[metric.name] == best.medians[metric.name] for one in eligible) > 1
        if metric == journal.objectives[0] and (
            tied or any(run.purpose.is_repeat for one in group for run in one.runs)
        ):
            contest = Contest(metric, group, eligible, Baseline(space, given, journal.objectives))
            best = contest.winner and (contest.in_final(contest.winner) or contest.winner)
        if best:
            found.append(_best_of(metric, best, given, best.configuration))
    return sorted(found, key=lambda best: space.encode([best.configuration])[0, columns].tolist())
