"""Which influences hold on every input, and which reverse with the input."""

import math
from collections.abc import Iterator

import numpy as np

from influence.model import Effect, InputEffects
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Folded, Paragraph, TextTable, code
from influence.report.wording import amount, counted, series, times
from influence.space import level_text

_KINDS = {"turns": "reverses", "holds": "holds everywhere", "partly": "shown on some"}


def blocks(subject: Subject) -> Iterator[Block]:
    if (found := subject.input_effects) is None:
        return
    which = counted(found.measured, "setting") + " of the inputs"
    if len(found.settings) < found.measured:
        which = f"{len(found.settings)} of the {which}"
    if not found.effects:
        yield Paragraph(f"On {which}, no option's effect is yet larger than its uncertainty.")
        return
    yield Paragraph(
        f"{reversals(subject) or 'No option was found whose better value depends on the input.'} "
        f"The figures are the formula's {subject.mean_name}s over the other options, on {which}. Where an input has "
        "few runs, the formula takes it to be like the others, so more runs may show more reversals."
    )
    effects = sorted(found.effects, key=lambda effect: list(_KINDS).index(effect.kind))
    rows = [[code(one.factor.name), _KINDS[one.kind], _detail(subject, found, one)] for one in effects]
    caption = "Only differences count that exceed the noise, and that most formulas from resampled runs have too."
    yield TextTable(("option", "its effect", "how"), rows, caption)
    if reversing := [effect for effect in effects if effect.turn]:
        rows = [[_setting(found, at), *(_best(one, at) for one in reversing)] for at in range(len(found.settings))]
        caption = "The values that no other is shown to beat. A dash means that no difference is shown."
        table = TextTable(("input", *(code(one.factor.name) for one in reversing)), rows, caption)
        yield Folded("The better values, input by input", [table])


def reversals(subject: Subject) -> str:
    """A sentence that names the options whose effect reverses, if any."""
    found = subject.input_effects
    names = [code(effect.factor.name) for effect in found.effects if effect.turn] if found else []
    return f"The better value of {series(names, 4)} depends on the input." * bool(names)


def _detail(subject: Subject, found: InputEffects, effect: Effect) -> str:
    def size(gain: float) -> str:
        return times(math.exp(gain)) if found.relative else amount(gain, subject.metric)

    def beats(better: int, worse: int) -> str:
        return f"{_level(effect, better)} beats {_level(effect, worse)}"

    if effect.turn:
        i, a, j, b = effect.turn
        return (
            f"{beats(a, b)} by {size(effect.gains[i, a, b])} at {_setting(found, i)}, "
            f"but loses by {size(effect.gains[j, b, a])} at {_setting(found, j)}"
        )
    better, worse = effect.contrast
    sure = np.flatnonzero(effect.sure[:, better, worse]).tolist()
    gains = effect.gains[slice(None) if effect.kind == "holds" else sure, better, worse]
    text = f"{beats(better, worse)} by {' to '.join(dict.fromkeys([size(np.nanmin(gains)), size(np.nanmax(gains))]))}"
    return text if effect.kind == "holds" else f"{text} at {series((_setting(found, at) for at in sure), 3)}"


def _level(effect: Effect, level: int) -> str:
    return code(level_text(effect.factor, effect.levels[level]))


def _setting(found: InputEffects, at: int) -> str:
    pairs = zip(found.inputs, found.settings[at], strict=True)
    return code(", ".join(f"{factor.name} = {level_text(factor, level)}" for factor, level in pairs))


def _best(effect: Effect, at: int) -> str:
    unbeaten = np.flatnonzero(~effect.sure[at].any(axis=0) & ~np.isnan(effect.costs[at]))
    return ", ".join(_level(effect, level) for level in unbeaten.tolist()) if effect.sure[at].any() else "–"
