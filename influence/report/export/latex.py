"""The formula as LaTeX."""

import math
import re
import unicodedata

from influence.model import Block, Model, Term
from influence.report.document import one_line
from influence.report.export.text import base_text, is_plain_factor, remarks
from influence.space import Space, value_text

_SPECIAL = re.compile(r"[\\{}$&#%_^~\"]")
# Pairs that a font would join into another sign, and spaces that TeX would merge.
_JOINED = re.compile(r"([-<>,' ])(?=\1)|[!?`](?=`)")
_GREEK = re.compile("[αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ]")  # those that TeX has a command for
_LAST_LATIN = "\u017f"
_LINE = 48  # letters that fit on an article's line, beside a weight
_RELATIONS = {"==": "=", "!=": r"\neq", ">=": r"\geq", "<": "<"}
_SHAPES = {
    "active": r"[{}\text{{ active}}]",
    "inactive": r"[{}\text{{ inactive}}]",
    "linear": "{}",
    "square": "{}^2",
    "cube": "{}^3",
    "sqrt": r"\sqrt{{{}}}",
    "log": r"\log_2({})",
    "inverse": "{}^{{-1}}",
    "log1p": r"\log_2(1 + {})",
    "inverse1p": "(1 + {})^{{-1}}",
    "log_ratio": r"\log_2({} / {c})",
    "min": r"\min({}, {c})",
    "inverse_min": r"\min({}, {c})^{{-1}}",
    "log_min": r"\log_2(\min({}, {c}))",
    "excess": r"\max(0, {} - {c})",
    "log_excess": r"\log_2(\max(1, {} / {c}))",
}


def to_latex(model: Model) -> str:
    r"""The formula as an `align*` environment with a term on each line, to four digits. It needs amsmath.

    Args:
        model: A fitted model. If it is no formula, the nearest formula is given, with a comment that says so.

    Example:
        >>> model = InfluenceRegressor().fit(pd.DataFrame({"n": [1, 2, 3, 4, 5, 6]}), [5, 7, 9, 11, 13, 15])
        >>> print(to_latex(model))
        % Needs amsmath. ...
          & \quad + 2 \cdot \texttt{n}
        ...
    """
    formula = model.formula_
    base = base_text(formula, _number, r"\exp")
    write = _factor if formula.multiplicative else _summand
    lines = [rf"& {_name(model.metric_.label)} \approx {base}"]
    lines += [rf"& \quad {write(term, _product(term, model.space_))}" for term in formula.terms]
    body = " \\\\\n".join(f"  {line}" for line in lines)
    notes = ["Needs amsmath. [condition] is 1 where the condition holds, and 0 elsewhere.", *remarks(model)]
    if max(body) > _LAST_LATIN:
        notes.append("Names outside Latin and Greek need XeLaTeX or LuaLaTeX and a font that has them.")
    comments = "".join(f"% {note}\n" for note in notes)
    return f"{comments}{{\\allowdisplaybreaks\n\\begin{{align*}}\n{body}\n\\end{{align*}}}}\n"


def _name(text: object) -> str:
    spelt = _JOINED.sub(r"\g<0>{}", _SPECIAL.sub(_escape, one_line(text)))
    return rf"\texttt{{{_GREEK.sub(_greek, spelt)}}}"


def _greek(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return rf"\ensuremath{{\{name.capitalize() if letter[0].isupper() else name.lower()}}}"


def _escape(sign: re.Match[str]) -> str:
    """A typewriter font has every ASCII sign at its own code, whatever the document's encoding."""
    return f"\\{sign[0]}" if sign[0] in "_#%&$" else rf"\symbol{{{ord(sign[0])}}}"


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e6 else _power_of_ten(f"{value:.4g}")


def _power_of_ten(number: str) -> str:
    mantissa, _, exponent = number.partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def _block(block: Block, space: Space) -> str:
    option, name = space[block.option], _name(block.option)
    if block.permutation:
        return f"[{_name(block.label(space))}]" if block.indicator else _name(block.label(space))
    if block.kind in _SHAPES:
        knot = _power_of_ten(f"{block.code:.12g}")
        bracketed = block.code < 0 if block.kind == "excess" else "/" in _SHAPES[block.kind] and "times" in knot
        return _SHAPES[block.kind].format(name, c=f"({knot})" if bracketed else knot)
    if option.boolean:
        return f"[{name}]" if (block.kind == "==") == bool(block.code) else rf"[\neg {name}]"
    is_choice = option.categorical
    value = _name(value_text(option.value(block.code))) if is_choice else _power_of_ten(f"{block.code:.12g}")
    return f"[{name} {_RELATIONS[block.kind]} {value}]"


def _product(term: Term, space: Space) -> list[str]:
    """The term's blocks, in as many lines as they need."""
    lines: list[str] = []
    for block in (_block(block, space) for block in term.blocks):
        if lines and len(re.sub(r"\\[a-z]+|[\\{}]", "", lines[-1] + block)) <= _LINE:
            lines[-1] += rf" \cdot {block}"
        else:
            lines.append(block)
    return lines


def _continued(lines: list[str]) -> str:
    return " \\\\*\n  & \\qquad\\quad \\cdot ".join(lines)


def _summand(term: Term, product: list[str]) -> str:
    return rf"{'-' if term.weight < 0 else '+'} {_number(abs(term.weight))} \cdot {_continued(product)}"


def _factor(term: Term, product: list[str]) -> str:
    if len(product) == 1 and is_plain_factor(term):
        return rf"\times {_number(math.exp(term.weight))}^{{{product[0]}}}"
    return rf"\times \exp\bigl({_number(term.weight)} \cdot {_continued(product)}\bigr)"
