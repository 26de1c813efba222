"""The loop that turns requests into journaled measurements."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from influence.core.notices import Notice
from influence.measure import false_start
from influence.measure.journal import Journal
from influence.measure.journal_writer import JournalWriter
from influence.measure.noise import drift_notice
from influence.measure.policies import Cutter, Reference, wants_more
from influence.measure.record import REFERENCE, Measurement, Request, Result, identity
from influence.measure.replay import TableRunner
from influence.measure.rounds import Rounds
from influence.measure.runner import Runner, Task
from influence.measure.settings import Settings
from influence.measure.signals import Signals
from influence.space.expression import Expression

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
    """Measures what it is asked for, with repeats, and takes up what an earlier driver left unfinished."""

    def __init__(
        self, settings: Settings, writer: JournalWriter, runner: Runner, invocation: Invocation, signals: Signals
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
        self._results = writer.journal.by_identity
        self._cutter = Cutter(settings, writer.journal.space.inputs, invocation.bounds)
        self._reference = Reference(settings)
        self._succeeded = any(run.status == "ok" for run in self.measurements)
        self._drifted = False
        for result in self._results.values():
            self._cutter.learn(result)
        for run in self.measurements:
            self._reference.learn(run)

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
        return [request for request in requests if request.purpose != REFERENCE]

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
            retry = self._invocation.retry_failed and self.repeatable and result.status in ("failed", "timeout")
            if key not in taken and (retry or self._wants_more(result)):
                self._rounds.add(Request(result.configuration, result.runs[0].purpose))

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
            finished = [self._record(self._flying[run.id], run) for run in self._runner.wait()]
            if self._writer.trouble:
                raise self._writer.trouble
            for task in finished:
                self._follow_up(task.request, on_result, on_repeat)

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
        journaled = {run.id for run in self.measurements} if leftovers else set()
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
                if self.journal.space.is_valid(left.task.request.configuration):
                    self._rounds.add(left.task.request)

    def _admit(self, next_request: Callable[[], Request | None], on_result: Listener, window: int) -> None:
        while len(self._rounds) + len(self._flying) < window and (request := next_request()):
            known = self._results.get(identity(request.configuration))
            forced = self.repeatable and (request.again or (known and request.full and known.estimated))
            if known and not forced and not self._wants_more(known):
                on_result(known)
            else:
                self._rounds.add(request)

    def _dispatch(self) -> None:
        busy = {identity(task.request.configuration) for task in self._flying.values()}

        def can_start(request: Request) -> bool:
            return identity(request.configuration) not in busy and self._runner.claim(request.configuration)

        tasks = []
        while len(self._flying) < self._invocation.jobs and self._rounds:
            request = self._reference_request(can_start) or self._rounds.take(can_start)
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
        with self._signals.held():
            self._writer.add(run)
            self._runner.forget(task)
            self._flying.pop(task.id, None)
        self._succeeded |= run.status == "ok"
        self._cutter.learn(self._results[identity(run.configuration)])
        self._reference.learn(run)
        return task

    def _follow_up(self, request: Request, on_result: Listener, on_repeat: Listener) -> None:
        result = self._results[identity(request.configuration)]
        if request.purpose == REFERENCE:
            if not self._drifted and (notice := drift_notice(result, self._settings.objectives[0].name)):
                self._drifted = True
                self._invocation.notify(notice)
        elif not request.again and self._wants_more(result):
            self._rounds.add(request)
            on_repeat(result)
        else:
            on_result(result)
