"""The machine: how its speed varied, how much of that was removed, and whether it alone explains the runs."""

import math
import statistics
from collections.abc import Iterator

from influence.report import charts
from influence.report.analysis.machine import Speeds, speeds_of
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Figure, Paragraph, code, strong
from influence.report.wording import counted, is_adjusted, percent, series
from influence.trials import Purpose

_TIGHTER = 0.7  # a bound on half of the options is worth giving if it is this much of that on all


def blocks(subject: Subject) -> Iterator[Block]:
    outcome, name, machine = subject.outcome, subject.metric.name, subject.model.machine_
    count = sum(run.purpose == Purpose.REFERENCE for run in outcome.measurements)
    watched = (
        f"The {len(outcome.measurements):,} runs include {counted(count, 'reference run')} that watched the machine."
    )
    if machine is None or (speeds := speeds_of(outcome)) is None:
        if machine and count:
            scatter = f"Repeats differ by {percent(100 * machine.scatter)}"
            yield Paragraph(f"{scatter}, but the machine shows no drift, so {code(name)} is as measured. {watched}")
        return
    left = percent(subject.model.noise_pct_ or 0)
    sentences = [
        f"{_course(speeds)} Each run's {code(name)} was divided by a factor, which is estimated from the other runs.",
        f"The factors have a standard deviation of {percent(100 * machine.drift)}.",
        f"Repeats differ by {percent(100 * machine.scatter)} as measured, and by {left} once adjusted.",
        *[watched] * bool(count),
    ]
    if len(nodes := speeds.by_node) > 1:
        gap = percent(100 * (max(nodes) / min(nodes) - 1))
        sentences.append(
            f"Of {len(nodes):,} nodes, the fastest was {gap} faster than the slowest; that is removed too."
        )
    if others := [code(other) for other, model in outcome.models.items() if other != name and is_adjusted(model)]:
        sentences.append(f"The same was done for {series(others)}.")
    yield Paragraph(" ".join(sentences))
    caption = (
        "The machine's speed at each run, with a 90% interval. A dot is a repeat against its configuration's value."
    )
    low, high = (percent(100 * end) for end in speeds.usual_range)
    alt = f"Line plot of the machine's speed over {len(speeds.speeds):,} runs, mostly between {low} and {high}."
    yield Figure("machine", caption, alt, charts.machine(subject))


def _course(speeds: Speeds) -> str:
    low, high = (percent(100 * end) for end in speeds.usual_range)
    return f"{strong('The machine drifted')}: in nine runs of ten, its speed was {low} to {high} of its average."


def adjustment(subject: Subject) -> Iterator[Block]:
    """What a reader of the answer has to know of the values in it."""
    if speeds := speeds_of(subject.outcome):
        table = "measurements.csv" if subject.outcome.folder else "Study.measurements"
        yield Paragraph(
            f"{_course(speeds)} Values of {code(subject.metric.name)} are adjusted to that average; "
            f"{code(table)} has them as measured."
        )
    elif is_adjusted(subject.model):
        yield Paragraph("The machine drifted during the study, so the values are adjusted to its average speed.")


def nothing_matters(subject: Subject) -> Iterator[Block]:
    model, name = subject.model, code(subject.metric.name)
    if (hidden := model.machine_ and model.machine_.hidden) is not None:
        text = (
            f"{strong('Nothing matters')}, as far as these runs can tell: configurations differ no more than repeats."
        )
        if hidden:
            most, half = max(hidden.values()), statistics.median_high(hidden.values())
            text += f" At 95% confidence, no option changes {name} by more than {_bound(most)} on average"
            text += f", and half of them by no more than {_bound(half)}." if half < _TIGHTER * most else "."
        yield Paragraph(f"{text} The default will do; the best below may only have been lucky.")
    elif subject.outcome.results and model.rows_ > 1 and model.training_.y.min() == model.training_.y.max():
        yield Paragraph(f"{strong('Nothing matters')}: all {model.rows_:,} configurations gave the same {name}.")


def _bound(share: float) -> str:
    """Rounded up, so that it stays true."""
    return percent(math.ceil(100 * share) if share > 0.0995 else math.ceil(1000 * share) / 10)
