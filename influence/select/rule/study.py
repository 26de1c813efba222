"""From a study's folder to its rule, in the form that was asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from influence.core import InfluenceError, Notice, brief, pick
from influence.gp import one_thread
from influence.measure import read_journal
from influence.optimize import narrow
from influence.report import Paragraph, assignments, plain, render_text
from influence.search import Problem
from influence.select.export.configurations import c_rule, json_rule, python_rule, rule_data
from influence.select.reading import MAX_INPUTS
from influence.select.report.rule import loss_sentences, rule_text
from influence.select.rule.learning import learn_rule
from influence.select.rule.rule import Rule
from influence.select.rule.spares import with_spares
from influence.select.rule.table import Costs
from influence.select.rule.validation import left_out_loss, own_loss
from influence.study import Choices, read_record

_SHOWN_RULES = 12
_FEW_RUNS = 3  # configurations for each input, below which its best is hardly known


class ExportedRule(NamedTuple):
    """`text` is the file, `summary` is for the screen, and `facts` are for `--json`."""

    text: str
    summary: str
    facts: dict[str, Any]
    notices: list[Notice]


def export_rule(folder: Path, form: str) -> ExportedRule:
    """The rule of a study with inputs, as `python`, `c`, `json`, or `rules` for people."""
    write = pick({"rules": None, "python": python_rule, "c": c_rule, "json": None}, form, "format")
    costs = _read(folder)
    with one_thread():
        rule, unserved = with_spares(learn_rule(costs), costs)
        own, left_out = own_loss(rule, costs), left_out_loss(costs)
    metric = costs.problem.metrics[0]
    said = " ".join(loss_sentences(own, left_out, metric if costs.unit else None))
    loss = {"relative": costs.unit is None, "study": asdict(own), "left_out": left_out and asdict(left_out)}
    facts = {"metric": metric.name, "goal": metric.goal, **rule_data(rule), "loss": loss}
    if write:
        text = write(rule, f"A rule from input to configuration, written by Influence. {said * (not costs.unit)}")
    else:
        text = json_rule(facts) if form == "json" else f"{rule_text(rule)}\n\n{render_text([Paragraph(said)])}\n"
    summary = f"{rule_text(rule, _SHOWN_RULES)}\n\n{render_text([Paragraph(said)])}"
    return ExportedRule(text, summary, facts, list(_notices(rule, costs, unserved)))


def _read(folder: Path) -> Costs:
    journal, choices = read_journal(folder), read_record(folder)[0] or Choices()
    inputs = journal.space.inputs
    if not 0 < len(inputs) <= MAX_INPUTS or len(inputs) == len(journal.space.names):
        cause = f"a rule needs 1 to {MAX_INPUTS} inputs and some options, and the study has {len(inputs)} inputs"
        raise InfluenceError(cause, where=folder, fix='Give role = "input" to the options that the problem sets.')
    space, bounds = narrow(journal.space, (metric.name for metric in journal.metrics), choices.fix, choices.where)
    ended = [result for result in journal.results if result.status != "pending"]
    results = list(compress(ended, space.valid(space.encode(result.configuration for result in ended))))
    costs = Costs(Problem(space, journal.objectives, bounds, seed=choices.seed), results)
    if not costs.observed.feasible.any():
        cause = f"no run has succeeded{' within the bounds' * bool(bounds)} yet"
        raise InfluenceError(cause, where=folder, fix=f"See why with: influence status {folder}")
    return costs


def _notices(rule: Rule, costs: Costs, unserved: np.ndarray) -> Iterator[Notice]:
    metrics = costs.problem.metrics
    if len(metrics) > 1:
        yield Notice("first-objective", f"The rule is for {brief(metrics[0].name)}, the first objective, alone.")
    if len(unserved):
        message = f"The rule has no valid configuration for some inputs, such as {_named(rule, unserved[0])}."
        yield Notice("no-configuration", message, "There the Python raises ValueError, and the C returns NULL.")
    if len(costs.results) < _FEW_RUNS * len(costs.settings):
        message = f"{len(costs.results):,} runs on {len(costs.settings):,} inputs say little of each input's best."
        yield Notice("few-runs", message, "The true loss may be higher than is said. A larger budget shows more.")


def _named(rule: Rule, point: Sequence[float]) -> str:
    values = {
        option.name: "another level" if option.categorical and code == len(option.values) else option.value(code)
        for option, code in zip(rule.selector.space.options, point, strict=True)
    }
    return plain(assignments(values))
