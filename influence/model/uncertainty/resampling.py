"""The formulas that other runs might have given, and how often they hold each term of this one."""

import math
from dataclasses import dataclass, replace

import numpy as np

from influence.core import tracked
from influence.model.explain.population import Population
from influence.model.forms import form_of
from influence.model.formula import Formula
from influence.model.stepwise.basis import Basis
from influence.model.stepwise.function_values import FunctionValues
from influence.model.stepwise.search import StepwiseSearch, rules_for
from influence.model.stepwise.unmeasured import is_designed
from influence.model.training import FitSettings, Training
from influence.model.uncertainty.inference import standard_errors

_RESAMPLES = 20
_PART = 0.75
_MOST_ROWS = 600
_FEWEST_ROWS = 4
_FEW_CONFIGURATIONS = 42
_LENIENT = 0.3
_SLACK = 2  # another spelling of the same influences may take more terms
_SEEDS = 8
_PLAINLY_REAL = 1e-6  # a p-value that the best of all candidate terms does not reach by chance
_FROM_THE_RUNS = 0.5  # of the variance between resamples; the rest is the brief search's own, as simulated studies show
_PROBES = 600
_FOUND = 2.0  # the factor by which a resample's effect may differ from a term's


@dataclass(frozen=True)
class Resamples:
    """What varies between the `formulas`, times `widening`, is what varies between studies of this size."""

    formulas: tuple[Formula, ...] = ()
    widening: float = 1.0


def resample(formula: Formula, training: Training, settings: FitSettings, noise_pct: float | None) -> Resamples:
    """Formulas that are selected anew from three quarters of the rows. There are none if the rows are too few.

    A small design cannot spare a row, and its rows were not left to chance. So it keeps them all, with new noise.
    """
    rows, rng = len(training), np.random.default_rng(settings.seed)
    if not rows:
        return Resamples()
    if is_designed(training) or is_exhaustive(training):
        return _with_new_noise(formula, training, noise_pct, rng)
    if rows < _FEWEST_ROWS:
        return Resamples()
    size = min(round(_PART * rows), _MOST_ROWS)
    basis = Basis.of(training.space, training.matrix).including(formula.blocks)
    functions, form = FunctionValues.of(basis, training.matrix), form_of(formula.multiplicative, training.y)
    target, scale = form.target(training.y), form.scale(training.y, training.weights)
    rules = rules_for(size, len(formula.groups()) + _SLACK, _LENIENT, patience=2)
    rules = replace(rules, max_weights=min(rules.max_weights, len(formula.terms) + 3 * _SLACK), seeds=_SEEDS)
    # This search is brief. It would miss terms that only help together, which the learner took pains to find.
    real = [basis.find(term.blocks) for term in np.array(formula.terms, object)[_plainly_real(formula, training)]]
    start = list(filter(None, real))[: rules.max_weights]
    formulas = []
    for kept in tracked([rng.choice(rows, size, replace=False) for _ in range(_RESAMPLES)], "resampling"):
        search = StepwiseSearch(basis, functions.take(kept), target[kept], scale[kept], rules)
        formulas.append(search.run(start).formula(formula.multiplicative))
    return Resamples(tuple(formulas), math.sqrt(_FROM_THE_RUNS * size / (rows - size)))


def is_exhaustive(training: Training) -> bool:
    """Whether the rows are all that a study's small space has."""
    small = training.space.rows is None and len(training) <= _FEW_CONFIGURATIONS
    return small and training.space.listing(len(training)) is not None


def _plainly_real(formula: Formula, training: Training) -> np.ndarray:
    from scipy.special import stdtrit

    errors, free = standard_errors(formula, training)
    return (np.abs(formula.weights) > -stdtrit(max(free, 1), _PLAINLY_REAL / 2) * errors)[1:]


def _with_new_noise(
    formula: Formula, training: Training, noise_pct: float | None, rng: np.random.Generator
) -> Resamples:
    """The same terms, weighted anew. One that is lost in the noise is dropped."""
    form, design = form_of(formula.multiplicative, training.y), formula.design(training.matrix)
    scale, fitted = form.scale(training.y, training.weights), formula.linear(training.matrix)
    free = len(training) - design.shape[1]
    if free < 1 and noise_pct is None:
        return Resamples()
    misfit = np.linalg.norm((form.target(training.y) - fitted) * scale) / math.sqrt(free) if free > 0 else 0.0
    noise = max(float(misfit), (noise_pct or 0.0) / 100)
    lengths = np.linalg.norm(design * scale[:, None], axis=0) + 1e-300
    moves = noise * np.linalg.pinv(design * scale[:, None] / lengths) / lengths[:, None]  # (weights, rows)
    least = np.append(0, 2 * np.linalg.norm(moves[1:], axis=1))
    drawn = formula.weights + rng.normal(size=(_RESAMPLES, len(training))) @ moves.T
    return Resamples(tuple(formula.reweighted(np.where(np.abs(one) >= least, one, 0.0)) for one in drawn))


def tamed(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """A resample's predictions, held near the range of the formula's own, so that one wild row does not decide."""
    return np.clip(values, usual.min() - np.ptp(usual) / 4, usual.max() + np.ptp(usual) / 4)


def stability(formula: Formula, resamples: Resamples, training: Training, population: Population) -> list[float]:
    """For each group, the share of resamples whose predictions hold half to twice its effect, however spelled.

    The predictions are regressed on the groups, over valid configurations. Groups that resemble each other can trade
    their effects, so one also counts as found by what it adds to the plainer and larger ones alone.
    """
    groups = formula.groups()
    if not resamples.formulas or not groups:
        return [np.nan] * len(groups)
    rows = np.vstack([population.draw(_PROBES), training.matrix[training.some(_PROBES // 2)]])
    own, parts = formula.linear(rows), formula.contributions(rows)
    others = tamed(np.column_stack([one.linear(rows) for one in resamples.formulas]), own)
    relative = training.positive and not formula.multiplicative
    scale = 1 / np.maximum(own, training.y.min())[:, None] if relative else np.ones((len(rows), 1))
    lengths = np.linalg.norm((parts - parts.mean(axis=0)) * scale, axis=0) + 1e-300
    order = np.lexsort((-lengths, [len(formula.terms[group[0]].options) for group in groups]))
    design = np.column_stack([scale / np.linalg.norm(scale), (parts * scale / lengths)[:, order]])
    directions = np.linalg.qr(design)[0]
    targets = np.column_stack([own, others]) * scale
    found = np.zeros((len(groups), others.shape[1]), bool)
    for effects in (np.linalg.lstsq(design, targets, rcond=1e-9)[0][1:], (directions.T @ targets)[1:]):
        sizes, theirs = np.abs(effects[:, :1]), effects[:, 1:] * np.sign(effects[:, :1])
        found[order] |= (sizes / _FOUND <= theirs) & (theirs <= sizes * _FOUND)
    return found.mean(axis=1).tolist()
