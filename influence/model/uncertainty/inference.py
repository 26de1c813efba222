"""The table of terms: each one's uncertainty, stability and share."""

from dataclasses import replace
from typing import Any

import numpy as np

from influence.model.explain.shares import shares
from influence.model.forms import form_of
from influence.model.formula import Formula, Term, options_of, product_label
from influence.model.text import effect_text, factor_step
from influence.model.training import Training
from influence.space import Space

COLUMNS = (
    "term",
    "coefficient",
    "effect",
    "options",
    "std_error",
    "low",
    "high",
    "stability",
    "share",
    "levels",
    "per",
)
CONFIDENCE = 0.95


def standard_errors(formula: Formula, training: Training) -> tuple[np.ndarray, int]:
    """Those of weighted least squares (weights,), NaN if the rows are too few to tell; and the degrees of freedom."""
    design, form = formula.design(training.matrix), form_of(formula.multiplicative, training.y)
    scale = form.scale(training.y, training.weights)
    lengths = np.linalg.norm(design * scale[:, None], axis=0) + 1e-300
    left, singular, right = np.linalg.svd(design * scale[:, None] / lengths, full_matrices=False)
    rank = int((singular > singular.max() * len(singular) * np.finfo(float).eps).sum())
    free, target = len(training) - rank, form.target(training.y) * scale
    if free < 1 or rank < design.shape[1]:
        return np.full(design.shape[1], np.nan), free
    noise = np.linalg.norm(target - left @ (left.T @ target)) / np.sqrt(free)
    return noise * np.linalg.norm(right.T / singular, axis=1) / lengths, free


def half_widths(errors: np.ndarray, free: float | np.ndarray) -> np.ndarray:
    from scipy.special import stdtrit

    return errors * stdtrit(np.maximum(free, 1), (1 + CONFIDENCE) / 2)


def term_rows(formula: Formula, training: Training, stability: list[float], unit: str) -> list[dict[str, Any]]:
    """The base, then one row for each group of the formula, as in `stability`. `training` holds no outliers."""
    errors, free = standard_errors(formula, training) if len(training) else (np.full(len(formula.weights), np.nan), 0)
    halves, steps = half_widths(errors, free), _steps(formula, training)
    numbers = [
        {"coefficient": weight, "effect": effect_text(weight, formula.multiplicative, unit, base=not position, per=per)}
        | {"std_error": error, "low": weight - half, "high": weight + half, "per": per}
        for position, (weight, error, half, per) in enumerate(
            np.column_stack([formula.weights, errors, halves, steps]).tolist()
        )
    ]
    rows = [{"term": "base", "options": [], "stability": 1.0, "share": 0.0, "levels": None} | numbers[0]]
    measures = zip(stability, shares(formula, training.matrix).tolist(), strict=True)
    for group, (stable, share) in zip(formula.groups(), measures, strict=True):
        terms = [formula.terms[position] for position in group]
        row = {"term": group_label(terms, training.space), "stability": stable, "share": share, "levels": None}
        row["options"] = list(options_of(terms))
        if len(group) > 1:
            row["levels"] = [
                {"level": term.level.label(training.space)} | numbers[position + 1]
                for position, term in zip(group, terms, strict=True)
                if term.level
            ]
        rows.append(row | numbers[1 + max(group, key=lambda position: abs(formula.terms[position].weight))])
    return rows


def _steps(formula: Formula, training: Training) -> np.ndarray:
    """For each weight. The entries of a table of levels share one."""
    steps = np.ones(len(formula.weights))
    if formula.multiplicative and len(training):
        ranges = np.ptp(formula.design(training.matrix), axis=0)
        for group in formula.groups():
            weights = [1 + position for position in group]
            steps[weights] = factor_step(ranges[weights].max())
    return steps


def group_label(terms: list[Term], space: Space) -> str:
    """A term's label, or for a table of levels one such as `simd * table(smoother)`."""
    first = terms[0]
    if len(terms) == 1 or first.level is None:
        return first.label(space)
    marker = replace(first.level, kind="linear", option=first.level.option)
    shared = product_label([*first.shared, marker], space).removesuffix(marker.option)
    return f"{shared}table({first.table})"
