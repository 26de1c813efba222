"""What `tune` prints at its end unless asked for all: as much of the answer as fits one screen."""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

from influence.measure import JOURNAL
from influence.report.analysis.failures import failed
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Heading, Listing, Paragraph, Warnings, code
from influence.report.ranking import ranking_text
from influence.report.render.text import render_text
from influence.report.sections import answer, spending
from influence.report.sections.changes import sentence
from influence.report.sections.leaders import changes, front_table, other_answers
from influence.report.sections.machine import adjustment, nothing_matters
from influence.report.sections.trust import trust_sentences
from influence.report.sections.what_matters import leading_options, what_matters
from influence.report.wording import counted, is_adjusted, series
from influence.study import Outcome

_SHORTEST, _TALLEST = 24, 44  # lines of a screen
_AFTER = 3  # lines for the report's path and the prompt
_FRONT_ROWS = 4  # with several objectives the trade-off is the answer, so some of it is always shown
# The order in which the parts grow.
_PARTS = ("spending", "warnings", "others", "settings", "failures", "influence", "machine")

Wordings = Sequence[Sequence[Block]]  # of one part, the shortest first


def brief(outcome: Outcome) -> str:
    """The winner, how sure it is, what matters and the next command. Each part is as long as the others leave room."""
    parts = _parts(Subject(outcome))
    room = min(max(shutil.get_terminal_size().lines, _SHORTEST), _TALLEST) - _AFTER
    chosen = {name: wordings[0] for name, wordings in parts.items()}
    text = render_text(chain(*chosen.values()))
    for step in (1, 2):
        for name in _PARTS:
            for wording in parts[name][step : step + 1]:
                longer = render_text(chain(*(chosen | {name: wording}).values()))
                if longer.count("\n") < room:
                    chosen[name], text = wording, longer
    return text if text.count("\n") < room else text.replace("\n\n", "\n")


def _parts(subject: Subject) -> dict[str, Wordings]:
    adjusted = [Paragraph("Values are adjusted for the machine's drift.")] * is_adjusted(subject.model)
    winner, *settings = answer.best(subject)
    return {
        "winner": [[*nothing_matters(subject), winner]],
        "settings": _settings(subject, settings),
        "others": _others(subject),
        "spending": [[], list(spending.blocks(subject.outcome))],
        "machine": [adjusted, list(adjustment(subject))],
        "failures": [[], list(answer.failures(subject))],
        "influence": [
            [Paragraph(ranking_text(subject.model))],
            list(leading_options(subject)),
            list(what_matters(subject)),
        ],
        "trust": [[Paragraph(next(trust_sentences(subject)))]],
        "warnings": _warnings(subject),
        "next": [list(_next(subject.outcome))],
    }


def _settings(subject: Subject, blocks: Sequence[Block]) -> Wordings:
    finding = subject.outcome.finding
    best, default = (finding.best or finding.default).configuration, finding.default.configuration
    changed = changes(subject, best, default, "")
    short = list(sentence(subject)) or [Paragraph(f"It differs from the default in {code(changed)}.")] * bool(changed)
    return [short, list(takewhile(lambda block: not isinstance(block, Listing), blocks)), blocks]


def _others(subject: Subject) -> Wordings:
    count = 0 if subject.outcome.finding.stands_alone else len(subject.outcome.findings) - 1
    short = [Paragraph(f"The report has the best for {counted(count, 'other setting')} of the inputs.")] * bool(count)
    several = len(subject.outcome.objectives) > 1 and subject.outcome.finding.front
    front = [front_table(subject, _FRONT_ROWS)] if several else []
    return [[*front, *short], list(other_answers(subject))]


def _warnings(subject: Subject) -> Wordings:
    if not (notices := list(dict.fromkeys(subject.outcome.notices))):
        return [[]]
    kinds = series((code(kind) for kind in dict.fromkeys(notice.kind for notice in notices)), 4)
    named = Paragraph(f"Read the report's {counted(len(notices), 'warning')}: {kinds}.")
    heading = Heading("Warnings")
    return [[named], [heading, Warnings([replace(one, advice="") for one in notices])], [heading, Warnings(notices)]]


def _next(outcome: Outcome) -> Iterator[Block]:
    """Commands that repeat `tune` are given in words, as they must keep the user's own flags."""
    finding, budget = outcome.finding, outcome.provenance.get("tune", {}).get("budget")
    if outcome.folder is None or not (outcome.folder / JOURNAL).exists():  # the next step is to run its plan
        return
    if finding.best is None:
        retry = "fix what the report shows under Failures, and add --retry-failed"
        yield Paragraph(f"Next, {retry if any(map(failed, outcome.results)) else 'loosen the bounds'}.")
        return
    several = len(outcome.findings) > 1 and not finding.stands_alone
    name = "rule.py" if several else "best.sh" if finding.best.command else "best.json"
    surer = budget and finding.ending == "spent" and f", or run the same command with -n {2 * budget} to be surer"
    yield Paragraph(f"Next, export the answer{surer or ''}:")
    yield Listing(shlex.join(["influence", "export", str(outcome.folder), "-o", name]))
