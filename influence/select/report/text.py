"""What `select` found, in words and as data."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from string import ascii_letters
from typing import Any

from influence.report import Paragraph, assignments, better, code, counted, percent, plain, render_text, strong, times
from influence.select.export.rules import rule_rows, rules_text
from influence.select.report.decisions import BEYOND, DecisionMap, count_maps, decision_maps
from influence.select.selector import Selector, leaves
from influence.space import Configuration

_MOST_MAPS = 3
_MOST_RULES = 12
_MAP_SIDE = 32
BEYOND_KEY = f"A value with {BEYOND} lies beyond the measurements."


def selector_facts(selector: Selector) -> dict[str, Any]:
    validation = selector.validation
    return {
        "algorithms": selector.algorithms,
        "default": selector.default,
        "metric": selector.metric and selector.metric.name,
        "goal": selector.metric and selector.metric.goal,
        "inputs": selector.space.names,
        "measured_inputs": len(selector.timings or ()),
        "rules": len(rule_rows(selector)),
        "margin_pct": 100 * math.expm1(selector.margin),
        "validation": validation and asdict(validation) | {"gap_closed": validation.gap_closed},
    }


def validation_sentences(selector: Selector) -> list[str]:
    """Which way is better, and how well the selector does."""
    validation, metric = selector.validation, selector.metric
    said = [f"{better(metric).capitalize()} {code(metric.label)} is better."] if metric else []
    if validation is None:
        return [*said, "The selector could not be validated on inputs that it had not seen."]
    said += [
        f"On values of {code(validation.left_out)} that it had not seen, its choice is "
        f"{strong(percent(100 * (validation.chosen_over_best - 1)))} worse than the best algorithm in the geometric "
        f"mean, and {percent(100 * (validation.worst_over_best - 1))} at worst."
    ]
    if validation.default_over_chosen is not None and validation.default_over_best is not None:
        closed = validation.gap_closed
        gap = f": {percent(100 * closed)} of the gap is closed" if closed and closed > 0 else ""
        said.append(
            f"Its gain over the default is {strong(times(validation.default_over_chosen))}, where the best "
            f"choices would give {times(validation.default_over_best)}{gap}."
        )
    if validation.unmeasured:
        said.append(
            f"{validation.unmeasured:,} of {validation.inputs:,} choices had no time at their input; they count as "
            f"the {'worst algorithm' if validation.default_over_chosen is None else 'default'}."
        )
    return said


def selector_text(selector: Selector, suggested: Sequence[Configuration]) -> str:
    rules = len(rule_rows(selector))
    lines = [f"{len(selector.algorithms)} algorithms at {counted(len(selector.timings or ()), 'input')}."]
    if selector.default is not None:
        lines[0] += f" The default is kept unless another gains {percent(100 * math.expm1(selector.margin))}."
    lines.append(render_text([Paragraph(" ".join(validation_sentences(selector)))]))
    letters = letters_of(selector)
    for decisions in islice(decision_maps(selector, _MAP_SIDE, _MAP_SIDE), _MOST_MAPS):
        lines += ["", *_map_lines(decisions, letters)]
    if count_maps(selector) > _MOST_MAPS:
        lines.append(f"({count_maps(selector) - _MOST_MAPS:,} more maps: influence report draws the selector.)")
    lines += ["", "   ".join(f"{letter} {name}" for name, letter in letters.items()), ""]
    lines.append(
        rules_text(selector).rstrip() if rules <= _MOST_RULES else f"`influence export` prints the {rules} rules."
    )
    if suggested:
        lines += [
            "",
            "Measure next, with every algorithm:",
            *(f"  {plain(assignments(row, 32))}" for row in suggested),
        ]
    return "\n".join(lines)


def letters_of(selector: Selector) -> dict[str, str]:
    used = sorted({algorithm for _, algorithm in leaves(selector.tree)} - {selector.default})
    letters = {name: ascii_letters[at : at + 1] or "+" for at, name in enumerate(used)}
    return letters if selector.default is None else {selector.default: "."} | letters


def _map_lines(decisions: DecisionMap, letters: dict[str, str]) -> list[str]:
    labels = [decisions.down.name, *decisions.row_labels] if decisions.down else ["", ""]
    width = max(map(len, labels))
    ticks = ""
    for at, label in enumerate(decisions.column_labels):
        if len(ticks) <= 2 * at:
            ticks = f"{ticks:<{2 * at}}{label} "
    return [
        *([plain(assignments(decisions.fixed))] if decisions.fixed else []),
        f"{'':>{width}}  {decisions.across.name}",
        f"{labels[0]:>{width}}  {ticks.rstrip()}",
        *(
            f"{label:>{width}}  {' '.join(letters[name] for name in row)}"
            for label, row in zip(labels[1:], decisions.choices, strict=True)
        ),
        *([BEYOND_KEY] if decisions.goes_beyond else []),
    ]
