"""The loop that turns requests into journaled measurements."""

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from influence.core.notices import Notice
from influence.measure.journal.diagnosis import drift_notice
from influence.measure.journal.reader import Journal
from influence.measure.journal.revision import Scaling
from influence.measure.journal.writer import JournalWriter
from influence.measure.replay import TableRunner
from influence.measure.runner import Runner, Task
from influence.measure.settings import Settings
from influence.measure.signals import Signals
from influence.measure.watch import ProgramChanged, Watch
from influence.space.expression import Expression
from influence.space.option import Configuration
from influence.study import false_start
from influence.study.policies import Cutter, Reference, wants_more
from influence.study.rounds import Rounds
from influence.trials import FAILED, RECHECK, REFERENCE, Identity, Measurement, Request, Result, identity

Listener = Callable[[Result], None]

_INTERLEAVED = 3  # configurations open at once, so that their repeats can alternate


@dataclass(frozen=True)
class Invocation:
    """How this start of the study was asked for. `notify` hears of trouble as it happens."""

    jobs: int
    seed: int
    retry_failed: bool
    notify: Callable[[Notice], None]
    bounds: tuple[Expression, ...]
    notices: tuple[Notice, ...]


class Driver:
    """Measures what it is asked for, with repeats, and takes up what an earlier driver left unfinished.

    It raises ProgramChanged once the `watch` sees an edit.
    """

    def __init__(
        self,
        settings: Settings,
        writer: JournalWriter,
        runner: Runner,
        invocation: Invocation,
        signals: Signals,
        watch: Watch,
    ) -> None:
        self.repeatable = not isinstance(runner, TableRunner)
        self._settings = settings
        self._writer = writer
        self._runner = runner
        self._invocation = invocation
        self._signals = signals
        self._wants_more = runner.wants_more if isinstance(runner, TableRunner) else partial(wants_more, settings)
        self._interleaves = self.repeatable and (settings.repeats > 1 or "precision" in settings.run)
        shuffler = random.Random(f"{invocation.seed} {len(self.measurements)}")
        self._rounds = Rounds(shuffler if self._interleaves else None)
        self._flying: dict[int, Task] = {}
        self._last_id = writer.journal.last_id
        self._watch = watch
        self._edited = False
        self._drifted = False
        self._rejudged: list[Result] = []
        self._learn()

    def _learn(self) -> None:
        self._cutter = Cutter(self._settings, self.journal.space.inputs, self._invocation.bounds)
        self._reference = Reference(self._settings)
        self._succeeded = self.journal.revision.succeeded
        for result in self._results.values():
            self._cutter.learn(result)
        for run in self.measurements:
            self._reference.learn(run)

    @property
    def _results(self) -> Mapping[Identity, Result]:
        return self.journal.by_identity

    @property
    def journal(self) -> Journal:
        return self._writer.journal

    @property
    def measurements(self) -> list[Measurement]:
        return self._writer.journal.measurements

    @property
    def pending(self) -> list[Request]:
        """What `run` will finish without being asked."""
        requests = [*(task.request for task in self._flying.values()), *self._rounds]
        return [request for request in requests if request.purpose not in (REFERENCE, RECHECK)]

    @property
    def results(self) -> list[Result]:
        """The configurations that need no further run."""
        unfinished = {identity(request.configuration) for request in self.pending if not request.again}
        return [result for key, result in self._results.items() if key not in unfinished]

    @property
    def notices(self) -> list[Notice]:
        return self._writer.journal.notices

    def expect(self, configurations: int) -> None:
        """Record how many configurations the study means to measure, for `influence status`."""
        self._writer.describe({"planned": int(configurations)})

    def resume(self) -> None:
        """Take up the runs that were in flight, and the configurations that are short of repeats."""
        self._salvage()
        taken = {identity(request.configuration) for request in self.pending}
        for key, result in self._results.items():
            retry = self._invocation.retry_failed and self.repeatable and result.status in FAILED
            if key not in taken and (retry or self._wants_more(result)):
                self._rounds.add(Request(result.configuration, result.runs[0].purpose))
        self._run_wrongly_cut()

    def rerun(self, configurations: Sequence[Configuration], *, rebuild: bool) -> list[Measurement]:
        """Run each once for a recheck, ahead of all that waits. These runs count only if the recheck says so."""
        waiting, self._rounds = self._rounds, Rounds(None)
        try:
            if rebuild and self._settings.program and self._settings.program.build:
                self._finish(waiting)  # they may be using those builds
                self._runner.discard_builds(configurations)
            first = self._last_id + 1
            for configuration in configurations:
                self._rounds.add(Request(configuration, RECHECK, again=True))
            self._finish(waiting)
        finally:
            self._rounds = waiting
        return [run for run in self.journal.revision.judged if run.id >= first and run.purpose == RECHECK]

    def _finish(self, later: Rounds) -> None:
        while self._rounds or self._flying:
            self._dispatch(reference=False)
            for request in (task.request for task in self._wait()):
                result = self._results.get(identity(request.configuration))
                if result and not request.again and self._wants_more(result):
                    later.add(request)

    def close_recheck(self, counted: Sequence[Measurement], scaling: Scaling) -> None:
        with self._signals.held():
            self._writer.close_recheck([run.id for run in counted], scaling)
            self._writer.describe({"suspect": ""})
        self._learn()
        self._run_wrongly_cut()

    def run(
        self,
        next_request: Callable[[], Request | None],
        on_result: Listener,
        *,
        on_repeat: Listener = lambda _: None,
        ahead: int = 0,
    ) -> None:
        """Measure until `next_request` gives None while nothing is in flight.

        `on_result` gets every run of a configuration once its request is met, and `on_repeat` those so far while it
        needs more. At least `ahead` requests are kept open.
        """
        window = max(self._invocation.jobs, ahead, _INTERLEAVED if self._interleaves else 1)
        while True:
            hopeless = not self._succeeded and false_start.is_hopeless(self._settings, self.measurements)
            if hopeless and not self._flying:  # failures come back first, so slower runs get their chance
                self.require_success()
            if not hopeless:
                self._admit(next_request, on_result, window)
                self._dispatch()
            if not self._flying:
                return
            for task in self._wait():
                self._follow_up(task.request, on_result, on_repeat)
            rejudged, self._rejudged = self._rejudged, []
            unfinished = {identity(request.configuration) for request in self.pending} if rejudged else set()
            for key in dict.fromkeys(identity(result.configuration) for result in rejudged):
                if key not in unfinished:
                    on_result(self._results[key])
            if rejudged:
                self._run_wrongly_cut()

    def _wait(self) -> list[Task]:
        finished = []
        for run in self._runner.wait():
            self._edited |= self._watch.edited()
            finished.append(self._record(self._flying[run.id], run))
        if self._writer.trouble:
            raise self._writer.trouble
        with self._signals.held():
            self._writer.describe(self._watch.learned)
        if self._edited:
            raise ProgramChanged
        return finished

    def _run_wrongly_cut(self) -> None:
        taken = {identity(request.configuration) for request in self.pending}
        for key, result in self._results.items() if self.repeatable and self._succeeded else ():
            if result.status == "stopped" and key not in taken and self._cutter.cut_wrongly(result):
                self._rounds.add(Request(result.configuration, result.runs[0].purpose))

    def require_success(self) -> None:
        """If there are runs and all have failed, raise the error that shows why. The next start is a fresh one."""
        if self.measurements and not self._succeeded:
            self._writer.describe({"gave_up": True})
            raise false_start.explain(self._settings, self.measurements, self._writer.journal.path.parent)

    def close(self) -> str:
        """Stop local runs, keep those that had finished, and say what goes on without us."""
        goes_on = self._runner.close()
        with suppress(OSError):  # their outcomes stay on the disk for the next start
            self._salvage()
        return goes_on

    def _salvage(self) -> None:
        leftovers = self._runner.leftovers()
        journaled = self.journal.ids if leftovers else set()
        for left in leftovers:
            self._last_id = max(self._last_id, left.task.id)
            if left.task.id in journaled:
                self._runner.forget(left.task)
            elif left.measurement:
                self._record(left.task, left.measurement)
            elif left.running:
                self._flying[left.task.id] = left.task
            elif left.task.id not in self._flying:
                self._runner.forget(left.task)
                request = left.task.request
                if request.purpose != RECHECK and self.journal.revision.allows(request.configuration):
                    self._rounds.add(request)

    def _admit(self, next_request: Callable[[], Request | None], on_result: Listener, window: int) -> None:
        while len(self._rounds) + len(self._flying) < window and (request := next_request()):
            known = self._results.get(identity(request.configuration))
            forced = self.repeatable and (request.again or (known and request.full and known.estimated))
            if known and not forced and not self._wants_more(known):
                on_result(known)
            else:
                self._rounds.add(request)

    def _dispatch(self, *, reference: bool = True) -> None:
        busy = {identity(task.request.configuration) for task in self._flying.values()}

        def can_start(request: Request) -> bool:
            return identity(request.configuration) not in busy and self._runner.claim(request.configuration)

        tasks = []
        while len(self._flying) < self._invocation.jobs and self._rounds:
            request = (self._reference_request(can_start) if reference else None) or self._rounds.take(can_start)
            if request is None:
                break
            busy.add(identity(request.configuration))
            known = self._results.get(identity(request.configuration))
            limits = (None, None) if known and known.status == "ok" else self._cutter.limits(request)
            self._last_id += 1
            task = self._flying[self._last_id] = Task(self._last_id, request, len(known.runs) if known else 0, *limits)
            tasks.append(task)
        with self._signals.held():  # a submission is never left half done
            self._runner.start(tasks)

    def _reference_request(self, can_start: Callable[[Request], bool]) -> Request | None:
        configuration = self._reference.configuration
        if configuration is None or not self._reference.due(self._results[identity(configuration)]):
            return None
        request = Request(configuration, REFERENCE, again=True)
        return request if can_start(request) else None

    def _record(self, task: Task, run: Measurement) -> Task:
        known = self._results.get(key := identity(run.configuration))
        retry = self.repeatable and known is not None and known.status in FAILED and not task.request.again
        with self._signals.held():
            rejudged = self._writer.add(replace(run, retry=retry, doubtful=self._edited))
            self._runner.forget(task)
            self._flying.pop(task.id, None)
        result = self._results.get(key)
        if result and known and known.status == "ok" != result.status:
            rejudged.append(result)
        if rejudged:  # the best so far, or the reference, may be among them
            self._rejudged += rejudged
            self._learn()
        elif result and result.runs[-1].id == run.id:
            self._succeeded |= result.runs[-1].status == "ok"
            self._cutter.learn(result)
            self._reference.learn(result.runs[-1])
        return task

    def _follow_up(self, request: Request, on_result: Listener, on_repeat: Listener) -> None:
        result = self._results.get(identity(request.configuration))
        if result is None or request.purpose == RECHECK:  # an earlier driver's, which no longer counts
            return
        if request.purpose == REFERENCE:
            if not self._drifted and (notice := drift_notice(result, self._settings.objectives[0].name)):
                self._drifted = True
                self._invocation.notify(notice)
        elif not request.again and self._wants_more(result):
            self._rounds.add(request)
            on_repeat(result)
        else:
            on_result(result)
