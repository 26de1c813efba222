"""Measuring for a study file: opening its folder, running a plan, and showing what would be run."""

import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from influence.core.errors import InfluenceError, listed, located
from influence.core.metric import Metric
from influence.core.notices import Notice
from influence.formats.datasets import read_configurations, read_dataset
from influence.formats.study_file import StudyFile, read_study
from influence.measure.executors import LOCAL
from influence.measure.journal.provenance import describe_study
from influence.measure.journal.reader import Journal, default_folder
from influence.measure.planner import RUNS, Builds
from influence.measure.replay import TableRunner
from influence.measure.revising import Outputs
from influence.measure.session import Session, measuring
from influence.measure.settings import Settings
from influence.measure.settings.preflight import check_programs_exist, check_side_by_side, unused_options
from influence.measure.watch import ProgramChanged
from influence.model.text import number_text
from influence.space.expression import Expression
from influence.space.option import Configuration
from influence.study.execution import Driver, Invocation
from influence.study.folder.archive import archive, withdraw
from influence.study.folder.table import write_measurements
from influence.trials import Identity, Measurement, Request, Result, identity

__all__ = ["default_folder", "dry_run", "measure", "open_session", "read_plan", "until_unchanged"]

T = TypeVar("T")


@contextmanager
def open_session(
    study: StudyFile,
    out: Path,
    *,
    jobs: int = 1,
    seed: int = 0,
    retry_failed: bool = False,
    notify: Callable[[Notice], None] | None = None,
    bounds: Sequence[Expression] = (),
) -> Iterator[Session]:
    """Lock the folder and open or resume its journal. However the block ends, measurements.csv is left up to date.

    A run that breaks one of the `bounds` does not count as the best when slow runs are cut short.
    """
    settings, out = _settings(study), Path(out)
    with located(study.path):
        if settings.run["executor"] == LOCAL:
            check_programs_exist(settings)
        check_side_by_side(settings, jobs)
    rows = _table_rows(study, settings)
    header = describe_study(study.space, settings, rows)
    header |= {"study": study.text, "study_path": os.path.relpath(study.path, out), "seed": seed, "jobs": jobs}
    invocation = Invocation(
        jobs, seed, retry_failed, notify or (lambda _: None), tuple(bounds), unused_options(settings, study.space)
    )
    table = None if rows is None else TableRunner(rows, settings.sources)
    tell = invocation.notify
    outputs = Outputs(partial(write_measurements, notify=tell), partial(archive, notify=tell), withdraw)
    with measuring(settings, header, out, invocation, table, outputs) as session:
        yield session


def until_unchanged(study: StudyFile, work: Callable[[StudyFile, bool], T]) -> T:
    """Do the work, and again whenever the program changes under it. It hears whether a recheck has just been made."""
    rechecked = False
    while True:
        try:
            return work(study, rechecked)
        except ProgramChanged as change:
            study, rechecked = read_study(study.path), change.measured  # a template may be what was edited


def _settings(study: StudyFile) -> Settings:
    if study.settings is None:
        fix = 'Add [run] with command = "./program {option}", or with table = "runs.csv".'
        raise InfluenceError("it does not say how to run a configuration", where=study.path, fix=fix)
    return study.settings


def _table_rows(study: StudyFile, settings: Settings) -> list[Measurement] | None:
    if settings.table is None:
        return None
    columns = [source.metric.name for source in settings.sources if not source.expression]
    return read_dataset(settings.table, space=study.space, metric=columns or None).measurements


def read_plan(study: StudyFile, path: Path) -> tuple[list[Configuration], list[Notice]]:
    """The distinct configurations of a plan. One that is not valid is refused before anything runs."""
    space, plan = study.space, read_configurations(path, study.space)
    matrix = space.settle(plan.matrix)
    configurations, valid = space.decode(matrix), space.valid(matrix)
    if not valid.all():
        row = int(valid.argmin())
        with located(plan.where(row)):
            space.accept({name: value for name, value in configurations[row].items() if value is not None})
            cause = f"this configuration breaks {listed(space.violations(configurations[row]))}"
            raise InfluenceError(cause, fix="Mend or delete the row; `influence sample` writes valid plans.")
    distinct = list({identity(configuration): configuration for configuration in configurations}.values())
    notices = list(plan.notices)
    if twice := len(configurations) - len(distinct):
        message = f"Rows of the plan that repeat an earlier row are measured once: {twice}."
        notices.append(Notice("plan-repeats", message, "Set repeats in [run] to measure again."))
    return distinct, notices


def measure(
    study: StudyFile,
    plan: Path,
    out: Path,
    *,
    progress: Callable[[int], AbstractContextManager[Callable[[int, str], None]]],
    notify: Callable[[Notice], None],
    jobs: int = 1,
    seed: int = 0,
    retry_failed: bool = False,
) -> Journal:
    """Run every configuration of a plan. `progress` is given the number of planned runs."""

    def work(study: StudyFile, _: bool) -> Journal:
        configurations, notices = read_plan(study, plan)
        for notice in notices:
            notify(notice)
        with open_session(study, out, jobs=jobs, seed=seed, retry_failed=retry_failed, notify=notify) as session:
            journal = session.driver.journal
            if journal.header["suspect"]:
                from influence.search.strategy import Problem
                from influence.study.recheck import recheck

                recheck(session, Problem(study.space, journal.objectives))
            with progress(len(configurations) * _settings(study).repeats) as update:
                _measure_plan(session.driver, configurations, update)
        return journal

    return until_unchanged(study, work)


def _measure_plan(driver: Driver, plan: Sequence[Configuration], report: Callable[[int, str], None]) -> None:
    """Measure what the journal lacks of a plan. `report` hears how many planned runs are settled, and the best."""
    journal, wanted = driver.journal, {identity(configuration) for configuration in plan}
    unfinished = {identity(request.configuration) for request in driver.pending}
    begun = unfinished | journal.by_identity.keys()
    requests = (Request(configuration, "plan") for configuration in plan if identity(configuration) not in begun)
    driver.expect(len(wanted | begun))
    tally = _Tally(journal.objectives[0], journal.header["repeats"], wanted)
    for key in wanted & journal.by_identity.keys():
        tally.count(journal.by_identity[key], finished=key not in unfinished)

    def show(result: Result, finished: bool = True) -> None:
        tally.count(result, finished)
        report(*tally.standing)

    report(*tally.standing)
    driver.run(lambda: next(requests, None), show, on_repeat=lambda result: show(result, False), ahead=len(plan))
    driver.require_success()


class _Tally:
    """Progress in runs: with interleaved repeats, no configuration finishes before the last round."""

    def __init__(self, metric: Metric, repeats: int, wanted: Collection[Identity]) -> None:
        self._metric, self._repeats = metric, repeats
        self._settled = dict.fromkeys(wanted, 0)
        self._total = 0
        self._best = math.inf

    def count(self, result: Result, finished: bool) -> None:
        if (key := identity(result.configuration)) not in self._settled:
            return
        settled = self._repeats if finished else min(len(result.runs), self._repeats - 1)
        self._total += settled - self._settled[key]
        self._settled[key] = settled
        if finished and result.status == "ok" and (value := result.value(self._metric.name)) is not None:
            self._best = min(self._best, self._metric.sign * value)

    @property
    def standing(self) -> tuple[int, str]:
        if self._best == math.inf:
            return self._total, ""
        return self._total, f"best {number_text(self._metric.sign * self._best)} {self._metric.unit}".strip()


def dry_run(study: StudyFile, configurations: Iterable[Configuration], out: Path) -> list[str]:
    """The commands that measuring these would run, each build once. Nothing is run or written."""
    settings, out = _settings(study), Path(out).resolve()
    if settings.program is None:
        return [f"# nothing is run: {settings.table} is replayed"]
    builds, built, lines = Builds(settings.program.build, out), set(), []
    for number, configuration in enumerate(configurations, 1):
        folder = builds.folder(configuration)
        keys = ("command", "check") if folder in built else ("build", "command", "check")
        built.add(folder)
        steps = settings.command_lines(configuration, folder, out / RUNS / f"{number:06d}", keys, sys.executable)
        if settings.run["executor"] != LOCAL and (request := settings.resources.render(configuration)):
            lines.append("# sbatch " + " ".join(f"--{k}" if v is True else f"--{k}={v}" for k, v in request.items()))
        lines += steps.values()
    return lines
