"""The search: its progress, the leaders, the front, and the failures."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice

from influence.report import plots
from influence.report.analysis.failures import failure_sentence, kinds, message, output, patterns
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Cell, Figure, Folded, Heading, Listing, Paragraph, TextTable, code
from influence.report.sections.leaders import changes, leader_tables
from influence.report.wording import ENDINGS, amount, counted, series
from influence.trials import Result

_MOST_FRONTS = 3
_MOST_CAUSES = 6
_LONGEST_OUTPUT = 2000


def blocks(subject: Subject) -> Iterator[Block]:
    if subject.outcome.results:
        yield from _course(subject)
    else:
        yield Paragraph("A model alone holds no search. These are its best configurations.")
    yield from leader_tables(subject)
    yield from _failures(subject)


def _course(subject: Subject) -> Iterator[Block]:
    outcome, metric = subject.outcome, subject.metric
    finding, results = outcome.finding, outcome.results
    text = f"The study tried {counted(len(results), 'configuration')} in {counted(len(outcome.measurements), 'run')}."
    alt = f"Plot of {metric.name} for {counted(len(results), 'configuration')} in order"
    if finding.best:
        at = 1 + [result.configuration for result in results].index(finding.best.configuration)
        text += f" The best was number {at:,}."
        alt += f". The best, {amount(finding.best.measured[metric.name], metric)}, is number {at:,}"
    if stopped := sum(result.status == "stopped" for result in results):
        text += f" {stopped:,} were stopped early, once they could no longer win."
    yield Paragraph(text)
    caption = "Each configuration in the order it was first run, and the best so far."
    if any(check.configuration in finding.ranked for check in finding.checks):
        caption += " A check was run because the formula favoured it."
    if len(finding.ranked) < sum(result.status == "ok" for result in results):
        caption += " Those with other inputs, or that break a condition, do not compete."
    yield Figure("progress", caption, f"{alt}.", partial(plots.progress, subject))
    if finding.best:
        caption = "The leaders and the default: every repeat, beside the prediction with its 90% interval."
        alt = f"Dot plot of measured and predicted {metric.name} for {counted(len(finding.leaders), 'leader')}."
        yield Figure("leaders", caption, alt, partial(plots.leaders, subject))
    pairs = combinations((objective.name for objective in outcome.objectives), 2) if finding.front else ()
    for first, second in islice(pairs, _MOST_FRONTS):
        caption = (
            f"{code(second)} against {code(first)}. On the Pareto front, no metric improves without another's loss."
        )
        alt = f"Scatter plot of {second} against {first}, with {len(finding.front):,} points on the Pareto front."
        yield Figure(f"front-{first}-{second}", caption, alt, partial(plots.front, subject, first, second))


def _failures(subject: Subject) -> Iterator[Block]:
    results = subject.outcome.results
    if not (causes := [[results[at] for at in kind] for kind in kinds(results)]):
        return
    yield Heading("Failures")
    yield Paragraph(failure_sentence(subject.space, results))
    if found := patterns(subject.space, results):
        caption = "The option values that failures share. A constraint that rules them out spares those runs."
        alt = f"Bar chart of failures: {series(f'{one.failed} of {one.tried} for {one.text}' for one in found)}."
        yield Figure("failures", caption, alt, partial(plots.failures, subject))
    common, default = causes[:_MOST_CAUSES], subject.outcome.finding.default.configuration

    def row(cause: list[Result]) -> list[str | Cell]:
        example = changes(subject, cause[0].configuration, default, "(the default)")
        return [Cell(f"{len(cause):,}", len(cause)), ENDINGS[cause[0].status], message(cause[0]), example]

    cut = f" These are the {_MOST_CAUSES} most common of {len(causes):,} ways." * (len(causes) > len(common))
    header = ("count", "outcome", "message", "an example differs from the default in")
    yield TextTable(header, list(map(row, common)), f"How they failed.{cut}")
    if outputs := [Listing(text[-_LONGEST_OUTPUT:]) for cause in common if (text := output(cause[0]))]:
        yield Folded("Tracebacks" if subject.outcome.from_python else "What the program wrote", outputs)
