"""Cross-validation that repeats the learning, selection of terms included, in every fold."""

from collections.abc import Callable

import numpy as np

from influence.core import tracked
from influence.model.learners import Learner
from influence.model.training import FitSettings, Training

Part = Callable[[np.ndarray], Training]
"""Given positions of rows, what there is to learn from them alone."""

FEWEST_ROWS = 3
# Folds by the number of rows: with few, each row left out costs much accuracy, and with many, each fold much time.
_FOLDS = ((60, 10), (2000, 5), (np.inf, 3))
_CURVE = (0.125, 0.25, 0.5)
_CURVE_ROWS = 50  # a point from fewer rows is so noisy that it takes several draws


def error_pct(predicted: np.ndarray, measured: np.ndarray) -> float:
    """The mean relative error; or, where values reach or cross zero, the mean error over the mean magnitude."""
    if not len(measured):
        return float("nan")
    errors = np.abs(predicted - measured)
    if (measured > 0).all() or (measured < 0).all():
        return float(100 * np.mean(errors / np.abs(measured)))
    return float(100 * errors.mean() / (np.abs(measured).mean() or 1.0))


def log_errors(predicted: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The logarithm of each ratio, (rows,). A prediction of the wrong sign counts as a hundred times too small."""
    return np.log(np.maximum(predicted / measured, 0.01))


def _folds(rows: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    order = np.random.default_rng(seed).permutation(rows)
    count = next(count for fewer, count in _FOLDS if rows < fewer)
    parts = np.array_split(order, min(rows, count))
    return [(order[~np.isin(order, part)], part) for part in parts]


def held_out(learner: Learner, training: Training, settings: FitSettings, part: Part) -> np.ndarray:
    """Each row as it is predicted by a model that has not seen it: (rows,)."""
    predicted = np.full(len(training), np.nan)
    if len(training) >= FEWEST_ROWS:
        for kept, left in tracked(_folds(len(training), settings.seed), "cross-validating"):
            predicted[left] = learner.refit(part(np.sort(kept)), settings).predict(training.matrix[left])
    return predicted


def learning_curve(learner: Learner, training: Training, settings: FitSettings, part: Part) -> list[tuple[int, float]]:
    """The error on unseen rows when learning from parts of the measurements."""
    rng, curve = np.random.default_rng(settings.seed), []
    sizes = {round(share * len(training)) for share in _CURVE} - set(range(FEWEST_ROWS))
    for size in tracked(sorted(sizes), "learning curve"):
        errors = []
        for _ in range(min(-(-_CURVE_ROWS // size), 4)):
            kept, left = np.split(rng.permutation(len(training)), [size])
            predicted = learner.refit(part(np.sort(kept)), settings).predict(training.matrix[left])
            errors.append(error_pct(predicted, training.y[left]))
        curve.append((size, float(np.mean(errors))))
    return curve


def fold_rows(rows: int) -> int:
    """How many rows a fold learns from."""
    return len(_folds(rows, 0)[-1][0])
