"""How far measurements can be trusted: their precision, outliers, and drift of the machine."""

import math
import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise

from influence.core import FEWEST_RUNS, Metric, Noise, Notice
from influence.trials import FAILED, Purpose, Result

_DRIFT_SHARE = 0.1
_DRIFT_DEVIATIONS = 3


def uncertainty(values: Sequence[float], confidence: float) -> float:
    """Half the width of Student's interval for the mean, as a fraction of the mean."""
    if len(values) < FEWEST_RUNS:
        return math.inf
    mean, noise = statistics.fmean(values), Noise.of([values], relative=False)
    half = noise.quantile(confidence) * noise.deviation / math.sqrt(len(values))
    return half / abs(mean) if mean else math.inf if half else 0.0


def shifts(reference: Result, metric: str) -> list[float]:
    """For each reference run, its relative change since the first runs, or 0 where noise explains it."""
    runs = [run for run in reference.counted if metric in run.metrics]
    first = next((position for position, run in enumerate(runs) if run.purpose == Purpose.REFERENCE), 0)
    base = [run.metrics[metric] for run in runs[:first]]
    if not base or not (middle := statistics.median(base)):
        return []
    usual = max(_DRIFT_SHARE * abs(middle), _DRIFT_DEVIATIONS * Noise.of([base], relative=False).deviation)
    gaps = (run.metrics[metric] - middle for run in runs if run.purpose == Purpose.REFERENCE)
    return [gap / abs(middle) if abs(gap) > usual else 0.0 for gap in gaps]


def drift_notice(reference: Result, metric: str) -> Notice | None:
    """One odd run is a disturbance. Two in a row, on the same side, are drift."""
    found = shifts(reference, metric)
    agreed = [min(pair, key=abs) for pair in pairwise(found) if pair[0] * pair[1] > 0]
    if not agreed:
        return None
    return Notice(
        "drift",
        f"The machine drifted: the reference configuration's {metric} moved by {max(agreed, key=abs):+.0%}.",
        "Smaller differences between configurations may not be real. Look for other load or a changing clock speed.",
    )


def noise_notices(results: Sequence[Result], metric: Metric, precision: Mapping[str, float] | None) -> list[Notice]:
    repeated = [result for result in results if len(result.runs) > 1 and result.status == "ok"]
    notices = [notice for result in repeated if (notice := drift_notice(result, metric.name))]
    flagged = [(result, run) for result in repeated for run in result.outliers(metric.name)]
    if flagged:
        cold = all(run is result.counted[0] for result, run in flagged)
        advice = "Each was a first run, so try warmup = 1." if cold else "Other programs may have disturbed them."
        message = f"Outliers in {metric.name}, flagged and kept: {len(flagged)} of the repeated runs."
        notices.append(Notice("outliers", message, advice))
    if flaky := sum(result.status in FAILED and any(run.status == "ok" for run in result.runs) for result in results):
        message = f"Configurations that failed in some of their runs count as failed: {flaky}."
        notices.append(Notice("flaky", message, "If the machine was to blame, run again with --retry-failed."))
    if precision:
        values = (result.values(metric.name) for result in repeated)
        if vague := sum(uncertainty(found, precision["confidence"]) > precision["share"] for found in values):
            message = f"Of the configurations, {vague} did not reach a precision of {100 * precision['share']:g}%."
            notices.append(Notice("imprecise", message, "Raise max_repeats, or use a quieter machine."))
    return notices
