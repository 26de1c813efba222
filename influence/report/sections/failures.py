"""The failures: the option values that they share, and every failed run under its cause."""

from collections.abc import Iterator, Sequence

from influence.report import charts
from influence.report.analysis.failures import by_cause, failed, failure_sentence, message, output
from influence.report.analysis.subject import Subject, level_texts
from influence.report.document import Block, Figure, Folded, Heading, Items, Listing, Paragraph, code, strong
from influence.report.wording import ENDINGS, counted, series
from influence.space import value_text
from influence.trials import Trial, identity

_MOST_SETTINGS = 24  # of more options, only those that differ from the default are given
_LONGEST_OUTPUT, _SHORTEST_OUTPUT = 2000, 200  # letters
_ALL_OUTPUTS = 400_000


def blocks(subject: Subject) -> Iterator[Block]:
    results = subject.outcome.results
    runs = sorted((run for result in results for run in result.runs), key=lambda run: run.id)
    if not (causes := [[runs[at] for at in cause] for cause in by_cause(runs)]):
        return
    if any(map(failed, results)):
        yield from _patterns(subject)
    lost = [run for cause in causes for run in cause]
    good = {identity(result.configuration) for result in results if result.status == "ok"}
    yield Heading("Every failed run")
    text = f"{counted(len(lost), 'run')} failed{f', in {len(causes):,} ways' * (len(causes) > 1)}."
    if flaky := sum(identity(run.configuration) in good for run in lost):
        text += f" For {flaky:,} of them, other runs of the same configuration succeeded."
    if len(subject.factors) > _MOST_SETTINGS:
        text += " A configuration is given by how it differs from the default."
    yield Paragraph(text)
    room = min(max(_ALL_OUTPUTS // len(set(map(output, lost))), _SHORTEST_OUTPUT), _LONGEST_OUTPUT)
    for cause in causes:
        count = strong(f"{counted(len(cause), 'run')} {ENDINGS[cause[0].status]}")
        messages = list(dict.fromkeys(map(message, cause)))
        title = count + f"{', as in' * (len(messages) > 1)}: {messages[0]}" * bool(messages[0])
        yield Folded(title, list(_runs(subject, cause, room, with_message=len(messages) > 1)))


def _patterns(subject: Subject) -> Iterator[Block]:
    results = subject.outcome.results
    yield Paragraph(failure_sentence(subject.space, results, subject.failure_patterns))
    if found := subject.failure_patterns:
        caption = "The option values that failures share. A constraint that rules them out spares those runs."
        alt = f"Bar chart of failures: {series(f'{one.failed} of {one.tried} for {one.text}' for one in found)}."
        yield Figure("failures", caption, alt, charts.failures(subject))


def _runs(subject: Subject, runs: Sequence[Trial], room: int, *, with_message: bool) -> Iterator[Block]:
    """Runs whose output ends alike share one listing of it."""
    many = len(subject.factors) > _MOST_SETTINGS
    usual = level_texts(subject.space, subject.space.default) if many else {}
    by_output: dict[str, list[str]] = {}
    for run in runs:
        levels = level_texts(subject.space, run.configuration)
        shown = [f"{name}={text}" for name, text in levels.items() if text not in (usual.get(name), value_text(None))]
        line = f"Run {run.id}: {code(', '.join(shown)) if shown else 'the default'}"
        line += f" ({run.detail})" * (with_message and run.detail != runs[0].detail)
        by_output.setdefault(_end(output(run), room), []).append(line)
    for text, lines in by_output.items():
        yield Items(lines)
        yield from [Listing(text)] * bool(text)


def _end(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    cut, _, whole_lines = text[-room:].partition("\n")
    return f"…\n{whole_lines}" if whole_lines else f"…{cut}"
