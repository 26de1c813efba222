"""What `tune` prints at its end with --full, and with --json."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from influence.model import terms_text
from influence.optimize import Candidate
from influence.report.analysis.failures import failed
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Heading, Listing, Paragraph, Warnings
from influence.report.render.text import render_text
from influence.report.sections import answer, formula, spending
from influence.report.sections.across import aim_facts
from influence.report.sections.changes import change_facts
from influence.report.sections.leaders import leader_tables
from influence.report.terminal.fit import ranking_facts
from influence.report.wording import candidate_facts
from influence.study import Finding, Outcome

_LEADING_TERMS = 8


def summary(outcome: Outcome) -> str:
    """The answer, the leaders with predicted beside measured, the leading terms and the warnings."""
    return render_text(_blocks(Subject(outcome)))


def _blocks(subject: Subject) -> Iterator[Block]:
    yield from answer.blocks(subject)
    yield Paragraph(f"The formula. {formula.reading(subject.model)}")
    yield Listing(terms_text(subject.model, _LEADING_TERMS, how="influence explain lists every term."))
    yield from leader_tables(subject)
    if subject.outcome.notices:
        yield Heading("Warnings")
        yield Warnings(list(dict.fromkeys(subject.outcome.notices)))


def outcome_facts(outcome: Outcome) -> dict[str, Any]:
    metric = outcome.metric.name

    def finding(one: Finding) -> dict[str, Any]:
        def leader(found: Candidate | None) -> dict[str, Any] | None:
            if found is None:
                return None
            runs = {"metrics": found.measured | found.unadjusted, "repeats": found.runs, "estimated": found.estimated}
            return candidate_facts(found, metric) | runs | {"configuration": one.chosen(found, outcome.space)}

        gain = one.speed_up
        return {
            "inputs": one.inputs,
            "best": leader(one.best),
            "default": leader(one.default),
            "speedup": gain and gain.ratio,
            "speedup_interval": [gain.low, gain.high] if gain and gain.low is not None else None,
            "verdict": one.verdict,
            "ending": one.ending,
            "shortfall": one.shortfall,
            "final": one.final,
            "changes": change_facts(one, outcome.metric),
            **{name: list(map(leader, getattr(one, name))) for name in ("leaders", "ties", "front")},
        }

    return {
        "measurements": len(outcome.results),
        "runs": len(outcome.measurements),
        "failed": sum(map(failed, outcome.results)),
        "stopped": sum(result.status == "stopped" for result in outcome.results),
        "machine_seconds": spending.machine_seconds(outcome),
        "repaid_after": spending.repaid_after(outcome),
        "metric": metric,
        **finding(outcome.finding),
        "by_input": [finding(one) for one in outcome.findings if one.inputs],
        **aim_facts(outcome),
        "cv_error_pct": outcome.model.cv_error_pct_,
        **ranking_facts(outcome.model),
        "machine": outcome.model.machine_ and asdict(outcome.model.machine_),
        "folder": outcome.folder,
    }
