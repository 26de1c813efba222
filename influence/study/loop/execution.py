"""Keeping a runner busy with a loop's trials, and leaving no finished run behind however that ends."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from influence.core import InfluenceError
from influence.measure import Interrupted, ProgramChanged, Runner, Session
from influence.space import Configuration
from influence.study.loop import false_start
from influence.study.loop.clock import TimeIsUp
from influence.study.loop.state import Loop, Propose
from influence.trials import FAILED, Purpose, Trial

_GRACE = 0.5  # seconds, in which a run that was stopped by the clock comes back


class Execution:
    """At most `jobs` trials run at once. It raises ProgramChanged as soon as the program has been edited.

    It raises TimeIsUp if runs outlast the study's clock, as in a build or a queue.
    """

    def __init__(self, loop: Loop, runner: Runner, session: Session, jobs: int) -> None:
        self.loop, self.session = loop, session
        self._runner, self._jobs = runner, jobs
        self._edited = False
        self._earlier = len(loop.journal.measurements)  # failures from before do not show that it fails now

    def run(self, propose: Propose | None, after_run: Callable[[Trial], None]) -> None:
        """Go on until nothing is proposed while nothing runs."""
        loop = self.loop
        while True:
            # Failures come back first, so slower runs get their chance before the study is given up.
            if loop.succeeded or not false_start.is_hopeless(loop.settings, loop.journal.measurements[self._earlier :]):
                self._start(
                    lambda: loop.ask(propose, ahead=self._jobs, refer=loop.refers, can_start=self._runner.claim)
                )
            if not loop.running:
                break
            for trial in self._wait():
                after_run(trial)
        if any(run.status in FAILED for run in loop.journal.measurements) and not loop.succeeded:
            loop.writer.describe({"gave_up": True})  # the next start is a fresh one
            raise false_start.explain(loop.settings, loop.journal)

    def rerun(self, configurations: Sequence[Configuration], *, rebuild: bool) -> list[Trial]:
        """Run each once for a recheck, ahead of all that waits."""
        loop, left, first = self.loop, list(configurations), self.loop.journal.last_id + 1

        def next_trial() -> Trial | None:
            if (configuration := next(filter(self._runner.claim, left), None)) is None:
                return None
            left.remove(configuration)
            return loop.start(Trial(configuration, purpose=Purpose.RECHECK))

        if rebuild and loop.settings.program and loop.settings.program.build:
            while loop.running:  # they may be using those builds
                self._wait()
            self._runner.discard_builds(configurations)
        while left or loop.running:
            self._start(next_trial)
            self._wait()
        return [run for run in loop.journal.revision.judged if run.id >= first and run.purpose == Purpose.RECHECK]

    def _start(self, next_trial: Callable[[], Trial | None]) -> None:
        trials = []
        while len(self.loop.running) < self._jobs and (trial := next_trial()):
            trials.append(trial)
        with self.session.signals.held():  # a submission is never left half done
            self._runner.start(trials)

    def _wait(self) -> list[Trial]:
        ended, writer, watch = [], self.loop.writer, self.session.watch
        clock = self.loop.clock
        until = math.inf if clock.replayed else time.time() + clock.left + _GRACE
        for trial in self._runner.wait(until):
            with self.session.signals.held():
                self._edited |= watch.edited(failed=trial.status in FAILED)
                writer.describe(watch.learned)
                self._record(trial)
            ended.append(trial)
        if writer.trouble:
            raise writer.trouble
        with self.session.signals.held():
            for trial in self.loop.limit_running():
                self._runner.limit(trial)
        if self._edited:
            raise ProgramChanged
        if self.loop.running and time.time() >= until:
            raise TimeIsUp
        return ended

    def _record(self, trial: Trial) -> None:
        with self.session.signals.held():
            self.loop.tell(replace(trial, doubtful=self._edited))
            self._runner.forget(trial)

    def salvage(self) -> None:
        """Take up the runs that were in flight."""
        loop, leftovers = self.loop, self._runner.leftovers()
        journaled = loop.journal.ids if leftovers else set()
        for trial, alive in leftovers:
            loop.journal.last_id = max(loop.journal.last_id, trial.id)
            if trial.id in journaled:
                self._runner.forget(trial)
            elif trial.status != "pending":
                self._record(trial)
            elif alive:
                loop.start(trial)
            elif trial.id not in loop.running:
                self._runner.forget(trial)
                if not trial.purpose.is_repeat:
                    loop.requeue(trial, retry=trial.retry)

    def close(self) -> str:
        """Stop local runs, keep those that had finished, and say what goes on without us."""
        with self.session.signals.held():
            goes_on = self._runner.close(at_once=self.loop.clock.left <= 0)
            with suppress(OSError):  # their outcomes stay on the disk for the next start
                self.session.note_writes()
                self.loop.writer.describe(self.session.watch.learned)
                self.salvage()
        return goes_on


@contextmanager
def executing(loop: Loop, runner: Runner, session: Session, jobs: int, *, retry_failed: bool) -> Iterator[Execution]:
    """Yield an execution that has taken up what an earlier one left unfinished."""
    execution = Execution(loop, runner, session, jobs)
    try:
        loop.writer.reserve()
        execution.salvage()
        loop.take_up(retry_failed=retry_failed)
        yield execution
    except BaseException as error:
        goes_on = ""
        with suppress(InfluenceError, OSError, Interrupted):  # the first trouble is the one to report
            goes_on = execution.close()
        if isinstance(error, Interrupted):
            kept = f"Finished runs kept in {loop.journal.folder}: {len(loop.journal.measurements):,}."
            error.text = f"{error.text} {kept} Run the same command again to resume. {goes_on}".strip()
        elif isinstance(error, InfluenceError) and goes_on:
            error.fix = f"{error.fix or ''} {goes_on}".strip()
        raise
    with suppress(OSError):
        loop.writer.describe({"ended": True})
    execution.close()
