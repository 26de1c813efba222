"""Before a study goes on, its leaders are built and measured again: file names cannot reveal every change."""

from collections.abc import Sequence
from dataclasses import replace

from influence.core import InfluenceError, Metric, Notice, listed, stage
from influence.measure import ProgramChanged, Scaling
from influence.search import Problem
from influence.study.change_detection import RUNS, Pair, agrees, judge
from influence.study.findings.leaders import standings
from influence.study.loop.execution import Execution
from influence.trials import Result, Trial, identity, index_runs

_LEADERS = 3


@stage("running the leaders again")
def recheck(execution: Execution, problem: Problem) -> None:
    """Raises ProgramChanged, with a new revision begun, if they now differ by more than a common factor."""
    session, journal = execution.session, execution.loop.journal
    if not execution.loop.repeatable or not (chosen := _chosen(journal.results, problem)):
        return
    # The machine's speed is not known for the new runs, so they are held against the old ones as measured.
    chosen, measured = (
        [journal.by_identity[identity(one.configuration)] for one in chosen],
        journal.by_identity.values(),
    )
    repeated = [result for result in measured if result.status == "ok" and len(result.counted) > 1]
    configurations = [result.configuration for result in chosen]
    runs = execution.rerun(configurations, rebuild=True)
    if agrees(_pairs(chosen, runs), repeated, problem.metrics):
        _close(execution, [], Scaling(runs[0].id, {}))
        return
    for _ in range(RUNS - 1):
        runs += execution.rerun(configurations, rebuild=False)
        if all(run.status != "ok" for run in runs):
            raise _all_failed(runs[-1], journal.path.parent)
    pairs = _pairs(chosen, runs)
    verdict = judge(pairs, repeated, problem.metrics, journal.metrics)
    if verdict.changed:
        session.revisions.begin(_reason(pairs, problem.metrics[0]), [run.id for run in runs])
        raise ProgramChanged(measured=True)
    _close(execution, runs, Scaling(min(run.id for run in runs), verdict.factors))
    if factors := [
        f"{verdict.factors[m.name]:.3g} times the {m.name}" for m in problem.metrics if m.name in verdict.factors
    ]:
        message = f"Measured again, the leaders all give about {listed(factors)}, which may be the machine's doing."
        advice = "The earlier runs count as estimates, scaled by that factor; measurements.csv has them as measured."
        session.tell(Notice("speed-changed", message, advice))


def _close(execution: Execution, counted: Sequence[Trial], scaling: Scaling) -> None:
    loop = execution.loop
    with execution.session.signals.held():
        loop.writer.close_recheck([run.id for run in counted], scaling)
        loop.writer.describe({"suspect": ""})
    loop.reread()
    loop.take_up()


def _chosen(results: Sequence[Result], problem: Problem) -> list[Result]:
    """Leaders tend to share their settings, so one from the middle shows whether all else has moved with them."""
    table = standings(replace(problem, across="each"), [result for result in results if not result.estimated])
    ranking = list(table.ranking or table.contest.measured)
    default = [one for one in ranking if one.configuration == problem.space.default and len(one.counted) > 1]
    chosen = [*ranking[:_LEADERS], *ranking[len(ranking) // 2 :][:1], *default]
    return list({identity(result.configuration): result for result in chosen}.values())


def _pairs(before: Sequence[Result], runs: Sequence[Trial]) -> list[Pair]:
    now = index_runs(runs)
    return [(result, now[identity(result.configuration)]) for result in before]


def _reason(pairs: Sequence[Pair], metric: Metric) -> str:
    if any(now.status != "ok" for _, now in pairs):
        return "configurations that had succeeded now fail, so the program has changed"
    old, new = (", ".join(f"{pair[side].value(metric.name):.3g}" for pair in pairs) for side in (0, 1))
    return f"the program has changed: configurations whose {metric.label} was {old} now give {new}"


def _all_failed(run: Trial, out: object) -> InfluenceError:
    """A licence server that is down looks the same, so it is no reason to give up the earlier runs."""
    last = str(run.extra.get("output", "")).strip().rpartition("\n")[2]
    cause = f"the configurations that led the study all fail now: {run.detail}" + (f" ({last})" if last else "")
    fix = (
        "Nothing is lost: fix that, then run the same command again. "
        f"If they are no longer meant to work, choose another --out folder and add --from {out}."
    )
    return InfluenceError(cause, where=out, fix=fix)
