"""What `status` prints: a study's progress."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from influence.core import listed
from influence.model import number_text
from influence.report.wording import ACROSS
from influence.space import Configuration, show_value
from influence.study import Best, Flight, StudyStatus

_MOST_LINES = 10
_STATUS_WORDS = {"ok": "ok", "failed": "failed", "timeout": "timed out", "stopped": "cut short"}


def status_text(progress: StudyStatus) -> str:
    return "\n".join(_lines(progress))


def _lines(progress: StudyStatus) -> Iterator[str]:
    yield f"{progress.folder}: {_state(progress)}"
    planned = f" of {progress.planned:,}" if progress.planned else ""
    counts = ", ".join(f"{count:,} {_STATUS_WORDS[status]}" for status, count in progress.statuses.items() if count)
    yield f"Configurations: {progress.measurements:,}{planned}{counts and f' ({counts})'}. Runs: {progress.runs:,}."
    yield from map(_best, progress.best[:_MOST_LINES])
    if progress.failures:
        yield "Failures:"
        yield from (f"  {count:>4,}  {why}" for why, count in islice(progress.failures.items(), _MOST_LINES))
        if others := sum(islice(progress.failures.values(), _MOST_LINES, None)):
            yield f"  {others:>4,}  in other ways"
    if flights := progress.in_flight:
        yield f"In flight: {len(flights):,}"
        yield from map(_flight, flights[:_MOST_LINES])


def _state(progress: StudyStatus) -> str:
    if progress.driver:
        left = f", about {_duration(progress.seconds_left)} left" if progress.seconds_left else ""
        return f"running ({progress.driver}){left}"
    return "finished" if progress.finished else "stopped; run the same command again to resume"


def _best(best: Best) -> str:
    value = f"{number_text(best.adjusted or best.measured)} {best.metric.unit}".strip() + ", adjusted" * bool(
        best.adjusted
    )
    tuned = {name: setting for name, setting in best.configuration.items() if name not in best.inputs}
    problem = f" for {_settings(best.inputs)}" if best.inputs else ""
    problem = problem if best.across == "each" else f" across the inputs, {ACROSS[best.across]}"
    runs = f" (median of {best.runs})" if best.runs > 1 else ""
    return f"Best {best.metric.name}{problem}: {value}{runs} with {_settings(tuned)}"


def _flight(flight: Flight) -> str:
    job = f", job {flight.job}" if flight.job else ""
    lasted = f" for {_duration(flight.seconds)}" if flight.state in ("queued", "running") else ""
    return f"  run {flight.run}{job}, {flight.state}{lasted}: {_settings(flight.configuration)}"


def _settings(configuration: Configuration) -> str:
    return listed((f"{name}={show_value(value)}" for name, value in configuration.items() if value is not None), 24)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
