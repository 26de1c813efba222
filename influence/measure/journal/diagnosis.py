"""How far measurements can be trusted: their precision, outliers and failures."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence

from influence.core import FEWEST_RUNS, Metric, Noise, Notice, listed
from influence.trials import FAILED, Result


def uncertainty(values: Sequence[float], confidence: float) -> float:
    """Half the width of Student's interval for the mean, as a fraction of the mean."""
    if len(values) < FEWEST_RUNS:
        return math.inf
    mean, noise = statistics.fmean(values), Noise.of([values], relative=False)
    half = noise.quantile(confidence) * noise.deviation / math.sqrt(len(values))
    return half / abs(mean) if mean else math.inf if half else 0.0


def drift_notices(metrics: Collection[str]) -> list[Notice]:
    """For output that shows adjusted values of these metrics, and has no other way to say so."""
    message = f"The machine drifted, so the measured values of {listed(metrics)} are adjusted to its average speed."
    return [Notice("drift", message, "The study's measurements.csv has them unadjusted.")] * bool(metrics)


def noise_notices(results: Sequence[Result], metric: Metric, precision: Mapping[str, float] | None) -> list[Notice]:
    repeated = [result for result in results if len(result.runs) > 1 and result.status == "ok"]
    notices = []
    flagged = [(result, run) for result in repeated for run in result.outliers(metric.name)]
    if flagged:
        cold = all(run is result.counted[0] and not run.drift for result, run in flagged)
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
