"""The table of terms: each one's uncertainty, stability and share."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from influence.model.explain.shares import shares
from influence.model.forms import form_of
from influence.model.formula import Formula, Term, options_of, product_label
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.text import effect_text
from influence.model.training import FitSettings, Training
from influence.space import Space

COLUMNS = ("term", "coefficient", "effect", "options", "std_error", "low", "high", "stability", "share", "levels")
CONFIDENCE = 0.95
_RESAMPLES = 20
_RESAMPLE_PART = 0.75
_RESAMPLE_ROWS = 600
_LENIENT = 0.3
_SLACK = 2  # another spelling of the same influences may take more terms
_SEEDS = 8


def standard_errors(formula: Formula, training: Training) -> tuple[np.ndarray, int]:
    """Those of weighted least squares (weights,), NaN if the rows are too few to tell; and the degrees of freedom."""
    from statsmodels.regression.linear_model import WLS

    design, form = formula.design(training.matrix), form_of(formula.multiplicative, training.y)
    scale = form.scale(training.y, training.weights)
    lengths = np.linalg.norm(design * scale[:, None], axis=0) + 1e-300
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an exact or saturated fit divides by zero
        result = WLS(form.target(training.y), design / lengths, weights=scale**2, hasconst=True).fit()
        known = result.df_resid > 0 and result.model.rank == design.shape[1]
        errors = result.bse / lengths if known else np.full(design.shape[1], np.nan)
    return errors, int(result.df_resid)


def half_widths(errors: np.ndarray, free: float | np.ndarray) -> np.ndarray:
    from scipy.special import stdtrit

    return errors * stdtrit(np.maximum(free, 1), (1 + CONFIDENCE) / 2)


def stability(formula: Formula, training: Training, settings: FitSettings) -> list[float]:
    """Stability selection: for each group, the share of subsamples whose formula has its options in one term."""
    groups = formula.groups()
    if len(training) < 4 or not groups:
        return [np.nan] * len(groups)
    rng = np.random.default_rng(settings.seed)
    size = min(round(_RESAMPLE_PART * len(training)), _RESAMPLE_ROWS)
    basis = Basis.of(training.space, training.matrix)
    functions, form = basis.values(training.matrix), form_of(formula.multiplicative, training.y)
    target, scale = form.target(training.y), form.scale(training.y, training.weights)
    rules = rules_for(size, len(groups) + _SLACK, _LENIENT, patience=2)
    rules = replace(rules, max_weights=min(rules.max_weights, len(formula.terms) + 3 * _SLACK), seeds=_SEEDS)
    chosen = []
    for rows in (rng.choice(len(training), size, replace=False) for _ in range(_RESAMPLES)):
        products = StepwiseSearch(basis, functions[:, rows], target[rows], scale[rows], rules).run().products
        chosen.append({frozenset(basis.factor[list(product)].tolist()) for product in products})
    wanted = [factors_of(formula.terms[group[0]], training.space) for group in groups]
    return [float(np.mean([any(factors <= one for one in found) for found in chosen])) for factors in wanted]


def factors_of(term: Term, space: Space) -> frozenset[int]:
    columns = {block.column for block in term.blocks}
    return frozenset(position for position, factor in enumerate(space.factors) if columns & set(factor.columns))


def term_rows(formula: Formula, training: Training, settings: FitSettings, unit: str) -> list[dict[str, Any]]:
    """The base, then one row for each group of the formula. `training` holds no outliers."""
    errors, free = standard_errors(formula, training) if len(training) else (np.full(len(formula.weights), np.nan), 0)
    numbers = [
        {"coefficient": weight, "effect": effect_text(weight, formula.multiplicative, unit, base=not position)}
        | {"std_error": error, "low": weight - half, "high": weight + half}
        for position, (weight, error, half) in enumerate(
            zip(formula.weights.tolist(), errors.tolist(), half_widths(errors, free).tolist(), strict=True)
        )
    ]
    rows = [{"term": "base", "options": [], "stability": 1.0, "share": 0.0, "levels": None} | numbers[0]]
    measures = zip(stability(formula, training, settings), shares(formula, training.matrix).tolist(), strict=True)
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


def group_label(terms: list[Term], space: Space) -> str:
    """A term's label, or for a table of levels one such as `simd * table(smoother)`."""
    first = terms[0]
    if len(terms) == 1 or first.level is None:
        return first.label(space)
    marker = replace(first.level, kind="linear", option=first.level.option)
    shared = product_label([*first.shared, marker], space).removesuffix(marker.option)
    return f"{shared}table({first.table})"
