"""The loop's decisions on one result: whether it needs another run, and whether it may win."""

from collections.abc import Sequence

from influence.measure import Settings, as_columns, uncertainty
from influence.space import Expression
from influence.trials import Result


def wants_more(settings: Settings, result: Result) -> bool:
    """Whether a configuration needs another run. A failure ends its repeats."""
    if result.runs[-1].status != "ok" or result.status != "ok":
        return False
    run, done = settings.run, [measurement.status for measurement in result.runs].count("ok")
    if done < run["repeats"] or "precision" not in run or done >= run["max_repeats"]:
        return done < run["repeats"]
    return any(uncertainty(result.values(m.name), run["confidence"]) > run["precision"] for m in settings.objectives)


def meets(result: Result, bounds: Sequence[Expression]) -> bool:
    """Whether the bounds hold. One on a metric that has no value does not."""
    values = as_columns(result.configuration) | dict(result.medians) if bounds else {}
    return all(values.keys() >= set(bound.names) and bound.holds(values) for bound in bounds)
