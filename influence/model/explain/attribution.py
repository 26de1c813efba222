"""Each option's part in a prediction, as SHAP values that pass through valid configurations only."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError, require
from influence.model.explain import shapley
from influence.model.explain.population import with_parents
from influence.model.formula import Formula
from influence.space import Space, differ, joined

if TYPE_CHECKING:
    import shap

    from influence.model.model import Model

# How many predictions may be spent on a formula, and on a costlier predictor.
_FORMULA_BUDGET = 300_000
_PREDICTOR_BUDGET = 20_000
_MOST_CELLS = 20_000_000  # of all the rows that are predicted
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Attribution:
    """`values` is (configurations, factors). With `base`, a row sums to the prediction."""

    values: np.ndarray
    base: float
    names: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    """One part of the difference between two predictions. Options that cannot be told apart have one step together.

    `children` are those that the step makes active or inactive.
    """

    options: tuple[str, ...]
    children: tuple[str, ...]
    difference: float


def factors_in(formula: Formula, space: Space) -> set[int]:
    columns = {block.column for block in formula.blocks}
    return {at for at, factor in enumerate(space.factors) if columns.intersection(factor.columns)}


def levelled(predictions: np.ndarray, floor: float | None) -> np.ndarray:
    """With a floor, their logarithms, of which none is below that of the floor."""
    return predictions if floor is None else np.log(np.maximum(predictions, floor))


def split(
    model: Model,
    matrix: np.ndarray,
    background: np.ndarray,
    weights: np.ndarray | None = None,
    floor: float | None = None,
) -> Attribution:
    """Attribute the predictions of encoded rows, `levelled` by the floor, against a background with these weights."""
    space, formula, population = model.training_.space, model.formula_, model.population_
    varies = differ(np.vstack([matrix, background]), background[0]).sum(axis=0)
    varied = {at for at, factor in enumerate(space.factors) if varies[list(factor.columns)].any()}
    used = varied & factors_in(formula, space)

    def near(rows: np.ndarray) -> np.ndarray:
        return levelled(formula.predict(rows), floor)

    def predict(rows: np.ndarray) -> np.ndarray:
        return levelled(model.predict_codes(rows), floor)

    def among(function: shapley.Predict, chosen: set[int], budget: int) -> np.ndarray:
        budget = min(budget, _MOST_CELLS // matrix.shape[1])
        return shapley.of_function(function, population, sorted(chosen), matrix, background, budget, weights)

    both = np.vstack([matrix, background])
    if floor is None:
        is_sum = not (formula.multiplicative or formula.at_floor(both).any())
    else:
        is_sum = formula.multiplicative and bool(formula.predict(both).min() > floor)
    if is_sum and shapley.are_free(population, used):
        values = shapley.of_sum(formula, matrix, background, [factor.columns for factor in space.factors], weights)
    else:
        values = among(near, used, _FORMULA_BUDGET)
    if not model.exact_:
        # Shapley values add, so only the small rest beyond the nearest formula needs the costly predictor.
        chosen = varied.intersection(population.followed) or set(sorted(varied)[:1])
        values += among(lambda rows: predict(rows) - near(rows), chosen, _PREDICTOR_BUDGET)
    base = float(np.average(predict(background), weights=weights))
    if not model.exact_ and chosen and chosen != varied:
        values[:, sorted(chosen)] += (predict(matrix) - base - values.sum(axis=1))[:, None] / len(chosen)
    return Attribution(values, base, tuple(factor.name for factor in space.factors))


def shap_values(model: Model, matrix: np.ndarray, background: np.ndarray | None = None) -> Attribution:
    """Attribute the predictions of encoded rows, against the measured rows or another background."""
    background = model.training_.matrix if background is None else background
    if not len(background):
        raise InfluenceError("there are no configurations to compare with", fix="Pass some as the background.")
    return split(model, matrix, background)


def steps_between(model: Model, rows: np.ndarray) -> list[Step]:
    """The steps, largest first, that sum to the prediction of the first of two rows less that of the second."""
    found, factors = split(model, rows[:1], rows[1:]), model.training_.space.factors
    changed = {at for at, factor in enumerate(factors) if differ(*rows[:, factor.columns]).any()}
    population, steps = model.population_, []
    switched = {at for at in changed if np.ptp(1 * population.active(at, rows))}
    for group in joined([*model.inseparable_, *({at} for at in changed)]):
        size, members = float(found.values[0, sorted(group)].sum()), sorted(group & changed or group)
        if abs(size) > _ROUNDING * abs(found.base):
            children = [at for at in sorted(switched - group) if with_parents([at], population.branches) & group]
            steps.append(
                Step(tuple(found.names[at] for at in members), tuple(found.names[at] for at in children), size)
            )
    return sorted(steps, key=lambda step: -abs(step.difference))


def explanation(model: Model, matrix: np.ndarray, background: np.ndarray | None) -> shap.Explanation:
    """The same in the user's own columns. The value of a one-hot group stands at its member that is on."""
    package, space = require("shap", "shap"), model.training_.space
    found = shap_values(model, matrix, background)
    values = np.zeros(matrix.shape)
    for factor, part in zip(space.factors, found.values.T, strict=True):
        members = np.array(factor.columns)
        values[np.arange(len(matrix)), members[(matrix[:, members] == 1).argmax(axis=1)]] = part
    return package.Explanation(
        values,
        base_values=np.full(len(matrix), found.base),
        data=matrix,
        display_data=space.frame(matrix).to_numpy(dtype=object),
        feature_names=list(space.names),
    )
