"""What each of the winner's changes from the default is worth: how much worse the winner is without it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from influence.core import Metric
from influence.report.analysis.subject import Subject, level_texts
from influence.report.document import Block, Cell, Paragraph, TextTable, code
from influence.report.wording import amount, candidate_facts, gain_name, measured_text, obtained, series, times
from influence.study import Finding, KeptChange
from influence.trials import FAILED

_MOST_NAMED = 4


class _Worth(NamedTuple):
    """`basis` is measured, predicted, bound (the run was cut short), failed, or required (by a constraint or bound).

    `ratio` is the winner's speed-up over itself without the change. `gain` is the difference, positive if it helps.
    """

    basis: str
    ratio: float | None = None
    gain: float | None = None


def _worth(finding: Finding, change: KeptChange, metric: Metric) -> _Worth:
    best, without, name = finding.leaders[0], change.without, metric.name
    if without is None or (without.status == "ok" and without.configuration not in finding.ranked):
        return _Worth("required")
    if without.status in FAILED:
        return _Worth("failed")
    ran = name in without.measured
    own, other = (one.measured[name] if ran else one.predicted[name] for one in (best, without))
    basis = "predicted" if not ran else "bound" if without.status == "stopped" else "measured"
    return _Worth(basis, metric.times_worse(other, own), metric.sign * (other - own))


def _weighed(subject: Subject) -> list[tuple[KeptChange, _Worth]]:
    """Those that cannot go come first, then the others by falling worth."""
    finding, metric = subject.outcome.finding, subject.metric
    pairs = [(change, _worth(finding, change, metric)) for change in finding.changes]
    return sorted(pairs, key=lambda pair: (pair[1].gain is not None, -(pair[1].gain or 0)))


def _size(subject: Subject, worth: _Worth) -> str:
    if worth.gain is None:
        return "needed" if worth.basis == "required" else "fails without"
    size = amount(worth.gain, subject.metric) if worth.ratio is None else times(worth.ratio)
    return {"predicted": f"predicted {size}", "bound": f"over {size}"}.get(worth.basis, size)


def _within_noise(change: KeptChange) -> bool:
    return change.worth is not None and change.worth.low is not None and change.worth.low <= 1


def sentence(subject: Subject) -> Iterator[Block]:
    if not (weighed := _weighed(subject)):
        return
    values = level_texts(subject.space, subject.outcome.finding.leaders[0].configuration)
    sizes = {one.factor: _size(subject, worth) + ", within noise" * _within_noise(one) for one, worth in weighed}
    parts = [f"{code(f'{name}={values[name]}')} ({size})" for name, size in sizes.items()]
    opening = "Its one change, and its worth" if len(parts) == 1 else "Its changes, and what each is worth"
    yield Paragraph(f"{opening}: {series(parts, _MOST_NAMED)}.")


def blocks(subject: Subject) -> Iterator[Block]:
    if not (weighed := _weighed(subject)):
        return
    finding, metric = subject.outcome.finding, subject.metric
    new, old = (level_texts(subject.space, one.configuration) for one in (finding.leaders[0], finding.default))
    joint, rows = any(change.along for change, _ in weighed), []
    for change, worth in weighed:
        without, gain = change.without, change.worth
        value = amount(without.measured.get(metric.name, 0), metric) if without else ""
        row: list[str | Cell] = [change.factor, f"{old[change.factor]} → {new[change.factor]}"]
        row += [Cell(_size(subject, worth), worth.gain or 0)]
        row += [Cell(f"{times(gain.low)} to {times(gain.high)}" if gain and gain.low and gain.high else "")]
        row += [Cell(measured_text(without.status, value) if without else "not valid")]
        rows.append([*row, Cell(str(without.runs if without else 0)), *[", ".join(change.along)] * joint])
    header = ["option", "change", "worth", "95% interval", f"{obtained(subject.model)} without it", "runs"]
    caption = (
        f"A change's worth is the winner's {gain_name(metric)} over itself with that change taken back. Changes that "
        "help only together each have the whole of their joint worth."
    )
    if any(worth.basis == "predicted" for _, worth in weighed):
        caption += " Where that was not run, the model predicts it."
    if any(worth.basis == "required" for _, worth in weighed):
        caption += " A needed one cannot go: a constraint, a bound or the table's rows rule that out."
    if any(_within_noise(change) for change, _ in weighed):
        caption += " Where an interval includes 1, the runs are too few to show that the change helps."
    yield TextTable([*header, *["taken back with it"] * joint], rows, caption)


def change_facts(finding: Finding, metric: Metric) -> list[dict[str, Any]]:
    """What `--json` says of each change."""
    return [
        {
            "option": change.factor,
            "basis": (worth := _worth(finding, change, metric)).basis,
            "speedup": worth.ratio,
            "speedup_interval": [gain.low, gain.high] if (gain := change.worth) and gain.low is not None else None,
            "gain": worth.gain,
            "along": change.along,
            "without": change.without and candidate_facts(change.without, metric.name),
        }
        for change in finding.changes
    ]
