"""The machine time that a study took, and when its speed-up repays that."""

import math
import statistics
from collections.abc import Iterator

from influence.core import duration_text, is_time
from influence.report.document import Block, Paragraph
from influence.report.wording import assignments, counted, gain_name
from influence.study import Outcome
from influence.trials import Purpose, Trial

_LEAST_SPENT = 1.0  # seconds; less is not worth a sentence
_LEAST_SAVED = 0.02  # seconds, by which two launches of one program may differ
_PLAIN_GAIN = 1.2  # that needs no repeats


def machine_seconds(outcome: Outcome) -> float:
    """Of all runs together, with their builds, warm-ups and checks."""
    return sum(run.cost for run in outcome.measurements)


def repaid_after(outcome: Outcome) -> int | None:
    """The runs of the winner in place of the default that save as much. None unless its runs are shown to be shorter.

    It goes by the durations, as a time that the program prints may be that of one step, or a sum over threads.
    """
    finding, metric = outcome.finding, outcome.metric
    gain, best = finding.speed_up, finding.best
    if gain is None or best is None or finding.across != "each" or not is_time(metric.name, metric.unit):
        return None
    if not (gain.ratio > _PLAIN_GAIN if gain.low is None else gain.low > 1):
        return None
    new, old = (_timed_runs(outcome, one.configuration, finding.paired) for one in (best, finding.default))
    if not new or not old:
        return None
    after, before = ([run.seconds for run in runs] for runs in (new, old))
    paces = [run.seconds / run.metrics[metric.name] for run in (*new, *old)]
    shown = math.isclose(min(paces), max(paces)) or min(before) > max(after) + _LEAST_SAVED
    saved = statistics.median(before) - statistics.median(after)
    return math.ceil(machine_seconds(outcome) / saved) if shown and saved > 0 else None


def _timed_runs(outcome: Outcome, configuration: object, paired: bool) -> list[Trial]:
    runs = (run for result in outcome.results if result.configuration == configuration for run in result.counted)
    full = (run for run in runs if run.status == "ok" and not run.estimated and run.metrics.get(outcome.metric.name))
    return [run for run in full if run.purpose == Purpose.FINAL or not paired]


def blocks(outcome: Outcome) -> Iterator[Block]:
    if (spent := machine_seconds(outcome)) < _LEAST_SPENT:
        return
    text = f"The runs took {duration_text(spent)} of machine time"
    if stopped := sum(run.status == "stopped" for run in outcome.measurements):
        text += f", with {stopped:,} cut short"
    if uses := repaid_after(outcome):
        where = f" with {assignments(outcome.finding.inputs)}" if outcome.finding.inputs else ""
        text += f". The {gain_name(outcome.metric)} repays that after {counted(uses, 'use')}{where}"
    yield Paragraph(f"{text}.")
