"""One start of a study, in a forked process that is killed at a chosen moment.

A moment is a share of the way through a phase, by how long that phase took last. A timer in the study's own process
sends the signal, as another process could not hit a phase that lasts half a millisecond.
"""

import multiprocessing
import os
import random
import signal
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from killing.studies import RESULT, Study

START, PROPOSAL, RUN, JOURNAL, RECHECK, RACE, MODELS, REPORT = PHASES = (
    "start-up and opening the folder",
    "a proposal",
    "a run, with its build, preparation and check",
    "recording a run in the journal",
    "the recheck of a resumed study",
    "the race and the final",
    "writing the models and the table",
    "writing the report",
)
# The signal, and whether the whole process group gets it, as from a terminal.
WAYS = {
    "SIGKILL": (signal.SIGKILL, False),
    "SIGKILL, group": (signal.SIGKILL, True),
    "SIGTERM": (signal.SIGTERM, False),
    "SIGINT, group": (signal.SIGINT, True),
    "SIGHUP, group": (signal.SIGHUP, True),
}
MESSAGES = "messages.txt"

# A kill whose phase does not come falls in one of these instead, and by default in MODELS.
_PASSED = {RECHECK: (RUN, RACE, MODELS), RUN: (RACE, MODELS), REPORT: ()}
_LONGEST_START = 300  # seconds, after which a study counts as hung
_FORKS = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Kill:
    """At this `share` of the `visit`th time that the study is in this phase."""

    way: str
    phase: str
    visit: int
    share: float


def draw_kills(study: Study, count: int, rng: random.Random) -> list[Kill]:
    """In an order in which a study can reach them. The closing phases take longest, and get a quarter."""
    rechecks = study.command == "tune" and not study.in_python
    early = [START, PROPOSAL, RUN, RUN, JOURNAL, JOURNAL, *[RECHECK] * rechecks]
    late = [RACE, RACE, RACE, MODELS, MODELS, REPORT, REPORT] if study.command == "tune" else [MODELS]
    closing = sorted(rng.sample(late, min(len(late), count // 4)), key=PHASES.index)
    phases = [*rng.choices(early, k=count - len(closing)), *closing]
    repeated = (PROPOSAL, RUN, JOURNAL, RECHECK, RACE)
    return [
        Kill(rng.choice(list(WAYS)), phase, rng.randint(1, 2) if phase in repeated else 1, rng.random())
        for phase in phases
    ]


class Launcher:
    """Starts one study again and again, and keeps the phases' durations from one start to the next."""

    def __init__(self, study: Study, folder: Path, seed: int) -> None:
        self._study, self._folder, self._seed = study, folder, seed
        self._seconds = _FORKS.RawArray("d", [0.05, 0.01, 0.04, 0.001, 0.04, 0.04, 0.5, 0.5])
        self._hit = _FORKS.RawValue("i")
        self.window = _FORKS.RawValue("d")
        """The seconds from the end of a Python function to the journal's write, when that was last reached."""
        self._ended = 0.0
        self._phase, self._since, self._visits, self._armed = "", 0.0, 0, False
        self._kill: Kill | None = None

    def start(self, kill: Kill | None) -> tuple[int | None, str | None]:
        """The exit status, or None if it hung, and the phase in which it was killed, if it was."""
        self._kill, self._hit.value, self.window.value = kill, -1, 0.0
        process = _FORKS.Process(target=self._in_child)
        process.start()
        process.join(_LONGEST_START)
        status = process.exitcode
        process.kill()
        process.join()
        return status, None if self._hit.value < 0 else PHASES[self._hit.value]

    def _in_child(self) -> None:
        os.setsid()
        os.chdir(self._folder)
        for descriptor, name in ((1, RESULT), (2, MESSAGES)):
            os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
        sys.stdout, sys.stderr = (os.fdopen(descriptor, "w", buffering=1) for descriptor in (1, 2))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, self._send)
        self._follow_phases()
        try:
            try:
                self._enter(START)
                self._study.carry_out(self._seed, self._function_ends)
            finally:
                signal.signal(signal.SIGALRM, lambda *_: None)
                self._enter("")
        except KeyboardInterrupt:
            traceback.print_exc(limit=0)
            sys.exit(128 + signal.SIGINT)

    def _function_ends(self) -> None:
        self._ended = time.perf_counter()
        self._enter(JOURNAL)

    def _writes(self, *_: object) -> str:
        if self._ended:
            self.window.value, self._ended = time.perf_counter() - self._ended, 0.0
        return self._phase

    def _follow_phases(self) -> None:
        import influence.report
        from influence import Study
        from influence.measure import JournalWriter
        from influence.study.loop.execution import Execution
        from influence.study.loop.state import Loop

        def running(*trials: Any) -> str:
            purposes = {trial.purpose for trial in trials}
            return RECHECK if "recheck" in purposes else RACE if purposes & {"race", "final"} else RUN

        def mark(owner: Any, name: str, phase: Callable[..., str]) -> None:
            @wraps(function := getattr(owner, name))
            def marked(*arguments: Any, **named: Any) -> Any:
                if self._hit.value < 0:
                    self._enter(phase(*arguments))
                return function(*arguments, **named)

            setattr(owner, name, marked)

        mark(Loop, "ask", lambda *_: PROPOSAL)
        mark(Loop, "start", lambda _, trial: running(trial))
        mark(Study, "limit", lambda study, _: running(*study._loop.running.values()))
        mark(Execution, "_wait", lambda execution: running(*execution.loop.running.values()))
        mark(Execution, "_record", lambda *_: JOURNAL)
        mark(JournalWriter, "_write", self._writes)
        mark(Execution, "close", lambda *_: self._phase if self._phase == REPORT else MODELS)
        mark(Study, "outcome", lambda *_: self._phase if self._phase == REPORT else MODELS)
        mark(influence.report, "write_reports", lambda *_: REPORT)

    def _enter(self, phase: str) -> None:
        if phase == self._phase or self._hit.value >= 0:
            return
        now = time.perf_counter()
        if self._phase:
            self._seconds[PHASES.index(self._phase)] = now - self._since
        self._phase, self._since = phase, now
        if kill := self._kill:
            self._visits += phase == kill.phase
            if not self._armed and (self._visits == kill.visit or phase in _PASSED.get(kill.phase, (MODELS,))):
                self._armed = True
                signal.setitimer(signal.ITIMER_REAL, max(kill.share * self._seconds[PHASES.index(phase)], 1e-6))

    def _send(self, *_: object) -> None:
        assert self._kill
        number, whole_group = WAYS[self._kill.way]
        self._hit.value = PHASES.index(self._phase)
        (os.killpg if whole_group else os.kill)(os.getpid(), number)
