"""The main job: search, learn, check the formula's favourites by real runs, and leave the results in a folder."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from influence.api.study import Loop, observe, read_earlier
from influence.core.errors import InfluenceError, listed, located, pick
from influence.core.notices import Notice
from influence.formats.study_file import StudyFile
from influence.measure.journal.reader import Journal
from influence.measure.session import Session
from influence.model.estimator import MOST_TERMS
from influence.model.learners import LEARNERS
from influence.model.text import number_text
from influence.optimize.bounds import narrow
from influence.search.sampling import is_sampler
from influence.search.strategies import check_strategy, needs_budget
from influence.search.strategy import Observation, Problem
from influence.space.option import Configuration
from influence.study.earlier import carried_over
from influence.study.execution import Driver
from influence.study.favourites import fit_models
from influence.study.folder.models import write_models
from influence.study.folder.record import Choices, Forecast, read_record, write_record
from influence.study.leaders import standings
from influence.study.outcome import Outcome, fit_results, of_journal
from influence.study.plan import open_session, until_unchanged
from influence.study.recheck import recheck
from influence.study.search import CHECK, CheckedStrategy
from influence.trials import Request, Result

DEFAULT_BUDGET = 60
_SHORT_HISTORY = 100
_MOST_PLANNED = 1000  # runs that a dry run shows of a plan,
_MOST_SEARCHED = 3  # and of a search, whose later runs follow the results
_NO_RUN = 'Add [run] with command = "...", or pass runs that you made yourself with --from FILE.'

Progress = Callable[[int, str], None]


def choose(study: StudyFile, out: Path, flags: Mapping[str, Any]) -> Choices:
    """Flags win over the study file, and that over what the folder was last tuned with."""
    before = read_record(out)[0] or Choices()
    given = {name: value for name, value in flags.items() if value not in (None, [], {})}
    from_file = {name: value for name, value in study.tune.items() if name != "bounds"}
    gone = [path for path in before.earlier if not os.path.exists(path)]
    if gone and "earlier" not in given:
        Notice("earlier", f"The search goes on without {listed(gone)}.", "If it has moved, name it with --from.").warn()
    kept: dict[str, Any] = {"fix": {}, "earlier": [path for path in before.earlier if path not in gone]}
    choices = replace(before, **(kept | from_file | given))
    choices = replace(choices, where=list(dict.fromkeys([*study.tune["bounds"], *given.get("where", [])])))
    _check_learning(choices)
    if choices.budget is None and needs_budget(choices.strategy):
        return replace(choices, budget=DEFAULT_BUDGET)
    return choices


def _check_learning(choices: Choices) -> None:
    """The learner would complain only once the budget is spent."""
    pick({name: None for name in LEARNERS if name != "hybrid"}, choices.learner, "learner")  # hybrid needs terms
    if (choices.max_terms or 0) > MOST_TERMS:
        raise InfluenceError(f"a formula cannot have {choices.max_terms:,} terms", fix=f"Allow at most {MOST_TERMS}.")


def pose(study: StudyFile, choices: Choices) -> Problem:
    """Check everything that can be checked before a run is spent."""
    if study.settings is None:
        raise InfluenceError("there is no [run]", where=study.path, fix=_NO_RUN)
    check_strategy(choices.strategy, len(study.settings.objectives))
    with located(study.path):
        space, bounds = narrow(study.space, (m.name for m in study.settings.metrics), choices.fix, choices.where)
    problem = Problem(space, tuple(study.settings.objectives), bounds, choices.budget, choices.seed)
    earlier = (seen for path in choices.earlier for seen in read_earlier(path, replace(problem, space=study.space)))
    return replace(problem, earlier=tuple(earlier))


def first_runs(study: StudyFile, choices: Choices) -> list[Configuration]:
    """The configurations that are settled before any result is known."""
    if study.settings is None:
        raise InfluenceError("there is no [run], so a dry run has no commands to show", where=study.path, fix="Add it.")
    most = _MOST_PLANNED if is_sampler(choices.strategy) else _MOST_SEARCHED
    return upcoming(resume(pose(study, choices), choices, [], []), most)


def upcoming(loop: Loop, most: int) -> list[Configuration]:
    """The runs that can be started before another result is known."""
    return [proposal.configuration for proposal in islice(iter(loop.propose, None), most)]


def tune(
    study: StudyFile,
    out: Path,
    choices: Choices,
    *,
    progress: Callable[[int | None], AbstractContextManager[Progress]],
    notify: Callable[[Notice], None],
    jobs: int = 1,
    retry_failed: bool = False,
) -> Outcome:
    """`progress` is given the number of configurations to run, where that is known."""

    def work(study: StudyFile, rechecked: bool) -> Outcome:
        problem = pose(study, choices)
        with open_session(
            study, out, jobs=jobs, seed=choices.seed, retry_failed=retry_failed, notify=notify, bounds=problem.bounds
        ) as session:
            driver, journal = session.driver, session.driver.journal
            write_record(out, choices, read_record(out)[1])
            loop = _take_up(session, problem, choices, rechecked)
            budget = loop.problem.budget
            whole = None if budget is None else study.space.listing(budget)
            with progress(budget if whole is None else len(whole)) as update:
                _drive(driver, loop, update)
            driver.require_success()
            models = fit_results(study.space, driver.results, (*journal.objectives, *journal.metrics), choices)
            forecasts = list(_forecasts(loop.problem, loop.history, choices))
            write_models(out, models)
            write_record(out, choices, forecasts)
        return of_journal(journal, models, choices, forecasts)

    return until_unchanged(study, work)


def _take_up(session: Session, problem: Problem, choices: Choices, rechecked: bool) -> Loop:
    """The search as the journal leaves it. If it has more to do, the leaders must first measure as they did."""
    driver, journal = session.driver, session.driver.journal
    hints = (*problem.earlier, *_earlier_revision(journal, problem))
    problem = replace(problem, earlier=hints, repeatable=driver.repeatable)
    if problem.budget is not None:  # a search for the slowest has done little to find the fastest
        spent = sum(result.runs[0].id <= journal.revision.other_goal for result in journal.results)
        problem = replace(problem, budget=problem.budget + spent)
        driver.expect(problem.budget or 0)
    if driver.repeatable and journal.results and not rechecked:
        due = journal.header["suspect"] or driver.pending or resume(problem, choices, driver.results, []).propose()
        if due:
            recheck(session, problem)
    return resume(problem, choices, driver.results, driver.pending)


def _earlier_revision(journal: Journal, problem: Problem) -> list[Observation]:
    """The runs of the latest revision that got far. Those of several would not be on one scale."""
    name = problem.metrics[0].name
    others = [old for old in journal.revisions if old is not journal.revision]
    sizes = [sum(result.status == "ok" and bool(result.values(name)) for result in old.results) for old in others]
    chosen = next((old for old, size in zip(others[::-1], sizes[::-1], strict=True) if size > max(sizes) / 2), None)
    return carried_over(map(observe, chosen.results), chosen.space, problem.space) if chosen else []


def _drive(driver: Driver, loop: Loop, update: Progress) -> None:
    """Measure what the loop proposes, and tell it the results."""
    note, noted = "", -math.inf

    def refresh() -> None:
        # Ranking reads the whole history, which a table's replay cannot afford after every run.
        nonlocal note, noted
        history = loop.history
        if len(history) < _SHORT_HISTORY or time.monotonic() > noted + 1:
            note, noted = _standing(loop.problem, history), time.monotonic()
        update(sum(seen.runs > 0 for seen in history), note)

    def next_request() -> Request | None:
        if (proposal := loop.propose()) is None:
            return None
        return Request(proposal.configuration, proposal.purpose, proposal.again, proposal.cutoff)

    def on_result(result: Result) -> None:
        if loop.problem.space.is_valid(result.configuration):
            loop.record(observe(result))
        refresh()

    refresh()
    driver.run(next_request, on_result)


def resume(problem: Problem, choices: Choices, results: list[Result], pending: list[Request]) -> Loop:
    """Runs outside what `--fix` and `--where` now allow still inform the search, but cost none of its budget."""
    valid = problem.space.valid(problem.space.encode(result.configuration for result in results))
    outside = (observe(result) for result, inside in zip(results, valid, strict=True) if not inside)
    problem = replace(problem, earlier=(*problem.earlier, *outside))
    loop = Loop(problem, CheckedStrategy(choices.strategy, problem, **choices.learning))
    for result, inside in zip(results, valid, strict=True):
        if inside:
            loop.record(observe(result))
    for request in pending:
        if problem.space.is_valid(request.configuration):
            loop.start(request.configuration, request.purpose)
    return loop


def _standing(problem: Problem, history: list[Observation]) -> str:
    notes = []
    if winner := standings(problem, history).winner:
        about = "about " if winner.estimated else ""
        notes.append(f"best {about}{number_text(winner.value)} {problem.metrics[0].unit}".strip())
    if failed := sum(seen.status in ("failed", "timeout") for seen in history):
        notes.append(f"{failed} failed")
    return ", ".join(notes)


def _forecasts(problem: Problem, history: list[Observation], choices: Choices) -> Iterator[Forecast]:
    """What the formula of the search's runs alone says of the configurations that were run to check it."""
    checked = [seen.configuration for seen in history if seen.purpose == CHECK]
    searched = [seen for seen in history if seen.purpose != CHECK]
    if not checked:
        return
    for model in fit_models(problem.space, searched, problem.metrics[:1], problem.seed, **choices.learning).values():
        rows = problem.space.encode(checked)
        for configuration, *values in zip(checked, model.predict_codes(rows), *model.interval_codes(rows), strict=True):
            low, high = (float(end) if math.isfinite(end) else None for end in values[1:])
            yield Forecast(configuration, float(values[0]), low, high)
