"""Tables of configurations, with predicted beside measured."""

from collections.abc import Iterator, Sequence

from influence.optimize import Candidate
from influence.report.analysis.subject import Subject, level_texts
from influence.report.document import Block, Cell, Heading, TextTable, code
from influence.report.sections import across
from influence.report.sections.winner import may_be_noise
from influence.report.wording import ACROSS, ENDINGS, figure, fitting, gain_name, number_cell, obtained, times
from influence.space import Configuration, spread_out, value_text

_LONGEST_CHANGES = 140  # letters
_MOST_ROWS = 20


def leader_tables(subject: Subject) -> Iterator[Block]:
    finding = subject.outcome.finding
    if finding.leaders:
        yield Heading("Leaders")
        yield _leaders(subject)
    if checks := [check for each in subject.outcome.findings for check in each.checks if check.forecast]:
        yield Heading("Verification")
        yield _checks(subject, checks)
    yield from other_answers(subject)


def other_answers(subject: Subject) -> Iterator[Block]:
    """Those beside the first: along the front, and for other inputs."""
    finding = subject.outcome.finding
    if len(subject.outcome.objectives) > 1 and finding.front:
        yield Heading("Pareto front")
        yield front_table(subject)
    if finding.losses:
        yield Heading("The winner on each input")
        yield _losses(subject)
    elif finding.is_target and len(subject.outcome.findings) > 1:
        yield Heading("The way to the target")
        yield across.effort(subject)
    elif len(subject.outcome.findings) > 1:
        yield Heading("Best for each input")
        yield _by_input(subject)


def changes(subject: Subject, configuration: Configuration, reference: Configuration, same: str) -> str:
    """How a configuration differs from another, the most influential options first if there are too many to list."""
    new, old = level_texts(subject.space, configuration), level_texts(subject.space, reference)
    names = [name for name in new if new[name] != old[name] and new[name] != value_text(None)]
    ranked = sorted(names, key=lambda name: -subject.influence.get(name, 0))
    shown = set(ranked[: fitting((f"{name}={new[name]}" for name in ranked), _LONGEST_CHANGES)])
    parts = [f"{name}={new[name]}" for name in names if name in shown]
    return ", ".join(parts + [f"and {len(names) - len(shown):,} more"] * (len(names) > len(shown))) or same


def _measured(leader: Candidate, name: str) -> Cell:
    if leader.status != "ok":
        return Cell(ENDINGS.get(leader.status, str(leader.status)))
    cell = number_cell(leader.measured[name])
    return Cell(f"~{cell.text}", cell.key) if leader.estimated else cell


def _leaders(subject: Subject) -> TextTable:
    outcome, name = subject.outcome, subject.metric.name
    finding, ran = outcome.finding, bool(outcome.results)
    best, default = finding.leaders[0], finding.default
    ranked, known = finding.leaders, bool(subject.model.rows_)
    others = [metric for metric in outcome.models if metric != name][:3] if ran and finding.across == "each" else []
    first, rows = "winner" if ran else "best", []
    for rank, leader in enumerate(ranked + [default] * (default not in ranked), 1):
        marks = (
            [str(rank)] * (leader in ranked) + ["tie"] * (leader in finding.ties) + ["default"] * (leader == default)
        )
        row: list[str | Cell] = [", ".join(marks), number_cell(leader.predicted[name])]
        row += [_measured(leader, name)] * known
        if ran:
            row += [Cell(str(leader.runs), leader.runs)]
            row += [number_cell(leader.measured.get(other)) for other in others]
        rows.append([*row, changes(subject, leader.configuration, best.configuration, f"(the {first})")])
    header = ["rank", "predicted", *[obtained(subject.model)] * known, *["passes" if finding.losses else "runs"] * ran]
    header += [*(outcome.models[other].metric_.label for other in others), f"differs from the {first} in"]
    caption = f"The best configurations by {obtained(subject.model) if known else 'predicted'} {subject.metric.label}"
    if finding.losses:
        caption += f" {ACROSS[finding.across]}, among those that were run on every input"
    caption += ", or by prediction where they were not run." if known and not ran else "."
    caption += " Predicted is the final model's value, which has learned from these runs." * ran
    if finding.final:
        afresh = "The winner and the default were" if finding.paired else "The winner was"
        caption += f" {afresh} measured afresh once {'the winner' if finding.paired else 'it'} was chosen."
        caption += " The others' values include the runs that made them leaders, so they may look better by luck."
    if finding.ties:
        more = any(tie not in ranked for tie in finding.ties)
        caption += f" A tie is within the noise of the winner{'; not all are listed' * more}."
    caption += " ~ marks an estimate." * any(leader.estimated for leader in ranked)
    return TextTable(header, rows, caption)


def _checks(subject: Subject, checks: Sequence[Candidate]) -> TextTable:
    name, finding = subject.metric.name, subject.outcome.finding
    reference = (finding.best or finding.default).configuration
    rows: list[list[str | Cell]] = []
    for check in checks[:_MOST_ROWS]:
        assert check.forecast is not None
        forecast, value = check.forecast, check.measured.get(name) if check.status == "ok" else None
        interval = Cell("")
        if forecast.low is not None and forecast.high is not None:
            interval = Cell(f"{figure(forecast.low)} to {figure(forecast.high)}", forecast.low)
        miss = (forecast.predicted - value) / abs(value) if value else None
        error = Cell("") if miss is None else Cell(f"{miss:+.1%}", miss)
        differences = changes(subject, check.configuration, reference, "(the same)")
        rows.append([number_cell(forecast.predicted), interval, _measured(check, name), error, differences])
    header = ["forecast", "90% interval", how := obtained(subject.model), "error"]
    caption = "The configurations that the formula predicted to be best: "
    caption += f"{subject.metric.label} as forecast before the run, and as {how}."
    last = f"differs from the {'winner' if finding.best else 'default'} in"
    return TextTable([*header, last], rows, caption + _cut(len(checks)))


def front_table(subject: Subject, most: int = _MOST_ROWS) -> TextTable:
    objectives, finding = subject.outcome.objectives, subject.outcome.finding
    rows: list[list[str | Cell]] = [
        [
            *(_measured(leader, metric.name) for metric in objectives),
            changes(subject, leader.configuration, finding.default.configuration, "(the default)"),
        ]
        for leader in (finding.front[at] for at in spread_out(range(len(finding.front)), most))
    ]
    header = [*(metric.label for metric in objectives), "differs from the default in"]
    cut = f" {len(rows)} of {len(finding.front):,} are shown, from end to end." * (len(rows) < len(finding.front))
    return TextTable(header, rows, f"The measured configurations that no other beats in every metric.{cut}")


def _by_input(subject: Subject) -> TextTable:
    outcome, name = subject.outcome, subject.metric.name
    ran = bool(outcome.results)
    rows = []
    for finding in outcome.by_input:
        best, default, gain = finding.best, finding.default, finding.speed_up
        row: list[str | Cell] = [value_text(finding.inputs[option]) for option in subject.space.inputs]
        row.append(number_cell(best.predicted[name] if best else None))
        if ran:
            row += [_measured(best, name) if best else Cell(""), _measured(default, name)]
            doubt = " (not shown)" * (may_be_noise(finding) and best != default)
            row.append(Cell(times(gain.ratio) + doubt, gain.ratio) if gain else Cell(""))
        else:
            row.append(_measured(best, name) if best else Cell(""))
            row.append(_measured(default, name) if default.status else number_cell(default.predicted[name]))
        chosen = changes(subject, best.configuration, default.configuration, "(the default)") if best else "(no result)"
        rows.append([*row, chosen])
    header = [
        *subject.space.inputs,
        "predicted",
        obtained(subject.model),
        "default",
        *[gain_name(subject.metric)] * ran,
    ]
    caption = f"The best {subject.metric.label} for each setting of the inputs."
    caption += f" {code('--across')} finds one for all." * (ran and outcome.finding.across == "each")
    return TextTable([*header, "differs from the default in"], rows, caption)


def _losses(subject: Subject) -> TextTable:
    name, inputs = subject.metric.name, subject.space.inputs
    rows: list[list[str | Cell]] = [
        [
            *(value_text(loss.inputs[option]) for option in inputs),
            *(_measured(one, name) for one in (loss.winner, loss.default, loss.best)),
            across.loss_cell(subject, loss),
            Cell(str(loss.tried), loss.tried),
            changes(subject, loss.best.configuration, loss.winner.configuration, "(the winner)"),
        ]
        for loss in subject.outcome.finding.losses
    ]
    header = [*inputs, "winner", "default", "best known", "loss", "tried", "the best known differs in"]
    caption = f"The {obtained(subject.model)} {subject.metric.label} on each input. The best known is that of the"
    caption += " configurations tried there, so the true loss may be larger."
    caption += " It may also be smaller, as the best of a few noisy runs is often lucky." * bool(subject.model.machine_)
    return TextTable(header, rows, caption)


def _cut(count: int) -> str:
    return f" The first {_MOST_ROWS} of {count:,} are shown." if count > _MOST_ROWS else ""
