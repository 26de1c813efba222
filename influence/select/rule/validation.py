"""What a rule loses: on the inputs that it was learned from, and on inputs whose runs were all left out."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from influence.select.rule.learning import learn_rule, points_of
from influence.select.rule.rule import Rule
from influence.select.rule.spares import with_spares
from influence.select.rule.table import Costs

_LEFT_OUT_ONE_BY_ONE = 12
_FOLDS = 6
_HIGH = 1.28  # standard deviations, which one value in ten exceeds
_WIDENING = 1.5  # on complete tables, the surrogate errs by this many times what it expects


@dataclass(frozen=True)
class RuleLoss:
    """How much worse the choices are than each input's best, of the configurations that the study ran on any input.

    `mean` is geometric. `high` is an upper bound of it at about 90%, given the error of predictions and, for inputs
    left out, how few they are. They and `worst` are shares of the best value, or amounts of a metric that has no
    ratios. Of the choices for `inputs` inputs, `measured` were run there, and the others are predicted. `failing` fail
    there or are likely to, or there is none, and those are in no figure.
    """

    inputs: int
    measured: int
    failing: int
    mean: float | None = None
    high: float | None = None
    worst: float | None = None


def own_loss(rule: Rule, costs: Costs) -> RuleLoss:
    return _loss(costs, _choices(rule, costs.settings))


def left_out_loss(costs: Costs) -> RuleLoss | None:
    """Learn everything anew, the surrogate too, without the runs on some inputs. None if there is only one."""
    if (count := len(costs.settings)) < 2:
        return None
    turns = np.random.default_rng(costs.problem.seed).permutation(count)
    turns %= count if count <= _LEFT_OUT_ONE_BY_ONE else _FOLDS
    chosen = np.empty((count, len(costs.problem.space.names)))
    for turn in np.unique(turns):
        out = turns == turn
        others = Costs(costs.problem, list(compress(costs.results, ~np.isin(costs.setting_of, np.flatnonzero(out)))))
        chosen[out] = _choices(with_spares(learn_rule(others), others)[0], costs.settings[out])
    return _loss(costs, chosen, sample=True)


def _choices(rule: Rule, settings: np.ndarray) -> np.ndarray:
    """Where there is no valid one, the first stands in, and is then found to be unusable."""
    return rule.rows[np.maximum(rule.choose(points_of(rule.space, settings)), 0)]


def _loss(costs: Costs, chosen: np.ndarray, *, sample: bool = False) -> RuleLoss:
    """As a `sample`, the inputs stand for others that were not measured."""
    from scipy.special import ndtr, stdtrit

    pairs, table = costs.at(chosen, costs.settings), costs.table
    kept = pairs.usable & table.usable.any(axis=1)
    counts = len(kept), int((pairs.measured & kept).sum()), int((~kept).sum())
    if not kept.any():
        return RuleLoss(*counts)
    best = table.mean[kept, np.nanargmin(table.cautious[kept], axis=1)]
    gap, std = pairs.mean[kept] - best, np.maximum(_WIDENING * pairs.std[kept], 1e-12)
    # A choice that turns out better than the best loses nothing, and makes up for no other.
    expected = gap * ndtr(gap / std) + std * np.exp(-0.5 * (gap / std) ** 2) / np.sqrt(2 * np.pi)
    margin = np.maximum(gap + _HIGH * std - expected, 0).mean()
    if sample and len(expected) > 1:
        standard_error = expected.std(ddof=1) / np.sqrt(len(expected))
        margin = np.hypot(margin, stdtrit(len(expected) - 1, ndtr(_HIGH)) * standard_error)
    figures = np.round([expected.mean(), expected.mean() + margin, expected.max()], 9)
    return RuleLoss(*counts, *(float(one * costs.unit if costs.unit else np.expm1(one)) for one in figures))
