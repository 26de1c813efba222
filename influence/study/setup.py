"""Everything that defines a study, from a study file or from Python, checked before a run is spent."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from influence import model, optimize, search  # each name is imported when used, and a finished study uses none
from influence.core import InfluenceError, Notice, listed, located, pick
from influence.formats import StudyFile, read_dataset, read_study, split_condition
from influence.measure import (
    LOCAL,
    JournalWriter,
    Outputs,
    Runner,
    Session,
    Settings,
    TableRunner,
    check_programs_exist,
    check_side_by_side,
    describe_study,
    open_session,
    replayed_time,
    unused_options,
    with_stored_program,
)
from influence.space import Space
from influence.study.earlier import read_earlier
from influence.study.folder.archive import archive, withdraw
from influence.study.folder.record import Choices, read_record
from influence.study.folder.table import write_measurements
from influence.trials import Trial

if TYPE_CHECKING:
    from influence.search import Problem
    from influence.study.loop.clock import Clock
    from influence.study.loop.execution import Execution

DEFAULT_BUDGET = 60


@dataclass(frozen=True)
class Setup:
    """What is measured, and where the results go. A study from Python has no `file`, and need have no `folder`."""

    space: Space
    settings: Settings
    folder: Path | None
    seed: int = 0
    file: StudyFile | None = None
    jobs: int = 1
    retry_failed: bool = False
    notify: Callable[[Notice], None] = Notice.warn

    @classmethod
    def of_file(cls, study: StudyFile, folder: Path, **how: Any) -> Setup:
        if study.settings is None:
            fix = 'Add it with command = "./program {option}", or give tune the runs that you made with --from FILE.'
            raise InfluenceError("there is no [run] that says how to run a configuration", where=study.path, fix=fix)
        return cls(study.space, study.settings, Path(folder), file=study, **how)

    def reread(self) -> Setup:
        """As the study file is now: a template may be what was edited."""
        assert self.file and self.folder
        kept = {name: getattr(self, name) for name in ("seed", "jobs", "retry_failed", "notify")}
        return Setup.of_file(read_study(self.file.path), self.folder, **kept)

    @cached_property
    def _rows(self) -> list[Trial] | None:
        if self.settings.table is None:
            return None
        columns = [source.metric.name for source in self.settings.sources if not source.expression]
        return read_dataset(self.settings.table, space=self.space, metric=columns or None).measurements

    @contextmanager
    def open(self, writer: JournalWriter | None = None, *, enter: bool = True) -> Iterator[Session]:
        """Hold the folder. However the block ends, measurements.csv is left up to date.

        Without `enter`, a `writer` that nobody has overtaken stays in its revision, unless that was given up.
        """
        outputs = Outputs(
            partial(write_measurements, notify=self.notify), partial(archive, notify=self.notify), withdraw
        )
        enter = enter or bool(writer and writer.journal.header["gave_up"])
        header = self._header() if enter else None
        with open_session(self.folder, outputs, self.notify, writer, brief=not enter) as session:
            if header or session.writer is not writer:
                header = header or self._header()
                header = header if self.file else with_stored_program(header, session.writer.journal)
                session.enter(self.settings, header, outputs, self.jobs)
            yield session

    def _header(self) -> dict[str, Any]:
        if self.file:
            with located(self.file.path):
                if self.settings.run["executor"] == LOCAL:
                    check_programs_exist(self.settings)
                check_side_by_side(self.settings, self.jobs)
        text, path = (self.file.text, os.path.relpath(self.file.path, self.folder)) if self.file else ("", "")
        about = {"study": text, "study_path": path, "seed": self.seed, "jobs": self.jobs}
        return describe_study(self.space, self.settings, self._rows) | about

    @contextmanager
    def execute(
        self,
        problem: Problem | None = None,
        runner: Runner | None = None,
        writer: JournalWriter | None = None,
        clock: Clock | None = None,
    ) -> Iterator[Execution]:
        """Open the study with the given runner, or else that of its file."""
        from influence.study.loop.execution import executing
        from influence.study.loop.state import Loop

        with self.open(writer) as session:
            for notice in unused_options(self.settings, self.space):
                session.tell(notice)
            table = None if self._rows is None else TableRunner(self._rows, self.settings, session.writer.journal)
            loop = Loop(
                session.writer,
                self.settings,
                seed=self.seed,
                problem=problem,
                more_rows=table.more_rows if table else None,
                clock=clock,
            )
            runner = runner or table or session.command_runner(retry_failed=self.retry_failed)
            with executing(loop, runner, session, self.jobs, retry_failed=self.retry_failed) as execution:
                yield execution


def choose(study: StudyFile, out: Path, flags: Mapping[str, Any]) -> Choices:
    """Flags win over the study file, and that over what the folder was last tuned with."""
    before = read_record(out)[0] or Choices()
    given = {name: value for name, value in flags.items() if value not in (None, [], {})}
    from_file = {name: value for name, value in study.tune.items() if name != "bounds"}
    gone = [path for path in before.earlier if not os.path.exists(split_condition(path)[0])]
    if gone and "earlier" not in given:
        Notice("earlier", f"The search goes on without {listed(gone)}.", "If it has moved, name it with --from.").warn()
    kept: dict[str, Any] = {"fix": {}, "earlier": [path for path in before.earlier if path not in gone]}
    if (name := before.strategy) != Choices.strategy and name not in search.STRATEGIES and not search.is_sampler(name):
        kept["strategy"] = Choices.strategy  # it was an object, given in Python
    choices = before.ending_anew(from_file, given).under(kept).under(from_file).under(given)
    choices = replace(choices, where=list(dict.fromkeys([*study.tune["bounds"], *given.get("where", [])])))
    # The learner would complain only once the budget is spent. `hybrid` needs terms.
    if choices.learner != Choices.learner:
        pick({name: None for name in model.LEARNERS if name != "hybrid"}, choices.learner, "learner")
    if choices.max_terms and choices.max_terms > (most := model.MOST_TERMS):
        raise InfluenceError(f"a formula cannot have {choices.max_terms:,} terms", fix=f"Allow at most {most}.")
    if choices.budget is None and choices.time is None and search.needs_budget(choices.strategy):
        return replace(choices, budget=DEFAULT_BUDGET)
    return choices


def pose(setup: Setup, choices: Choices) -> Problem:
    """The problem of a study file."""
    assert setup.file
    study, objectives = setup.file, setup.settings.objectives
    search.check_strategy(choices.strategy, len(objectives))
    with located(study.path):
        space, bounds = optimize.narrow(
            study.space, (m.name for m in setup.settings.metrics), choices.fix, choices.where
        )
    earlier = read_earlier(choices.earlier, study.space, objectives)
    repeatable = setup.settings.table is None
    problem = search.Problem(space, objectives, bounds, choices.budget, choices.seed, earlier, repeatable)
    if choices.time and setup.settings.table and not replayed_time(setup.settings):
        fix = f'Give {objectives[0].name!r} unit = "s" or "ms" under [metrics] if it is a time, or use --budget.'
        raise InfluenceError("the table does not say how long its runs take", where=study.path, fix=fix)
    if build := setup.settings.program and setup.settings.program.build:
        problem = replace(problem, build_options=tuple(sorted(build.whole.options)))
    with located(study.path):
        return search.with_aim(problem, choices.across, choices.target)
