"""One winner for several inputs: what it loses on each of them, or what the cheap ones did for the target."""

from collections.abc import Iterator
from typing import Any

from influence.report.analysis.subject import Subject
from influence.report.document import Cell, TextTable
from influence.report.wording import assignments, candidate_facts, counted, percent, times
from influence.study import Finding, Loss, Outcome


def aim_facts(outcome: Outcome) -> dict[str, Any]:
    """What `--json` adds for a study with inputs."""
    finding, name = outcome.finding, outcome.metric.name
    losses = [
        {"inputs": loss.inputs, "ratio": loss.ratio, "tried": loss.tried}
        | {"winner": candidate_facts(loss.winner, name), "best_known": candidate_facts(loss.best, name)}
        for loss in finding.losses
    ]
    return {"across": finding.across, "target": finding.inputs if finding.is_target else None, "losses": losses}


def scope(finding: Finding) -> str:
    """Whose winner it is, to follow "the best configuration"."""
    if finding.across != "each":
        return f" across {counted(len(finding.losses), 'input')}" if finding.losses else " on every input"
    return f" for {assignments(finding.inputs)}" if finding.inputs else ""


def largest_loss(subject: Subject) -> Iterator[str]:
    losses = subject.outcome.finding.losses
    if not (behind := [loss for loss in losses if _gap(subject, loss)]):
        yield from ["On each input it is also the best known."] * bool(losses)
        return
    by_ratio = all(loss.ratio for loss in behind)
    loss = max(behind, key=lambda one: (one.ratio or 0) if by_ratio else _gap(subject, one))
    size = f"{_ratio_text(loss.ratio)} worse than" if loss.ratio else f"{_gap(subject, loss):.3g} behind"
    lucky = ", which had one run" * (loss.best.runs == 1 and subject.model.machine_ is not None)
    yield f"It loses most with {assignments(loss.inputs)}, where it is {size} the best known{lucky}."


def loss_cell(subject: Subject, loss: Loss) -> Cell:
    if not (gap := _gap(subject, loss)):
        return Cell("none", 0)
    return Cell(_ratio_text(loss.ratio), loss.ratio) if loss.ratio else Cell(f"{gap:.3g}", gap)


def _ratio_text(ratio: float) -> str:
    return percent(100 * (ratio - 1)) if ratio < 1.5 else times(ratio)


def _gap(subject: Subject, loss: Loss) -> float:
    return abs(loss.winner.measured[subject.metric.name] - loss.best.measured[subject.metric.name])


def effort(subject: Subject) -> TextTable:
    """Where the runs of a study with a target went, and whether each input's best holds there."""
    outcome, name, key = subject.outcome, subject.metric.name, subject.space.key
    target, total = outcome.finding, sum(run.seconds for run in outcome.measurements)
    known = {key(result.configuration): result for result in outcome.results}
    rows: list[list[str | Cell]] = []
    for finding in outcome.by_input:
        results = [one for one in outcome.results if finding.inputs.items() <= one.configuration.items()]
        share = 100 * sum(run.seconds for one in results for run in one.runs) / (total or 1)
        moved = finding.best and known.get(key(finding.best.configuration | target.inputs))
        verdict = Cell("not run there" if moved is None else "did not finish")
        if finding.best and target.best and finding.best.configuration | target.inputs == target.best.configuration:
            verdict = Cell("the winner")
        elif moved and moved.status == "ok" and target.best:
            own, best = moved.medians[name], target.best.measured[name]
            ratio = subject.metric.times_worse(own, best)
            verdict = Cell(f"{own:.3g}" + (f", {times(ratio)} worse" if ratio and ratio >= 1.005 else ""))
        where = assignments(finding.inputs) + " (the target)" * finding.is_target
        rows.append([where, Cell(str(len(results)), len(results)), Cell(percent(share) if total else ""), verdict])
    header = ("input", "configurations", "share of the time", "its best, at the target")
    return TextTable(header, rows, "The other inputs were run only for what they tell about the target.")
