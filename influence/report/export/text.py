"""The formula as plain text."""

import math
from collections.abc import Callable

from influence.model import LARGEST_EXPONENT, Formula, Model, Term, number_text
from influence.report.document import one_line
from influence.space import Space


def to_text(model: Model) -> str:
    """The formula with a term on each line, to four digits.

    Args:
        model: A fitted model. If it is no formula, the nearest formula is given, with a comment that says so.

    Example:
        >>> model = InfluenceRegressor().fit(pd.DataFrame({"n": [1, 2, 3, 4, 5, 6]}), [5, 7, 9, 11, 13, 15])
        >>> print(to_text(model))
        y = 3
          + 2 * n
        ...
    """
    formula = model.formula_
    lines = [f"{model.metric_.label} = {base_text(formula, _number, 'exp')}"]
    lines += [f"  {_term(term, model.space_, formula.multiplicative)}" for term in formula.terms]
    notes = ["A condition is 1 where it holds, and 0 elsewhere.", *remarks(model)]
    return "".join(f"{one_line(line)}\n" for line in (*lines, *(f"# {note}" for note in notes)))


def base_text(formula: Formula, number: Callable[[float], str], exp: str) -> str:
    """Terms that nearly cancel can leave a base that no float holds."""
    if formula.multiplicative and abs(formula.intercept) > LARGEST_EXPONENT:
        return f"{exp}({number(formula.intercept)})"
    return number(math.exp(formula.intercept) if formula.multiplicative else formula.intercept)


def remarks(model: Model) -> list[str]:
    """Where the model predicts something other than its terms give."""
    formula, notes = model.formula_, []
    if formula.floor and (formula.weights < 0).any():
        notes.append(f"Where this sum is below {formula.floor:g}, the model predicts {formula.floor:g}.")
    if not model.exact_:
        notes.append(f"This is the formula nearest to the {model.learner_name_} model.")
    return notes


def is_plain_factor(term: Term) -> bool:
    """A factor very close to 1, or raised to a large power, would lose its digits, and is written with exp."""
    return all(block.indicator for block in term.blocks) and 0.01 < abs(term.weight) < 9


def _number(value: float) -> str:
    return number_text(value).replace(",", "")


def _term(term: Term, space: Space, multiplicative: bool) -> str:
    label = term.label(space)
    if multiplicative and is_plain_factor(term):
        return f"* {_number(math.exp(term.weight))}^({label})"
    if len(term.blocks) == 1 and term.blocks[0].indicator and " " in label:
        label = f"({label})"
    if multiplicative:
        return f"* exp({_number(term.weight)} * {label})"
    return f"{'-' if term.weight < 0 else '+'} {_number(abs(term.weight))} * {label}"
