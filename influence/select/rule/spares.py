"""Further configurations for the inputs at which the constraints rule out all that a rule has."""

import math
from dataclasses import replace

import numpy as np

from influence.select.rule.conditions import condition_of, holds
from influence.select.rule.rule import Rule
from influence.select.rule.table import Costs
from influence.space import Option, Space, distinct_rows

MOST_SPARES = 16
_DRAWN = 200
_MOST_VALUES = 256
_MOST_PROBES = 8000
_OCTAVES = 10  # beyond each end of an input's range


def with_spares(rule: Rule, costs: Costs) -> tuple[Rule, np.ndarray]:
    """The rule, and the inputs that it was tried on and still has nothing for. Those of the study file come first."""
    inputs, rng = rule.selector.space, np.random.default_rng(costs.problem.seed)
    if not rule.conditional:
        return rule, np.empty((0, len(inputs.names)))
    probes = _probes(rule.space, inputs, rng)
    probes = probes[rule.choose(probes) < 0]
    declared = inputs.valid(probes)
    rows = np.vstack([costs.candidates[:_DRAWN], _variants(rule, rng)])
    conditions = [condition_of(rule.space, row) for row in rows]
    covered = {condition: holds(condition, inputs, probes) for condition in dict.fromkeys(conditions)}
    covers, left = np.array([covered[condition] for condition in conditions]), np.ones(len(probes), bool)
    unrun = np.arange(len(rows)) >= len(costs.candidates[:_DRAWN])
    expected = costs.at(rows, np.repeat(costs.settings[:1], len(rows), axis=0)).mean
    for _ in range(MOST_SPARES):
        at = np.lexsort((expected, unrun, -(covers & left).sum(axis=1), -(covers & left & declared).sum(axis=1)))[0]
        if not (covers[at] & left).any():
            break
        left &= ~covers[at]
        spares = (*rule.never_run, *[len(rule.rows)] * int(unrun[at]))
        rule = replace(
            rule, rows=np.vstack([rule.rows, rows[at]]), conditions=(*rule.conditions, conditions[at]), never_run=spares
        )
    return rule, np.vstack([probes[left & declared], probes[left & ~declared]])


def _variants(rule: Rule, rng: np.random.Generator) -> np.ndarray:
    """Valid rows that differ from the best configuration only in the options tied to inputs, or else in any."""
    space, inputs = rule.space, set(rule.space.inputs)
    tied = np.isin(space.names, [name for names in space.rules.ties if names & inputs for name in names])
    drawn = np.vstack([space.encode([space.default, space.minimal() or space.default]), space.random(_DRAWN, rng)])
    mixed = space.settle(np.where(tied | np.isin(space.names, space.inputs), drawn, rule.rows[0]))
    return distinct_rows(np.where(space.valid(mixed)[:, None], mixed, drawn))


def _probes(space: Space, inputs: Space, rng: np.random.Generator) -> np.ndarray:
    """Inputs in, between and beyond those of the study file, which meet its constraints on the inputs alone."""
    values = [_values(option) for option in inputs.options]
    if math.prod(map(len, values)) <= _MOST_PROBES:
        points = np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, len(values))
    else:
        points = np.column_stack([rng.choice(codes, _MOST_PROBES) for codes in values])
        points = np.vstack([inputs.random(_MOST_PROBES, rng), points])
    for constraint in space.constraints.values():
        if set(constraint.names) <= set(inputs.names):
            points = points[np.broadcast_to(constraint.allows(inputs.columns(points)), len(points))]
    return points


def _values(option: Option) -> np.ndarray:
    if not option.ordered:
        return np.arange(len(option.values) + 1.0) if option.categorical else np.array([0.0, 1.0])
    known, steps = np.array(option.grid(_MOST_VALUES), float), 2.0 ** np.arange(1, _OCTAVES + 1)
    values = np.concatenate([known, (known[1:] + known[:-1]) / 2, known[0] / steps, known[-1] * steps])
    if option.whole:
        values = np.concatenate([np.ceil(values), np.ceil(values) + 1])
    return np.unique(values)
