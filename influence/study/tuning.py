"""The main job: search, verify the formula's predictions by real runs, and settle the winner."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

from influence.core import InfluenceError, Notice, duration_text
from influence.measure import Journal
from influence.model import amount_text
from influence.search import Problem, StrategyLike
from influence.study.earlier import earlier_revision
from influence.study.findings.favourites import fit_models
from influence.study.findings.leaders import standings
from influence.study.folder.record import Choices
from influence.study.loop.clock import Clock, TimeIsUp
from influence.study.loop.execution import Execution
from influence.study.loop.state import Loop
from influence.study.pacing import PacedSearch
from influence.study.recheck import recheck
from influence.study.search import Search
from influence.trials import FAILED, Result

Searching = Search | PacedSearch


class Progress(Protocol):
    def __call__(
        self, total: int | None, *, clock: Clock | None = None
    ) -> AbstractContextManager[Callable[[int, str], None]]:
        """Given the amount of work and any time limit, it yields a function that hears how much is done."""


_RESTING = 20  # times as long as the last ranking for the progress took


def search_for(
    loop: Loop, problem: Problem, strategy: StrategyLike, choices: Choices, *, reports: bool = False
) -> Searching:
    """The search as the journal leaves it. If the study `reports` at its end, a time limit keeps room for that."""
    journal = loop.journal
    problem = replace(problem, earlier=(*problem.earlier, *earlier_revision(journal, problem)))
    if problem.budget is not None:
        problem = replace(problem, budget=problem.budget + _spent_on_other_goal(journal))

    def make(problem: Problem) -> Search:
        return Search(problem, strategy, loop.history, **choices.learning)

    def fit(history: Sequence[Result]) -> object:
        return fit_models(journal.space, history, journal.metrics, problem.seed, **choices.learning)

    return PacedSearch(problem, loop.clock, make, fit if reports else None) if loop.clock.limited else make(problem)


def _spent_on_other_goal(journal: Journal) -> int:
    """A search for the slowest has done little to find the fastest."""
    return sum(result.runs[0].id <= journal.revision.other_goal for result in journal.results)


def tune(execution: Execution, make_search: Callable[[], Searching], progress: Progress, *, trusted: bool) -> None:
    """Run a search to its end. Unless the journal is `trusted`, its leaders must first measure as they did."""
    loop, notify = execution.loop, execution.session.notify
    clock, last = loop.clock, loop.journal.last_id
    loop.writer.describe(clock.reading)
    try:
        _search(execution, make_search, progress, trusted)
    except TimeIsUp:
        message = "The time was up before the last runs had ended, so the result is without them."
        notify(Notice("time-up", message, execution.close() or "A larger --time goes on from here."))
    if not clock.limited:
        return
    clock.stop()
    loop.writer.describe(clock.reading)
    if not loop.succeeded:
        cause = f"no run finished in a time of {duration_text(clock.limit)}"
        raise InfluenceError(cause, fix="Give the study more time: enough for twenty runs or so.")
    if loop.journal.last_id == last and clock.used > clock.limit / 2:
        message = (
            f"Nothing was run: the study has used {duration_text(clock.used)} of its {duration_text(clock.limit)}."
        )
        notify(Notice("time-used", message, "The time counts in all, so give a larger one to go on."))


def _search(execution: Execution, make_search: Callable[[], Searching], progress: Progress, trusted: bool) -> None:
    loop, search = execution.loop, make_search()
    problem = search.problem
    loop.writer.describe({"planned": problem.budget or 0})
    if loop.repeatable and loop.journal.results and not trusted:
        if loop.journal.header["suspect"] or loop.busy or search.propose(loop.history):
            recheck(execution, problem)
        search = make_search()
    whole = None if problem.budget is None else problem.space.listing(problem.budget)
    total, due, tenth = problem.budget if whole is None else len(whole), -math.inf, -1

    def show(_: object = None) -> None:
        # Ranking reads the whole history, which a quick program cannot afford after every run.
        nonlocal due, tenth
        began, reached = time.monotonic(), 10 * len(loop.journal.by_identity) // (total or 100)
        if began > due or reached > tenth:
            history = search.within(loop.history)
            update(sum(seen.attempts > 0 for seen in history), _standing(problem, history))
            due, tenth = began + _RESTING * (time.monotonic() - began), reached

    clock = loop.clock if loop.clock.limited else None
    with progress(total, clock=clock) as update:
        show()
        execution.run(search.propose, show)
        due = -math.inf
        show()


def _standing(problem: Problem, history: Sequence[Result]) -> str:
    metric, notes = problem.metrics[0], []
    table = standings(problem, history)
    if winner := table.winner and table.reported(table.winner):
        notes.append(f"best {'about ' * winner.estimated}{amount_text(winner.medians[metric.name], metric)}")
    if failed := sum(seen.status in FAILED for seen in history):
        notes.append(f"{failed} failed")
    if stopped := sum(seen.status == "stopped" for seen in history):
        notes.append(f"{stopped} cut short")
    return ", ".join(notes)
