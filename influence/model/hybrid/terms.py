"""The user's analytical cost terms: reading them, computing them, and weighing them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from influence.core import InfluenceError, brief, located, pick
from influence.model import hyperparameters as hp
from influence.model.hybrid.collectives import COSTS
from influence.space import Expression, Space, show_value

MAX_TERMS = 200

_SHIPPED = {f"{collective}_{name}": cost for collective, costs in COSTS.items() for name, cost in costs.items()}
_CALL = re.compile(rf"\b((?:{'|'.join(COSTS)})_\w+)\s*\(((?:[^()]|\([^()]*+\))*+)\)")


class CostTerm(NamedTuple):
    label: str
    expression: Expression


def read_terms(texts: Sequence[str], space: Space) -> tuple[CostTerm, ...]:
    """The constant, then each term. A shipped cost, such as `bcast_binomial(p, bytes)`, becomes two terms."""
    if not 0 < len(texts) <= MAX_TERMS:
        raise InfluenceError(
            f"a hybrid model takes 1 to {MAX_TERMS} cost terms, not {len(texts):,}",
            fix='Name them as in --terms "m*n*k, m*n".',
        )
    terms = [CostTerm("constant", Expression("1"))]
    with located("--terms"):
        for text in dict.fromkeys(text.strip() for text in texts):
            terms += [CostTerm(label, Expression(written)) for label, written in _expand(text)]
        for term in terms:
            _check(term, space)
    return tuple(terms)


def _expand(text: str) -> list[tuple[str, str]]:
    call = _CALL.search(text)
    if not call:
        return [(text, text)]
    cost, arguments = pick(_SHIPPED, call[1], "shipped cost"), call[2].split(",")
    if len(arguments) != 2 or _CALL.search(text, call.end()):
        raise InfluenceError(
            f"{brief(text)} is not one shipped cost with two arguments", fix=f"Write {call[1]}(processes, bytes)."
        )
    p, m = (f"({argument})" for argument in arguments)
    # The bytes reduced are in proportion to the bytes sent, so one weight serves both.
    return [
        (f"{text}: {part}", f"{text[: call.start()]}({pattern.format(p=p, m=m)}){text[call.end() :]}")
        for part, pattern in (("latency", cost.messages), ("bandwidth", cost.volume))
    ]


def _check(term: CostTerm, space: Space) -> None:
    term.expression.check_names(dict.fromkeys(space.names), "option")
    tree = term.expression.tree
    compared = {id(arg) for node in tree.walk() if node.op in ("==", "!=", "active", "position") for arg in node.args}
    for node in tree.walk():
        if node.op == "name" and id(node) not in compared and isinstance(level := space[node.value].default, str):
            raise InfluenceError(
                f"{brief(term.label)} computes with the choice {brief(node.value)}",
                fix=f"Compare it, as in ({node.value} == {level!r}) * n.",
            )


def term_values(terms: Sequence[CostTerm], space: Space, matrix: np.ndarray) -> np.ndarray:
    """Each term on each encoded row: (rows, terms). A term costs nothing where an option in it is inactive."""
    columns = space.columns(matrix)
    values = np.empty((len(matrix), len(terms)))
    for at, (label, expression) in enumerate(terms):
        try:
            values[:, at] = expression.evaluate(columns)
        except (TypeError, ValueError):
            raise InfluenceError(f"the cost term {brief(label)} is not a number", fix="Remove its quotes.") from None
        inactive = np.isnan(matrix[:, [space.index(name) for name in expression.names]]).any(axis=1)
        values[inactive & np.isnan(values[:, at]), at] = 0
        bad = np.flatnonzero(~(np.isfinite(values[:, at]) & (values[:, at] >= 0)))
        if len(bad):
            row = space.decode(matrix[bad[:1]])[0]
            place = ", ".join(f"{name} = {show_value(row[name])}" for name in expression.names) or "every row"
            raise InfluenceError(
                f"the cost term {brief(label)} is {'negative' if values[bad[0], at] < 0 else 'not finite'} at {place}",
                fix="Write it so that it is a number of 0 or more there, for example with max().",
            )
    return values


def fit_weights(values: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None = None) -> np.ndarray:
    """Non-negative weights (terms,) that bring `values` (rows, terms) times them near `y` (rows,), relatively.

    The first pass minimises (predicted - y) / y, which favours low predictions. Gauss-Newton steps then move to
    log(predicted / y), and let large errors count by their size instead of their square.
    """
    from scipy.optimize import nnls

    roots = np.ones(len(y)) if row_weights is None else np.sqrt(row_weights)
    sizes = (values / y[:, None]).max(axis=0)
    scaled = values / np.where(sizes > 0, sizes, 1)

    def step(fitted: np.ndarray) -> np.ndarray:
        errors = np.log(y / fitted)
        scales = roots * np.hypot(1, errors / hp.HYBRID.huber) ** -0.5
        return nnls(scaled * (scales / fitted)[:, None], (1 + errors) * scales, maxiter=100 * len(sizes))[0]

    weights = step(y)
    for _ in range(30):
        # Half steps keep every prediction above 0.
        change = step(np.maximum(scaled @ weights, 1e-9 * y)) - weights
        weights = weights + change / 2
        if np.abs(scaled @ change / y).max() < 1e-5:
            break
    weights[(scaled * weights / y[:, None]).max(axis=0) < 1e-6] = 0
    return weights / np.where(sizes > 0, sizes, 1)
