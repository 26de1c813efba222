"""Which options interact: the graph, and a heat map for each of the strongest pairs."""

from collections.abc import Iterator

import numpy as np

from influence.report import charts
from influence.report.analysis.interactions import Interaction, hot_spots
from influence.report.analysis.subject import Subject
from influence.report.charts.graph import nodes
from influence.report.charts.responses import grid
from influence.report.document import Block, Figure, Paragraph, code
from influence.report.wording import amount, counted, series
from influence.space import level_text

_HEAT_MAPS = 3


def blocks(subject: Subject) -> Iterator[Block]:
    pairs, name = subject.interactions, code(subject.metric.name)
    if not pairs:
        # A rule can make one option's effect depend on another without a term for it.
        if len(subject.ranking.credits) > 1 and not subject.model.population_.components:
            how = "by the same factor" if subject.model.formula_.multiplicative else "by the same amount"
            yield Paragraph(
                f"The formula has no interactions: each option changes {name} {how} whatever the others are."
            )
        return
    strongest, hot = f"{code(pairs[0].first)} with {code(pairs[0].second)}", hot_spots(pairs)
    text = (
        f"{len(pairs):,} pairs interact, most strongly {strongest}."
        if len(pairs) > 1
        else f"One pair interacts: {strongest}."
    )
    text = f"Two options interact when the effect of one depends on the other. {text}"
    if hot:
        are = "is a hot spot" if len(hot) == 1 else "are hot spots"
        text += f" {series(map(code, hot))} {are}, with more partners than the average."
    yield Paragraph(text)
    caption = (
        "Options, sized by influence, and their interactions, wider where stronger. With both options on or high, "
        f"an interaction raises or lowers {name} beyond their own effects."
    )
    shown = set(nodes(subject))
    if hidden := sum(not {pair.first, pair.second} <= shown for pair in pairs):
        caption += f" Left out: {counted(hidden, 'weaker pair')}."
    alt = f"Graph of interactions. The strongest: {series(f'{pair.first} with {pair.second}' for pair in pairs[:3])}."
    yield Figure("interactions", caption, alt, charts.interactions(subject))
    for pair in pairs[:_HEAT_MAPS]:
        yield from _heat_map(subject, pair)


def _heat_map(subject: Subject, pair: Interaction) -> Iterator[Figure]:
    factors, levels, means = cells = grid(subject, pair.first, pair.second)
    if np.isfinite(means).sum() < 2:
        return
    cell = np.unravel_index(np.nanargmin(subject.metric.sign * means), means.shape)
    best = series(
        code(f"{f.name} = {level_text(f, codes[at])}") for f, codes, at in zip(factors, levels, cell, strict=True)
    )
    subject_line = f"{code(subject.metric.name)} by {code(factors[0].name)} and {code(factors[1].name)}"
    caption = f"Predicted {subject_line}: the {subject.mean_name} over the valid configurations."
    caption += " A stronger colour is higher, and the best is framed."
    if np.isnan(means).any():
        caption += f" A dash marks a pair that {'is not valid' if subject.space.rows is None else 'the table lacks'}."
    if any(len(codes) < len(subject.measured_levels(factor)) for factor, codes in zip(factors, levels, strict=True)):
        caption += " Not every level is shown."
    alt = f"Heat map of {subject_line}. The best cell is {amount(means[cell], subject.metric)}, with {best}."
    yield Figure(f"pair-{pair.first}-{pair.second}", caption, alt, charts.heat_map(subject, cells))
