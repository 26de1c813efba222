"""A rule and its loss, in words."""

from collections.abc import Iterator

from influence.core import Metric
from influence.report import Block, Paragraph, TextTable, amount, code, counted, percent, render_text, series
from influence.select.export.expressions import study_text
from influence.select.export.rules import rule_rows
from influence.select.rule.conditions import ALWAYS
from influence.select.rule.rule import Rule
from influence.select.rule.validation import RuleLoss
from influence.space import value_text


def rule_text(rule: Rule, most_rules: int | None = None) -> str:
    return render_text(_blocks(rule, most_rules))


def _blocks(rule: Rule, most_rules: int | None) -> Iterator[Block]:
    rows, configurations = rule_rows(rule.selector, any_level=True), rule.configurations
    yield Paragraph(f"{counted(len(rows), 'rule')} for {counted(len(configurations), 'configuration')}:")
    lines = [[f"use {number}", code(condition)] for number, condition in rows[:most_rules]]
    yield TextTable((), lines + [["...", f"and {len(rows) - len(lines):,} more"]] * (len(lines) < len(rows)))
    common = dict(configurations[0]) if len(configurations) > 1 else {}
    common = {name: value for name, value in common.items() if all(one[name] == value for one in configurations)}
    lines = [["all", _listed(common)]] * bool(_listed(common))
    for number, (configuration, condition) in enumerate(zip(configurations, rule.conditions, strict=True)):
        text = _listed({name: value for name, value in configuration.items() if name not in common})
        text += "" if condition == ALWAYS else f"; valid if {code(study_text(condition, rule.selector.space))}"
        lines.append([str(number), text + "; never run" * (number in rule.never_run)])
    yield TextTable((), lines)
    if rule.conditional:
        yield Paragraph("Where a rule's configuration is not valid, the first one that is takes its place.")


def _listed(values: dict[str, object]) -> str:
    return " ".join(code(f"{name}={value_text(value)}") for name, value in values.items() if value is not None)


def loss_sentences(own: RuleLoss, left_out: RuleLoss | None, metric: Metric | None) -> list[str]:
    """Give the `metric` only if the losses are amounts of it."""

    def size(loss: float) -> str:
        return percent(100 * loss) if metric is None else amount(loss, metric)

    def sentences(opening: str, loss: RuleLoss) -> Iterator[str]:
        if loss.mean is not None and loss.high is not None and loss.worst is not None:
            predicted = loss.inputs - loss.measured - loss.failing
            basis = [f"measured on {loss.measured:,}"] * bool(loss.measured)
            basis += [f"predicted on {predicted:,}"] * bool(predicted)
            doubt = f"; the mean could be {size(loss.high)}" * (size(loss.high) != size(loss.mean))
            yield (
                f"{opening} it loses {size(loss.mean)} on average and {size(loss.worst)} at worst "
                f"({series(basis)}{doubt})."
            )
        if loss.failing:
            yield f"{opening} its choice fails or is likely to on {loss.failing:,}; those count in no loss."

    said = [*sentences(f"On the {counted(own.inputs, 'input')} of the study", own)]
    if left_out is None:
        return [*said, "With one input measured, nothing is known of its loss on others."]
    said += sentences("On inputs left out in turn", left_out)
    return [*said, "A loss is against the input's best, among the configurations that were run on any input."]
