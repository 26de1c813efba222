"""The main job: search, check the formula's favourites by real runs, and settle the winner."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from influence.measure import Journal
from influence.model import amount_text
from influence.search import Problem, StrategyLike
from influence.study.earlier import earlier_revision
from influence.study.findings.leaders import standings
from influence.study.folder.record import Choices
from influence.study.loop.execution import Execution
from influence.study.loop.state import Loop
from influence.study.recheck import recheck
from influence.study.search import Search
from influence.trials import FAILED, Result

Progress = Callable[[int | None], AbstractContextManager[Callable[[int, str], None]]]
"""Given the amount of work, it yields a function that hears how much is done, with a note."""

_SHORT_HISTORY = 100


def search_for(loop: Loop, problem: Problem, strategy: StrategyLike, choices: Choices) -> Search:
    """The search as the journal leaves it."""
    journal = loop.journal
    problem = replace(problem, earlier=(*problem.earlier, *earlier_revision(journal, problem)))
    if problem.budget is not None:
        problem = replace(problem, budget=problem.budget + _spent_on_other_goal(journal))
    return Search(problem, strategy, loop.history, **choices.learning)


def _spent_on_other_goal(journal: Journal) -> int:
    """A search for the slowest has done little to find the fastest."""
    return sum(result.runs[0].id <= journal.revision.other_goal for result in journal.results)


def tune(execution: Execution, make_search: Callable[[], Search], progress: Progress, *, trusted: bool) -> None:
    """Run a search to its end. Unless the journal is `trusted`, its leaders must first measure as they did."""
    loop, search = execution.loop, make_search()
    problem = search.problem
    loop.writer.describe({"planned": problem.budget or 0})
    if loop.repeatable and loop.journal.results and not trusted:
        if loop.journal.header["suspect"] or loop.busy or search.propose(loop.history):
            recheck(execution, problem)
        search = make_search()
    whole = None if problem.budget is None else problem.space.listing(problem.budget)
    note, noted = "", -math.inf

    def show(_: object = None) -> None:
        # Ranking reads the whole history, which a table's replay cannot afford after every run.
        nonlocal note, noted
        history = search.within(loop.history)
        if len(history) < _SHORT_HISTORY or time.monotonic() > noted + 1:
            note, noted = _standing(problem, history), time.monotonic()
        update(sum(seen.attempts > 0 for seen in history), note)

    with progress(problem.budget if whole is None else len(whole)) as update:
        show()
        execution.run(search.propose, show)


def _standing(problem: Problem, history: Sequence[Result]) -> str:
    metric, notes = problem.metrics[0], []
    table = standings(problem, history)
    if winner := table.winner and table.reported(table.winner):
        notes.append(f"best {'about ' * winner.estimated}{amount_text(winner.medians[metric.name], metric)}")
    if failed := sum(seen.status in FAILED for seen in history):
        notes.append(f"{failed} failed")
    return ", ".join(notes)
