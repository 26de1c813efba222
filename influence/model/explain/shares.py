"""How the variation that a formula explains divides among its terms."""

from dataclasses import replace

import numpy as np

from influence.model.formula import Formula

_ORDERS = 200


def shares(formula: Formula, matrix: np.ndarray) -> np.ndarray:
    """Each group's share: what it adds to the explained variance, averaged over the orders of adding the groups."""
    parts = formula.contributions(matrix)
    count = parts.shape[1]
    if not count or len(matrix) < 2:
        return np.full(count, np.nan)
    parts = parts - parts.mean(axis=0)
    parts /= np.abs(parts).max() or 1.0
    covariance = parts.T @ parts
    covariance[np.diag_indices(count)] += 1e-10 * covariance.diagonal() + 1e-30
    rng, total = np.random.default_rng(0), np.zeros(count)
    # Large terms tend to come first, or a small one would take the credit for a large one that it resembles.
    sizes = np.log(covariance.diagonal())
    chance = rng.gumbel(size=(_ORDERS, count))[:, np.argsort(np.argsort(sizes))]  # the same however they are listed
    for order in np.argsort(-sizes - chance, axis=1):
        total[order] += np.linalg.cholesky(covariance[np.ix_(order, order)]).sum(axis=0) ** 2
    return total / total.sum()


def by_share(formula: Formula, matrix: np.ndarray) -> Formula:
    """The same formula with its most important terms first, and each table's levels in their own order."""
    formula = replace(formula, terms=tuple(sorted(formula.terms, key=lambda term: term.blocks)))
    groups = formula.groups()
    order = np.argsort(-shares(formula, matrix), kind="stable")
    return replace(formula, terms=tuple(formula.terms[position] for group in order for position in groups[group]))
