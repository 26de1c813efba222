"""Which options matter and which do not, in sentences."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from influence.report.analysis.responses import response
from influence.report.analysis.subject import Subject, is_input
from influence.report.document import Block, Folded, Heading, Items, Paragraph, code
from influence.report.sections.trust import is_weak
from influence.report.wording import amount, fitting, percent, series
from influence.space import Factor, level_text

_LEADING = 3
_NEGLIGIBLE = 0.01
_NOTABLE = 0.1  # the strength of an interaction that is worth a sentence
_LONGEST_LIST = 110  # letters


def what_matters(subject: Subject) -> Iterator[Block]:
    influence = subject.influence
    if leading := [name for name in list(influence)[:_LEADING] if influence[name] >= _NEGLIGIBLE]:
        yield Heading("What matters most")
        yield Items([_effect(subject, subject.factors[name]) for name in leading], numbered=len(leading) > 1)
    start, steps = subject.path_to_best
    # An option can be a small part of the whole range and yet decide among the fast configurations.
    decisive = [step for step in steps if abs(step.size) > _NEGLIGIBLE * abs(start)]
    varied = {name for name, factor in subject.factors.items() if len(subject.measured_levels(factor)) > 1}
    idle = [name for name in subject.factors if name not in influence]
    small = [name for name, share in influence.items() if share < _NEGLIGIBLE]
    doubt = ", but the model is too weak to rule one out" * is_weak(subject.model)
    groups = {
        "No effect was found for {}" + f"{doubt}.": [name for name in idle if name in varied],
        "Too small to matter, at under 1% of the influence: {}.": [
            name for name in small if all(step.option != name for step in decisive)
        ],
        "Nothing is known of {}, for want of results at a second value.": [n for n in idle if n not in varied],
    }
    groups = {text: names for text, names in groups.items() if names}
    sentences = [text.format(series(map(code, names), fitting(names, _LONGEST_LIST))) for text, names in groups.items()]
    sentences += ["Every option has an effect."] * (not groups and len(influence) > 1)
    if len(subject.factors) > 1 and (gains := [step for step in decisive if step.size * subject.metric.sign < 0]):
        size = amount(gains[0].size, subject.metric, "+")
        sentences.insert(0, f"From the default, the change that gains most is {code(gains[0].title)} ({size}).")
    if sentences:
        yield Paragraph(" ".join(sentences))
    if any(len(names) > fitting(names, _LONGEST_LIST) + 1 for names in groups.values()):
        lists = [Paragraph(text.format(series(map(code, names), len(names)))) for text, names in groups.items()]
        yield Folded("All options with little or no effect", lists)


def _effect(subject: Subject, factor: Factor) -> str:
    alone = len(subject.factors) == 1
    share = "" if alone else f" ({percent(100 * subject.influence[factor.name])} of the influence)"
    opening = f"{code(factor.name)}{', an input' * is_input(factor)}{share}"
    levels = subject.measured_levels(factor, 64)
    means = response(subject, [factor], [levels]).mean if len(levels) > 1 else np.empty(0)
    if np.isfinite(means).sum() < 2:
        return f"{opening}."
    ends = np.nanargmin(subject.metric.sign * means), np.nanargmax(subject.metric.sign * means)
    best, worst = (f"{amount(means[at], subject.metric)} {_at_level(factor, levels[at])}" for at in ends)
    text = f"{opening}: {'on average ' * (not alone)}{best}, against {worst}."
    partners = [pair for pair in subject.interactions if factor.name in (pair.first, pair.second)]
    if partners and partners[0].strength >= _NOTABLE:
        text += f" Its effect depends on {code(partners[0].other(factor.name))}."
    return text


def _at_level(factor: Factor, level: float) -> str:
    if factor.boolean:
        return "when on" if level else "when off"
    return f"with {code(f'{factor.name} = ' * factor.ordered + level_text(factor, level))}"
