"""The search: its progress, the leaders and the front."""

from collections.abc import Iterator
from itertools import combinations, islice

from influence.report import charts
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Figure, Paragraph, code
from influence.report.sections.leaders import leader_tables
from influence.report.wording import amount, counted

_MOST_FRONTS = 3


def blocks(subject: Subject) -> Iterator[Block]:
    if subject.outcome.results:
        yield from _course(subject)
    else:
        yield Paragraph("A model alone holds no search. These are its best configurations.")
    yield from leader_tables(subject)


def _course(subject: Subject) -> Iterator[Block]:
    outcome, metric = subject.outcome, subject.metric
    finding, results = outcome.finding, outcome.results
    text = f"The study tried {counted(len(results), 'configuration')} in {counted(len(outcome.measurements), 'run')}."
    alt = f"Plot of {metric.name} for {counted(len(results), 'configuration')} in order"
    if finding.best and not finding.losses:
        at = 1 + [result.configuration for result in results].index(finding.best.configuration)
        text += f" The winner was number {at:,}."
        alt += f". The best, {amount(finding.best.measured[metric.name], metric)}, is number {at:,}"
    if stopped := sum(result.status == "stopped" for result in results):
        text += f" It cut {stopped:,} short, for which only a lower bound is known."
    yield Paragraph(text)
    caption = "Each configuration in the order it was first run, and the best so far."
    if any(check.configuration in finding.ranked for check in finding.checks):
        caption += " A verification run is of a configuration that the formula predicted to be best."
    if stopped and finding.across == "each":
        caption += " One that was cut short would have lain above its mark."
    if len(finding.ranked) < sum(result.status == "ok" for result in results):
        caption += " Those with other inputs, or that break a condition, do not compete."
    if finding.across != "each":
        caption = "Each configuration in the order it was first run, against the best known on its input."
    yield Figure("progress", caption, f"{alt}.", charts.progress(subject))
    if finding.best:
        caption = "The leaders and the default: every repeat, beside the prediction with its 90% interval."
        if finding.passes:
            caption = "The leaders and the default: every pass over the inputs, beside the prediction."
        alt = f"Dot plot of measured and predicted {metric.name} for {counted(len(finding.leaders), 'leader')}."
        yield Figure("leaders", caption, alt, charts.leaders(subject))
    pairs = combinations((objective.name for objective in outcome.objectives), 2) if finding.front else ()
    for first, second in islice(pairs, _MOST_FRONTS):
        caption = (
            f"{code(second)} against {code(first)}. On the Pareto front, no metric improves without another's loss."
        )
        alt = f"Scatter plot of {second} against {first}, with {len(finding.front):,} points on the Pareto front."
        yield Figure(f"front-{first}-{second}", caption, alt, charts.front(subject, first, second))
