"""Runs that leave nothing behind: they have a folder of their own, and no journal."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from influence.core import Notice
from influence.measure.command_runner import CommandRunner
from influence.measure.executors import Site, open_executor
from influence.measure.journal.reader import Journal
from influence.measure.journal.silent_failures import EarlyExits, with_real_values
from influence.measure.lock import locked
from influence.measure.planner import Planner
from influence.measure.settings import Settings
from influence.measure.signals import Interrupted, Signals
from influence.space import Configuration
from influence.trials import Purpose, Trial

Measure = Callable[[Configuration, int | None], Trial]
"""Runs a configuration once, and then the probe in that many processes."""


@contextmanager
def scratch_runs(settings: Settings, journal: Journal, notify: Callable[[Notice], None]) -> Iterator[Measure]:
    """Everything is built afresh. A run is judged beside those of the `journal`, which is only read."""
    assert settings.program
    # Beside the study's folder, `{run_dir}` is on the disk that the study wrote to, and that a cluster's nodes share.
    beside = journal.path.resolve().parent.parent
    with Signals() as signals, ExitStack() as stack:
        place = beside if os.access(beside, os.W_OK) else None
        folder = tempfile.TemporaryDirectory(prefix=".influence-check-", dir=place, ignore_cleanup_errors=True)
        out, numbers = Path(stack.enter_context(folder)), count(1)
        site = Site(settings, out, 1, stack.enter_context(locked(out)), notify)
        planner = Planner(settings, settings.program, out, notify)
        runner = CommandRunner(planner, open_executor(site), out, settings.run["resubmit"], notify)

        def measure(configuration: Configuration, width: int | None) -> Trial:
            planner.probe_width = width
            with signals.held():
                runner.start([Trial(configuration, purpose=Purpose.RECHECK, id=next(numbers))])
            while not (ended := list(runner.wait())):
                pass
            runner.forget(ended[0])
            runs = [*journal.measurements, with_real_values(ended[0], settings.metrics)]
            return EarlyExits(runs, journal.objectives[0], journal.space.inputs).judged(len(runs) - 1)

        try:
            yield measure
        except Interrupted as stop:
            if goes_on := runner.close():
                stop.text += f" {goes_on.replace(', and will be picked up', '')}"
            raise
        finally:
            runner.close()
