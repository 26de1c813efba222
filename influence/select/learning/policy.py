"""From forecasts to choices: the lowest expected loss wins, but it must beat the default by a clear margin."""

from typing import NamedTuple

import numpy as np

from influence.select.learning.masks import applicable
from influence.select.learning.models import ExpectedLoss, Smoothing, forecast
from influence.select.timings import Timings

_SMOOTHINGS = (Smoothing(), Smoothing(1.5, (0.0,)), Smoothing(0.5, (0.0,)), Smoothing(4.0, (0.0,)))
_MARGINS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
_UNTESTED_MARGIN = 0.05
_FOLDS = 5
_FEWEST_FOLDS = 4  # with fewer counts, tuning would follow the quirks of one, so sizes are left out
_TESTED_ROWS = 500  # in each fold
_LOSS_CAP = 0.7  # a loss beyond this need not be predicted exactly
_BETTER = 0.95
_SMALL_GAIN = 0.15
_FEWEST_CLOSE = 20
_SURE = 2.0  # standard errors
_NOISE_WIDTHS = 2.0
_CAUTION = 0.1  # the share of a forecast's spread that counts against it


class Policy(NamedTuple):
    smoothing: Smoothing
    margin: float


def score_algorithms(timings: Timings, points: np.ndarray, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """Scores to minimise, infinite where masked, and the spread of each forecast. Both are (points, algorithms)."""
    expected = forecast(timings, points, policy.smoothing)
    return _favour_default(timings, _scores(timings, points, expected), policy.margin), expected.spread


def _scores(timings: Timings, points: np.ndarray, expected: ExpectedLoss) -> np.ndarray:
    scores = np.minimum(expected.loss + _CAUTION * expected.spread, 1e3)
    return np.where(applicable(timings, points, expected.support), scores, np.inf)


def _favour_default(timings: Timings, scores: np.ndarray, margin: float) -> np.ndarray:
    return scores - margin * (np.arange(scores.shape[1]) == timings.default)


def loss_of(timings: Timings, chosen: np.ndarray) -> np.ndarray:
    """The measured loss of each row's choice. One that has no time there counts as the default, or else the worst."""
    loss = timings.losses[np.arange(len(timings)), chosen]
    if timings.default is not None:
        loss = np.where(np.isnan(loss), timings.losses[:, timings.default], loss)
    return np.where(np.isnan(loss), np.nanmax(timings.losses, axis=1), loss)


def choose_policy(timings: Timings, least_margin: float) -> Policy:
    """Leave out whole process counts to pick the smoothing, then the widest margin that loses no clear gain."""
    column, masks = timings.folds(_FOLDS, _FEWEST_FOLDS)
    folds = []
    for out in masks:
        rows = np.random.default_rng(0).permutation(np.flatnonzero(out))[:_TESTED_ROWS]
        folds.append((timings.take(~out), timings.take(rows)))
    if not folds:
        return Policy(Smoothing(), max(least_margin, _UNTESTED_MARGIN))
    forecasts = [[forecast(kept, held.points, each) for kept, held in folds] for each in _SMOOTHINGS]
    actual = np.minimum(np.vstack([held.losses for _, held in folds]), _LOSS_CAP)
    predicted = np.minimum([np.vstack([fold.loss for fold in each]) for each in forecasts], _LOSS_CAP)
    errors = np.nanmean(np.abs(predicted - actual), axis=(1, 2))
    best = int(errors.argmin()) if column == timings.count and errors.min() < _BETTER * errors[0] else 0
    scores = [_scores(kept, held.points, each) for (kept, held), each in zip(folds, forecasts[best], strict=True)]

    def losses(margin: float) -> np.ndarray:
        chosen = [_favour_default(timings, part, margin).argmin(axis=1) for part in scores]
        return np.concatenate([loss_of(held, picks) for (_, held), picks in zip(folds, chosen, strict=True)])

    tried = np.array([losses(margin) for margin in _MARGINS])
    extra = tried - tried[tried.mean(axis=1).argmin()]
    harmless = extra.mean(axis=1) <= extra.std(axis=1) / np.sqrt(extra.shape[1]) / 2
    noise = _noise_margin(timings, np.vstack(scores), np.vstack([held.losses for _, held in folds]))
    return Policy(_SMOOTHINGS[best], max(least_margin, noise, *np.array(_MARGINS)[harmless].tolist()))


def _noise_margin(timings: Timings, scores: np.ndarray, losses: np.ndarray) -> float:
    """If small expected gains do not come true on the held-out rows, they are noise, and the margin must clear it."""
    if timings.default is None:
        return 0.0
    rows, others = np.arange(len(scores)), np.where(np.arange(scores.shape[1]) == timings.default, np.inf, scores)
    rival = others.argmin(axis=1)
    expected, gained = (
        scores[:, timings.default] - others[rows, rival],
        losses[:, timings.default] - losses[rows, rival],
    )
    close = (np.abs(expected) < _SMALL_GAIN) & ~np.isnan(gained)
    if close.sum() < _FEWEST_CLOSE:
        return 0.0
    noise = 1.48 * float(np.median(np.abs(gained[close])))
    gains = np.clip(gained[close & (expected > 0)], -3 * noise, 3 * noise)
    return 0.0 if gains.sum() > _SURE * np.sqrt((gains**2).sum()) else min(_NOISE_WIDTHS * noise, _MARGINS[-1])
