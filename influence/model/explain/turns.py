"""Which options act alike on every input, and which turn: one value is better on some inputs and worse on others."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from influence.gp import one_thread
from influence.model.explain.attribution import factors_in
from influence.model.explain.ranking import floor_of
from influence.model.forms import form_of
from influence.space import Factor, distinct_rows, row_keys, spread_out

if TYPE_CHECKING:
    from influence.model.model import Model

_MOST_SETTINGS = 16
_MOST_LEVELS = 8
_MOST_OPTIONS = 12
_CELL_ROWS = 48
_SMALLEST = 0.02  # a relative difference that is worth a word
_CHANCE = 0.01  # that noise makes some difference of one option look sure
_AGREEING = 0.8  # of the resampled formulas


@dataclass(frozen=True, eq=False)
class Effect:
    """One option's effect. `costs` (settings, levels) are the formula's means over the other options, lower is better.

    They are logarithms if the metric is positive, and NaN where no configuration is valid. `sure[i, a, b]` says that
    level a beats level b at setting i by more than the noise, and by more than `least`.
    """

    factor: Factor
    levels: np.ndarray
    costs: np.ndarray
    sure: np.ndarray
    least: float
    turn: tuple[int, int, int, int] | None
    """`(i, a, j, b)`: level a beats b at setting i, and b beats a at setting j."""

    @property
    def gains(self) -> np.ndarray:
        """`gains[i, a, b]` is what level a saves over level b at setting i."""
        return self.costs[:, None, :] - self.costs[:, :, None]

    @property
    def contrast(self) -> tuple[int, int]:
        """The better and the worse level of the pair that is told apart on most inputs, and then by most."""
        sizes = np.where(self.sure, self.gains, 0).sum(axis=0)
        better, worse = np.unravel_index(np.lexsort((sizes.ravel(), self.sure.sum(axis=0).ravel()))[-1], sizes.shape)
        return int(better), int(worse)

    @property
    def kind(self) -> Literal["turns", "holds", "partly"]:
        """It holds if the formula has the gain at every setting, and it is sure at most of them."""
        gains, sure = (each[:, *self.contrast] for each in (self.gains, self.sure))
        gains = gains[~np.isnan(gains)]
        everywhere = 2 * sure.sum() > len(gains) > 1 and gains.min() > self.least
        return "turns" if self.turn else "holds" if everywhere else "partly"


@dataclass(frozen=True, eq=False)
class InputEffects:
    """`settings` (settings, inputs) are codes of the `inputs` that were measured together: of `measured`, the most run.

    `effects` are those of the options that have a sure one at some setting, the strongest first.
    """

    inputs: tuple[Factor, ...]
    settings: np.ndarray
    measured: int
    relative: bool
    effects: list[Effect]


def input_effects(model: Model) -> InputEffects | None:
    """None unless the model has learned from several settings of the inputs."""
    training = model.training_.take(~model.outliers_)
    space = training.space
    inputs = tuple(factor for factor in space.factors if factor.options[0].role == "input")
    if not inputs or not len(training):
        return None
    codes = np.column_stack([factor.codes(training.matrix) for factor in inputs])
    if len(settings := distinct_rows(codes)) < 2:
        return None
    places = {key: at for at, key in enumerate(row_keys(settings))}
    place = np.array([places[key] for key in row_keys(codes)])
    runs = np.bincount(place)
    shown = spread_out(np.flatnonzero(runs >= np.sort(runs)[-_MOST_SETTINGS:][0]), _MOST_SETTINGS).astype(int)
    used = {space.factors[at].name for at in factors_in(model.formula_, space)} - {factor.name for factor in inputs}
    ranked = [name for credit in model.ranking_.credits for name in credit.options if name in used][:_MOST_OPTIONS]
    factors = {factor.name: factor for factor in space.factors}
    with one_thread():
        contrasts = _Contrasts(model, inputs, settings[shown], place[:, None] == shown)
        effects = [effect for name in ranked if (effect := contrasts.effect(factors[name])).sure.any()]
    return InputEffects(inputs, settings[shown], len(settings), contrasts.floor is not None, effects)


class _Contrasts:
    """`at` (runs, settings) says which runs were made at each setting."""

    def __init__(self, model: Model, inputs: tuple[Factor, ...], settings: np.ndarray, at: np.ndarray) -> None:
        self._model, self._inputs, self._settings, self._at = model, inputs, settings, at
        self._training = training = model.training_.take(~model.outliers_)
        self.floor, formula = floor_of(model, training.matrix), model.formula_
        form = form_of(formula.multiplicative, training.y)
        scale = form.scale(training.y, training.weights)
        design = formula.design(training.matrix) * scale[:, None]
        self._freedom, lengths = len(training) - design.shape[1], np.linalg.norm(design, axis=0) + 1e-300
        residuals = (form.target(training.y) - formula.linear(training.matrix)) * scale
        noise = np.linalg.norm(residuals) / math.sqrt(max(self._freedom, 1))
        self._moves = noise * np.linalg.pinv(design / lengths) / lengths[:, None]  # each run's pull on each weight

    def effect(self, factor: Factor) -> Effect:
        from scipy.special import stdtrit

        codes = factor.codes(self._training.matrix)
        levels, runs = np.unique(codes[~np.isnan(codes)], return_counts=True)
        if factor.ordered:
            levels = spread_out(levels, _MOST_LEVELS)
        else:
            levels = levels[np.sort(np.argsort(-runs, kind="stable")[:_MOST_LEVELS])]
        costs, pulls = self._means(factor, levels)
        gains = costs[:, :, None, :] - costs[:, :, :, None]  # (formulas, settings, levels, levels)
        errors = np.linalg.norm(pulls[:, None] - pulls[:, :, None], axis=-1)
        pairs = len(self._settings) * max(math.comb(len(levels), 2), 1)
        least = _SMALLEST * (1 if self.floor else float(np.std(self._training.y)))
        sure = gains[0] > np.maximum(-stdtrit(max(self._freedom, 1), _CHANCE / pairs / 2) * errors, least)
        # Standard errors take the terms as given. A term that was only chosen by chance is missing from resamples.
        sure &= len(gains) > 1 and (gains[1:] > least / 2).mean(axis=0) >= _AGREEING
        return Effect(factor, levels, costs[0], sure, least, self._turn(factor, np.where(sure, gains[0], 0), levels))

    def _turn(self, factor: Factor, gains: np.ndarray, levels: np.ndarray) -> tuple[int, int, int, int] | None:
        """The largest, of those between settings at which the option was run on both sides."""
        codes = factor.codes(self._training.matrix)
        nearest = np.abs(codes[:, None] - levels)
        if factor.ordered:
            sides = nearest[:, :, None] < nearest[:, None, :]
        else:
            sides = np.broadcast_to((nearest == 0)[:, :, None], (len(codes), len(levels), len(levels)))
        seen = np.einsum("rs,rab->sab", self._at * 1.0, sides * 1.0) > 0
        gains = gains * (seen & seen.transpose(0, 2, 1))
        both = np.minimum(gains.max(axis=0), gains.max(axis=0).T)
        if not both.any():
            return None
        a, b = map(int, np.unravel_index(both.argmax(), both.shape))
        (i, a), (j, b) = sorted([(int(gains[:, a, b].argmax()), a), (int(gains[:, b, a].argmax()), b)])
        return i, a, j, b

    def _means(self, factor: Factor, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean costs (formulas, settings, levels), the resamples' last, and each run's pull on the first's."""
        model, space = self._model, self._training.space
        factors = (*self._inputs, factor)
        wanted = [
            {
                space.factors.index(one): 1.0 * (np.arange(len(one.columns)) == code)
                if one.grouped
                else np.array([code])
                for one, code in zip(factors, (*setting, level), strict=True)
                if not np.isnan(code)
            }
            for setting in self._settings
            for level in levels
        ]
        cells = model.population_.having(wanted, _CELL_ROWS)
        rows, weights = (np.concatenate(part) for part in zip(*cells, strict=True))
        cell = np.repeat(np.arange(len(cells)), [len(one) for one, _ in cells])

        def means(values: np.ndarray) -> np.ndarray:
            sums = np.array([np.bincount(cell, weights * column, len(cells)) for column in values])
            with np.errstate(invalid="ignore"):
                return (sums / np.bincount(cell, weights, len(cells))).reshape(len(values), -1, len(levels))

        formula = model.formula_
        predicted = np.array([one.predict(rows) for one in (formula, *model.resamples_.formulas)])
        slopes = formula.design(rows).T
        if self.floor:
            predicted = np.maximum(predicted, self.floor)
            predicted, slopes = np.log(predicted), slopes if formula.multiplicative else slopes / predicted[0]
        return model.metric_.sign * means(predicted), np.moveaxis(means(slopes), 0, -1) @ self._moves
