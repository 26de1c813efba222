"""A model as text: a table of terms in the user's names and units."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from influence.model.formula import LARGEST_EXPONENT

if TYPE_CHECKING:
    from influence.core import Metric
    from influence.model.model import Model

STABLE = 0.5  # a summary leaves out the terms whose stability is lower

_SMALL_SHARE = 0.02
_UNSTABLE = f"term{{}} with a stability under {STABLE:.0%}"
_INSIGNIFICANT = "small term{} whose effect may be none"
_WIDEST_LABEL = 56
_HEADER = ("term", "effect", "95% interval", "stability", "share")
_IN_PYTHON = "terms_ lists every term."

Rows = list[dict[str, Any]]  # of `terms_`


def number_text(value: float, sign: str = "") -> str:
    """Four digits, and no exponent for everyday magnitudes."""
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:{sign}.4g}"


def amount_text(value: float, metric: Metric) -> str:
    return f"{number_text(value)} {metric.unit}".rstrip()


def direction_text(metric: Metric) -> str:
    return f"For {metric.name}, {'higher' if metric.goal == 'max' else 'lower'} is better."


def effect_text(weight: float, multiplicative: bool, unit: str = "", *, base: bool = False, per: float = 1.0) -> str:
    """A weight as a reader wants it: `+12.3 ms`, or in a multiplicative formula `x1.4` or `x1.4 per 1,000`."""
    if math.isnan(weight):
        return "?"
    if per != 1:
        return f"{effect_text(weight * per, multiplicative, unit)} per {number_text(per)}"
    value = math.exp(min(weight, LARGEST_EXPONENT)) if multiplicative else weight
    if base or not multiplicative:
        return f"{number_text(value, '' if base else '+')} {unit}".rstrip()
    if weight and not 1e-5 < abs(weight) < 12:
        return f"x exp({weight:.4g})"
    return (
        f"x{value:.{3 - math.floor(math.log10(abs(weight)))}g}" if 0 < abs(weight) < 0.1 else f"x{number_text(value)}"
    )


def factor_step(span: float) -> float:
    """For how much of a term its factor is shown: 1, or a power of ten if the term's range is far from 1."""
    return 10.0 ** math.floor(math.log10(span)) if 0 < span < 0.1 or 1000 <= span < math.inf else 1.0


def columns_text(rows: Sequence[Sequence[str]]) -> str:
    """Aligned columns: the first to the left, the others to the right. A long first cell gets a line of its own."""
    split: list[Sequence[str]] = []
    for first, *others in rows:
        split += [[first], ["", *others]] if cell_len(first) > _WIDEST_LABEL and any(others) else [[first, *others]]
    aligned = [row for row in split if cell_len(row[0]) <= _WIDEST_LABEL]
    widths = [max(map(cell_len, column)) for column in zip(*aligned, strict=True)]
    lines = []
    for row in split:
        if cell_len(row[0]) > _WIDEST_LABEL:
            lines.append(row[0])
            continue
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]))
    return "\n".join(line.rstrip() for line in lines)


def terms_text(model: Model, most: int | None = None, *, all_terms: bool = False, how: str = "") -> str:
    """The table of the stable terms, and what the others amount to. `how` says where those can be seen.

    With `most`, only that many leading terms, and tables of levels in one line each.
    """
    shown, hidden = _chosen(model, most, all_terms)
    table = columns_text([_HEADER, *_cells(model, shown, brief=most is not None)])
    return "\n".join([table, *_footnotes(model, shown, hidden, how)])


def model_text(model: Model, *, all_terms: bool = False, how: str = _IN_PYTHON) -> str:
    if "terms" in model.learner_.details():
        return f"{model.learner_.describe()}\n\n{_closing(model)}"
    return "\n\n".join([_opening(model), terms_text(model, all_terms=all_terms, how=how), _closing(model)])


def term_label(model: Model, row: Mapping[str, Any]) -> str:
    """A term, with the options that may just as well be behind it."""
    others = [name for names in _twins_of(model, row) for name in names if not _is_in(model, name, row)]
    return row["term"] + f" (or {', '.join(others)})" * bool(others)


def twin_sentences(model: Model, rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for first, *others in dict.fromkeys(names for row in rows for names in _twins_of(model, row)):
        yield f"The runs cannot tell {first} from {' or '.join(others)}: they changed together in all runs, or nearly."


def _twins_of(model: Model, row: Mapping[str, Any]) -> list[tuple[str, ...]]:
    groups = [tuple(model.space_.factors[at].name for at in sorted(group)) for group in model.twins_]
    return [names for names in groups if any(_is_in(model, name, row) for name in names)]


def _is_in(model: Model, name: str, row: Mapping[str, Any]) -> bool:
    factor = next(factor for factor in model.space_.factors if factor.name == name)
    return any(option.name in row["options"] for option in factor.options)


def _chosen(model: Model, most: int | None, all_terms: bool) -> tuple[Rows, Rows]:
    """The terms to show, and the others."""
    rows = model.term_rows_[1:]
    shown = [at for at, row in enumerate(rows) if all_terms or not _doubt(row)][:most]
    return [rows[at] for at in shown], [row for at, row in enumerate(rows) if at not in shown]


def _doubt(row: Mapping[str, Any]) -> str:
    """Why the runs do not support a term. A large one may have a wide interval only for resembling another."""
    if row["stability"] < STABLE:
        return _UNSTABLE
    spans_zero = all(entry["low"] < 0 < entry["high"] for entry in row["levels"] or [row])
    return _INSIGNIFICANT if spans_zero and row["share"] < _SMALL_SHARE else ""


def _footnotes(model: Model, shown: Rows, hidden: Rows, how: str) -> Iterator[str]:
    for doubt in ("", _INSIGNIFICANT, _UNSTABLE):
        rows, which = [row for row in hidden if _doubt(row) == doubt], doubt or "smaller term{}"
        share = sum(row["share"] for row in rows)
        if rows:
            size = "" if math.isnan(share) else f": a share of {share:.1%}"
            yield f"... and {len(rows)} {which.format('s' * (len(rows) > 1))}{size}"
    yield from [how] * bool(hidden and how)
    yield from twin_sentences(model, shown)


def model_html(model: Model) -> str:
    from influence.model.hybrid.learner import Hybrid

    def line(cells: Sequence[str], tag: str) -> str:
        first = f'<{tag} style="text-align:left;white-space:pre">{html.escape(cells[0])}</{tag}>'
        return f"<tr>{first}{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells[1:])}</tr>"

    rows: list[Sequence[str]]
    notes: list[str] = []
    if isinstance(learner := model.learner_, Hybrid):
        opening, rows = f"{model.metric_.name} = the sum of the weighted terms. {learner.verdict}", learner.table
    else:
        shown, hidden = _chosen(model, None, all_terms=False)
        opening, rows = _opening(model), [_HEADER, *_cells(model, shown, brief=False)]
        notes = list(_footnotes(model, shown, hidden, _IN_PYTHON))
    table = line(rows[0], "th") + "".join(line(cells, "td") for cells in rows[1:])
    opening, closing = html.escape(opening), "<br>".join(map(html.escape, [*notes, _closing(model)]))
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{opening}</p><table>{table}</table><p>{closing}</p></div>'


def _opening(model: Model) -> str:
    how = "base x the effects that apply" if model.formula_.multiplicative else "base + the effects that apply"
    line = f"{model.metric_.name} = {how}"
    if not all(block.indicator for term in model.formula_.terms for block in term.blocks):
        line += ", each to the power of its term" if model.formula_.multiplicative else ", each times its term"
    return line if model.exact_ else f"{model.learner_.describe()}\nThe nearest formula:\n{line}".lstrip()


def _closing(model: Model) -> str:
    return f"{direction_text(model.metric_)}\n{_accuracy(model)}"


def _accuracy(model: Model) -> str:
    if not model.rows_:
        return "This formula was imported. Without measurements its error is unknown."
    learned = f"Learned from {model.rows_:,} configuration{'s' * (model.rows_ > 1)}"
    if model.stopped_:
        learned += f" and the lower bound{'s' * (model.stopped_ > 1)} of {model.stopped_:,} more"
    if failed := model.measured_.failed.sum():
        learned += f" ({failed:,} more failed)"
    if math.isnan(model.cv_error_pct_):
        return f"{learned}, too few to estimate the error."
    noise = "" if model.noise_pct_ is None else f" Repeats differ by {_percent(model.noise_pct_)}."
    scope = "on others like them" if model.space_factor_ is None else "over the space, within the measured ranges"
    return f"{learned}. Cross-validated error {scope}: {_percent(model.cv_error_pct_)}.{noise}"


def _percent(value: float) -> str:
    return f"{value:.2f}%" if value < 1 else f"{value:,.1f}%"


def _cells(model: Model, rows: Rows, brief: bool) -> Iterator[tuple[str, ...]]:
    multiplicative = model.formula_.multiplicative

    def interval(row: Mapping[str, Any], base: bool = False) -> str:
        ends = (effect_text(row[end] * row["per"], multiplicative, base=base) for end in ("low", "high"))
        return "" if math.isnan(row["low"]) else " to ".join(ends)

    base = model.term_rows_[0]
    yield base["term"], base["effect"], interval(base, base=True), "", ""
    for row in rows:
        label = term_label(model, row)
        stable = "" if math.isnan(row["stability"]) else f"{row['stability']:.0%}"
        share = "" if math.isnan(row["share"]) else f"{row['share']:.1%}"
        if not row["levels"]:
            yield label, row["effect"], interval(row), stable, share
        elif brief:
            yield label, f"up to {row['effect']}", "", stable, share
        else:
            yield label, "", "", stable, share
            yield from ((f"    {entry['level']}", entry["effect"], interval(entry), "", "") for entry in row["levels"])
