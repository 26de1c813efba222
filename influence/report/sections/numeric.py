"""A response curve for each numeric option that matters."""

import math
from collections.abc import Iterator

from influence.report import charts
from influence.report.analysis.subject import Subject
from influence.report.charts.responses import MOST_CURVES, partner_of
from influence.report.document import Block, Figure, Paragraph, code
from influence.report.wording import series
from influence.space import Factor, level_text

_MOST_FIGURES = 6


def blocks(subject: Subject) -> Iterator[Block]:
    numeric = [
        name
        for name in subject.influence | subject.factors
        if subject.factors[name].ordered and len(subject.measured_levels(subject.factors[name])) > 1
    ]
    if not numeric:
        return
    active = [name for name in numeric if name in subject.influence]
    shown = active[:_MOST_FIGURES] or numeric[:1]
    text = f"A curve is the {subject.mean_name} of the predictions over the valid configurations with each value."
    if not math.isnan(subject.model.cv_error_pct_):
        text += " Its band is the 90% prediction interval."
    if subject.model.rows_:
        adjusted = ", with the other options' effects taken out" if len(subject.factors) > 1 else ""
        text += f" The points are measurements{adjusted}."
    if flat := [name for name in numeric if name not in active]:
        text += f" No effect was found for {series(map(code, flat))}."
    if rest := active[_MOST_FIGURES:]:
        text += f" The smaller effects of {series(map(code, rest))} are not drawn."
    yield Paragraph(text)
    for name in shown:
        yield _curve(subject, subject.factors[name])


def _curve(subject: Subject, factor: Factor) -> Figure:
    caption, partner = f"{code(subject.metric.name)} against {code(factor.name)}", partner_of(subject, factor)
    if partner:
        which = "each value" if len(subject.measured_levels(partner)) <= MOST_CURVES else f"{MOST_CURVES} values"
        caption += f", for {which} of {code(partner.name)}, the option it interacts with most"
    if condition := factor.options[0].when:
        caption += f", where {code(condition)}"
    low, high = (level_text(factor, level) for level in subject.measured_levels(factor, 2))
    alt = f"Curves of {subject.metric.name} as {factor.name} goes from {low} to {high}."
    return Figure(f"response-{factor.name}", f"{caption}.", alt, charts.response(subject, factor.name))
