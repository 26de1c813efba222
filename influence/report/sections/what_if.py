"""The page's calculator, and what it needs to know of the space and the models. page/model.js reads it.

A configuration is a row of codes, as in `Space.encode`, with null for an inactive option.
"""

import json
import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from influence.core import with_unit
from influence.model import EXTRAPOLATION, Formula, Model, error_pct, region_reason
from influence.report.analysis.subject import Subject
from influence.report.document import Block, Listing, Paragraph, WhatIf
from influence.report.wording import obtained, percent
from influence.space import Expression, Factor, Node, Option, Space, Steps, level_text

_LEVEL = 0.9
_WIDTH_PER_ERROR = NormalDist().inv_cdf((1 + _LEVEL) / 2) * math.sqrt(math.pi / 2)  # a half-width, over a mean error
_MOST_BYTES = 1_300_000
_MOST_LISTED = 20_000
_MOST_CELLS = 400_000
_FEWEST_VALUES = 200
_LONGEST_MENU = 64
_IN_VIEW = 12


def blocks(subject: Subject) -> Iterator[Block]:
    if not subject.factors:
        return
    command = Listing("influence predict model.json configurations.csv -o predictions.csv")
    if subject.outcome.from_python:
        command = Listing("study.model().predict(configurations)")
    if (data := calculator_data(subject)) is None:
        yield from (Paragraph("This space is too large for a calculator in the page. Predict with:"), command)
    else:
        yield WhatIf(data, [Paragraph("The HTML report has a calculator here. Without it, predict with:"), command])


def calculator_data(subject: Subject) -> dict[str, Any] | None:
    """None if it would swell the page. Listed configurations are given up first, then most measured values.

    Failures never are.
    """
    outcome, space = subject.outcome, subject.space
    finding = outcome.finding
    presets = {"Best": finding.best, "Default": finding.default}
    ranked = list(subject.influence | subject.factors)
    in_view = set(ranked[:_IN_VIEW] if len(ranked) > 2 * _IN_VIEW else ranked)
    data = {
        "options": [_option(option) for option in space.options],
        "factors": [_factor(subject, factor) | {"inView": name in in_view} for name, factor in subject.factors.items()],
        "conditions": [[space.index(name), _tree(rule.tree, space)] for name, rule in space.rules.conditions.items()],
        "constraints": [[name, rule.text, _tree(rule.tree, space)] for name, rule in space.constraints.items()],
        "presets": [[name, _codes(space.encode([one.configuration])[0])] for name, one in presets.items() if one],
        "models": [_model(model, subject.sample) for model in outcome.models.values()],
        "inputs": list(map(space.index, space.inputs)),
        "risks": _risks(subject.model),
        "isTable": space.rows is not None,
    }
    rows, most = _listed(subject), _MOST_CELLS // len(subject.factors)
    for listed, values in ((rows, most), (None, most), (None, _FEWEST_VALUES)):
        data["listed"] = None if listed is None else _listing(subject, listed)
        data["tried"] = _tried(subject, values)
        if len(json.dumps(data, separators=(",", ":"))) <= _MOST_BYTES:
            return data
    return None


def _codes(codes: np.ndarray) -> list[float | None]:
    return [None if math.isnan(code) else code for code in codes.tolist()]


def _option(option: Option) -> dict[str, Any]:
    described = {"name": option.name, "kind": option.kind, "usual": option.code(option.default), "when": option.when}
    if option.items:
        return described | {"items": option.items, "values": [] if option.any_order else list(option.values)}
    return described | ({"values": list(option.values)} if option.categorical else {})


def _factor(subject: Subject, factor: Factor) -> dict[str, Any]:
    """A menu of levels, or for a wide number its range."""
    space, option = subject.space, factor.options[0]
    described = {"name": factor.name, "title": with_unit(factor.name, option.unit), "columns": factor.columns}
    if option.any_order and option.size > _LONGEST_MENU:
        return described | {"typed": True}
    if factor.ordered and option.size > _LONGEST_MENU:
        step = option.values.step if isinstance(option.values, Steps) else None
        return described | {"range": [option.low, option.high, step]}
    codes = np.append(factor.option.codes, [np.nan] * (factor.option.when is None and space.may_be_empty(factor)))
    return described | {"codes": _codes(codes), "texts": [level_text(factor, code) for code in codes]}


def _tree(node: Node, space: Space) -> list[Any]:
    if node.op in ("name", "const"):
        return [node.op, space.index(node.value) if node.op == "name" else node.value]
    return [node.op, *(_tree(arg, space) for arg in node.args)]


def _formula(formula: Formula) -> dict[str, Any]:
    terms = [[term.weight, [[block.column, block.kind, block.code] for block in term.blocks]] for term in formula.terms]
    return formula.to_dict() | {"terms": terms, "floor": formula.floor}


def _model(model: Model, sample: np.ndarray) -> dict[str, Any]:
    intervals, space, rates = model.intervals_, model.space_, EXTRAPOLATION
    quantile = intervals.quantile(_LEVEL)
    gap = None if model.exact_ else percent(error_pct(model.formula_.predict(sample), model.predict_codes(sample)))
    return {
        "name": model.metric_.name,
        "unit": model.metric_.unit,
        "obtained": obtained(model).capitalize(),
        "sign": model.metric_.sign,
        "formula": _formula(model.formula_),
        "gap": gap,
        "spread": _formula(intervals.spread),
        "relative": bool(intervals.relative),
        "quantile": None if math.isnan(quantile) else quantile,
        "beyond": {"growthError": rates.growth_error, "drift": rates.drift, "scale": _WIDTH_PER_ERROR},
        "support": [[space.index(name), seen] for name, seen in model.support_.codes.items()],
    }


def _listed(subject: Subject) -> np.ndarray | None:
    """A table's rows say what is valid. A model that is no formula is exact in the page only by a list of answers."""
    space = subject.space
    most = _MOST_CELLS // len(subject.factors)
    if space.rows is not None:
        return space.listing(most)
    if all(model.exact_ for model in subject.outcome.models.values()):
        return None
    return space.listing(min(most, _MOST_LISTED))


def _risks(model: Model) -> dict[str, Any]:
    """Where a run is likely to fail, as `Neighbours` has it."""
    neighbours, space = model.neighbours_, model.space_
    return {
        "regions": [[_tree(Expression(one.rule).tree, space), region_reason(one)] for one in neighbours.regions],
        "axes": [[column, None if ends is None else ends.tolist()] for column, ends in neighbours.axes.items()],
        "twins": [[_codes(row), reason] for row, reason in neighbours.failing_cells],
    }


def _tried(subject: Subject, most: int) -> dict[str, Any] | None:
    """The configurations that did not finish, and `most` that did: the best, and those that the model misses most."""
    model = subject.model
    measured = model.measured_
    if not len(measured):
        return None
    misses = np.abs(measured.values - model.predict_codes(measured.matrix)) / (np.abs(measured.values) + 1e-300)
    ranks = np.minimum(*(np.argsort(np.argsort(key)) for key in (-misses, model.metric_.sign * measured.values)))
    finished = np.flatnonzero(measured.ok)
    kept = np.union1d(np.flatnonzero(~measured.ok), finished[np.argsort(ranks[finished], kind="stable")[:most]])
    rows = measured.matrix[kept]
    values = [_rounded(each.measured_.at(rows).values) for each in subject.outcome.models.values()]
    ends = {at: status for at, status in enumerate(measured.status[kept].tolist()) if status != "ok"}
    return _spelt(subject, rows) | {"values": values, "ends": ends, "whole": len(kept) == len(measured)}


def _listing(subject: Subject, rows: np.ndarray) -> dict[str, Any]:
    answers = [None if model.exact_ else _answers(model, rows) for model in subject.outcome.models.values()]
    return _spelt(subject, rows) | {"answers": answers}


def _spelt(subject: Subject, rows: np.ndarray) -> dict[str, Any]:
    """Each row is spelt as its factors' positions among `levels`, in base 36 at a fixed width."""
    levels, spellings = [], []
    for factor in subject.factors.values():
        codes, positions = np.unique(factor.codes(rows), return_inverse=True)
        width = len(np.base_repr(len(codes) - 1, 36))
        levels.append(_codes(codes))
        spellings.append(np.array([np.base_repr(at, 36).lower().zfill(width) for at in range(len(codes))])[positions])
    return {"levels": levels, "rows": " ".join(map("".join, zip(*spellings, strict=True)))}


def _answers(model: Model, rows: np.ndarray) -> list[list[float | None]]:
    columns = (model.predict_codes(rows), *model.interval_codes(rows, _LEVEL))
    return list(map(_rounded, columns))


def _rounded(values: np.ndarray) -> list[float | None]:
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in values]
