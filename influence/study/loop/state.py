"""The one loop. A trial is proposed, waits its turn, runs, and ends in the journal."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from influence.core import InfluenceError
from influence.measure import Journal, JournalWriter, Settings
from influence.search import Problem
from influence.space import Configuration
from influence.study.loop.clock import Clock
from influence.study.loop.cutoff import Cutter
from influence.study.loop.policies import wants_more
from influence.study.loop.references import RECENT_RUNS, References
from influence.study.loop.rounds import Rounds
from influence.trials import FAILED, Identity, Purpose, Result, Trial, identity

Propose = Callable[[Sequence[Result]], Trial | None]

_INTERLEAVED = 3  # configurations open at once, so that their repeats can alternate
_INSTANT = 1e-9  # seconds; 0 would mean no limit


class Loop:
    """The state of a study: the journal, the trials that wait, and those that are `running`.

    `more_rows` is for a replayed table, whose rows decide how often a configuration is run. What the `problem` rules
    out is not run again. Without one, a plan is being measured, and no run is cut short by default.
    """

    def __init__(
        self,
        writer: JournalWriter,
        settings: Settings,
        *,
        seed: int = 0,
        problem: Problem | None = None,
        more_rows: Callable[[Result], bool] | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.writer, self.settings, self.repeatable = writer, settings, more_rows is None
        self.clock = clock or Clock()
        self.clock.follow(self.journal)
        self.running: dict[int, Trial] = {}
        self._uncut: set[int] = set()  # the ids of those that their strategy wants to finish
        self._history: list[Result] = []
        self._problem = problem or Problem(self.journal.space, settings.objectives)
        self._tuning = problem is not None
        self.refers = self.repeatable and (problem is None or problem.repeatable)
        self._wants_more = more_rows or partial(wants_more, settings)
        interleaves = self.repeatable and (settings.repeats > 1 or "precision" in settings.run)
        self._least_open = _INTERLEAVED if interleaves else 1
        self._waiting = Rounds(random.Random(f"{seed} {len(self.journal.measurements)}") if interleaves else None)
        self._positions: dict[Identity, int] = {}
        self._open: dict[Identity, Trial] = {}
        self.reread()

    @property
    def journal(self) -> Journal:
        return self.writer.journal

    @property
    def history(self) -> list[Result]:
        """A result for each configuration, in the order of their proposals, and freed of the machine's drift."""
        adjusted = self.journal.revision.adjusted[1]
        if adjusted is self.journal.by_identity:
            return self._history
        return [self._with_open(key, adjusted.get(key)) or self._history[at] for key, at in self._positions.items()]

    @property
    def busy(self) -> bool:
        return bool(self._open)

    def reread(self) -> None:
        """Take all that is known from the journal, as when a verdict on earlier runs has changed."""
        self._cutter = Cutter(self.settings, self._problem, self.clock, tuning=self._tuning)
        self._reference = References(self.settings, self._problem.space, self.journal)
        self.succeeded = self.journal.revision.succeeded
        for result in self.journal.by_identity.values():
            self._cutter.learn(result)
            self._update(result.configuration)
        for run in self.journal.measurements:
            self._reference.learn(run)

    def take_up(self, *, retry_failed: bool = False) -> None:
        """Queue the configurations that are short of repeats, or were cut short and might win after all."""
        self._reconsider("cutoff", "deadline")
        for key, result in self.journal.by_identity.items():
            again = self.repeatable and retry_failed and result.status in FAILED
            if key not in self._open and (again or self._wants_more(result)):
                self.requeue(result.runs[0], retry=result.status in FAILED)

    def _reconsider(self, *causes: str) -> None:
        """Queue those that were stopped for one of these causes, if they might win."""
        known = self.journal.by_identity
        cut = [key for key in self._cutter.stopped if known[key].runs[-1].cause in causes and key not in self._open]
        for result in self._cutter.doubtful(cut, self.journal.revision.adjusted[1]) if cut else ():
            self.requeue(result.runs[0], retry=False)

    def requeue(self, trial: Trial, *, retry: bool) -> None:
        if self.journal.revision.allows(trial.configuration) and self._problem.space.is_valid(trial.configuration):
            self.queue(replace(trial.again(), retry=retry))

    def queue(self, trial: Trial) -> None:
        self._waiting.add(trial)
        self._open[identity(trial.configuration)] = trial
        self._update(trial.configuration)

    def ask(
        self,
        propose: Propose | None,
        *,
        ahead: int = 1,
        refer: bool = False,
        can_start: Callable[[Configuration], bool] = lambda _: True,
    ) -> Trial | None:
        """Start the next trial, if one can start now. Proposals are taken until `ahead` trials are open.

        With `refer`, a reference run that is due comes first. Without `propose`, only what waits is run.
        """
        if refer and (propose or self._waiting):
            reference = self._reference.due(partial(self._recent, adjusted=bool(propose)), self.running.values())
            if reference and self._has_time(reference) and can_start(reference.configuration):
                return self.start(reference)
        self._drop_late()
        wanted = max(ahead, self._least_open)
        while propose and len(self._waiting) + len(self.running) < wanted and (new := propose(self.history)):
            if not new.purpose.is_repeat and identity(new.configuration) in self._positions:
                cause = f"the strategy proposed {new.configuration} twice"
                raise InfluenceError(cause, fix="Propose only what is not in the history, or None.")
            self.queue(new)
        taken = {identity(trial.configuration) for trial in self.running.values()}

        def ready(trial: Trial) -> bool:
            free = identity(trial.configuration) not in taken
            return free and self._has_time(trial) and can_start(trial.configuration)

        if (trial := self._waiting.take(ready)) is None and self._drop_late():
            return self.ask(propose, ahead=ahead, refer=refer, can_start=can_start)
        return trial and self.start(trial)

    def _recent(self, *, adjusted: bool) -> list[Result]:
        history, runs = self.history if adjusted else self._history, self.journal.measurements[-RECENT_RUNS:]
        return [history[at] for at in sorted({self._positions[identity(run.configuration)] for run in runs})]

    def _has_time(self, trial: Trial) -> bool:
        earlier = self.journal.by_identity.get(identity(trial.configuration)) if self.clock.limited else None
        return self.clock.allows(trial, earlier, self.running.values())

    def _drop_late(self) -> bool:
        """Give up the waiting trials that the clock has no time for, so that the study can close without them."""
        idle = self.clock.limited and not self.running
        late = self._waiting.remove(lambda trial: not self._has_time(trial)) if idle else []
        for trial in late:
            self._open.pop(identity(trial.configuration), None)
        if late:
            known = {key: self._with_open(key, self.journal.by_identity.get(key)) for key in self._positions}
            self._history = [result for result in known.values() if result]
            self._positions = {identity(result.configuration): at for at, result in enumerate(self._history)}
        return bool(late)

    def start(self, trial: Trial) -> Trial:
        """Give a trial its id and its limit. One that has them, such as an earlier session's, is only noted."""
        key, journal = identity(trial.configuration), self.journal
        if not trial.id:
            self._uncut |= {journal.last_id + 1} if trial.bound == math.inf else set()
            allowance = max(self.clock.allowance(trial, self.running.values()), _INSTANT)
            trial = replace(
                self._cutter.limited(trial, journal.by_identity.get(key), allowance), id=journal.last_id + 1
            )
        journal.last_id = max(journal.last_id, trial.id)
        self.running[trial.id] = trial
        if trial.purpose not in (Purpose.REFERENCE, Purpose.RECHECK):
            self._open[key] = trial
            self._update(trial.configuration)
        return trial

    def limit_running(self) -> list[Trial]:
        """Give a limit to the runs that began before there was a yardstick, as parallel jobs do, and return those."""
        limited = []
        for trial in [trial for trial in self.running.values() if trial.awaits_limit and trial.id not in self._uncut]:
            earlier = self.journal.by_identity.get(identity(trial.configuration))
            new = self._cutter.limited(replace(trial, bound=None, cause=""), earlier, math.inf)
            if 0 < new.seconds < (trial.seconds or math.inf):
                self.running[trial.id] = new
                limited.append(new)
        return limited

    def tell(self, trial: Trial) -> None:
        """Journal a trial that has ended, and queue the next repeat if its configuration needs one."""
        journal, key = self.journal, identity(trial.configuration)
        before = journal.by_identity.get(key)
        overturned = self.writer.add(trial := replace(trial, id=trial.id or journal.last_id + 1))
        if self.running.pop(trial.id, None) and key in self._open and self._open[key].id == trial.id:
            del self._open[key]
        result = journal.by_identity.get(key)
        if result is None or result.runs[-1].id != trial.id:  # it does not count
            return
        self._update(trial.configuration)
        if not trial.purpose.is_repeat and key not in self._open and self._wants_more(result):
            self.queue(trial.again())
        if overturned or (before and before.status == "ok" != result.status):  # the best so far may be among them
            self.reread()
            self.take_up()
        else:
            self.succeeded |= result.runs[-1].status == "ok"
            self._cutter.learn(result)
            self._reference.learn(result.runs[-1])
            # Any run of a real program tells of the noise, the drift or the pace. Otherwise only a repeat does.
            if trial.status == "ok" and trial.purpose != Purpose.PLAN and (self.settings.program or before):
                self._reconsider("cutoff")

    def result(self, configuration: Configuration) -> Result | None:
        at = self._positions.get(identity(configuration))
        return None if at is None else self._history[at]

    def asked(self, configuration: Configuration) -> Iterable[Trial]:
        """The running trials of a configuration."""
        return (trial for trial in self.running.values() if trial.configuration == configuration)

    def _with_open(self, key: Identity, result: Result | None) -> Result | None:
        if (trial := self._open.get(key)) is None:
            return result
        return Result(trial.configuration, (*(result.runs if result else ()), trial))

    def _update(self, configuration: Configuration) -> None:
        key = identity(configuration)
        if (result := self._with_open(key, self.journal.by_identity.get(key))) is not None:
            at = self._positions.setdefault(key, len(self._history))
            self._history[at : at + 1] = [result]
