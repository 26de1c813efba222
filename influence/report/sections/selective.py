"""Selective execution: the time it saved, how its estimates compare with full runs, and the critical path."""

from collections.abc import Iterator, Sequence
from statistics import mean, median

from influence.core import Metric
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Cell, Paragraph, TextTable, code, strong
from influence.report.wording import amount, assignments, counted, figure, number_cell, percent, times
from influence.trials import Result, Trial

_SECONDS = Metric("time", unit="s")
_MOST_KERNELS = 10


def blocks(subject: Subject) -> Iterator[Block]:
    outcome = subject.outcome
    if not (estimates := _estimates(outcome.measurements)):
        return
    yield Paragraph(" ".join(_savings(outcome.measurements, estimates)))
    yield Paragraph(_accuracy(outcome.results, subject.metric.name))
    yield _critical_path(_estimates(_best_estimated(subject).runs)[-1])


def _best_estimated(subject: Subject) -> Result:
    """The best of the results that have an estimate, among those that could have won if there are any."""
    key, metric = subject.space.key, subject.metric
    eligible = set(map(key, subject.outcome.finding.ranked))
    return min(
        (result for result in subject.outcome.results if _estimates(result.runs)),
        key=lambda one: (key(one.configuration) not in eligible, metric.sign * (one.value(metric.name) or 0.0)),
    )


def _estimates(runs: Sequence[Trial]) -> list[Trial]:
    return [run for run in runs if run.status == "ok" and "selective" in run.extra]


def _savings(runs: Sequence[Trial], estimates: Sequence[Trial]) -> Iterator[str]:
    calls, skipped, saved = (
        sum(run.extra["selective"][key] for run in estimates) for key in ("calls", "skipped", "saved")
    )
    spent, total = (sum(run.seconds for run in chosen) for chosen in (estimates, runs))
    yield f"Estimates come from {len(estimates):,} of the {counted(len(runs), 'run')}."
    yield f"They skipped {skipped:,} of {counted(calls, 'kernel call')}, and took {amount(spent, _SECONDS)}."
    if saved <= 0:
        yield f"That {strong('saved no time')}: a larger tolerance or longer runs would skip more."
        return
    yield f"That saved about {strong(amount(saved, _SECONDS))}: a speed-up of {times(1 + saved / spent)} on those runs,"
    yield f"and of {times(1 + saved / total)} on all runs, the full ones included."


def _accuracy(results: Sequence[Result], metric: str) -> str:
    errors = [
        median(run.metrics[metric] for run in estimates) / full - 1
        for result in results
        if (estimates := _estimates(result.runs)) and result.status == "ok" and not result.estimated
        if (full := result.value(metric))
    ]
    if not errors:
        return "No estimate has been compared with a full run."
    return (
        f"For {counted(len(errors), 'configuration')} that also ran in full, the estimate of {code(metric)} was off by "
        f"{percent(100 * mean(map(abs, errors)))} on average, noise included. Full runs replace estimates."
    )


def _critical_path(run: Trial) -> TextTable:
    account = run.extra["selective"]
    whole, kernels = run.seconds + account["saved"], account["path"][:_MOST_KERNELS]

    def row(name: str, calls: Cell, seconds: float) -> list[str | Cell]:
        share = min(seconds / whole, 1.0) if whole > 0 else 0.0
        return [name, calls, number_cell(seconds), Cell(percent(100 * share), share, share)]

    rows = [row(code(signature), Cell(f"{calls:,}", calls), seconds) for signature, calls, seconds in kernels]
    rest = max(whole - sum(seconds for *_, seconds in kernels), 0.0)
    rows.append(row("everything else, start-up included", Cell(""), rest))
    active = {name: value for name, value in run.configuration.items() if value is not None}
    caption = (
        f"The critical path of the best configuration that has an estimate ({assignments(active)}): "
        f"{figure(whole)} s of wall time."
    )
    return TextTable(["Kernel", "Calls", "Time (s)", "Share"], rows, caption)
