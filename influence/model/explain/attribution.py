"""Each option's part in a prediction, as SHAP values in the metric's own units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from influence.core import InfluenceError, require
from influence.model.explain import shapley

if TYPE_CHECKING:
    import shap

    from influence.model.estimator import InfluenceRegressor

# How many predictions may be spent on a formula, and on a costlier predictor.
_FORMULA_BUDGET = 300_000
_PREDICTOR_BUDGET = 20_000
_MOST_PLAYERS = 64  # of a costly predictor; the parts of the other factors are those in its nearest formula


@dataclass(frozen=True, eq=False)
class Attribution:
    """`values` is (configurations, factors). With `base`, a row sums to the prediction."""

    values: np.ndarray
    base: float
    names: tuple[str, ...]


def shap_values(model: InfluenceRegressor, matrix: np.ndarray, background: np.ndarray | None = None) -> Attribution:
    """Attribute the predictions of encoded rows, against the measured rows or another background."""
    space, formula = model.space_, model.formula_
    background = model.training_.matrix if background is None else background
    if not len(background):
        raise InfluenceError("there are no configurations to compare with", fix="Pass some as the background.")
    players = [factor.columns for factor in space.factors]
    both = np.nan_to_num(np.vstack([matrix, background]), nan=-np.inf)
    varied = [at for at, columns in enumerate(players) if (both[:, columns] != both[0, columns]).any()]
    columns = {block.column for block in formula.blocks}
    used = [at for at in varied if columns.intersection(players[at])]

    def among(predict: shapley.Predict, chosen: list[int], budget: int) -> np.ndarray:
        values = np.zeros((len(matrix), len(players)))
        values[:, chosen] = shapley.of_function(predict, matrix, background, [players[at] for at in chosen], budget)
        return values

    if formula.multiplicative:
        values = among(formula.predict, used, _FORMULA_BUDGET)
    else:
        values = shapley.of_sum(formula, matrix, background, players)
    if not model.exact_:
        # Shapley values add, so only the small rest beyond the nearest formula needs the costly predictor.
        chosen = varied if len(varied) <= _MOST_PLAYERS else used or varied[:1]
        values += among(lambda rows: model.predict_codes(rows) - formula.predict(rows), chosen, _PREDICTOR_BUDGET)
    base = float(model.predict_codes(background).mean())
    if len(varied) > _MOST_PLAYERS and not model.exact_:
        values[:, chosen] += (model.predict_codes(matrix) - base - values.sum(axis=1))[:, None] / len(chosen)
    return Attribution(values, base, tuple(factor.name for factor in space.factors))


def explanation(model: InfluenceRegressor, matrix: np.ndarray, background: np.ndarray | None) -> shap.Explanation:
    """The same in the user's own columns. The value of a one-hot group stands at its member that is on."""
    package, space = require("shap", "shap"), model.space_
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
