"""`influence check`: the stored winner, measured again on today's program."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from influence.core import InfluenceError, Metric, Notice, listed, located, stage
from influence.formats import StudyFile, read_study
from influence.measure import (
    LOCAL,
    Journal,
    Measure,
    Settings,
    as_columns,
    describe_machine,
    read_journal,
    scratch_runs,
)
from influence.space import Configuration, Expression, Space, show_value
from influence.study.findings.outcome import Outcome
from influence.study.regression.slowdown import Baseline, Change, is_settled, judge, probe_width
from influence.study.winners import study_path
from influence.trials import Trial, identity

_SLOWER_MACHINE = 1.2
_MOSTLY_WAITS = 0.5


@dataclass(frozen=True)
class Check:
    """What became of one winner. `changes` are those of the objectives, and `broken` the bounds that it now breaks."""

    configuration: Configuration
    inputs: Configuration
    runs: list[Trial]
    changes: list[Change] = field(default_factory=list)
    broken: dict[str, list[Change]] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        if self.runs[-1].status != "ok":
            return "failed"
        return "worse" if self.broken or any(change.worse for change in self.changes) else "holds"


def todays_study(outcome: Outcome, file: Path | None) -> StudyFile:
    """The study file as it is now, which must still measure what the study did."""
    stored = study_path(outcome, "to measure again")
    if not (file := file or stored).is_file():
        fix = f"Name it: influence check STUDY --out {outcome.folder}"
        raise InfluenceError("the study file is no longer here", where=file, fix=fix)
    study = read_study(file)
    if study.settings is None or study.settings.program is None:
        raise InfluenceError("there is no command in [run] to measure the winner with", where=file, fix="Add it.")
    return study


def check_winners(
    outcome: Outcome,
    study: StudyFile,
    configurations: Sequence[Configuration],
    *,
    most_runs: int,
    tolerance: float | None = None,
    notify: Callable[[Notice], None] = Notice.warn,
) -> Iterator[Check]:
    """Run each until its verdict is clear. Nothing in the study's folder is written."""
    assert outcome.folder and study.settings
    journal, settings = read_journal(outcome.folder), study.settings
    bounded = {name for bound in outcome.bounds for name in bound.names}
    metrics = [metric for metric in journal.metrics if metric in outcome.objectives or metric.name in bounded]
    with located(study.path):
        _demand_metrics(settings, metrics)
        todays = [_in_space(configuration, study.space, notify) for configuration in configurations]
    with scratch_runs(settings, journal, notify) as measure:
        for stored, configuration in zip(configurations, todays, strict=True):
            baselines = [_baseline(journal, settings, stored, metric) for metric in metrics]
            runs = _runs(measure, configuration, baselines, most_runs, tolerance)
            inputs = {name: stored[name] for name in outcome.space.inputs}
            if runs[-1].status != "ok":
                yield Check(configuration, inputs, runs)
                continue
            changes = [judge(baseline, runs, tolerance) for baseline in baselines]
            for notice in _limits(baselines[0], changes[0]):
                notify(notice)
            broken = {rule.text: moved for rule in outcome.bounds if (moved := _breaking(rule, stored, changes))}
            yield Check(
                configuration, inputs, runs, [one for one in changes if one.metric in outcome.objectives], broken
            )


def _runs(
    measure: Measure, configuration: Configuration, baselines: Sequence[Baseline], most: int, tolerance: float | None
) -> list[Trial]:
    runs: list[Trial] = []
    with stage("running the winner", most) as update:
        while len(runs) < most:
            runs.append(measure(configuration, probe_width(baselines[0].runs)))
            update(len(runs))
            if runs[-1].status != "ok" or all(is_settled(baseline, runs, tolerance) for baseline in baselines):
                break
    return runs


def _demand_metrics(settings: Settings, metrics: Sequence[Metric]) -> None:
    units = {metric.name: metric.unit for metric in settings.metrics}
    for metric in metrics:
        if metric.name not in units or (metric.unit and units[metric.name] != metric.unit):
            cause = f"the study measured {metric.label}, which [metrics] no longer has"
            raise InfluenceError(cause, fix="Put it back, or run `influence tune` again.")


def _in_space(stored: Configuration, space: Space, notify: Callable[[Notice], None]) -> Configuration:
    """An option that has been added takes its default."""
    known = {name: value for name, value in stored.items() if name in space.names and value is not None}
    try:
        configuration = space.normalise({name: space[name].default for name in space.names} | known)
        broken = listed(space.violations(configuration))
    except InfluenceError as error:
        broken = f"{error.where}: {error.cause}" if error.where else error.cause
    if broken:
        raise InfluenceError(f"the stored winner is no longer valid ({broken})", fix="Run `influence tune` again.")
    if new := [f"{name} = {show_value(value)}" for name, value in configuration.items() if name not in stored]:
        notify(Notice("new-option", f"Options that the study did not have take their defaults: {listed(new)}."))
    return configuration


def _baseline(journal: Journal, settings: Settings, configuration: Configuration, metric: Metric) -> Baseline:
    results = journal.by_identity
    repeats = [one.counted for one in results.values() if one.status == "ok" and len(one.counted) > 1]
    clock = next(source.builtin for source in settings.sources if source.metric.name == metric.name)
    same = journal.header["machine"].get("processor") == describe_machine()["processor"]
    runs = results[identity(configuration)].counted
    return Baseline(metric, runs, repeats, clock, same or settings.run["executor"] != LOCAL)


def _breaking(bound: Expression, configuration: Configuration, changes: Sequence[Change]) -> list[Change]:
    """The metrics of a bound, if it fails wherever in their intervals they lie."""
    moved = [change for change in changes if change.metric.name in bound.names]

    def values(change: Change) -> list[tuple[str, float]]:
        slack = 0 if change.exact else change.tolerance
        rises = (change.low - slack, change.rise, change.high + slack)
        return [(change.metric.name, change.now if change.exact else change.value_at(rise)) for rise in rises]

    holds = (bound.holds(as_columns(configuration) | dict(corner)) for corner in product(*map(values, moved)))
    return [] if any(holds) else moved


def _limits(baseline: Baseline, change: Change) -> Iterator[Notice]:
    if change.share is None:
        return
    if probe_width(baseline.runs) is None:
        message = "The study has no probe of its machine's speed, so the check takes it to be this machine's when idle."
        advice = "Tune again in a new folder to record one."
        yield Notice("no-probe", message + " But the processor is another." * (not baseline.same_processor), advice)
    elif change.worse and change.share < _MOSTLY_WAITS and change.probe > _SLOWER_MACHINE:
        message = (
            f"The probe finds this machine {change.probe:.1f} times slower than in the study, "
            "which excuses little in a program that mostly waits."
        )
        yield Notice("waits", message, "If it waits for a container or a server here, check on an idle machine.")
