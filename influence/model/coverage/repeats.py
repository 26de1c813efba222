"""From repeated runs to one value and one weight for each configuration."""

from collections.abc import Sequence

import numpy as np

from influence.core import LARGEST, TOLERATED, InfluenceError, Noise
from influence.model.coverage.measured import Measured, Repeats
from influence.model.training import Training
from influence.space import Space

_MAGNITUDES = 1 / LARGEST, LARGEST
_LEAST_WEIGHT = 0.02
_USUAL_MISFIT = 0.07  # of a formula; under more noise than this, repeats count for more


def gather(
    space: Space, matrix: np.ndarray, repeats: Repeats, status: Sequence[str] | np.ndarray | None
) -> tuple[Measured, Training, float | None]:
    """All that was run, the configurations that succeeded, and the usual noise of a run in %.

    Row i of `matrix` (rows, options) stands for the runs in `repeats[i]`, which ended in `status[i]`.
    """
    measured = Measured.of(matrix, repeats, status)
    succeeded = np.arange(len(matrix)) if status is None else np.flatnonzero(np.asarray(status, str) == "ok")
    runs: dict[int, list[float]] = {at: [] for at in np.flatnonzero(measured.ok).tolist()}
    for row, at in zip(succeeded.tolist(), measured.find(matrix[succeeded]).tolist(), strict=True):
        if at in runs:
            runs[at].extend(repeats[row])
    if not runs and any(len(repeats[row]) for row in succeeded.tolist()):
        cause = f"every configuration failed in more than {TOLERATED:.0%} of its runs"
        raise InfluenceError(cause, fix="To learn from the runs that succeeded all the same, leave out the others.")
    weights, noise_pct = _weights([sorted(map(float, group)) for group in runs.values()])
    return measured, Training(space, measured.matrix[measured.ok], measured.values[measured.ok], weights), noise_pct


def _weights(groups: list[list[float]]) -> tuple[np.ndarray, float | None]:
    """A weight for each configuration's repeats, (configurations,), and the noise in %."""
    values = np.sort([value for group in groups for value in group])
    _check(values)
    noise = Noise.robust(groups, relative=bool(values[0] > 0))
    if not noise.freedom:
        return np.ones(len(groups)), None
    deviation = noise.deviation / (1.0 if noise.relative else float(np.abs(values).mean()) or 1.0)
    if deviation < 1e-12:
        return np.ones(len(groups)), 0.0
    variances = np.array([noise.shrunk(group) / len(group) for group in groups])
    # No formula is perfect, so repeating a row cannot make it count without limit.
    misfit = min(1.0, _USUAL_MISFIT / deviation) ** 2
    weights = np.maximum(1 / (misfit + variances / noise.variance), _LEAST_WEIGHT)
    return weights / weights.mean(), 100 * deviation


def _check(values: np.ndarray) -> None:
    if not len(values):
        raise InfluenceError("there is no successful measurement to learn from", fix="Measure some configurations.")
    if not np.isfinite(values).all():
        raise InfluenceError("a measured value is NaN or infinite", fix="Leave out the runs that failed.")
    magnitudes = np.abs(values[values != 0])
    if len(magnitudes) and not _MAGNITUDES[0] <= magnitudes.min() <= magnitudes.max() <= _MAGNITUDES[1]:
        raise InfluenceError(
            f"measured values must be 0 or lie between {_MAGNITUDES[0]:g} and {_MAGNITUDES[1]:g} in magnitude",
            fix="Change the metric's unit, or leave out the runs that failed.",
        )
