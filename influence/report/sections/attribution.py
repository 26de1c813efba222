"""SHAP: the summary plot, and the waterfall from the default to the best configuration."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from influence.report import charts
from influence.report.analysis.subject import Subject
from influence.report.charts.attribution import MOST_OPTIONS
from influence.report.document import Block, Figure, Paragraph, code
from influence.report.wording import amount, assignments, series


def blocks(subject: Subject) -> Iterator[Block]:
    if not subject.influence:
        return
    metric, names = subject.metric, list(subject.influence)[:MOST_OPTIONS]
    start, steps = subject.path_to_best
    pair = [charts.shap_summary(subject), *([charts.waterfall(subject)] if steps else ())]
    pair = [replace(one, height=max(other.height for other in pair)) for one in pair]  # they stand side by side
    yield Paragraph(
        f"A SHAP value is one option's fair part of the difference between a predicted {code(metric.name)} and a "
        "reference. The parts add up to that difference, interactions included. Only valid configurations lie on "
        "the way between the two, and an option has a part only where it is active."
    )
    base = subject.ranking.attribution.base
    part = f"at what the option adds to their mean prediction of {amount(base, metric)}"
    if subject.ranking.relative:
        part = f"at the option's factor on their geometric mean prediction of {amount(math.exp(base), metric)}"
    caption = f"One dot for each of {len(subject.sample):,} valid configurations, {part}."
    if any(subject.factors[name].categorical for name in names):
        caption += " Arrows name the levels of a choice that lower and raise it most."
    if np.isnan(subject.sample[:, [subject.factors[name].columns[0] for name in names]]).any():
        caption += " An inactive option is grey."
    alt = f"SHAP summary plot. The widest rows are {series(names[:3])}."
    yield Figure("shap-summary", caption, alt, pair[0])
    if steps:
        ends = f"{amount(start, metric)} to {amount(start + sum(step.size for step in steps), metric)}"
        caption = (
            f"From the default to the best configuration, as predicted: {ends}. A change without effect is left out."
        )
        if losses := subject.outcome.finding.losses:
            caption += f" This is for {assignments(losses[0].inputs)} alone."
        alt = f"Waterfall from {ends}. The largest step is {steps[0].title}, with {amount(steps[0].size, metric, '+')}."
        yield Figure("shap-waterfall", caption, alt, pair[1])
