"""Whether the configurations differ at all, and if not, how large an effect the runs could have hidden."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import betainc

from influence.drift.estimate import sample_of
from influence.drift.parameters import PARAMETERS
from influence.drift.process import Axes, JointProcess
from influence.drift.repeats import Repeats
from influence.drift.timeline import Series, Timeline
from influence.gp import one_thread
from influence.space import Factor, Space
from influence.trials import Result

_PLAIN = 9  # times the variance of repeats: values that vary by more need no closer look
_FALSE_ALARMS = 0.02
_NORMAL_95 = 1.96


def hidden_effects(space: Space, results: Sequence[Result], metric: str, scatter: float) -> dict[str, float] | None:
    """None unless the machine alone explains the runs. Then, for each option that was varied, the largest relative
    change that it may make on average, at 95%. `scatter` is the standard deviation between repeats.
    """
    timeline = Timeline(
        [run for result in results for run in (result.counted if result.status == "ok" else result.runs)]
    )
    series = timeline.series(metric)
    if series is None or not series.groups.any():
        return None
    if len(series.returns) < PARAMETERS.fewest_returns or series.y.var() > _PLAIN * scatter**2:
        return None
    with one_thread():
        repeats, sample, axes = Repeats.of(series), series.take(sample_of(series)), Axes(space)
        if repeats is None:
            return None
        points = axes.points(sample, timeline.runs)
        alike = JointProcess.fit(sample.points, sample.y, repeats.variation, None)
        differing = JointProcess.fit(points, sample.y, repeats.variation, axes)
        # What is wild under the simpler account may be just what the other explains.
        weights = differing.solve(points, sample.y)[1]
        lengths = [process.description_length(points, sample.y, weights) for process in (alike, differing)]
        if lengths[0] - lengths[1] > PARAMETERS.effect_evidence:
            return None
        matrix = space.encode(timeline.runs[at].configuration for at in sample.places)
        if len(sample) < len(series) and _has_faint_effect(space, results, metric):
            return None
        return _largest_effects(space, matrix, sample, alike)


def _has_faint_effect(space: Space, results: Sequence[Result], metric: str) -> bool:
    """A long study can show an effect that a sample of its runs does not."""
    good = [result for result in results if result.status == "ok" and metric in result.medians]
    matrix, y = space.encode(one.configuration for one in good), np.log([one.medians[metric] for one in good])
    squares = [np.corrcoef(one, y)[0, 1] ** 2 for factor in space.factors for one in contrasts(factor, matrix)]
    p_value = betainc(len(y) / 2 - 1, 0.5, 1 - max(squares, default=0))  # of the strongest correlation
    return bool(squares and p_value * len(squares) < _FALSE_ALARMS)


def _largest_effects(space: Space, matrix: np.ndarray, sample: Series, alike: JointProcess) -> dict[str, float]:
    """Each contrast is estimated by generalised least squares, so with the machine's drift allowed for."""
    precision, targets = alike.solve(sample.points, sample.y)[0], sample.y - alike.mean

    def bound(contrast: np.ndarray) -> float:
        weighted = precision @ (contrast := contrast - contrast.mean())
        information = weighted @ contrast
        return abs(weighted @ targets) / information + _NORMAL_95 * alike.deviation / math.sqrt(information)

    bounds = {factor.name: list(map(bound, contrasts(factor, matrix))) for factor in space.factors}
    return {name: math.expm1(max(found)) for name, found in bounds.items() if found}


def contrasts(factor: Factor, matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Between 0 and 1: each level against the others, or a number's ends against each other and against its middle."""
    codes = factor.codes(matrix)
    active = ~np.isnan(codes)
    levels, ranks = np.unique(codes[active], return_inverse=True)
    if len(levels) < 2:
        return
    trend = ranks / (len(levels) - 1)
    shapes = [trend, (2 * trend - 1) ** 2] if factor.ordered else [ranks == at for at in range(len(levels))]
    for shape in shapes[: 1 if len(levels) == 2 else None]:
        contrast = np.full(len(codes), shape.mean(), float)
        contrast[active] = shape
        yield contrast
