"""Each option's share of the influence, and how much of their order the runs support."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.gp import one_thread
from influence.model.explain import shapley
from influence.model.explain.attribution import Attribution, factors_in, levelled, split
from influence.model.uncertainty.resampling import is_exhaustive, tamed
from influence.space import joined

if TYPE_CHECKING:
    from influence.model.model import Model

LEADING = 3  # how many options a summary names, if the runs support that
NEGLIGIBLE = 0.01

_SAMPLE = 256
_RESAMPLED_ROWS = 96
_RESAMPLED_BUDGET = 24_000
_CLEAR = 1.28  # standard deviations: one study in ten would have the two the other way round
_PRECISE = 0.02  # shares that vary less between studies are known, even if they are too close to be put in order
_SAMPLING = 0.003  # what a share owes to the rows over which it is taken
_FLOOR = 0.1  # of the least measurement, for a prediction that has no logarithm
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Credit:
    """The share of one option, or of several together. `spread` is its standard deviation between studies.

    Several are `twins` if the runs cannot tell them apart, and otherwise the space lets them change only together.
    """

    options: tuple[str, ...]
    share: float
    spread: float
    twins: bool = False


@dataclass(frozen=True, eq=False)
class Ranking:
    """`credits` are those that move the prediction, by falling share of the mean absolute SHAP value over `rows`.

    The values are of the logarithm if `relative`. `settled[i]` says that the first i + 1 credits lead all the others.
    The runs support naming the `leading` ones: none, if they are too few to rank the options.
    """

    rows: np.ndarray
    attribution: Attribution
    relative: bool
    credits: list[Credit]
    settled: list[bool]
    leading: list[Credit]

    @property
    def too_few_runs(self) -> bool:
        return bool(self.credits) and not self.leading

    @property
    def unordered(self) -> list[list[Credit]]:
        """The runs of leading credits whose order is open. The last may go on beyond them."""
        tiers: list[list[Credit]] = [[]]
        for credit, settled in zip(self.leading, self.settled, strict=False):
            tiers[-1].append(credit)
            tiers += [[]] * settled
        if tiers[-1]:
            tiers[-1] += self.credits[len(self.leading) :][:1]
        return [tier for tier in tiers if len(tier) > 1]


def floor_of(model: Model, rows: np.ndarray) -> float | None:
    """The least value that a prediction is taken to have, if the metric is positive and so compared by ratios."""
    values = model.training_.y if model.rows_ else model.predict_codes(rows)
    return _FLOOR * float(values.min()) if (values > 0).all() else None


def rank(model: Model) -> Ranking:
    rows, weights = model.population_.sample(_SAMPLE)
    floor = floor_of(model, rows)
    with one_thread():
        found = split(model, rows, rows, weights, floor)
        groups = [sorted(group) for group in joined([*model.inseparable_, *({at} for at in range(len(found.names)))])]
        for group in groups:
            found.values[:, group] = found.values[:, group].mean(axis=1, keepdims=True)
        sizes = _sizes(found.values, groups, weights)
        least = _ROUNDING * max(1.0 if floor else abs(found.base), sizes.sum())
        order = np.argsort(-sizes, kind="stable")
        groups, count = [groups[at] for at in order], int((sizes > least).sum())
        shares = sizes[order] / (sizes.sum() or 1.0)
        others = _resampled(model, groups, floor) if count else None
    spreads = np.zeros(len(groups)) if others is None else others.std(axis=1)
    credits = [
        Credit(
            tuple(found.names[at] for at in group), share, spread, any(twins <= set(group) for twins in model.twins_)
        )
        for group, share, spread in zip(groups[:count], shares.tolist(), spreads.tolist(), strict=False)
    ]
    settled = [_leads(shares, others, first) for first in range(1, min(count, LEADING + 1) + 1)]
    if others is None and model.rows_ and len(groups) > 1 and not is_exhaustive(model.training_):
        return Ranking(rows, found, floor is not None, credits, [False] * len(settled), [])
    return Ranking(rows, found, floor is not None, credits, settled, _leading(credits, settled))


def _sizes(values: np.ndarray, groups: list[list[int]], weights: np.ndarray) -> np.ndarray:
    return np.array([np.average(np.abs(values[:, group].sum(axis=1)), axis=0, weights=weights) for group in groups])


def _resampled(model: Model, groups: list[list[int]], floor: float | None) -> np.ndarray | None:
    """The shares (groups, resamples) that other studies of this size might give, around the resamples' own mean."""
    resamples, population = model.resamples_, model.population_
    if not resamples.formulas:
        return None
    rows, weights = population.sample(_RESAMPLED_ROWS)
    usual = levelled(model.formula_.predict(np.vstack([rows, model.training_.matrix])), floor)

    def predict(matrix: np.ndarray) -> np.ndarray:
        return tamed(
            levelled(np.column_stack([formula.predict(matrix) for formula in resamples.formulas]), floor), usual
        )

    used = set[int]().union(*(factors_in(formula, model.training_.space) for formula in resamples.formulas))
    followed = sorted(used.intersection(population.followed))
    values = shapley.of_function(predict, population, followed, rows, rows, _RESAMPLED_BUDGET, weights)
    sizes = _sizes(values, groups, weights)
    shares = sizes / np.maximum(sizes.sum(axis=0), 1e-300)
    mean = shares.mean(axis=1, keepdims=True)
    return mean + resamples.widening * (shares - mean)


def _leads(shares: np.ndarray, others: np.ndarray | None, first: int) -> bool:
    """Whether each of the first so many has clearly more than each of the rest, and than nothing."""
    shares = np.append(shares, 0.0)
    gaps = shares[:first, None] - shares[first:]
    if others is None:
        return bool((gaps > _CLEAR * _SAMPLING).all())
    others = np.vstack([others, np.zeros(others.shape[1])])
    resampled = others[:first, None] - others[first:]
    return bool(((gaps + resampled.mean(axis=2)) / 2 > _CLEAR * np.hypot(resampled.std(axis=2), _SAMPLING)).all())


def _leading(credits: list[Credit], settled: list[bool]) -> list[Credit]:
    """Up to the last clear gap among the first few. Shares that are precise are given even without one."""
    credits = [credit for credit in credits if credit.share >= NEGLIGIBLE]
    if all(credit.spread < _PRECISE for credit in credits[: LEADING + 1]):
        return credits[:LEADING]
    clear = [count for count in range(1, len(credits) + 1)[: len(settled)] if settled[count - 1]]
    return credits[: max((count for count in clear if 1 < count <= LEADING), default=max(clear, default=0))]
