"""The formula: its terms as a table and as a chart."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from influence.model import NEGLIGIBLE, STABLE, Model, effect_text, term_label, twin_sentences
from influence.report import charts
from influence.report.analysis.subject import Subject
from influence.report.charts.attribution import LEAST_SPREAD
from influence.report.charts.formula import MOST_TERMS
from influence.report.document import Attachment, Block, Cell, Figure, Folded, Listing, Paragraph, TextTable, code
from influence.report.export import to_latex, to_text
from influence.report.ranking import credit_name
from influence.report.wording import percent, series

_MOST_ROWS = 14
_MOST_LEVELS = 500


def blocks(subject: Subject) -> Iterator[Block]:
    model = subject.model
    yield Paragraph(reading(model))
    yield from _tables(model)
    yield Attachment("The formula as text", "formula.txt", Listing(to_text(model)))
    yield Attachment("The formula as LaTeX", "formula.tex", Listing(to_latex(model)))
    if subject.terms:
        yield from _figures(subject)
    for other in list(subject.outcome.models.values())[1:]:
        error = "" if math.isnan(other.cv_error_pct_) else f" Cross-validated error: {percent(other.cv_error_pct_)}."
        yield Folded(f"The formula of {other.metric_.name}", [Paragraph(reading(other) + error), *_tables(other)])


def reading(model: Model) -> str:
    """How the terms make a prediction."""
    formula = model.formula_
    if not formula.terms:
        return f"It has no terms: no option explains {code(model.metric_.name)} better than a constant does."
    curved = not all(block.indicator for term in formula.terms for block in term.blocks)
    joined, scaled = ("times", "raised to the power of") if formula.multiplicative else ("plus", "multiplied by")
    text = f"The predicted {code(model.metric_.name)} is the base {joined} the effect of each term that applies."
    if curved:
        text += f" The effect of a numeric term is {scaled} the term's value."
    if any(row["per"] != 1 for row in model.term_rows_):
        text += " Where an effect is per some amount, the value is counted in that amount."
    if not model.exact_:
        text += f" The formula only approximates the {code(model.learner_name_)} model, which makes the predictions."
    return text


def _tables(model: Model) -> Iterator[Block]:
    base, *terms = model.term_rows_
    terms.sort(key=lambda term: 0 if math.isnan(term["share"]) else -term["share"])
    rows: list[list[str | Cell]] = [["base", *_effect(model, base, base=True), Cell(""), Cell("")]]
    for term in terms:
        stability, share = term["stability"], term["share"]
        stable = Cell("") if math.isnan(stability) else Cell(f"{stability:.0%}", stability)
        shared = Cell("") if math.isnan(share) else Cell(percent(100 * share), share, bar=share / terms[0]["share"])
        rows.append([code(term_label(model, term)), *_effect(model, term), stable, shared])
    caption = (
        "Stability is how often a formula from resampled runs has the term's effect again, however spelled. "
        "Share is the term's part of the variation that the formula explains."
    )
    if any(term["levels"] for term in terms):
        caption += f" {code('table(x)')} gives each level of {code('x')} its own effect."
    caption = " ".join([caption, *twin_sentences(model, terms)])
    yield TextTable(("term", "effect", "95% interval", "stability", "share"), rows, caption, shown=_MOST_ROWS)
    levels: list[list[str | Cell]] = [
        [code(term["term"]), code(level["level"]), *_effect(model, level)]
        for term in terms
        for level in term["levels"] or ()
    ]
    if levels:
        cut = f" The first {_MOST_LEVELS} of {len(levels):,} are shown." * (len(levels) > _MOST_LEVELS)
        caption = f"A level that is not listed has no effect.{cut}"
        table = TextTable(("term", "level", "effect", "95% interval"), levels[:_MOST_LEVELS], caption)
        yield Folded("The effects by level", [table])


def _effect(model: Model, row: Mapping[str, Any], base: bool = False) -> tuple[Cell, Cell]:
    """The effect and its interval. A table of levels gives the range of its effects."""

    def text(weight: float, unit: str = "", per: float = 1.0) -> str:
        return re.sub("^x", "×", effect_text(weight, model.formula_.multiplicative, unit, base=base, per=per))

    unit, per = model.metric_.unit, row["per"]
    if row.get("levels"):
        weights = [level["coefficient"] for level in row["levels"]]
        span = f"{text(min(weights) * per)} to {text(max(weights), unit, per)}"
        return Cell(span, row["coefficient"]), Cell("by level")
    effect = Cell(text(row["coefficient"], unit, per), None if base else row["coefficient"])
    if math.isnan(row["low"]):
        return effect, Cell("")
    return effect, Cell(f"{text(row['low'] * per)} to {text(row['high'] * per)}", None if base else row["low"])


def _figures(subject: Subject) -> Iterator[Figure]:
    shown, name = subject.terms[:MOST_TERMS], subject.metric.name
    ranked = [(credit_name(one), one.share) for one in subject.ranking.credits]
    which = f"The {MOST_TERMS} leading terms" if len(subject.terms) > MOST_TERMS else "The terms"
    caption = f"{which}, with 95% intervals and shares. Blue improves {code(name)} and orange worsens it."
    if any(term["stability"] < STABLE for term in shown):
        caption += f" A faint bar has a stability under {STABLE:.0%}."
    if not all(block.indicator for term in shown for part in term["parts"] for block in part.blocks):
        caption += " A numeric term's bar covers its measured range."
    if any(term["levels"] for term in shown):
        caption += " A table's bar spans its levels."
    leading = series((f"{term['label']} ({term['effect']})" for term in shown[:3]), 3)
    yield Figure("terms", caption, f"Bar chart of terms, led by {leading}.", charts.terms(subject))
    if len(ranked) > 1:
        caption = "Each option's share of the influence (the mean absolute SHAP value), its interactions included."
        if any(one.spread >= LEAST_SPREAD for one in subject.ranking.credits):
            caption += " The lines reach one standard deviation between studies of this size."
        if subject.ranking.too_few_runs:
            caption += " The study is too small for their order to be trusted."
        elif any(one.share >= NEGLIGIBLE for one in subject.ranking.credits[len(subject.ranking.leading) :]):
            caption += " The bars in the stronger colour are those of the answer."
        alt = f"Bar chart of options, led by {series(f'{n} ({percent(100 * share)})' for n, share in ranked[:3])}."
        yield Figure("options", caption, alt, charts.options(subject))
