"""Keeping the result of `tune`, and knowing when the same command has nothing to add to it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from influence.core import stage
from influence.measure import read_tickets, unused_options
from influence.study.earlier import read_earlier
from influence.study.folder.memo import Memo, digest
from influence.study.folder.record import Choices, write_record
from influence.study.setup import Setup

if TYPE_CHECKING:
    from influence.search import Problem
    from influence.study.findings.outcome import Outcome


def keep_outcome(setup: Setup, choices: Choices, problem: Problem, find: Callable[[], Outcome]) -> None:
    """At the end of a search, while the folder is still held."""
    from influence.study.folder.models import write_models

    assert setup.folder
    sources = digest(problem.earlier)
    if setup.file and Memo(setup.folder).recall(*_question(choices)) == sources:  # nothing was run
        return
    with stage("learning the formula"):
        outcome = find()
        write_models(setup.folder, outcome.models)
    write_record(setup.folder, choices, outcome.forecasts, outcome.agreements)
    if setup.file:  # the choices of a study in Python do not say all that steers it
        Memo(setup.folder).keep(sources, *_question(choices))


def is_finished(setup: Setup, choices: Choices) -> bool:
    """Whether these very choices ran to their end on the program as it is now, and the folder still has the result."""
    assert setup.folder
    # What a time limit leaves room for depends on the clock.
    if choices.time or setup.retry_failed or not (sources := Memo(setup.folder).recall(*_question(choices))):
        return False
    if sources != digest(read_earlier(choices.earlier, setup.space, setup.settings.objectives)):
        return False
    with setup.open() as session:  # this puts any change of the study or the program into the journal
        if read_tickets(setup.folder) or not Memo(setup.folder).recall(*_question(choices)):
            return False
        for notice in unused_options(setup.settings, setup.space):
            session.tell(notice)
        session.writer.describe({"ended": True})
    return True


def _question(choices: Choices) -> tuple[object, ...]:
    return "finished", replace(choices, earlier=list(map(os.path.realpath, choices.earlier)))
