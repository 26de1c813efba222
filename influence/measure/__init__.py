"""Running a trial, and keeping it.

`settings` reads [run] and [metrics], and `session` opens the study's folder. From there, one trial goes this way:

    command_runner  has `planner` turn it into a job, in a Ticket (`replay` looks it up, and `function` calls Python)
    executors       save the Ticket, and start its job here or in a queue
    worker          builds, runs, times and checks the program, and saves the outcome beside the Ticket
    journal         appends the trial. Only then is the Ticket removed
"""

from typing import TYPE_CHECKING

from influence.core.lazy import lazy_exports

if TYPE_CHECKING:
    from influence.measure.executors import LOCAL
    from influence.measure.function import FunctionRunner, Stopped, told_trials
    from influence.measure.journal.diagnosis import drift_notices, uncertainty
    from influence.measure.journal.provenance import describe_machine, describe_study, with_stored_program
    from influence.measure.journal.reader import (
        JOURNAL,
        MEASUREMENTS,
        Journal,
        default_folder,
        load_journal,
        read_journal,
    )
    from influence.measure.journal.revision import Scaling
    from influence.measure.journal.writer import JournalWriter
    from influence.measure.lock import owner_of
    from influence.measure.planner import RUNS, Builds
    from influence.measure.replay import TableRunner, replayed_time
    from influence.measure.revising import Outputs
    from influence.measure.runner import Runner
    from influence.measure.scratch import Measure, scratch_runs
    from influence.measure.selective import PROFILE
    from influence.measure.session import Session, open_session
    from influence.measure.settings import RUN_KEYS, Settings, read_settings
    from influence.measure.settings.placeholders import Placeholders, Slot, Text, Values
    from influence.measure.settings.preflight import check_programs_exist, check_side_by_side, unused_options
    from influence.measure.settings.program import ProgramStep, values_for
    from influence.measure.settings.selective import SELECTIVE_KEYS
    from influence.measure.settings.sources import METRIC_KEYS, WALL_TIME, as_columns, declared_metric, sole_objective
    from influence.measure.signals import Interrupted, signals_as_usual
    from influence.measure.tickets import read_tickets
    from influence.measure.watch import ProgramChanged
else:
    __getattr__ = lazy_exports(__name__)
