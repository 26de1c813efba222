"""The answer in plain sentences: the best configuration, what matters, and how far to trust the model."""

import math
import re
from collections.abc import Iterator, Sequence

from influence.core import Metric
from influence.optimize import Candidate
from influence.report.analysis.failures import failed, failure_sentence
from influence.report.analysis.subject import Subject, is_input, level_texts
from influence.report.document import (
    Block,
    Folded,
    KeyFigures,
    Listing,
    OptionValue,
    OptionValues,
    Paragraph,
    code,
    strong,
)
from influence.report.privacy.places import MARKS
from influence.report.sections import across, changes, spending, winner
from influence.report.sections.machine import adjustment, nothing_matters
from influence.report.sections.trust import trust_sentences
from influence.report.sections.what_matters import what_matters
from influence.report.wording import (
    ACROSS,
    amount,
    assignments,
    better,
    capital,
    counted,
    gain_name,
    gave,
    obtained,
    percent,
    series,
    times,
)
from influence.study import Finding

_MOST_SETTINGS = 24
_FEW_SETTINGS = 9
_MANY_FAILURES = 0.2


def blocks(subject: Subject) -> Iterator[Block]:
    yield KeyFigures(list(_key_figures(subject)))
    yield from nothing_matters(subject)
    yield from best(subject)
    yield from spending.blocks(subject.outcome)
    yield from adjustment(subject)
    yield from failures(subject)
    yield from what_matters(subject)
    yield Paragraph(" ".join(trust_sentences(subject)))


def _key_figures(subject: Subject) -> Iterator[tuple[str, str, str]]:
    outcome, metric, model = subject.outcome, subject.metric, subject.model
    finding = outcome.finding
    if finding.best:
        kind = obtained(model) if finding.best.status == "ok" else "predicted"
        usual = _value(subject, finding.default)
        remark = "the default has no result" if usual is None else f"default {amount(usual, metric)}"
        value = amount(_value(subject, finding.best) or 0.0, metric).replace("\u00a0", " ")  # the unit may wrap
        kind = f"{kind} {ACROSS.get(finding.across, '')}".strip()
        yield f"Best {metric.name}, {kind}", value, f"{better(metric)} is better; {remark}"
    if (gain := finding.speed_up) and not _default_is_ruled_out(subject):
        value, remark = times(gain.ratio), "from single runs"
        if gain.low is not None and gain.high is not None:
            remark = f"95% interval {times(gain.low)} to {times(gain.high)}"
        if _is_default(finding):
            remark = "the default is the best"
        elif winner.may_be_noise(finding):
            value, remark = "not shown", f"{value}, {remark}"
        yield f"{gain_name(metric).capitalize()} over the default", value, remark
    if math.isfinite(model.cv_error_pct_):
        yield "Cross-validated error", percent(model.cv_error_pct_), "the mean, on unseen configurations"
    if outcome.results:
        lost = sum(map(failed, outcome.results))
        remark = f"{lost:,} failed; " * bool(lost) + f"{counted(len(outcome.measurements), 'run')} in all"
        yield "Configurations run", f"{len(outcome.results):,}", remark
    elif model.rows_:
        yield "Configurations measured", f"{model.rows_:,}", counted(len(subject.factors), "option")


def _value(subject: Subject, leader: Candidate) -> float | None:
    """The measured value in a study, and for a bare model the predicted one of what was not run."""
    if not subject.outcome.results and leader.status is None:
        return leader.predicted[subject.metric.name]
    return leader.measured.get(subject.metric.name) if leader.status == "ok" else None


def _is_default(finding: Finding) -> bool:
    return finding.best is not None and finding.best.configuration == finding.default.configuration


def _default_is_ruled_out(subject: Subject) -> bool:
    """Whether it breaks a bound and is ahead, so that the ratio is the bound's price and no gain."""
    outcome, finding = subject.outcome, subject.outcome.finding
    ahead = finding.speed_up is not None and finding.speed_up.ratio < 1
    return bool(outcome.bounds) and ahead and finding.default.configuration not in finding.ranked


def best(subject: Subject) -> Iterator[Block]:
    outcome, finding = subject.outcome, subject.outcome.finding
    where = across.scope(finding)
    where += f" with {series(code(bound) for bound in outcome.bounds)}" if outcome.bounds else ""
    if finding.best is None:
        nothing = "no run" if finding.across == "each" else "none has"
        yield Paragraph(f"{strong('There is no best configuration yet')}: {nothing} succeeded{where}.")
        return
    sentences = _measured(subject, finding.best, where) if outcome.results else _predicted(subject, finding.best, where)
    yield Paragraph(" ".join([next(sentences), _direction(outcome.objectives), *sentences]))
    yield from _settings(subject, finding.best, finding.default)
    yield from changes.sentence(subject)
    if finding.best.command and finding.losses:
        first = finding.losses[0]
        yield from _command(first.winner.command or "")
        yield Paragraph(f"That is its command for {assignments(first.inputs)}.")
    elif finding.best.command:
        yield from _command(finding.best.command)


def _direction(objectives: Sequence[Metric]) -> str:
    ways = series(f"{better(metric)} {code(metric.name)}" for metric in objectives)
    return f"{capital(ways)} {'is' if len(objectives) == 1 else 'are'} better."


def _command(line: str) -> Iterator[Block]:
    yield Listing(line)
    names = dict.fromkeys(re.findall(r'(\w+)="\$\1"', line))
    remarks = [f"The command takes {series(map(code, names))} from your environment."] * bool(names)
    if marks := [code(mark) for mark in MARKS if mark in line]:
        remarks.append(f"Put your own in place of {series(marks)}.")
    yield from [Paragraph(" ".join(remarks))] * bool(remarks)


def _predicted(subject: Subject, best: Candidate, where: str) -> Iterator[str]:
    metric, finding = subject.metric, subject.outcome.finding
    value, usual = best.predicted[metric.name], _value(subject, finding.default)
    low, high = (float(end[0]) for end in subject.model.interval_codes(subject.space.encode([best.configuration])))
    interval = "" if math.isnan(low) else f" (90% interval {amount(low, metric)} to {amount(high, metric)})"
    known = gave(subject.model) if finding.default.status else "is predicted at"
    ending = "The default did not finish." if usual is None else f"The default {known} {amount(usual, metric)}."
    extreme = "highest" if metric.goal == "max" else "lowest"
    if subject.space.rows is not None:
        where += " among the table's rows"
    elif subject.model.rows_:
        where += " within the measured range"
    if best.status == "ok":
        measured, predicted = strong(amount(best.measured[metric.name], metric)), amount(value, metric)
        how = obtained(subject.model)
        yield f"The {extreme} {code(metric.name)}{where} is {measured}, as {how} (predicted: {predicted})."
    else:
        yield f"The {extreme} predicted {code(metric.name)}{where} is {strong(amount(value, metric))}{interval}."
    yield "It is the default." if _is_default(finding) else ending
    if subject.space.rows is not None:
        yield "For a table, the default is simply one of its rows."
    if best.status != "ok":
        yield f"It was not run: {code('influence tune')} verifies predictions by real runs."


def _measured(subject: Subject, best: Candidate, where: str) -> Iterator[str]:
    outcome, metric = subject.outcome, subject.metric
    finding = outcome.finding
    value, usual = best.measured[metric.name], _value(subject, finding.default)
    which = f"configuration by {code(metric.name)}" if len(outcome.objectives) > 1 else "configuration"
    found = f"{gave(subject.model)} {strong(amount(value, metric))} {ACROSS.get(finding.across, '')}".strip()
    yield f"The best {which}{where} {found} ({winner.basis(finding, best)})."
    if _is_default(finding):
        yield f"It is the default: nothing that was run {'proved' if finding.shortfall else 'did'} better."
    elif usual is None:
        reason = "was not run" if finding.default.status is None else "did not finish"
        reason += " on every input" * (finding.across != "each")
        yield f"The default {reason}, so there is no {gain_name(metric)} to give."
    elif _default_is_ruled_out(subject):
        yield f"The default {gave(subject.model)} {amount(usual, metric)}, but is outside the bounds."
    else:
        yield winner.comparison(finding, usual, subject.model)
    yield from winner.lead(finding)
    yield from across.largest_loss(subject)
    if len(outcome.objectives) > 1:
        names = series(code(objective.name) for objective in outcome.objectives)
        yield f"The Pareto front of {names} has {counted(len(finding.front), 'configuration')}."


def _settings(subject: Subject, best: Candidate, default: Candidate) -> Iterator[Block]:
    chosen, usual = (level_texts(subject.space, leader.configuration) for leader in (best, default))
    names = [name for name, factor in subject.factors.items() if not is_input(factor)]
    settings = [OptionValue(name, chosen[name], usual[name] if usual[name] != chosen[name] else None) for name in names]
    if len(settings) <= _MOST_SETTINGS:
        yield from [OptionValues(settings)] * bool(settings)
        return
    changed = [setting for setting in settings if setting.default is not None]
    changed.sort(key=lambda setting: -subject.influence.get(setting.name, 0))
    shown = changed if len(changed) <= 2 * _FEW_SETTINGS else changed[:_FEW_SETTINGS]
    if shown:
        yield OptionValues(shown)
        rest = "" if shown is changed else f" Shown are the {len(shown)} with the most influence."
        yield Paragraph(f"It differs from the default in {len(changed):,} of {len(settings):,} options.{rest}")
    yield Folded(f"All {len(settings):,} options of the best configuration", [OptionValues(settings)])


def failures(subject: Subject) -> Iterator[Block]:
    results = subject.outcome.results
    if sum(map(failed, results)) > _MANY_FAILURES * len(results):
        yield Paragraph(failure_sentence(subject.space, results, subject.failure_patterns))
