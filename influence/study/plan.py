"""Measuring every configuration of a plan."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path

from influence.core import InfluenceError, Metric, Notice, listed, located
from influence.formats import read_configurations
from influence.measure import Journal, ProgramChanged
from influence.model import amount_text
from influence.search import Problem
from influence.space import Configuration, Space
from influence.study.loop.execution import Execution
from influence.study.recheck import recheck
from influence.study.setup import Setup
from influence.study.tuning import Progress
from influence.trials import Identity, Purpose, Result, Trial, identity


def read_plan(space: Space, path: Path) -> tuple[list[Configuration], list[Notice]]:
    """The distinct configurations of a plan. One that is not valid is refused before anything runs."""
    plan = read_configurations(path, space)
    matrix = space.settle(plan.matrix)
    configurations, valid = space.decode(matrix), space.valid(matrix)
    if not valid.all():
        row = int(valid.argmin())
        with located(plan.where(row)):
            space.accept({name: value for name, value in configurations[row].items() if value is not None})
            cause = f"this configuration breaks {listed(space.violations(configurations[row]))}"
            raise InfluenceError(cause, fix="Fix or delete the row; `influence sample` writes valid plans.")
    distinct = list({identity(configuration): configuration for configuration in configurations}.values())
    notices = list(plan.notices)
    if twice := len(configurations) - len(distinct):
        message = f"Rows of the plan that repeat an earlier row are measured once: {twice}."
        notices.append(Notice("plan-repeats", message, "Set repeats in [run] to measure again."))
    return distinct, notices


def measure_plan(setup: Setup, path: Path, progress: Progress) -> Journal:
    """Measure what the journal lacks of a plan, and all of it again if the program changes meanwhile."""
    while True:
        plan, notices = read_plan(setup.space, path)
        for notice in notices:
            setup.notify(notice)
        try:
            with setup.execute() as execution:
                journal = execution.loop.journal
                if journal.header["suspect"]:
                    recheck(execution, Problem(setup.space, journal.objectives))
                _run(execution, plan, progress)
            return journal
        except ProgramChanged:
            setup = setup.reread()


def _run(execution: Execution, plan: Sequence[Configuration], progress: Progress) -> None:
    loop = execution.loop
    wanted, begun = set(map(identity, plan)), {identity(result.configuration) for result in loop.history}
    loop.writer.describe({"planned": len(wanted | begun)})
    tally = _Tally(loop.journal.objectives[0], loop.settings.repeats, wanted)
    for result in filter(None, map(loop.result, plan)):
        tally.count(result)

    for configuration in (one for one in plan if identity(one) not in begun):
        loop.queue(Trial(configuration, purpose=Purpose.PLAN))

    def show(trial: Trial) -> None:
        if result := loop.result(trial.configuration):
            tally.count(result)
        update(*tally.standing)

    with progress(len(plan) * loop.settings.repeats) as update:
        update(*tally.standing)
        execution.run(None, show)


class _Tally:
    """Progress in runs: with interleaved repeats, no configuration finishes before the last round."""

    def __init__(self, metric: Metric, repeats: int, wanted: Collection[Identity]) -> None:
        self._metric, self._repeats = metric, repeats
        self._settled = dict.fromkeys(wanted, 0)
        self._total = 0
        self._costs: dict[Identity, float] = {}
        self._best = math.inf

    def count(self, result: Result) -> None:
        if (key := identity(result.configuration)) not in self._settled:
            return
        settled = self._repeats if result.status != "pending" else min(result.attempts, self._repeats - 1)
        self._total += settled - self._settled[key]
        self._settled[key] = settled
        value, before = result.value(self._metric.name) if result.status == "ok" else None, self._costs.get(key)
        self._costs[key] = cost = math.inf if value is None else self._metric.sign * value
        # A repeat can make the best worse.
        self._best = min(self._costs.values()) if cost > self._best == before else min(self._best, cost)

    @property
    def standing(self) -> tuple[int, str]:
        if self._best == math.inf:
            return self._total, ""
        return self._total, f"best {amount_text(self._metric.sign * self._best, self._metric)}"
